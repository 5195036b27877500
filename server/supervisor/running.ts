import { join } from "node:path";
import { unless } from "../../base/errors.ts";
import { entriesOf, privateFolder, readIfAny, statIfAny, writePrivateFile } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import { VERSION } from "../../base/version.ts";
import { processTable } from "../../tools/kit/process-table.ts";
import { stateMark } from "../keeper/processes.ts";
import type { Plan } from "./plan.ts";

/** A record this old with no process behind it was left by a supervisor that was killed. */
const STALE_MS = 60_000;

export interface RunningServer extends Pick<Plan, "policy" | "service" | "screensSocket"> {
  pid: number;
  version: string;
  root: string;
  startedAt: string;
}

function folder(settings: Settings): string {
  return statePath(settings, "servers");
}

function remove(path: string): void {
  unless(["ENOENT"], () => Deno.removeSync(path));
}

/** Describes a server to `status` and the console until it is disposed. */
export function announce({ settings, policy, service, screensSocket, mark }: Plan): Disposable {
  const path = join(privateFolder(folder(settings)), mark.split("/")[1]);
  const facts = { version: VERSION, root: settings.root, startedAt: new Date().toISOString() };
  // A full disk must not keep the server from starting.
  unless(
    ["ENOSPC", "EDQUOT"],
    () => writePrivateFile(path, JSON.stringify({ ...facts, policy, service, screensSocket })),
  );
  return { [Symbol.dispose]: () => [path, screensSocket].forEach(remove) };
}

/** The servers that share this state, the oldest first. Only a live process with its mark counts; a record never does. */
export function runningServers(settings: Settings): RunningServer[] {
  const pattern = new RegExp(`^${stateMark(settings)}(\\w+)/server/$`);
  const pids = new Map(processTable().map((process) => [process.mark()?.match(pattern)?.[1], process.pid]));
  return entriesOf(folder(settings)).flatMap(({ name }): RunningServer[] => {
    const path = join(folder(settings), name);
    const text = pids.has(name) && readIfAny(path);
    if (text) return [{ ...JSON.parse(text), pid: pids.get(name) }];
    if (Date.now() - Number(statIfAny(path)?.mtime) > STALE_MS) remove(path);
    return [];
  }).sort((a, b) => a.startedAt.localeCompare(b.startedAt));
}

/** How clients reach a server, in a few words. */
export function describeService({ service }: RunningServer): string {
  if (service.kind !== "http") return service.kind === "stdio" ? "stdio" : "one call";
  return `HTTP${service.port ? ` on port ${service.port}` : ""}${service.tunnel ? ", with a tunnel" : ""}`;
}
