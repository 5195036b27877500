import { dirname } from "node:path";
import type { ErrorBody } from "../../base/errors.ts";
import { lazyTimer } from "../../base/lazy-timer.ts";
import { LineFile, linesForwards, parseRecord } from "../../base/line-file.ts";
import { bootId } from "../../ffi/boot.ts";

/** One wait for the disk serves this many further calls, if they start within this time. */
const STRETCH_CALLS = 32;
const STRETCH_MS = 100;

/** A call's place in a run. A loop has one for each item. */
export interface Place {
  step: number;
  item: number;
}

export interface Attempt extends Place {
  state: "started" | "done" | "failed" | "skipped";
  result?: unknown;
  error?: ErrorBody;
  /** The result was cut short by a limit that the step did not choose. */
  partial?: boolean;
}

/**
 * The calls that may start before the journal is next on the disk. It holds until the next stretch. While the machine
 * stays up, the lines after it say which did start. After a power cut any of those lines may be missing.
 */
interface Stretch {
  ahead: Place[];
  boot?: string;
}

type Entry = Attempt | Stretch | { forget: Place };

const keyOf = ({ step, item }: Place): string => `${step}:${item}`;

function inOrder(attempts: Iterable<Attempt>): Attempt[] {
  return [...attempts].sort((a, b) => a.step - b.step || a.item - b.item);
}

function replay(path: string): { attempts: Map<string, Attempt>; doubted: Attempt[]; isOpen: boolean; end: number } {
  const attempts = new Map<string, Attempt>();
  let stretch: Stretch = { ahead: [] };
  let end = 0;
  for (const line of linesForwards(path)) {
    const entry = parseRecord<Entry>(line.text);
    // A power cut can leave a hole, though only after the last wait for the disk.
    if (!entry) break;
    if ("ahead" in entry) stretch = entry;
    else if ("forget" in entry) attempts.delete(keyOf(entry.forget));
    else attempts.set(keyOf(entry), entry);
    end = line.end;
  }
  const unknown = stretch.boot === bootId() ? [] : stretch.ahead.filter((place) => !attempts.has(keyOf(place)));
  return {
    attempts,
    doubted: unknown.map((place) => ({ ...place, state: "started" })),
    isOpen: stretch.ahead.length > 0,
    end,
  };
}

/** A run's attempts, for someone who does not hold its journal. */
export function readAttempts(path: string): Attempt[] {
  const { attempts, doubted } = replay(path);
  return inOrder([...attempts.values(), ...doubted]);
}

/** What a run has done, as a line for each change. Whoever holds it is running the run. */
export class RunJournal implements Disposable {
  readonly #file: LineFile;
  readonly #attempts: Map<string, Attempt>;
  #stretch?: { ahead: Place[]; clearTimer(): void };
  #isNameSynced = false;

  /** Nothing if it is held. */
  static take(path: string): RunJournal | undefined {
    using stack = new DisposableStack();
    const file = stack.use(new LineFile(path));
    if (!file.tryLock()) return undefined;
    const journal = new RunJournal(file);
    stack.move();
    return journal;
  }

  private constructor(file: LineFile) {
    const { attempts, doubted, isOpen, end } = replay(file.path);
    [this.#file, this.#attempts] = [file, attempts];
    file.continueAt(end);
    for (const attempt of doubted) this.record(attempt);
    if (isOpen) this.#write({ ahead: [] });
  }

  get(place: Place): Attempt | undefined {
    return this.#attempts.get(keyOf(place));
  }

  list(): Attempt[] {
    return inOrder(this.#attempts.values());
  }

  /** Lists an attempt that need not outlast this process until it has ended. */
  show(attempt: Attempt): void {
    this.#attempts.set(keyOf(attempt), attempt);
  }

  record(attempt: Attempt): void {
    this.#write(attempt);
    this.show(attempt);
  }

  forget({ step, item }: Place): void {
    this.#write({ forget: { step, item } });
    this.#attempts.delete(keyOf({ step, item }));
  }

  /** Once this returns, not even a power cut hides that the attempt may have started. `following` are the calls after it. */
  begin(attempt: Attempt, following: IteratorObject<Place>): void {
    this.record(attempt);
    if (this.#stretch?.ahead.some(({ step, item }) => step === attempt.step && item === attempt.item)) return;
    this.#leaveStretch();
    const boot = bootId();
    const ahead = boot ? following.take(STRETCH_CALLS).toArray() : [];
    this.#write({ ahead, boot });
    this.#file.sync();
    if (!this.#isNameSynced) {
      using folder = Deno.openSync(dirname(this.#file.path));
      folder.syncSync();
      this.#isNameSynced = true;
    }
    if (ahead.length > 0) this.#stretch = { ahead, clearTimer: lazyTimer(STRETCH_MS, () => this.#endStretch(true)) };
  }

  #leaveStretch(): void {
    this.#stretch?.clearTimer();
    this.#stretch = undefined;
  }

  #endStretch(sync: boolean): void {
    this.#leaveStretch();
    try {
      this.#write({ ahead: [] });
      if (sync) this.#file.sync();
    } catch {
      // A stretch that stays open only means more questions after a power cut.
    }
  }

  #write(entry: Entry): void {
    this.#file.append(`${JSON.stringify(entry)}\n`);
  }

  [Symbol.dispose](): void {
    if (this.#stretch) this.#endStretch(false);
    this.#file[Symbol.dispose]();
  }
}
