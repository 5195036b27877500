import { Buffer } from "node:buffer";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { files } from "../kit/files.ts";
import type { Context } from "../kit/runtime.ts";
import { secretVault } from "../kit/secrets.ts";
import { type Arguments, defineTool, type Image } from "../kit/tool.ts";
import { PAGE_BYTES } from "./limits.ts";
import { eachLineEnd, findLine, findTail, hasBareReturns, HEAD_BYTES, type Start } from "./lines.ts";
import { asBuffer, type Charset, charsetOf, decode, decodeLossily, ENCODING_HINT, occurrences } from "./text.ts";

/** Its base64 form is the most that model providers accept. */
const MAX_IMAGE_BYTES = 3_750_000;
const IMAGE_SIGNATURES: [mimeType: string, signature: RegExp][] = [
  ["image/png", /^\x89PNG\r\n/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
];

const input = {
  path: z.string(),
  start_line: z.int().optional().describe("From 1; -50 is the last 50 lines"),
  max_lines: z.int().min(1).optional(),
  offset: z.int().min(0).optional().describe("In bytes"),
  max_bytes: z.int().min(1).max(64_000_000).optional(),
  encoding: z.string().optional().describe("utf8 (default), base64, gbk, latin1…"),
};

interface Page {
  path: string;
  size: number;
  offset: number;
  bytesRead: number;
  nextOffset: number | null;
  truncated: boolean;
  encoding: string;
  content: string;
  nextLine?: number;
  totalLines?: number;
  warning?: string;
  images?: Image[];
}

export const fsRead = defineTool({
  name: "fs_read",
  description: "Read a text file, whole or by lines, or view an image. For PDF, DOCX and XLSX use doc_read.",
  core: true,
  scope: "read",
  effect: "read",
  input,
  paths: () => ({ path: "read" }),
  run: async (args, context) => withWholeSecrets(await read(args, context), args.encoding, context),
  brief: ({ path, size, truncated, nextOffset, nextLine, totalLines, encoding, warning, content }) => ({
    path,
    size,
    ...truncated && { truncated, nextOffset, nextLine },
    ...encoding !== "utf8" && { encoding },
    totalLines,
    warning,
    content,
  }),
  bulk: ["content"],
});

async function read(args: Arguments<typeof input>, context: Context): Promise<Page> {
  const { path, start_line: line } = args;
  if (line === 0 || (line !== undefined && args.offset)) {
    throw new HandrailError("INVALID_ARGUMENT", "start_line counts from 1 or from -1, and cannot go with offset");
  }
  const io = files(context.runtime);
  const raw = args.encoding === "base64";
  const budget = args.max_bytes ?? (raw ? PAGE_BYTES * 3 / 4 : PAGE_BYTES);
  const fromStart = !args.offset && (line ?? 1) === 1;
  const head = await io.read(path, 0, fromStart ? Math.max(budget, HEAD_BYTES) : HEAD_BYTES);
  const charset = charsetOf(head.bytes, raw ? undefined : args.encoding);
  charset.bareReturns = await hasBareReturns(io, path, head.bytes, head.info.size);
  const lineEnd = charset.bareReturns ? "\r" : "\n";

  if (fromStart && args.encoding === undefined) {
    const start = String.fromCharCode(...head.bytes.subarray(0, 12));
    const mimeType = IMAGE_SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
    if (mimeType) {
      const { bytes: data } = await io.readAll(path, MAX_IMAGE_BYTES);
      return {
        ...span(path, data.length, 0, data.length),
        encoding: mimeType,
        content: "",
        images: [{ data, mimeType }],
      };
    }
  }

  const file = { io, path, size: head.info.size, charset };
  const { offset, totalLines, rest }: Start = fromStart || line === undefined
    ? { offset: args.offset ?? 0 }
    : line > 0
    ? await findLine(file, line, context.signal)
    : await findTail(file, -line, context.signal);
  const window = fromStart ? head : rest ? { bytes: rest, info: head.info } : await io.read(path, offset, budget);
  // Files that the kernel makes up report a size of zero.
  const size = Math.max(window.info.size, window.bytes.length && offset + window.bytes.length);
  let bytes = window.bytes.subarray(0, budget);
  let lines = 0;
  if (args.max_lines) bytes = bytes.subarray(0, eachLineEnd(bytes, charset, false, () => ++lines === args.max_lines));
  if (raw) {
    return {
      ...span(path, size, offset, bytes.length),
      encoding: "base64",
      content: asBuffer(bytes).toString("base64"),
    };
  }

  const bom = Math.min(Math.max(0, charset.bom - offset), bytes.length);
  const cut = offset + bytes.length < size;
  const { content, length, valid } = args.max_bytes === undefined
    ? fitted(bytes.subarray(bom), charset, cut)
    : decoded(bytes.subarray(bom), charset, cut);
  if (occurrences(content, "\0") > (valid ? content.length / 10 : 0)) {
    throw new HandrailError("FS_BINARY", `${path} is binary, or text in an encoding other than ${charset.name}`, {
      hint: `Use doc_read for a document, or encoding "base64" for the bytes. If it is text: ${ENCODING_HINT}`,
    });
  }
  const page = span(path, size, offset, bom + length);
  const first = fromStart ? 1 : line;
  return {
    ...page,
    encoding: charset.name === "utf-8" ? "utf8" : charset.name,
    content,
    nextLine: first && page.truncated && content.endsWith(lineEnd) && first > 0
      ? first + occurrences(content, lineEnd)
      : undefined,
    totalLines,
    warning: valid ? undefined : `Bytes that are not valid ${charset.name} are shown as U+FFFD. ${ENCODING_HINT}`,
  };
}

/** A page that starts or ends inside a secret grows to hold all of it, so that the gate masks it. */
async function withWholeSecrets(page: Page, encoding: string | undefined, context: Context): Promise<Page> {
  const { path, offset, bytesRead, truncated } = page;
  if (bytesRead === 0 || (offset === 0 && !truncated)) return page;
  const mask = context.runtime.shared(secretVault).mask();
  if (mask.isEmpty) return page;
  const from = Math.max(0, offset - mask.reach);
  const { bytes } = await files(context.runtime).read(path, from, offset - from + bytesRead + mask.reach);
  const [start, end] = mask.widen(asBuffer(bytes), offset - from, offset - from + bytesRead);
  if (end - start === bytesRead) return page;
  return await read({ path, encoding, offset: from + start, max_bytes: end - start }, context);
}

function span(path: string, size: number, offset: number, bytesRead: number): Omit<Page, "encoding" | "content"> {
  const truncated = offset + bytesRead < size;
  return { path, size, offset, bytesRead, nextOffset: truncated ? offset + bytesRead : null, truncated };
}

interface Decoded {
  content: string;
  length: number;
  valid: boolean;
}

/** Leaves a character that the `cut` split for the next read. */
function decoded(bytes: Uint8Array, { name }: Charset, cut: boolean): Decoded {
  const shortest = cut ? Math.min(bytes.length, Math.max(1, bytes.length - 3)) : bytes.length;
  for (let length = bytes.length; length >= shortest; length--) {
    const content = decode(bytes.subarray(0, length), name);
    if (content !== undefined) return { content, length, valid: true };
  }
  return { content: decodeLossily(bytes, name), length: bytes.length, valid: false };
}

/** Ends at a line where it can, and keeps to a page even where decoding makes the text longer. */
function fitted(bytes: Uint8Array, charset: Charset, cut: boolean): Decoded {
  const text = decoded(cut ? bytes.subarray(0, eachLineEnd(bytes, charset, true, () => true)) : bytes, charset, cut);
  const excess = text.content.length * 3 > PAGE_BYTES ? Buffer.byteLength(text.content) / PAGE_BYTES : 0;
  return excess > 1 ? fitted(bytes.subarray(0, Math.floor(text.length / excess)), charset, true) : text;
}
