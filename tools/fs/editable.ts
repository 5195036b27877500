import { Buffer, isUtf8 } from "node:buffer";
import { HandrailError } from "../../base/errors.ts";
import { type Splice, spliced } from "./splice.ts";
import { asBuffer, charsetOf, decode, encode, ENCODING_HINT } from "./text.ts";

/** A file as a string that turns back into exactly the same bytes. */
export interface Editable {
  text: string;
  /** The caller's text as it would stand in `text`. */
  spell(text: string): string;
  /** Part of `text` as the caller would write it. */
  show(text: string): string;
  /** The file after a change to `text`, in parts. */
  bytesAfter(change: Splice): Uint8Array[] | Promise<Uint8Array[]>;
}

export async function editable(path: string, bytes: Uint8Array, label?: string): Promise<Editable> {
  const { name, bom } = charsetOf(bytes, label);
  if (name === "utf-8") return bytewise(path, bytes, label !== undefined || bom > 0 || isUtf8(bytes));
  const text = decode(bytes, name);
  // Some older encodings have two spellings for one character.
  if (text === undefined || !asBuffer(bytes).equals(await encode(text, name))) {
    throw new HandrailError("FS_ENCODING", `${path} is not valid ${name}, so an edit would damage other bytes`, {
      hint: ENCODING_HINT,
    });
  }
  return {
    text,
    spell: (text) => text.toWellFormed(),
    show: (text) => text,
    bytesAfter: async (change) => [await encode(spliced(text, change), name)],
  };
}

/** UTF-8, stray bytes and all, as one character a byte. No sequence starts inside another, so matches are exact. */
function bytewise(path: string, bytes: Uint8Array, isSure: boolean): Editable {
  return {
    text: asBuffer(bytes).toString("latin1"),
    spell(text) {
      const spelled = Buffer.from(text).toString("latin1");
      if (isSure || spelled === text) return spelled;
      throw new HandrailError("FS_ENCODING", `${path} is not valid UTF-8, so only ASCII can be edited in it as it is`, {
        hint: ENCODING_HINT,
      });
    },
    show: (text) => Buffer.from(text, "latin1").toString(),
    bytesAfter: ({ from, to, text }) => [bytes.subarray(0, from), Buffer.from(text, "latin1"), bytes.subarray(to)],
  };
}
