import { HandrailError } from "../../base/errors.ts";
import { rerun } from "../../base/program.ts";
import { runProgram } from "../../base/run.ts";
import { poll } from "../../base/time.ts";
import { processesOf, sendSignal } from "../keeper/processes.ts";
import type { Lifetime } from "../store/approvals.ts";
import { resumeEverything, stopEverything } from "../supervisor/stop.ts";
import type { Records } from "./views.ts";

const UNDO_MS = 120_000;
const JOB_GRACE_MS = 2000;

/** Returns what to tell the user. */
type Action = (records: Records, id: string, text: string) => string | Promise<string>;

function answer(word: Lifetime | "deny", message: string): Action {
  return ({ approvals }, id) => (approvals.answer(id, word), message);
}

async function undo(_records: Records, id: string): Promise<string> {
  const args = rerun(["--allow-all"], ["undo", "--", id]);
  const { success, stdout, stderr } = await runProgram([Deno.execPath(), ...args], UNDO_MS);
  if (success) return "Undone.";
  throw stdout
    ? HandrailError.fromJSON(JSON.parse(stdout))
    : new HandrailError("UNAVAILABLE", stderr.replace(/^handrail: /, ""));
}

async function endJob({ jobs }: Records, id: string): Promise<string> {
  const job = jobs.list().find((job) => job.id === id);
  if (!job?.running) return "It has already ended.";
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    for (const { pid } of processesOf({ mark: job.mark })) sendSignal(pid, signal);
    const isOver = (): boolean => !jobs.get(id, job.caller).running && processesOf({ mark: job.mark }).length === 0;
    if (await poll(isOver, { timeoutMs: JOB_GRACE_MS, everyMs: 50 })) return "The job has ended.";
  }
  throw new HandrailError("UNAVAILABLE", "The job did not end");
}

/** What the console's buttons do. */
export const ACTIONS: Record<string, Action> = {
  "approve-once": answer("once", "Approved once."),
  "approve-connection": answer("connection", "Approved for this connection."),
  "approve-always": answer("always", "Approved from now on. The Policy page can take it back."),
  deny: answer("deny", "Denied."),
  answer: ({ questions }, id, text) => (questions.answer(id, text), "Answered."),
  undo,
  "end-job": endJob,
  "revoke-grant": ({ approvals }, id) => approvals.grants.revoke(id) > 0 ? "Revoked." : "It had already gone.",
  "revoke-client": async ({ oauth }, id) =>
    (await oauth.revoke(id)).length > 0 ? "The client is cut off." : "It had already gone.",
  "pause-schedule": ({ schedules }, id) => (schedules.setPaused(id, true), "Paused."),
  "resume-schedule": ({ schedules }, id) => (schedules.setPaused(id, false), "Resumed."),
  "remove-schedule": ({ schedules }, id) => (schedules.remove(id), "The schedule is removed."),
  verify({ audit }) {
    const { records, fault } = audit.chain.verify();
    if (fault) throw new HandrailError("AUDIT_UNAVAILABLE", `The audit was tampered with: ${fault}`);
    return `The audit is intact: ${records} records.`;
  },
  async stop({ settings }) {
    const left = await stopEverything(settings);
    if (left.length === 0) return "Every server, command and job has ended.";
    throw new HandrailError("UNAVAILABLE", `Stopped, but these processes did not end: ${left.join(", ")}`);
  },
  resume: ({ settings }) => (resumeEverything(settings), "Servers may start again. Reconnect your client."),
};
