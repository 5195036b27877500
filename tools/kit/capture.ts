import { Buffer, isUtf8 } from "node:buffer";

/** A stream's text, with the middle left out if it was too long. */
export interface Excerpt {
  text: string;
  totalBytes: number;
  keptBytes: number;
  /** Set when bytes that are not UTF-8 show as U+FFFD. */
  invalidUtf8?: true;
}

/** Where the first whole character starts. */
export function characterStart(bytes: Uint8Array): number {
  let start = 0;
  while (start < 3 && (bytes[start] & 0xc0) === 0x80) start++;
  return start;
}

/** Where the last whole character ends. */
export function characterEnd(bytes: Uint8Array): number {
  for (let back = 1; back <= 3 && back <= bytes.length; back++) {
    const byte = bytes[bytes.length - back];
    if (byte < 0x80) break;
    if (byte >= 0xc0) return Math.clz32(~byte << 24) > back ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

/** Keeps the first and the last `limit` bytes of a stream, however long it is. */
export class Capture {
  total = 0;
  readonly #head: Uint8Array[] = [];
  readonly #tail: Uint8Array[] = [];
  #headBytes = 0;
  #tailBytes = 0;

  constructor(readonly limit: number) {}

  /** The chunk must not be changed afterwards. */
  push(chunk: Uint8Array): void {
    this.total += chunk.length;
    if (this.#headBytes < this.limit) {
      this.#head.push(chunk);
      this.#headBytes += chunk.length;
      return;
    }
    this.#tail.push(chunk);
    this.#tailBytes += chunk.length;
    // Dropping in batches keeps a stream of tiny chunks from shifting a long list each time.
    if (this.#tailBytes < 2 * this.limit) return;
    const first = this.#tail.findIndex((old) =>
      this.#tailBytes - old.length < this.limit || (this.#tailBytes -= old.length, false)
    );
    this.#tail.splice(0, first);
  }

  /** At most `budget` bytes, as the start and the end. The end is empty if the start is all that there is. */
  ends(budget: number = this.limit): [Buffer, Buffer] {
    const kept = Buffer.concat([...this.#head, ...this.#tail]);
    if (this.total <= budget) return [kept, Buffer.alloc(0)];
    const [head, tail] = [kept.subarray(0, budget >> 1), kept.subarray(kept.length - (budget >> 1))];
    return [head.subarray(0, characterEnd(head)), tail.subarray(characterStart(tail))];
  }

  excerpt(budget: number = this.limit): Excerpt {
    if (this.total === 0) return { text: "", totalBytes: 0, keptBytes: 0 };
    const [head, tail] = this.ends(budget);
    const keptBytes = head.length + tail.length;
    return {
      text: head.toString() + (keptBytes < this.total ? omission(this.total - keptBytes) : "") + tail.toString(),
      totalBytes: this.total,
      keptBytes,
      invalidUtf8: isUtf8(head) && isUtf8(tail) ? undefined : true,
    };
  }
}

export function omission(bytes: number): string {
  return `\n[… ${bytes} bytes omitted …]\n`;
}
