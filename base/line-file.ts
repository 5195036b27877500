import { Buffer } from "node:buffer";
import { unless } from "./errors.ts";
import { Lines } from "./lines.ts";

const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 10;

/** A whole line, and the offset just past its line end. What follows a file's last line end is an unfinished write. */
export interface Line {
  text: string;
  end: number;
}

/** The JSON in a line, or nothing if the line is damaged. */
export function parseRecord<Record>(text: string): Record | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The lines of a file, of which there are none if it is missing. */
export function* linesForwards(path: string): Generator<Line> {
  using file = unless(["ENOENT"], () => Deno.openSync(path));
  const found: Line[] = [];
  let end = 0;
  const decoder = new TextDecoder();
  const lines = new Lines(Infinity, (line) => found.push({ text: decoder.decode(line), end: end += line!.length + 1 }));
  const chunk = new Uint8Array(CHUNK_BYTES);
  for (let count; (count = file?.readSync(chunk));) {
    lines.push(chunk.subarray(0, count));
    yield* found.splice(0);
  }
}

/** A private file of lines that only grows. Whoever writes holds its lock, which goes with its holder however that dies. */
export class LineFile implements Disposable {
  readonly #file: Deno.FsFile;
  /** Where the file ended when this object last changed it. */
  #end?: number;

  constructor(readonly path: string) {
    this.#file = Deno.openSync(path, { read: true, append: true, create: true, mode: 0o600 });
  }

  tryLock(): boolean {
    return this.#file.tryLockSync(true);
  }

  unlock(): void {
    this.#file.unlockSync();
  }

  /** Whether nobody else has added or cut anything since this object did. */
  isAsLeft(): boolean {
    return this.#file.seekSync(0, Deno.SeekMode.End) === this.#end;
  }

  /** Drops what follows the last good line. It comes before the first `append`, and after anyone else's. */
  continueAt(end: number): void {
    if (this.#file.seekSync(0, Deno.SeekMode.End) > end) this.#file.truncateSync(end);
    this.#end = end;
  }

  /** Adds whole lines, all or none. They outlast this process at once, and a power cut after `sync`. */
  append(text: string): void {
    const bytes = Buffer.from(text);
    try {
      for (let done = 0; done < bytes.length;) done += this.#file.writeSync(done ? bytes.subarray(done) : bytes);
    } catch (thrown) {
      this.continueAt(this.#end!);
      throw thrown;
    }
    this.#end! += bytes.length;
  }

  sync(): void {
    this.#file.syncDataSync();
  }

  *linesBackwards(): Generator<Line> {
    let parts: Uint8Array[] = [];
    let end: number | undefined;
    for (let to = this.#file.seekSync(0, Deno.SeekMode.End), size = 4096; to > 0; size = CHUNK_BYTES) {
      const from = this.#file.seekSync(Math.max(0, to - size), Deno.SeekMode.Start);
      let chunk = Buffer.allocUnsafe(to - from);
      chunk = chunk.subarray(0, this.#file.readSync(chunk) ?? 0);
      for (let at; (at = chunk.lastIndexOf(NEWLINE)) >= 0; chunk = chunk.subarray(0, at)) {
        if (end) yield { text: Buffer.concat([chunk.subarray(at + 1), ...parts]).toString(), end };
        [parts, end] = [[], from + at + 1];
      }
      parts.unshift(chunk);
      to = from;
    }
    if (end) yield { text: Buffer.concat(parts).toString(), end };
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}
