// Some toolkits start text right at the border of its field or list.
import type { Rect } from "../../../ffi/desktop.ts";
import { type Blob, blobsOf, type Edges, withoutUprights } from "../../../ffi/shapes.ts";
import { area } from "../geometry.ts";

/** A line is read with this many pixels around it. */
export const LINE_MARGIN = 2;
/** No letter of ordinary text is this high. */
const BORDER_HEIGHT = 22;

/** Whether an upright stroke runs down column `x` beside `box` and beyond, but for where letters touch it. */
function hasBorder({ width, strength }: Edges, least: number, x: number, box: Rect): boolean {
  const rows = box.height + 4;
  let drawn = 0;
  for (let row = 0; row < rows; row++) if (strength[(box.y - 2 + row) * width + x] >= least) drawn++;
  return drawn > 0.75 * rows;
}

/** Letters that touch the border on their left, and so are one blob with it. */
export function lettersAtBorders(edges: Edges, least: number, unit: number): Blob[] {
  return blobsOf(withoutUprights(edges, least, BORDER_HEIGHT * unit), "edges", least, 7 * unit).filter((blob) =>
    blob.height <= 18 * unit && blob.width >= 5 * unit && blob.count > 0.35 * area(blob) &&
    hasBorder(edges, least, blob.x - 1, blob)
  );
}

/** Narrows a line until its margin leaves out the border on its left, which would be read as a letter. */
export function clearOfBorder(edges: Edges, least: number, line: Rect): Rect {
  for (let cut = LINE_MARGIN; cut > 0; cut--) {
    if (!hasBorder(edges, least, line.x + cut - LINE_MARGIN - 1, line)) continue;
    return { ...line, x: line.x + cut, width: line.width - cut };
  }
  return line;
}
