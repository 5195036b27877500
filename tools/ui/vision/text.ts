import { distance } from "fastest-levenshtein";
import type { Rect } from "../../../ffi/desktop.ts";
import { isSecure, type Item } from "../tree.ts";

/** Roles whose title is drawn inside their frame. */
const TITLED = /^AX(Button|CheckBox|RadioButton|StaticText|Link|MenuItem|MenuBarItem|Cell|Heading)$/;
const LONGEST_COMPARED = 500;

/** The text that the tree says an element shows. */
export function shownText(item: Item): string | undefined {
  if (isSecure(item)) return undefined;
  if (/^AX(TextField|TextArea|Incrementor)$/.test(item.role)) return item.value || undefined;
  return TITLED.test(item.role) ? item.title ?? (item.role === "AXStaticText" ? item.value : undefined) : undefined;
}

/** Whether two texts differ by more than misreading explains. Text may be cut short on the screen; digits must agree. */
export function disagrees(tree: string, seen: string): boolean {
  const plain = (text: string): string =>
    text.slice(0, LONGEST_COMPARED).toLowerCase().replace(/[^\p{L}\p{N}]/gu, "").replaceAll("o", "0").replace(
      /[il]/g,
      "1",
    );
  const [claimed, shown] = [plain(tree), plain(seen)];
  if (shown !== "" && claimed.includes(shown)) return false;
  const numbers = tree.match(/\d+/g) ?? [];
  return numbers.some((number) => !shown.includes(number)) || distance(claimed, shown) > claimed.length / 4;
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
