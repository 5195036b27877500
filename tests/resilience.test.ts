import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { eventually, HANDRAIL, Machine, pidsWith } from "./support/machine.ts";
import { connect } from "./support/session.ts";

Deno.test("on a full disk no call runs unaudited, nothing is lost, and calls work again once there is room", async () => {
  await using machine = new Machine();
  Deno.mkdirSync(machine.dataDir);
  const smallDisk = [
    "unshare",
    "-rm",
    "sh",
    "-ec",
    `mount -t tmpfs -o size=2m none ${machine.dataDir}; mkdir -p /tmp/handrail-0; mount -t tmpfs -o mode=700 none /tmp/handrail-0; exec "$@"`,
    "sh",
  ];
  const { call, raw, pid } = await connect(machine, { policy: "full", command: [...smallDisk, HANDRAIL, "stdio"] });
  const filler = `/proc/${pid}/root${machine.dataDir}/filler`;
  await call("fs_write", { path: "kept", content: "first" });
  await machine.run(["sh", "-c", `cat /dev/zero > ${filler}`]);

  let acknowledged = 0;
  let result;
  while (!(result = await raw("shell_exec", { command: "echo x >> runs" })).isError) acknowledged++;
  assert.equal(JSON.parse(result.content[0].text).code, "AUDIT_UNAVAILABLE");
  assert.ok((await raw("fs_write", { path: "kept", content: "second" })).isError);
  assert.deepEqual([machine.read("kept"), machine.exists("runs") ? machine.read("runs").length / 2 : 0], [
    "first",
    acknowledged,
  ]);

  Deno.removeSync(filler);
  const { stdout } = await call("shell_exec", {
    command: `HANDRAIL_DATA_DIR=${machine.dataDir} ${HANDRAIL} audit verify`,
  });
  assert.match(stdout, /intact/);
});

Deno.test("a locked database holds up only the calls that need it, and loses nothing", async (t) => {
  await using machine = new Machine();
  const { call, fails } = await connect(machine);
  const append = (content) => ({ path: "note", content, append: true });
  const needy = (name) => [
    ["fs_write", append(name)],
    ["workflow_run", { steps: [{ tool: "shell_exec", args: { command: `touch run-${name}` } }] }],
    ["shell_start", { command: `touch job-${name}` }],
    ["ask_user", { question: name, timeout_ms: 0 }],
  ];
  const asking = ["fs_write", { path: "~/outside", content: "" }];
  function lock() {
    const held = new DisposableStack();
    for (const name of ["state.db", "undo.db"]) {
      held.use(new DatabaseSync(`${machine.dataDir}/${name}`, { timeout: 10_000 })).exec("BEGIN IMMEDIATE");
    }
    return held;
  }
  /** The last status of a command that becomes a job under a lock, which is held until it has made the file `flag`. */
  async function jobUnderLock(command, flag) {
    using held = lock();
    const becoming = call("shell_exec", { command, yield_ms: 50 });
    await eventually(() => machine.exists(flag));
    held.dispose();
    return await call("shell_job_status", { job_id: (await becoming).jobId, wait_ms: 10_000 });
  }
  for (const request of needy("a")) await call(...request);
  await fails(...asking);
  const { id: job_id } = await call("shell_start", { command: "until [ -e go ]; do sleep 0.02; done; exit 7" });

  await t.step("they wait while others are answered, and succeed once it is free", async () => {
    using held = lock();
    const waiting = Promise.all(needy("b").map((request) => call(...request)));
    const asked = fails(...asking);
    for (let round = 0; round < 5; round++) {
      assert.equal((await call("fs_read", { path: "note" })).content, "a");
      assert.equal((await call("shell_exec", { command: "true" })).exitCode, 0);
    }
    held.dispose();
    await waiting;
    assert.deepEqual([(await asked).code, machine.read("note")], ["APPROVAL_REQUIRED", "ab"]);
    await eventually(() => machine.exists("run-b") && machine.exists("job-b"));
  });

  await t.step("a command that becomes a job meanwhile runs on, and all its output is kept", async () => {
    const command = "echo a; sleep 0.2; echo b >&2; yes | head -c 9000000; echo c >&2; sleep 2.5; touch slept; exit 3";
    const { exitCode, stdout, stderr } = await jobUnderLock(command, "slept");
    assert.deepEqual([exitCode, stdout.size, stderr.text], [3, 9_000_002, "b\nc\n"]);
  });

  await t.step("of more output than can wait, the end is kept and the gap is marked", async () => {
    const command = "sleep 0.5; echo a >&2; sleep 0.2; echo c >&2; yes | head -c 40000000; echo end; touch full";
    const { stdout, stderr } = await jobUnderLock(command, "full");
    assert.match(stdout.text, /y\nend\n$/);
    assert.match(stderr.text, /^a\n[^]*bytes omitted/);
  });

  await t.step("if it stays locked they fail unrun, and a job that ends meanwhile keeps its status", async () => {
    using held = lock();
    machine.write("go", "");
    const requests = [...needy("c"), asking, ["shell_job_status", { job_id }]];
    for (const { code, error } of await Promise.all(requests.map((request) => fails(...request)))) {
      assert.match(`${code} ${error}`, /^UNAVAILABLE Another process keeps .*(state|undo)\.db locked/);
    }
    held.dispose();
    assert.equal((await call("shell_job_status", { job_id, wait_ms: 10_000 })).exitCode, 7);
    assert.deepEqual([machine.read("note"), machine.exists("run-c"), machine.exists("job-c")], ["ab", false, false]);
    await call("fs_undo");
    assert.equal(machine.read("note"), "a");
  });
});

Deno.test("if the keeper is killed, the server ends and nothing is left behind", async () => {
  await using machine = new Machine();
  const session = await connect(machine, { transport: "http" });
  const sleep = `sleep 100.${session.pid}`;
  const { id: job_id } = await session.call("shell_start", { command: sleep });
  Deno.kill(Number(await machine.sh(`pgrep -P ${session.pid} -f -- --keeper`)), "SIGKILL");
  assert.equal((await session.server.process.status).code, 69);
  await eventually(async () => (await pidsWith(sleep)).length === 0);
  const { running, lost } = await (await connect(machine)).call("shell_job_status", { job_id });
  assert.deepEqual([running, /unknown/.test(lost)], [false, true]);
});
