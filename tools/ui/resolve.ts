import { HandrailError, hasCode } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { App, Rect, Window } from "../../ffi/desktop.ts";
import { openApp } from "./access.ts";
import { APP_TIMEOUT_MS, type Desktop } from "./desktop.ts";
import { centre, overlap, share } from "./geometry.ts";
import type { PixelRef, TreeRef } from "./memory.ts";
import { ancestors, answerOf, type AppTree, fingerprint, isDialog, type Item, labelOf, readTree } from "./tree.ts";

const SCROLL_MS = 800;
const COVER_MS = 300;
/** A part of a page's area. */
const WIDE = 0.1;

export function stale(why: string): HandrailError {
  return new HandrailError("UI_ELEMENT_STALE", why, { hint: "Observe the app again, and use the new ref." });
}

/** Requires the app that a ref belongs to. */
export async function appOfRef(desktop: Desktop, target: TreeRef | PixelRef, acts: boolean): Promise<App> {
  try {
    return await openApp(desktop, target.pid, acts);
  } catch (thrown) {
    throw hasCode(thrown, "UI_APP_NOT_RUNNING") ? stale("The element's app has gone") : thrown;
  }
}

/** Finds a ref's element as it is now, and refuses one that has become something else. */
export async function locate(desktop: Desktop, tree: AppTree, target: TreeRef): Promise<Item> {
  const among = ({ items }: AppTree): Item | undefined => items.find(({ handle }) => handle === target.handle);
  let item = among(tree);
  if (!item) {
    item = among(await readTree(desktop, tree.app, { visibleOnly: false })) ??
      (await readTree(desktop, tree.app, { root: target.handle, visibleOnly: false })).root;
    item.hidden ||= !tree.truncated;
  }
  if (fingerprint(item) === target.fingerprint) return item;
  throw stale(`The element has changed, and is now ${nameOf(item)}`);
}

export function nameOf(item: Item): string {
  const label = labelOf(item);
  return `the ${item.role.slice(2)}${label ? ` ${JSON.stringify(label.slice(0, 80))}` : ""}`;
}

/** The part of it that the scrolling areas around it let through. */
export function visibleFrame(item: Item): Rect {
  const chain = ancestors(item);
  const menu = chain.findIndex(({ role }) => role.startsWith("AXMenu"));
  const clips = chain.slice(0, menu < 0 ? undefined : menu).filter(({ role }) => /^AX(Scroll|Web)Area$/.test(role));
  const frame = clips.reduce((part, { frame }) => part && frame ? overlap(part, frame) : part, item.frame);
  if (frame) return frame;
  throw new HandrailError("UI_ELEMENT_NO_FRAME", `There is no place on the screen for ${nameOf(item)}`);
}

/** The system's window that holds it. */
export function windowOf(item: Item, pid: number, windows: Window[]): Window | undefined {
  const top = ancestors(item).findLast(({ role }) => role === "AXWindow");
  const own = windows.filter((window) => window.pid === pid);
  const distance = ({ frame }: Window): number =>
    (["x", "y", "width", "height"] as const).reduce((sum, key) => sum + Math.abs(frame[key] - top!.frame![key]), 0);
  if (top?.windowId) return own.find(({ id }) => id === top.windowId);
  const near = top?.frame ? own.filter((window) => distance(window) < 8) : [];
  return near.find(({ title }) => title === top?.title) ?? near[0];
}

/**
 * What a web page has laid over an element, such as a banner or a backdrop. Fields and check boxes often lie under
 * their own label, so for those only what spans much of the page counts.
 */
async function coverOf({ port }: Desktop, { app, items }: AppTree, item: Item): Promise<Item | undefined> {
  const chain = ancestors(item);
  const page = chain.findLast(({ role }) => role === "AXWebArea");
  if (!page?.frame || !item.frame || item.hidden || chain.some(({ role }) => role === "AXMenu")) return undefined;
  const at = centre(visibleFrame(item));
  const { handle } = await answerOf(app, port.find({ pid: app.pid, at, timeoutMs: APP_TIMEOUT_MS }));
  const hit = items.find((each) => each.handle === handle);
  const above = hit ? ancestors(hit) : [];
  if (!hit || !above.includes(page) || above.includes(item) || chain.includes(hit)) return undefined;
  const isWide = (each: Item): boolean =>
    !chain.includes(each) && !!each.frame && share(page.frame!, each.frame) > WIDE;
  return item.role === "AXButton" || above.some(isWide) ? hit : undefined;
}

/** Checks that an element can be used: enabled, in sight (it is scrolled to if need be), and not covered. */
export async function probe(desktop: Desktop, app: App, target: TreeRef): Promise<{ tree: AppTree; item: Item }> {
  let tree = await readTree(desktop, app);
  let item = await locate(desktop, tree, target);
  const refuse = (why: string, hint: string): HandrailError =>
    new HandrailError("UI_PRECONDITION_FAILED", `Nothing was done: ${nameOf(item)} ${why}`, { hint });
  if (item.disabled) throw refuse("is disabled", "Do first whatever enables it.");

  // A closed menu's item can be chosen as it is, and a minimized window raised.
  if (item.hidden && !["AXMenuItem", "AXWindow"].includes(item.role)) {
    const scroll = desktop.port.perform({ handle: item.handle, action: "scrollTo", timeoutMs: APP_TIMEOUT_MS });
    const scrolled = await scroll.then(() => true, () => false);
    const isShown = async (): Promise<boolean> =>
      (tree = await readTree(desktop, app)).items.some(({ handle }) => handle === target.handle);
    if (!scrolled || !await poll(isShown, { timeoutMs: SCROLL_MS, everyMs: 50, signal: desktop.context.signal })) {
      throw refuse("is not visible", "Scroll to it, or open the tab, menu or window that holds it.");
    }
    item = await locate(desktop, tree, target);
  }

  const modals = tree.items.filter((other) => isDialog(other) && (other.modal || other.role === "AXSheet"));
  const chain = ancestors(item);
  const isPopup = chain.some(({ role }) => role === "AXMenu");
  const blocker = modals.find((modal) => modal.role !== "AXSheet" || chain.includes(modal.up!));
  if (blocker && !isPopup && !modals.some((modal) => chain.some(({ handle }) => handle === modal.handle))) {
    throw refuse(`is covered by the dialog ${JSON.stringify(blocker.title ?? "")}`, "Answer the dialog first.");
  }
  let cover: Item | undefined;
  // A busy page's first answer may be out of date.
  const isClear = async (): Promise<boolean> => !(cover = await coverOf(desktop, tree, item));
  await poll(isClear, { timeoutMs: COVER_MS, everyMs: 50, signal: desktop.context.signal });
  if (cover) throw refuse(`is covered by ${nameOf(cover)}`, "Close that or scroll clear of it, or click by x and y.");
  return { tree, item };
}
