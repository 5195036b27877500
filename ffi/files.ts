import { Buffer } from "node:buffer";
import { constants } from "node:os";
import { HandrailError, hasCode } from "../base/errors.ts";
import { type FileInfo, type FilePrimitives, fileType } from "../base/file-primitives.ts";
import { checked, packFields } from "./abi.ts";
import type { Library } from "./library.ts";
import { LocalDisks, MOUNT_SYMBOLS } from "./local-disks.ts";

/** Each takes packed paths first, and runs off the main thread, because any file system may hang. */
function primitive<const Rest extends Deno.NativeType[]>(
  ...rest: Rest
): { parameters: ["buffer", "isize", ...Rest]; result: "i32"; nonblocking: true } {
  return { parameters: ["buffer", "isize", ...rest], result: "i32", nonblocking: true };
}

const THREADED = {
  resolve: primitive("buffer", "isize"),
  stat: primitive("buffer"),
  read_link: primitive("buffer", "isize"),
  read: primitive("isize", "buffer", "isize", "buffer"),
  list: primitive("buffer", "isize"),
  write: primitive("bool", "isize", "buffer", "isize", "i32", "f64", "buffer"),
  mkdir: primitive("i32"),
  remove: primitive("bool"),
  rename: primitive("bool"),
  symlink: primitive(),
  chmod: primitive("i32"),
} as const;

type Name = keyof typeof THREADED;
type Threaded = Deno.DynamicLibrary<typeof THREADED>["symbols"];
type Rest<Key extends Name> = Parameters<Threaded[Key]> extends [unknown, unknown, ...infer Rest] ? Rest : never;
type Bound = (paths: Uint8Array, length: bigint, ...rest: unknown[]) => number | Promise<number>;

/** Each primitive is bound twice: under its own name for another thread, and with `_direct` for this one. */
export const FILE_SYMBOLS = {
  ...MOUNT_SYMBOLS,
  ...Object.fromEntries(
    Object.entries(THREADED).flatMap(([key, definition]) => {
      const name = `handrail_file_${key}`;
      return [[name, definition], [`${name}_direct`, { ...definition, name, nonblocking: false }]];
    }),
  ) as { [Key in Name as `handrail_file_${Key}`]: typeof THREADED[Key] },
};

/** A larger read or write always goes to another thread. */
const DIRECT_BYTES = 1024 * 1024;
const { ECANCELED, ESPIPE } = constants.errno;
const PATH_BYTES = 4096;
const DETAIL_COUNT = 11;
const FIRST_LIST_BYTES = 512 * 1024;
const MAX_LIST_BYTES = 128 * 1024 * 1024;

/** The garbage collector does not know that another thread is using these buffers. */
const inUse = new Set<unknown[]>();

function failure(result: number): never {
  if (result === -ECANCELED) throw new HandrailError("POLICY_DENIED", "The policy bars this path");
  if (result === -ESPIPE) throw new HandrailError("EFTYPE", "Not a regular file");
  throw checked(result, "use the file");
}

function describe(details: Float64Array): FileInfo {
  const [bits, size, uid, gid, inode, device, links, createdMs, modifiedMs, changedMs, accessedMs] = details;
  const times = { createdMs, modifiedMs, changedMs, accessedMs };
  return { type: fileType(bits >> 12), size, mode: bits & 0o7777, uid, gid, inode, device, links, ...times };
}

