import assert from "node:assert/strict";
import { eventually, Machine, ROOT } from "../support/machine.ts";
import { connect } from "../support/session.ts";

const exported = async (machine) =>
  (await machine.cli(["audit", "export"])).stdout.trim().split("\n").filter(Boolean).map(JSON.parse);

Deno.test("bad arguments get an error that names the cause, and the next call works", async () => {
  await using machine = new Machine();
  const { call, fails, raw } = await connect(machine);
  const unknown = await fails("shell_exec", { comand: "true" });
  assert.deepEqual([unknown.code, /Did you mean "command"/.test(unknown.hint)], ["INVALID_ARGUMENT", true]);
  assert.match((await fails("shell_exec", {})).error, /^command: missing/);
  assert.match((await fails("shell_exec", { command: "true", timeout_ms: -1 })).error, /^timeout_ms: /);
  assert.match((await fails("shell_exec", { command: "true", env: { A: {} } })).error, /env\.A/);
  assert.equal((await fails("shell_exec", { command: `: ${"x".repeat(200_000)}` })).code, "LIMIT_EXCEEDED");
  assert.equal(
    (await fails("shell_exec", { command: "true", env: JSON.parse(`${'{"a":'.repeat(99)}1${"}".repeat(99)}`) })).code,
    "LIMIT_EXCEEDED",
  );
  await assert.rejects(raw("shell_exe", {}), /Unknown tool: shell_exe/);
  assert.equal((await call("shell_exec", { command: "echo ok", timeout_ms: "5000", cwd: null })).stdout, "ok\n");
});

