import type { Point, Rect } from "../../ffi/desktop.ts";

export function centre({ x, y, width, height }: Rect): Point {
  return { x: Math.floor(x + width / 2), y: Math.floor(y + height / 2) };
}

export function area({ width, height }: Rect): number {
  return width * height;
}

export function holds(box: Rect, { x, y }: Point): boolean {
  return x >= box.x && y >= box.y && x < box.x + box.width && y < box.y + box.height;
}

export function overlap(a: Rect, b: Rect): Rect | undefined {
  const x = Math.max(a.x, b.x), width = Math.min(a.x + a.width, b.x + b.width) - x;
  const y = Math.max(a.y, b.y), height = Math.min(a.y + a.height, b.y + b.height) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

/** How much of `part` lies in `whole`, from 0 to 1. */
export function share(part: Rect, whole: Rect): number {
  // Finding text asks this of every pair of shapes, and nearly all lie above or below each other.
  if (part.y >= whole.y + whole.height || whole.y >= part.y + part.height) return 0;
  const both = overlap(part, whole);
  return both ? area(both) / area(part) : 0;
}

export function union(a: Rect, b: Rect): Rect {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const [right, bottom] = [Math.max(a.x + a.width, b.x + b.width), Math.max(a.y + a.height, b.y + b.height)];
  return { x, y, width: right - x, height: bottom - y };
}

export function grow({ x, y, width, height }: Rect, by: number): Rect {
  return { x: x - by, y: y - by, width: width + 2 * by, height: height + 2 * by };
}

/** What is left of `box` without `hole`, as up to four boxes. */
export function subtract(box: Rect, hole: Rect): Rect[] {
  const cut = overlap(box, hole);
  if (!cut) return [box];
  const [right, bottom] = [cut.x + cut.width, cut.y + cut.height];
  return [
    { ...box, height: cut.y - box.y },
    { ...box, y: bottom, height: box.y + box.height - bottom },
    { ...cut, x: box.x, width: cut.x - box.x },
    { ...cut, x: right, width: box.x + box.width - right },
  ].filter((part) => area(part) > 0);
}

/** Carries a box from one space to another, where `from` and `to` are the same place in each. Rounds outwards. */
export function project(box: Rect, from: Rect, to: Rect): Rect {
  const [across, down] = [to.width / from.width, to.height / from.height];
  const [left, top] = [to.x + (box.x - from.x) * across, to.y + (box.y - from.y) * down];
  const [x, y] = [Math.floor(left), Math.floor(top)];
  return { x, y, width: Math.ceil(left + box.width * across) - x, height: Math.ceil(top + box.height * down) - y };
}

export function atOrigin({ width, height }: Pick<Rect, "width" | "height">): Rect {
  return { x: 0, y: 0, width, height };
}
