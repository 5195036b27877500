// The passes over every pixel of a picture. They take a few milliseconds, where code that is not yet compiled takes tens.
import { checked } from "./abi.ts";
import type { Pixels, Rect } from "./desktop.ts";
import { requireLibrary } from "./library.ts";

/** A photograph breaks into more pieces than any interface. The largest are kept. */
const MOST_PIECES = 12_000;
const FIELDS = 6;

/** For each pixel, how far its colour is from that of the next one to the right or below. */
export interface Edges {
  width: number;
  height: number;
  strength: Uint8Array<ArrayBuffer>;
}

/** A connected set of pixels. */
export interface Blob extends Rect {
  count: number;
  /** Its area with the holes in each row filled. */
  hull: number;
}

export function edgesOf({ bytes, width, height }: Pixels): Edges {
  const strength = new Uint8Array(width * height);
  const picture = [bytes as Uint8Array<ArrayBuffer>, BigInt(bytes.length), BigInt(width)] as const;
  checked(requireLibrary().handrail_edges(...picture, strength, BigInt(strength.length)), "find a picture's edges");
  return { width, height, strength };
}

/** A copy without the upright strokes that are at least `high`, and the level ones that are at least `wide`. */
export function withoutStrokes(edges: Edges, least: number, high: number, wide: number): Edges {
  const strength = edges.strength.slice();
  const map = [strength, BigInt(strength.length), BigInt(edges.width), least] as const;
  checked(requireLibrary().handrail_erase_strokes(...map, true, high), "erase borders");
  checked(requireLibrary().handrail_erase_strokes(...map, false, wide), "erase borders");
  return { ...edges, strength };
}

/** The connected sets of pixels whose strength reaches `least`, or of those between them, from `lowest` high. */
export function blobsOf({ width, strength }: Edges, kind: "edges" | "between", least: number, lowest: number): Blob[] {
  const all = new Int32Array(FIELDS * MOST_PIECES);
  const wanted = [strength, BigInt(strength.length), BigInt(width), least, kind === "between", lowest] as const;
  const count = checked(requireLibrary().handrail_blobs(...wanted, all, BigInt(all.byteLength)), "find shapes");
  const blobs = [];
  for (let at = 0; at < FIELDS * count; at += FIELDS) {
    blobs.push({
      x: all[at],
      y: all[at + 1],
      width: all[at + 2],
      height: all[at + 3],
      count: all[at + 4],
      hull: all[at + 5],
    });
  }
  return blobs;
}