Deno.test("the default list is small, and every schema is one that all clients accept", async () => {
  await using machine = new Machine({ DISPLAY: ":99" });
  const core = (await (await connect(machine)).client.listTools()).tools;
  assert.ok(
    core.length <= 40 && JSON.stringify(core).length <= 24_000,
    `${core.length} tools in ${JSON.stringify(core).length} bytes`,
  );
  for (
    const { name, inputSchema, annotations } of (await (await connect(machine, { policy: "full" })).client.listTools())
      .tools
  ) {
    assert.match(name, /^[a-z_]{1,40}$/);
    assert.equal(inputSchema.type, "object", name);
    assert.doesNotMatch(
      JSON.stringify(inputSchema),
      /"(anyOf|oneOf|allOf|not|\$ref|\$schema|const|prefixItems|propertyNames)":|"type":\[/,
      name,
    );
    assert.deepEqual(Object.values(annotations).map((hint) => typeof hint), Array(4).fill("boolean"), name);
  }
});

Deno.test("an unlisted tool is found by tool_help and reached by tool_call", async () => {
  await using machine = new Machine();
  const { call, fails, client } = await connect(machine, { policy: { tools: { deny: ["shell_*"] } } });
  assert.deepEqual((await client.listTools()).tools.filter(({ name }) => /audit_tail|shell_/.test(name)), []);
  assert.equal(
    (await call("tool_help", { query: "audit records" })).tools[0].inputSchema.properties.max_bytes.type,
    "integer",
  );
  assert.match((await call("tool_call", { name: "audit_tail" })).text, /tool_help/);
  assert.equal((await fails("tool_call", { name: "shell_exec", arguments: { command: "true" } })).rule, "tools.deny");
});

Deno.test("the audit has every call, refusals too, and no contents or typed text", async () => {
  await using machine = new Machine();
  const { raw } = await connect(machine);
  await raw("fs_write", { path: "a", content: "PRIVATE words" });
  await raw("fs_write", { path: "a", contnet: "PRIVATE words" });
  await raw("fs_read", { path: "~/.ssh/id_test" });
  await raw("fs_read", { path: "~/elsewhere" });
  await raw("fs_read", { path: "missing" });
  await raw("tool_call", {
    name: "fs_edit",
    arguments: { path: "a", edits: [{ old_text: "PRIVATE wordz", new_text: "PRIVATE" }] },
  });
  await raw("shell_exec", {
    command: "cat > b <<'EOF'\nPRIVATE\nEOF\nAPI_TOKEN=PRIVATE1 true",
    stdin: "PRIVATE",
    env: { A: "PRIVATE" },
  });
  const entries = await exported(machine);
  assert.deepEqual(entries.map(({ tool, decision, outcome }) => `${tool} ${decision} ${outcome}`), [
    "fs_write allow ok",
    "fs_write invalid refused",
    "fs_read deny refused",
    "fs_read ask refused",
    "fs_read allow error",
    "tool_call allow error",
    "fs_edit allow error",
    "shell_exec allow ok",
  ]);
  assert.ok(
    entries.every(({ caller, client, durationMs }) =>
      caller === "local" && client === "test-client" && durationMs >= 0
    ),
  );
  assert.doesNotMatch(JSON.stringify(entries), /PRIVATE/);
});

Deno.test("the audit's other modes", async () => {
  for (const [mode, expected] of [["off", []], ["full", ["whole text"]]]) {
    await using machine = new Machine({ DARWINRELAY_AUDIT_MODE: mode });
    await machine.cli(["call", "fs_write", '{"path":"a","content":"whole text"}']);
    assert.deepEqual((await exported(machine)).map((entry) => entry.arguments.content), expected);
  }
});

Deno.test("the intent is written before the action, and a call that cannot be audited does not run", async () => {
  await using machine = new Machine();
  const { call, fails } = await connect(machine, { policy: "full" });
  const { stdout } = await call("shell_exec", {
    command: `HANDRAIL_DATA_DIR=${machine.dataDir} ${ROOT}/handrail audit tail --json`,
  });
  assert.equal(JSON.parse(stdout).outcome, "unfinished");
  using audit = Deno.openSync(`${machine.dataDir}/audit.log`);
  const running = call("shell_exec", { command: "touch begun; until [ -e locked ]; do sleep 0.02; done" });
  await eventually(() => machine.exists("begun"));
  await audit.lock(true);
  machine.write("locked", "");
  await running;
  const writes = await Promise.all(
    [1, 2, 3, 4, 5, 6].map((name) => fails("fs_write", { path: `${name}`, content: "" })),
  );
  assert.deepEqual(new Set(writes.map(({ code }) => code)), new Set(["AUDIT_UNAVAILABLE"]));
  assert.deepEqual([(await fails("shell_exec", { command: "touch ran" })).code, machine.exists("ran")], [
    "AUDIT_UNAVAILABLE",
    false,
  ]);
  audit.unlockSync();
  assert.equal((await call("shell_exec", { command: "true" })).exitCode, 0);
  assert.doesNotMatch((await machine.cli(["audit", "export"])).stdout, /"outcome":"unfinished"/);
});

Deno.test("calls wait for a locked audit without holding up the server, and then run in order", async () => {
  await using machine = new Machine();
  const { call, raw, client } = await connect(machine);
  const append = (content) => call("fs_write", { path: "order", content, append: true });
  await append("0");
  using audit = Deno.openSync(`${machine.dataDir}/audit.log`);
  await audit.lock(true);
  const writes = Promise.all([..."123"].map(append));
  const cancel = new AbortController();
  const cancelled = assert.rejects(raw("fs_write", { path: "cancelled", content: "" }, { signal: cancel.signal }));
  await client.ping();
  cancel.abort();
  await Promise.all([cancelled, client.ping()]);
  assert.equal(machine.read("order"), "0");
  audit.unlockSync();
  await writes;
  assert.deepEqual([machine.read("order"), machine.exists("cancelled")], ["0123", false]);
  assert.deepEqual((await exported(machine)).map(({ outcome }) => outcome), ["ok", "ok", "ok", "ok", "cancelled"]);
});

Deno.test("a record that a crash left half written is dropped, and long ones are read from either end", async () => {
  await using machine = new Machine({ HANDRAIL_AUDIT_MODE: "full" });
  const { call } = await connect(machine);
  const contents = ["é".repeat(100_000), "short", "𝄞".repeat(2000)];
  for (const content of contents) {
    await call("fs_write", { path: "a", content });
    Deno.writeTextFileSync(`${machine.dataDir}/audit.log`, `9 ${"0".repeat(5000)}`, { append: true });
  }
  assert.match((await machine.cli(["audit", "verify"])).stdout, /intact: 6 records/);
  assert.deepEqual((await exported(machine)).map((entry) => entry.arguments.content), contents);
  const [tail, whole] = await Promise.all([machine.cli(["audit", "tail", "--json"]), exported(machine)]);
  assert.deepEqual(tail.stdout.trim().split("\n").map(JSON.parse), whole);
});

const TAMPERING = {
  "a changed record": (lines) => lines.with(0, lines[0].replace("allow", "deny")),
  "a damaged record": (lines) => lines.with(39, lines[39].slice(0, 80) + "\n"),
  "an added line": (lines) => lines.toSpliced(5, 0, "words\n"),
  "a removed record": (lines) => lines.toSpliced(1, 1),
  "a cut-off end": (lines) => lines.slice(0, 38),
  "a cut-off line end": (lines) => lines.with(39, lines[39].trim()),
  "an emptied log": () => [],
};
for (const [name, tamper] of Object.entries(TAMPERING)) {
  Deno.test(`two servers keep one chain, and verify notices ${name}`, async () => {
    await using machine = new Machine();
    const sessions = await Promise.all([connect(machine), connect(machine)]);
    await Promise.all(Array.from({ length: 20 }, (_, index) => sessions[index % 2].call("tool_help", {})));
    assert.match((await machine.cli(["audit", "verify"])).stdout, /intact: 40 records/);
    const path = `${machine.dataDir}/audit.log`;
    Deno.writeTextFileSync(path, tamper(Deno.readTextFileSync(path).split(/(?<=\n)/)).join(""));
    assert.equal((await machine.cli(["audit", "verify"])).code, 1);
    for (const { call } of sessions) await call("tool_help", {});
    assert.equal((await machine.cli(["audit", "verify"])).code, 1);
    assert.equal((await exported(machine)).at(-1).outcome, "ok");
  });
}

Deno.test("a hand-written deno run serves what its flags grant, and says so", async () => {
  await using machine = new Machine({ DENO_DIR: `${ROOT}/.build/deno-cache` });
  const flags = ["--allow-run=git", "--allow-env", `--allow-read=${machine.root}`, `--allow-write=${machine.root}`];
  const { call, fails } = await connect(machine, {
    command: [Deno.execPath(), "run", "--no-prompt", ...flags, `${ROOT}/mod.ts`, "stdio"],
  });
  const { policy, fences } = await call("bridge_status");
  assert.deepEqual([policy.run.programs, fences.sandbox, /only outer fence/.test(fences.note)], [["git"], false, true]);
  assert.match((await call("shell_exec", { command: "git --version" })).stdout, /^git version/);
  assert.equal((await fails("shell_exec", { command: "ls" })).code, "POLICY_DENIED");
  await call("fs_write", { path: "a", content: "text" });
  assert.equal((await call("fs_read", { path: "a" })).content, "text");
});
