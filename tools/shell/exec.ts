import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { withoutEscapes } from "../../base/escapes.ts";
import { lazyTimer } from "../../base/lazy-timer.ts";
import { explainLaunch, launchClaims, launchInput, launchPaths, prepareLaunch } from "../kit/launching.ts";
import { checkoutHint, processHint } from "../kit/sandbox-hint.ts";
import { SECRET_REFERENCE } from "../kit/secrets.ts";
import { defineTool, EXCERPT_BYTES, RESULT_BYTES } from "../kit/tool.ts";
import { jobFacts, secretsToMask, shellService } from "./shared.ts";

/** Leaves room in a result for its other fields. */
const OUTPUT_BYTES = RESULT_BYTES - 2000;
const PROGRESS_MS = 2000;

export const shellExec = defineTool({
  name: "shell_exec",
  description:
    "Run a shell command. Long output keeps its head and tail. Still running after yield_ms, it becomes a job.",
  core: true,
  scope: "run",
  effect: "destroy",
  openWorld: true,
  input: {
    command: z.string().min(1),
    ...launchInput,
    stdin: z.string().optional(),
    timeout_ms: z.int().min(0).max(1_800_000).optional().describe("Kill it after this long"),
    yield_ms: z.int().min(0).max(1_800_000).default(45_000),
    max_output_bytes: z.int().min(1024).max(64_000_000).optional(),
  },
  paths: launchPaths,
  claims: (args, context) => launchClaims(context, args.command, args),
  preview: ({ command, cwd, env, stdin }) =>
    [`cd ${cwd}`, env && `env: ${JSON.stringify(env)}`, command, stdin && `stdin:\n${stdin}`].filter(Boolean).join(
      "\n",
    ),
  typed: ["env"],
  contents: ["stdin"],
  deadlineMs: (args) => args.yield_ms + 10_000,
  bulk: ["stdout", "stderr"],
  async run(args, context) {
    const { runtime } = context;
    const { command, cwd, stdin, max_output_bytes } = args;
    const request = await prepareLaunch(context, command, args);
    const cap = runtime.policy.run.limits.outputBytes ?? Infinity;
    const start = performance.now();
    const elapsed = (): number => Math.round(performance.now() - start);
    const tick = (): void => {
      context.progress(`Running for ${Math.round(elapsed() / 1000)} s`);
      stopTicking = lazyTimer(PROGRESS_MS, tick);
    };
    let stopTicking = lazyTimer(PROGRESS_MS, tick);
    const { stdout, stderr, ...end } = await shellService(runtime).exec({
      request,
      stdin,
      secrets: secretsToMask(runtime),
      job: jobFacts(context, command),
      timeoutMs: args.timeout_ms,
      yieldMs: args.yield_ms,
      streamBytes: Math.min(cap, max_output_bytes ?? OUTPUT_BYTES),
      totalBytes: Math.min(cap, max_output_bytes ? 2 * max_output_bytes : OUTPUT_BYTES),
      excerptBytes: max_output_bytes ? undefined : EXCERPT_BYTES,
    }, context.signal).finally(() => stopTicking());

    const { exitCode = null, signal = null, timedOut = false, report = {} } = end.exit ?? {};
    const failure = exitCode && !args.unsandboxed ? stderr.text || stdout.text : undefined;
    const { hint, ...notes } = explainLaunch(context, request.id, report, { failure });
    context.note(end.exit ? { exitCode } : { jobId: request.id });
    if (notes.approvalId && end.exit && exitCode !== 0) {
      throw new HandrailError(
        "APPROVAL_REQUIRED",
        "The command ran, but failed to reach a host that needs the user's approval",
        {
          hint,
          details: { ...notes, exitCode, stderr: stderr.text.slice(-2000), stdout: stdout.text.slice(-2000) },
        },
      ).afterActing();
    }
    const [stdoutTruncated, stderrTruncated] = [stdout, stderr].map(({ keptBytes, totalBytes }) =>
      keptBytes < totalBytes
    );
    const hints = [
      checkoutHint(runtime, stderr.text) ?? hint,
      !end.exit && "It runs on as a job: wait with shell_job_status.",
      !args.unsandboxed && processHint(runtime, command),
      command.match(SECRET_REFERENCE) &&
      "{{secret.NAME}} in a command stays as written. Put it in `env`, and use the variable.",
      report.leftRunning &&
      `Other commands cannot see what it left running: use shell_job_kill or shell_job_status with job_id ${request.id}.`,
      (stdoutTruncated || stderrTruncated) &&
      (cap <= OUTPUT_BYTES
        ? `The policy limits output to ${cap} bytes.`
        : "For the rest, redirect to a file or raise max_output_bytes."),
      (stdout.invalidUtf8 || stderr.invalidUtf8) && "Bytes that are not UTF-8 show as U+FFFD.",
    ];
    return {
      command,
      shell: runtime.settings.shell,
      cwd,
      exitCode,
      signal,
      timedOut,
      durationMs: elapsed(),
      stdout: stdout.text,
      stderr: stderr.text,
      stdoutTruncated,
      stderrTruncated,
      capturedStdoutBytes: stdout.keptBytes,
      capturedStderrBytes: stderr.keptBytes,
      ...!end.exit && { running: true, jobId: request.id, nextCursor: end.cursor },
      ...notes,
      hint: hints.filter(Boolean).join(" ") || undefined,
    };
  },
  brief({ command: _, shell: _shell, cwd: _cwd, capturedStdoutBytes: _out, capturedStderrBytes: _err, ...result }) {
    return {
      ...result,
      signal: result.signal ?? undefined,
      timedOut: result.timedOut || undefined,
      stdoutTruncated: result.stdoutTruncated || undefined,
      stderrTruncated: result.stderrTruncated || undefined,
      stdout: withoutEscapes(result.stdout),
      stderr: withoutEscapes(result.stderr),
    };
  },
});
