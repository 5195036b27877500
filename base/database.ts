import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { dirname } from "node:path";
import { HandrailError } from "./errors.ts";
import { privateFolder } from "./paths.ts";
import { sleep } from "./time.ts";

/** How long anything but `write` waits for another process's lock. SQLite waits on the calling thread, so it is short. */
const BUSY_MS = 2000;
const WRITE_MS = 5000;
const PATIENT_MS = 10 * 60_000;
const RETRY_MS = 4;

export interface WriteOptions {
  signal?: AbortSignal;
  /** It records what has already happened, so it waits far longer. */
  patient?: boolean;
  /** It is on the disk when it returns, and so outlasts a power cut. */
  durable?: boolean;
}

function isLocked(thrown: unknown): boolean {
  return String(thrown).includes("database is locked");
}

/** One SQLite file that several Handrail processes share, with cached statements. */
export class Database implements Disposable {
  readonly #sqlite: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(readonly path: string) {
    privateFolder(dirname(path));
    // Created first, so that SQLite's side files copy its private mode. Closing a file drops the process's
    // locks on it, so an existing one is left alone.
    try {
      Deno.openSync(path, { createNew: true, write: true, mode: 0o600 }).close();
    } catch (thrown) {
      if (!(thrown instanceof Deno.errors.AlreadyExists)) throw thrown;
    }
    this.#sqlite = new DatabaseSync(path);
    this.#sqlite.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA synchronous = normal`);
    this.#useWriteAheadLog();
    this.#sqlite.exec("CREATE TABLE IF NOT EXISTS schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL)");
  }

  /** Changing the journal mode ignores the busy timeout, so processes that start together take turns here. */
  #useWriteAheadLog(): void {
    const deadline = Date.now() + BUSY_MS;
    while (true) {
      try {
        return this.#sqlite.exec("PRAGMA journal_mode = wal");
      } catch (thrown) {
        if (Date.now() > deadline || !isLocked(thrown)) throw thrown;
      }
    }
  }

  /** Brings the tables of one `part` up to date. A released step is never changed: add another. */
  migrate(part: string, steps: readonly string[]): this {
    const version = (): number =>
      this.get<{ version: number }>("SELECT version FROM schema_versions WHERE part = ?", part)?.version ?? 0;
    if (version() === steps.length) return this;
    this.transaction(() => {
      if (version() > steps.length) {
        throw new HandrailError("UNAVAILABLE", `A newer Handrail wrote the ${part} records in ${this.path}`, {
          hint: "Update Handrail.",
        });
      }
      for (const step of steps.slice(version())) this.#sqlite.exec(step);
      this.run("INSERT OR REPLACE INTO schema_versions VALUES (?, ?)", part, steps.length);
    });
    return this;
  }

  /** Runs a statement, and returns how many rows it changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#prepare(sql).run(...values).changes);
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#prepare(sql).get(...values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#prepare(sql).all(...values) as Row[];
  }

  /** Runs `work` under the write lock, all or nothing. Inside another transaction, it is a part of that one. */
  transaction<T>(work: () => T): T {
    if (this.#sqlite.isTransaction) return work();
    this.run("BEGIN IMMEDIATE");
    return this.#commit(work);
  }

  /**
   * A `transaction` for a process that serves calls, which go on while it waits for the lock. If the lock is free,
   * `work` has run by the time this returns its promise.
   */
  async write<T>(work: () => T, { signal, patient, durable }: WriteOptions = {}): Promise<T> {
    const deadline = performance.now() + (patient ? PATIENT_MS : WRITE_MS);
    do {
      try {
        if (durable) this.#sqlite.exec("PRAGMA synchronous = full");
        if (this.#tryBegin()) return this.#commit(work);
      } finally {
        if (durable) this.#sqlite.exec("PRAGMA synchronous = normal");
      }
      await sleep(RETRY_MS, signal);
    } while (performance.now() < deadline);
    throw new HandrailError("UNAVAILABLE", `Another process keeps ${this.path} locked`, {
      hint: "Try again. If it lasts, ask the user to end the program that has that file open.",
    });
  }

  #tryBegin(): boolean {
    this.#sqlite.exec("PRAGMA busy_timeout = 0");
    try {
      this.run("BEGIN IMMEDIATE");
      return true;
    } catch (thrown) {
      if (isLocked(thrown)) return false;
      throw thrown;
    } finally {
      this.#sqlite.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
    }
  }

  #commit<T>(work: () => T): T {
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (thrown) {
      if (this.#sqlite.isTransaction) this.run("ROLLBACK");
      throw thrown;
    }
  }

  #prepare(sql: string): StatementSync {
    return this.#statements.getOrInsertComputed(sql, () => this.#sqlite.prepare(sql));
  }

  [Symbol.dispose](): void {
    this.#sqlite.close();
  }
}
