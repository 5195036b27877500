import assert from "node:assert/strict";
import { eventually, Machine } from "../support/machine.ts";
import { connect } from "../support/session.ts";
import { append, resultOf, sh } from "./steps.ts";

Deno.test("workflow_run", async (t) => {
  await using machine = new Machine();
  await machine.cli(["secret", "set", "key"], { input: "hidden-value" });
  const { call, fails } = await connect(machine, { policy: { secrets: { key: { env: ["V"] } } } });
  const run = (steps, more) => call("workflow_run", { steps, ...more });
  const refused = (steps, more) => fails("workflow_run", { steps, ...more });

  await t.step("passes values on with their types, through conditions and loops", async () => {
    const report = await run([
      sh("names", "printf 'a b\\nc\\nskip\\n'"),
      {
        id: "write-each",
        tool: "fs_write",
        for_each: "{{steps.names.stdout}}",
        if: "item != 'skip'",
        args: { path: "out/{{item}}", content: "{{index}}" },
      },
      { id: "read", tool: "fs_read", args: { path: "{{steps.write-each.0.path}}", max_bytes: "{{inputs.most}}" } },
      sh("never", "false", { if: "{{steps.names.exitCode}} != 0" }),
      sh("count", "echo {{steps.write-each.length}} {{steps.never.stdout || 'none'}} '{{.Name}}'"),
    ], { inputs: { most: 10 } });
    assert.deepEqual(report.steps.map(({ status }) => status), ["done", "done", "done", "skipped", "done"]);
    assert.deepEqual([resultOf(report, "read").content, machine.read("out/c"), resultOf(report, "count").stdout], [
      "0",
      "1",
      "2 none {{.Name}}\n",
    ]);
  });

  await t.step(
    "output names a file or a word without its line end, and a record does not pass for a name",
    async () => {
      const write = { tool: "fs_write", args: { path: "{{steps.a.stdout}}.txt", content: "{{steps.a.stdout}}" } };
      const report = await run([sh("a", "echo main"), write, sh("b", "cat {{steps.a.stdout}}.txt")]);
      assert.equal(resultOf(report, "b").stdout, "main\n");
      const find = { id: "find", tool: "fs_search", args: { glob: "main.txt" } };
      const { error } = await refused([find, sh("each", "rm -f {{item}}", { for_each: "steps.find.matches" })]);
      assert.match(error, /record with the fields path/);
    },
  );

  await t.step("a wait that runs out or a job that fails stops the run, unless a later step looks", async () => {
    const start = { id: "job", tool: "shell_start", args: { command: "exit 3" } };
    const wait = (args) => ({ id: "wait", tool: "shell_job_status", args: { job_id: "{{steps.job.id}}", ...args } });
    assert.match((await refused([start, wait({ wait_for: "up" }), sh("next", "touch went")])).error, /did not come/);
    assert.match((await refused([start, wait({ wait_ms: 9000 }), sh("next", "touch went")])).error, /exited with 3/);
    await run([start, wait({ wait_for: "up" }), sh("next", "touch went", { if: "steps.wait.matched" })]);
    assert.equal(machine.exists("went"), false);
  });

  await t.step("a model gets the short form of each result, with secrets masked", async () => {
    const model = await connect(machine, { results: "text" });
    const steps = [sh("a", "echo hidden-value"), sh("b", "true", { keep: "hidden-value" })];
    const report = await model.call("workflow_run", { steps });
    assert.deepEqual(Object.keys(resultOf(report, "a")).filter((key) => /captured/.test(key)), []);
    assert.deepEqual([resultOf(report, "a").stdout, resultOf(report, "b")], ["{{secret.key}}\n", "{{secret.key}}"]);
  });

  await t.step("a model gets the same form when the run stops, carries on or is looked up", async () => {
    const model = await connect(machine, { results: "text" });
    const steps = [sh("a", "echo hidden-value"), sh("b", "true", { require_confirm: true })];
    const stopped = await model.fails("workflow_run", { steps });
    await machine.cli(["approve", stopped.approvalId]);
    const run_id = stopped.runId;
    for (
      const report of [
        stopped,
        await model.call("workflow_run", { steps }),
        await model.call("workflow_run", { run_id }),
        await model.call("workflow_status", { run_id, step: "a" }),
      ]
    ) {
      const { durationMs: _, ...result } = resultOf(report, "a");
      assert.deepEqual(result, { exitCode: 0, stdout: "{{secret.key}}\n", stderr: "" });
    }
    assert.equal(resultOf(await call("workflow_status", { run_id }), "a").cwd, machine.workspace);
    assert.equal(resultOf(await refused(steps), "a").cwd, machine.workspace);
  });

  await t.step("a step that is wrapped in tool_call is the step inside", async () => {
    const wrap = ({ tool, args, ...step }) => ({ ...step, tool: "tool_call", args: { name: tool, arguments: args } });
    const model = await connect(machine, { results: "text" });
    const steps = [wrap(sh("a", "echo {{inputs.v}}"))];
    const { runId: run_id } = await model.call("workflow_run", { steps, inputs: { v: "$(echo ran)" } });
    const { durationMs: _, ...result } = resultOf(await model.call("workflow_status", { run_id }), "a");
    assert.deepEqual(result, { exitCode: 0, stdout: "$(echo ran)\n", stderr: "" });
    assert.equal((await refused([wrap(wrap(sh("a", "false")))])).code, "WORKFLOW_COMMAND_FAILED");
    for (
      const step of [
        { tool: "workflow_run", args: { steps: [sh("a", "true")] } },
        { tool: "{{inputs.v}}" },
        { tool: "shell_exec", args: "{{inputs.v}}" },
      ]
    ) assert.match((await refused([wrap(wrap(step))], { inputs: { v: "" } })).error, /Nothing ran.*outright/);
  });

  await t.step("a value stays data in a command, bare or quoted", async () => {
    const values = [
      "a b; touch hit",
      "$(touch hit) `touch hit`",
      `it's "x" \\`,
      "two\nlines",
      "*",
      "",
      "--x",
      "{{inputs.v}}",
    ];
    const forms = [
      "printf %s {{inputs.v}}",
      "printf %s '{{inputs.v}}'",
      'printf %s "{{inputs.v}}"',
      'x={{inputs.v}}; printf %s "$(printf %s "$x")"',
      'printf %s "$(printf %s {{inputs.v}})"',
      "head -c -1 <<END\n{{inputs.v}}\nEND",
      "head -c -1 <<'END'\n{{inputs.v}}\nEND",
    ];
    for (const v of values) {
      const report = await run(forms.map((command, index) => sh(`s${index}`, command)), { inputs: { v } });
      assert.deepEqual(report.steps.map(({ result }) => result.stdout), forms.map(() => v));
    }
    assert.equal(machine.exists("hit"), false);
  });

  await t.step("where no quoting keeps it data, it is refused", async () => {
    const cases = [
      ["sh -c 'echo {{inputs.v}}'", "; touch hit"],
      ['env python3 -c "print({{inputs.v}})"', "open('hit','w')"],
      ["eval echo {{inputs.v}}", "; touch hit"],
      ["bash <<E\necho {{inputs.v}}\nE", "; touch hit"],
      ["echo $(( {{inputs.v}} + 1 ))", "a[$(touch hit)]"],
      ["[[ {{inputs.v}} -eq 1 ]]", "a[$(touch hit)]"],
      ["echo `echo {{inputs.v}}`", "`; touch hit; `"],
      ["true # {{inputs.v}}", "\ntouch hit"],
      ["cat <<END\n{{inputs.v}}\nEND", "END\ntouch hit"],
      ["sort {{inputs.v}}", "-ohit"],
    ];
    for (const [command, v] of cases) {
      assert.match((await refused([sh("a", command)], { inputs: { v } })).error, /would not stay data/, command);
    }
    assert.equal(machine.exists("hit"), false);
  });

  await t.step(
    "a secret's reference works when the author wrote it, and is text when it arrives in a value",
    async () => {
      const step = (id, V) => ({ id, tool: "shell_exec", args: { command: `printf %s "$V" > ${id}`, env: { V } } });
      await run([step("own", "{{secret.key}}"), step("smuggled", "{{inputs.v}}")], { inputs: { v: "{{secret.key}}" } });
      assert.deepEqual([machine.read("own"), machine.read("smuggled")], ["hidden-value", "{{secret.key}}"]);
    },
  );

  await t.step("a chain is checked before its first step", async () => {
    const faults = [
      [{ tool: "fs_reed" }, /Unknown tool/],
      [{ tool: "fs_read", args: { pth: "x" } }, /Unknown argument "pth"/],
      [{ tool: "fs_read", args: {} }, /path: missing/],
      [sh("b", "echo {{steps.later.stdout}}"), /no earlier step has the id "later"/],
      [sh("b", "echo {{item}}"), /"item" means nothing/],
      [sh("b", "true", { if: "steps.first.stdout.constructor('x')" }), /the functions are/],
      [sh("first", "true"), /same id/],
    ];
    for (const [step, message] of faults) {
      assert.match((await refused([sh("first", "touch ran"), step])).error, message);
    }
    assert.equal(machine.exists("ran"), false);
  });

  await t.step("a failure stops the run and keeps the earlier results; a retry carries it on", async () => {
    const steps = [sh("a", "echo x >> once; echo kept"), sh("b", "cat needed"), sh("c", "echo end")];
    const { code, step, runId, steps: so_far } = await refused(steps);
    assert.deepEqual([code, step, so_far.length, so_far[0].result.stdout], [
      "WORKFLOW_COMMAND_FAILED",
      "b",
      2,
      "kept\n",
    ]);
    machine.write("needed", "");
    assert.equal((await call("workflow_run", { run_id: runId, action: "retry" })).status, "completed");
    assert.equal(machine.read("once"), "x\n");
  });

  await t.step("timeouts, retries and on_error", async () => {
    const report = await run([
      sh("slow", "sleep 30", { timeout_ms: 200, on_error: "continue" }),
      sh("flaky", "echo x >> tries; [ $(wc -l < tries) = 3 ]", { retries: 5 }),
      sh("after", "echo {{steps.slow.code}}"),
    ]);
    assert.deepEqual([resultOf(report, "after").stdout, machine.read("tries")], ["TIMEOUT\n", "x\nx\nx\n"]);
  });

  await t.step("each step meets the gate, and a confirmation does not repeat earlier steps", async () => {
    assert.equal((await refused([{ tool: "fs_read", args: { path: "~/.ssh/id_test" } }])).code, "POLICY_DENIED");
    const steps = [sh("a", "echo a >> order"), sh("b", "echo b >> order", { require_confirm: true })];
    const { code, approvalId } = await refused(steps);
    assert.deepEqual([code, machine.read("order")], ["APPROVAL_REQUIRED", "a\n"]);
    await machine.cli(["approve", approvalId]);
    await run(steps);
    assert.equal(machine.read("order"), "a\nb\n");
  });

  await t.step("a cut result is never used as if it were whole", async () => {
    machine.write("big", "line\n".repeat(20_000));
    const steps = [{ id: "a", tool: "fs_read", args: { path: "big" } }, {
      tool: "fs_write",
      args: { path: "copy", content: "{{steps.a.content}}" },
    }];
    assert.deepEqual([(await refused(steps)).code, machine.exists("copy")], ["LIMIT_EXCEEDED", false]);
  });

  await t.step("a long run gives its id, can be waited for or cancelled, and its report is bounded", async () => {
    const { runId, status } = await run([sh("a", "sleep 0.3; seq 100000"), sh("b", "seq 100000")], { yield_ms: 0 });
    const ended = await call("workflow_status", { run_id: runId, wait_ms: 10_000 });
    assert.deepEqual([status, ended.status, JSON.stringify(ended).length < 45_000], ["running", "completed", true]);
    const long = await run([sh("a", "touch started; sleep 30"), sh("b", "touch late")], { yield_ms: 0 });
    await eventually(() => machine.exists("started"));
    assert.equal((await call("workflow_run", { run_id: long.runId, action: "cancel" })).status, "cancelled");
  });

  await t.step("a saved workflow runs from the command line", async () => {
    await run([{ tool: "fs_write", args: { path: "greeting", content: "hello {{inputs.who}}" } }], {
      name: "greet",
      inputs: { who: "client" },
    });
    assert.equal((await machine.cli(["workflow", "run", "greet", "--input", "who=a=b"])).code, 0);
    assert.deepEqual([machine.read("greeting"), machine.exists("late")], ["hello a=b", false]);
  });
});

