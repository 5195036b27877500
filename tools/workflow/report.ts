import type { ErrorBody } from "../../base/errors.ts";
import { EXCERPT_BYTES, RESULT_BYTES } from "../kit/tool.ts";
import type { Attempt } from "./journal.ts";
import type { Run } from "./runs.ts";

export interface StepReport {
  id: string;
  status: Attempt["state"];
  /** For a loop, a list with a result for each item that ran. */
  result?: unknown;
  error?: ErrorBody;
}

export interface RunReport {
  runId: string;
  status: Run["status"];
  error?: ErrorBody;
  steps: StepReport[];
  hint?: string;
}

/** Cuts long strings and lists until the value is about `budget` bytes. */
function shrink(value: unknown, budget: number): unknown {
  if ((JSON.stringify(value)?.length ?? 0) <= budget) return value;
  if (typeof value === "string") {
    return `${value.slice(0, budget / 2)}[… ${value.length - budget} omitted …]${value.slice(-budget / 2)}`
      .toWellFormed();
  }
  if (typeof value !== "object" || value === null) return value;
  if (!Array.isArray(value)) {
    const large = Object.values(value).filter((item) => (JSON.stringify(item)?.length ?? 0) > 100).length || 1;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, shrink(item, Math.max(100, Math.floor(budget / large)))]),
    );
  }
  const shown: unknown[] = [];
  for (
    let room = budget;
    room > 0 && shown.length < value.length;
    room -= JSON.stringify(shown.at(-1) ?? null).length + 1
  ) {
    shown.push(shrink(value[shown.length], Math.max(100, room)));
  }
  return shown.length < value.length ? [...shown, `[… ${value.length - shown.length} more]`] : shown;
}

/** A run with each step that was reached. `resultOf` chooses the form of the results. */
export function reportRun(
  run: Run,
  attempts: Iterable<Attempt>,
  resultOf = (attempt: Attempt): unknown => attempt.result,
): RunReport {
  const steps = [...Map.groupBy(attempts, ({ step }) => step)].map(([index, tries]): StepReport => {
    const { id, for_each } = run.steps[index];
    const { state, error } = tries.find(({ state }) => state === "started" || state === "failed") ??
      tries.find(({ state }) => state === "done") ?? tries[0];
    const each = (): unknown[] =>
      tries.filter(({ state }) => state === "done" || state === "failed").map((one) => resultOf(one) ?? one.error);
    return { id, status: state, result: for_each === undefined ? resultOf(tries[0]) : each(), error };
  });
  return { runId: run.id, status: run.status, error: run.error, steps };
}

/** The report within the size of a result. The smallest results stay whole, and the rest share what is left. */
export function bounded(report: RunReport, most?: number): RunReport {
  const sizes = new Map(report.steps.map((step) => [step, JSON.stringify(step.result)?.length ?? 0]));
  const excerpt = most ?? EXCERPT_BYTES;
  let room = (most ?? RESULT_BYTES) - 2000 - 60 * sizes.size;
  if ([...sizes.values()].reduce((sum, size) => sum + size, 0) <= room) return report;
  const kept = new Map(
    [...sizes].sort(([, a], [, b]) => a - b).map(([step, size], index) => {
      const share = Math.floor(room / (sizes.size - index));
      room -= Math.min(size, share);
      return [step, {
        ...step,
        result: size <= share
          ? step.result
          : share < 300
          ? "[omitted]"
          : shrink(step.result, Math.min(share * 0.8, excerpt)),
      }];
    }),
  );
  const hint = "Long results are cut here. workflow_status with run_id and step gives one step's.";
  return {
    ...report,
    steps: report.steps.map((step) => kept.get(step)!),
    hint: [report.hint, hint].filter(Boolean).join(" "),
  };
}
