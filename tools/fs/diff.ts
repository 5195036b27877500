import { structuredPatch } from "diff";
import { PAGE_BYTES } from "./limits.ts";
import { isEmpty, type Splice, spliced } from "./splice.ts";
import { headOf, occurrences } from "./text.ts";

const CONTEXT_LINES = 2;
/** Diffing takes quadratic time and holds the thread, so beyond this many changed lines all of them are shown. */
const MAX_CHANGED_LINES = 500;

/** The hunks of a change to `before`, at most a page of them. Only the part that differs passes through `show`. */
export function diffOf(before: string, change: Splice, show = (text: string): string => text): string {
  if (isEmpty(change)) return "";
  let { from: start, to: end } = change;
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    const from = line === 0 ? start - 1 : start - 2;
    start = from < 0 ? 0 : before.lastIndexOf("\n", from) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  const old = show(before.slice(start, end));
  const fresh = show(spliced(before, change, start, end));
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const hunks = structuredPatch("", "", old, fresh, undefined, undefined, options)?.hunks ?? [wholesale(old, fresh)];
  const skipped = occurrences(before, "\n", start);
  const diff = hunks.map(({ oldStart, oldLines, newStart, newLines, lines }) =>
    `@@ -${oldStart + skipped},${oldLines} +${newStart + skipped},${newLines} @@\n${lines.join("\n")}\n`
  ).join("");
  const shown = headOf(diff, PAGE_BYTES);
  return shown === diff ? diff : `${shown}\n[${diff.length - shown.length} more characters of diff; read the file]`;
}

function wholesale(old: string, fresh: string): ReturnType<typeof structuredPatch>["hunks"][number] {
  const [removed, added] = [old, fresh].map((text) => text.replace(/\n$/, "").split("\n"));
  const lines = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}
