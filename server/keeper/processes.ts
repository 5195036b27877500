import { unless } from "../../base/errors.ts";
import { pathId } from "../../base/ids.ts";
import type { Settings } from "../../base/settings.ts";
import { poll } from "../../base/time.ts";
import { type ProcessInfo, processTable, withDescendants } from "../../tools/kit/process-table.ts";

const RECLAIM_MS = 1500;

/** The start of the marks of all that shares these settings' state. */
export function stateMark(settings: Settings): string {
  return `${pathId(settings.dataDir)}/`;
}

export interface Selection {
  /** A mark, or the start of one. */
  mark: string;
  /** Session leaders that are known to be ours and alive, for programs that clear their environment. */
  leaders?: number[];
  /** Marks to leave alone. */
  spare?(mark: string): boolean;
}

/** The selected processes with all their descendants, less this one. */
export function processesOf({ mark, leaders = [], spare }: Selection): ProcessInfo[] {
  const roots: ProcessInfo[] = [];
  const table: ProcessInfo[] = [];
  for (const process of processTable().filter(({ pid }) => pid !== Deno.pid)) {
    const own = process.mark();
    if (own && spare?.(own)) continue;
    table.push(process);
    if (own?.startsWith(mark) || leaders.includes(process.session) || leaders.includes(process.pid)) {
      roots.push(process);
    }
  }
  return withDescendants(roots, table);
}

/** Sends a signal, and says whether it went. A negative pid is a group. */
export function sendSignal(pid: number, signal: Deno.Signal | 0): boolean {
  if (Math.abs(pid) <= 1) return false;
  return unless(["ESRCH", "ENOENT", "EPERM", "EACCES"], () => (Deno.kill(pid, signal), true)) ?? false;
}

/** Kills the selection, again and again while it forks, and returns the pids that outlast that. */
export async function reclaim(selection: Selection): Promise<number[]> {
  let left: number[] = [];
  await poll(() => {
    left = processesOf(selection).map(({ pid }) => pid);
    for (const pid of left) sendSignal(pid, "SIGKILL");
    return left.length === 0;
  }, { timeoutMs: RECLAIM_MS, everyMs: 10 });
  return left;
}
