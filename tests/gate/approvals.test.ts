import assert from "node:assert/strict";
import { eventually, HANDRAIL, Machine } from "../support/machine.ts";
import { connect } from "../support/session.ts";

const REPORT = { path: "~/Downloads/report.txt" };
const OTHER = { path: "~/Downloads/other.txt" };

function withDownloads() {
  const machine = new Machine();
  for (const { path } of [REPORT, OTHER]) machine.write(path, path);
  return machine;
}

Deno.test("one approval covers one exact request, once", async () => {
  await using machine = withDownloads();
  const { call, fails } = await connect(machine);
  const { code, approvalId, hint } = await fails("fs_read", REPORT);
  assert.deepEqual([code, hint.includes(`handrail approve ${approvalId}`)], ["APPROVAL_REQUIRED", true]);
  assert.equal((await fails("fs_read", REPORT)).approvalId, approvalId);
  assert.match((await machine.cli(["approvals"])).stdout, new RegExp(`${approvalId} .*read .*report.txt`));
  await machine.cli(["approve", approvalId]);
  assert.equal((await fails("fs_read", OTHER)).code, "APPROVAL_REQUIRED");
  assert.equal((await fails("fs_write", { ...REPORT, content: "" })).code, "APPROVAL_REQUIRED");
  assert.equal((await call("fs_read", REPORT)).content, REPORT.path);
  assert.notEqual((await fails("fs_read", REPORT)).approvalId, approvalId);
});

Deno.test("an approval's line shows a command's variables, and the audit keeps none of their values", async () => {
  await using machine = new Machine();
  const { fails } = await connect(machine);
  const args = { command: "true", env: { GIT_SSH_COMMAND: "ssh -F cfg" }, unsandboxed: true };
  for (const tool of ["shell_exec", "shell_start", "pty_start"]) {
    const { error, approvalId } = await fails(tool, args);
    assert.match(error, /outside the sandbox with env GIT_SSH_COMMAND /);
    for (const command of [["approvals"], ["approve", approvalId]]) {
      const [line] = (await machine.cli(command)).stdout.split("\n");
      assert.match(line, /run `true` .* with env \{"GIT_SSH_COMMAND":"ssh -F cfg"\}/);
    }
  }
  assert.doesNotMatch((await machine.cli(["audit", "export"])).stdout, /ssh -F cfg/);
});

Deno.test("of parallel retries, one spends the approval", async () => {
  await using machine = new Machine();
  const { raw, fails } = await connect(machine, { policy: "audited" });
  const args = { command: "echo x >> runs" };
  await machine.cli(["approve", (await fails("shell_exec", args)).approvalId]);
  await Promise.all(Array.from({ length: 5 }, () => raw("shell_exec", args)));
  assert.equal(machine.read("runs"), "x\n");
});

Deno.test("a refusal reaches the model", async () => {
  await using machine = withDownloads();
  const { fails } = await connect(machine);
  await machine.cli(["deny", (await fails("fs_read", REPORT)).approvalId]);
  assert.match((await fails("fs_read", REPORT)).error, /The user refused/);
});

Deno.test("an approval for the connection opens the folder to its commands too, and to no other connection", async () => {
  await using machine = withDownloads();
  const [first, second] = [await connect(machine), await connect(machine)];
  await machine.cli(["approve", (await first.fails("fs_read", REPORT)).approvalId, "--for", "connection"]);
  assert.equal((await first.call("fs_read", OTHER)).content, OTHER.path);
  const { stdout, exitCode } = await first.call("shell_exec", { command: `cat ${OTHER.path}; rm ${OTHER.path}` });
  assert.deepEqual([stdout, exitCode], [OTHER.path, 1]);
  assert.equal((await second.fails("fs_read", OTHER)).code, "APPROVAL_REQUIRED");
});

Deno.test("a command can ask for a folder", async () => {
  await using machine = withDownloads();
  const { call, fails } = await connect(machine);
  const args = { command: "echo made > ~/Downloads/new", folders: ["~/Downloads"] };
  await machine.cli(["approve", (await fails("shell_exec", args)).approvalId]);
  await call("shell_exec", args);
  assert.equal(machine.read("~/Downloads/new"), "made\n");
});

