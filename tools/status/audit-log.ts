import { setImmediate } from "node:timers";
import { HandrailError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { poll } from "../../base/time.ts";
import { AuditChain } from "./audit-chain.ts";

/** Written before a call acts, or when it is refused. */
export interface Intent {
  timestamp: string;
  pid: number;
  /** The call's id. */
  correlationId: string;
  parent?: string;
  caller: string;
  client: string;
  transport: string;
  transportRequestId?: string | number;
  sessionCorrelationId: string;
  authMode: string;
  tool: string;
  arguments: unknown;
  decision: "allow" | "approved" | "ask" | "deny" | "invalid";
}

/** Written when a call ends. A refusal has both parts in one record. */
export interface Ending {
  correlationId: string;
  outcome: "ok" | "error" | "refused" | "cancelled";
  durationMs: number;
  code?: string;
  error?: string;
  summary?: Record<string, unknown>;
}

type Part = Intent | Ending;

/** One call, with its records joined. */
export type AuditEntry = Intent & Partial<Omit<Ending, "outcome">> & {
  seq: number;
  outcome: Ending["outcome"] | "unfinished";
};

/** How long a record waits for another process's lock, and how often it tries. */
const LOCK_MS = 2000;
const RETRY_MS = 1;
/** An export holds back this many calls while it looks for the oldest one's ending. */
const MAX_OPEN_CALLS = 50_000;

/** The record of calls. */
export class AuditLog implements AsyncDisposable {
  readonly chain: AuditChain<Part>;
  #later: Part[] = [];
  #batch?: PromiseWithResolvers<void> & { records: Part[] };
  /** The last of the writes that wait for the lock, each behind the one before. */
  #queue?: Promise<unknown>;
  #isFlushDue = false;

  constructor(settings: Settings) {
    this.chain = new AuditChain(settings);
  }

  /**
   * Resolves once the record is written. Of the calls that arrive in one turn of the event loop, the first writes at
   * once and the rest share a write at its end. Steps and endings never wait for that.
   */
  append(record: Part): Promise<void> {
    const isArrival = "tool" in record && !record.parent;
    const isFirst = !this.#isFlushDue;
    this.#flushSoon();
    if (isFirst || !isArrival) return this.#write([record], false);
    this.#batch ??= { records: [], ...Promise.withResolvers() };
    this.#batch.records.push(record);
    return this.#batch.promise;
  }

  /** For an ending that no reply waits for: it shares the next write, at the latest when this turn's replies are out. */
  appendSoon(record: Ending): void {
    this.#later.push(record);
    this.#flushSoon();
  }

  #flushSoon(): void {
    if (!this.#isFlushDue) setImmediate(this.#flush);
    this.#isFlushDue = true;
  }

  /** If it fails, those who wait for it are told, and the endings that were left for later stay for the next write. */
  #flush = (): Promise<void> => {
    const batch = this.#batch;
    [this.#batch, this.#isFlushDue] = [undefined, false];
    return this.#write(batch?.records ?? [], true).then(batch?.resolve, (thrown) => batch?.reject(thrown));
  };

  async #write(records: Part[], anchor: boolean): Promise<void> {
    if (!this.#queue && this.#tryWrite(records, anchor)) return;
    const deadline = performance.now() + LOCK_MS;
    const wait = (): Promise<boolean> =>
      poll(() => this.#tryWrite(records, true), { timeoutMs: deadline - performance.now(), everyMs: RETRY_MS });
    const turn = this.#queue = this.#queue?.then(wait, wait) ?? wait();
    try {
      if (!await turn) throw new HandrailError("UNAVAILABLE", `Another process has kept it locked for ${LOCK_MS} ms`);
    } finally {
      if (this.#queue === turn) this.#queue = undefined;
    }
  }

  #tryWrite(records: Part[], anchor: boolean): boolean {
    if (!this.chain.tryExtend(this.#later.concat(records), anchor)) return false;
    this.#later = [];
    return true;
  }

  /** Every call, the oldest first. */
  *oldestFirst(): Generator<AuditEntry> {
    const open = new Map<string, AuditEntry>();
    for (const { seq, record } of this.chain.oldestFirst()) {
      const known = open.get(record.correlationId);
      if (known) Object.assign(known, record);
      else open.set(record.correlationId, { seq, outcome: "unfinished", ...record as Intent });
      for (const [id, entry] of open) {
        if (entry.outcome === "unfinished" && open.size <= MAX_OPEN_CALLS) break;
        open.delete(id);
        yield entry;
      }
    }
    yield* open.values();
  }

  /** Every call, the newest first. */
  *newestFirst(): Generator<AuditEntry> {
    if (this.#later.length > 0) void this.#flush();
    const endings = new Map<string, Ending>();
    for (const { seq, record } of this.chain.newestFirst()) {
      if (!("tool" in record)) endings.set(record.correlationId, record);
      else {
        const ending = endings.get(record.correlationId);
        endings.delete(record.correlationId);
        yield { seq, outcome: "unfinished", ...record, ...ending };
      }
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#isFlushDue || this.#queue || this.#later.length > 0) await this.#flush();
    this.chain[Symbol.dispose]();
  }
}

/** For `runtime.shared`. */
export function auditLog({ settings }: { settings: Settings }): AuditLog {
  return new AuditLog(settings);
}
