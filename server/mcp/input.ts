import { setImmediate } from "node:timers/promises";

const READ_BYTES = 64 * 1024;

/** What takes standard input. */
export interface Reader {
  /** The bytes are overwritten by the next read. */
  take(bytes: Uint8Array): void;
  /** Whether quick reads have become worth the time and memory that `node:net` takes to load. */
  isBusy(): boolean;
  isDone(): boolean;
  /** What must settle before more is read, if anything. */
  backlog(): Promise<void> | undefined;
}

/**
 * Reads standard input to its end, or until the reader is done. Deno reads it on another thread, which costs each
 * call two switches, so a busy pipe or socket is handed to the event loop.
 */
export async function readInput(reader: Reader): Promise<void> {
  const buffer = new Uint8Array(READ_BYTES);
  if (await readOnThread(reader, buffer, reader.isBusy) === "ended") return;
  if (!await readOnEventLoop(reader, buffer)) await readOnThread(reader, buffer);
}

async function readOnThread(reader: Reader, buffer: Uint8Array, until?: () => boolean): Promise<"ended" | undefined> {
  while (!until?.()) {
    const count = reader.isDone() ? null : await Deno.stdin.read(buffer);
    if (count === null) return "ended";
    reader.take(buffer.subarray(0, count));
    // Starting the next read wakes a thread, so a quick call gets to answer first.
    await setImmediate();
    await reader.backlog();
  }
}

/** Says whether it could. The event loop cannot watch a file or a terminal. */
async function readOnEventLoop(reader: Reader, buffer: Uint8Array): Promise<boolean> {
  const [{ fstatSync }, { Socket }] = await Promise.all([import("node:fs"), import("node:net")]);
  const callback = (count: number): boolean => {
    reader.take(buffer.subarray(0, count));
    if (reader.isDone()) socket.destroy();
    return !reader.backlog()?.then(() => socket.resume());
  };
  let socket: InstanceType<typeof Socket>;
  try {
    // A socket stops blocking in both directions, which cuts off whatever writes to it: Deno, or a filter after it.
    const [input, output] = [fstatSync(0), fstatSync(1)];
    if (input.isSocket() && (!output.isSocket() || input.ino === output.ino)) return false;
    socket = new Socket({ fd: 0, readable: true, writable: false, onread: { buffer, callback } });
  } catch {
    return false;
  }
  return await new Promise((resolve, reject) => socket.on("close", () => resolve(true)).on("error", reject).resume());
}
