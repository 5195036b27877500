import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { isWithin } from "../../base/paths.ts";
import { appsDrivenBy } from "../../policies/app-commands.ts";
import type { Claim, RunClaim } from "../../policies/claims.ts";
import { invocationsOf, recursiveDeletes, splitCommand } from "../../policies/shell-parse.ts";
import { hostAskers } from "./host-askers.ts";
import type { LaunchReport, LaunchRequest } from "./launch.ts";
import type { Context } from "./runtime.ts";
import { sandboxHint } from "./sandbox-hint.ts";
import type { Arguments } from "./tool.ts";

const MAX_VARIABLES = 256;

/** The arguments that every tool which starts a program shares. */
export const launchInput = {
  cwd: z.string().default("."),
  env: z.record(z.string(), z.unknown()).optional().describe("null unsets; a value may hold {{secret.NAME}}"),
  network_required: z.boolean().default(false).describe("Ask the user about hosts that the policy does not list"),
  folders: z.array(z.string()).max(16).optional().describe("Folders outside the workspace to ask for"),
  unsandboxed: z.boolean().default(false).describe("For ssh, sudo or docker; the user is asked each time"),
};

export type LaunchArguments = Arguments<typeof launchInput>;

/** For the `paths` of a tool with `launchInput`. */
export const launchPaths = (): { cwd: "read"; folders: "write" } => ({ cwd: "read", folders: "write" });

/** The policy does not judge `env`, but it can change what runs, so whoever approves the command is told. */
export interface LaunchClaim extends RunClaim {
  env?: LaunchArguments["env"];
}

/** For the `claims` of a tool with `launchInput`. */
export async function launchClaims(
  context: Context,
  command: string | string[],
  args: Pick<LaunchArguments, "cwd" | "folders" | "env"> & { unsandboxed?: boolean },
): Promise<Claim[]> {
  const { cwd, unsandboxed, env } = args;
  const { policy, settings: { home }, supervised } = context.runtime;
  const apps = policy.strict ? appsDrivenBy(invocationsOf(command, home, cwd), String(command)) : [];
  const run: LaunchClaim = { kind: "run", command, cwd, unsandboxed, env };
  const claims: Claim[] = [
    run,
    ...apps.map((name): Claim => ({ kind: "app", names: [name], acts: true })),
  ];
  if (!policy.sandbox || !supervised || !/\b(rm|find)\b/.test(String(command))) return claims;
  const targets = invocationsOf(command, home, cwd).flatMap((invocation) => recursiveDeletes(invocation, home));
  if (targets.length === 0) return claims;
  // Nothing may look inside a folder before the user has opened it, so all that is named there counts as lost.
  const closed = (args.folders ?? []).filter((path) => !context.permits({ kind: "file", access: "read", path }));
  const opened = (args.folders ?? []).filter((path) => !closed.includes(path));
  const mayReach = (target: string, folder: string): boolean =>
    isWithin(target, folder) || isWithin(folder, target.replace(/\/[^/]*[*?[{].*/, ""));
  const lost = [
    ...await context.runtime.keeper<typeof import("../shell/service.ts")>("shell")
      .unrecoverable({ targets, folders: [...context.approvedFolders().write, ...opened] }),
    ...targets.filter((target) => closed.some((folder) => mayReach(target, folder))),
  ];
  const reason = `the command deletes files that neither git nor a build can bring back, such as ${lost[0]}`;
  return lost.length === 0 ? claims : [...claims, { kind: "confirm", reason, detail: lost.join("\n") }];
}

async function variables(
  context: Context,
  given: Record<string, unknown>,
): Promise<Pick<LaunchRequest, "env" | "secretEnv">> {
  const env: Record<string, string | null> = {};
  const secretEnv: Record<string, string> = {};
  if (Object.keys(given).length > MAX_VARIABLES) {
    throw new HandrailError("LIMIT_EXCEEDED", `env has over ${MAX_VARIABLES} variables`);
  }
  for (const [name, value] of Object.entries(given)) {
    if (
      !/^[^=\0]+$/.test(name) || name === "HANDRAIL_MARK" || (typeof value === "object" && value) ||
      String(value).includes("\0")
    ) {
      throw new HandrailError(
        "INVALID_ARGUMENT",
        `env.${name} cannot be set: give a plain name a string, number, boolean or null`,
      );
    }
    const text = value === null ? null : await context.reveal(String(value), { place: "env", target: name });
    if (text === null || text === String(value)) env[name] = text;
    else secretEnv[name] = text;
  }
  return { env, secretEnv };
}

/** Makes the keeper's request for a call that the gate has allowed. Pass its report to `explainLaunch`. */
export async function prepareLaunch(
  context: Context,
  command: string | string[],
  args: LaunchArguments,
): Promise<LaunchRequest> {
  const { policy, settings } = context.runtime;
  const id = newId();
  const split = policy.run.programs !== "any" && typeof command === "string";
  const request: LaunchRequest = {
    id,
    command: split ? splitCommand(command, settings.home)! : command,
    cwd: args.cwd,
    ...args.env && await variables(context, args.env),
  };
  // A command line has no terminal, so an editor would wait for ever. Git then keeps the message that it proposes.
  if (typeof command === "string") request.env = { GIT_EDITOR: "true", ...request.env };
  if (args.network_required) context.note({ network_required: true });
  if (!policy.sandbox) return request;
  context.runtime.shared(hostAskers).add(id, context, args.network_required);
  return { ...request, folders: context.approvedFolders(), unsandboxed: args.unsandboxed };
}

/** What the model is told of the fences' work. Empty when there is nothing to tell. */
export interface LaunchNotes {
  blockedHosts?: string[];
  approvalId?: string;
  limitExceeded?: string;
  setAside?: string[];
  hint?: string;
}

interface Circumstances {
  /** The output of a sandboxed program that may have failed. */
  failure?: string;
  /** What the model does once a host is approved. */
  retry?: string;
}

/** Puts a launch's report in the audit, and words it for the model. */
export function explainLaunch(
  context: Context,
  id: string,
  report: LaunchReport,
  { failure, retry = "repeat this call" }: Circumstances = {},
): LaunchNotes {
  const { network, limit, setAside, strayInHome } = report;
  const { policy } = context.runtime;
  if (network || limit || setAside) context.note({ network, limit, setAside });
  const { approvalId, blocked } = policy.sandbox ? context.runtime.shared(hostAskers).news(id) : {};
  const blockedHosts = [network?.blockedHosts, blocked].find((hosts) => hosts?.length);
  const hints = [
    approvalId &&
    `The user must approve the host: ask them to run \`handrail approve ${approvalId}\`, then ${retry}.`,
    blockedHosts && !approvalId &&
    (policy.network.otherwise === "ask"
      ? "The sandbox blocked these hosts. Pass network_required: true to ask the user; a private address must be in the policy as IP:port."
      : "The policy does not allow these hosts."),
    limit && `The policy's run.limits.${limit} (${policy.run.limits[limit]}) ended the command.`,
    setAside && "These would have run code outside the sandbox, and were set aside. The user can put them back.",
    strayInHome &&
    `${strayInHome.join(", ")} went to the sandbox's own home folder, which the user does not see. Use the workspace.`,
  ].filter(Boolean);
  const fenced = policy.sandbox && context.runtime.supervised;
  const hint = hints.join(" ") || (fenced && failure ? sandboxHint(context.runtime, failure) : undefined);
  return { blockedHosts, approvalId, limitExceeded: limit, setAside, hint };
}
