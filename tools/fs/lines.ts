import { type Files, ifPresent } from "../kit/files.ts";
import { type Charset, charsetOf, decodeLossily, isUtf16 } from "./text.ts";

/** Enough to show a file's encoding and its kind of line end. */
export const HEAD_BYTES = 4096;
/** Scans start small, because most end soon, and grow to this. */
const MAX_CHUNK_BYTES = 1024 * 1024;
const FIRST_CHUNK_BYTES = 16 * 1024;
/** A larger file is not searched to learn that it has no line feed. */
const MAX_BARE_RETURN_BYTES = 16 * 1024 * 1024;
const [FEED, RETURN] = [0x0a, 0x0d];

/** Whether a file that starts with `head` has carriage returns and no line feed at all. */
export async function hasBareReturns(io: Files, path: string, head: Uint8Array, size: number): Promise<boolean> {
  if (head.includes(FEED) || !head.includes(RETURN) || size > MAX_BARE_RETURN_BYTES) return false;
  return !(await io.read(path, 0, size)).bytes.includes(FEED);
}

/** The text of a file that has bare returns, with a line feed for each. Nothing for any other file. */
export async function withLineFeeds(io: Files, path: string): Promise<string | undefined> {
  const head = await ifPresent(io.read(path, 0, HEAD_BYTES));
  if (!head || !await hasBareReturns(io, path, head.bytes, head.info.size)) return undefined;
  const { bytes } = await io.readAll(path, MAX_BARE_RETURN_BYTES);
  return decodeLossily(bytes, charsetOf(bytes).name).replaceAll("\r", "\n");
}

/** Calls `visit` with the offset just past each line end, until it returns true. Returns that offset. */
export function eachLineEnd(
  bytes: Uint8Array,
  charset: Charset,
  backwards: boolean,
  visit: (end: number) => boolean,
): number | undefined {
  const wide = isUtf16(charset);
  const place = charset.name === "utf-16be" ? 1 : 0;
  const mark = charset.bareReturns ? RETURN : FEED;
  const next = (at: number): number =>
    !backwards ? bytes.indexOf(mark, at + 1) : at ? bytes.lastIndexOf(mark, at - 1) : -1;
  for (let at = next(backwards ? bytes.length : -1); at >= 0; at = next(at)) {
    if (wide && (at % 2 !== place || bytes[at ^ 1] !== 0)) continue;
    const end = wide ? at - place + 2 : at + 1;
    if (visit(end)) return end;
  }
}

/** Reads chunks, of which each may overwrite the last. */
function chunkReader({ io, path }: TextFile): (at: number, length: number) => Promise<Uint8Array> {
  let scratch: Uint8Array<ArrayBuffer> | undefined;
  return async (at, length) => {
    if (length === MAX_CHUNK_BYTES) scratch ??= new Uint8Array(length);
    return (await io.read(path, at, length, scratch)).bytes;
  };
}

export interface TextFile {
  io: Files;
  path: string;
  size: number;
  charset: Charset;
}

export interface Start {
  offset: number;
  totalLines?: number;
  rest?: Uint8Array;
}

/** Where a line starts, counting from 1. Past the end, it gives how many lines there are. */
export async function findLine(
  file: TextFile,
  line: number,
  signal: AbortSignal,
): Promise<Start> {
  const { size, charset } = file;
  const read = chunkReader(file);
  let current = 1;
  let start = charset.bom;
  for (let at = start, length = FIRST_CHUNK_BYTES; current < line; length = Math.min(length * 4, MAX_CHUNK_BYTES)) {
    signal.throwIfAborted();
    const bytes = await read(at, length);
    if (bytes.length === 0) return { offset: at, totalLines: start < at ? current : current - 1 };
    eachLineEnd(bytes, charset, false, (end) => {
      start = at + end;
      return ++current === line;
    });
    at += bytes.length;
  }
  return start === size ? { offset: start, totalLines: line - 1 } : { offset: start };
}

/** Where the last `count` lines start, and the `rest` of the file if one read held it. A final line feed starts none. */
export async function findTail(
  file: TextFile,
  count: number,
  signal: AbortSignal,
): Promise<Start> {
  const { size, charset } = file;
  const read = chunkReader(file);
  let end = isUtf16(charset) ? size - size % 2 : size;
  for (let length = FIRST_CHUNK_BYTES; end > charset.bom; length = Math.min(length * 4, MAX_CHUNK_BYTES)) {
    signal.throwIfAborted();
    const at = Math.max(charset.bom, end - length);
    const bytes = await read(at, end - at);
    const found = eachLineEnd(bytes, charset, true, (lineEnd) => at + lineEnd < size && --count === 0);
    if (found !== undefined) return { offset: at + found, rest: end === size ? bytes.subarray(found) : undefined };
    end = at;
  }
  return { offset: charset.bom };
}
