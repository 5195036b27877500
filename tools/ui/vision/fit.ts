// A detector sees what a wide or blank thing is, but not where it ends, and may find it in pieces. Its face shows that.
import type { Rect } from "../../../ffi/desktop.ts";
import { area, centre, holds, overlap, share, union } from "../geometry.ts";
import type { Thing } from "./detector.ts";

const PANE = /^AX(TextArea|List)$/;
const FIELD = /^AX(TextField|ComboBox|PopUpButton)$/;

const isRoomy = ({ role }: Thing): boolean => PANE.test(role) || FIELD.test(role);

/** The smallest face that a thing lies on, unless that is the ground of other controls too. */
function faceOf(thing: Thing, faces: Rect[], things: Thing[]): Rect | undefined {
  const { role, box } = thing;
  const [face] = faces.filter((face) => holds(face, centre(box)) && share(box, face) > 0.55).sort((a, b) =>
    area(a) - area(b)
  );
  if (!face || (FIELD.test(role) && face.height > 1.4 * box.height)) return undefined;
  const family = PANE.test(role) ? PANE : FIELD;
  const others = things.filter((other) => !family.test(other.role) && holds(face, centre(other.box)));
  // A field may hold one button, such as the one that clears it.
  return others.length <= (family === FIELD ? 1 : 0) ? face : undefined;
}

function isPieceOf(a: Thing, b: Thing): boolean {
  const both = overlap(a.box, b.box);
  if (!both) return false;
  if (!isRoomy(b)) return a.role === "AXSlider" && b.role === "AXSlider" && area(both) > 0.15 * area(a.box);
  if (PANE.test(a.role) && PANE.test(b.role)) return area(both) > 0.15 * Math.min(area(a.box), area(b.box));
  if (PANE.test(a.role) || PANE.test(b.role)) return false;
  const isLevel = both.height > 0.7 * Math.max(a.box.height, b.box.height);
  return share(a.box, b.box) > 0.6 ||
    (FIELD.test(a.role) && FIELD.test(b.role) && isLevel && both.width > both.height / 2);
}

/** Stretches fields and panes over their faces, joins their pieces and those of sliders, and keeps each thing within `whole`. */
export function fitted(things: Thing[], faces: Rect[], whole: Rect): Thing[] {
  const kept: Thing[] = [];
  for (const found of things.toSorted((a, b) => area(b.box) - area(a.box))) {
    const face = isRoomy(found) ? faceOf(found, faces, things) : undefined;
    const box = overlap(face && PANE.test(found.role) ? face : union(face ?? found.box, found.box), whole);
    if (!box) continue;
    const thing = { ...found, box };
    const larger = kept.find((other) => isPieceOf(thing, other));
    if (larger) larger.box = union(larger.box, thing.box);
    else kept.push(thing);
  }
  return kept;
}
