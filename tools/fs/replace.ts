import { HandrailError } from "../../base/errors.ts";
import { MAX_EDIT_BYTES } from "./limits.ts";
import { type Splice, spliceBetween } from "./splice.ts";
import { occurrences } from "./text.ts";

const MAX_NAMED_LINES = 20;
const MAX_SHOWN_CHARACTERS = 2000;

export interface Replacement {
  old: string;
  fresh: string;
  all?: boolean;
}

/**
 * Replaces `old` in `text`. A line feed in it matches any kind of line end, and new lines end as their neighbours do.
 * Text that spells out a carriage return and matches as it stands is taken literally.
 */
export function replaceIn(text: string, { old, fresh, all }: Replacement, show: (text: string) => string): Splice {
  const literal = old.includes("\r") && text.includes(old);
  if (!literal && !text.includes("\n") && text.includes("\r")) {
    const [plain, sought, given] = [text, old, fresh].map((part) => part.replace(/\r\n?/g, "\n"));
    const change = replaceIn(plain, { old: sought, fresh: given, all }, show);
    return { ...change, text: change.text.replaceAll("\n", "\r") };
  }
  const [flat, wanted, given] = [text, old, fresh].map((part) => literal ? part : part.replaceAll("\r\n", "\n"));
  const starts: number[] = [];
  for (let at = flat.indexOf(wanted); at >= 0; at = flat.indexOf(wanted, at + (all ? wanted.length : 1))) {
    if (starts.push(at) > MAX_NAMED_LINES && !all) break;
  }
  if (starts.length === 0) throw missed(flat, wanted, show);
  if (starts.length > 1 && !all) throw ambiguous(flat, starts);
  if (text.length + starts.length * (given.length - wanted.length) > MAX_EDIT_BYTES) {
    throw new HandrailError("LIMIT_EXCEEDED", `The file would grow beyond ${MAX_EDIT_BYTES} bytes`);
  }

  // What both texts share is left alone, so that a file of mixed line ends keeps them there.
  const { from: head, to: end, text: inserted } = spliceBetween(wanted, given);
  const place = flat.length === text.length ? (at: number) => at : placesIn(text);
  const parts: string[] = [];
  const first = place(starts[0] + head);
  let done = first;
  let lineEnd = -1;
  for (const start of starts) {
    const from = place(start + head);
    if (lineEnd < from && lineEnd !== -2) lineEnd = text.indexOf("\n", from) < 0 ? -2 : text.indexOf("\n", from);
    const crlf = !literal && text[(lineEnd < 0 ? text.lastIndexOf("\n") : lineEnd) - 1] === "\r";
    parts.push(text.slice(done, from), crlf ? inserted.replaceAll("\n", "\r\n") : inserted);
    done = place(start + end);
  }
  return { from: first, to: done, text: parts.join("") };
}

/** Maps rising offsets in the text with plain line feeds to offsets in `text`. */
function placesIn(text: string): (offset: number) => number {
  let shift = 0;
  let next = text.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next < offset + shift; next = text.indexOf("\r\n", next + 2)) shift++;
    return offset + shift;
  };
}

function ambiguous(text: string, starts: number[]): HandrailError {
  const lines = starts.slice(0, MAX_NAMED_LINES).map((start) => occurrences(text, "\n", start) + 1);
  const more = starts.length > lines.length ? " and more" : "";
  return new HandrailError("FS_AMBIGUOUS_MATCH", `old_text matches at lines ${lines.join(", ")}${more}`, {
    hint: "Add surrounding lines to single one out, or set replace_all.",
  });
}

function missed(text: string, wanted: string, show: (text: string) => string): HandrailError {
  const lines = text.split("\n");
  const sought = wanted.replace(/\n$/, "").split("\n");
  const line = nearestLine(lines, sought);
  if (line === undefined) {
    return new HandrailError("FS_NO_MATCH", "old_text is not in the file, nor is anything like it", {
      hint: "Read the file again.",
    });
  }
  const nearest = show(lines.slice(line, line + sought.length).join("\n")).slice(0, MAX_SHOWN_CHARACTERS);
  return new HandrailError("FS_NO_MATCH", `old_text is not in the file; the nearest text is at line ${line + 1}`, {
    hint: "Copy the text exactly, white space included.",
    details: { line: line + 1, nearest },
  });
}

/** Each line that shares character triples with a sought line votes for where the match would start. */
function nearestLine(lines: string[], sought: string[]): number | undefined {
  const triples = (line: string): Set<string> => {
    const text = ` ${line.trim().slice(0, 200)} `;
    return new Set(Array.from({ length: text.length - 2 }, (_, at) => text.slice(at, at + 3)));
  };
  const probes = sought.map((line, index) => ({ index, triples: triples(line) }))
    .sort((a, b) => b.triples.size - a.triples.size).slice(0, 3);
  const votes = new Float32Array(Math.min(lines.length, 100_000));
  for (let line = 0; line < votes.length; line++) {
    const own = triples(lines[line]);
    for (const probe of probes) {
      const shared = own.intersection(probe.triples).size;
      if (shared && line >= probe.index) votes[line - probe.index] += 2 * shared / (own.size + probe.triples.size);
    }
  }
  const best = votes.reduce((best, vote, line) => vote > votes[best] ? line : best, 0);
  return votes[best] > 0.2 ? best : undefined;
}
