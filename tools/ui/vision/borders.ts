// Some toolkits start text right at the border of its field or list, or let it touch the edge of its band.
import type { Rect } from "../../../ffi/desktop.ts";
import { type Blob, blobsOf, type Edges, withoutStrokes } from "../../../ffi/shapes.ts";
import { area } from "../geometry.ts";

/** A line is read with this many pixels around it. */
export const LINE_MARGIN = 2;
/** No letter of ordinary text is this high, and no word has a stroke this wide. */
const [BORDER_HEIGHT, BORDER_WIDTH] = [22, 100];

/** Whether an upright stroke runs down column `x` beside `box` and beyond, but for where letters touch it. */
function hasBorder({ width, strength }: Edges, least: number, x: number, box: Rect): boolean {
  const rows = box.height + 4;
  let drawn = 0;
  for (let row = 0; row < rows; row++) if (strength[(box.y - 2 + row) * width + x] >= least) drawn++;
  return drawn > 0.75 * rows;
}

/** Whether a level stroke runs along row `y` for all of `box` and beyond, but for where letters touch it. */
function hasRule({ width, strength }: Edges, least: number, y: number, box: Rect): boolean {
  const row = strength.subarray(y * width + box.x - 4, y * width + box.x + box.width + 4);
  return y >= 0 && row.filter((level) => level >= least).length > 0.8 * (box.width + 8);
}

/** Letters that touch a border on their left, above or below, and so are one blob with it. */
export function lettersAtBorders(edges: Edges, least: number, unit: number): Blob[] {
  const freed = withoutStrokes(edges, least, BORDER_HEIGHT * unit, BORDER_WIDTH * unit);
  return blobsOf(freed, "edges", least, 7 * unit).filter((blob) =>
    blob.height <= 18 * unit && blob.width >= 5 * unit && blob.count > 0.35 * area(blob) &&
    (hasBorder(edges, least, blob.x - 1, blob) ||
      [blob.y - 2, blob.y + blob.height].some((y) => hasRule(edges, least, y, blob)))
  );
}

/** Narrows a line until its margin leaves out the border on its left, which would be read as a letter. */
export function clearOfBorder(edges: Edges, least: number, found: Rect): Rect {
  // What lies past the foot of its band would be taken for its paper.
  const foot = found.y + found.height;
  const line = hasRule(edges, least, foot, found) && found.height > 8 ? { ...found, height: found.height - 1 } : found;
  for (let cut = LINE_MARGIN; cut > 0; cut--) {
    if (!hasBorder(edges, least, line.x + cut - LINE_MARGIN - 1, line)) continue;
    return { ...line, x: line.x + cut, width: line.width - cut };
  }
  return line;
}
