import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { withoutEscapes } from "../../base/escapes.ts";
import { poll } from "../../base/time.ts";
import { characterEnd, characterStart } from "../kit/capture.ts";
import { explainLaunch } from "../kit/launching.ts";
import { defineTool, RESULT_BYTES } from "../kit/tool.ts";
import { waitPattern } from "../kit/wait-pattern.ts";
import { type Stream, STREAMS } from "./child.ts";
import { type LogPart, type Position, positionAt, readLogs } from "./job-log.ts";
import { describeJob } from "./job-tools.ts";
import type { Jobs } from "./jobs.ts";
import { jobRecords, shellService } from "./shared.ts";

const LOG_BYTES = RESULT_BYTES / 2 - 1000;
const DEFAULT_WAIT_MS = 30_000;
/** How long a new job has to fail on a port that is taken. */
const SETTLE_MS = 1500;
const LOOK_MS = 15;
/** A search takes this much new output at a time, with this much before it so that a match may span two reads. */
const SEARCH_BYTES = 1024 * 1024;
const OVERLAP_BYTES = 4096;

function each(value: (stream: Stream) => number): Position {
  return { stdout: value("stdout"), stderr: value("stderr") };
}

/** Searches a job's output from a position on, reading each byte about once. */
function searcher(
  jobs: Jobs,
  id: string,
  from: Position,
  source: string,
): () => Promise<{ found: boolean; caughtUp: boolean }> {
  const matches = waitPattern(source);
  let read = from;
  return async () => {
    const before = read;
    const parts = await readLogs(jobs, id, (sizes) => {
      read = each((stream) =>
        Math.min(sizes[stream], Math.max(before[stream], sizes[stream] - 16 * SEARCH_BYTES) + SEARCH_BYTES)
      );
      const start = (stream: Stream): number =>
        read[stream] > before[stream]
          ? Math.max(from[stream], Math.max(before[stream], read[stream] - SEARCH_BYTES) - OVERLAP_BYTES)
          : read[stream];
      return [each(start), read];
    });
    return {
      found: STREAMS.some((stream) =>
        parts[stream].bytes.length > 0 && matches(withoutEscapes(parts[stream].bytes.toString()))
      ),
      caughtUp: STREAMS.every((stream) => read[stream] >= parts[stream].size),
    };
  };
}

function describeLog({ bytes, start, size }: LogPart, wanted: number, running: boolean) {
  const first = start > wanted ? characterStart(bytes) : 0;
  const whole = bytes.subarray(first, running ? characterEnd(bytes) : undefined);
  const omittedBytes = start + first - wanted;
  const log = { text: whole.toString(), size, returnedBytes: whole.length, truncated: omittedBytes > 0 };
  return { log: { ...log, invalidUtf8: isUtf8(whole) ? undefined : true }, held: bytes.length - first - whole.length };
}

export const shellJobStatus = defineTool({
  name: "shell_job_status",
  description:
    "A job's state and the tail of its output since cursor. Can wait for a regex or a port; wait_ms alone waits for its exit.",
  core: true,
  scope: "run",
  effect: "read",
  input: {
    job_id: z.string(),
    cursor: z.int().min(0).default(0),
    wait_for: z.string().min(1).optional(),
    wait_port: z.int().min(1).max(65_535).optional(),
    wait_ms: z.int().min(0).max(1_800_000).optional(),
    max_log_bytes: z.int().min(1024).max(8_000_000).optional(),
  },
  deadlineMs: (args) => (args.wait_ms ?? DEFAULT_WAIT_MS) + 10_000,
  bulk: ["stdout.text", "stderr.text"],
  async run({ job_id: id, cursor, wait_for, wait_port: port, wait_ms, max_log_bytes }, context) {
    const { runtime, caller, signal } = context;
    const jobs = runtime.shared(jobRecords);
    let job = jobs.get(id, caller.id);
    const from = positionAt(jobs, id, cursor);
    const search = wait_for === undefined ? undefined : searcher(jobs, id, from, wait_for);
    const hasCondition = search !== undefined || port !== undefined;
    let [found, matched, wasClosed] = [false, false, false];
    const portIsUp = async (port: number): Promise<boolean> => {
      const open = await shellService(runtime).isListening({ port, sandboxed: job.sandboxed });
      wasClosed ||= !open;
      // One that was open all along may be an earlier server's, and this job about to fail for that very reason.
      const settled = wasClosed || !job.running || Date.now() - Date.parse(job.startedAt) > SETTLE_MS;
      return open && settled && !job.exit?.exitCode;
    };
    await poll(async () => {
      job = jobs.get(id, caller.id);
      const look = found || !search ? { found: true, caughtUp: true } : await search();
      found = look.found;
      matched = hasCondition && found && (!port || await portIsUp(port));
      const mayYetMatch = job.running || (hasCondition && job.exit?.report.leftRunning);
      return matched || (!mayYetMatch && look.caughtUp);
    }, { timeoutMs: wait_ms ?? (hasCondition ? DEFAULT_WAIT_MS : 0), everyMs: LOOK_MS, signal });

    const most = Math.min(max_log_bytes ?? LOG_BYTES, (runtime.policy.run.limits.outputBytes ?? Infinity) / 2);
    const parts = await readLogs(jobs, id, (sizes) => {
      if (cursor > sizes.stdout + sizes.stderr) {
        throw new HandrailError("INVALID_ARGUMENT", "cursor is past the end of the output");
      }
      return [each((stream) => Math.max(from[stream], sizes[stream] - most)), sizes];
    });
    const [stdout, stderr] = STREAMS.map((stream) => describeLog(parts[stream], from[stream], job.running));
    return {
      ...describeJob(jobs, job),
      ...hasCondition && { matched },
      nextCursor: parts.stdout.size + parts.stderr.size - stdout.held - stderr.held,
      stdout: stdout.log,
      stderr: stderr.log,
      ...explainLaunch(context, id, job.exit?.report ?? {}, {
        failure: job.sandboxed && job.exit?.exitCode ? stderr.log.text || stdout.log.text : undefined,
        retry: job.running
          ? "let the job try again, or kill it and start it the same way"
          : "start the job the same way again",
      }),
    };
  },
  brief(
    {
      provenance: _,
      command: _c,
      cwd: _d,
      stdoutPath: _o,
      stderrPath: _e,
      processGroupId: _g,
      startedAt: _s,
      ...result
    },
  ) {
    const plain = ({ text, size, truncated, invalidUtf8 }: typeof result.stdout): object => ({
      text: withoutEscapes(text),
      size,
      truncated: truncated || undefined,
      invalidUtf8,
    });
    return { ...result, stdout: plain(result.stdout), stderr: plain(result.stderr) };
  },
});