for (const victim of [0, 1, 2]) {
  for (const where of ["inside", "after"]) {
    Deno.test(`a run killed ${where} step ${victim + 1} finishes with no step doubled`, async () => {
      await using machine = new Machine();
      const first = await connect(machine, { policy: "full" });
      const { pid } = await first.call("bridge_status");
      const hold = "touch held; until [ -e go ]; do sleep 0.02; done";
      const steps = [0, 1, 2].map((index) =>
        sh(`s${index}`, `echo ${index} >> log${index === victim && where === "inside" ? `; ${hold}` : ""}`)
      );
      // Between two steps there is no moment to aim at, so a step that only reads holds the run there.
      const { id: job_id } = await first.call("shell_start", { command: hold.replace("touch held; ", "") });
      if (where === "after") {
        steps.splice(victim + 1, 0, { id: "gap", tool: "shell_job_status", args: { job_id, wait_ms: 60_000 } });
      }
      const { runId: run_id } = await first.call("workflow_run", { steps, yield_ms: 0 });
      const isThere = async () => (await first.call("workflow_status", { run_id })).steps[victim]?.status === "done";
      await eventually(where === "inside" ? () => machine.exists("held") : isThere);
      Deno.kill(pid, "SIGKILL");
      machine.write("go", "");

      const { call, fails } = await connect(machine, { policy: "full" });
      const { status } = await call("workflow_status", { run_id, wait_ms: 15_000 });
      assert.equal(status, where === "inside" ? "interrupted" : "completed");
      if (where === "inside") {
        assert.equal((await fails("workflow_run", { run_id })).code, "WORKFLOW_INTERRUPTED");
        assert.equal((await fails("workflow_run", { run_id, action: "retry" })).code, "APPROVAL_REQUIRED");
        assert.equal((await call("workflow_run", { run_id, action: "skip" })).status, "completed");
      }
      assert.equal(machine.read("log"), "0\n1\n2\n");
    });
  }
}

