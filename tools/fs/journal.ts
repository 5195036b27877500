import { Buffer } from "node:buffer";
import { join } from "node:path";
import { Database } from "../../base/database.ts";
import { HandrailError, unless } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { privateFolder, statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import type { Caller, Runtime } from "../kit/runtime.ts";
import type { Content } from "./content.ts";
import { CHUNK_BYTES, UNDO_CHANGES, UNDO_DAYS, UNDO_TOTAL_BYTES } from "./limits.ts";
import { type FileState, lostBy, type Step } from "./steps.ts";

const MIGRATIONS = [
  `CREATE TABLE file_changes (
     number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, caller TEXT NOT NULL, at INTEGER NOT NULL,
     bytes INTEGER NOT NULL, undoes TEXT, undone_by TEXT, steps TEXT)`,
  "ALTER TABLE file_changes ADD COLUMN connection TEXT; ALTER TABLE file_changes ADD COLUMN workspace TEXT",
  "ALTER TABLE file_changes ADD COLUMN content BLOB",
];
/** Up to this much is kept in the record itself, which is quicker than making a file. */
const INLINE_BYTES = 16 * 1024;
const DAY_MS = 86_400_000;
/** Retention is applied on first use, and then after this many changes or bytes. */
const PRUNE_AFTER = { changes: 200, bytes: 32 * 1024 * 1024 };

export interface Change {
  id: string;
  undoneBy: string | null;
  /** Absent when the change was too large to keep. */
  steps?: Step[];
}

/** Kept apart from the other state, so that a workflow which flushes that does not wait for all of this. */
export function openChanges(settings: Settings): Database {
  return new Database(statePath(settings, "undo.db")).migrate("files", MIGRATIONS);
}

/** The record of file changes: their steps in the store, and what they destroyed there or in one private file each. */
export class Journal implements Disposable {
  readonly #store: Database;
  readonly #folder: string;
  #sincePruned = { changes: Infinity, bytes: 0 };

  constructor(readonly runtime: Runtime) {
    this.#store = openChanges(runtime.settings);
    this.#folder = privateFolder(statePath(runtime.settings, "undo"));
    this.#removeOrphans();
  }

  get #workspace(): string {
    return this.runtime.policy.workspaces[0];
  }

  /** Opens a record and keeps what `steps` will destroy. With no steps, it marks a change that cannot be undone. */
  async begin(caller: Caller, steps: Step[] | undefined, signal: AbortSignal, undoes?: string): Promise<string> {
    this.#prune();
    const id = `ch_${newId()}`;
    const lost = (steps ?? []).flatMap((step) => lostBy(step) ?? []).filter((state) => state.content);
    const bytes = lost.reduce((sum, state) => sum + state.size, (steps?.length ?? 0) * 200);
    try {
      const content = await this.#keep(id, lost, signal);
      const insert = (): number =>
        this.#store.run(
          `INSERT INTO file_changes (id, caller, at, bytes, undoes, steps, connection, workspace, content)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
          ...[id, caller.id, Date.now(), bytes, undoes ?? null, steps ? serialise(steps) : null],
          ...[caller.connection, this.#workspace, content],
        );
      await this.#store.write(insert, { signal });
    } catch (thrown) {
      this.#removeContent(id);
      throw thrown;
    }
    this.#sincePruned.changes++;
    this.#sincePruned.bytes += bytes;
    return id;
  }

  /** Stores what the steps read back, by which an undo recognises a later change. */
  async finish(id: string, steps: Step[]): Promise<void> {
    await this.#amend(() => this.#store.run("UPDATE file_changes SET steps = ? WHERE id = ?", serialise(steps), id));
  }

  /** Undoing an undo brings its change back, which can then be undone again. */
  markUndone(id: string, by: string): Promise<void> {
    return this.#amend(() => {
      this.#store.run("UPDATE file_changes SET undone_by = ? WHERE id = ?", by, id);
      this.#store.run(
        "UPDATE file_changes SET undone_by = NULL WHERE id = (SELECT undoes FROM file_changes WHERE id = ?)",
        id,
      );
    });
  }

  async forget(...ids: string[]): Promise<void> {
    await this.#amend(() => ids.forEach((id) => this.#store.run("DELETE FROM file_changes WHERE id = ?", id)));
    for (const id of ids) this.#removeContent(id);
  }

  #amend<T>(work: () => T): Promise<T> {
    return this.#store.write(work, { patient: true });
  }

  /**
   * One of the caller's changes. The default is the last that stands, so repeated undos go further back. All the user's
   * own clients are one caller, so the default keeps to this workspace, and takes this connection's changes first.
   */
  find(caller: Caller, id?: string): Change {
    this.#prune();
    const columns = "SELECT id, undone_by AS undoneBy, steps, content FROM file_changes WHERE caller = ? AND";
    type Row = Omit<Change, "steps"> & { steps: string | null; content: Uint8Array | null };
    const row = id === undefined
      ? this.#store.get<Row>(
        `${columns} undone_by IS NULL AND undoes IS NULL AND (workspace IS NULL OR workspace = ?)
         ORDER BY connection IS ? DESC, number DESC LIMIT 1`,
        ...[caller.id, this.#workspace, caller.connection],
      )
      : this.#store.get<Row>(`${columns} id = ?`, caller.id, id);
    if (!row) {
      throw new HandrailError("FS_NO_CHANGE", id ? `You have no change ${id}` : "You have no change left to undo", {
        hint: `Changes by file tools are kept for up to ${UNDO_DAYS} days; those by commands are not recorded.`,
      });
    }
    const steps: Step[] | undefined = row.steps ? JSON.parse(row.steps) : undefined;
    for (const state of steps?.map(lostBy) ?? []) {
      if (state?.kept !== undefined) state.content = this.#kept(row.id, row.content, state);
    }
    return { id: row.id, undoneBy: row.undoneBy, steps };
  }

  /** Saves the states' content one after another: in a file if there is much, and otherwise in what it returns. */
  async #keep(id: string, states: FileState[], signal: AbortSignal): Promise<Uint8Array | null> {
    let file: Deno.FsFile | undefined;
    const pieces: Uint8Array[] = [];
    let at = 0;
    try {
      for (const state of states) {
        state.kept = at;
        for await (const bytes of state.content!()) {
          signal.throwIfAborted();
          pieces.push(bytes);
          if ((at += bytes.length) <= INLINE_BYTES) continue;
          file ??= Deno.openSync(join(this.#folder, id), { createNew: true, write: true, mode: 0o600 });
          for (const piece of pieces.splice(0)) {
            for (let done = 0; done < piece.length;) done += file.writeSync(piece.subarray(done));
          }
        }
        state.size = at - state.kept;
      }
    } finally {
      file?.close();
    }
    const inline = file ? null : Buffer.concat(pieces);
    for (const state of states) state.content = this.#kept(id, inline, state);
    return inline;
  }

  #kept(id: string, inline: Uint8Array | null, { kept: start = 0, size }: FileState): Content {
    if (inline || size === 0) return () => [inline?.subarray(start, start + size) ?? new Uint8Array()];
    const path = join(this.#folder, id);
    return function* () {
      using file = Deno.openSync(path);
      file.seekSync(start, Deno.SeekMode.Start);
      for (let left = size; left > 0;) {
        const bytes = new Uint8Array(Math.min(left, CHUNK_BYTES));
        const count = file.readSync(bytes);
        if (count === null) throw new HandrailError("FS_NO_CHANGE", `The saved content of ${id} is damaged`);
        left -= count;
        yield bytes.subarray(0, count);
      }
    };
  }

  #removeContent(id: string): void {
    unless(["ENOENT"], () => Deno.removeSync(join(this.#folder, id)));
  }

  /** Content whose record was never written, because the server died first. Another may still be saving its own. */
  #removeOrphans(): void {
    const known = new Set(this.#store.all<{ id: string }>("SELECT id FROM file_changes").map(({ id }) => id));
    for (const { name } of Deno.readDirSync(this.#folder)) {
      const saved = known.has(name) ? undefined : statIfAny(join(this.#folder, name))?.mtime;
      if (saved && saved.getTime() < Date.now() - DAY_MS) this.#removeContent(name);
    }
  }

  #prune(): void {
    if (this.#sincePruned.changes < PRUNE_AFTER.changes && this.#sincePruned.bytes < PRUNE_AFTER.bytes) return;
    this.#sincePruned = { changes: 0, bytes: 0 };
    const expired = this.#store.all<{ id: string }>(
      `SELECT id FROM (SELECT id, at, sum(bytes) OVER newer AS total, count() OVER newer AS place
                       FROM file_changes WINDOW newer AS (ORDER BY number DESC))
       WHERE at < ? OR total > ? OR place > ?`,
      ...[Date.now() - UNDO_DAYS * DAY_MS, UNDO_TOTAL_BYTES, UNDO_CHANGES],
    );
    if (expired.length === 0) return;
    this.forget(...expired.map(({ id }) => id)).catch((thrown) => this.runtime.log("undo", `not pruned: ${thrown}`));
  }

  [Symbol.dispose](): void {
    this.#store[Symbol.dispose]();
  }
}

function serialise(steps: Step[]): string {
  return JSON.stringify(steps, (key, value) => key === "seen" ? undefined : value);
}

const open = (runtime: Runtime): Journal => new Journal(runtime);

export function journal(runtime: Runtime): Journal {
  return runtime.shared(open);
}
