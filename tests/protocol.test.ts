import assert from "node:assert/strict";
import { request } from "node:http";
import { join } from "node:path";
import { call, rpc } from "./remote/by-hand.ts";
import { PublishedMachine } from "./remote/machine.ts";
import { eventually, HANDRAIL, Machine, pidsWith } from "./support/machine.ts";
import { connect } from "./support/session.ts";

const PING = '{"jsonrpc":"2.0","id":"next","method":"ping"}';
const MALFORMED = [
  ["{oops", -32700, /not valid JSON/],
  [`[${PING}]`, -32600, /batches/],
  ['{"id":1,"method":"ping"}', -32600, /"jsonrpc"/],
  ['{"jsonrpc":"2.0","id":1}', -32600, /"method" is missing/],
  ['{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600, /"id"/],
  ['{"jsonrpc":"2.0","id":1,"method":"dance"}', -32601, /dance/],
  ['{"jsonrpc":"2.0","id":1,"method":"tools/call"}', -32602, /params.name/],
];

for (const line of ["old", "new"]) {
  for (const transport of ["stdio", "http"]) {
    Deno.test(`the ${line} client over ${transport}`, async (t) => {
      await using machine = new Machine();
      const answers = [];
      const session = await connect(machine, { line, transport, elicit: () => answers.shift() });

      await t.step("gets instructions, and a protocol error for an unknown tool", async () => {
        assert.match(session.client.getInstructions(), /tool_help/);
        await assert.rejects(session.raw("shell_exek"), {
          code: line === "new" ? -32602 : -32601,
          message: /shell_exek/,
        });
      });

      await t.step("is asked, and the call runs once or not at all", async () => {
        const args = { command: "echo ran >>count", unsandboxed: true };
        answers.push({ action: "decline" }, { action: "accept", content: {} });
        assert.equal((await session.fails("shell_exec", args)).code, "POLICY_DENIED");
        await session.call("shell_exec", args);
        assert.deepEqual([machine.read("count"), answers], ["ran\n", []]);
      });

      await t.step("cancels a running command", async () => {
        const marker = `sleep 100.${Math.floor(Math.random() * 1e9)}`;
        const cancel = new AbortController();
        const running = session.raw("shell_exec", { command: `${marker} | cat` }, { signal: cancel.signal });
        await eventually(async () => (await pidsWith(marker)).length > 0);
        cancel.abort();
        await assert.rejects(running);
        await eventually(async () => (await pidsWith(marker)).length === 0);
        assert.equal((await session.call("shell_exec", { command: "true" })).exitCode, 0);
      });
    });
  }
}

Deno.test("a long call sends progress and keep-alives", async () => {
  await using machine = new Machine();
  const args = { command: "sleep 11" };
  const sessions = [await connect(machine), await connect(machine, { line: "new", transport: "http" })];
  const { url, token } = sessions[1].server;
  const bare = fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", accept: "text/event-stream" },
    body: JSON.stringify({
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "shell_exec", arguments: args },
    }),
  });
  await Promise.all(sessions.map(async (session) => {
    const reports = [];
    await session.call("shell_exec", args, { onprogress: (report) => reports.push(report) });
    assert.ok(reports.length > 0);
  }));
  assert.match(await (await bare).text(), /^(: keep-alive\n\n){2,}event: message\ndata: .*exitCode/);
});

Deno.test("stdio answers each malformed line, and every request before the end of input", async () => {
  await using machine = new Machine();
  const huge = `{"jsonrpc":"2.0","id":1,"method":"${"x".repeat(33 * 2 ** 20)}"}`;
  const cases = [...MALFORMED, [huge, -32600, /over 32 MiB/]];
  const { code, stdout } = await machine.cli(["stdio"], {
    input: [...cases.map(([text]) => text), "", PING].join("\r\n"),
  });
  const replies = stdout.trim().split("\n").map((text) => JSON.parse(text));
  for (const [, code, message] of cases) {
    assert.ok(replies.some(({ error }) => error?.code === code && message.test(error.message)), `${message}`);
  }
  assert.deepEqual([code, replies.length, replies.find(({ id }) => id === "next").result], [0, cases.length + 1, {}]);
});

