// The desktop port. swift/Sources/Handrail/Desktop/Port.swift mirrors these types, field for field.
// Places are global points from the top left of the main display, and may be negative. On X11 a point is a pixel.
import { Buffer } from "node:buffer";
import { type ErrorBody, HandrailError } from "../base/errors.ts";
import { checked } from "./abi.ts";
import type { Library } from "./library.ts";

const SEND = { parameters: ["buffer", "isize", "buffer", "isize", "buffer"], result: "i32" } as const;

export const DESKTOP_SYMBOLS = {
  handrail_desktop_send: { ...SEND, nonblocking: true },
  handrail_desktop_send_here: { ...SEND, name: "handrail_desktop_send" },
  handrail_desktop_take: { parameters: ["i32", "buffer", "isize", "buffer", "isize"], result: "i32" },
  handrail_edges: { parameters: ["buffer", "isize", "isize", "buffer", "isize"], result: "i32" },
  handrail_erase_strokes: { parameters: ["buffer", "isize", "isize", "u8", "bool", "i32"], result: "i32" },
  handrail_blobs: { parameters: ["buffer", "isize", "isize", "u8", "bool", "i32", "buffer", "isize"], result: "i32" },
} as const;

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Rect extends Point, Size {}

/** Rows from the top with no padding, four bytes a pixel: blue, green, red and one that is ignored. */
export interface Pixels extends Size {
  bytes: Uint8Array;
}

export interface Permissions {
  accessibility: boolean;
  screen: boolean;
  input: boolean;
  /** For whatever is missing: the cause and the remedy, naming the app that needs the grant. */
  problem?: string;
}

export interface Display {
  id: number;
  name: string;
  frame: Rect;
  /** Without the menu bar, the Dock and panels. */
  visibleFrame: Rect;
  /** Pixels to a point. */
  scale: number;
  main: boolean;
}

export interface App {
  pid: number;
  name: string;
  /** On Linux, the window class. */
  bundleId?: string;
  bundlePath?: string;
  executable?: string;
  active: boolean;
  hidden: boolean;
  /** It has no ordinary windows or Dock icon. */
  background: boolean;
}

export interface Window {
  id: number;
  /** 0 if the owner is unknown. */
  pid: number;
  title: string;
  /** With its title bar. */
  frame: Rect;
  /** 0 for ordinary windows, more for menus and panels, less for the wallpaper. */
  layer: number;
  onScreen: boolean;
  /** On X11: it says that it is a dialog, is modal, or belongs to another window. */
  dialog?: boolean;
  /** On X11: its class and its role, which the toolkit chooses and no translation changes. */
  kinds?: string[];
}

export type Action = "press" | "raise" | "confirm" | "cancel" | "increment" | "decrement" | "showMenu" | "scrollTo";

/** One element. Empty strings, and flags that are false, are left out. */
export interface Node {
  /** The same element has the same handle while the library retains it. No handle is ever used for another. */
  handle: number;
  /** The parent's place in the same reply, which comes earlier. Absent for the first node. */
  parent?: number;
  /** AX names on both systems. A password field has the subrole `AXSecureTextField`, and never a value. */
  role: string;
  subrole?: string;
  title?: string;
  description?: string;
  identifier?: string;
  placeholder?: string;
  /** Text, or a number as text. A checkbox has 0, 1 or 2 for mixed. */
  value?: string;
  /** Set when `value` was cut at `maxValueLength`. */
  valueCut?: boolean;
  /** The address or path of the document that a window or web area shows. */
  document?: string;
  frame?: Rect;
  actions?: Action[];
  disabled?: boolean;
  focused?: boolean;
  selected?: boolean;
  expanded?: boolean;
  /** Its value can be set. */
  editable?: boolean;
  modal?: boolean;
  isDefault?: boolean;
  /** Not showing, by its own account. */
  hidden?: boolean;
  /** Children that were not read: out of sight, or beyond a limit. */
  omitted?: number;
  /** For a window, where the system tells. */
  windowId?: number;
}

export interface TreeRequest {
  pid: number;
  /** Where to start. By default, the app. `maxDepth: 0` reads one element afresh. */
  root?: number;
  maxDepth: number;
  maxNodes: number;
  /** Reads only the visible rows and children, and counts the rest in `omitted`. */
  visibleOnly: boolean;
  /** 0 reads no values. */
  maxValueLength: number;
  timeoutMs: number;
}

export interface Tree {
  /** Siblings are in order. */
  nodes: Node[];
  /** A limit or the deadline cut the reading short. */
  truncated: boolean;
  /** The app is still building its tree. */
  incomplete: boolean;
}

export interface Target {
  handle: number;
  timeoutMs: number;
}

export type Modifier = "command" | "shift" | "option" | "control" | "function";

/** The system's own key code or, on X11, a keysym. */
export interface Key {
  code?: number;
  keysym?: number;
}

/** The back end waits `pauseMs` after an event, and after each character of a text. */
export type InputEvent =
  & { pauseMs?: number }
  & (
    | { kind: "move"; at: Point }
    /** `drag` is a move with the button held. `clicks` is 2 in the second half of a double click. */
    | { kind: "down" | "up" | "drag"; at: Point; button: "left" | "right"; clicks: number }
    /** In pixels. Positive is up and left, as a wheel's. */
    | { kind: "scroll"; at: Point; delta: Point }
    /** The modifiers go down before `keyDown`, and up after `keyUp`. */
    | { kind: "keyDown" | "keyUp"; key: Key; modifiers: Modifier[] }
    /** Any script, whatever the layout. It holds no control characters. */
    | { kind: "text"; text: string }
    /** Waits for the app in front to work through its input, where the system can tell. */
    | { kind: "catchUp" }
  );

