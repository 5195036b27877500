import { join } from "node:path";
import { pathId } from "../../base/ids.ts";
import { readIfAny } from "../../base/paths.ts";
import { BUNDLED } from "../../base/program.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";

/** The most that one upload or download may hold. */
export const TRANSFER_BYTES = 100 * 1024 * 1024;

/** Which profile Handrail works in. */
export interface Binding {
  /** Handrail's own, which it starts itself. Any other is the user's to start. */
  dedicated: boolean;
  /** The browser's folder of profiles. */
  userDataDir: string;
  profile: string;
}

/** What the native host is told, in a file beside it. */
export interface HostConfig extends Pick<Binding, "dedicated" | "profile"> {
  build: string;
  socket: string;
  /** A file that the host makes when it finds itself in another profile. */
  mismatch: string;
  logDir: string;
}

export function chromePath(settings: Settings, ...names: string[]): string {
  return statePath(settings, "chrome", ...names);
}

export function chromeSocket({ socketDir, dataDir }: Settings): string {
  return join(socketDir, `chrome-${pathId(dataDir)}.sock`);
}

/** Where the bundle holds the extension and the host. */
export function builtFolder({ buildDir }: Settings): string {
  const dist = join(buildDir, "dist");
  return join(
    BUNDLED ? import.meta.dirname! : join(dist, Deno.readTextFileSync(join(dist, "current")).trim()),
    "chrome",
  );
}

/** A digest of the extension and the host in this bundle. */
export function buildId(settings: Settings): string {
  return Deno.readTextFileSync(join(builtFolder(settings), "build"));
}

export function readBinding(settings: Settings): Binding {
  const saved = readIfAny(chromePath(settings, "binding.json"));
  const userDataDir = chromePath(settings, "profile");
  return saved ? JSON.parse(saved) : { dedicated: true, userDataDir, profile: join(userDataDir, "Default") };
}
