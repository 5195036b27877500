import { dirname } from "node:path";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { files, ifPresent } from "../kit/files.ts";
import type { Context } from "../kit/runtime.ts";
import { defineTool } from "../kit/tool.ts";
import { commit, folderSteps } from "./change.ts";
import { diffOf } from "./diff.ts";
import { CHUNK_BYTES } from "./limits.ts";
import { exclusively } from "./lock.ts";
import { checkFileName, checkMode } from "./slips.ts";
import { spliceBetween } from "./splice.ts";
import { refuseStandIns } from "./stand-ins.ts";
import { fileState, stateOf, type Step } from "./steps.ts";
import { BOM_BYTES, charsetOf, decodeLossily, encode } from "./text.ts";

/** A file up to this size is read in the same call that finds it. */
const SMALL_BYTES = 64 * 1024;

export const fsWrite = defineTool({
  name: "fs_write",
  description: "Create, replace or append to a file. To change part of one, use fs_edit.",
  core: true,
  scope: "write",
  effect: "destroy",
  input: {
    path: z.string(),
    content: z.string(),
    encoding: z.string().optional().describe("As in fs_read"),
    append: z.boolean().default(false),
    atomic: z.boolean().default(true),
    create_parents: z.boolean().default(true),
    mode: z.int().min(0).max(0o7777).optional(),
  },
  paths: ({ path }) => (checkFileName(path), { path: "write" }),
  contents: ["content"],
  async preview({ path, content, encoding, append }, { runtime }) {
    if (encoding === "base64") return `${path}\n${append ? "Append" : "Write"} ${fromBase64(content).length} bytes`;
    const old = append ? undefined : await ifPresent(files(runtime).read(path, 0, CHUNK_BYTES));
    const text = old ? decodeLossily(old.bytes, charsetOf(old.bytes, encoding).name) : "";
    return `${path}${append ? " (append)" : ""}\n${diffOf(text, spliceBetween(text, content))}`;
  },
  async run({ path, content, encoding, append, atomic, create_parents, mode }, context) {
    checkMode(mode);
    const written = await writeFile(context, path, { append, atomic, parents: create_parents, mode }, (old) => {
      if (encoding === "base64") return fromBase64(content);
      if (old && !append) refuseStandIns(context.runtime, path, content, old);
      // Added text must match the byte order mark that the file has.
      return encode(content, charsetOf(append && old || new Uint8Array(), encoding).name);
    });
    return { path, append, ...written };
  },
  brief: ({ path, size, changeId }) => ({ path, size, changeId }),
});

function fromBase64(text: string): Uint8Array {
  try {
    return Uint8Array.fromBase64(text);
  } catch (cause) {
    throw new HandrailError("INVALID_ARGUMENT", "content is not valid base64", { cause });
  }
}

export interface Written {
  bytesWritten: number;
  size: number;
  atomic: boolean;
  mode: number;
  changeId: string | null;
}

/** Writes what `make` gives as one undoable change. `make` sees the start of the file that is there, if any. */
export function writeFile(
  context: Context,
  path: string,
  { append = false, atomic = true, parents = true, mode }: Partial<Record<"append" | "atomic" | "parents", boolean>> & {
    mode?: number;
  },
  make: (old?: Uint8Array) => Uint8Array | Promise<Uint8Array>,
): Promise<Written> {
  const io = files(context.runtime);
  return exclusively(context, [path], async () => {
    let old = await ifPresent(io.read(path, 0, append ? BOM_BYTES : SMALL_BYTES));
    if (old && !append && old.info.size > SMALL_BYTES) {
      old = await io.read(path, 0, Math.min(old.info.size, CHUNK_BYTES));
    }
    const bytes = await make(old?.bytes);
    const after = fileState(bytes, mode);
    const steps: Step[] = [];
    if (old && append) {
      const before = fileState(new Uint8Array());
      if (bytes.length > 0) steps.push({ kind: "tail", path, start: old.info.size, before, after });
      if (mode !== undefined) steps.push({ kind: "mode", path, before: old.info.mode, after: mode });
    } else {
      const before = await stateOf(io, path, old?.info, old?.bytes.length === old?.info.size ? old?.bytes : undefined);
      if (!old && parents) steps.push(...await folderSteps(io, dirname(path)));
      steps.push({ kind: "set", path, before, after, inPlace: !atomic });
    }
    const changeId = await commit(context, steps);
    const { size, inode, mode: now } = after.seen ?? old!.info;
    return { bytesWritten: bytes.length, size, atomic: inode !== old?.info.inode, mode: mode ?? now, changeId };
  });
}