export type WindowChange = "raise" | "frame" | "minimize" | "restore" | "enterFullScreen" | "exitFullScreen" | "close";

export interface TextRequest extends Pixels {
  /** BCP 47 tags, the likeliest first. Empty leaves the choice to the back end. */
  languages: string[];
  fast: boolean;
  correction: boolean;
  /** Where single lines of text seem to be. A back end that finds text well by itself may ignore this. */
  lines?: Rect[];
}

/** A line of text, with its box in pixels from the top left, and a confidence from 0 to 1. */
export interface TextBlock {
  text: string;
  box: Rect;
  confidence: number;
}

type None = Record<never, never>;

/**
 * Each operation's request and reply. A `bytes` field travels raw. Failures have the contract's codes, chiefly
 * `UI_ELEMENT_STALE`, `UI_HELPER_TIMEOUT`, `UI_AX_ACTION_FAILED` and the three `UI_…_PERMISSION_REQUIRED`.
 */
export interface Operations {
  /** Names the graphical session, before any call that needs one. It connects to nothing yet. */
  open(request: { display?: string; authority?: string; bus?: string }): None;
  /** Prompts the user only with `request`. */
  permissions(request: { request: boolean }): Permissions;
  displays(request: None): Display[];
  apps(request: None): App[];
  /** From front to back. */
  windows(request: None): Window[];
  pointer(request: None): Point;
  tree(request: TreeRequest): Tree;
  /** The app's element at a point or, with none, the one that has its keyboard focus. */
  find(request: { pid: number; at?: Point; timeoutMs: number }): { handle?: number };
  /** The selected text and the caret's line, from 1. Nothing for a password field. */
  selection(request: Target): { text?: string; line?: number };
  /** An action that opens a modal can succeed and never answer. That is `answered: false`, not a failure. */
  perform(request: Target & { action: Action }): { answered: boolean };
  /** Sets the one property that is given. */
  set(request: Target & { text?: string; number?: number; focused?: boolean; selected?: boolean }): None;
  /** Asks for the app to come to the front. The caller checks that it did. */
  activate(request: { pid: number }): None;
  /** `raise` also gives it the focus. `frame` comes with the change of that name. */
  changeWindow(request: { id: number; pid: number; change: WindowChange; frame?: Rect }): None;
  /** Posts globally, or to one process where the system can. */
  post(request: { events: InputEvent[]; pid?: number; windowId?: number }): None;
  /** The key code of each character that the current layout types with no modifier. Empty on X11. */
  keyboardLayout(request: None): Record<string, number>;
  /** `area` lies on one display, at full resolution. With `windowId`, it is that window's frame. */
  capture(request: { area: Rect; displayId: number; windowId?: number; cursor: boolean; timeoutMs: number }): Pixels & {
    /** Whether the picture holds that window alone, rather than whatever the screen shows there. */
    isolated: boolean;
  };
  /** Scales to `size`, then encodes. */
  encode(request: Pixels & { size: Size; format: "png" | "jpeg"; quality: number }): { bytes: Uint8Array };
  /** Loads what `recognize` will need, so that the caller can find the lines meanwhile. */
  prepareText(request: { languages: string[] }): None;
  /** Needs no display and no permission. */
  recognize(request: TextRequest): TextBlock[];
  readClipboard(request: None): { text?: string; types: string[]; changeCount: number };
  writeClipboard(request: { text: string }): { changeCount: number };
}

export type DesktopPort = {
  [Name in keyof Operations]: (request: Parameters<Operations[Name]>[0]) => Promise<ReturnType<Operations[Name]>>;
};

/** These run on the calling thread, which under `deno run` is the main one. macOS traps on some of them elsewhere. */
const ON_MAIN_THREAD = new Set<keyof Operations>(
  Deno.build.os === "darwin" ? ["open", "keyboardLayout", "readClipboard", "writeClipboard"] : ["open"],
);

/** The garbage collector does not know that another thread is using these buffers. */
const inUse = new Set<unknown[]>();

async function send(library: Library, name: keyof Operations, request: { bytes?: Uint8Array }): Promise<unknown> {
  const { bytes = new Uint8Array(), ...fields } = request;
  const wellFormed = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.toWellFormed() : value;
  const text = new TextEncoder().encode(`${name}\0${JSON.stringify(fields, wellFormed)}`);
  const sizes = new Float64Array(2);
  const held = [text, BigInt(text.length), bytes as Uint8Array<ArrayBuffer>, BigInt(bytes.length), sizes] as const;
  const hold = [held];
  inUse.add(hold);
  const sent = ON_MAIN_THREAD.has(name)
    ? library.handrail_desktop_send_here(...held)
    : await library.handrail_desktop_send(...held);
  inUse.delete(hold);
  const ticket = checked(sent, "use the desktop");
  const [json, raw] = [Buffer.allocUnsafeSlow(sizes[0]), Buffer.allocUnsafeSlow(sizes[1])];
  checked(library.handrail_desktop_take(ticket, json, BigInt(json.length), raw, BigInt(raw.length)), "use the desktop");
  const { result, failure }: { result: object; failure?: ErrorBody } = JSON.parse(json.toString());
  if (failure) throw HandrailError.fromJSON(failure);
  return raw.length > 0 ? { ...result, bytes: raw } : result;
}

export function desktopPort(library: Library): DesktopPort {
  return new Proxy({} as DesktopPort, {
    get: (_port, name) =>
      typeof name === "string" && name !== "then"
        ? (request: object) => send(library, name as keyof Operations, request)
        : undefined,
  });
}