Deno.test("a grant expires, can be revoked, and never lifts a denial", async () => {
  await using machine = withDownloads();
  machine.write("~/.ssh/id_test", "key");
  const { call, raw, fails } = await connect(machine);
  await machine.cli(["grant", "read", "~"]);
  assert.equal((await call("fs_read", REPORT)).content, REPORT.path);
  assert.equal((await fails("fs_read", { path: "~/.ssh/id_test" })).code, "POLICY_DENIED");
  assert.equal((await call("shell_exec", { command: `cat ~/.ssh/id_test ${REPORT.path}` })).stdout, REPORT.path);
  await machine.cli(["grant", "revoke", "--all"]);
  await fails("fs_read", REPORT);
  await machine.cli(["grant", "read", "~/Downloads", "--uses", "1"]);
  await call("fs_read", OTHER);
  await fails("fs_read", OTHER);
  await machine.cli(["grant", "read", "~/Downloads", "--ttl", "1s"]);
  await eventually(async () => (await raw("fs_read", OTHER)).isError);
});

for (const line of ["old", "new"]) {
  for (const transport of ["stdio", "http"]) {
    Deno.test(`the ${line} client is asked by elicitation over ${transport}`, async () => {
      await using machine = withDownloads();
      const answers = [{ action: "decline" }, { action: "accept", content: { allow: "once" } }, {
        action: "accept",
        content: { allow: "always" },
      }];
      const messages = [];
      const { call, fails } = await connect(machine, {
        line,
        transport,
        elicit: ({ message }) => (messages.push(message), answers.shift()),
      });
      assert.equal((await fails("fs_read", REPORT)).code, "POLICY_DENIED");
      for (const args of [REPORT, REPORT, OTHER]) assert.equal((await call("fs_read", args)).content, args.path);
      assert.deepEqual(messages.map((message) => /wants to read .*report\.txt/.test(message)), [true, true, true]);
    });
  }
}

Deno.test("while someone attends, the call waits for their answer", async () => {
  await using machine = withDownloads();
  const watcher = machine.spawn([HANDRAIL, "approvals", "--watch", "--json"], { stderr: "null" });
  machine.defer(() => (watcher.kill(), watcher.status));
  const lines = watcher.stdout.pipeThrough(new TextDecoderStream()).getReader();
  assert.equal((await lines.read()).value, "[]\n");
  const waiting = (await connect(machine)).call("fs_read", REPORT);
  await machine.cli(["approve", JSON.parse((await lines.read()).value)[0].id]);
  assert.equal((await waiting).content, REPORT.path);
});

