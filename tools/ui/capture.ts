import { HandrailError } from "../../base/errors.ts";
import type { Display, Pixels, Point, Rect, Size, Window } from "../../ffi/desktop.ts";
import type { Image } from "../kit/tool.ts";
import { findApp, frontWindow, maySee, ownerOf, requireApp, type Scene, sceneOf } from "./access.ts";
import type { Desktop } from "./desktop.ts";
import { area, atOrigin, overlap, project, share, subtract, union } from "./geometry.ts";
import { drawMarker, fill } from "./pixels.ts";
import type { Capture } from "./schema.ts";

const CAPTURE_MS = 8000;
const LONGEST_SIDE = 1600;
const QUALITY = 0.78;
const BLANK = 128;
const MARKER_RADIUS = 10;

/** A part of the screen that the call may see. */
export interface View {
  kind: "display" | "window" | "region";
  area: Rect;
  displays: Display[];
  window?: Window;
}

export interface Shot {
  pixels: Pixels;
  /** The apps that were blanked out. */
  withheld: string[];
  /** For a window: the parts where others lie over it. */
  covered: Rect[];
}

export function displayById(displays: Display[], id?: number): Display {
  const display = displays.find((display) => id === undefined ? display.main : display.id === id);
  if (display) return display;
  throw new HandrailError("UI_DISPLAY_NOT_FOUND", `There is no display ${id ?? "at all"}`, {
    hint: `The displays are: ${displays.map(({ id }) => id).join(", ")}.`,
  });
}

export function windowById({ windows }: Pick<Scene, "windows">, id: number): Window {
  const window = windows.find((window) => window.id === id);
  if (window) return window;
  throw new HandrailError("UI_WINDOW_NOT_FOUND", `There is no window ${id}`, { hint: "ui_window_list lists them." });
}

/** Makes a place that is local to a display global. */
export function fromDisplay<Place extends Point>(place: Place, displays: Display[], id?: number): Place {
  const { x, y } = id === undefined ? { x: 0, y: 0 } : displayById(displays, id).frame;
  return { ...place, x: place.x + x, y: place.y + y };
}

/** Decides what to capture, and requires the app that it is chiefly of. `pid` supplies a window that is not named. */
export async function viewOf(desktop: Desktop, args: Capture, pid?: number): Promise<View> {
  const kind = args.target ?? (args.window_id !== undefined ? "window" : args.region ? "region" : "display");
  const [scene, all] = await Promise.all([sceneOf(desktop), desktop.port.displays({})]);
  let window: Window | undefined;
  let wanted: Rect;
  if (kind === "window") {
    window = args.window_id === undefined
      ? frontWindow(scene, findApp(scene, pid).pid)
      : windowById(scene, args.window_id);
    if (!window?.onScreen) {
      throw new HandrailError("UI_WINDOW_NOT_FOUND", "The window is not on the screen", {
        hint: "Restore it with ui_window_action.",
      });
    }
    await requireApp(desktop, scene, ownerOf(scene, window), false);
    wanted = window.frame;
  } else if (kind === "region") {
    if (!args.region) throw new HandrailError("UI_INVALID_INPUT", "The target `region` needs a region");
    wanted = project(fromDisplay(args.region, all, args.display_id), atOrigin(args.region), atOrigin(args.region));
  } else {
    const own = pid === undefined || args.display_id !== undefined ? undefined : frontWindow(scene, pid);
    wanted = (all.find(({ frame }) => own && share(own.frame, frame) > 0.5) ?? displayById(all, args.display_id)).frame;
  }
  const displays = all.filter(({ frame }) => overlap(frame, wanted));
  if (displays.length === 0) throw new HandrailError("UI_REGION_OUTSIDE_DISPLAYS", "The area lies on no display");
  const view = { kind, displays, window, area: displays.map(({ frame }) => overlap(frame, wanted)!).reduce(union) };

  // A picture with every app blanked out would be of no use, so the foremost is asked for.
  const shown = scene.windows.filter((each) => each.onScreen && each.layer === 0 && overlap(each.frame, view.area));
  const owners = shown.map((each) => ownerOf(scene, each));
  if (!window && !owners.some((app) => maySee(desktop, scene, app))) {
    await requireApp(desktop, scene, owners[0] ?? ownerOf(scene), false);
  }
  return view;
}

/** Joins the displays' parts at the finest of their scales. */
async function grab({ port }: Desktop, view: View, cursor: boolean): Promise<Pixels & { isolated: boolean }> {
  const { displays, window } = view;
  const request = { cursor, timeoutMs: CAPTURE_MS };
  if (displays.length === 1) {
    const windowId = window && area(window.frame) === area(view.area) ? window.id : undefined;
    return port.capture({ ...request, area: view.area, displayId: displays[0].id, windowId });
  }
  const scale = Math.max(...displays.map(({ scale }) => scale));
  const size = { width: Math.round(view.area.width * scale), height: Math.round(view.area.height * scale) };
  const joined = new Uint32Array(size.width * size.height);
  for (const { id, frame } of displays) {
    const place = overlap(frame, view.area)!;
    const part = await port.capture({ ...request, area: place, displayId: id });
    const source = new Uint32Array(part.bytes.buffer, part.bytes.byteOffset, part.width * part.height);
    const to = overlap(project(place, view.area, atOrigin(size)), atOrigin(size))!;
    for (let y = 0; y < to.height; y++) {
      const [from, start] = [Math.floor(y * part.height / to.height) * part.width, (to.y + y) * size.width + to.x];
      for (let x = 0; x < to.width; x++) joined[start + x] = source[from + Math.floor(x * part.width / to.width)];
    }
  }
  return { ...size, bytes: new Uint8Array(joined.buffer), isolated: false };
}

