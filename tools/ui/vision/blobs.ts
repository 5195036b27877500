import type { Rect } from "../../../ffi/desktop.ts";
import type { Edges } from "../../../ffi/shapes.ts";

/** Edge strengths: a gradient stays under the first, a faint border reaches the second, and greyed text the third. */
export const [FLAT, BORDER, INK] = [5, 9, 28];

/** How much of the ellipse that fits `box` is drawn, from 0 to 1. */
export function roundness({ width, strength }: Edges, box: Rect, least: number): number {
  const [across, down] = [(box.width - 1) / 2, (box.height - 1) / 2];
  const samples = 32;
  let drawn = 0;
  for (let step = 0; step < samples; step++) {
    const angle = (step + 0.5) * 2 * Math.PI / samples;
    const isEdge = (inset: number): boolean => {
      const x = Math.round(box.x + across + Math.cos(angle) * (across - inset));
      return strength[Math.round(box.y + down + Math.sin(angle) * (down - inset)) * width + x] >= least;
    };
    if ([0, 1, 2].some(isEdge)) drawn++;
  }
  return drawn / samples;
}

/** How much of the middle half of each side of `box` has an edge within `depth`: top, bottom, left, right. */
export function sidesOf({ width, strength }: Edges, box: Rect, depth: number, least: number): number[] {
  const side = (corner: number, length: number, along: number, inwards: number): number => {
    let [drawn, count] = [0, 0];
    for (let step = length >> 2; step < length - (length >> 2); step++, count++) {
      let inset = 0;
      while (inset < depth && !(strength[corner + step * along + inset * inwards] >= least)) inset++;
      if (inset < depth) drawn++;
    }
    return drawn / count;
  };
  const first = box.y * width + box.x;
  return [
    side(first, box.width, 1, width),
    side(first + (box.height - 1) * width, box.width, 1, -width),
    side(first, box.height, width, 1),
    side(first + box.width - 1, box.height, width, -1),
  ];
}

/** At each step along the longer side of `box`, where across it the edges start and end. */
export function spansOf({ width, strength }: Edges, box: Rect, least: number): number[][] {
  const [long, short, along, across] = box.width > box.height
    ? [box.width, box.height, 1, width]
    : [box.height, box.width, width, 1];
  return Array.from({ length: long }, (_, step) => {
    const first = box.y * width + box.x + step * along;
    let [from, to] = [0, short];
    while (from < to && strength[first + from * across] < least) from++;
    while (to > from && strength[first + (to - 1) * across] < least) to--;
    return [from, to];
  });
}
