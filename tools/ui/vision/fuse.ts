import type { Rect, Window } from "../../../ffi/desktop.ts";
import { shoot, viewOf } from "../capture.ts";
import type { Desktop } from "../desktop.ts";
import { area, atOrigin, centre, holds, project, share } from "../geometry.ts";
import { windowOf } from "../resolve.ts";
import { ancestors, type AppTree, descendants, isSecure, type Item } from "../tree.ts";
import { lookOf } from "./refs.ts";
import { see, type Sighting } from "./see.ts";
import { disagrees, shownText } from "./text.ts";

const MOST_WINDOWS = 4;
/** How sure the tree is taken to be of an element that the pixels do not bear out. */
const TREE_ALONE = 0.8;
/** A reading must be this sure to contradict the tree. */
const SURE_READING = 0.8;
/** These say nothing of what lies in them: a canvas is one. */
const CONTAINERS = /^AX(Application|Window|Sheet|Group|ScrollArea|SplitGroup|WebArea|Image|TabGroup|Toolbar|Unknown)$/;
const LISTS = /^AX(List|Table|Outline)$/;

/** The element that a sighting is of: the one that it overlaps best, or a larger one that it is part of. */
function counterpart(box: Rect, role: string, items: Item[]): Item | undefined {
  const fit = ({ frame }: Item): number => share(box, frame!) * share(frame!, box);
  const near = items.filter((item) =>
    item.frame && !CONTAINERS.test(item.role) && (holds(item.frame, centre(box)) || share(item.frame, box) > 0.7) &&
    (role === "AXList" || !LISTS.test(item.role))
  );
  return near.sort((a, b) => fit(b) - fit(a))[0];
}

function align(item: Item, { text, textConfidence = 0, confidence }: Sighting, isWhole: boolean): void {
  const claimed = item.role === "AXTextArea" ? undefined : shownText(item);
  // An icon's title is drawn nowhere, and what OCR makes of an icon is short.
  const isWords = !!text && textConfidence >= SURE_READING && (text.length > 2 || /^\d+$/.test(text));
  const differs = isWhole && isWords && !!claimed && disagrees(claimed, text);
  const both = Math.round(100 * (1 - (1 - TREE_ALONE) * (1 - confidence))) / 100;
  item.seen = { source: "both", confidence: differs ? 0.5 : both, text, disagrees: differs };
  if (isWords && !item.title && !item.value && !isSecure(item) && item.children.length === 0) item.description ??= text;
}

async function fuseWindow(desktop: Desktop, tree: AppTree, window: Window, windows: Window[]): Promise<void> {
  const { app: { pid }, root } = tree;
  const view = await viewOf(desktop, { window_id: window.id });
  const { pixels, covered } = await shoot(desktop, view);
  let top = root.children.find((item) => windowOf(item, pid, windows)?.id === window.id);
  // A menu is a window of its own on the screen, but not in the tree.
  const items = top
    ? descendants(top)
    : tree.items.filter((item) => ancestors(item).some(({ role }) => /^AXMenu/.test(role)));
  const { runtime, signal } = desktop.context;
  const { finders } = await import("./model.ts");
  const placed = (await see(desktop.port, pixels, (picture) => runtime.shared(finders).run(picture, signal)))
    .map((sighting) => ({ ...sighting, box: project(sighting.box, atOrigin(pixels), view.area) }))
    .filter(({ box }) => !covered.some((part) => share(box, part) > 0.3))
    .map((sighting) => ({ ...sighting, item: counterpart(sighting.box, sighting.role, items) }))
    .sort((a, b) => Math.round((centre(a.box).y - centre(b.box).y) / 16) || a.box.x - b.box.x);
  for (const { item, ...sighting } of placed) {
    if (item) {
      const isWhole = placed.filter((other) => other.item === item).length === 1 &&
        area(item.frame!) > area(sighting.box) / 2;
      align(item, sighting, isWhole);
      continue;
    }
    const { role, box, text, confidence } = sighting;
    if (!top) {
      top = {
        handle: 0,
        role: "AXWindow",
        title: window.title,
        frame: window.frame,
        windowId: window.id,
        up: root,
        children: [],
      };
      const corner = { ...atOrigin(window.frame), height: 1 };
      top.ref = desktop.memory.refFor({
        pid,
        windowId: window.id,
        box: corner,
        role: "AXWindow",
        look: new Uint8Array(),
      });
      top.seen = { source: "vision", confidence: 1 };
      root.children.push(top);
    }
    const isField = /^AX(TextField|TextArea|ComboBox|Incrementor)$/.test(role);
    const local = { ...box, x: box.x - window.frame.x, y: box.y - window.frame.y };
    const look = lookOf(pixels, view.area, role, box);
    top.children.push({
      ...{ handle: 0, role, frame: box, up: top, children: [], [isField ? "value" : "title"]: text },
      ref: desktop.memory.refFor({
        pid,
        windowId: window.id,
        box: local,
        role,
        title: isField ? undefined : text,
        look,
      }),
      actions: ["press"],
      seen: { source: "vision", confidence },
    });
  }
}

/** Looks at the app's windows, marks each element of the tree with its source, and adds those that only pixels show. */
export async function fuse(desktop: Desktop, tree: AppTree, windowId?: number): Promise<void> {
  for (const item of tree.items) item.seen = { source: "tree", confidence: TREE_ALONE };
  const windows = await desktop.port.windows({});
  const own = windows.filter(({ id, pid, onScreen }) => pid === tree.app.pid && onScreen && id === (windowId ?? id));
  for (const window of own.slice(0, MOST_WINDOWS)) await fuseWindow(desktop, tree, window, windows);
}