for (
  const [kind, script] of Object.entries({
    "a pipe": 'cat <&3 | "$0" stdio >&3',
    "a socket that a filter answers on": '"$0" stdio <&3 | cat >&3',
    "the socket that is also its output": '"$0" stdio <&3 >&3',
    "a file": 'cat <&3 >input; "$0" stdio <input >&3',
  })
) {
  Deno.test(`stdio answers a client that reads late, when its input is ${kind}`, async () => {
    await using machine = new Machine();
    const size = 2_000_000;
    Deno.writeTextFileSync(join(machine.workspace, "big.txt"), "x".repeat(size));
    using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
    const connected = `exec 3<>/dev/tcp/127.0.0.1/${listener.addr.port}; ${script}`;
    const ended = machine.run(["/bin/bash", "-c", connected, HANDRAIL]);
    const client = await listener.accept();
    const ids = Array.from({ length: 10 }, (_, id) => id);
    const params = { name: "fs_read", arguments: { path: "big.txt", max_bytes: size } };
    // Padded, so that each request takes more than one read.
    const lines = ids.map((id) => JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params }).padEnd(100_000));
    await new Response(lines.join("\n")).body.pipeTo(client.writable, { preventClose: true });
    await client.closeWrite();
    const replies = (await new Response(client.readable).text()).trim().split("\n").map((line) => JSON.parse(line));
    const whole = replies.filter(({ result }) => result.content[1].text.endsWith("x".repeat(size)));
    assert.deepEqual([(await ended).code, whole.map(({ id }) => id).sort()], [0, ids]);
  });
}

Deno.test("HTTP", async (t) => {
  await using machine = new PublishedMachine();
  const server = await machine.serve();
  const { token } = machine;

  await t.step("names what is wrong with a message, and the next call works", async () => {
    for (const [text, code, message] of MALFORMED) {
      const { error } = (await rpc(machine, token, text)).body;
      assert.equal(error.code, code);
      assert.match(error.message, message);
    }
    assert.equal((await rpc(machine, token, PING, { "content-type": "text/plain" })).status, 415);
    assert.equal((await call(machine, token)).status, 200);
  });

  await t.step("refuses a wrong token, a foreign Origin or Host, and an oversized body", async () => {
    const wrong = await rpc(machine, "wrong", PING);
    assert.deepEqual([wrong.status, /token is wrong/.test(wrong.body.error.message)], [401, true]);
    assert.match(wrong.headers.get("www-authenticate"), /resource_metadata="http/);
    const statusWith = (headers) =>
      new Promise((resolve, reject) => {
        const usual = { authorization: `Bearer ${token}`, "content-type": "application/json" };
        request(server.url, { method: "POST", agent: false, headers: { ...usual, ...headers } }, (response) => {
          resolve(response.statusCode);
          response.destroy();
        }).on("error", reject).end(PING);
      });
    for (const origin of ["https://a.example", "null", "http://127.0.0.1:1"]) {
      assert.equal(await statusWith({ origin }), 403);
    }
    assert.equal(await statusWith({ host: `a.example:${machine.port}` }), 403);
    assert.equal(await statusWith({ "content-length": `${2 ** 26}` }), 413);
    assert.equal(await statusWith({ host: `localhost:${machine.port}`, origin: machine.local }), 200);
  });

  await t.step("an answer counts only with the state of its own call, and once", async () => {
    const attempt = async (command, more = {}) => {
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
      };
      const inputResponses = { question: { action: "accept", content: {} } };
      const params = { name: "shell_exec", arguments: { command, unsandboxed: true }, inputResponses, _meta, ...more };
      const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "shell_exec" };
      return (await rpc(machine, token, { method: "tools/call", params }, headers)).body;
    };
    const { requestState, resultType } = (await attempt("echo >>asked")).result;
    assert.equal(resultType, "input_required");
    assert.equal((await attempt("echo >>other", { requestState })).error.code, -32602);
    assert.equal((await attempt("echo >>asked", { requestState })).result.resultType, "complete");
    assert.equal((await attempt("echo >>asked", { requestState })).error.code, -32602);
    assert.deepEqual([machine.read("asked"), machine.exists("other")], ["\n", false]);
  });

  await t.step("will not start on a busy port, or with an unfit token file", async () => {
    await assert.rejects(machine.serve(), new RegExp(`Port ${machine.port} is already in use`));
    await server.stop();
    const path = join(machine.dataDir, "http-token");
    assert.equal(Deno.statSync(path).mode & 0o777, 0o600);
    machine.write(path, token, 0o644);
    await assert.rejects(machine.serve(), /open to other users/);
    machine.write(path, "short", 0o600);
    await assert.rejects(machine.serve(), /at least 24/);
  });
});

Deno.test("every listed schema is one that all clients accept", async () => {
  await using machine = new Machine();
  const { tools } = await (await connect(machine, { args: ["--tools", "all"] })).client.listTools();
  assert.ok(tools.length > 0);
  for (const { name, inputSchema, annotations } of tools) {
    assert.match(name, /^[a-z][a-z0-9_]{0,39}$/);
    assert.equal(inputSchema.type, "object", name);
    assert.deepEqual(["anyOf", "oneOf", "allOf", "enum", "not"].filter((key) => key in inputSchema), [], name);
    assert.doesNotMatch(JSON.stringify(inputSchema), /"\$ref"|"\$schema"|"type":\[/, name);
    for (const hint of ["readOnly", "destructive", "idempotent", "openWorld"]) {
      assert.equal(typeof annotations[`${hint}Hint`], "boolean", name);
    }
  }
});
