import { hash } from "node:crypto";
import { HandrailError } from "../../base/errors.ts";
import type { CallRequest, Runtime } from "../../tools/kit/runtime.ts";
import type { SecretMask } from "../../tools/kit/secrets.ts";
import type { Tool } from "../../tools/kit/tool.ts";
import { type AuditLog, auditLog, type Ending, type Intent } from "../../tools/status/audit-log.ts";

/** In `metadata` mode a string is cut here, and a list or an object after this many members. */
const PREVIEW_CHARACTERS = 512;
const PREVIEW_MEMBERS = 50;
const MAX_DEPTH = 16;

const TOKEN_LIKE = new RegExp(
  [
    /\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf)[-_][\w-]{16,}/,
    /\bAKIA[A-Z0-9]{16}|\bAIza[\w-]{30,}|\beyJ[\w-]{8,}\.[\w.-]{16,}/,
    /(?<=\b(?:bearer|basic) )[\w.~+/=-]{8,}/,
    /(?<=(?:token|secret|password|passwd|api[_-]?key)["']?[=:] ?["']?)[^\s"'&{]{4,}/,
    /(?<=:\/\/[^\s/:@]{1,64}:)[^\s/@]{1,256}(?=@)/,
  ].map((pattern) => pattern.source).join("|"),
  "gi",
);

/** A here-document in a command is a file's contents. */
const HERE_DOCUMENT = /(<<-? *\\?["']?(\w+)["']?[^\n]*\n)[^]*?(\n\t*\2(?=\n|$)|$)/g;

const KEY_SCHEMA = ["CREATE TABLE digest_key (key BLOB NOT NULL); INSERT INTO digest_key VALUES (randomblob(32))"];

/** For `runtime.shared`. */
export function digestKey({ store }: Pick<Runtime, "store">): string {
  return store.migrate("audit", KEY_SCHEMA).get<{ key: string }>("SELECT hex(key) AS key FROM digest_key")!.key;
}

/** One call's records in the audit. */
export class CallRecord {
  /** Set once the arguments are known to be this tool's. Until then, no string in them is kept. */
  tool?: Tool;
  readonly summary: Record<string, unknown> = {};
  readonly #startedAt = new Date();
  readonly #start = performance.now();
  #begun = false;
  /** Set while the intent is being written. */
  #writing?: Promise<void>;

  constructor(
    readonly runtime: Runtime,
    readonly id: string,
    readonly request: CallRequest,
    readonly mask: () => SecretMask,
  ) {}

  /** Writes the intent. If that fails, the call must not run. */
  async begin(decision: Intent["decision"], args: unknown): Promise<void> {
    try {
      await (this.#writing = this.#log()?.append(this.#intent(decision, args)));
      this.#begun = true;
    } catch (cause) {
      const message = `The call did not run, because the audit cannot be written: ${HandrailError.from(cause).message}`;
      throw new HandrailError("AUDIT_UNAVAILABLE", message, { hint: "Free some disk space, or try again.", cause });
    } finally {
      this.#writing = undefined;
    }
  }

  /** Writes the outcome. The call has acted by now, so a failure here is logged, and the outcome joins a later write. */
  async end(error: HandrailError | undefined, args: unknown): Promise<void> {
    // A call can be cancelled while its intent waits for the lock.
    if (this.#writing) await Promise.allSettled([this.#writing]);
    // An error from a handler may quote a file.
    const quotable = !this.#begun || this.runtime.policy.audit === "full";
    const ending: Ending = {
      correlationId: this.id,
      outcome: !error
        ? "ok"
        : error.code === "CANCELLED"
        ? "cancelled"
        : this.#begun && !REFUSALS[error.code]
        ? "error"
        : "refused",
      durationMs: Math.round((performance.now() - this.#start) * 100) / 100,
      code: error?.code,
      error: error && (quotable || REFUSALS[error.code]) ? this.#clean(error.message) : undefined,
      summary: Object.keys(this.summary).length > 0 ? this.mask().deep(this.summary) : undefined,
    };
    try {
      if (this.#begun && this.tool?.effect === "read") return this.#log()?.appendSoon(ending);
      await this.#log()?.append(
        this.#begun ? ending : { ...this.#intent(REFUSALS[error!.code] ?? "invalid", args), ...ending },
      );
    } catch (thrown) {
      this.runtime.log("audit", `could not record ${JSON.stringify(ending)}: ${HandrailError.from(thrown).message}`);
      if (this.#begun) this.#log()?.appendSoon(ending);
    }
  }

  #log(): AuditLog | undefined {
    return this.runtime.policy.audit === "off" ? undefined : this.runtime.shared(auditLog);
  }

  #intent(decision: Intent["decision"], args: unknown): Intent {
    const { caller, name, requestId, parent } = this.request;
    return {
      timestamp: this.#startedAt.toISOString(),
      pid: Deno.pid,
      correlationId: this.id,
      parent,
      caller: caller.id,
      client: caller.name.slice(0, 100),
      transport: caller.transport,
      transportRequestId: typeof requestId === "string" ? requestId.slice(0, 100) : requestId,
      sessionCorrelationId: caller.connection,
      authMode: caller.authMode,
      tool: name.slice(0, 128),
      arguments: this.#masked(args, 0),
      decision,
    };
  }

  #clean(text: string): string {
    const masked = this.mask().text(text);
    if (this.runtime.policy.audit === "full") return masked.replace(TOKEN_LIKE, "***");
    const head = masked.slice(0, 2 * PREVIEW_CHARACTERS);
    const start = (head.includes("<<") ? head.replace(HERE_DOCUMENT, "$1…$3") : head).replace(TOKEN_LIKE, "***");
    const cut = start.length > PREVIEW_CHARACTERS || masked.length > 2 * PREVIEW_CHARACTERS;
    return cut ? `${start.slice(0, PREVIEW_CHARACTERS)}… (${text.length} characters)` : start;
  }

  /** The digest is keyed: equal texts match, but the audit does not let anyone guess a short password. */
  #reduced(value: unknown): object {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return { length: text.length, digest: hash("sha256", this.runtime.shared(digestKey) + text).slice(0, 16) };
  }

  #masked(value: unknown, depth: number): unknown {
    const { tool } = this;
    const full = this.runtime.policy.audit === "full";
    if (typeof value === "string") return tool ? this.#clean(value) : this.#reduced(value);
    if (typeof value !== "object" || value === null) return value;
    if (depth >= MAX_DEPTH) return "…";
    const most = full && tool ? Infinity : PREVIEW_MEMBERS;
    if (Array.isArray(value)) return value.slice(0, most).map((item) => this.#masked(item, depth + 1));
    const result: Record<string, unknown> = Object.create(null);
    for (const [key, item] of Object.entries(value).slice(0, most)) {
      if (item === undefined) continue;
      const hidden = tool?.typed?.includes(key) || (!full && (tool?.foreign || tool?.contents?.includes(key)));
      result[key.slice(0, 100)] = hidden ? this.#reduced(item) : this.#masked(item, depth + 1);
    }
    return result;
  }
}

const REFUSALS: Record<string, Intent["decision"] | undefined> = {
  POLICY_DENIED: "deny",
  INSUFFICIENT_SCOPE: "deny",
  APPROVAL_REQUIRED: "ask",
};
