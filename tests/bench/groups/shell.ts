import { join } from "node:path";
import type { Bench, Workload } from "../bench.ts";
import type { Client, Reply } from "../client.ts";

function command(line: string, atOnce = 1): Workload["run"] {
  const calls = (tool: string, args: object) => async (client: Client): Promise<Reply> =>
    (await Promise.all(Array.from({ length: atOnce }, () => client.call(tool, { command: line, ...args }))))[0];
  return {
    handrail: calls("shell_exec", {}),
    darwinrelay: calls("shell_exec", {}),
    "desktop-commander": calls("start_process", { timeout_ms: 30_000 }),
  };
}

/** Desktop Commander reports no exit code. */
const succeeded = ({ text }: Reply): boolean => /"exitCode": ?0|Process started/.test(text);

const bare = () => new Deno.Command("bash", { args: ["-c", "true"] }).output();

export async function run(bench: Bench): Promise<void> {
  const goal = { target: 0.5, against: "darwinrelay" };
  await bench.compare({
    name: "Run `true`",
    samples: 300,
    ...goal,
    run: command("true"),
    floor: bare,
    check: succeeded,
    bytes: true,
  });
  await bench.compare({
    name: "32 `true` at once",
    samples: 30,
    ...goal,
    run: command("true", 32),
    floor: () => Promise.all(Array.from({ length: 32 }, bare)),
    check: succeeded,
  });

  const big = join(bench.workspace, "output.txt");
  Deno.writeTextFileSync(big, `${"a line of output ".padEnd(99, ".")}\n`.repeat(100_000));
  await bench.compare({
    name: "10 MB of output",
    samples: 30,
    ...goal,
    run: command(`cat '${big}'`),
    check: (reply) => reply.text.includes("a line of output"),
    bytes: true,
  });
}
