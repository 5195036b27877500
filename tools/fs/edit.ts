import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { files } from "../kit/files.ts";
import type { Context } from "../kit/runtime.ts";
import { type Arguments, defineTool } from "../kit/tool.ts";
import { commit } from "./change.ts";
import { consume, contentIn } from "./content.ts";
import { diffOf } from "./diff.ts";
import { editable } from "./editable.ts";
import { MAX_EDIT_BYTES } from "./limits.ts";
import { exclusively } from "./lock.ts";
import { replaceIn } from "./replace.ts";
import { inTurn, isEmpty } from "./splice.ts";
import { refuseStandIns } from "./stand-ins.ts";
import { type FileState, stateOf, type Step } from "./steps.ts";

const input = {
  path: z.string(),
  edits: z.array(
    z.strictObject({ old_text: z.string().min(1), new_text: z.string(), replace_all: z.boolean().optional() }),
  ).min(1).max(1000),
  dry_run: z.boolean().optional(),
  encoding: z.string().optional(),
};

export const fsEdit = defineTool({
  name: "fs_edit",
  description: "Replace exact text in a file. Each old_text must match once; edits apply in order, all or none. " +
    "Keeps encoding and line ends.",
  core: true,
  scope: "write",
  effect: "destroy",
  input,
  paths: ({ dry_run }) => ({ path: dry_run ? "read" : "write" }),
  contents: ["old_text", "new_text"],
  preview: async (args, context) => `${args.path}\n${(await plan(args, context)).diff}`,
  run: (args, context) =>
    exclusively(context, [args.path], async () => {
      const { steps, diff } = await plan(args, context);
      return { path: args.path, changeId: args.dry_run ? null : await commit(context, steps), diff };
    }),
  bulk: ["diff"],
});

async function plan(args: Arguments<typeof input>, { runtime }: Context): Promise<{ steps: Step[]; diff: string }> {
  const { path, edits } = args;
  const io = files(runtime);
  const { bytes, info } = await io.readAll(path, MAX_EDIT_BYTES);
  const file = await editable(path, bytes, args.encoding);
  refuseStandIns(runtime, path, edits.map((edit) => edit.new_text).join("\n"), bytes);
  const change = inTurn(
    file.text,
    edits.map((edit, index) => (text) => {
      try {
        const replacement = { old: file.spell(edit.old_text), fresh: file.spell(edit.new_text), all: edit.replace_all };
        return replaceIn(text, replacement, file.show);
      } catch (thrown) {
        const { code, message, hint, details } = HandrailError.from(thrown);
        const which = edits.length > 1 ? `Edit ${index + 1} of ${edits.length}: ` : "";
        throw new HandrailError(code, `${which}${message}. Nothing was changed`, { hint, details, cause: thrown });
      }
    }),
  );
  if (isEmpty(change)) return { steps: [], diff: "" };
  const before = await stateOf(io, path, info, bytes);
  const content = contentIn(await file.bytesAfter(change));
  const after: FileState = { type: "file", content, ...await consume(content) };
  return { steps: [{ kind: "set", path, before, after }], diff: diffOf(file.text, change, file.show) };
}
