import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { HandrailError } from "../../base/errors.ts";
import { lstatIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { listChanges, type ListedChange } from "../store/changes.ts";
import { supervise } from "../supervisor/supervise.ts";
import { print, printable } from "./io.ts";
import { policyFromFlags } from "./policy-flags.ts";

const LISTED = 20;

function folderOf(path: string): string {
  return lstatIfAny(dirname(path)) ? dirname(path) : folderOf(dirname(path));
}

function line({ id, at, undoneBy, parts }: ListedChange): string {
  const what = parts.slice(0, 3).map(({ verb, paths }) => `${verb} ${paths.join(" to ")}`).join("; ");
  return printable(`${id}  ${new Date(at).toISOString()}  ${what}${undoneBy ? " (undone)" : ""}`);
}

/** Takes back any caller's change, through the gate and confined to the folders that it touched. */
export async function run(args: string[], settings: Settings): Promise<number | void> {
  const [id, extra] = parseArgs({ args, allowPositionals: true }).positionals;
  if (extra) throw new HandrailError("INVALID_ARGUMENT", "Name one change");
  const changes = listChanges(settings, LISTED, id);
  if (!id) return print(changes.map(line).join("\n") || "No file has been changed.");
  const [change] = changes;
  if (!change?.parts.length) throw new HandrailError("FS_NO_CHANGE", `No change ${id} is kept`);
  const paths = new Set(change.parts.flatMap(({ paths }) => paths));
  const folders = [...new Set([...paths].filter((path) => !paths.has(dirname(path))).map(folderOf))];
  const policy = await policyFromFlags({ workspace: folders }, settings);
  // Or a link put in a folder's place would send the old content wherever it leads.
  const moved = folders.find((folder) => !policy.workspaces.includes(folder));
  if (moved) throw new HandrailError("FS_CONFLICT", `${moved} now leads elsewhere, so nothing was undone`);
  const service = { kind: "call", tool: "fs_undo", caller: change.caller } as const;
  return await supervise({ settings, policy, service, results: "json" }, JSON.stringify({ change_id: id }));
}
