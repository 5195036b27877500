import { Buffer } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import { Lines } from "../../base/lines.ts";
import { within } from "../../base/time.ts";
import { Capture } from "./capture.ts";
import type { Launch } from "./launch.ts";
import { spawnLeader } from "./spawn.ts";

/** A longer line is dropped as it arrives. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;
const READ_BYTES = 64 * 1024;
/** After the exit, output that something else holds open is read for this long. */
const LAST_WORDS_MS = 60;
const STDERR_BYTES = 1000;

/** A program that takes and gives one JSON object a line. Other output is noise, and is skipped. */
export class JsonLines {
  onMessage: (message: Record<string, unknown>) => void = () => {};
  /** Resolves with how it ended, in words. */
  readonly ended: Promise<string>;
  readonly pid: number;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;

  constructor(launch: Pick<Launch, "argv" | "env" | "cwd">) {
    const child = spawnLeader(launch, "piped");
    const stderr = new Capture(STDERR_BYTES);
    this.pid = child.pid;
    this.#input = child.stdin.getWriter();
    void child.stderr.pipeTo(new WritableStream({ write: (chunk) => stderr.push(chunk) }));
    const read = this.#read(child.stdout);
    this.ended = child.status.then(async ({ code, signal }) => {
      await within(LAST_WORDS_MS, read);
      return `it exited with ${signal ?? code}. ${stderr.excerpt().text}`.trim();
    });
  }

  /** A program that has gone takes nothing, and `ended` says why. */
  send(message: object): Promise<void> {
    return this.#input.write(Buffer.from(JSON.stringify(message) + "\n")).catch(() => {});
  }

  async #read(output: ReadableStream<Uint8Array>): Promise<void> {
    const decoder = new TextDecoder();
    const lines = new Lines(MAX_LINE_BYTES, (line) => line && this.#deliver(decoder.decode(line)));
    const reader = output.getReader({ mode: "byob" });
    for (let buffer = new ArrayBuffer(READ_BYTES);;) {
      const { done, value } = await reader.read(new Uint8Array(buffer));
      if (done) return;
      lines.push(value);
      buffer = value.buffer;
      // Whoever waited for the message goes before the next read.
      await setImmediate();
    }
  }

  #deliver(line: string): void {
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      return;
    }
    if (typeof message === "object" && message !== null) this.onMessage(message);
  }
}
