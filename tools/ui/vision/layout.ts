import type { Pixels, Rect } from "../../../ffi/desktop.ts";
import { type Blob, blobsOf, type Edges, edgesOf } from "../../../ffi/shapes.ts";
import { area, grow, overlap, share, union } from "../geometry.ts";
import { BORDER, FLAT, INK, roundness, sidesOf, spansOf } from "./blobs.ts";
import { clearOfBorder, lettersAtBorders } from "./borders.ts";
import { joinProse } from "./prose.ts";
import { unitOf } from "./scale.ts";

const MOST_BOXES = 1500;
const MOST_SAMPLED = 2000;

/** The shapes in a picture of an interface. Sizes in this folder are multiples of `unit`, a pixel at 1x. */
export interface Layout {
  unit: number;
  /** Flat, nearly rectangular areas: the faces of buttons, fields and panels. */
  boxes: Rect[];
  /** Runs of ink side by side: words or an icon. */
  lines: Rect[];
}

function largest<Shape extends Rect>(shapes: Shape[], most: number): Shape[] {
  return shapes.length <= most ? shapes : shapes.toSorted((a, b) => area(b) - area(a)).slice(0, most);
}

function plain({ x, y, width, height }: Rect): Rect {
  return { x, y, width, height };
}

function joinLines(pieces: Rect[], unit: number): Rect[] {
  const widestGap = (height: number): number => Math.max(7 * unit, 0.45 * height);
  const belongs = (line: Rect, piece: Rect): boolean => {
    const gap = piece.x - line.x - line.width;
    const shared = Math.min(line.y + line.height, piece.y + piece.height) - Math.max(line.y, piece.y);
    const low = Math.min(line.height, piece.height), high = Math.max(line.height, piece.height);
    // A dot or an accent, over or under the rest.
    if (low <= 4 * unit && gap <= 2 * unit && shared >= -2 * unit) {
      return high - shared + low <= Math.max(high + 2, 18 * unit);
    }
    return gap <= widestGap(high) && shared >= 0.5 * low && (high <= 2.2 * low || high <= 18 * unit);
  };
  const join = (parts: Rect[]): Rect[] => {
    const lines: Rect[] = [];
    const tallest = Math.max(...parts.map(({ height }) => height));
    let inReach: Rect[] = [];
    for (const part of parts.toSorted((a, b) => a.x - b.x)) {
      inReach = inReach.filter(({ x, width, height }) => part.x - x - width <= widestGap(Math.max(height, tallest)));
      const line = inReach.findLast((line) => belongs(line, part));
      if (line) {
        Object.assign(line, union(line, part));
        continue;
      }
      const started = plain(part);
      lines.push(started);
      inReach.push(started);
    }
    return lines;
  };
  return join(join(pieces)).filter(({ width, height }) => height >= 4 * unit && width >= 3 * unit);
}

/** Small closed squares and circles. */
function marksOf(edges: Edges, shapes: Blob[], unit: number): Rect[] {
  const small = shapes.filter(({ width, height }) =>
    height >= 12.5 * unit && height <= 23 * unit && Math.abs(width - height) <= 2 * unit
  );
  const isBeside = (a: Rect, b: Rect): boolean =>
    a !== b && b.height < 30 * unit && share(b, a) < 0.9 &&
    !!overlap({ ...a, x: a.x - 4 * unit, width: a.width + 6 * unit }, b);
  return small.filter((shape) => {
    const fill = shape.hull / area(shape);
    const isSquare = fill > 0.9 && sidesOf(edges, shape, unit + 1, BORDER).every((part) => part > 0.9);
    const isClosed = isSquare || (fill > 0.72 && fill < 0.9 && roundness(edges, shape, BORDER) >= 0.93);
    // A letter has close neighbours.
    return isClosed && !shapes.some((other) => isBeside(shape, other));
  });
}

