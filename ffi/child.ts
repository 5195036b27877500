import { Buffer } from "node:buffer";
import { constants } from "node:os";
import { setImmediate } from "node:timers";
import { checked, endingSignal, packEnvironment, packFields } from "./abi.ts";

/** Only Linux's library has these. */
export const CHILD_SYMBOLS = {
  handrail_child_spawn: {
    parameters: ["buffer", "isize", "buffer", "isize", "buffer", "isize", "buffer", "isize", "buffer"],
    result: "i32",
    optional: true,
  },
  handrail_child_read: { parameters: ["i32", "i32", "buffer", "isize"], result: "i32", optional: true },
  handrail_child_write: { parameters: ["i32", "i32", "buffer", "isize"], result: "i32", optional: true },
  handrail_child_close: { parameters: ["i32", "i32"], result: "i32", optional: true },
  handrail_child_reap: { parameters: ["i32"], result: "i32", optional: true },
  handrail_child_wait: { parameters: ["buffer", "isize", "i32"], result: "i32", optional: true, nonblocking: true },
} as const satisfies Deno.ForeignLibraryInterface;

type Bound = Deno.DynamicLibrary<typeof CHILD_SYMBOLS>["symbols"];
type Symbols = { [Name in keyof Bound]: NonNullable<Bound[Name]> };

const SOURCES = { closed: -1, null: -2, piped: -3, output: -4 };
const OUTPUTS = { stdout: 1, stderr: 2 } as const;
const { EAGAIN } = constants.errno;
const MAX_DESCRIPTORS = 512;
const MAX_NAMESPACES = 8;
const WAIT_MS = 60_000;
const READ_BYTES = 64 * 1024;
/** A flood is read this many times in a row, and then other work has a turn. */
const MAX_READS = 16;

export interface ChildPlan {
  /** The program by its absolute path, and its arguments. */
  argv: string[];
  env: Record<string, string>;
  cwd: string;
  stdin: "piped" | "null";
  /** Its further descriptors by number, each one of this process's own. */
  descriptors?: Record<number, number>;
  /** Descriptors of namespaces that it joins in turn, before its folder and program are looked for. */
  namespaces?: number[];
}

/** Starts programs on pipes without copying this process, and watches them all with one blocked thread. */
export class Children {
  readonly buffer: Buffer<ArrayBuffer> = Buffer.allocUnsafeSlow(READ_BYTES);
  /** Kept, because the first call that takes a new typed array has to move it out of V8's heap. */
  readonly #sources = new Int32Array(MAX_DESCRIPTORS);
  readonly #namespaces = new Int32Array(MAX_NAMESPACES);
  readonly #pid = new Int32Array(1);
  readonly #handles = new Int32Array(64);
  readonly #open = new Map<number, NativeChild>();
  #watching = false;

  private constructor(readonly symbols: Symbols) {}

  /** Nothing where the library cannot start programs. A process has one at most. */
  static of(library: Bound): Children | undefined {
    return library.handrail_child_spawn ? new Children(library as Symbols) : undefined;
  }

  /** Starts the leader of a new session. */
  spawn({ argv, env, cwd, stdin, descriptors = {}, namespaces = [] }: ChildPlan): NativeChild {
    const command = packFields([cwd, ...argv]);
    const variables = packEnvironment(env);
    const sources = [SOURCES[stdin], SOURCES.output, SOURCES.output];
    Object.assign(sources, descriptors);
    for (let at = 0; at < sources.length; at++) this.#sources[at] = sources[at] ?? SOURCES.closed;
    this.#namespaces.set(namespaces);
    const result = this.symbols.handrail_child_spawn(
      command,
      BigInt(command.length),
      variables,
      BigInt(variables.length),
      this.#sources,
      BigInt(sources.length),
      this.#namespaces,
      BigInt(namespaces.length),
      this.#pid,
    );
    const child = new NativeChild(this, checked(result, `start ${argv[0]}`), this.#pid[0]);
    this.#open.set(result, child);
    if (!this.#watching) void this.#watch();
    return child;
  }

  /** Starts one with all of its input. */
  run(plan: Omit<ChildPlan, "stdin">, input?: Uint8Array): NativeChild {
    const child = this.spawn({ ...plan, stdin: input ? "piped" : "null" });
    if (input) child.feed(input);
    return child;
  }

  async #watch(): Promise<void> {
    const handles = this.#handles;
    this.#watching = true;
    try {
      for (let round = 1; this.#open.size > 0; round++) {
        // A wait that is over at once resumes with no turn of the event loop.
        if (round % MAX_READS === 0) await new Promise((resolve) => setImmediate(resolve));
        const count = await this.symbols.handrail_child_wait(handles, BigInt(handles.length), WAIT_MS);
        for (const handle of new Set(handles.subarray(0, checked(count, "wait for programs")))) {
          if (this.#open.get(handle)?.look() === "over") this.#open.delete(handle);
        }
      }
    } finally {
      this.#watching = false;
    }
  }
}

/** One program. If its input is piped, `feed` must be called once. */
export class NativeChild {
  onOutput: (stream: keyof typeof OUTPUTS, chunk: Uint8Array) => void = () => {};
  readonly #status = Promise.withResolvers<{ code: number; signal: string | null }>();
  readonly #drained = Promise.withResolvers<void>();
  readonly #outputs = new Set(["stdout", "stderr"] as const);
  #unwritten?: Uint8Array;
  #exited = false;

  constructor(readonly children: Children, readonly handle: number, readonly pid: number) {}

  get status(): Promise<{ code: number; signal: string | null }> {
    return this.#status.promise;
  }

  get drained(): Promise<void> {
    return this.#drained.promise;
  }

  /** Writes all of its input and closes it. A program need not read it. */
  feed(bytes: Uint8Array): void {
    const { handrail_child_write: write, handrail_child_close: close } = this.children.symbols;
    let count = 0;
    while (
      bytes.length > 0 && (count = write(this.handle, 0, bytes as BufferSource, BigInt(bytes.length))) > 0
    ) {
      bytes = bytes.subarray(count);
    }
    this.#unwritten = count === -EAGAIN ? bytes : undefined;
    if (!this.#unwritten) close(this.handle, 0);
  }

  /** Until the exit status is taken, the pid can be no other's. */
  kill(signal: Deno.Signal): void {
    if (!this.#exited) Deno.kill(this.pid, signal);
  }

  /** Takes whatever has happened to it. */
  look(): "over" | undefined {
    const { symbols, buffer } = this.children;
    if (this.#unwritten) this.feed(this.#unwritten);
    // First, since its output cannot end until it is reaped.
    const status = this.#exited ? -EAGAIN : symbols.handrail_child_reap(this.handle);
    for (const stream of this.#outputs) {
      for (let reads = 0; reads < MAX_READS; reads++) {
        const count = symbols.handrail_child_read(this.handle, OUTPUTS[stream], buffer, BigInt(READ_BYTES));
        if (count <= 0 && count !== -EAGAIN) this.#outputs.delete(stream);
        if (count <= 0) break;
        this.onOutput(stream, new Uint8Array(buffer.subarray(0, count)));
      }
    }
    if (this.#outputs.size === 0) this.#drained.resolve();
    if (status !== -EAGAIN) {
      this.#exited = true;
      const signal = endingSignal(status);
      this.#status.resolve({ code: signal ? 128 + signal.number : status >> 8, signal: signal?.name ?? null });
    }
    return this.#exited && this.#outputs.size === 0 && !this.#unwritten ? "over" : undefined;
  }
}
