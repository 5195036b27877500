import { isWithin, isWithinAny } from "../base/paths.ts";
import type { Settings } from "../base/settings.ts";
import { statePath } from "../base/state-files.ts";
import type { Policy } from "./policy.ts";

/** The server's permission flags. `network` lists the only addresses that it may listen on or connect to. */
export function denoFlags(policy: Policy, settings: Settings, network: string[] = []): string[] {
  const { files, workspaces } = policy;
  // Deno reads a doubled comma as part of a path.
  const flag = (name: string, values: string[]): string[] =>
    values.length > 0
      ? [`--${name}=${[...new Set(values)].map((value) => value.replaceAll(",", ",,")).join(",")}`]
      : [];
  const state = [settings.dataDir, settings.logDir, settings.socketDir, settings.httpTokenFile];
  const writable = policy.changes === "deny" ? [] : [...workspaces, ...files.write];
  const readable = [...workspaces, ...files.write, ...files.read];
  const everywhere = files.otherwise === "allow";
  const closed = (places: string[], open: string[]): string[] =>
    places.filter((place) => everywhere || isWithinAny(place, open))
      .filter((place) => !state.some((own) => isWithin(own, place) || isWithin(place, own)));

  return [
    "--no-prompt",
    ...(everywhere ? ["--allow-read"] : flag("allow-read", [...readable, ...state, settings.root])),
    ...(everywhere && writable.length > 0 ? ["--allow-write"] : flag("allow-write", [...writable, ...state])),
    ...flag("deny-read", closed(files.deny, readable)),
    ...flag("deny-write", [...closed([...files.deny, ...files.protect], writable), statePath(settings, "tunnel")]),
    ...flag("allow-net", network),
    ...flag("allow-ffi", [settings.buildDir]),
    "--allow-sys=hostname,uid,gid,osRelease,cpus",
    "--allow-env",
  ];
}
