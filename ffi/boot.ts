import { Buffer } from "node:buffer";
import { libraryIfAny } from "./library.ts";

const UUID_BYTES = 36;

let known: string | undefined;

/** The kernel's id for this start of the machine. Unknown without the library. */
export function bootId(): string | undefined {
  if (known) return known;
  const buffer = Buffer.alloc(2 * UUID_BYTES);
  const length = libraryIfAny()?.handrail_boot_id(buffer, BigInt(buffer.length)) ?? 0;
  return known = length >= UUID_BYTES ? buffer.toString("latin1", 0, UUID_BYTES) : undefined;
}
