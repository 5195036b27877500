import { Buffer } from "node:buffer";
import { createHash, hash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { Files } from "../kit/files.ts";
import { CHUNK_BYTES } from "./limits.ts";

/** Up to this size, joining parts costs less than writing each. */
const JOINED_BYTES = 256 * 1024;

/** A file's bytes, a piece at a time, so that a large file never sits in memory. */
export type Content = () => Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export function contentOf(io: Files, path: string, size: number, start = 0): Content {
  return async function* () {
    // One byte more than expected shows the end without another read.
    for (let at = start, length = Math.min(size - start + 1, CHUNK_BYTES);; length = CHUNK_BYTES) {
      const { bytes } = await io.read(path, at, length);
      yield bytes;
      if (bytes.length < length) return;
      at += length;
    }
  };
}

/** Content that is in memory. Between the pieces of a large one, other calls get a turn. */
export function contentIn(parts: Uint8Array[]): Content {
  if (parts.reduce((size, part) => size + part.length, 0) <= JOINED_BYTES) {
    const whole = parts.length === 1 ? parts : [Buffer.concat(parts)];
    return () => whole;
  }
  return async function* () {
    for (const part of parts) {
      for (let at = 0; at < part.length; at += CHUNK_BYTES) {
        if (at > 0) await setImmediate();
        yield part.subarray(at, at + CHUNK_BYTES);
      }
    }
  };
}

export function digestOf(bytes: Uint8Array): string {
  return hash("sha256", bytes, "base64url");
}

/** Passes each piece to `use`, and returns the size and digest of the whole. A `known` digest is not taken again. */
export async function consume(
  content: Content,
  use?: (bytes: Uint8Array, at: number) => unknown,
  known?: string,
): Promise<{ size: number; digest: string }> {
  const sum = known ? undefined : createHash("sha256");
  let size = 0;
  for await (const bytes of content()) {
    sum?.update(bytes);
    await use?.(bytes, size);
    size += bytes.length;
  }
  return { size, digest: known ?? sum!.digest("base64url") };
}
