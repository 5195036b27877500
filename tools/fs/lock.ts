import { join } from "node:path";
import { crc32 } from "node:zlib";
import { isWithin, privateFolder } from "../../base/paths.ts";
import { statePath } from "../../base/state-files.ts";
import { sleep } from "../../base/time.ts";
import type { Context, Runtime } from "../kit/runtime.ts";

/** Paths share this many lock files, by which servers take turns. */
const LOCK_FILES = 64;
const RETRY_MS = 2;

interface Turn {
  paths: string[];
  over: Promise<void>;
}

/** Lock files stay open between calls, since opening one takes longer than a small write. */
class Locks implements Disposable {
  readonly turns = new Set<Turn>();
  readonly #idle = new Map<number, Deno.FsFile>();

  constructor(readonly folder: string) {}

  /** For one call alone: a lock belongs to its descriptor. */
  borrow(number: number): Deno.FsFile {
    const file = this.#idle.get(number);
    this.#idle.delete(number);
    return file ?? Deno.openSync(join(this.folder, `files-${number}`), { create: true, write: true, mode: 0o600 });
  }

  release(number: number, file: Deno.FsFile): void {
    file.unlockSync();
    if (this.#idle.getOrInsert(number, file) !== file) file.close();
  }

  [Symbol.dispose](): void {
    for (const file of this.#idle.values()) file.close();
    this.#idle.clear();
  }
}

function openLocks({ settings }: Runtime): Locks {
  return new Locks(privateFolder(statePath(settings, "locks")));
}

/**
 * Runs `work` once no other call changes these paths. Within a server, calls go in order of arrival and a folder
 * covers what is in it. Between servers, the same path excludes, and the kernel frees a dead server's locks.
 */
export async function exclusively<T>(
  { runtime, signal }: Context,
  paths: string[],
  work: () => Promise<T>,
): Promise<T> {
  const locks = runtime.shared(openLocks);
  const { turns } = locks;
  const earlier = [...turns].filter((turn) =>
    turn.paths.some((theirs) => paths.some((ours) => isWithin(ours, theirs) || isWithin(theirs, ours)))
  );
  const { promise: over, resolve: end } = Promise.withResolvers<void>();
  const turn = { paths, over };
  turns.add(turn);
  const held = new Map<number, Deno.FsFile>();
  try {
    for (const { over } of earlier) await over;
    // One order for everyone, so that two servers never wait for each other.
    for (const number of [...new Set(paths.map((path) => crc32(path) % LOCK_FILES))].sort()) {
      const file = locks.borrow(number);
      held.set(number, file);
      while (!file.tryLockSync(true)) await sleep(RETRY_MS, signal);
    }
    signal.throwIfAborted();
    return await work();
  } finally {
    for (const [number, file] of held) locks.release(number, file);
    turns.delete(turn);
    end();
  }
}
