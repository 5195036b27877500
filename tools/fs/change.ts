import { dirname } from "node:path";
import { HandrailError } from "../../base/errors.ts";
import type { FileClaim } from "../../policies/claims.ts";
import { type Files, files, ifPresent } from "../kit/files.ts";
import type { Context } from "../kit/runtime.ts";
import { journal } from "./journal.ts";
import { UNDO_CHANGE_BYTES } from "./limits.ts";
import { ABSENT, apply, inverse, lostBy, pathsOf, type Step } from "./steps.ts";

/** Requires the paths that showed only while planning, such as those inside a folder. */
export async function requireFiles(
  context: Context,
  access: FileClaim["access"],
  paths: string[],
  removal = false,
): Promise<void> {
  const claims = paths.map((path): FileClaim => ({ kind: "file", access, path, removal }));
  const open = claims.filter((claim) => !context.permits(claim));
  if (open.length > 0) await context.require(...open);
}

/** Opens the journal's record of `steps`, after asking the user if they destroy too much to keep. */
export async function record(context: Context, steps: Step[], undoes?: string): Promise<{ id: string; kept: boolean }> {
  const bytes = steps.reduce((sum, step) => sum + (lostBy(step)?.size ?? 0), 0);
  const kept = bytes <= UNDO_CHANGE_BYTES;
  if (!kept) {
    const megabytes = (bytes: number): number => Math.ceil(bytes / 1024 / 1024);
    const paths = steps.filter(lostBy).map((step) => step.path);
    await context.require({
      kind: "confirm",
      reason: `This destroys ${megabytes(bytes)} MB for good: undo keeps at most ${megabytes(UNDO_CHANGE_BYTES)} MB`,
      detail: [...paths.slice(0, 50), ...paths.length > 50 ? [`and ${paths.length - 50} more files`] : []].join("\n"),
    });
  }
  const id = await journal(context.runtime).begin(context.caller, kept ? steps : undefined, context.signal, undoes);
  context.note({ changeId: id });
  return { id, kept };
}

/**
 * Carries out `steps`, all or none, under the caller's lock. Returns the change's id, or null if there was
 * nothing to do or the user agreed to a change that cannot be undone.
 */
export async function commit(context: Context, steps: Step[], undoes?: string): Promise<string | null> {
  if (steps.length === 0) return null;
  const io = files(context.runtime);
  const changes = journal(context.runtime);
  const { id, kept } = await record(context, steps, undoes);
  // A copy's digest shows only as it is made. Any other record is already complete, and so survives a crash.
  const incomplete = steps.some((step) => step.kind === "set" && step.after.type === "file" && !step.after.digest);
  let begun = 0;
  try {
    for (const [index, step] of steps.entries()) {
      context.signal.throwIfAborted();
      await apply(io, step, () => begun = index + 1);
    }
  } catch (thrown) {
    const done = steps.slice(0, begun);
    if ((kept || !done.some(lostBy)) && await rollBack(io, done)) {
      await changes.forget(id);
      throw thrown;
    }
    if (kept) await changes.finish(id, steps);
    const { code, message } = HandrailError.from(thrown);
    throw new HandrailError(
      code,
      `${message}. The change stopped part-way, after ${pathsOf(done.at(-1)!).join(" to ")}`,
      {
        hint: kept ? "Remove the cause, then fs_undo restores the rest." : "It was too large to keep for undo.",
        details: { changeId: kept ? id : null },
        cause: thrown,
      },
    );
  }
  if (kept && incomplete) await changes.finish(id, steps);
  if (undoes) await changes.markUndone(undoes, id);
  return kept ? id : null;
}

async function rollBack(io: Files, done: Step[]): Promise<boolean> {
  try {
    for (const step of done.toReversed()) await apply(io, inverse(step), () => {});
    return true;
  } catch {
    // The caller reports the first failure, and the journal still holds everything.
    return false;
  }
}

/** The steps that make `folder` and its missing parents. They are covered by the claim on what goes inside. */
export async function folderSteps(io: Files, folder: string): Promise<Step[]> {
  if (folder === "/") return [];
  const info = await ifPresent(io.stat(folder));
  if (info?.type === "directory") return [];
  if (info) throw new HandrailError("ENOTDIR", `${folder} exists, and is not a folder`);
  return [
    ...await folderSteps(io, dirname(folder)),
    { kind: "set", path: folder, before: ABSENT, after: { type: "directory" } },
  ];
}
