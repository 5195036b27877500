import { dirname } from "node:path";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import type { FileClaim } from "../../policies/claims.ts";
import { type Files, files, ifPresent } from "../kit/files.ts";
import type { Context } from "../kit/runtime.ts";
import { defineTool } from "../kit/tool.ts";
import { commit, folderSteps } from "./change.ts";
import { consume, contentOf } from "./content.ts";
import { journal } from "./journal.ts";
import { exclusively } from "./lock.ts";
import { fileState, inverse, pathsOf, type State, stateOf, type Step } from "./steps.ts";
import { childPath } from "./walk.ts";

const MAX_NAMED_PATHS = 20;

export const fsUndo = defineTool({
  name: "fs_undo",
  description: "Reverse a change made by a file tool (default: your last). Refuses if the files changed since.",
  core: true,
  scope: "write",
  effect: "destroy",
  input: { change_id: z.string().optional() },
  claims: ({ change_id }, context) => claimsOf(undoable(context, change_id).steps),
  preview({ change_id }, context) {
    const { id, steps } = undoable(context, change_id);
    return [`Undo ${id}, restoring:`, ...topPaths(steps)].join("\n");
  },
  async run({ change_id }, context) {
    const { id, steps } = undoable(context, change_id);
    // Another change may have become the last while this call waited for the user.
    const open = claimsOf(steps).filter((claim) => !context.permits(claim));
    if (open.length > 0) await context.require(...open);
    const paths = topPaths(steps);
    return await exclusively(context, paths, async () => {
      const { reversal, leftFolders } = await reverse(files(context.runtime), undoable(context, id).steps);
      const changeId = await commit(context, reversal, id);
      if (reversal.length === 0) await journal(context.runtime).markUndone(id, id);
      return {
        undone: id,
        paths: paths.slice(0, MAX_NAMED_PATHS),
        ...paths.length > MAX_NAMED_PATHS && { morePaths: paths.length - MAX_NAMED_PATHS },
        ...leftFolders.length > 0 && { foldersKeptForLaterFiles: leftFolders.slice(0, MAX_NAMED_PATHS) },
        changeId,
      };
    });
  },
});

function undoable({ runtime, caller }: Context, wanted?: string): { id: string; steps: Step[] } {
  const { id, steps, undoneBy } = journal(runtime).find(caller, wanted);
  if (undoneBy) {
    throw new HandrailError("FS_NO_CHANGE", `${id} is already undone`, { hint: `Undo ${undoneBy} to redo it.` });
  }
  if (steps) return { id, steps };
  throw new HandrailError("FS_NO_CHANGE", `${id} was too large to keep, and the user confirmed it as final`, {
    hint: "Pass the change_id of an earlier change.",
  });
}

function claimsOf(steps: Step[]): FileClaim[] {
  return steps.flatMap((step) =>
    pathsOf(step).map((path): FileClaim => ({
      kind: "file",
      access: "write",
      path,
      tree: step.kind === "move",
      removal: true,
    }))
  );
}

function topPaths(steps: Step[]): string[] {
  const paths = new Set(steps.flatMap(pathsOf));
  return [...paths].filter((path) => !paths.has(dirname(path)));
}

function conflict(path: string): HandrailError {
  return new HandrailError("FS_CONFLICT", `${path} has changed since, so nothing was undone`, {
    hint: "Undo the later changes first, or edit the file instead.",
  });
}

/** The steps that take `steps` back, each checked against what is there now. */
async function reverse(io: Files, steps: Step[]): Promise<{ reversal: Step[]; leftFolders: string[] }> {
  const reversal: Step[] = [];
  const leftFolders: string[] = [];
  /** What the reversal so far will have put at a path. */
  const planned = new Map<string, State["type"]>();
  for (const step of steps.toReversed().map(inverse)) {
    const { path } = step;
    // Saving content takes no digest of it, since most changes are never undone.
    if ((step.kind === "set" || step.kind === "tail") && step.after.type === "file" && step.after.content) {
      step.after.digest ??= (await consume(step.after.content)).digest;
    }
    const emptied = planned.has(path) || planned.get(dirname(path)) === "directory";
    const info = emptied ? undefined : await ifPresent(io.stat(path));
    if (step.kind === "move") {
      if (!info && !planned.has(path)) throw conflict(path);
      const inTheWay = planned.get(step.to) === "absent" ? undefined : await ifPresent(io.stat(step.to));
      if (!planned.has(path) && inTheWay && inTheWay.inode !== info!.inode) throw conflict(step.to);
      reversal.push(...await missingFolders(io, step.to, planned));
      planned.set(path, "absent").set(step.to, "other");
    } else if (step.kind === "mode") {
      if (!emptied && info?.mode !== step.before && info?.mode !== step.after) throw conflict(path);
    } else if (step.kind === "tail") {
      if (info?.size !== step.start + step.before.size) throw conflict(path);
      step.before.content = contentOf(io, path, info.size, step.start);
      if ((await consume(step.before.content)).digest !== step.before.digest) throw conflict(path);
      if (step.after.size === 0) step.after = fileState(new Uint8Array());
    } else {
      if (leftFolders.includes(path)) throw conflict(path);
      const now = await stateOf(io, path, info);
      if (now.type === "file") Object.assign(now, await consume(now.content!));
      // Already as it was: a crash cut the change short, or someone has put it back.
      if (step.after.type === "other" || (matches(now, step.after) && !matches(now, step.before))) continue;
      if (!matches(now, step.before)) throw conflict(path);
      const names = now.type === "directory" ? await io.list(path) : [];
      if (names.some(({ name }) => planned.get(childPath(path, name)) !== "absent")) {
        leftFolders.push(path);
        continue;
      }
      if (now.type === "absent") reversal.push(...await missingFolders(io, path, planned));
      // A mode that was set later stays.
      if (step.after.type === "file" && step.before.type === "file") {
        if ((step.before.mode ?? step.after.mode) === step.after.mode) step.after.mode = undefined;
      }
      step.before = now;
      planned.set(path, step.after.type);
    }
    reversal.push(step);
  }
  return { reversal, leftFolders };
}

/** Remakes the folders above `path` that have been removed since. */
async function missingFolders(io: Files, path: string, planned: Map<string, State["type"]>): Promise<Step[]> {
  if (planned.has(dirname(path))) return [];
  const steps = (await folderSteps(io, dirname(path))).filter((step) => !planned.has(step.path));
  for (const step of steps) planned.set(step.path, "directory");
  return steps;
}

function matches(now: State, recorded: State): boolean {
  if (now.type === "file" && recorded.type === "file") return now.digest === recorded.digest;
  if (now.type === "symlink" && recorded.type === "symlink") return now.target === recorded.target;
  return now.type === recorded.type;
}
