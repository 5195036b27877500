import { join } from "node:path";
import { which } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { within } from "../../base/time.ts";
import { MARK_VARIABLE } from "../../tools/kit/process-table.ts";
import { sendSignal } from "./processes.ts";

export type Environment = Record<string, string>;

const LOGIN_MS = 5000;
const FENCE = "\0handrail\0";
const SYSTEM_FOLDER = /^\/(usr\/)?(local\/)?(s?bin|games)$/;

/** Handrail's own settings, the tunnel's key, and what describes only the shell that was asked. */
const NEVER_INHERITED =
  /^(HANDRAIL_|DARWINRELAY_|CONTROL_PLANE_|TUNNEL_TOKEN$|(_|PWD|OLDPWD|SHLVL|PS1|DENO_NO_UPDATE_CHECK)$)/;

const CREDENTIAL_NAME =
  /TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE_|COOKIE|AUTH(?!OR_)|APIKEY|^AWS_|(^|_)(KEYS?|PASS|PWD|PAT|DSN|JWT|SESSION)(_|$)/i;
const CREDENTIAL_VALUE = /:\/\/[^/\s@]*:[^/\s@]+@|-----BEGIN |^(sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA)/;

export function pick(env: Environment, keep: (name: string, value: string) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => keep(name, value)));
}

/** The variables that look like no credential, by name or by value. */
export function withoutCredentials(env: Environment): Environment {
  return pick(env, (name, value) => !CREDENTIAL_NAME.test(name) && !CREDENTIAL_VALUE.test(value));
}

/** This process's environment as the user gave it. */
export function inheritedEnvironment(settings: Settings): Environment {
  const ownCache = join(settings.buildDir, "deno-cache");
  return pick(
    Deno.env.toObject(),
    (name, value) => !NEVER_INHERITED.test(name) && !(name === "DENO_DIR" && value === ownCache),
  );
}

async function ask(shell: string, flags: string, env: Environment, cwd: string): Promise<Environment | undefined> {
  const fence = "printf '\\0handrail\\0'";
  const child = new Deno.Command(shell, {
    args: [flags, `${fence}; /usr/bin/env -0; ${fence}`],
    env,
    cwd,
    clearEnv: true,
    detached: true,
    stdin: "null",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  // A profile may start an agent that keeps the pipe open, so the second fence ends the read.
  const read = async (): Promise<string | undefined> => {
    let text = "";
    for await (const chunk of child.stdout.pipeThrough(new TextDecoderStream())) {
      const parts = (text += chunk).split(FENCE);
      if (parts.length > 2) return parts[1];
    }
  };
  const listing = await within(LOGIN_MS, read());
  if (await within(listing ? LOGIN_MS : 0, child.status) === undefined) sendSignal(-child.pid, "SIGKILL");
  const entries = listing?.split("\0").flatMap((entry) => entry ? [entry.split(/=(.*)/s, 2)] : []);
  return entries?.length ? Object.fromEntries(entries) : undefined;
}

/**
 * The user's login environment, captured once so that no command pays for their profile or prints its output.
 * The shell is asked as an interactive one first, because version managers live in the files that only those read.
 */
export async function loginEnvironment(settings: Settings, mark: string): Promise<Environment> {
  const inherited = { PATH: settings.path, ...inheritedEnvironment(settings) };
  const shell = which(settings.shell, `${settings.path}:/usr/bin:/bin`);
  const asking = { ...inherited, [MARK_VARIABLE]: mark };
  const login = shell && (await ask(shell, "-ilc", asking, "/") ?? await ask(shell, "-lc", asking, "/"));
  const env = pick(login || inherited, (name) => !NEVER_INHERITED.test(name));
  // A system profile may replace the search path. What the profile adds comes first, then what was inherited.
  const [before, after] = [inherited.PATH.split(":"), env.PATH?.split(":") ?? []];
  const added = after.filter((folder) => !before.includes(folder) && !SYSTEM_FOLDER.test(folder));
  // A login sets SHELL. Without it, bash looks the user up at every start.
  return {
    ...shell && { SHELL: shell },
    ...env,
    PATH: [...new Set([...added, ...before, ...after])].filter(Boolean).join(":"),
  };
}
