// Turns what the network says of each cell into boxes. training/network.py defines its output.
import type { Rect } from "../../../ffi/desktop.ts";
import { share } from "../geometry.ts";
import shape from "./controls.json" with { type: "json" };
import type { Thing } from "./detector.ts";

/** A tab is a radio button, as in AX. */
const KINDS = shape.kinds.map((kind) => kind === "AXTabButton" ? "AXRadioButton" : kind);
/** Where each group of planes starts. */
const [CONTROLS, LISTS, FIRST_KIND] = [0, 5, 10];
export const CHANNELS: number = FIRST_KIND + KINDS.length;
export const CELL: number = shape.cell;

/** A cell has a say from the first of these chances, and a box is kept from the second. */
const [LEAST_VOTE, LEAST_CONFIDENCE] = [0.25, 0.45];
/** A cell speaks of a box if this much of its own guess lies there. */
const AGREEMENT = 0.4;
const MOST_ROUNDS = 12;
/** More than any window has. */
const MOST_THINGS = 2000;

export interface Cells {
  columns: number;
  rows: number;
  planes: Float32Array[];
}

/** One cell's guess at the thing that it is in. */
interface Vote {
  cell: number;
  chance: number;
  /** Left, top, right and bottom, and how far each is from the cell. */
  edges: number[];
  distances: number[];
  box: Rect;
}

function boxOf([left, top, right, bottom]: number[]): Rect {
  return { x: left, y: top, width: right - left, height: bottom - top };
}

function votesOf({ columns, planes }: Cells, first: number): Vote[] {
  const votes: Vote[] = [];
  planes[first].forEach((logit, cell) => {
    const chance = 1 / (1 + Math.exp(-logit));
    if (chance < LEAST_VOTE) return;
    const [x, y] = [(cell % columns + 0.5) * CELL, (Math.floor(cell / columns) + 0.5) * CELL];
    const distances = [1, 2, 3, 4].map((side) => Math.max(1, Math.exp(planes[first + side][cell]) - CELL / 2));
    const edges = [x - distances[0], y - distances[1], x + distances[2], y + distances[3]];
    votes.push({ cell, chance, edges, distances, box: boxOf(edges) });
  });
  return votes;
}

function cellsUnder({ columns, rows }: Cells, { x, y, width, height }: Rect): number[] {
  const [left, right] = [x, x + width].map((edge) => Math.min(columns, Math.max(0, Math.round(edge / CELL))));
  const [top, bottom] = [y, y + height].map((edge) => Math.min(rows, Math.max(0, Math.round(edge / CELL))));
  const cells = [];
  for (let row = top; row < bottom; row++) {
    for (let column = left; column < right; column++) cells.push(row * columns + column);
  }
  return cells;
}

function sum<Item>(items: Item[], value: (item: Item) => number): number {
  return items.reduce((total, item) => total + value(item), 0);
}

/** A cell judges a near edge well and a far one badly, so a box is moved until the cells beside each edge agree. */
function settle(cells: Cells, votes: Map<number, Vote>, seed: Vote): { box: Rect; voters: Vote[] } {
  let [box, voters] = [seed.box, [seed]];
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const agreeing = cellsUnder(cells, box).flatMap((cell) => votes.get(cell) ?? [])
      .filter((vote) => share(vote.box, box) > AGREEMENT);
    if (agreeing.length === 0 || (round > 0 && agreeing.length === voters.length)) break;
    voters = agreeing;
    box = boxOf([0, 1, 2, 3].map((side) => {
      const weight = ({ chance, distances }: Vote): number => (chance / (distances[side] + CELL)) ** 2;
      return sum(voters, (vote) => weight(vote) * vote.edges[side]) / sum(voters, weight);
    }));
  }
  return { box, voters };
}

function find(cells: Cells, cast: Vote[], roleOf: (voters: Vote[]) => string): Thing[] {
  const [votes, things] = [new Map(cast.map((vote) => [vote.cell, vote])), [] as Thing[]];
  const centrality = ({ distances: [left, top, right, bottom] }: Vote): number =>
    Math.min(left, right) / Math.max(left, right) * Math.min(top, bottom) / Math.max(top, bottom);
  const seeds = cast.filter(({ chance }) => chance >= LEAST_CONFIDENCE)
    .map((vote) => ({ vote, rank: vote.chance * centrality(vote) ** 0.25 })).sort((a, b) => b.rank - a.rank);
  for (const { vote } of seeds) {
    if (!votes.has(vote.cell)) continue;
    const { box, voters } = settle(cells, votes, vote);
    const confidence = sum(voters, ({ chance }) => chance) / Math.max(voters.length, cellsUnder(cells, box).length);
    for (const { cell } of voters) votes.delete(cell);
    const isTaken = things.some((other) => share(box, other.box) > 0.5 || share(other.box, box) > 0.5);
    if (confidence < LEAST_CONFIDENCE || isTaken) continue;
    if (things.push({ role: roleOf(voters), box, confidence: Math.round(100 * confidence) / 100 }) === MOST_THINGS) {
      break;
    }
  }
  return things;
}

export function thingsIn(cells: Cells): Thing[] {
  const kindOf = (voters: Vote[]): string => {
    const logits = cells.planes.slice(FIRST_KIND).map((plane) => sum(voters, ({ cell }) => plane[cell]));
    return KINDS[logits.indexOf(Math.max(...logits))];
  };
  // The far edges of a text area are wild guesses, which must not take in the controls around it.
  const layers = Map.groupBy(votesOf(cells, CONTROLS), (vote) => kindOf([vote]) === "AXTextArea");
  const controls = [...layers.values()].flatMap((votes) => find(cells, votes, kindOf));
  return [...controls, ...find(cells, votesOf(cells, LISTS), () => "AXList")];
}
