import { HandrailError } from "../../base/errors.ts";
import type { App, Point, Window } from "../../ffi/desktop.ts";
import { claimOn, namesOf, requireClaim } from "./access.ts";
import { shoot, viewOf } from "./capture.ts";
import type { Desktop } from "./desktop.ts";
import { atOrigin, overlap, project } from "./geometry.ts";
import { windowAt } from "./input.ts";
import { ancestors, type AppTree, descendants, isDialog, type Item, meaningfulChildren, treeIfAny } from "./tree.ts";

export const CANCEL = /^(cancel|close|отмена|отменить|取消)/i;

function holdersIn(tree?: AppTree): Item[] {
  return tree?.items.filter((item) => isDialog(item) || item.role === "AXWindow") ?? [];
}

/** The app's open or save panel, if one shows. */
export function filePanelOf({ system }: Desktop, tree?: AppTree): Item | undefined {
  return holdersIn(tree).findLast((holder) =>
    system.isFilePanel(descendants(holder)) && (isDialog(holder) || holder.identifier)
  );
}

/** A window in the tree that is not known as a file panel, but could be one. */
export function doubtfulPanelOf({ system }: Desktop, tree?: AppTree): Item | undefined {
  return holdersIn(tree).findLast((holder) => system.mayBeFilePanel?.(descendants(holder)));
}

/** The lines of text in the uncovered part of a window. */
async function wordsIn(desktop: Desktop, window: Window): Promise<string[]> {
  const view = await viewOf(desktop, { window_id: window.id });
  const { pixels, covered } = await shoot(desktop, view);
  const { findLayout, readLines } = await import("./vision/see.ts");
  const lines = findLayout(pixels).lines
    .filter((line) => !covered.some((part) => overlap(project(line, atOrigin(pixels), view.area), part)));
  return (await readLines(desktop.port, pixels, lines)).map(({ text }) => text);
}

/**
 * The app's front window, or its window at a point, if no tree shows what it holds and it could be a file panel, as
 * any but an app's only window could. It is known for one if it is named or worded as one.
 */
export async function unseenPanelOf(
  desktop: Desktop,
  app: App,
  tree?: AppTree,
  at?: Point,
): Promise<{ window: Window; isKnown: boolean } | undefined> {
  const { system: { unseenPanels }, port } = desktop;
  if (!unseenPanels) return undefined;
  const windows = (await port.windows({})).filter(({ pid, onScreen, layer }) => pid === app.pid && onScreen && !layer);
  const isSeen = ({ title }: Window): boolean =>
    holdersIn(tree).some((item) => item.title === title && meaningfulChildren(item).length > 0);
  let doubtful: Window | undefined;
  for (const window of new Set([windows[0], at && windowAt({ windows }, at)])) {
    if (!window || isSeen(window)) continue;
    if (unseenPanels.isNamed(window)) return { window, isKnown: true };
    if (window.dialog && unseenPanels.isWorded(await wordsIn(desktop, window))) return { window, isKnown: true };
    if (window.dialog || windows.length > 1) doubtful ??= window;
  }
  return doubtful && { window: doubtful, isKnown: false };
}

function hasFullAccess(app: App): boolean {
  return claimOn(namesOf(app), true).fullAccess === true;
}

/** What could be a file panel could choose any file, so the policy knows such windows as an app with full access. */
async function requireDoubtful(desktop: Desktop, app: App): Promise<void> {
  if (hasFullAccess(app)) return;
  await requireClaim(desktop, { ...claimOn([`${app.name}:dialogs`], true), fullAccess: true });
}

/** Earlier input may be about to open a panel, which would get whatever is sent before it shows. */
async function catchUp({ context, port }: Desktop, app: App): Promise<boolean> {
  const matters = !!context.runtime.policy.sandbox && !hasFullAccess(app);
  if (matters) await port.post({ events: [{ kind: "catchUp" }] });
  return matters;
}

/** `guardInput` within a run of keys, before one that could accept a panel which the others have opened. */
export async function guardAgain(desktop: Desktop, app: App): Promise<void> {
  if (await catchUp(desktop, app)) await guardWindows(desktop, app, await treeIfAny(desktop, app));
}

/** `guardFilePanel` for keys and clicks, which also reach windows that are in no tree. */
export async function guardInput(desktop: Desktop, app: App, tree: AppTree | undefined, at?: Point): Promise<void> {
  // An app that gave its tree has caught up.
  if (!tree) await catchUp(desktop, app);
  await guardWindows(desktop, app, tree, at);
}

async function guardWindows(desktop: Desktop, app: App, tree: AppTree | undefined, at?: Point): Promise<void> {
  await guardFilePanel(desktop, tree);
  const unseen = desktop.context.runtime.policy.sandbox && await unseenPanelOf(desktop, app, tree, at);
  if (!unseen) return;
  if (unseen.isKnown) throw refusal("Escape");
  await requireDoubtful(desktop, app);
}

/**
 * Keys and clicks could choose any file, so under a sandboxed policy a file panel can only be cancelled or given a
 * path by `ui_file_dialog`, which the `files` rules decide.
 */
export async function guardFilePanel(desktop: Desktop, tree: AppTree | undefined, target?: Item): Promise<void> {
  if (!tree || !desktop.context.runtime.policy.sandbox) return;
  const known = filePanelOf(desktop, tree);
  const panel = known ?? doubtfulPanelOf(desktop, tree);
  if (!panel) return;
  // A question over the panel, such as whether to replace the file, is about a path that was already decided.
  const dialog = target && ancestors(target).find(isDialog);
  const isQuestion = dialog && dialog !== panel && !desktop.system.isFilePanel(descendants(dialog));
  if (target?.role === "AXButton" && (isQuestion || CANCEL.test(target.title ?? ""))) return;
  if (known) throw refusal("Cancel or Escape");
  await requireDoubtful(desktop, tree.app);
}

function refusal(ways: string): HandrailError {
  return new HandrailError("POLICY_DENIED", "A file dialog is open, and the policy must know which file is chosen", {
    hint: `Call ui_file_dialog (through tool_call) with \`path\` and \`mode\`, or press ${ways}.`,
    details: { rule: "files" },
  });
}
