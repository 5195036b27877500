// A monospaced font's spaces are as wide as the gaps in a menu bar, so its words are found one by one.
import type { Rect } from "../../../ffi/desktop.ts";
import { overlap, union } from "../geometry.ts";
import { inReadingOrder } from "./text.ts";

/** The wider is after a comma or a full stop. */
const [USUAL_SPACE, WIDEST_SPACE] = [11, 16];
const TALLEST_WORD = 18;

const gap = (left: Rect, right: Rect): number => right.x - left.x - left.width;

function runsOf(row: Rect[], unit: number): Rect[][] {
  const runs: Rect[][] = [];
  for (const word of row) {
    const last = runs.at(-1)?.at(-1);
    const isNext = last && gap(last, word) <= WIDEST_SPACE * unit &&
      Math.max(last.height, word.height) <= TALLEST_WORD * unit;
    if (isNext) runs.at(-1)!.push(word);
    else runs.push([word]);
  }
  return runs;
}

function isWordy(run: Rect[], unit: number): boolean {
  const spaces = run.filter((word, at) => at > 0 && gap(run[at - 1], word) <= USUAL_SPACE * unit);
  const long = run.filter(({ width, height }) => width > 2 * height);
  return spaces.length >= Math.max(2, run.length / 2) && long.length >= run.length / 3;
}

/** Joins the words of each line in a paragraph, which read better together. A bar of menus has no such line beside it. */
export function joinProse(words: Rect[], unit: number): Rect[] {
  const runs = inReadingOrder(words.map((box) => ({ box }))).flatMap((row) => runsOf(row.map(({ box }) => box), unit));
  const lines = new Map(runs.filter((run) => isWordy(run, unit)).map((run) => [run, run.reduce(union)]));
  return runs.flatMap((run) => {
    const line = lines.get(run);
    if (!line) return run;
    const around = { ...line, y: line.y - line.height, height: 3 * line.height };
    return lines.values().some((other) => other !== line && overlap(other, around)) ? [line] : run;
  });
}
