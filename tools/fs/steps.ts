import { basename, dirname, join } from "node:path";
import { HandrailError, hasCode } from "../../base/errors.ts";
import type { FileInfo, WriteOptions } from "../../base/file-primitives.ts";
import { newId } from "../../base/ids.ts";
import { type Files, ifPresent } from "../kit/files.ts";
import { consume, type Content, contentIn, contentOf, digestOf } from "./content.ts";

/** A file, or for an append the part of it from `start` on. */
export interface FileState {
  type: "file";
  size: number;
  /** Absent until a new file has got its mode from the umask. */
  mode?: number;
  modifiedMs?: number;
  /** Absent until something has needed it. */
  digest?: string;
  /** Where the journal keeps the content. */
  kept?: number;
  /** The next two last only as long as the call. */
  content?: Content;
  seen?: FileInfo;
}

/** What is at a path. `other` is a pipe, socket or device, which can be removed but not made. */
export type State =
  | FileState
  | { type: "absent" }
  | { type: "directory"; mode?: number }
  | { type: "symlink"; target: string }
  | { type: "other" };

/** One reversible part of a change. The journal stores these as JSON, so a released form must stay readable. */
export type Step =
  | { kind: "set"; path: string; before: State; after: State; inPlace?: boolean }
  /** An append, where `before` is empty, or its undoing, where `after` is. */
  | { kind: "tail"; path: string; start: number; before: FileState; after: FileState }
  | { kind: "mode"; path: string; before: number; after: number }
  | { kind: "move"; path: string; to: string };

export const ABSENT: State = { type: "absent" };

export function fileState(bytes: Uint8Array, mode?: number): FileState {
  return { type: "file", size: bytes.length, mode, digest: digestOf(bytes), content: () => [bytes] };
}

/** The state of what `info` describes. Pass `bytes` if the file has been read. */
export async function stateOf(io: Files, path: string, info: FileInfo | undefined, bytes?: Uint8Array): Promise<State> {
  if (!info) return ABSENT;
  const { type, size, mode, modifiedMs } = info;
  if (type === "directory") return { type, mode };
  if (type === "symlink") return { type, target: await io.readLink(path) };
  if (type !== "file") return { type: "other" };
  return { type, size, mode, modifiedMs, seen: info, content: bytes ? contentIn([bytes]) : contentOf(io, path, size) };
}

export function inverse(step: Step): Step {
  if (step.kind === "move") return { kind: "move", path: step.to, to: step.path };
  return { ...step, before: step.after, after: step.before } as Step;
}

export function pathsOf(step: Step): string[] {
  return step.kind === "move" ? [step.path, step.to] : [step.path];
}

/** The file content that a step destroys. */
export function lostBy(step: Step): FileState | undefined {
  return (step.kind === "set" || step.kind === "tail") && step.before.type === "file" ? step.before : undefined;
}

/** Carries out a step, and notes in its `after` what was read back. `touched` fires once there is something to take back. */
export async function apply(io: Files, step: Step, touched: () => void): Promise<void> {
  if (step.kind === "move") await io.rename(step.path, step.to);
  else if (step.kind === "mode") await io.chmod(step.path, step.after);
  else if (step.kind === "tail") {
    await fill(io, step.path, step.after, { at: step.after.size ? "end" : step.start }, touched);
  } else if (step.before.type === "file" && step.after.type === "file") {
    await replace(io, step.path, step.before, step.after, step.inPlace, touched);
  } else if (step.after.type === "absent") {
    if (step.before.type === "file") await assertUnchanged(io, step.path, step.before);
    await io.remove(step.path, step.before.type === "directory");
  } else await create(io, step.path, step.after);
  touched();
}

async function create(io: Files, path: string, state: State): Promise<void> {
  if (state.type === "directory") {
    await io.mkdir(path, state.mode);
    // The umask has had its say in the call above.
    if (state.mode !== undefined) await io.chmod(path, state.mode);
  } else if (state.type === "symlink") await io.symlink(path, state.target);
  else if (state.type === "file") {
    await viaDraft(io, path, state, { modifiedMs: state.modifiedMs }, (draft) => io.rename(draft, path));
  }
}

async function replace(
  io: Files,
  path: string,
  before: FileState,
  after: FileState,
  inPlace: boolean | undefined,
  touched: () => void,
): Promise<void> {
  after.mode ??= before.mode;
  // A new file would part a hard link from its other names.
  if (!inPlace && before.seen?.links === 1) {
    try {
      return await viaDraft(io, path, after, { like: path }, async (draft) => {
        await assertUnchanged(io, path, before);
        await io.rename(draft, path, true);
      });
    } catch (thrown) {
      // The folder is not writable, or the file is another user's or a mount point.
      if (!hasCode(thrown, "EACCES", "EPERM", "EROFS", "EBUSY", "POLICY_DENIED")) throw thrown;
    }
  }
  await assertUnchanged(io, path, before);
  await fill(io, path, after, { at: 0, mode: after.mode === before.mode ? undefined : after.mode }, touched);
}

/** Writes beside `path` and has `publish` move the result there, so that no reader or crash sees half a file. */
async function viaDraft(
  io: Files,
  path: string,
  state: FileState,
  options: WriteOptions,
  publish: (draft: string) => Promise<void>,
): Promise<void> {
  const draft = join(
    dirname(path),
    `.${basename(path).slice(0, 40).toWellFormed()}.${newId(8)}`,
  );
  try {
    await fill(io, draft, state, { ...options, create: true, mode: state.mode });
    await publish(draft);
  } catch (thrown) {
    await io.remove(draft).catch(() => {/* It was never made, or the first failure says more. */});
    const { code, message, hint } = HandrailError.from(thrown);
    throw new HandrailError(code, message.replace(`${draft} to `, "").replace(draft, path), { hint, cause: thrown });
  }
}

/** Writes the state's content: the first piece with `options`, and the rest after it. */
async function fill(
  io: Files,
  path: string,
  state: FileState,
  options: WriteOptions,
  touched?: () => void,
): Promise<void> {
  const { mode, modifiedMs } = options;
  const written = await consume(state.content!, async (bytes, at) => {
    const last = at + bytes.length >= state.size;
    // A read-only file stays writable until its last piece.
    const common = { modifiedMs, mode: last || mode === undefined ? mode : mode | 0o200 };
    if (at > 0 && bytes.length === 0) return;
    try {
      state.seen = await io.write(path, bytes, at === 0 ? { ...options, ...common } : { at: "end", ...common });
    } catch (thrown) {
      if (hasCode(thrown, "ENOSPC", "EDQUOT", "EFBIG", "EIO")) {
        // The file now matches nothing that was seen, and must still be taken back.
        state.seen = undefined;
        touched?.();
      }
      throw thrown;
    }
    touched?.();
  }, state.digest);
  Object.assign(state, written, { mode: state.seen?.mode });
}

/** Other programs take no part in Handrail's locks, so a file is looked at again just before it goes. */
async function assertUnchanged(io: Files, path: string, { seen }: FileState): Promise<void> {
  if (!seen) return;
  const now = await ifPresent(io.stat(path));
  if (now?.inode === seen.inode && now.size === seen.size && now.modifiedMs === seen.modifiedMs) return;
  throw new HandrailError("FS_CONFLICT", `Another program changed ${path} during the call`, {
    hint: "Read it again, and retry.",
  });
}
