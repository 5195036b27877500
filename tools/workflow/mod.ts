import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { Claim } from "../../policies/claims.ts";
import { defineTool, type Tool } from "../kit/tool.ts";
import { briefOfCall, briefReporter, briefs } from "./brief.ts";
import { nextFiring } from "./cron.ts";
import { workflowEngine } from "./engine.ts";
import { bounded, reportRun } from "./report.ts";
import { define, workflowInput, workflowRun } from "./run-tool.ts";
import { describeSchedule } from "./schedules.ts";

const LOOK_MS = 25;

const workflowStatus = defineTool({
  name: "workflow_status",
  description: "A run's state and results; wait_ms waits for its end. With no run_id, lists runs and saved workflows.",
  core: true,
  scope: "read",
  effect: "read",
  input: {
    run_id: z.string().optional(),
    step: z.string().optional(),
    wait_ms: z.int().min(0).max(1_800_000).default(0),
    max_bytes: z.int().min(4000).max(64_000_000).optional(),
  },
  deadlineMs: (args) => args.wait_ms + 10_000,
  async run(args, context) {
    const { run_id, step, wait_ms, max_bytes } = args;
    const { runtime, caller, signal } = context;
    const { runs } = runtime.shared(workflowEngine);
    if (run_id === undefined) {
      return {
        runs: runs.list(caller.id).map(({ id, name, status, createdAt, scheduleId }) => (
          { runId: id, name, status, startedAt: new Date(createdAt).toISOString(), scheduleId }
        )),
        saved: runs.workflows(caller.id).map(({ name }) => name),
      };
    }
    await poll(() => runs.get(run_id, caller.id).status !== "running", {
      timeoutMs: wait_ms,
      everyMs: LOOK_MS,
      signal,
    });
    const run = runs.get(run_id, caller.id);
    const attempts = runs.attempts(run_id).filter((attempt) =>
      step === undefined || run.steps[attempt.step].id === step
    );
    const brief = await briefReporter(context, run, attempts);
    briefs.set(args, () => bounded(brief(), max_bytes));
    return bounded(reportRun(run, attempts), max_bytes);
  },
  brief: briefOfCall,
});

const workflowSchedule = defineTool({
  name: "workflow_schedule",
  description:
    "Run a workflow by a cron pattern, with no model, while a server under this policy is up. The user approves each " +
    "new schedule. Missed firings are made up once. Also lists, pauses, resumes and removes schedules.",
  scope: "write",
  effect: "write",
  input: {
    action: z.enum(["create", "list", "pause", "resume", "remove"]).optional().describe(
      "Default: create with cron, else list",
    ),
    cron: z.string().max(200).optional().describe('Such as "30 8 * * 1-5"'),
    timezone: z.string().max(64).optional().describe("Default: the user's"),
    ...workflowInput,
    schedule_id: z.string().optional(),
  },
  typed: ["args", "inputs", "for_each"],
  async claims(args, context): Promise<Claim[]> {
    if (args.action === "resume" && args.schedule_id) {
      const { id, cron, definition } = context.runtime.shared(workflowEngine).schedules.get(
        args.schedule_id,
        context.caller.id,
      );
      return [{
        kind: "confirm",
        reason: `schedule ${id} would run again at "${cron}"`,
        detail: JSON.stringify(definition.steps, null, 2),
      }];
    }
    if (args.cron === undefined || (args.action ?? "create") !== "create") return [];
    const zone = args.timezone ?? Temporal.Now.timeZoneId();
    nextFiring(args.cron, zone, Date.now());
    const { steps } = await define(args, context);
    const reason = `these steps would run unattended at "${args.cron}" (${zone})`;
    return [{ kind: "confirm", reason, detail: args.steps ? undefined : JSON.stringify(steps, null, 2) }];
  },
  async run({ action, cron, timezone = Temporal.Now.timeZoneId(), schedule_id: id, ...workflow }, context) {
    const { schedules, policy } = context.runtime.shared(workflowEngine);
    const owner = context.caller.id;
    action ??= cron !== undefined || workflow.steps ? "create" : "list";
    if (action === "list") {
      const note = "It was made under another policy or workspace, and runs only while a server has that one";
      return {
        schedules: schedules.list(owner).map((one) => ({
          ...describeSchedule(one),
          note: one.definition.policy === policy ? undefined : note,
        })),
      };
    }
    if (action === "create" ? cron === undefined : id === undefined) {
      throw new HandrailError("INVALID_ARGUMENT", `${action} needs ${action === "create" ? "cron" : "schedule_id"}`);
    }
    const definition = action === "create" ? await define(workflow, context) : undefined;
    return context.runtime.store.write(() => {
      if (definition) return describeSchedule(schedules.add(cron!, timezone, definition));
      if (action !== "remove") return describeSchedule(schedules.setPaused(id!, action === "pause", owner));
      schedules.remove(id!, owner);
      return { scheduleId: id, removed: true };
    }, { signal: context.signal });
  },
});

export const tools: Tool[] = [workflowRun, workflowStatus, workflowSchedule];
