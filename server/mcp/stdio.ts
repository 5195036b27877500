import { Buffer } from "node:buffer";
import { hasCode } from "../../base/errors.ts";
import { Lines } from "../../base/lines.ts";
import { within } from "../../base/time.ts";
import { libraryIfAny } from "../../ffi/library.ts";
import type { Gate } from "../gate/gate.ts";
import { type Channel, Connection } from "./connection.ts";
import { readInput } from "./input.ts";
import { failure, isRequest, MAX_MESSAGE_BYTES, type Message, parseMessage, tooLarge } from "./protocol.ts";
import { SuspendedCalls } from "./questions.ts";

/** At the end of input, calls get this long to finish, and as long again to stop once cancelled. */
const GRACE_MS = 1500;
/** Input waits while this much output does, so a client that does not read cannot fill the memory. */
const MAX_QUEUED_BYTES = 64 * 1024 * 1024;

/** Serves MCP on standard input and output. Resolves at the end of input, once the replies are written. */
export async function serveStdio(gate: Gate): Promise<void> {
  const suspended = new SuspendedCalls();
  const connection = new Connection(gate, suspended);
  const output = new Output();
  const channel: Channel = {
    peer: { id: "local", transport: "stdio", authMode: "local", connection: crypto.randomUUID() },
    send: (message) => output.send(message),
  };
  const pending = new Set<Promise<void>>();
  let hasCalled = false;

  const lines = new Lines(MAX_MESSAGE_BYTES, (line) => {
    try {
      if (!line) throw tooLarge();
      if (line.every((byte) => byte <= 32)) return;
      const message = parseMessage(line);
      if (!isRequest(message)) return connection.accept(message);
      hasCalled ||= message.method === "tools/call";
      const replied = connection.request(message, channel).then((reply) => {
        pending.delete(replied);
        if (reply) output.send(reply);
      });
      pending.add(replied);
    } catch (thrown) {
      output.send(failure(thrown));
    }
  });

  await readInput({
    take: (bytes) => lines.push(bytes),
    isBusy: () => hasCalled,
    isDone: () => output.closed,
    backlog: () => output.queuedBytes > MAX_QUEUED_BYTES ? output.written : undefined,
  });
  lines.push(Buffer.from("\n"));

  await within(GRACE_MS, Promise.all(pending));
  connection.cancelAll();
  suspended.cancelAll();
  await within(GRACE_MS, Promise.all(pending));
  await output.written;
}

/** Writes messages in order, joining those that queue up behind a write. */
class Output {
  closed = false;
  queuedBytes = 0;
  written: Promise<void> = Promise.resolve();
  #queue: Uint8Array[] = [];

  send(message: Message): void {
    if (this.closed) return;
    const bytes = Buffer.from(JSON.stringify(message) + "\n");
    const idle = this.queuedBytes === 0;
    // Deno hands each write to another thread, which takes longer than a small call.
    const sent = idle && libraryIfAny()?.handrail_write_output(bytes, BigInt(bytes.length)) || 0;
    if (sent === bytes.length) return;
    this.#queue.push(bytes.subarray(sent));
    this.queuedBytes += bytes.length - sent;
    if (idle) this.written = this.#drain();
  }

  async #drain(): Promise<void> {
    try {
      while (this.#queue.length > 0) {
        const parts = this.#queue.splice(0);
        const bytes = parts.length === 1 ? parts[0] : Buffer.concat(parts);
        for (let offset = 0; offset < bytes.length;) offset += await Deno.stdout.write(bytes.subarray(offset));
        this.queuedBytes -= bytes.length;
      }
    } catch (thrown) {
      this.closed = true;
      if (!hasCode(thrown, "EPIPE", "ECONNRESET")) console.error(`handrail: cannot write to the client: ${thrown}`);
    }
  }
}
