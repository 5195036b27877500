// Joins the controls that a detector finds with the lines of text in the same picture.
import type { Pixels, Rect } from "../../../ffi/desktop.ts";
import { area, atOrigin, grow, overlap, share, subtract, union } from "../geometry.ts";
import { fitted } from "./fit.ts";
import { findLayout } from "./layout.ts";
import { inReadingOrder } from "./text.ts";

/** A window whose interface has `unit` pixels to a point. */
export interface Picture {
  pixels: Pixels;
  unit: number;
}

/** A control or a list, in a picture's pixels. */
export interface Thing {
  role: string;
  box: Rect;
  confidence: number;
}

export type Detector = (picture: Picture) => Promise<Thing[]>;

/** A thing, a part of a list or a piece of plain text, with the lines of text that name it or that it holds. */
export interface Detection extends Thing {
  lines: Rect[];
}

const PLAIN_CONFIDENCE = 0.8;
/** These end in arrows or signs, which are not their text. */
const WITH_SIGNS = /^AX(PopUpButton|ComboBox|Incrementor)$/;
const CHOICE = /^AX(CheckBox|RadioButton)$/;
/** The least room that a choice's mark takes between two labels. */
const MARK_WIDTH = 16;

const rowsOf = (lines: Rect[]): Rect[][] =>
  inReadingOrder(lines.map((box) => ({ box }))).map((row) => row.map(({ box }) => box));

/** Takes a control's text out of `free`. Close labels, as in a menu bar, are found as one line, which is cut. */
function takeLines(free: Set<Rect>, { role, box }: Thing, unit: number): Rect[] {
  const own = [];
  for (const line of [...free]) {
    const part = overlap(line, box);
    if (!part || part.height < 0.6 * line.height || part.width < Math.min(line.width, 6 * unit)) continue;
    const isWhole = line.width - part.width < 6 * unit;
    const piece = isWhole ? line : { ...line, x: part.x, width: part.width };
    free.delete(line);
    for (const rest of subtract(line, piece)) if (rest.width >= 6 * unit) free.add(rest);
    const isSign = WITH_SIGNS.test(role) && piece.width <= 18 * unit && piece.x > box.x + box.width / 2;
    if (!isSign) own.push(piece);
  }
  return rowsOf(own).flat();
}

/** Choices side by side may be found as one, whose middle is on the wrong one. A choice ends where its label does. */
function withOneLabel(thing: Thing, lines: Rect[], unit: number): Thing {
  if (!CHOICE.test(thing.role)) return thing;
  const { box } = thing;
  const [row = []] = rowsOf(lines.filter((line) => share(line, box) > 0.5 && line.width > line.height));
  const last = row.find(({ x, width }, index) => row[index + 1]?.x - x - width > MARK_WIDTH * unit);
  return last ? { ...thing, box: { ...box, width: last.x + last.width - box.x } } : thing;
}

/** A row with one run of words is one item. With more, each is a cell. */
function itemsOf(free: Set<Rect>, { box, confidence }: Thing, unit: number): Detection[] {
  const inside = [...free].filter((line) => share(line, box) > 0.7);
  for (const line of inside) free.delete(line);
  return rowsOf(inside).flatMap((lines) => {
    const isTable = lines.filter(({ width, height }) => width > 1.5 * height + 2 * unit).length > 1;
    if (isTable) return lines.map((line) => ({ role: "AXCell", box: grow(line, 2 * unit), confidence, lines: [line] }));
    return [{ role: "AXRow", box: grow(lines.reduce(union), 2 * unit), confidence, lines }];
  });
}

export async function detect(pixels: Pixels, detector: Detector): Promise<Detection[]> {
  const { unit, boxes, lines } = findLayout(pixels);
  const things = fitted(await detector({ pixels, unit }), boxes, atOrigin(pixels)).map((thing) =>
    withOneLabel(thing, lines, unit)
  );
  const free = new Set(lines);
  const found = things.sort((a, b) => area(a.box) - area(b.box)).flatMap((thing): Detection[] =>
    thing.role === "AXList"
      ? [{ ...thing, lines: [] }, ...itemsOf(free, thing, unit)]
      : [{ ...thing, lines: takeLines(free, thing, unit) }]
  );
  return [
    ...found,
    ...[...free].map((box) => ({ role: "AXStaticText", box, confidence: PLAIN_CONFIDENCE, lines: [box] })),
  ];
}