/** The primitives in the library, where the kernel itself refuses to follow a link. */
export function nativeFiles(library: Library): FilePrimitives {
  const symbols = library as unknown as Record<string, Bound>;
  const disks = new LocalDisks(library);
  // Direct calls end before the next begins, so they share their buffers.
  const [scratch, scratchDetails] = [Buffer.allocUnsafeSlow(DIRECT_BYTES), new Float64Array(DETAIL_COUNT)];

  /** Gives the primitive's result, which is negative for a failure. */
  function direct<Key extends Name>(name: Key, paths: string[], ...rest: Rest<Key>): number {
    const packed = packFields(paths);
    return symbols[`handrail_file_${name}_direct`](packed, BigInt(packed.length), ...rest) as number;
  }

  async function threaded<Key extends Name>(name: Key, paths: string[], ...rest: Rest<Key>): Promise<number> {
    const packed = packFields(paths);
    const held = [packed, rest];
    inUse.add(held);
    const result = await symbols[`handrail_file_${name}`](packed, BigInt(packed.length), ...rest);
    inUse.delete(held);
    return result < 0 ? failure(result) : result;
  }

  async function call<Key extends Name>(
    name: Key,
    paths: string[],
    bytes: number,
    ...rest: Rest<Key>
  ): Promise<number> {
    if (bytes > DIRECT_BYTES || !disks.allowsDirect(paths)) return await threaded(name, paths, ...rest);
    const result = direct(name, paths, ...rest);
    return result < 0 ? failure(result) : result;
  }

  async function text(name: "resolve" | "read_link" | "list", path: string, capacity: number): Promise<string> {
    const buffer = Buffer.allocUnsafeSlow(capacity);
    return buffer.toString("utf8", 0, await threaded(name, [path], buffer, BigInt(capacity)));
  }

  async function listing(path: string, capacity: number): Promise<string> {
    try {
      return await text("list", path, capacity);
    } catch (thrown) {
      if (!hasCode(thrown, "ERANGE")) throw thrown;
      if (capacity < MAX_LIST_BYTES) return listing(path, capacity * 16);
      throw new HandrailError("LIMIT_EXCEEDED", `The folder's names take more than ${MAX_LIST_BYTES} bytes`);
    }
  }

  return {
    resolve: (path) => text("resolve", path, PATH_BYTES),
    readLink: (path) => text("read_link", path, PATH_BYTES),

    isPlain(path) {
      return disks.allowsDirect([path]) && direct("stat", [path], scratchDetails) >= 0 &&
        fileType(scratchDetails[0] >> 12) !== "symlink";
    },

    async stat(path) {
      const details = new Float64Array(DETAIL_COUNT);
      await call("stat", [path], 0, details);
      return describe(details);
    },

    async read(path, offset, length, own) {
      if (length <= DIRECT_BYTES && disks.allowsDirect([path])) {
        const buffer = own && own.length >= length ? own : scratch;
        const count = direct("read", [path], BigInt(offset), buffer, BigInt(length), scratchDetails);
        if (count < 0) failure(count);
        const bytes = new Uint8Array(buffer.buffer, buffer.byteOffset, count);
        return { bytes: buffer === scratch ? bytes.slice() : bytes, info: describe(scratchDetails) };
      }
      const details = new Float64Array(DETAIL_COUNT);
      const buffer = own && own.length >= length ? own : Buffer.allocUnsafeSlow(length);
      const count = await threaded("read", [path], BigInt(offset), buffer, BigInt(length), details);
      return { bytes: new Uint8Array(buffer.buffer, buffer.byteOffset, count), info: describe(details) };
    },

    async list(path) {
      const entries = (await listing(path, FIRST_LIST_BYTES)).split("\0");
      entries.pop();
      return entries.map((entry) => ({ name: entry.slice(1), type: fileType(entry.charCodeAt(0) - 65) }));
    },

    async write(path, bytes, { create = false, at = 0, mode = -1, like = "", modifiedMs = NaN }) {
      const details = new Float64Array(DETAIL_COUNT);
      const content = [bytes as Uint8Array<ArrayBuffer>, BigInt(bytes.length)] as const;
      const offset = BigInt(at === "end" ? -1 : at);
      await call("write", [path, like], bytes.length, create, offset, ...content, mode, modifiedMs, details);
      return describe(details);
    },

    mkdir: async (path, mode) => void await call("mkdir", [path], 0, mode),
    remove: async (path, folder) => void await threaded("remove", [path], folder),
    rename: async (path, to, replace) => void await call("rename", [path, to], 0, replace),
    symlink: async (path, target) => void await threaded("symlink", [path, target]),
    chmod: async (path, mode) => void await call("chmod", [path], 0, mode),
  };
}
