// Judges how many pixels an interface has to a point. X11 does not say, since each app scales itself.
import type { Pixels, Rect } from "../../../ffi/desktop.ts";
import type { Edges } from "../../../ffi/shapes.ts";
import { BORDER } from "./blobs.ts";

/** The least change of level at the side of a letter's stroke. */
const STROKE = 20;
/** The pixels of a word for each upright stroke in it, from which it is at 2x and at 3x. */
const [AT_2X, AT_3X] = [129, 400];
const MOST_WORDS = 300;
/** With no words to go by, shapes this high are taken for letters at 2x. */
const TALL_LETTER = 20;

/** Whether many level lines are two pixels thick rather than one. Each shows as an edge above it and one below. */
function hasThickLines({ width, height, strength }: Edges): boolean | undefined {
  const [length, counts] = [16, [0, 0, 0]];
  const isLine = (at: number): boolean => {
    for (let step = 0; step < length; step++) if (strength[at + step] < BORDER) return false;
    return true;
  };
  for (let x = 0; x + length < width; x += 2 * length) {
    for (let y = 0, last = -Infinity; y < height; y++) {
      if (!isLine(y * width + x)) continue;
      if (y - last <= 2) counts[y - last]++;
      last = y;
    }
  }
  return counts[1] + counts[2] < 20 ? undefined : counts[2] > 0.6 * counts[1];
}

/** Counted along a level line through the small letters. */
function strokesIn({ bytes, width: stride }: Pixels, { x, y, width, height }: Rect): number {
  const first = ((y + Math.round(0.55 * height)) * stride + x) * 4 + 1;
  let [strokes, wasRising] = [0, false];
  for (let at = first; at < first + 4 * width; at += 4) {
    const isRising = bytes[at] - bytes[at - 4] > STROKE;
    if (isRising && !wasRising) strokes++;
    wasRising = isRising;
  }
  return strokes;
}

const rank = (values: number[], part: number): number =>
  values.sort((a, b) => a - b)[Math.floor(values.length * part)] ?? 0;

/** A word's height alone would mislead, since an icon beside it counts. Headings mislead too, so small words decide. */
export function unitOf(pixels: Pixels, edges: Edges, letters: Rect[], lines: Rect[]): number {
  const words = lines.filter(({ width, height }) =>
    width > Math.max(1.8 * height, 26) && width < 40 * height && height >= 9
  );
  const sizes = words.slice(0, MOST_WORDS).flatMap((word) => {
    const pitch = word.width / strokesIn(pixels, word);
    return pitch > 2.9 && pitch < Math.min(22, word.width / 2) ? [pitch * word.height] : [];
  });
  if (sizes.length === 0) {
    // The frame of one small control, whole or in sides, is no letter.
    const inner = letters.filter(({ width, height }) =>
      height < 10 * width && width * height < 0.8 * edges.strength.length
    );
    return (hasThickLines(edges) ?? rank(inner.map(({ height }) => height), 0.8) >= TALL_LETTER) ? 2 : 1;
  }
  const size = rank(sizes, 0.25);
  return size >= AT_3X ? 3 : size >= AT_2X ? 2 : 1;
}
