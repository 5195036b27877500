import { basename, dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { HandrailError, unless } from "../../base/errors.ts";
import { entriesOf, isWithin, statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { isStateFile } from "../../base/state-files.ts";
import { policyFolder } from "../../policies/places.ts";
import { chromePath } from "../../tools/chrome/places.ts";
import { appPath } from "../app/build.ts";
import { LOCAL_CLIENTS } from "../connect/clients.ts";
import { removeEntry } from "../install/entries.ts";
import { turnOff } from "../install/login.ts";
import { Versions } from "../install/versions.ts";
import { unbindChrome } from "../setup/chrome.ts";
import { say } from "../setup/run.ts";
import { resumeEverything, stopEverything } from "../supervisor/stop.ts";
import { print } from "./io.ts";

const isLog = (name: string): boolean => /^[a-z-]+\.log(\.1)?$/.test(name);

function remove(path: string): void {
  unless(["ENOENT"], () => Deno.removeSync(path, { recursive: true }));
}

/** A folder that the user named through a variable may hold their own files too, so only known names go from it. */
function clear(folder: string, isUsual: boolean, isOwn: (name: string) => boolean): void {
  for (const { name } of entriesOf(folder)) if (isUsual || isOwn(name)) remove(join(folder, name));
  if (entriesOf(folder).length > 0) print(`Left ${folder}, which holds other files.`);
  else remove(folder);
}

function isUsual(folder: string): boolean {
  return /^handrail$/i.test(basename(folder)) &&
    /^(share|state|Application Support|Logs)$/.test(basename(dirname(folder)));
}

/** The user's own browser profiles and workspaces are never touched. */
export async function run(args: string[], settings: Settings): Promise<number> {
  const options = { yes: { type: "boolean", short: "y" }, "keep-data": { type: "boolean" } } as const;
  const { values } = parseArgs({ args, options });
  let keep = values["keep-data"];
  if (!values.yes) {
    if (!Deno.stdin.isTerminal()) throw new HandrailError("INVALID_ARGUMENT", "With no terminal to ask on, pass --yes");
    if (!confirm("Stop every Handrail server and job, and remove Handrail with its own browser profile?")) return 1;
    keep ??= !confirm("Also delete its audit, undo history, tokens, secrets, schedules, policies and logs?");
  }
  await turnOff(settings).catch((thrown) => say(thrown.message));
  const left = await stopEverything(settings).catch((thrown) => (say(thrown.message), []));
  if (left.length > 0) {
    throw new HandrailError("UNAVAILABLE", `These processes did not end: ${left.join(", ")}`, {
      hint: "End them, and run this again.",
    });
  }

  using versions = await Versions.lock(settings);
  const { folder, command } = versions.places;
  const ownsCommand = versions.ownsCommand();
  const isOurs = (program: string): boolean => (ownsCommand && program === command) || isWithin(program, folder);
  for (const { title, file, format } of Object.values(LOCAL_CLIENTS)) {
    try {
      if (removeEntry(file(settings), format, isOurs)) print(`Removed Handrail from ${title}.`);
    } catch (thrown) {
      say(`remove Handrail from ${file(settings)} by hand: ${(thrown as Error).message}`);
    }
  }
  unbindChrome(settings);
  // Handrail's own browser profile holds live sign-ins, so it is never left behind.
  remove(chromePath(settings, "profile"));
  remove(settings.cacheDir);
  if (Deno.build.os === "darwin") remove(appPath(settings));
  if (keep) {
    resumeEverything(settings);
    print(`Kept ${[settings.dataDir, settings.logDir, policyFolder(settings)].filter(statIfAny).join(", ")}.`);
  } else {
    remove(dirname(policyFolder(settings)));
    clear(settings.logDir, isUsual(settings.logDir), isLog);
    clear(settings.dataDir, isUsual(settings.dataDir), isStateFile);
  }
  if (ownsCommand) remove(command);
  remove(folder);
  print("Handrail is removed.");
  return 0;
}
