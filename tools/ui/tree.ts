import { HandrailError, hasCode } from "../../base/errors.ts";
import type { App, Node, TreeRequest } from "../../ffi/desktop.ts";
import { APP_TIMEOUT_MS, type Desktop } from "./desktop.ts";

const DEEPEST = 100;
const MOST_NODES = 4000;
const LONGEST_VALUE = 2000;
/** Their titles follow their contents, so a new title does not make them another element. */
const RETITLED = new Set(["AXApplication", "AXWindow", "AXWebArea", "AXPopUpButton", "AXComboBox", "AXTextArea"]);
/** What tells one row from another. */
const TELLING = new Set(["AXRow", "AXCell", "AXStaticText"]);

/** A node in its place. */
export interface Item extends Node {
  up?: Item;
  children: Item[];
  /** Set by the visual channel. */
  seen?: { source: "tree" | "vision" | "both"; confidence: number; text?: string; disagrees?: boolean };
  /** For one that was seen only in pixels. */
  ref?: string;
}

export interface AppTree {
  app: App;
  root: Item;
  /** In reading order, the root first. */
  items: Item[];
  truncated: boolean;
  incomplete: boolean;
}

export function descendants(item: Item, into: Item[] = []): Item[] {
  into.push(item);
  for (const child of item.children) descendants(child, into);
  return into;
}

/** Itself first. */
export function ancestors(item: Item): Item[] {
  return item.up ? [item, ...ancestors(item.up)] : [item];
}

export function isSecure({ subrole }: Node): boolean {
  return subrole === "AXSecureTextField";
}

export function isDialog({ role, subrole, modal }: Node): boolean {
  return role === "AXSheet" || subrole === "AXDialog" || subrole === "AXSystemDialog" ||
    (role === "AXWindow" && (!!modal || subrole === "AXFileChooser"));
}

/** What has the keyboard. Qt also marks the current tab and the like, so a field comes before those. */
export function focusedIn(items: Item[] = []): Item | undefined {
  const marked = items.filter(({ focused, role }) => focused && role !== "AXWindow");
  return marked.findLast(({ editable }) => editable) ?? marked.at(-1);
}

/** What a person would call it. */
export function labelOf(item: Node): string | undefined {
  return item.title ?? (item.role === "AXStaticText" ? item.value : undefined) ?? item.description ?? item.placeholder;
}

/** A row's texts up to the first with a letter, since a bullet, a number or a button may be the same in another. */
function wordsOf(row: Item): string[] {
  const parts = descendants(row);
  const texts = parts.filter(({ role }) => TELLING.has(role)).flatMap((part) => labelOf(part) ?? []);
  const last = texts.findIndex((text) => /\p{L}/u.test(text));
  return last < 0 ? [...texts, parts.find(({ title }) => title)?.title ?? ""] : texts.slice(0, last + 1);
}

/** What must stay the same for a ref to hold. Lists reuse their rows, so a row's first words count for all in it. */
export function fingerprint(item: Item): string {
  const row = ancestors(item).find(({ role }) => role === "AXRow");
  return JSON.stringify([item.role, item.identifier, RETITLED.has(item.role) ? "" : item.title, row && wordsOf(row)]);
}

/** Puts the app's name into the failure of a call to it. */
export async function answerOf<T>(app: App, call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (cause) {
    if (!hasCode(cause, "UI_HELPER_TIMEOUT")) throw cause;
    throw new HandrailError("UI_HELPER_TIMEOUT", `${app.name} (pid ${app.pid}) does not answer: it is busy or frozen`, {
      hint: "Wait and try again. Screenshots and other apps still work.",
      cause,
    });
  }
}

export async function readTree({ port }: Desktop, app: App, options: Partial<TreeRequest> = {}): Promise<AppTree> {
  const limits = { maxDepth: DEEPEST, maxNodes: MOST_NODES, maxValueLength: LONGEST_VALUE, timeoutMs: APP_TIMEOUT_MS };
  const { nodes, ...state } = await answerOf(
    app,
    port.tree({ pid: app.pid, visibleOnly: true, ...limits, ...options }),
  );
  const placed = nodes.map((node): Item => ({ ...node, value: isSecure(node) ? undefined : node.value, children: [] }));
  for (const item of placed) {
    item.up = placed[item.parent ?? -1];
    item.up?.children.push(item);
  }
  // Some menus pad their titles, to make room for the shortcuts.
  for (const item of placed.filter(({ role }) => role === "AXMenuItem")) item.title = item.title?.trim();
  for (const item of placed.filter(({ role }) => role === "AXButton")) {
    // Some buttons leave their name to the label inside.
    item.title ??= descendants(item).find(({ role }) => role === "AXStaticText")?.title;
  }
  if (placed[0].role === "AXApplication") placed[0].title ??= app.name;
  return { app, root: placed[0], items: descendants(placed[0]), ...state };
}

/** For a call that can do without the tree: nothing if there is no accessibility, or the app has gone. */
export async function treeIfAny(desktop: Desktop, app: App): Promise<AppTree | undefined> {
  try {
    const tree = await readTree(desktop, app);
    return tree.items.length > 1 ? tree : undefined;
  } catch (thrown) {
    if (hasCode(thrown, "UI_ACCESSIBILITY_PERMISSION_REQUIRED", "UI_ELEMENT_STALE", "UI_APP_NOT_RUNNING")) return;
    throw thrown;
  }
}

/** Whether it only holds or separates other elements. */
function isLayout(item: Item): boolean {
  if (!item.up || item.seen?.source === "vision") return false;
  if (item.subrole === "AXTabButton" && !item.frame && !item.hidden) return true;
  if (item.role === "AXSplitter" || item.role === "AXScrollBar") return true;
  if (labelOf(item)?.trim() || item.value?.trim() || item.focused || item.editable) return false;
  if (item.role === "AXGroup") return !item.actions?.includes("press") && !isDialog(item) && !item.identifier;
  return ["AXSplitGroup", "AXStaticText", "AXImage", "AXCell"].includes(item.role) && !item.selected;
}

/** Its children, with those that are only layout replaced by their own. */
export function meaningfulChildren(item: Item): Item[] {
  return item.children.flatMap((child) => isLayout(child) ? meaningfulChildren(child) : [child]);
}

/** How many meaningful elements lie above it. */
export function depthOf(item: Item): number {
  return ancestors(item).slice(1).filter((above) => !isLayout(above)).length;
}

/** The one element's whole value, however long. */
export async function fullValue(desktop: Desktop, app: App, item: Item): Promise<string | undefined> {
  if (!item.valueCut) return item.value;
  return (await readTree(desktop, app, { root: item.handle, maxDepth: 0, maxValueLength: 2 ** 21 })).root.value;
}
