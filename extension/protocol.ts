/** What the native host, the extension's worker and the page script say to each other. */
import { loopbackKind } from "../base/loopback.ts";

export const HOST_NAME = "dev.handrail.chrome";
/** Raised when the worker or the manifest changes, since a browser runs the old one until the extension is reloaded. */
export const PROTOCOL = 3;
/** The id of the network rule that holds back new tabs. */
export const NEW_TABS_RULE = 1;
/** The id of the network rule that seals pages against opening windows. */
export const SEAL_RULE = 3;
/** The function by which a page sends a `WindowCall`. */
export const POPUP_BINDING = "handrailPopup";
/** The function by which the host hands a page `WindowNews`. */
export const POPUP_RECEIVER = "handrailPopupNews";
/** The function by which a page says that an input event left work for a moment later. */
export const DEFERRED_BINDING = "handrailDeferred";

export const PDF_TYPE = /^(application|text)\/pdf\b/i;

/** A call of the `chrome` API, such as `tabs.query`. */
export interface RelayCall {
  id: number;
  path: string;
  args: unknown[];
}

/** Chrome takes at most 1 MB at a time from a host, so a longer call comes as pieces of its JSON. */
export type ToWorker = RelayCall | { piece: string; last: boolean };
export type FromWorker = { id: number; result?: unknown; error?: string } | { event: string; args: unknown[] };

export interface Greeting {
  protocol: number;
  version: string;
  userAgent: string;
}

/** How a page names another window: by a number of its own choosing for one that it opened, or as its opener. */
export type Handle = number | "opener";

/** A call of a function in a window of the same origin, or with no `args`, an assignment. */
export interface Reach {
  path: string[];
  args?: unknown[];
  value?: unknown;
}

/** What a page asks of another window. With no `to`, that is a new one with no opener, or for `close`, its own. */
export interface WindowCall {
  to?: Handle;
  go?: string;
  name?: string;
  post?: { data: unknown; targetOrigin: string };
  reach?: Reach;
  close?: true;
}

/** What a page is told of another window. */
export interface WindowNews {
  from: Handle;
  go?: string;
  message?: { data: unknown; origin: string };
  reach?: Reach;
  /** Its address, or null for one of another origin. */
  href?: string | null;
  closed?: true;
}

/** What a popup knows from the start: its name, and its opener's address. */
export interface Opening {
  name: string;
  href: string;
}

export interface Target {
  ref?: string;
  selector?: string;
}

export interface Point {
  x: number;
  y: number;
}

type Modifiers = Record<"altKey" | "ctrlKey" | "metaKey" | "shiftKey", boolean>;

export interface Line {
  depth: number;
  text: string;
  onScreen?: boolean;
  /** The number of the frame whose outline belongs under this line. */
  frame?: number;
}

/** `fresh` folds long lists, `again` also keeps the rows shown or changed since then, and `whole` folds nothing. */
export type Extent = "fresh" | "again" | "whole";

/** How a field takes its value: it already has, by inserted text, by the Delete key, or by a click. */
export type Entry = "done" | "insert" | "delete" | "click";

/** The page script. It runs in a world of its own in each frame, where the page's scripts cannot reach it. */
export interface PageApi {
  ping(params: object): void;
  /** Throws if the page's origin is one of Handrail's own, for a page whose load the guard did not see. */
  checkOrigin(params: object): Promise<void>;
  /** Resolves once the tasks that an action queued have run. */
  flush(params: object): Promise<void>;
  outline(params: { extent: Extent; prefix: string; nextRef: number }): {
    lines: Line[];
    nextRef: number;
    title: string;
  };
  inventory(params: { maxText: number; maxElements: number }): object;
  /** Makes the target the subject of the calls below. */
  choose(params: Target): { tag: string; type?: string };
  /** Chooses the target, brings it into view and returns a point on it. With `guard`, a press elsewhere is dropped. */
  aim(params: Target & { guard?: boolean }): Point & { tag: string; type?: string };
  /** Moves a point from a child frame's coordinates to this one's. With `check`, nothing may cover it. */
  through(params: Point & { frame: number; check: boolean }): Point;
  /** Ends the guard, and says whether the press reached the subject. */
  landed(params: object): boolean;
  /** While on, input leaves the page without the activation that opening a window takes. */
  withhold(params: { on: boolean }): void;
  /** Presses a key by events that are not trusted, and enters its `text` unless the page cancels them. */
  imitateKey(params: { key?: string; code?: string; keyCode?: number; text?: string } & Modifiers): void;
  focus(params: Target): void;
  /** The number of the child frame that has the focus, if one has. */
  focusedFrame(params: object): number | undefined;
  enter(params: Target & { value: string; secret: boolean; slot: number }): { entry: Entry; password: boolean };
  /**
   * Enters fields from `slot` on, for as long as they are plain inputs that are ready, and says which were passwords.
   * It spares the page being drawn again after each.
   */
  enterPlain(params: { fields: (Target & { value: string })[]; slot: number }): Promise<boolean[]>;
  /** Throws unless the field holds its value. False if it has left the page. */
  verify(params: { slot: number; commit: boolean }): boolean;
  /** False if the subject has no form. */
  submit(params: object): boolean;
  scroll(params: Target & { dx?: number; dy?: number }): Point;
  /** The target's box in the viewport, after scrolling to it. */
  box(params: Target): Point & { width: number; height: number };
  attach(params: { files: { name: string; type: string; base64: string }[] }): string[];
  shows(params: Target & { text?: string }): boolean;
  /** What the password fields hold, and whether a named secret was typed here. */
  secrets(params: object): { passwords: string[]; named: boolean };
}

export interface PageFault {
  code: `CHROME_${Uppercase<string>}` | "POLICY_DENIED" | "INVALID_ARGUMENT";
  message: string;
  /** The page may yet change so that the call works. */
  passing?: boolean;
}

/** Handrail's own servers put this header on every page. */
export const SURFACE_HEADER = "x-handrail-surface";

/** The second line of defence for Handrail's own pages, for those that loaded before a tab was watched. */
export function isOwnPage(url: string, title: string): boolean {
  return title === "Handrail Console" || title.endsWith(" · Handrail") ||
    (loopbackKind(url) !== undefined && title.includes("Handrail Console"));
}

export const OWN_PAGE = "This is one of Handrail's own pages, which only the user may see or operate";
