import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { within } from "../../base/time.ts";
import type { Context } from "../kit/runtime.ts";
import { type Arguments, defineTool, type Image } from "../kit/tool.ts";
import { briefOfCall, briefReporter, briefs } from "./brief.ts";
import { type ActiveRun, workflowEngine } from "./engine.ts";
import type { Attempt } from "./journal.ts";
import { bounded, reportRun, type RunReport } from "./report.ts";
import type { Definition, Run } from "./runs.ts";
import { checkSteps, stepsSchema } from "./steps.ts";

const YIELD_MS = 45_000;

/** How a workflow is named, to run it or to schedule it. */
export const workflowInput = {
  steps: stepsSchema.optional(),
  inputs: z.record(z.string(), z.unknown()).optional(),
  name: z.string().regex(/^[\p{L}\p{N}_ .-]{1,64}$/u).optional().describe(
    "Saves steps under it; alone, runs the saved ones",
  ),
};

/** Checks the given or saved steps, and makes them the caller's. */
export async function define(
  { steps, inputs = {}, name }: Arguments<typeof workflowInput>,
  { runtime, caller }: Context,
): Promise<Definition> {
  const { runs, policy } = runtime.shared(workflowEngine);
  const saved = steps ? undefined : runs.workflows(caller.id).find((workflow) => workflow.name === name);
  if (!steps && !saved) {
    throw new HandrailError(
      "INVALID_ARGUMENT",
      name ? `No workflow is saved as "${name}"` : "Give steps, or the name of a saved workflow",
      {
        hint: "workflow_status lists the saved ones.",
      },
    );
  }
  return { steps: await checkSteps(runtime, steps ?? JSON.parse(saved!.steps), inputs), inputs, caller, policy, name };
}

/** Carries on a run that stopped. Running a step again that may have taken effect needs the user's word. */
async function carryOn(
  run: Run,
  action: "resume" | "retry" | "skip",
  context: Context,
): Promise<ActiveRun | undefined> {
  const engine = context.runtime.shared(workflowEngine);
  const isStuck = ({ state, step }: Attempt): boolean =>
    state === "started" || (state === "failed" && run.steps[step].on_error !== "continue");
  const stuck = action === "resume" || run.status === "running"
    ? undefined
    : engine.runs.attempts(run.id).find(isStuck);
  if (stuck?.state === "started" && action === "retry") {
    const step = run.steps[stuck.step];
    const reason = `step ${step.id} of run ${run.id} was cut off, and running it again may do its work twice`;
    await context.require({
      kind: "confirm",
      reason,
      detail: JSON.stringify({ tool: step.tool, args: step.args }, null, 2),
    });
  }
  return engine.resume(
    run.id,
    attendant(context),
    stuck && ((current, journal) => {
      if (current.status !== run.status) return;
      if (action === "skip") journal.record({ step: stuck.step, item: stuck.item, state: "skipped" });
      else journal.forget(stuck);
    }),
  );
}

function attendant(context: Context): NonNullable<ActiveRun["runner"]["attendant"]> {
  return { parent: context.id, elicit: context.elicit, progress: (message) => context.progress(message) };
}

async function wait({ runner, done }: ActiveRun, yieldMs: number | undefined, context: Context): Promise<void> {
  const cancel = (): void => runner.controller.abort();
  if (context.signal.aborted) cancel();
  context.signal.addEventListener("abort", cancel);
  // The command line has no server to leave the run with.
  await (context.caller.transport === "cli" ? done : within(yieldMs ?? YIELD_MS, done));
  context.signal.removeEventListener("abort", cancel);
  runner.attendant = undefined;
  if (runner.run.status !== "running") return;
  runner.run.detached = true;
  // The caller needs the run's id, whether or not the store is free.
  runner.runs.save(runner.run, { patient: true }).catch((thrown) => context.runtime.log("workflows", String(thrown)));
}

function hinted(report: RunReport): RunReport {
  return report.status === "running" ? { ...report, hint: "It runs on: wait with workflow_status." } : report;
}

/** A run that stopped short is an error, which keeps the results so far. */
function throwIfStopped(report: RunReport): void {
  if (report.status === "running" || !report.error) return;
  const { error: message, code, hint, step, ...details } = report.error;
  const { runId, status, steps } = bounded(report);
  const next = status === "waiting" ? `${hint} The run then carries on from this step.` : hint;
  throw new HandrailError(
    status === "failed" && code === "UNKNOWN_TOOL" ? "INVALID_ARGUMENT" : code,
    `Step ${step}: ${message}`,
    {
      hint: next,
      details: { ...details, step, runId, status, steps },
    },
  );
}

export const workflowRun = defineTool({
  name: "workflow_run",
  description:
    "Run tools in order in one call, durably. Args take templates such as {{steps.ID.stdout}} and {{inputs.X}}, " +
    "which stay data even in a command; functions: lines, trim, json, number, join, contains, match, matchAll. " +
    "A non-zero exit stops the run unless a later step tests that exitCode.",
  core: true,
  scope: "read",
  effect: "destroy",
  openWorld: true,
  delegates: true,
  input: {
    ...workflowInput,
    run_id: z.string().optional(),
    action: z.enum(["resume", "retry", "skip", "cancel"]).optional().describe("For a run_id that stopped at a step"),
    yield_ms: z.int().min(0).max(1_800_000).optional(),
  },
  // Each step has its own record, masked as its tool requires, and its own deadline.
  typed: ["args", "inputs", "for_each"],
  deadlineMs: () => Infinity,
  async run(args, context): Promise<RunReport & { images?: Image[] }> {
    const { run_id: given, action, yield_ms, ...workflow } = args;
    let run_id = given;
    const engine = context.runtime.shared(workflowEngine);
    if ((run_id === undefined && action) || (run_id !== undefined && (workflow.steps || workflow.name))) {
      throw new HandrailError(
        "INVALID_ARGUMENT",
        "Give steps or a name to start a run, or a run_id with an action to carry one on",
      );
    }
    let active: ActiveRun | undefined;
    if (run_id !== undefined) {
      const run = engine.runs.get(run_id, context.caller.id);
      if (action === "cancel") await engine.cancel(run);
      else active = await carryOn(run, action ?? "resume", context);
    } else {
      const definition = await define(workflow, context);
      if (workflow.steps && workflow.name) {
        await engine.runs.saveWorkflow(context.caller.id, workflow.name, workflow.steps);
      }
      run_id = engine.runs.waitingTwin(definition)?.id;
      active = await (run_id
        ? engine.resume(run_id, attendant(context))
        : engine.start(definition, attendant(context), context.signal));
    }
    context.note({ runId: active?.runner.run.id ?? run_id });
    if (active) await wait(active, yield_ms, context);
    const runner = active?.runner;
    const run = runner?.run ?? engine.runs.get(run_id!, context.caller.id);
    const attempts = runner?.journal.list() ?? engine.runs.attempts(run.id);
    const report = reportRun(run, attempts);
    const brief = await briefReporter(context, run, attempts, runner?.briefs);
    briefs.set(args, () => bounded(hinted(brief())));
    throwIfStopped(report);
    return { ...bounded(hinted(report)), images: runner?.images };
  },
  brief: briefOfCall,
  briefError: (error, args) => briefs.has(args) ? { ...error, steps: briefs.get(args)!().steps } : error,
});
