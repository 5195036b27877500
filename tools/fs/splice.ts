/** A change to a text: `text` takes the place of what lies between two offsets. */
export interface Splice {
  from: number;
  to: number;
  text: string;
}

/** Texts are compared in blocks of these sizes in turn, which the engine does natively. */
const BLOCKS = [32_768, 1024, 32, 1];

/** The shortest splice that makes `a` into `b`. Its offsets count from `start`. */
export function spliceBetween(a: string, b: string, start = 0): Splice {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  for (const size of BLOCKS) {
    while (head + size <= most && a.slice(head, head + size) === b.slice(head, head + size)) head += size;
  }
  for (const size of BLOCKS) {
    const block = (text: string): string => text.slice(text.length - tail - size, text.length - tail);
    while (head + tail + size <= most && block(a) === block(b)) tail += size;
  }
  return { from: start + head, to: start + a.length - tail, text: b.slice(head, b.length - tail) };
}

export function isEmpty({ from, to, text }: Splice): boolean {
  return from === to && text === "";
}

/** What the part of `whole` from `start` to `end` becomes. */
export function spliced(whole: string, { from, to, text }: Splice, start = 0, end = whole.length): string {
  return whole.slice(start, from) + text + whole.slice(to, end);
}

/** One splice for several changes, each made to the result of the last. The final text is never built. */
export function inTurn(original: string, changes: ((text: string) => Splice)[]): Splice {
  let [text, head, tail] = [original, original.length, original.length];
  let last: Splice | undefined;
  for (const change of changes) {
    if (last) text = spliced(text, last);
    last = change(text);
    [head, tail] = [Math.min(head, last.from), Math.min(tail, text.length - last.to)];
  }
  const old = original.slice(head, original.length - tail);
  return spliceBetween(old, last ? spliced(text, last, head, text.length - tail) : old, head);
}
