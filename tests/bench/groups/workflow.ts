import { join } from "node:path";
import { type Bench, timed } from "../bench.ts";
import { PEERS } from "../contenders.ts";

const STEPS = 50;

export async function run(bench: Bench): Promise<void> {
  const path = join(bench.workspace, "step.txt");
  Deno.writeTextFileSync(path, "text\n");
  const [ours] = bench.among();
  const [child] = bench.among("filesystem").filter(({ name }) => name in PEERS);
  const files = { command: "/bin/sh", args: ["-c", `exec ${child?.command} "$0"`, bench.workspace] };
  const client = await bench.client(
    ours,
    [],
    child && { HANDRAIL_MCP_SERVERS_JSON: JSON.stringify({ mcpServers: { files } }) },
  );

  // A step's own work, gate and audit included, is what the same calls cost when sent together.
  for (const [tool, args] of [["fs_read", { path }], ["fs_write", { path, content: "x", append: true }]] as const) {
    const steps = Array.from({ length: STEPS }, () => ({ tool, args }));
    const { direct, chained, together } = await bench.interleave(`${tool} steps`, 40, {
      direct: () => timed(() => client.call(tool, args)),
      chained: async () => await timed(() => client.call("workflow_run", { steps })) / STEPS,
      together: async () => await timed(() => Promise.all(steps.map(() => client.call(tool, args)))) / STEPS,
    });
    bench.report({
      name: `A step of ${tool}, in all`,
      unit: "ms",
      values: { handrail: chained, "direct call": direct },
    });
    bench.report({
      name: "  what the workflow adds",
      unit: "ms",
      target: 0.2,
      values: { handrail: Math.max(0, chained - together), "direct call": direct },
    });
  }
  if (!child) return;
  const own = await bench.client(child);
  const { federated, alone } = await bench.interleave("federation", 300, {
    federated: () => timed(() => client.call("files__read_text_file", { path })),
    alone: () => timed(() => own.call("read_text_file", { path })),
  });
  bench.report({
    name: "What a federated call adds",
    unit: "ms",
    target: 1,
    values: { handrail: federated - alone, "the child's own": alone },
  });
}
