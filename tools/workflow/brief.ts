import type { Context } from "../kit/runtime.ts";
import { secretVault } from "../kit/secrets.ts";
import type { Tool } from "../kit/tool.ts";
import type { Attempt } from "./journal.ts";
import { reportRun, type RunReport } from "./report.ts";
import type { Run } from "./runs.ts";

/** A call's report for models, by its arguments, since masking secrets makes a copy of its result. */
export const briefs = new WeakMap<object, () => RunReport>();

export function briefOfCall(result: object, args: object): object {
  return briefs.get(args)?.() ?? result;
}

/** Gives a run's report with each result in its short form. Those that are not in `known` came from the journal. */
export async function briefReporter(
  { runtime }: Context,
  run: Run,
  attempts: Attempt[],
  known = new Map<Attempt, () => object>(),
): Promise<() => RunReport> {
  const tools = new Map<number, Tool | undefined>();
  for (const attempt of attempts) {
    const { tool, family, keep } = run.steps[attempt.step];
    if (known.has(attempt) || tools.has(attempt.step) || keep !== undefined) continue;
    tools.set(attempt.step, (await runtime.families[family]?.load())?.tools.find(({ name }) => name === tool));
  }
  const briefOf = (attempt: Attempt): unknown => {
    const { step, result } = attempt;
    const brief = known.get(attempt)?.() ?? (result && tools.get(step)?.brief?.(result, run.steps[step].args ?? {}));
    return brief ? { ...brief, images: undefined } : result;
  };
  const mask = runtime.shared(secretVault).mask();
  return () => mask.deep(reportRun(run, attempts, briefOf));
}