Deno.test("a cancellation through another server stops a run before its next change", async () => {
  await using machine = new Machine();
  const [one, other] = await Promise.all([connect(machine), connect(machine)]);
  const steps = [sh("hold", "touch held; until [ -e go ]; do sleep 0.02; done"), append("late")];
  const running = one.call("workflow_run", { steps });
  await eventually(() => machine.exists("held"));
  await other.call("workflow_run", { run_id: (await other.call("workflow_status")).runs[0].runId, action: "cancel" });
  machine.write("go", "");
  assert.deepEqual([(await running).status, machine.exists("log")], ["cancelled", false]);
});

Deno.test("no step builds on a result that a default limit cut short, and a timeout is named", async () => {
  await using machine = new Machine();
  await machine.sh("seq 20000 > lines; mkdir many; cd many; seq -f 'a-rather-long-name-%g' 2000 | xargs touch");
  const { fails } = await connect(machine);
  const job = { id: "job", tool: "shell_start", args: { command: "cat lines" } };
  const cases = [
    ["fs_list", { path: "many", max_depth: 1 }, "count"],
    ["fs_read", { path: "lines", start_line: 2 }, "content"],
    ["shell_job_status", { job_id: "{{steps.job.id}}", wait_ms: 10_000 }, "stdout.text"],
  ];
  for (const [tool, args, field] of cases) {
    const write = { tool: "fs_write", args: { path: "out", content: `is {{steps.a.${field}}}` } };
    assert.match((await fails("workflow_run", { steps: [job, { id: "a", tool, args }, write] })).error, /cut short/);
  }
  const slow = await fails("workflow_run", { steps: [sh("slow", "sleep 100", { timeout_ms: 50 })] });
  assert.match(slow.error, /timeout_ms of 50/);
});

