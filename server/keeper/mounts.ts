import { Buffer } from "node:buffer";
import { openSync, readSync } from "node:fs";
import { HandrailError } from "../../base/errors.ts";

const TABLE_BYTES = 16 * 1024 * 1024;
let buffer = Buffer.allocUnsafeSlow(64 * 1024);
let ownTable: number | undefined;

/** The present text of one of Linux's mount tables, from a descriptor that stays open. */
export function readTable(descriptor: number): string {
  let filled = 0;
  for (let count; (count = readSync(descriptor, buffer, filled, buffer.length - filled, filled)) > 0;) {
    if ((filled += count) >= TABLE_BYTES) throw new HandrailError("LIMIT_EXCEEDED", "The system has too many mounts");
    if (filled === buffer.length) buffer = Buffer.concat([buffer], 2 * filled);
  }
  return buffer.toString("utf8", 0, filled);
}

/**
 * This process's mounts. A new one changes what a path names, and no watch tells of it. The server, which Deno keeps
 * out of `/proc`, has the library read them instead (`LocalDisks`).
 */
export function mountTable(): string {
  return readTable(ownTable ??= openSync("/proc/self/mounts", "r"));
}
