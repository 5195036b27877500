import { type ErrorCode, HandrailError } from "../base/errors.ts";
import { collectGarbageAsItGrows } from "../base/garbage.ts";
import type { Tool } from "../tools/kit/tool.ts";
import { type Plan, PLAN_VARIABLE } from "./supervisor/plan.ts";

export interface HandrailOptions {
  /** The command line. Defaults to the program's own. */
  args?: string[];
  /** Tools to serve beside the built-in ones, through the same gate and audit. */
  tools?: Tool[];
}

/** From `sysexits`, as DarwinRelay uses them: a fault of configuration, and a busy port. */
const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  POLICY_INVALID: 78,
  STOPPED: 78,
  EADDRINUSE: 74,
  INVALID_ARGUMENT: 64,
};

function plan(): Plan {
  return JSON.parse(Deno.env.get(PLAN_VARIABLE)!);
}

async function dispatch({ args = Deno.args, tools }: HandrailOptions): Promise<number> {
  if (Deno.args[0] === "--server") return (await import("./serve.ts")).runServer(plan(), tools);
  if (Deno.args[0] === "--keeper") return (await import("./keeper/main.ts")).runKeeper(plan());
  return (await import("./cli/main.ts")).runCommand(args, tools);
}

/** Runs Handrail's command line, then exits. The supervisor runs the same program again as the server and the keeper. */
export async function handrail(options: HandrailOptions = {}): Promise<never> {
  collectGarbageAsItGrows();
  try {
    Deno.exit(await dispatch(options));
  } catch (thrown) {
    const { code, message, hint } = HandrailError.from(thrown);
    if (code === "EPIPE") Deno.exit(0);
    console.error(
      `handrail: ${code === "INTERNAL" && thrown instanceof Error ? thrown.stack : message}${hint ? `\n${hint}` : ""}`,
    );
    Deno.exit(EXIT_CODES[code] ?? 1);
  }
}
