import { distance } from "fastest-levenshtein";
import type { Rect } from "../../../ffi/desktop.ts";
import { isSecure, type Item } from "../tree.ts";

/** Roles whose title is drawn inside their frame. */
const TITLED = /^AX(Button|CheckBox|RadioButton|StaticText|Link|MenuItem|MenuBarItem|Cell|Heading)$/;
const LONGEST_COMPARED = 500;
/** A text of more letters may run out of its control with no ellipsis. */
const LONGEST_WHOLE = 20;

/** The text that the tree says an element shows. */
export function shownText(item: Item): string | undefined {
  if (isSecure(item)) return undefined;
  if (/^AX(TextField|TextArea|Incrementor)$/.test(item.role)) return item.value || undefined;
  return TITLED.test(item.role) ? item.title ?? (item.role === "AXStaticText" ? item.value : undefined) : undefined;
}

/** With their signs and separators. A narrow digit may be read with a space after it, and a point for a comma. */
function numbersIn(text: string): string[] {
  const joined = text.replace(/(?<=\d)\s+(?=\d)/g, "").replace(/[−–—]/g, "-").replaceAll(",", ".");
  return joined.match(/((?<![\p{L}\d])-)?\d+(\.\d+)*/gu) ?? [];
}

/** Whether two texts differ by more than misreading explains. Text may be cut short on the screen; numbers must agree. */
export function disagrees(tree: string, seen: string): boolean {
  const asDigits = (text: string): string => text.replace(/o/gi, "0").replace(/[il]/gi, "1");
  const plain = (text: string): string =>
    asDigits(text.slice(0, LONGEST_COMPARED).toLowerCase().replace(/[^\p{L}\p{N}]/gu, ""));
  const [claimed, shown] = [plain(tree), plain(seen)];
  const mayBeCut = claimed.length > LONGEST_WHOLE || /…|\.\./.test(seen);
  if (mayBeCut && shown !== "" && shown !== claimed && claimed.includes(shown)) return false;
  const read = [seen, seen.replace(/[oil]+(?=\d)|(?<=\d)[oil]+|\b[oil]+\b/gi, asDigits)].flatMap(numbersIn);
  return numbersIn(tree).some((number) => !read.includes(number)) || distance(claimed, shown) > claimed.length / 4;
}

/** The languages to read a control in, if the tree gives it a text in another script than Latin. */
export function languagesOf(text = ""): string[] {
  if (/\p{Script=Han}/u.test(text)) return ["zh", "en"];
  return /\p{Script=Cyrillic}/u.test(text) ? ["ru", "en"] : [];
}

/** Rows from the top, each from the left. */
export function inReadingOrder<Block extends { box: Rect }>(blocks: Block[]): Block[][] {
  const middle = ({ box }: Block): number => box.y + box.height / 2;
  const rows: Block[][] = [];
  for (const block of blocks.toSorted((a, b) => middle(a) - middle(b))) {
    const row = rows.at(-1);
    if (row && middle(block) - middle(row[0]) < Math.min(block.box.height, row[0].box.height) / 2) row.push(block);
    else rows.push([block]);
  }
  return rows.map((row) => row.sort((a, b) => a.box.x - b.box.x));
}
