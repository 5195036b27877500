import { hash } from "node:crypto";
import { join } from "node:path";
import type { Database, WriteOptions } from "../../base/database.ts";
import { type ErrorBody, HandrailError, unless } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { privateFolder } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import type { Policy } from "../../policies/policy.ts";
import type { Caller } from "../kit/runtime.ts";
import { workflowFolder } from "./folder.ts";
import { type Attempt, readAttempts, RunJournal } from "./journal.ts";
import type { Step } from "./steps.ts";

/** Ended runs are kept for a week, and only this many of them. */
const KEEP_MS = 7 * 24 * 60 * 60_000;
const KEEP_RUNS = 200;

/** What a run does, and as whom. A schedule holds one too. */
export interface Definition {
  steps: Step[];
  inputs: Record<string, unknown>;
  caller: Caller;
  /** Only a server under the very same policy carries it on, so it never gains more than its creator had. */
  policy: string;
  name?: string;
  scheduleId?: string;
}

/** `waiting` is for an approval. `interrupted` means that a step may have taken effect, and someone must say. */
export type RunStatus = "running" | "waiting" | "interrupted" | "completed" | "failed" | "cancelled";

export interface Run extends Definition {
  id: string;
  status: RunStatus;
  createdAt: number;
  error?: ErrorBody;
  /** No call waits for it, so it tells the user of a failure, and carries on by itself after an approval. */
  detached: boolean;
}

const SCHEMA = [
  `CREATE TABLE workflow_runs (id TEXT PRIMARY KEY, caller TEXT NOT NULL, policy TEXT NOT NULL, digest TEXT NOT NULL,
     status TEXT NOT NULL, detached INTEGER NOT NULL, createdAt INTEGER NOT NULL, error TEXT, definition TEXT NOT NULL);
   CREATE INDEX workflow_runs_by_status ON workflow_runs (status, createdAt);
   CREATE TABLE workflows (caller TEXT NOT NULL, name TEXT NOT NULL, steps TEXT NOT NULL, PRIMARY KEY (caller, name));`,
];

type Row = Pick<Run, "id" | "status" | "createdAt"> & { detached: number; error: string | null; definition: string };

/** Identifies a policy by all that it allows. Handrail's own place changes with each update, and is left out. */
export function policyDigest({ policy, settings }: { policy: Policy; settings: Settings }): string {
  const { name: _, tools: { list: _list, ...tools }, files: { protect: _protect, deny, ...files }, ...rest } = policy;
  return hash("sha256", JSON.stringify([rest, tools, files, deny.filter((path) => path !== settings.httpTokenFile)]))
    .slice(0, 16);
}

function digest({ steps, inputs }: Definition): string {
  return hash("sha256", JSON.stringify([steps, inputs]));
}

function parse({ id, status, createdAt, detached, error, definition }: Row): Run {
  return {
    ...JSON.parse(definition),
    id,
    status,
    createdAt,
    detached: detached > 0,
    error: error ? JSON.parse(error) : undefined,
  };
}

/** The durable record of runs and saved workflows. */
export class Runs {
  constructor(readonly store: Database, readonly settings: Settings) {
    store.migrate("workflows", SCHEMA);
  }

  add(definition: Definition, detached: boolean, id: string = newId()): Run {
    const run: Run = { ...definition, id, status: "running", createdAt: Date.now(), detached };
    const values = [
      id,
      run.caller.id,
      run.policy,
      digest(run),
      run.status,
      +detached,
      run.createdAt,
      JSON.stringify(definition),
    ];
    this.store.run("INSERT INTO workflow_runs VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?)", ...values);
    return run;
  }

  /** With no caller, anyone's. Another caller's run looks the same as none. */
  get(id: string, caller?: string): Run {
    const row = this.store.get<Row>(
      "SELECT * FROM workflow_runs WHERE id = ? AND caller = coalesce(?, caller)",
      id,
      caller ?? null,
    );
    if (row) return parse(row);
    throw new HandrailError("ENOENT", `There is no run ${id.slice(0, 64)}`, { hint: "workflow_status lists yours." });
  }

  /** The newest first. */
  list(caller?: string): Run[] {
    const sql = "SELECT * FROM workflow_runs WHERE caller = coalesce(?, caller) ORDER BY createdAt DESC LIMIT 50";
    return this.store.all<Row>(sql, caller ?? null).map(parse);
  }

  /** The runs that a server under this policy may have to carry on. */
  open(policy: string): Run[] {
    return this.store.all<Row>(
      "SELECT * FROM workflow_runs WHERE status IN ('running', 'waiting') AND policy = ?",
      policy,
    ).map(parse);
  }

  /** The same caller's identical run that stopped for an approval. Repeating the call carries that one on. */
  waitingTwin(definition: Definition): Run | undefined {
    const sql =
      "SELECT * FROM workflow_runs WHERE status = 'waiting' AND NOT detached AND caller = ? AND policy = ? AND digest = ?";
    const row = this.store.get<Row>(sql, definition.caller.id, definition.policy, digest(definition));
    return row && parse(row);
  }

  /** Saves a run's state. A cancellation by another process stands. */
  save(run: Run, options?: WriteOptions): Promise<void> {
    const sql = "UPDATE workflow_runs SET status = ?, detached = ?, error = ? WHERE id = ? AND status != 'cancelled'";
    return this.store.write(() => {
      if (this.store.run(sql, run.status, +run.detached, run.error ? JSON.stringify(run.error) : null, run.id) === 0) {
        run.status = "cancelled";
      }
    }, options);
  }

  isCancelled(id: string): boolean {
    return !this.store.get("SELECT 1 FROM workflow_runs WHERE id = ? AND status != 'cancelled'", id);
  }

  attempts(id: string): Attempt[] {
    return readAttempts(this.#journalPath(id));
  }

  /** The run's journal, unless some server holds it. */
  take(id: string): RunJournal | undefined {
    privateFolder(workflowFolder(this.settings));
    return RunJournal.take(this.#journalPath(id));
  }

  #journalPath(id: string): string {
    return join(workflowFolder(this.settings), id);
  }

  prune(): void {
    const sql = `DELETE FROM workflow_runs WHERE status != 'running' AND (createdAt < ? OR id IN
      (SELECT id FROM workflow_runs WHERE status IN ('completed', 'failed', 'cancelled') ORDER BY createdAt DESC LIMIT -1 OFFSET ?)) RETURNING id`;
    for (const { id } of this.store.all<{ id: string }>(sql, Date.now() - KEEP_MS, KEEP_RUNS)) {
      unless(["ENOENT"], () => Deno.removeSync(this.#journalPath(id)));
    }
  }

  async saveWorkflow(caller: string, name: string, steps: object[]): Promise<void> {
    const sql = "INSERT OR REPLACE INTO workflows VALUES (?, ?, ?)";
    await this.store.write(() => this.store.run(sql, caller, name, JSON.stringify(steps)));
  }

  /** Saved workflows by name. With no caller, everyone's. */
  workflows(caller?: string): { name: string; caller: string; steps: string }[] {
    return this.store.all("SELECT * FROM workflows WHERE caller = coalesce(?, caller) ORDER BY name", caller ?? null);
  }
}
