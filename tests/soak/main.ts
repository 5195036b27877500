/**
 * `./handrail task soak [MINUTES]`: eight clients do mixed work while the server, commands, the browser and an app are
 * killed at random and the audit is locked. Nothing acknowledged may be lost, and nothing may keep growing.
 */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { site } from "../chrome/harness.ts";
import { Screen } from "../desktop/screen.ts";
import { pidsWith } from "../support/machine.ts";
import { seeded } from "../support/seeded.ts";
import { serve } from "../support/session.ts";

const CLIENTS = 8;
const minutes = Number(Deno.args[0] ?? 30);
const start = Date.now();
const progress = () => (Date.now() - start) / (minutes * 60_000);
const { below, pick } = seeded(11);

await using machine = await Screen.start();
machine.defer(() => machine.cli(["stop"]));
const { origin } = site(machine, { "/": "<title>Soak</title><input aria-label=Name><button>Go</button>" });
const flags = [
  ...machine.policyFlags({ browser: { allow: [origin] }, desktop: { otherwise: "allow" } }),
  "--results",
  "json",
];
let server = await serve(machine, flags);
let app = machine.start(["mousepad"]);

const written = [];
const faults = new Map();
let calls = 0;

const WORK = {
  async append(call, token) {
    await call("fs_write", { path: `log-${below(3)}`, content: `${token}\n`, append: true });
    written.push(token);
  },
  async edit(call, token, own) {
    await call("fs_write", { path: own, content: "a\nb\nc\n" });
    await call("fs_edit", { path: own, edits: [{ old_text: "b", new_text: token }] });
    assert.equal((await call("fs_read", { path: own })).content, `a\n${token}\nc\n`);
  },
  async command(call, token) {
    const { exitCode } = await call("shell_exec", {
      command: `: ${machine.root}-victim; seq 20000; sleep 0.2; echo ${token} >> commands`,
    });
    if (exitCode === 0) written.push(token);
  },
  async job(call, token) {
    const { id } = await call("shell_start", { command: `echo ${token}` });
    assert.equal((await call("shell_job_status", { job_id: id, wait_ms: 30_000 })).stdout.text, `${token}\n`);
  },
  async terminal(call, token) {
    const { sessionId: session_id } = await call("pty_start", { command: "cat", idle_timeout_ms: 5000 });
    assert.ok((await call("pty_write", { session_id, data: `${token}\r`, wait_for: token })).matched);
    await call("pty_close", { session_id });
  },
  search: (call) => call("fs_search", { pattern: "t-1-" }),
  workflow: (call) =>
    call("workflow_run", {
      steps: [{ tool: "fs_list", args: { path: "." } }, { tool: "shell_exec", args: { command: "true" } }],
    }),
};
const OWN_WORK = [
  async function browser(call) {
    const { tabId: tab_id } = await call("chrome_open", { url: origin });
    await call("chrome_fill", { tab_id, selector: "input", value: "x" }).finally(() =>
      call("chrome_close", { tab_id })
    );
  },
  function desktop(call) {
    return call("ui_observe", { pid: app.pid });
  },
];

async function work(number) {
  let [client, target] = [];
  const call = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    const body = JSON.parse(result.content[0].text);
    if (result.isError) throw Object.assign(new Error(body.error), { answer: body.code });
    calls++;
    return body;
  };
  for (let round = 0; progress() < 1; round++, await sleep(below(1500))) {
    const job = pick([...Object.values(WORK), ...OWN_WORK.slice(number, number + 1)]);
    try {
      if (target !== server) {
        await client?.close();
        const headers = { authorization: `Bearer ${server.token}` };
        client = new Client({ name: `soak-${number}`, version: "1" }, {
          versionNegotiation: { mode: number % 2 ? "auto" : "legacy" },
        });
        const current = server;
        await client.connect(new StreamableHTTPClientTransport(new URL(current.url), { requestInit: { headers } }));
        target = current;
      }
      await job(call, `t-${number}-${round}`, `own-${number}`);
    } catch (thrown) {
      if (thrown instanceof assert.AssertionError) throw thrown;
      const key = `${job.name}: ${thrown.answer ?? "no server"}`;
      faults.set(key, (faults.get(key) ?? 0) + 1);
    }
  }
  await client.close();
}