Deno.test("an agent cannot approve itself, even outside the sandbox", async () => {
  await using machine = new Machine();
  const { call, fails } = await connect(machine, { policy: { extends: "full", tools: { ask: ["fs_write"] } } });
  const write = { path: "x", content: "x" };
  const { approvalId } = await fails("fs_write", write);
  assert.equal((await fails("shell_exec", { command: `${HANDRAIL} approve ${approvalId}` })).code, "POLICY_DENIED");
  machine.write(
    "hidden.sh",
    `HANDRAIL_DATA_DIR=${machine.dataDir} env -u HANDRAIL_MARK ${HANDRAIL} approve ${approvalId}; true`,
  );
  assert.match((await call("shell_exec", { command: "sh hidden.sh" })).stderr, /the user's to run/);
  assert.equal((await fails("fs_write", write)).approvalId, approvalId);
});

Deno.test("a host that the policy does not list is put to the user", async () => {
  await using machine = new Machine();
  const { call, fails } = await connect(machine);
  const command = "curl -sSf http://unlisted.invalid/";
  assert.deepEqual((await call("shell_exec", { command })).blockedHosts, ["unlisted.invalid:80"]);
  const { code, approvalId } = await fails("shell_exec", { command, network_required: true });
  assert.equal(code, "APPROVAL_REQUIRED");
  assert.match((await machine.cli(["deny", approvalId])).stdout, /connect to unlisted\.invalid:80/);
  assert.match((await call("shell_exec", { command, network_required: true })).stderr, /403/);
});

Deno.test("a recursive delete asks only when it would lose something for good", async (t) => {
  await using machine = new Machine();
  for (
    const path of ["src/a", "notes/draft", "edited/a", "node_modules/x/a", "src/__pycache__/a.pyc", "ignored/data"]
  ) machine.write(path, "1");
  await machine.sh(
    "git init -q; echo ignored > .gitignore; git add src/a edited; git commit -qm first; echo 2 > edited/a",
  );
  const decisions = {
    "rm -rf src node_modules missing /tmp/scratch": "allow",
    'd=$(mktemp -d); rm -rf "$d"': "allow",
    "find . -name '*.pyc' -delete": "allow",
    "rm notes/draft": "allow",
    "rm -rf notes": "ask",
    "find / -name draft -delete": "ask",
    "find / -name absent -delete": "allow",
    "cd src && rm -r ../edited": "ask",
    "rm -rf ignored": "ask",
    "rm -rf .git": "ask",
    "rm -rf *": "ask",
    'rm -rf "$SOMEWHERE"': "ask",
    "ls | xargs rm -rf": "ask",
  };
  for (const [command, decision] of Object.entries(decisions)) {
    await t.step(`${command}: ${decision}`, async () => {
      const { stdout, stderr } = await machine.cli(["policy", "explain", "shell_exec", JSON.stringify({ command })]);
      assert.equal(JSON.parse(stdout || stderr).decision, decision);
    });
  }
});

Deno.test("a named secret goes only where the policy says, and shows nowhere", async () => {
  await using machine = new Machine();
  const value = "s3cr3t/välue+42";
  await machine.cli(["secret", "set", "deploy"], { input: `${value}\n` });
  const { call, fails } = await connect(machine, {
    policy: { audit: "full", secrets: { deploy: { env: ["DEPLOY_KEY"] } } },
  });
  const env = { DEPLOY_KEY: "{{secret.deploy}}" };
  const command = 'printf %s "$DEPLOY_KEY" > got; cat got; echo; base64 got; head -c 5 got; sleep 0.1; tail -c +6 got';
  assert.equal(
    (await call("shell_exec", { command, env })).stdout,
    "{{secret.deploy}}\n{{secret.deploy}}\n{{secret.deploy}}",
  );
  assert.deepEqual([machine.read("got"), (await call("fs_read", { path: "got" })).content], [
    value,
    "{{secret.deploy}}",
  ]);
  const job = await call("shell_start", { command: 'echo "$DEPLOY_KEY"', env });
  await call("shell_job_status", { job_id: job.id, wait_ms: 5000 });
  assert.equal(machine.read(job.stdoutPath), "{{secret.deploy}}\n");
  assert.equal(
    (await fails("shell_exec", { command: "true", env: { OTHER: "{{secret.deploy}}" } })).code,
    "POLICY_DENIED",
  );
  assert.match(
    (await fails("shell_exec", { command: "true", env: { DEPLOY_KEY: "{{secret.nope}}" } })).error,
    /No secret/,
  );
  await call("shell_exec", { command: `echo ${value}` });
  assert.equal((await machine.cli(["audit", "export"])).stdout.includes(value), false);
});

Deno.test("removing a folder that holds a repository takes one approval, and so does putting it back", async () => {
  await using machine = new Machine();
  await machine.sh("git init -q clone; git -C clone commit -q --allow-empty -m first");
  const { call, fails } = await connect(machine);
  for (
    const [tool, args] of [["fs_manage", { operation: "remove", path: "clone", recursive: true }], ["fs_undo", {}]]
  ) {
    await machine.cli(["approve", (await fails(tool, args)).approvalId]);
    await call(tool, args);
    assert.equal(machine.exists("clone"), tool === "fs_undo");
  }
  assert.equal(await machine.sh("git -C clone log --format=%s"), "first\n");
});
