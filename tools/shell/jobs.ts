import { join } from "node:path";
import type { Database } from "../../base/database.ts";
import { HandrailError, unless } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import type { Provenance } from "../kit/provenance.ts";
import type { Exit, Stream } from "./child.ts";

/** Ended jobs are kept for a week, and only this many of them. */
const KEEP_MS = 7 * 24 * 60 * 60_000;
const KEEP_JOBS = 200;

/** What is known of a job when it starts. */
export interface JobStart {
  id: string;
  caller: string;
  label?: string;
  provenance: Provenance;
  command: string;
  cwd: string;
  startedAt: string;
  pid: number;
  mark: string;
  sandboxed: boolean;
}

export interface Job extends JobStart {
  running: boolean;
  /** Absent while it runs, and for a job whose keeper was killed or whose machine restarted. */
  exit?: Exit & { endedAt: string };
}

const SCHEMA = [
  `CREATE TABLE jobs (id TEXT PRIMARY KEY, caller TEXT NOT NULL, createdAt INTEGER NOT NULL, start TEXT NOT NULL, exit TEXT);
   CREATE TABLE job_logs (job TEXT NOT NULL, stream TEXT NOT NULL, current INTEGER NOT NULL, previous INTEGER NOT NULL,
     PRIMARY KEY (job, stream));
   CREATE TABLE job_turns (job TEXT NOT NULL, cursor INTEGER NOT NULL, stream TEXT NOT NULL, stdout INTEGER NOT NULL,
     PRIMARY KEY (job, cursor)) WITHOUT ROWID;`,
];

interface Row {
  start: string;
  exit: string | null;
}

/** The record of jobs, which keepers write and any server reads. */
export class Jobs {
  constructor(readonly store: Database, readonly settings: Settings) {
    store.migrate("jobs", SCHEMA);
  }

  folder(id: string): string {
    return statePath(this.settings, "jobs", id);
  }

  logPath(id: string, stream: Stream): string {
    return join(this.folder(id), `${stream}.log`);
  }

  /** The keeper locks this while the job runs. Unlike a pid, a lock cannot outlast its holder. */
  lockPath(id: string): string {
    return join(this.folder(id), "lock");
  }

  add(start: JobStart): Promise<void> {
    return this.store.write(() => {
      const { id, caller } = start;
      this.store.run("INSERT INTO jobs VALUES (?, ?, ?, ?, NULL)", id, caller, Date.now(), JSON.stringify(start));
      const sql =
        "SELECT id FROM jobs WHERE createdAt < ? UNION SELECT id FROM (SELECT id FROM jobs ORDER BY createdAt DESC LIMIT -1 OFFSET ?)";
      for (const { id } of this.store.all<{ id: string }>(sql, Date.now() - KEEP_MS, KEEP_JOBS)) {
        if (!this.#isHeld(id)) this.#remove(id);
      }
    }, { patient: true });
  }

  async end(id: string, exit: Exit): Promise<void> {
    const text = JSON.stringify({ ...exit, endedAt: new Date().toISOString() });
    await this.store.write(() => this.store.run("UPDATE jobs SET exit = ? WHERE id = ?", text, id), { patient: true });
  }

  /** Another caller's job looks the same as none. */
  get(id: string, caller: string): Job {
    const read = (): Row | undefined =>
      this.store.get<Row>("SELECT * FROM jobs WHERE id = ? AND caller = ?", id, caller);
    const row = read();
    if (!row) {
      throw new HandrailError("ENOENT", `There is no job ${id.slice(0, 64)}`, { hint: "shell_job_list shows yours." });
    }
    const job = this.#parse(row);
    // It may have ended between the read and the look at its lock.
    return job.running || job.exit ? job : this.#parse(read() ?? row);
  }

  /** The newest first. With no caller, everyone's. */
  list(caller?: string): Job[] {
    const sql = "SELECT * FROM jobs WHERE caller = coalesce(?, caller) ORDER BY createdAt DESC LIMIT 1000";
    return this.store.all<Row>(sql, caller ?? null).map((row) => this.#parse(row));
  }

  #parse(row: Row): Job {
    const start: JobStart = JSON.parse(row.start);
    return {
      ...start,
      exit: row.exit ? JSON.parse(row.exit) : undefined,
      running: !row.exit && this.#isHeld(start.id),
    };
  }

  #isHeld(id: string): boolean {
    using lock = unless(["ENOENT"], () => Deno.openSync(this.lockPath(id)));
    return lock !== undefined && !lock.tryLockSync(false);
  }

  #remove(id: string): void {
    unless(["ENOENT"], () => Deno.removeSync(this.folder(id), { recursive: true }));
    this.store.run("DELETE FROM job_turns WHERE job = ?", id);
    this.store.run("DELETE FROM job_logs WHERE job = ?", id);
    this.store.run("DELETE FROM jobs WHERE id = ?", id);
  }
}
