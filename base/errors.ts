import { getSystemErrorName } from "node:util";

/** Codes that any tool may answer with. */
type GeneralCode =
  | "INVALID_ARGUMENT"
  | "UNKNOWN_TOOL"
  | "POLICY_DENIED"
  | "POLICY_INVALID"
  | "APPROVAL_REQUIRED"
  | "INSUFFICIENT_SCOPE"
  | "LIMIT_EXCEEDED"
  | "TIMEOUT"
  | "CANCELLED"
  | "UNAVAILABLE"
  | "AUDIT_UNAVAILABLE"
  | "SANDBOX_UNAVAILABLE"
  | "STOPPED"
  | "INTERNAL";

/** An operating system error keeps its errno name, such as `ENOENT`. */
type ErrnoCode = `E${Uppercase<string>}`;

/** A family's own codes carry its prefix; docs/agent-guide.md says what each asks of the caller. */
type FamilyCode = `${
  | "FS"
  | "DOC"
  | "PTY"
  | "GIT"
  | "UI"
  | "GUI"
  | "CHROME"
  | "ADVANCED_BROWSER"
  | "WORKFLOW"
  | "CODEX"
  | "PROVIDER"
  | "PERSONAL_MODE"
  | "RESULT"}_${Uppercase<string>}`;

export type ErrorCode = GeneralCode | ErrnoCode | FamilyCode;

/** An error as clients see it, and as it crosses a process boundary. */
export interface ErrorBody {
  error: string;
  code: ErrorCode;
  hint?: string;
  [detail: string]: unknown;
}

export interface ErrorDetails {
  /** The caller's next step. */
  hint?: string;
  /** Extra fields for the caller, such as `approvalId` or the steps that did finish. */
  details?: Record<string, unknown>;
  cause?: unknown;
}

/** The one error type: a code, a message that names the cause, and the next step. */
export class HandrailError extends Error {
  readonly code: ErrorCode;
  readonly hint?: string;
  readonly details?: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, { hint, details, cause }: ErrorDetails = {}) {
    super(message, { cause });
    this.code = code;
    this.hint = hint;
    this.details = details;
  }

  toJSON(): ErrorBody {
    return { error: this.message, code: this.code, hint: this.hint, ...this.details };
  }

  /** The same, marked `acted`: the call had some effect before it was refused, so it is not simply to be repeated. */
  afterActing(): HandrailError {
    return HandrailError.fromJSON({ ...this.toJSON(), acted: true });
  }

  static fromJSON({ error, code, hint, ...details }: ErrorBody): HandrailError {
    return new HandrailError(code, error, { hint, details });
  }

  /** Gives anything thrown a code. */
  static from(thrown: unknown): HandrailError {
    if (thrown instanceof HandrailError) return thrown;
    if (!(thrown instanceof Error)) return new HandrailError("INTERNAL", String(thrown));
    return new HandrailError(codeOf(thrown), thrown.message, { cause: thrown });
  }
}

function codeOf(error: Error): ErrorCode {
  if (error instanceof Deno.errors.NotCapable) return "POLICY_DENIED";
  if (error.name === "TimeoutError") return "TIMEOUT";
  if (error.name === "AbortError") return "CANCELLED";
  if ("code" in error && /^E[A-Z0-9]+$/.test(String(error.code))) return error.code as ErrnoCode;
  // Deno names only the commoner errnos, and gives the number of the rest in its message.
  const errno = error.message.match(/\(os error (\d+)\)/)?.[1];
  if (errno) return getSystemErrorName(-errno) as ErrnoCode;
  return error instanceof Deno.errors.NotFound ? "ENOENT" : "INTERNAL";
}

/** Whether `thrown` has one of these codes. */
export function hasCode(thrown: unknown, ...codes: ErrorCode[]): boolean {
  return thrown instanceof Error && codes.includes(thrown instanceof HandrailError ? thrown.code : codeOf(thrown));
}

/** Runs `action`, and gives `undefined` if it fails with one of `codes`. Any other failure is thrown. */
export function unless<T>(codes: ErrorCode[], action: () => T): T | undefined {
  try {
    return action();
  } catch (thrown) {
    if (hasCode(thrown, ...codes)) return undefined;
    throw thrown;
  }
}

/** Runs a recursive parser, and turns an overflow of the stack into a refusal that names `subject`. */
export function unlessTooDeep<T>(subject: string, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    throw cause instanceof RangeError
      ? new HandrailError("LIMIT_EXCEEDED", `${subject} nests too deeply`, { cause })
      : cause;
  }
}
