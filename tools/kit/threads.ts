import { aborted } from "node:util";
import { type ErrorBody, HandrailError } from "../../base/errors.ts";

/** One that is busy with a heavy request leaves another for the rest. */
const MAX_WORKERS = 2;
/** How far the process may grow during one request. A small PDF can inflate without end. */
const MAX_GROWTH_BYTES = 1536 * 1024 * 1024;
const MEMORY_CHECK_MS = 100;

type Reply<Result> = { result: Result } | { error: ErrorBody };

export interface Work<Request, Result> {
  /** The `import.meta.url` of the module that offers it, bundled or not. */
  address: string;
  /** What a request holds, as errors call it. */
  subject: string;
  /** An idle worker is ended after this, which gives its libraries' memory back. */
  idleMs: number;
  run(request: Request): Promise<Result>;
  crashed(message: string): HandrailError;
}

/** Call this at a module's top level. When the module is started as a worker, it answers requests. */
export function offer<Request, Result>(work: Work<Request, Result>): Work<Request, Result> {
  const scope = globalThis as unknown as Pick<Worker, "onmessage" | "postMessage"> & { name?: string };
  if (scope.name !== work.subject) return work;
  // Standard output may be the protocol's channel, and libraries like to warn there.
  console.log = console.info = console.warn = () => {};
  // A library's stray promise must not end the worker before it has answered.
  addEventListener("unhandledrejection", (event) => event.preventDefault());
  scope.onmessage = async ({ data }: MessageEvent<Request>) => {
    const reply: Reply<Result> = await work.run(data).then(
      (result) => ({ result }),
      (thrown) => ({ error: HandrailError.from(thrown).toJSON() }),
    );
    scope.postMessage(reply);
  };
  return work;
}

/** Does one kind of work on other threads, so that none holds up other calls and each can be stopped. */
export class Threads<Request, Result> implements Disposable {
  readonly #idle = new Map<Worker, ReturnType<typeof setTimeout>>();
  readonly #running = new Set<Promise<unknown>>();

  constructor(readonly work: Work<Request, Result>) {}

  async run(request: Request, signal: AbortSignal): Promise<Result> {
    while (this.#running.size >= MAX_WORKERS && !signal.aborted) {
      await Promise.race([...this.#running, aborted(signal, signal)]).catch(() => {/* Its caller hears. */});
    }
    signal.throwIfAborted();
    const [worker = new Worker(this.work.address, { type: "module", name: this.work.subject })] = this.#idle.keys();
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    const asking = ask(this.work, worker, request, signal);
    this.#running.add(asking);
    const reply = await asking.finally(() => this.#running.delete(asking));
    this.#idle.set(worker, setTimeout(() => this.#retire(worker), this.work.idleMs));
    if ("error" in reply) throw HandrailError.fromJSON(reply.error);
    return reply.result;
  }

  #retire(worker: Worker): void {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    worker.terminate();
  }

  [Symbol.dispose](): void {
    for (const worker of this.#idle.keys()) this.#retire(worker);
  }
}

/** Ends the worker unless it answers. */
async function ask<Request, Result>(
  { subject, crashed }: Work<Request, Result>,
  worker: Worker,
  request: Request,
  signal: AbortSignal,
): Promise<Reply<Result>> {
  const { promise, resolve, reject } = Promise.withResolvers<Reply<Result>>();
  const abort = (): void => reject(signal.reason);
  const ceiling = Deno.memoryUsage().rss + MAX_GROWTH_BYTES;
  const watch = setInterval(() => {
    if (Deno.memoryUsage().rss < ceiling) return;
    reject(
      new HandrailError(
        "LIMIT_EXCEEDED",
        `The ${subject} needs more than ${MAX_GROWTH_BYTES / 1024 / 1024} MB of memory`,
      ),
    );
  }, MEMORY_CHECK_MS);
  signal.addEventListener("abort", abort);
  worker.onmessage = ({ data }) => resolve(data);
  worker.onerror = (event) => {
    event.preventDefault();
    reject(crashed(event.message));
  };
  worker.postMessage(request);
  try {
    return await promise;
  } catch (thrown) {
    worker.terminate();
    throw thrown;
  } finally {
    clearInterval(watch);
    signal.removeEventListener("abort", abort);
  }
}
