import type { Pixels, Rect } from "../../../ffi/desktop.ts";

/** For each pixel, how far its colour is from that of the next one to the right or below. */
export interface Edges {
  width: number;
  height: number;
  strength: Uint8Array;
}

/** A connected set of pixels. */
export interface Blob extends Rect {
  count: number;
  /** Its area with the holes in each row filled. */
  hull: number;
}

function apart(a: number, b: number): number {
  return Math.max(
    Math.abs((a & 255) - (b & 255)),
    Math.abs((a >> 8 & 255) - (b >> 8 & 255)),
    Math.abs((a >> 16 & 255) - (b >> 16 & 255)),
  );
}

/** Notes where in one row the colour changes. A function of its own is compiled after a few rows, not after all. */
function readRow(words: Int32Array, strength: Uint8Array, first: number, last: number, down: number): void {
  for (let at = first; at < last; at++) {
    const here = words[at];
    if (here === words[at + 1] && here === words[at + down]) continue;
    strength[at] = Math.max(apart(here, words[at + 1]), apart(here, words[at + down]));
  }
  strength[last] = apart(words[last], words[last + down]);
}

export function edgesOf({ bytes, width, height }: Pixels): Edges {
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, width * height);
  // Padded to whole words, by which runs are searched.
  const strength = new Uint8Array(Math.ceil(width * height / 4) * 4);
  for (let y = 0; y < height; y++) readRow(words, strength, y * width, (y + 1) * width - 1, y + 1 < height ? width : 0);
  return { width, height, strength };
}

/** The first place from `at` whose strength is at least `least`, or else `end`. Most of a screen has none at all. */
function nextEdge(strength: Uint8Array, words: Int32Array, at: number, end: number, least: number): number {
  while (at < end && strength[at] < least) {
    if (++at & 3) continue;
    while (at < end && words[at >> 2] === 0) at += 4;
  }
  return Math.min(at, end);
}

function nextGap(strength: Uint8Array, at: number, end: number, least: number): number {
  while (at < end && strength[at] >= least) at++;
  return at;
}

/** The connected sets of pixels whose strength reaches `least`, or of those between them, by joining runs row to row. */
export function blobsOf({ width, height, strength }: Edges, kind: "edges" | "between", least: number): Blob[] {
  const words = new Int32Array(strength.buffer);
  const [starts, ends, rows, parents]: number[][] = [[], [], [], []];
  const rootOf = (run: number): number => {
    while (parents[run] !== run) run = parents[run] = parents[parents[run]];
    return run;
  };
  // Strokes join at corners, and so the flat areas between them must not.
  const reach = kind === "edges" ? 1 : 0;
  const addRow = (y: number, above: number): void => {
    const [first, offset, end] = [starts.length, y * width, (y + 1) * width];
    for (let at = offset; at < end;) {
      const from = reach ? nextEdge(strength, words, at, end, least) : nextGap(strength, at, end, least);
      at = reach ? nextGap(strength, from, end, least) : nextEdge(strength, words, from, end, least);
      if (at === from) break;
      const run = starts.push(from - offset) - 1;
      ends.push(at - offset), rows.push(y), parents.push(run);
      while (above < first && ends[above] + reach <= starts[run]) above++;
      for (let other = above; other < first && starts[other] < ends[run] + reach; other++) {
        parents[rootOf(run)] = rootOf(other);
      }
    }
  };
  for (let y = 0, above = 0; y < height; y++) {
    const first = starts.length;
    addRow(y, above);
    above = first;
  }
  const blobs: (Blob & { end: number })[] = [];
  const numbers = new Int32Array(starts.length);
  const addRun = (x: number, y: number, end: number, root: number): void => {
    numbers[root] ||= blobs.push({ x, y, width: 0, height: 0, count: 0, hull: 0, end });
    const blob = blobs[numbers[root] - 1];
    blob.hull += end - (y < blob.y + blob.height ? blob.end : x);
    blob.width = Math.max(blob.x + blob.width, end) - (blob.x = Math.min(blob.x, x));
    blob.height = y + 1 - blob.y;
    blob.count += end - x;
    blob.end = end;
  };
  for (let run = 0; run < starts.length; run++) addRun(starts[run], rows[run], ends[run], rootOf(run));
  return blobs;
}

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
