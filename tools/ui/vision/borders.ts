// Some toolkits start text right at the border of its field or list.
import type { Rect } from "../../../ffi/desktop.ts";
import { area } from "../geometry.ts";
import { type Blob, blobsOf, type Edges } from "./blobs.ts";

/** A line is read with this many pixels around it. */
export const LINE_MARGIN = 2;
/** No letter of ordinary text is this high. */
const BORDER_HEIGHT = 22;

/** A copy without the upright strokes of at least `length`. Each crosses one of the rows that are searched. */
function withoutUprights({ width, height, strength: all }: Edges, least: number, length: number): Edges {
  const strength = all.slice();
  for (let y = 0; y < height; y += length) {
    for (let at = y * width; at < (y + 1) * width; at++) {
      if (strength[at] < least) continue;
      let [top, bottom] = [at, at];
      while (strength[top - width] >= least) top -= width;
      while (strength[bottom + width] >= least) bottom += width;
      if (bottom - top < (length - 1) * width) continue;
      // A stroke has an edge on each side, and a letter that touches it breaks the second.
      for (let place = top; place <= bottom; place += width) strength[place] = strength[place + 1] = 0;
    }
  }
  return { width, height, strength };
}

/** Whether an upright stroke runs down column `x` beside `box` and beyond, but for where letters touch it. */
function hasBorder({ width, strength }: Edges, least: number, x: number, box: Rect): boolean {
  const rows = Array.from({ length: box.height + 4 }, (_, row) => strength[(box.y - 2 + row) * width + x] >= least);
  return rows.filter(Boolean).length > 0.75 * rows.length;
}

/** Letters that touch the border on their left, and so are one blob with it. */
export function lettersAtBorders(edges: Edges, least: number, unit: number): Blob[] {
  return blobsOf(withoutUprights(edges, least, BORDER_HEIGHT * unit), "edges", least).filter((blob) =>
    blob.height >= 7 * unit && blob.height <= 18 * unit && blob.width >= 5 * unit && blob.count > 0.35 * area(blob) &&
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
