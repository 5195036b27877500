import { Buffer } from "node:buffer";
import { setImmediate } from "node:timers";
import { isWithin } from "../base/paths.ts";
import type { Library } from "./library.ts";

export const MOUNT_SYMBOLS = {
  handrail_file_mounts: { parameters: ["bool", "buffer", "isize"], result: "i32" },
} as const;

/** File systems that answer without a network or another process, and so cannot hang. */
const LOCAL = /^(ext[234]|xfs|btrfs|f2fs|zfs|bcachefs|tmpfs|overlay|rootfs)$/;
const TABLE_BYTES = 256 * 1024;
/** After this long in one turn of the event loop, calls go to another thread, so that a long job lets others run. */
export const DIRECT_MS = 10;

/** A path from a field of one of Linux's mount tables. */
export function mountPath(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
}

/** The mount points of file systems that may hang, from the text of `/proc/self/mounts`. */
export function slowMounts(table: string): string[] {
  return table.split("\n").map((line) => line.split(" ")).filter(([, , type]) => type && !LOCAL.test(type))
    .map(([, path]) => mountPath(path));
}

/**
 * Says when a file call may run on the main thread, which saves two thread switches that cost more than the call.
 * A Mac has no such table here: its own disk can wait on iCloud or a privacy prompt.
 */
export class LocalDisks {
  readonly #table = Buffer.allocUnsafeSlow(TABLE_BYTES);
  #slow?: string[];
  #turnEndsAt?: number;

  constructor(readonly library: Library) {}

  /** Holds only for calls that follow no link, since a link can lead to any volume. */
  allowsDirect(paths: string[]): boolean {
    const now = performance.now();
    if (this.#turnEndsAt === undefined) {
      this.#turnEndsAt = now + DIRECT_MS;
      setImmediate(() => this.#turnEndsAt = undefined);
      const length = this.library.handrail_file_mounts(this.#slow !== undefined, this.#table, BigInt(TABLE_BYTES));
      if (length !== 0) this.#slow = length > 0 ? slowMounts(this.#table.toString("utf8", 0, length)) : ["/"];
    }
    return now < this.#turnEndsAt && !this.#slow!.some((mount) => paths.some((path) => isWithin(path, mount)));
  }
}