const kill = (pid) => pid && Promise.try(() => Deno.kill(pid, "SIGKILL")).catch(() => {/* It ended first. */});
const childrenOfServer = async () =>
  (await machine.sh(`pgrep -P ${server.process.pid}`)).trim().split("\n").map(Number);

const ABUSE = {
  command: async () => kill(pick(await pidsWith(`${machine.root}-victim`))),
  browser: async () => Promise.all((await pidsWith(`${machine.dataDir}/chrome`)).map(kill)),
  async app() {
    await app.end();
    app = machine.start(["mousepad"]);
  },
  async lock() {
    using audit = Deno.openSync(`${machine.dataDir}/audit.log`);
    await audit.lock(true);
    await sleep(3000);
  },
  async server() {
    await kill(pick([server.process.pid, (await childrenOfServer())[0]]));
    await server.process.status;
    server = await serve(machine, flags);
  },
};

/** The server is killed only in the first third, so that one process then runs long enough to show a leak. */
async function abuse() {
  for (await sleep(5000); progress() < 0.98; await sleep(2000 + below(8000))) {
    await ABUSE[pick(Object.keys(ABUSE).filter((name) => name !== "server" || progress() < 1 / 3))]();
  }
}

async function usage() {
  const pids = await childrenOfServer();
  const sum = (measure) => Math.round(pids.reduce((total, pid) => total + measure(pid), 0));
  return {
    megabytes: sum((pid) => Deno.readTextFileSync(`/proc/${pid}/status`).match(/RssAnon:\s*(\d+)/)[1] / 1024),
    descriptors: sum((pid) => [...Deno.readDirSync(`/proc/${pid}/fd`)].length),
    processes: (await pidsWith(`--chdir ${machine.workspace}`)).length,
  };
}

/** The least of each measure over a stretch, which work in flight does not raise. */
async function leastUsage(from, to) {
  const samples = [];
  for (; progress() < to; await sleep(1000)) if (progress() > from) samples.push(await usage());
  return Object.fromEntries(
    Object.keys(samples[0]).map((key) => [key, Math.min(...samples.map((sample) => sample[key]))]),
  );
}

const [middle, end] = await Promise.all([
  leastUsage(0.55, 0.7),
  leastUsage(0.83, 0.98),
  abuse(),
  ...Array.from({ length: CLIENTS }, (_, n) => work(n)),
]);
await server.stop();
const onDisk = (await machine.sh("cat log-* commands")).trim().split("\n");
const audit = (await machine.cli(["audit", "export"])).stdout.trim().split("\n").map(JSON.parse);
const auditedCommands = new Set(audit.map((entry) => entry.arguments.command?.match?.(/echo (\S+) >> commands/)?.[1]));
console.log({ minutes, calls, audited: audit.length, acknowledgedWrites: written.length, middle, end, faults });

assert.deepEqual(new Set(written).difference(new Set(onDisk)), new Set(), "acknowledged writes were lost");
assert.equal(new Set(onDisk).size, onDisk.length, "a write was doubled");
assert.deepEqual(
  machine.read("commands").trim().split("\n").filter((token) => !auditedCommands.has(token)),
  [],
  "commands ran unaudited",
);
assert.ok(audit.length >= calls, "audit records were lost");
assert.equal((await machine.cli(["audit", "verify"])).code, 0);
assert.ok(
  end.megabytes <= middle.megabytes * 1.2 && end.descriptors <= middle.descriptors + 20 &&
    end.processes <= middle.processes + 4,
  "usage grew",
);
