import { z } from "zod";
import { HandrailError, hasCode } from "../../base/errors.ts";
import { launchClaims, launchInput, launchPaths, prepareLaunch } from "../kit/launching.ts";
import { provenance } from "../kit/provenance.ts";
import { defineTool } from "../kit/tool.ts";
import { encodeInput } from "./input.ts";
import { asksToObserve, briefObservation, observer, WAIT_INPUT, waitDeadline } from "./observe.ts";
import { runningSessionOf, sessionOf, Sessions } from "./sessions.ts";

export const IDLE_TIMEOUT_MS = 15 * 60_000;

export const SESSION_ID = z.string().min(1).max(128);
export const COLS = z.int().min(20).max(500);
export const ROWS = z.int().min(5).max(200);

const OUTPUT_FIELDS = ["text", "screen"];
const ARGS_HINT = "No shell parses command: put its arguments in `args`. A path with a space starts with / or ./.";

export const ptyStart = defineTool({
  name: "pty_start",
  description: "Start an interactive program (REPL, debugger, editor, ssh) in a terminal. No shell parses it.",
  core: true,
  scope: "run",
  effect: "destroy",
  openWorld: true,
  input: {
    command: z.string().min(1).describe("The program alone"),
    args: z.array(z.string()).max(256).default([]),
    ...launchInput,
    cols: COLS.default(120),
    rows: ROWS.default(30),
    term: z.enum(["xterm-256color", "xterm", "vt100", "dumb"]).default("xterm-256color"),
    idle_timeout_ms: z.int().min(1000).max(24 * 60 * 60_000).default(IDLE_TIMEOUT_MS),
    label: z.string().max(100).optional(),
    ...WAIT_INPUT,
  },
  paths: launchPaths,
  claims(args, context) {
    // Refused here, before the user is asked to approve what cannot start.
    if (/^[^/]*\s/.test(args.command)) {
      throw new HandrailError("INVALID_ARGUMENT", "command has more than a program's name", { hint: ARGS_HINT });
    }
    return launchClaims(context, [args.command, ...args.args], args);
  },
  typed: ["env"],
  deadlineMs: waitDeadline,
  bulk: OUTPUT_FIELDS,
  async run(input, context) {
    const { command, args, cwd, cols, rows, term, label, idle_timeout_ms: idleTimeoutMs } = input;
    const observe = observer(input, context);
    const request = await prepareLaunch(context, [command, ...args], { ...input, env: { ...input.env, TERM: term } });
    const plan = { owner: context.caller.id, command, args, term, label, size: { cols, rows }, idleTimeoutMs, request };
    const session = await Sessions.of(context).start({ ...plan, provenance: provenance(context) }).catch((cause) => {
      if (!hasCode(cause, "ENOENT") || !/\s/.test(command)) throw cause;
      throw new HandrailError("ENOENT", cause.message, { hint: ARGS_HINT, cause });
    });
    const { id: sessionId, leaderPid, pts, startedAt } = session;
    context.note({ sessionId });
    const facts = { sessionId, leaderPid, pts, cols, rows, term, cwd, command, args, idleTimeoutMs, startedAt };
    try {
      context.signal.throwIfAborted();
      return { ...facts, cursor: 0, ...asksToObserve(input) && await observe(session, { cursor: 0, acted: true }) };
    } catch (thrown) {
      // The caller never learns its id.
      session.abandon("closed");
      throw thrown;
    }
  },
  brief: (result) => ({ sessionId: result.sessionId, ...briefObservation(result) }),
});

export const ptyRead = defineTool({
  name: "pty_read",
  description: "Read a terminal's output from a cursor, or its screen. Can wait for a pattern. Works after exit.",
  core: true,
  scope: "run",
  effect: "read",
  input: {
    session_id: SESSION_ID,
    cursor: z.int().min(0).default(0).describe("The last nextCursor"),
    max_bytes: z.int().min(1024).max(1_000_000).optional(),
    strip_ansi: z.boolean().default(true),
    collapse_carriage_returns: z.boolean().default(true),
    ...WAIT_INPUT,
  },
  deadlineMs: waitDeadline,
  bulk: OUTPUT_FIELDS,
  async run(args, context) {
    const session = sessionOf(context, args.session_id);
    const seen = await observer(args, context)(session, args);
    const { id: sessionId, size, idleMs, output: { retainedBytes } } = session;
    return { sessionId, ...seen, retainedBytes, ...size, idleMs };
  },
  brief: briefObservation,
});

export const ptyWrite = defineTool({
  name: "pty_write",
  description: "Type data, then keys, into a terminal. With a wait it returns the new output, echo included.",
  core: true,
  scope: "run",
  effect: "destroy",
  openWorld: true,
  input: {
    session_id: SESSION_ID,
    data: z.string().optional().describe("\\r submits a line; may hold {{secret.NAME}}"),
    keys: z.array(z.string().max(32)).max(1000).optional().describe("Such as Enter, Down, Escape, C-c"),
    ...WAIT_INPUT,
  },
  typed: ["data", "keys"],
  deadlineMs: waitDeadline,
  bulk: OUTPUT_FIELDS,
  async run(args, context) {
    const { session_id: sessionId, data, keys } = args;
    if (data === undefined && !keys) throw new HandrailError("INVALID_ARGUMENT", "Give data, keys or both");
    const session = runningSessionOf(context, sessionId);
    const observe = observer(args, context);
    const input = await encodeInput(data ?? "", keys ?? [], session, context);
    const cursor = session.output.totalBytes;
    const typed = await session.type(input, context.signal);
    return { sessionId, ...typed, cursor, ...asksToObserve(args) && await observe(session, { cursor, acted: true }) };
  },
  brief: (result, args) =>
    asksToObserve(args) ? briefObservation(result) : { bytesWritten: result.bytesWritten, nextCursor: result.cursor },
});
