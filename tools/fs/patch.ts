import { isAbsolute, join } from "node:path";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { files, ifPresent } from "../kit/files.ts";
import { type HelperResult, runHelper } from "../kit/run-helper.ts";
import type { Context } from "../kit/runtime.ts";
import { type Arguments, defineTool } from "../kit/tool.ts";
import { folderSteps, record } from "./change.ts";
import { consume } from "./content.ts";
import { journal } from "./journal.ts";
import { MAX_EDIT_BYTES, PAGE_BYTES } from "./limits.ts";
import { exclusively } from "./lock.ts";
import { refuseStandIns } from "./stand-ins.ts";
import { type State, stateOf, type Step } from "./steps.ts";
import { asBuffer } from "./text.ts";

const MAX_NAMES_BYTES = 4 * 1024 * 1024;
/** With no repository, paths start at `cwd`. Inside one, git would silently skip those outside that folder. */
const OUTSIDE_REPOSITORY = "--git-dir=/dev/null";

const input = {
  patch: z.string().min(1),
  cwd: z.string().default("."),
  check_only: z.boolean().optional(),
  reverse: z.boolean().optional(),
  three_way: z.boolean().optional(),
};
type Args = Arguments<typeof input>;

export const applyPatch = defineTool({
  name: "apply_patch",
  description: "Apply a unified diff, all or nothing. Its a/ and b/ paths start at cwd.",
  core: true,
  scope: "write",
  effect: "destroy",
  input,
  paths: ({ check_only }) => ({ cwd: check_only ? "read" : "write" }),
  contents: ["patch"],
  preview: ({ cwd, patch, reverse }) => `${cwd}${reverse ? " (in reverse)" : ""}\n${patch}`,
  async run(args, context) {
    const started = performance.now();
    const paths = await claimPaths(args, context);
    const { output, changeId } = await exclusively(
      context,
      [...paths.values()],
      () => patchFiles(args, paths, context),
    );
    if (output.exitCode !== 0) throw rejection(output, changeId);
    const { bytes, stderr, setAside } = output;
    return {
      ...{ command: "git apply", shell: null, cwd: args.cwd, exitCode: 0, signal: null, timedOut: false },
      durationMs: Math.round(performance.now() - started),
      ...{ stdout: asBuffer(bytes).toString(), stderr, stdoutTruncated: output.truncated, stderrTruncated: false },
      ...{ capturedStdoutBytes: bytes.length, capturedStderrBytes: new Blob([stderr]).size },
      files: [...paths.keys()],
      setAside,
      changeId,
    };
  },
  brief: ({ exitCode, files, setAside, changeId, stderr }) => ({ exitCode, files, setAside, changeId, stderr }),
  bulk: ["stderr"],
});

/** Git drops the first folder of each path, which in a diff with no `a/` and `b/` would lead to another file. */
function lacksPrefixes(patch: string): boolean {
  const headers = [...patch.matchAll(/^--- "?([^\t\r\n]*).*\r?\n\+\+\+ "?([^\t\r\n]*).*\r?\n@@ /gm)];
  return headers.length > 0 && !/^diff --git "?a\//m.test(patch) && headers.every(([, ...names]) => {
    const [name, other = name] = names.filter((name) => name !== "/dev/null");
    return name === other && !/^([abciow]|\.)\//.test(name);
  });
}

function git(
  context: Context,
  { cwd, three_way }: Args,
  patch: string,
  flags: string[],
  maxBytes: number,
): Promise<HelperResult> {
  const argv = ["git", ...three_way ? [] : [OUTSIDE_REPOSITORY], "apply", "--recount", "--whitespace=nowarn", ...flags];
  if (lacksPrefixes(patch)) argv.push("-p0");
  const readOnly = flags.includes("--numstat") || (flags.includes("--check") && !three_way);
  return runHelper(context, { argv, cwd, readOnly, stdin: patch.endsWith("\n") ? patch : `${patch}\n`, maxBytes });
}