/** Captures at full resolution, and blanks out every app that the call may not see. */
export async function shoot(desktop: Desktop, view: View, cursor = false): Promise<Shot> {
  const before = await sceneOf(desktop);
  const { isolated, ...pixels } = await grab(desktop, view, cursor);
  if (isolated) return { pixels, withheld: [], covered: [] };
  const withheld = new Set<string>();
  // A window may open or move during the capture.
  for (const scene of [before, await sceneOf(desktop)]) {
    const over: Rect[] = [];
    for (const window of scene.windows.filter(({ onScreen, frame }) => onScreen && overlap(frame, view.area))) {
      const app = ownerOf(scene, window);
      if (maySee(desktop, scene, app)) {
        over.push(window.frame);
        continue;
      }
      const visible = [overlap(window.frame, view.area)!];
      for (const part of over.reduce((parts, hole) => parts.flatMap((part) => subtract(part, hole)), visible)) {
        fill(pixels, project(part, view.area, atOrigin(pixels)), BLANK);
        withheld.add(app.name);
      }
    }
  }
  const above = before.windows.slice(0, Math.max(0, before.windows.findIndex(({ id }) => id === view.window?.id)));
  const covered = above.flatMap(({ onScreen, frame }) => onScreen && overlap(frame, view.area) || []);
  return { pixels, withheld: [...withheld], covered };
}

export function targetOf({ kind, area, displays, window }: View): object {
  return { kind, displayId: displays[0].id, windowId: window?.id, ...area };
}

export function fittedSize({ width, height }: Size, args: Capture): Size {
  const scale = Math.min(1, (args.max_width ?? LONGEST_SIDE) / width, (args.max_height ?? LONGEST_SIDE) / height);
  return { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
}

export interface Screenshot extends Size {
  mimeType: string;
  imageId: string;
  target: object;
  withheld?: string[];
  partlyCovered?: boolean;
  images: Image[];
}

/** Encodes a shot for the caller, and remembers where it lay. It uses up the shot's pixels. */
export async function present(desktop: Desktop, view: View, shot: Shot, args: Capture): Promise<Screenshot> {
  const { pixels, withheld, covered } = shot;
  const { format = "jpeg", quality = QUALITY } = args;
  const size = fittedSize(pixels, args);
  const cursor = desktop.shared.cursor;
  if (cursor && isCursorShowing(desktop) && args.show_virtual_cursor !== false) {
    const at = project({ ...cursor, width: 1, height: 1 }, view.area, atOrigin(pixels));
    drawMarker(pixels, at, Math.round(MARKER_RADIUS * pixels.width / size.width));
  }
  const { bytes: data } = await desktop.port.encode({ ...pixels, size, format, quality });
  // Freed now, the memory serves the next capture, which then neither faults in new pages nor starts a collection.
  (pixels.bytes.buffer as ArrayBuffer).transfer(0);
  const mimeType = `image/${format}`;
  return {
    mimeType,
    ...size,
    imageId: desktop.memory.addPicture({ ...size, area: view.area, window: view.window }),
    target: targetOf(view),
    withheld: withheld.length > 0 ? withheld : undefined,
    partlyCovered: covered.length > 0 || undefined,
    images: [{ data, mimeType }],
  };
}

export function isCursorShowing({ shared: { cursor } }: Desktop): boolean {
  return !!cursor?.visible && (cursor.autoHideMs === 0 || Date.now() < cursor.movedAt + cursor.autoHideMs);
}

/** The place on the screen of a pixel in a picture. If its window has moved since, the place has moved with it. */
export async function fromPicture(desktop: Desktop, imageId: string, pixel: Point): Promise<Point> {
  const { area, window, width, height } = desktop.memory.picture(imageId);
  if (pixel.x < 0 || pixel.y < 0 || pixel.x >= width || pixel.y >= height) {
    throw new HandrailError("UI_INVALID_INPUT", `${pixel.x},${pixel.y} is outside the ${width} by ${height} picture`);
  }
  const then = window?.frame ?? area;
  const now = window ? windowById({ windows: await desktop.port.windows({}) }, window.id).frame : area;
  if (now.width !== then.width || now.height !== then.height) {
    throw new HandrailError("UI_OBSERVATION_STALE", "The window has been resized", { hint: "Take a new screenshot." });
  }
  return {
    x: Math.floor(area.x + now.x - then.x + (pixel.x + 0.5) * area.width / width),
    y: Math.floor(area.y + now.y - then.y + (pixel.y + 0.5) * area.height / height),
  };
}