/** Thin along its middle, but for one knob that stands out on both sides, as no letters do. */
function isTrack(edges: Edges, shape: Blob, unit: number): boolean {
  const [long, short] = [Math.max(shape.width, shape.height), Math.min(shape.width, shape.height)];
  if (long < 50 * unit || short < 12 * unit || short > 32 * unit || shape.hull > 0.65 * area(shape)) return false;
  const spans = spansOf(edges, shape, BORDER);
  const [start, end] = spans.toSorted((a, b) => a[1] - a[0] - b[1] + b[0])[long >> 2];
  if (end - start > 8 * unit || Math.abs(start + end - short) > short / 4) return false;
  const isThin = ([from, to]: number[]): boolean => Math.abs(from - start) <= unit && Math.abs(to - end) <= unit;
  const thick = spans.flatMap(([from, to], at) => from <= start - 2 * unit && to >= end + 2 * unit ? [at] : []);
  return spans.filter(isThin).length >= long - 32 * unit && thick.length >= 6 * unit &&
    thick.at(-1)! - thick[0] <= 28 * unit;
}

/** The band behind selected text: a plain rectangle with letters right up to both ends, as no button has. */
function isSelection(edges: Edges, shape: Blob, unit: number): boolean {
  const { width, height, hull } = shape;
  if (height < 14 * unit || height > 24 * unit || width < 2 * height || hull < 0.99 * area(shape)) return false;
  return sidesOf(edges, grow(shape, -2 * unit - 1), 3 * unit, INK).slice(2).every((part) => part > 0.3);
}

/** Ink is text unless it belongs to a face, a mark, a slider, a switch or a sign among the window's own buttons. */
export function findLayout(pixels: Pixels): Layout {
  const edges = edgesOf(pixels);
  const ink = blobsOf(edges, "edges", INK, 1);
  const dense = ink.filter((blob) => blob.height >= 6 && blob.height <= 60 && blob.count > 0.25 * area(blob));
  const unit = unitOf(pixels, edges, dense, joinLines(largest(dense, MOST_SAMPLED), 1));
  const shapes = blobsOf(edges, "edges", BORDER, 7 * unit);
  const faces = blobsOf(edges, "between", FLAT + 1, 14 * unit).filter((blob) =>
    blob.width >= 14 * unit && blob.hull >= 0.76 * area(blob) &&
    blob.count >= 0.3 * area(blob)
  );
  const marks = marksOf(edges, shapes, unit);
  const boxes = largest(faces, MOST_BOXES).filter((box) => !marks.some((mark) => share(box, mark) > 0.8));
  const tracks = shapes.filter((shape) => isTrack(edges, shape, unit));
  const switches = shapes.filter((shape) => {
    const [{ width, height }, fill] = [shape, shape.hull / area(shape)];
    const isPill = height >= 16 * unit && height <= 32 * unit && width > 1.55 * height && width < 2.2 * height;
    return isPill && fill > 0.8 && fill < 0.93 && shape.count < 0.5 * area(shape);
  });
  const corner = { x: pixels.width - 130 * unit, y: 0, width: 130 * unit, height: 48 * unit };
  // In a picture of one control, the corner is most of it.
  const isWindow = pixels.height > 2 * corner.height;
  const signs = ink.filter((blob) =>
    isWindow && share(blob, corner) === 1 && blob.width >= 7 * unit && Math.max(blob.width, blob.height) <= 13 * unit &&
    !ink.some((other) =>
      other !== blob && other.height < 30 * unit && other.height > 3 * unit && share(other, blob) < 1 &&
      overlap(grow(blob, 8 * unit), other)
    )
  );

  const controls = [...marks, ...tracks, ...switches, ...signs];
  const isFrame = (blob: Blob): boolean =>
    blob.height > 64 * unit || (blob.height <= 6 * unit && blob.width > 20 * unit) ||
    (blob.height <= 11 * unit && blob.width > 14 * blob.height) ||
    (blob.width <= 2 * unit + 1 && blob.height >= 15 * unit) ||
    (blob.height >= 16 * unit && blob.count < 0.2 * area(blob)) ||
    (blob.height >= 14 * unit && boxes.some((box) => share(box, blob) > 0.8)) ||
    controls.some((shape) => share(blob, shape) > 0.5);
  const letters = ink.filter((blob) => isSelection(edges, blob, unit) || !isFrame(blob));
  // The stem of a heading's letter is as tall as a border.
  const freed = largest(lettersAtBorders(edges, INK, unit), MOST_SAMPLED)
    .filter((blob) => !isFrame(blob) && !letters.some((letter) => share(blob, letter) === 1));
  const lines = joinProse(joinLines([...letters, ...freed], unit), unit).map((line) => clearOfBorder(edges, INK, line));
  return { unit, boxes, lines };
}
