import assert from "node:assert/strict";
import { eventually, Machine } from "../support/machine.ts";
import { connect } from "../support/session.ts";
import { append, sh } from "./steps.ts";

const NUMBERS = Array.from({ length: 40 }, (_, number) => `${number}\n`);

/** Kills a run in its last step but one, leaves its journal as `cut` gives it, and skips all that is then in doubt. */
async function afterCut(machine, steps, cut) {
  const first = await connect(machine, { policy: "full" });
  const { pid } = await first.call("bridge_status");
  steps = [...steps, sh("hold", "touch held; until [ -e go ]; do sleep 0.02; done"), append("end\n")];
  const { runId: run_id } = await first.call("workflow_run", { steps, yield_ms: 0 });
  const path = `${machine.dataDir}/workflows/${run_id}`;
  await eventually(() => machine.exists("held") && machine.read(path).endsWith('{"ahead":[]}\n'));
  Deno.kill(pid, "SIGKILL");
  machine.write("go", "");
  Deno.writeTextFileSync(path, cut(machine.read(path)));

  const { call, raw } = await connect(machine, { policy: "full" });
  assert.equal((await call("workflow_status", { run_id, wait_ms: 15_000 })).status, "interrupted");
  let skips = 1;
  for (let result; (result = await raw("workflow_run", { run_id, action: "skip" })).isError; skips++) {
    assert.equal(JSON.parse(result.content[0].text).code, "WORKFLOW_INTERRUPTED");
  }
  return skips;
}

const rebooted = (journal) => journal.replaceAll(/"boot":"[^"]+"/g, '"boot":"an earlier one"');
/** All that the first wait for the disk made sure of. */
const firstSync = (journal) => journal.match(/^[^]*?"ahead".*\n/)[0];

for (
  const [kind, steps] of Object.entries({
    steps: NUMBERS.map((line) => append(line)),
    items: [append("{{item}}", { for_each: NUMBERS })],
  })
) {
  Deno.test(`after a power cut, the ${kind} that may have started unrecorded are asked about`, async () => {
    await using machine = new Machine();
    const skips = await afterCut(machine, steps, (journal) => {
      machine.write("log", NUMBERS.slice(0, 33).join(""));
      return `${rebooted(firstSync(journal))}\0\0\0\n{"ahead":[]}\n{"ste`;
    });
    assert.deepEqual([skips, machine.read("log")], [33, `${NUMBERS.join("")}end\n`]);
  });

  Deno.test(`after a crash among quick ${kind}, only the one that was cut off is in doubt`, async () => {
    await using machine = new Machine();
    const skips = await afterCut(machine, steps, (journal) => {
      machine.write("log", NUMBERS[0]);
      return firstSync(journal);
    });
    assert.deepEqual([skips, machine.read("log")], [1, `${NUMBERS.join("")}end\n`]);
  });
}

Deno.test("after a power cut in a slow step, only that one is in doubt", async () => {
  await using machine = new Machine();
  assert.deepEqual([await afterCut(machine, [append("0\n")], rebooted), machine.read("log")], [1, "0\nend\n"]);
});