Deno.test("a value is refused wherever a shell would run it, and passes where it is only input", async () => {
  await using machine = new Machine();
  const { call, fails } = await connect(machine);
  const run = (command) => ({ inputs: { v: "$(touch ran)" }, steps: [sh("a", command.replace("V", "{{inputs.v}}"))] });
  for (
    const command of [
      "echo V | sh",
      "echo V | cat | env bash -s",
      "command eval echo V",
      "sh -c -- 'echo V'",
      '"sh" -c "echo V"',
      "timeout 1 watch echo V",
    ]
  ) assert.match((await fails("workflow_run", run(command))).error, /would not stay data/, command);
  for (const command of ["echo V | sh -c cat", "sh -c 'echo \"$1\"' sh V", "env echo V | cat"]) {
    assert.equal(resultOf(await call("workflow_run", run(command)), "a").stdout, "$(touch ran)\n", command);
  }
  assert.ok(!machine.exists("ran"));
});

Deno.test("a step that acted before it needed an approval is not run again by the answer", async () => {
  await using machine = new Machine();
  const { fails } = await connect(machine);
  const args = { command: "echo once >> log; curl -sSf http://unlisted.invalid/", network_required: true };
  const steps = [{ id: "fetch", tool: "shell_exec", args, retries: 2 }];
  const { code, status, hint, runId, approvalId } = await fails("workflow_run", { steps });
  assert.deepEqual([code, status], ["APPROVAL_REQUIRED", "failed"]);
  assert.match(hint, new RegExp(`already acted.*${approvalId}.*"retry"`));
  await machine.cli(["deny", approvalId]);
  assert.equal((await fails("workflow_run", { run_id: runId })).status, "failed");
  assert.equal(machine.read("log"), "once\n");
});
