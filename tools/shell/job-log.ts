import { Buffer } from "node:buffer";
import { closeSync, openSync, readSync, writeFileSync } from "node:fs";
import { unless } from "../../base/errors.ts";
import { statIfAny } from "../../base/paths.ts";
import { omission } from "../kit/capture.ts";
import { type Stream, STREAMS } from "./child.ts";
import type { Jobs } from "./jobs.ts";

/** A log moves to `NAME.1` at this size, so a job keeps between one and two times this much of each stream. */
const ROTATE_BYTES = 8 * 1024 * 1024;
/** Only this many changes between the streams are kept. A cursor older than them reads from the start. */
const KEEP_TURNS = 100_000;
/** The most output that waits in memory while another process keeps the database locked. The oldest goes. */
const WAITING_BYTES = 4 * ROTATE_BYTES;

/** Offsets into each stream, counted from the job's start. A cursor is their sum. */
export type Position = Record<Stream, number>;

/** Writes a job's two logs, and notes where output changes stream so that one number can be a cursor into both. */
export class JobLogWriter implements AsyncDisposable {
  readonly #size: Position = { stdout: 0, stderr: 0 };
  readonly #base: Position = { stdout: 0, stderr: 0 };
  readonly #files: Record<Stream, number>;
  readonly #waiting: [Stream, Uint8Array][] = [];
  readonly #dropped: Position = { stdout: 0, stderr: 0 };
  #waitingBytes = 0;
  #written: Promise<void> | undefined;
  #turn: Stream = "stdout";
  #turns = 0;

  /** The job matters more than its log, so output that cannot be written is only reported to `lost`. */
  constructor(readonly jobs: Jobs, readonly id: string, readonly lost: (bytes: number, cause: unknown) => void) {
    this.#files = { stdout: this.#open("stdout"), stderr: this.#open("stderr") };
  }

  write(stream: Stream, chunk: Uint8Array): void {
    if (chunk.length === 0) return;
    this.#waitingBytes += chunk.length;
    if (this.#waiting.push([stream, chunk]) === 1) this.#written = this.#drain();
    // The first is being written.
    while (this.#waitingBytes > WAITING_BYTES && this.#waiting.length > 2) {
      const [[from, { length }]] = this.#waiting.splice(1, 1);
      this.#dropped[from] += length;
      this.#waitingBytes -= length;
    }
  }

  /** Resolves when what was given so far is in the files. */
  async flush(): Promise<void> {
    await this.#written;
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const [stream, chunk] = this.#waiting[0];
      try {
        if (stream !== this.#turn) await this.#changeTo(stream);
        if (this.#size[stream] - this.#base[stream] >= ROTATE_BYTES) await this.#rotate(stream);
        writeFileSync(this.#files[stream], chunk);
        this.#size[stream] += chunk.length;
      } catch (thrown) {
        this.lost(chunk.length, thrown);
      }
      this.#waiting.shift();
      this.#waitingBytes -= chunk.length;
      for (const from of STREAMS.filter((each) => this.#dropped[each] > 0)) {
        const mark = Buffer.from(omission(this.#dropped[from]));
        this.#waiting.unshift([from, mark]);
        this.#waitingBytes += mark.length;
        this.#dropped[from] = 0;
      }
    }
  }

  async #changeTo(stream: Stream): Promise<void> {
    const [{ store }, { stdout, stderr }] = [this.jobs, this.#size];
    await store.write(() => {
      store.run("INSERT OR REPLACE INTO job_turns VALUES (?, ?, ?, ?)", this.id, stdout + stderr, stream, stdout);
      if (++this.#turns % KEEP_TURNS > 0) return;
      const oldest = "SELECT cursor FROM job_turns WHERE job = ?1 ORDER BY cursor DESC LIMIT 1 OFFSET ?2";
      store.run(`DELETE FROM job_turns WHERE job = ?1 AND cursor < (${oldest})`, this.id, KEEP_TURNS);
    }, { patient: true });
    this.#turn = stream;
  }

  /** Readers take the same lock, so none sees the files and the offsets disagree. */
  async #rotate(stream: Stream): Promise<void> {
    const [{ store }, path] = [this.jobs, this.jobs.logPath(this.id, stream)];
    await store.write(() => {
      const sql = "INSERT OR REPLACE INTO job_logs VALUES (?, ?, ?, ?)";
      store.run(sql, this.id, stream, this.#size[stream], this.#base[stream]);
      Deno.renameSync(path, `${path}.1`);
      closeSync(this.#files[stream]);
      this.#files[stream] = this.#open(stream);
    }, { patient: true });
    this.#base[stream] = this.#size[stream];
  }

  #open(stream: Stream): number {
    return openSync(this.jobs.logPath(this.id, stream), "a", 0o600);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.flush();
    for (const stream of STREAMS) closeSync(this.#files[stream]);
  }
}

/** The position that a cursor stands for. */
export function positionAt(jobs: Jobs, id: string, cursor: number): Position {
  const sql = "SELECT * FROM job_turns WHERE job = ? AND cursor <= ? ORDER BY cursor DESC LIMIT 1";
  const turn = jobs.store.get<{ cursor: number; stream: Stream; stdout: number }>(sql, id, cursor);
  const stdout = !turn ? cursor : turn.stream === "stdout" ? turn.stdout + cursor - turn.cursor : turn.stdout;
  return { stdout, stderr: cursor - stdout };
}

/** A part of one stream. `start` is later than was asked for if rotation dropped that part. */
export interface LogPart {
  bytes: Buffer;
  start: number;
  size: number;
}

function readRange(path: string, start: number, end: number): Buffer {
  const descriptor = end > start ? unless(["ENOENT"], () => openSync(path, "r")) : undefined;
  if (descriptor === undefined) return Buffer.alloc(0);
  try {
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}

/** Reads the range of each stream that `choose` picks, given the streams' sizes at one moment. */
export function readLogs(
  jobs: Jobs,
  id: string,
  choose: (sizes: Position) => [Position, Position],
): Promise<Record<Stream, LogPart>> {
  return jobs.store.write(() => {
    const [stdout, stderr] = STREAMS.map((stream) => {
      const sql = "SELECT * FROM job_logs WHERE job = ? AND stream = ?";
      const { current = 0, previous = 0 } = jobs.store.get<Record<string, number>>(sql, id, stream) ?? {};
      const path = jobs.logPath(id, stream);
      return { path, current, previous, size: current + (statIfAny(path)?.size ?? 0) };
    });
    const [from, to] = choose({ stdout: stdout.size, stderr: stderr.size });
    const read = ({ path, current, previous, size }: typeof stdout, stream: Stream): LogPart => {
      const start = Math.max(from[stream], previous);
      const older = readRange(`${path}.1`, start - previous, Math.min(to[stream], current) - previous);
      const newer = readRange(path, Math.max(start, current) - current, to[stream] - current);
      return { bytes: Buffer.concat([older, newer]), start, size };
    };
    return { stdout: read(stdout, "stdout"), stderr: read(stderr, "stderr") };
  });
}
