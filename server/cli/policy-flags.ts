import { join } from "node:path";
import { HandrailError } from "../../base/errors.ts";
import { isWithin, readIfAny, realPathSync, statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import { loadPolicy } from "../../policies/load.ts";
import type { Policy } from "../../policies/policy.ts";
import { FAMILIES } from "../../tools/families.ts";
import type { ResultFormat } from "../gate/render.ts";

/** For `parseArgs`. */
export const POLICY_FLAGS = {
  policy: { type: "string" },
  workspace: { type: "string", multiple: true },
  "allow-run": { type: "string", multiple: true },
  strict: { type: "boolean" },
  tools: { type: "string" },
  results: { type: "string" },
} as const;

export interface PolicyFlags {
  policy?: string;
  workspace?: string[];
  "allow-run"?: string[];
  strict?: boolean;
  tools?: string;
  results?: string;
}

/** Where a first run keeps the folders that the user chose, one to a line. */
export function chosenFoldersPath(settings: Settings): string {
  return statePath(settings, "workspaces");
}

/** Whether the current folder is too wide, or too close to Handrail, to be a workspace that nobody named. */
export function isUnfitWorkspace(folder: string, { home, root }: Settings): boolean {
  return isWithin(home, folder) || isWithin(root, folder) || isWithin(folder, root);
}

/** Whether a person is there to ask, and has never been asked which folders to allow. */
export function isFirstRun(settings: Settings): boolean {
  return Deno.stdin.isTerminal() && Deno.stdout.isTerminal() && !statIfAny(chosenFoldersPath(settings));
}

function defaultWorkspaces(settings: Settings): string[] {
  const here = realPathSync(Deno.cwd());
  if (!isUnfitWorkspace(here, settings)) return [here];
  const chosen = readIfAny(chosenFoldersPath(settings))?.split("\n").filter(Boolean);
  if (chosen?.length) return chosen;
  const fallback = join(settings.home, "Handrail");
  Deno.mkdirSync(fallback, { recursive: true });
  return [fallback];
}

function list(text: string): string[] {
  return text.split(",").map((word) => word.trim()).filter(Boolean);
}

export async function policyFromFlags(flags: PolicyFlags, settings: Settings): Promise<Policy> {
  if (flags.workspace?.includes("")) throw new HandrailError("INVALID_ARGUMENT", "--workspace is empty");
  const policy = await loadPolicy(settings, {
    policy: flags.policy,
    workspaces: flags.workspace,
    allowRun: flags["allow-run"]?.flatMap(list),
    strict: flags.strict,
    tools: flags.tools === undefined ? undefined : list(flags.tools),
    cwd: Deno.cwd(),
    defaultWorkspaces: () => defaultWorkspaces(settings),
  });
  const groups = ["core", "all", "custom", ...Object.keys(FAMILIES)];
  const unknown = policy.tools.list.find((word) => !groups.includes(word) && !word.includes("_"));
  if (!unknown) return policy;
  throw new HandrailError("POLICY_INVALID", `There are no tools called "${unknown}" to list`, {
    hint: `Use: ${groups.join(", ")}.`,
  });
}

export function resultFormat({ results }: PolicyFlags, usual: ResultFormat): ResultFormat {
  if (results === undefined || results === "text" || results === "json") return results ?? usual;
  throw new HandrailError("INVALID_ARGUMENT", `--results is text or json, not "${results}"`);
}
