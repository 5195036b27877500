import { AsyncLocalStorage } from "node:async_hooks";
import { basename } from "node:path";
import { HandrailError, hasCode } from "../../base/errors.ts";
import type { App, Window } from "../../ffi/desktop.ts";
import type { AppClaim } from "../../policies/claims.ts";
import type { Context } from "../kit/runtime.ts";
import type { Desktop } from "./desktop.ts";

/** Terminals, browsers, editors with a terminal inside, and launchers: each can run or reach anything. */
const FULL_ACCESS = new RegExp(
  "term(inal|inator|inology|ius)?\\d?\\b|konsole|kitty|alacritty|ghostty|tilix|rxvt|guake|yakuake|tilda|ptyxis|" +
    "chrom(e|ium)|firefox|safari|browser|brave|vivaldi|msedge|microsoft.?edge|librewolf|epiphany|" +
    "vscode|codium|jetbrains|xcode|emacs|vim\\b|script.?editor|automator|shortcuts|spotlight|raycast|alfred|" +
    "finder|nautilus|thunar|dolphin|krunner|rofi|gnome-shell|plasmashell|" +
    "^(st|foot|kgx|console|warp|hyper|tabby|opera|arc|code|cursor|zed)$",
  "i",
);
const OWN_APP = /(^|\.)handrail($|[. ])/i;
const CONSOLE_TITLE = "Handrail Console";

/** Stands for what belongs to no app: the window manager, its menus and its shortcuts. */
export const THE_DESKTOP: App = { pid: 0, name: "desktop", active: false, hidden: false, background: true };

/** The apps and windows at one moment. */
export interface Scene {
  apps: App[];
  windows: Window[];
}

export async function sceneOf({ port }: Desktop): Promise<Scene> {
  const [apps, windows] = await Promise.all([port.apps({}), port.windows({})]);
  return { apps, windows };
}

export function ownerOf({ apps }: Scene, window?: Window): App {
  return apps.find(({ pid }) => pid === window?.pid) ?? THE_DESKTOP;
}

/** The app's foremost ordinary window. */
export function frontWindow({ windows }: Pick<Scene, "windows">, pid: number): Window | undefined {
  return windows.find((window) => window.pid === pid && window.onScreen && window.layer === 0);
}

export function namesOf({ name, bundleId, executable }: App): string[] {
  return [...new Set([name, bundleId, executable && basename(executable)].filter((name) => name) as string[])];
}

export function claimOn(names: string[], acts: boolean): AppClaim {
  const fullAccess = names[0] === THE_DESKTOP.name || names.some((name) => FULL_ACCESS.test(name));
  return { kind: "app", names, acts, fullAccess };
}

export function isOwnName(names: string[]): boolean {
  return names.some((name) => OWN_APP.test(name));
}

function showsApprovals({ windows }: Scene, app: App): boolean {
  return isOwnName(namesOf(app)) || windows.some(({ pid, title }) => pid === app.pid && title.includes(CONSOLE_TITLE));
}

export function ownSurface(name: string): HandrailError {
  return new HandrailError("POLICY_DENIED", `${name} is where the user answers Handrail's approvals`, {
    hint: "No tool may use it, under any policy. Ask the user to do this.",
    details: { rule: "approval surfaces" },
  });
}

/** Within a sequence, its steps' claims are put to the sequence's own call, so that one approval covers them all. */
export const enclosingCall = new AsyncLocalStorage<Context>();

function asker({ context }: Desktop): Context {
  return enclosingCall.getStore() ?? context;
}

export async function requireClaim(desktop: Desktop, claim: AppClaim): Promise<void> {
  try {
    await asker(desktop).require(claim);
  } catch (thrown) {
    if (!claim.acts || !desktop.context.runtime.policy.strict || !hasCode(thrown, "APPROVAL_REQUIRED")) throw thrown;
    const body = HandrailError.from(thrown).toJSON();
    throw HandrailError.fromJSON({ ...body, strictCode: "GUI_FOCUS_BLOCKED" });
  }
}

/** Returns only if the call may look at the app or, with `acts`, control it. */
export async function requireApp(desktop: Desktop, scene: Scene, app: App, acts: boolean): Promise<void> {
  if (showsApprovals(scene, app)) throw ownSurface(app.name);
  if (acts && await desktop.keeper.hostsHandrail({ pid: app.pid })) throw ownSurface(app.name);
  desktop.context.note({ app: app.name });
  const claim = claimOn(namesOf(app), acts);
  const mayWait = !asker(desktop).permits(claim);
  await requireClaim(desktop, claim);
  // The user may have answered in this very app.
  if (mayWait && showsApprovals(await sceneOf(desktop), app)) throw ownSurface(app.name);
}

/** Whether the app may be seen with no new approval. */
export function maySee(desktop: Desktop, scene: Scene, app: App): boolean {
  const permits = (acts: boolean): boolean => asker(desktop).permits(claimOn(namesOf(app), acts));
  return !showsApprovals(scene, app) && (permits(false) || permits(true));
}

/** The app with this pid, or else the one in front. */
export function findApp({ apps }: Scene, pid?: number): App {
  const app = apps.find((app) => pid === undefined ? app.active : app.pid === pid);
  if (app) return app;
  const running = apps.filter((app) => !app.background).map((app) => `${app.name} (pid ${app.pid})`).join(", ");
  const hint = running ? `Pass the pid of one of: ${running}.` : "No app has a window. ui_app_launch starts one.";
  if (pid === undefined) throw new HandrailError("UI_NO_FRONTMOST_APP", "No app is in front", { hint });
  throw new HandrailError("UI_APP_NOT_RUNNING", `No app has the pid ${pid}`, { hint });
}

/** Finds an app, and requires it. */
export async function openApp(desktop: Desktop, pid: number | undefined, acts: boolean): Promise<App> {
  const scene = await sceneOf(desktop);
  const app = findApp(scene, pid);
  await requireApp(desktop, scene, app, acts);
  return app;
}