/**
 * Git takes a hunk with no context after its change to be at the file's end. It would put the insertions of `diff -U0`
 * there, and refuse a hunk that merely stops early. The second kind is let through unless it may already be applied.
 */
async function needsLooseHunks(context: Context, args: Args, patch: string): Promise<boolean> {
  const ofKeptFiles = patch.replace(/^(--- \/dev\/null.*\n.*|\+\+\+ \/dev\/null.*)\n@@ /gm, "");
  if (/^@@ (-\d+,0 \+[\d,]+|-[\d,]+ \+\d+,0) @@/m.test(ofKeptFiles)) return true;
  if (args.three_way || !/^[+-].*\r?\n?(?:^@@ |^diff |^--- .*\n\+\+\+ |(?![^]))/m.test(patch)) return false;
  const fits = async (reverse: boolean, ...flags: string[]): Promise<boolean> =>
    (await git(context, args, patch, ["--check", ...reverse ? ["--reverse"] : [], ...flags], PAGE_BYTES))
      .exitCode === 0;
  return !await fits(!!args.reverse) && !await fits(!args.reverse, "--unidiff-zero");
}

function rejection({ exitCode, stderr }: HelperResult, changeId: string | null = null): HandrailError {
  return new HandrailError(
    "FS_PATCH_FAILED",
    `The patch ${changeId ? "left conflicts" : "does not apply"}: ${stderr.trim()}`,
    {
      hint: changeId
        ? "Resolve the conflict markers, or call fs_undo."
        : "Nothing was changed. Read the file again, and send a unified diff with ---, +++ and @@ lines, or use fs_edit.",
      details: { exitCode, changeId: changeId ?? undefined },
    },
  );
}

/** Asks git itself which files the patch names, and claims them. Maps each name to its real path. */
async function claimPaths(args: Args, context: Context): Promise<Map<string, string>> {
  if (args.three_way && !await ifPresent(files(context.runtime).stat(join(args.cwd, ".git")))) {
    throw new HandrailError("INVALID_ARGUMENT", `three_way needs cwd to be the top of a git repository: ${args.cwd}`);
  }
  if (/^\*\*\* Begin Patch|^@@(?! -\d)/m.test(args.patch)) {
    throw new HandrailError("FS_PATCH_FAILED", "The patch is not a unified diff: its hunks have no line numbers", {
      hint: "Use fs_edit, or send --- and +++ lines, and start each hunk like @@ -12,3 +12,4 @@.",
    });
  }
  // Git lists only where a rename or copy ends, so the reverse gives where it starts.
  const directions = /^(rename|copy) /m.test(args.patch) ? [[], ["--reverse"]] : [[]];
  const paths = new Map<string, string>();
  for (const flags of directions) {
    const output = await git(context, args, args.patch, ["--numstat", "-z", ...flags], MAX_NAMES_BYTES);
    if (output.exitCode !== 0 || output.truncated) throw rejection(output);
    for (const [, name] of asBuffer(output.bytes).toString().matchAll(/[\d-]+\t[\d-]+\t([^\0]+)\0/g)) {
      paths.set(name, "");
    }
  }
  for (const name of paths.keys()) {
    if (isAbsolute(name) || name.split("/").includes("..")) {
      throw new HandrailError("INVALID_ARGUMENT", `The patch names a path outside cwd: ${name}`);
    }
    const path = join(args.cwd, name);
    const real = await context.path(path, { access: args.check_only ? "read" : "write", follow: false });
    if (real !== path) {
      throw new HandrailError("FS_PATCH_FAILED", `${name} is really ${real}`, { hint: "Patch that path." });
    }
    paths.set(name, real);
  }
  return paths;
}

