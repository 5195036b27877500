import { type ErrorCode, HandrailError, hasCode } from "../../base/errors.ts";
import type { FileInfo, FilePrimitives, FolderEntry, WriteOptions } from "../../base/file-primitives.ts";
import { isWithin } from "../../base/paths.ts";
import { nativeFiles } from "../../ffi/files.ts";
import { libraryIfAny } from "../../ffi/library.ts";
import { denoFiles } from "./deno-files.ts";
import type { Runtime } from "./runtime.ts";
import { sandboxedFiles } from "./sandboxed-files.ts";

/** How long a look at a file may take, plus as long again for each `SLOW_BYTES`, before its volume counts as hung. */
const STALL_MS = 5000;
const SLOW_BYTES = 4 * 1024 * 1024;
const TICK_MS = 500;
/** Each hung call holds one of Deno's 32 blocking threads for good, so only some may pile up. */
const MAX_HUNG = 16;
/** What is first asked for of a file whose size is unknown. */
const FIRST_READ_BYTES = 1024 * 1024;

const CAUSES: Partial<Record<ErrorCode, [cause: string, hint?: string]>> = {
  ENOENT: ["No such file or folder", "Check the path with fs_list."],
  ENOTDIR: ["A file stands where a folder is needed"],
  EISDIR: ["A folder stands where a file is needed", "fs_list shows what is in it."],
  EFTYPE: ["Not a regular file, but a pipe, socket or device"],
  EEXIST: ["Already exists"],
  ENOTEMPTY: ["The folder is not empty"],
  ELOOP: ["A link loops, or took the place of a file or folder during the call", "Check the path with fs_stat."],
  EACCES: ["The file's permissions forbid this"],
  EPERM: ["The system does not permit this", "On macOS, `handrail doctor` names any missing privacy permission."],
  EROFS: ["The volume is read-only"],
  ENOSPC: ["The disk is full"],
  EXDEV: ["The destination is on another volume"],
  ENAMETOOLONG: ["The name is too long"],
};

function explained(thrown: unknown, path: string): HandrailError {
  const error = HandrailError.from(thrown);
  const [cause, hint] = CAUSES[error.code] ?? [error.message, error.hint];
  return new HandrailError(error.code, `${cause}: ${path}`, { hint, cause: thrown });
}

function hung(path: string): HandrailError {
  return new HandrailError("TIMEOUT", `The file system does not answer for ${path}`, {
    hint: "A network or cloud volume may be offline. Other folders still work.",
  });
}

interface Look {
  path: string;
  ticks: number;
  reject(error: HandrailError): void;
}

/** The file primitives with readable errors, and with a deadline on everything that only looks. */
export class Files implements FilePrimitives {
  readonly #primitives: FilePrimitives;
  readonly #looks = new Set<Look>();
  readonly #hung = new Set<Look>();
  /** One for all looks, since a timer costs more than a small read. */
  #clock?: ReturnType<typeof setInterval>;

  constructor(primitives: FilePrimitives) {
    this.#primitives = primitives;
  }

  resolve(path: string): Promise<string> {
    return this.#look(path, () => this.#primitives.resolve(path));
  }

  isPlain(path: string): boolean {
    return this.#primitives.isPlain?.(path) ?? false;
  }

  stat(path: string): Promise<FileInfo> {
    return this.#look(path, () => this.#primitives.stat(path));
  }

  readLink(path: string): Promise<string> {
    return this.#look(path, () => this.#primitives.readLink(path));
  }

  read(
    path: string,
    offset: number,
    length: number,
    scratch?: Uint8Array<ArrayBuffer>,
  ): Promise<{ bytes: Uint8Array; info: FileInfo }> {
    return this.#look(path, () => this.#primitives.read(path, offset, length, scratch), length);
  }

  /** A whole file, which is refused if it is larger than `maxBytes`. */
  async readAll(path: string, maxBytes: number): Promise<{ bytes: Uint8Array; info: FileInfo }> {
    for (let length = Math.min(FIRST_READ_BYTES, maxBytes + 1);;) {
      const file = await this.read(path, 0, length);
      const size = Math.max(file.info.size, file.bytes.length);
      if (size > maxBytes) {
        throw new HandrailError("LIMIT_EXCEEDED", `${path} has ${size} bytes, and this takes at most ${maxBytes}`, {
          hint: "Work on it with a command instead.",
        });
      }
      if (file.bytes.length < length) return file;
      length = Math.min(Math.max(size + 1, length * 2), maxBytes + 1);
    }
  }

  list(path: string): Promise<FolderEntry[]> {
    return this.#look(path, () => this.#primitives.list(path));
  }

  write(path: string, bytes: Uint8Array, options: WriteOptions): Promise<FileInfo> {
    return this.#change(path, this.#primitives.write(path, bytes, options));
  }

  mkdir(path: string, mode = 0o777): Promise<void> {
    return this.#change(path, this.#primitives.mkdir(path, mode));
  }

  remove(path: string, folder = false): Promise<void> {
    return this.#change(path, this.#primitives.remove(path, folder));
  }

  rename(path: string, to: string, replace = false): Promise<void> {
    return this.#change(`${path} to ${to}`, this.#primitives.rename(path, to, replace));
  }

  symlink(path: string, target: string): Promise<void> {
    return this.#change(path, this.#primitives.symlink(path, target));
  }

  chmod(path: string, mode: number): Promise<void> {
    return this.#change(path, this.#primitives.chmod(path, mode));
  }

  /** A change has only the call's deadline: given up early, it could still land after its failure was reported. */
  #change<T>(subject: string, work: Promise<T>): Promise<T> {
    return work.catch((thrown) => Promise.reject(explained(thrown, subject)));
  }

  #look<T>(path: string, start: () => Promise<T>, bytes = 0): Promise<T> {
    for (const call of this.#hung) {
      if (isWithin(path, call.path) || this.#hung.size >= MAX_HUNG) return Promise.reject(hung(call.path));
    }
    return new Promise((resolve, reject) => {
      const look = { path, ticks: STALL_MS / TICK_MS * (1 + Math.floor(bytes / SLOW_BYTES)), reject };
      const settle = <Value>(finish: (value: Value) => void) => (value: Value): void => {
        if (!this.#looks.delete(look)) this.#hung.delete(look);
        finish(value);
      };
      start().then(settle(resolve), settle((thrown) => reject(explained(thrown, path))));
      this.#looks.add(look);
      this.#clock ??= setInterval(this.#tick, TICK_MS);
    });
  }

  /** Time is counted in ticks, so that a wait for a locked database on this thread is not blamed on the volume. */
  #tick = (): void => {
    for (const look of this.#looks) {
      if (--look.ticks > 0) continue;
      this.#looks.delete(look);
      this.#hung.add(look);
      look.reject(hung(look.path));
    }
    if (this.#looks.size > 0) return;
    clearInterval(this.#clock);
    this.#clock = undefined;
  };
}

function open(runtime: Runtime): Files {
  const library = libraryIfAny();
  if (library) return new Files(nativeFiles(library));
  return new Files(runtime.supervised && runtime.policy.sandbox ? sandboxedFiles(runtime) : denoFiles);
}

/** The one way to a user's files. Give it only real paths that the gate has allowed. */
export function files(runtime: Runtime): Files {
  return runtime.shared(open);
}

/** What `work` gives, or nothing if its file is not there. */
export async function ifPresent<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (thrown) {
    if (hasCode(thrown, "ENOENT")) return undefined;
    throw thrown;
  }
}
