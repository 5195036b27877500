import type { Pixels, Point, Rect } from "../../ffi/desktop.ts";
import { atOrigin, overlap } from "./geometry.ts";

/** Brightness at the byte offset of a pixel. */
export function brightness(bytes: Uint8Array, at: number): number {
  return (bytes[at] * 29 + bytes[at + 1] * 150 + bytes[at + 2] * 77) >> 8;
}

export function fill(pixels: Pixels, box: Rect, grey: number): void {
  const { x, y, width, height } = overlap(box, atOrigin(pixels)) ?? atOrigin({ width: 0, height: 0 });
  for (let row = y; row < y + height; row++) {
    pixels.bytes.fill(grey, (row * pixels.width + x) * 4, (row * pixels.width + x + width) * 4);
  }
}

/** The mean brightness of each cell of a square grid over `box`. */
export function thumbnail(pixels: Pixels, side: number, box: Rect = atOrigin(pixels)): Uint8Array {
  const { x, y, width, height } = overlap(box, atOrigin(pixels)) ?? atOrigin({ width: 0, height: 0 });
  const [sums, counts] = [new Uint32Array(side * side), new Uint32Array(side * side)];
  for (let row = 0; row < height; row++) {
    const first = Math.floor(row * side / height) * side;
    for (let column = 0, at = ((y + row) * pixels.width + x) * 4; column < width; column++, at += 4) {
      const cell = first + (column * side / width | 0);
      sums[cell] += brightness(pixels.bytes, at);
      counts[cell]++;
    }
  }
  return Uint8Array.from(sums, (sum, cell) => sum / (counts[cell] || 1));
}

/** A cell has changed when it differs by more than this, of 255. */
const NOTICEABLE = 12;

/** `cells` is how many of the thumbnails' cells hold any pixel. */
export function compare(
  a: Uint8Array,
  b: Uint8Array,
  cells: number,
): { meanDifference: number; changedFraction: number } {
  const differences = a.map((value, cell) => Math.abs(value - b[cell]));
  const part = (count: number): number => Math.round(count / cells * 1e5) / 1e5;
  return {
    meanDifference: part(differences.reduce((sum, value) => sum + value, 0) / 255),
    changedFraction: part(differences.filter((value) => value > NOTICEABLE).length),
  };
}

/** Draws the virtual cursor: an orange ring with a dot. */
export function drawMarker({ bytes, width, height }: Pixels, at: Point, radius: number): void {
  for (let y = Math.max(0, at.y - radius); y <= Math.min(height - 1, at.y + radius); y++) {
    for (let x = Math.max(0, at.x - radius); x <= Math.min(width - 1, at.x + radius); x++) {
      const reach = Math.hypot(x - at.x, y - at.y) / radius;
      if (reach < 0.25 || (reach > 0.7 && reach <= 1)) bytes.set([0, 110, 255], (y * width + x) * 4);
    }
  }
}
