import { Buffer } from "node:buffer";
import { HandrailError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { privateFolder } from "../../base/paths.ts";
import { openState } from "../../base/state.ts";
import { within } from "../../base/time.ts";
import { Capture, type Excerpt, omission } from "../kit/capture.ts";
import type { LaunchRequest } from "../kit/launch.ts";
import type { HelperResult } from "../kit/run-helper.ts";
import type { KeeperHost } from "../kit/service.ts";
import { recordTraffic } from "../kit/traffic.ts";
import { Child, type ChildOptions, type Exit, type Stream, STREAMS } from "./child.ts";
import { JobLogWriter } from "./job-log.ts";
import { Jobs, type JobStart } from "./jobs.ts";

/** A command that may become a job keeps this much output for the job's log. */
const BACKLOG_BYTES = 256 * 1024;
const HELPER_STDERR_BYTES = 8192;
const LISTING_BYTES = 32 * 1024 * 1024;
/** Commands and jobs that one keeper runs at once. */
const MAX_CHILDREN = 256;

type JobFacts = Pick<JobStart, "caller" | "label" | "provenance" | "command">;

export interface ExecOptions extends ChildOptions {
  job: JobFacts;
  /** The most to return of each stream, and of both together. */
  streamBytes: number;
  totalBytes: number;
  /** The most to return of a stream that does not fit whole, if that is less. */
  excerptBytes?: number;
  yieldMs: number;
}

export type ExecResult = Record<Stream, Excerpt> & ({ exit: Exit } | { exit?: undefined; cursor: number });

/** Runs commands and keeps jobs. */
export function service(host: KeeperHost) {
  const children = new Map<string, Child>();
  let jobs: Jobs | undefined;
  const records = (): Jobs => jobs ??= new Jobs(openState(host.settings), host.settings);

  async function start(options: ChildOptions): Promise<Child> {
    if (children.size >= MAX_CHILDREN) {
      throw new HandrailError("LIMIT_EXCEEDED", `${MAX_CHILDREN} commands and jobs are already running`, {
        hint: "End some.",
      });
    }
    const child = await Child.start(host, options);
    const forget = (): boolean => children.delete(options.request.id);
    children.set(options.request.id, child);
    child.exit.then(forget, forget);
    return child;
  }

  /** Makes a running command a job, and returns its log's cursor. One that cannot be recorded is killed. */
  async function keep(
    child: Child,
    facts: JobFacts,
    startedAt: Date,
    backlog?: Record<Stream, Capture>,
  ): Promise<number> {
    const { id, cwd, unsandboxed } = child.options.request;
    try {
      const store = records();
      privateFolder(store.folder(id));
      const lock = Deno.openSync(store.lockPath(id), { create: true, write: true, mode: 0o600 });
      lock.lockSync(true);
      const log = new JobLogWriter(store, id, (bytes, cause) => {
        host.log("jobs", `${id} lost ${bytes} bytes of output: ${cause}`);
      });
      let cursor = 0;
      for (const stream of backlog ? STREAMS : []) {
        const [head, tail] = backlog![stream].ends();
        const omitted = backlog![stream].total - head.length - tail.length;
        const output = Buffer.concat([head, Buffer.from(omitted > 0 ? omission(omitted) : ""), tail]);
        log.write(stream, output);
        cursor += output.length;
      }
      child.sink = (stream, chunk) => log.write(stream, chunk);
      await store.add({
        ...facts,
        id,
        cwd,
        sandboxed: host.policy.sandbox && !unsandboxed,
        startedAt: startedAt.toISOString(),
        pid: child.process.pid,
        mark: child.launch.mark,
      });
      await log.flush();
      if (!child.hasExited) child.launch.keep();
      host.hold((async (): Promise<void> => {
        using _lock = lock;
        await using _log = log;
        const exit = await child.exit;
        await log.flush();
        await store.end(id, exit);
        if (exit.report.network && host.policy.audit !== "off") {
          await using audit = new (await import("../status/audit-log.ts")).AuditLog(host.settings);
          await recordTraffic(audit, { ...facts, startedAt: startedAt.toISOString() }, exit.report.network);
        }
        await child.drained;
      })());
      return cursor;
    } catch (thrown) {
      child.signal("SIGKILL");
      throw thrown;
    }
  }

  async function helper(
    { request, stdin, maxBytes }: { request: LaunchRequest; stdin?: string; maxBytes: number },
    signal: AbortSignal,
  ): Promise<HelperResult> {
    const child = await start({ request, stdin });
    const [chunks, stderr] = [[] as Uint8Array[], new Capture(HELPER_STDERR_BYTES)];
    const kill = (): void => child.signal("SIGKILL");
    let size = 0;
    child.sink = (stream, chunk) => {
      if (stream === "stderr") return stderr.push(chunk);
      if (size > maxBytes) return;
      chunks.push(chunk);
      if ((size += chunk.length) > maxBytes) kill();
    };
    if (signal.aborted) kill();
    signal.addEventListener("abort", kill);
    const exit = await child.exit.finally(() => signal.removeEventListener("abort", kill));
    return {
      exitCode: exit.exitCode,
      signal: exit.signal,
      bytes: Buffer.concat(chunks).subarray(0, maxBytes),
      truncated: size > maxBytes,
      stderr: stderr.excerpt().text,
      setAside: exit.report.setAside,
    };
  }

  return {
    helper,

    async exec(options: ExecOptions, signal: AbortSignal): Promise<ExecResult> {
      const { streamBytes, totalBytes, excerptBytes = Infinity, yieldMs } = options;
      const startedAt = new Date();
      const child = await start(options);
      const limit = Math.max(streamBytes, BACKLOG_BYTES);
      const captures = { stdout: new Capture(limit), stderr: new Capture(limit) };
      const stop = (): void => void child.stop();
      child.sink = (stream, chunk) => captures[stream].push(chunk);
      if (signal.aborted) stop();
      signal.addEventListener("abort", stop);
      const exit = await within(yieldMs, child.exit).finally(() => signal.removeEventListener("abort", stop));
      child.sink = () => {};
      signal.throwIfAborted();
      const forErrors = Math.min(streamBytes, Math.max(totalBytes / 2, totalBytes - captures.stdout.total));
      const fit = (capture: Capture, room: number): Excerpt =>
        capture.excerpt(capture.total > room ? Math.min(room, excerptBytes) : room);
      const stderr = fit(captures.stderr, forErrors);
      const stdout = fit(captures.stdout, Math.min(streamBytes, totalBytes - stderr.keptBytes));
      if (!exit) return { stdout, stderr, cursor: await keep(child, options.job, startedAt, captures) };
      // Recorded as an ended job, so that what it left behind has a log and can be ended.
      if (exit.report.leftRunning) await keep(child, options.job, startedAt, captures);
      return { stdout, stderr, exit };
    },

    async startJob(options: ChildOptions & { job: JobFacts }, signal: AbortSignal): Promise<void> {
      // Its caller would wait for its id, so none starts while the records are locked.
      await records().store.write(() => {}, { signal });
      await keep(await start(options), options.job, new Date());
    },

    /** Works on another keeper's job too. `leader` is given only while the job is known to run. */
    signalJob({ id, signal, ...launch }: { id: string; mark: string; leader?: number; signal: Deno.Signal }): boolean {
      const child = children.get(id);
      child?.signal(signal);
      return child !== undefined || host.signal(launch, signal).length > 0;
    },

    isListening({ port, sandboxed }: { port: number; sandboxed: boolean }): Promise<boolean> {
      return host.isListening(port, sandboxed);
    },

    async unrecoverable(
      { targets, folders }: { targets: string[]; folders: string[] },
      signal: AbortSignal,
    ): Promise<string[]> {
      const { unrecoverable } = await import("./recoverable.ts");
      const roots = [...host.policy.workspaces, ...host.policy.files.write, ...folders];
      return unrecoverable(targets, roots, host.policy.files.deny, async (cwd, args) => {
        const request = {
          id: newId(),
          command: ["git", ...args],
          cwd,
          helper: true,
          readOnly: true,
          folders: { read: folders, write: [] },
        };
        const { exitCode, bytes } = await helper({ request, maxBytes: LISTING_BYTES }, signal);
        return exitCode === 0 ? new TextDecoder().decode(bytes) : undefined;
      });
    },

    /** Without a keeper of its own, nothing else would end these. */
    [Symbol.dispose](): void {
      for (const child of children.values()) if (!child.launch.mark) child.signal("SIGKILL");
    },
  };
}