async function patchFiles(
  args: Args,
  paths: Map<string, string>,
  context: Context,
): Promise<{ output: HelperResult; changeId: string | null }> {
  const io = files(context.runtime);
  const changes = new Map<string, Step>();
  const crlf = new Set<string>();
  for (const [name, path] of paths) {
    const info = await ifPresent(io.stat(path));
    const bytes = info?.type === "file" ? (await io.readAll(path, MAX_EDIT_BYTES)).bytes : undefined;
    if (bytes && info!.links > 1) {
      throw new HandrailError("FS_PATCH_FAILED", `${path} has hard links, which git would break`, {
        hint: "Use fs_edit.",
      });
    }
    if (bytes) refuseStandIns(context.runtime, path, args.patch, bytes);
    if (bytes && asBuffer(bytes).includes("\r\n") && !/(?<!\r)\n/.test(asBuffer(bytes).toString("latin1"))) {
      crlf.add(name);
    }
    if (!info) { for (const step of await folderSteps(io, join(path, ".."))) changes.set(step.path, step); }
    const before = await stateOf(io, path, info, bytes);
    if (before.type === "file") Object.assign(before, await consume(before.content!));
    changes.set(path, { kind: "set", path, before, after: before });
  }

  const flags = Object.entries({ "--check": args.check_only, "--reverse": args.reverse, "--3way": args.three_way })
    .filter(([, on]) => on).map(([flag]) => flag);
  const patch = withLineEnds(args.patch, crlf);
  if (await needsLooseHunks(context, args, patch)) flags.push("--unidiff-zero");
  const run = (): Promise<HelperResult> => git(context, args, patch, flags, PAGE_BYTES);
  if (args.check_only) return { output: await run(), changeId: null };

  const steps = [...changes.values()];
  const { id, kept } = await record(context, steps);
  let output: HelperResult;
  let changed = false;
  try {
    output = await run();
  } finally {
    for (const step of steps) {
      if (step.kind !== "set" || step.after.type === "directory") continue;
      step.after = await settled(context, step.path, step.before);
      changed ||= fingerprint(step.after) !== fingerprint(step.before);
    }
    if (!changed) await journal(context.runtime).forget(id);
    else if (kept) await journal(context.runtime).finish(id, steps.flatMap(reversible));
  }
  return { output, changeId: changed && kept ? id : null };
}

/** What git left at `path`. Git remakes a file with a standard mode, so the file's own is put back. */
async function settled({ runtime }: Context, path: string, before: State): Promise<State> {
  const io = files(runtime);
  const after = await stateOf(io, path, await ifPresent(io.stat(path)));
  if (after.type !== "file") return after;
  if (before.type === "file" && after.mode !== before.mode && ((after.mode! ^ before.mode!) & 0o100) === 0) {
    await io.chmod(path, after.mode = before.mode!);
  }
  return Object.assign(after, await consume(after.content!));
}

function fingerprint(state: State): string {
  return state.type === "file" ? `${state.mode} ${state.digest}` : JSON.stringify(state);
}

/** A step only ever replaces a file with a file, so any other change of type becomes a removal and a creation. */
function reversible(step: Step): Step[] {
  if (step.kind !== "set") return [step];
  const types = [step.before.type, step.after.type];
  if (fingerprint(step.before) === fingerprint(step.after)) return [];
  if (types.includes("absent") || types.every((type) => type === "file")) return [step];
  return [{ ...step, after: { type: "absent" } }, { ...step, before: { type: "absent" } }];
}

/** Models write plain line feeds, so the hunks for files whose lines all end in CRLF get their carriage returns. */
function withLineEnds(patch: string, crlf: Set<string>): string {
  if (crlf.size === 0) return patch;
  return `${patch}${patch.endsWith("\n") ? "" : "\n"}`.split(/^(?=diff --git |--- .*\n\+\+\+ .*\n@@ )/m).map(
    (section) => {
      const [header, ...names] = /^--- ([^\t\n]*).*\n\+\+\+ ([^\t\n]*).*\n/.exec(section) ?? [];
      const affected = names.some((name) => crlf.has(name) || crlf.has(name.replace(/^[^/]*\//, "")));
      if (!header || !affected || section.includes("\r")) return section;
      return header + section.slice(header.length).replace(/^([ +-].*)?\n(?!\\)/gm, (_, line = " ") => `${line}\r\n`);
    },
  ).join("");
}
