import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { HandrailError } from "../../base/errors.ts";
import type { Size } from "../../ffi/terminal.ts";
import type { LaunchRequest } from "../kit/launch.ts";
import type { Provenance } from "../kit/provenance.ts";
import type { Runtime } from "../kit/runtime.ts";
import type { ServiceClient } from "../kit/service.ts";
import { recordTraffic } from "../kit/traffic.ts";
import { auditLog } from "../status/audit-log.ts";
import type { Typed } from "./keyboard.ts";
import { Output } from "./output.ts";
import type { Ending, Reclaimed } from "./program.ts";
import { Screen } from "./screen.ts";

export const LIFETIME_MS = 24 * 60 * 60_000;
export const GRACE_MS = 2000;
/** Answers to queries beyond this are dropped while earlier ones are on their way. */
const ANSWER_BYTES = 1024;

type Service = typeof import("./service.ts");

export type CloseReason = "closed" | "exited" | "idle_timeout" | "max_lifetime" | "limit" | "keeper_lost";

export interface SessionPlan {
  owner: string;
  provenance: Provenance;
  command: string;
  args: string[];
  term: string;
  label?: string;
  size: Size;
  idleTimeoutMs: number;
  request: LaunchRequest;
}

/** A terminal as the server sees it. It fetches output all the time, or the program would stall. */
export class Session {
  readonly id: string;
  readonly startedAt = new Date().toISOString();
  size: Size;
  ending?: Ending;
  closeReason?: CloseReason;
  /** What has been typed at a shell since the last Enter. */
  unfinishedLine = "";
  /** How far the caller has been shown the output. */
  shownBytes = 0;
  /** Where the lines typed at a shell have taken it. */
  typedCwd: string;
  readonly #runtime: Runtime;
  readonly #keeper: ServiceClient<Service>;
  readonly #pumped: Promise<void>;
  readonly #born = performance.now();
  #used = performance.now();
  #timer?: ReturnType<typeof setTimeout>;
  #closed?: Promise<Reclaimed>;
  #answers = "";
  #answering = false;

  static async start(runtime: Runtime, plan: SessionPlan): Promise<Session> {
    const screen = await Screen.create(plan.size);
    const keeper = runtime.keeper<Service>("pty");
    const { leaderPid, pts } = await keeper.start({ request: plan.request, size: plan.size });
    return new Session(runtime, plan, new Output(screen), leaderPid, pts);
  }

  private constructor(
    runtime: Runtime,
    readonly plan: SessionPlan,
    readonly output: Output,
    readonly leaderPid: number,
    readonly pts: string,
  ) {
    this.id = plan.request.id;
    this.size = plan.size;
    this.typedCwd = plan.request.cwd;
    this.#runtime = runtime;
    this.#keeper = runtime.keeper<Service>("pty");
    for (const secret of Object.values(plan.request.secretEnv ?? {})) output.hide(secret);
    output.screen.onAnswer((reply) => this.#answer(reply));
    this.#pumped = this.#pump();
    this.#watchClock();
  }

  get program(): string {
    return basename(this.plan.command);
  }

  /** Whether it is a shell that takes its commands from the terminal. */
  get isShell(): boolean {
    const words = [this.plan.command, ...this.plan.args];
    // It may stand behind a wrapper, such as `env`.
    const program = words.findLast((word) => !/^(--[a-z]+|-[abd-z]+)$/.test(word)) ?? "";
    return /^(ba|da|z|k|fi|t?c)?sh$/.test(basename(program));
  }

  /** Time since a caller last used it. Output does not count, or `tail -f` would live for ever. */
  get idleMs(): number {
    return Math.round(performance.now() - this.#used);
  }

  touch(): void {
    this.#used = performance.now();
  }

  type(text: string, signal: AbortSignal): Promise<Typed> {
    return this.#keeper.type({ id: this.id, bytes: new TextEncoder().encode(text) }, signal);
  }

  async resize(size: Size): Promise<Size> {
    await this.output.screen.resize(size);
    return this.size = await this.#keeper.resize({ id: this.id, size });
  }

  /** Returns the process group that got it. */
  signal(signal: Deno.Signal): Promise<number> {
    return this.#keeper.signal({ id: this.id, signal });
  }

  /** Ends the program and all that it started. Once that has worked, later calls get the same answer. */
  async close(reason: CloseReason, graceMs: number): Promise<Reclaimed> {
    this.closeReason ??= reason;
    const closing = this.#closed ??= this.#reclaim(graceMs);
    const result = await closing;
    if (result.uncontainedPids.length > 0 && this.#closed === closing) this.#closed = undefined;
    return result;
  }

  /** Closes it with nobody waiting for the result. */
  abandon(reason: CloseReason): void {
    this.close(reason, GRACE_MS).catch((thrown) => this.#log(thrown));
  }

  async #reclaim(graceMs: number): Promise<Reclaimed> {
    clearTimeout(this.#timer);
    // An interactive shell ignores TERM, and a stopped job acts on nothing until it continues.
    const polite: Deno.Signal[] = ["SIGCONT", "SIGTERM", ...this.isShell ? ["SIGHUP" as const] : []];
    const result = await this.#keeper.reclaim({ id: this.id, signals: graceMs > 0 ? polite : [], graceMs });
    if (result.leaderGroupGone) await this.#pumped;
    if (result.leaderGroupGone && result.uncontainedPids.length === 0) await this.#keeper.forget({ id: this.id });
    return result;
  }

  async #pump(): Promise<void> {
    try {
      while (!this.ending) {
        const { bytes, ending } = await this.#keeper.read({ id: this.id });
        if (ending) this.ending = ending;
        // A call that waits for this output answers before more is asked for.
        else await this.output.add(bytes).then(() => setImmediate());
      }
      this.closeReason ??= this.ending.report.limit ? "limit" : "exited";
    } catch (thrown) {
      this.#log(thrown);
      this.ending = { exitCode: null, exitSignal: null, report: {} };
      this.closeReason ??= "keeper_lost";
    }
    this.output.end();
    await this.#recordTraffic().catch((thrown) => this.#log(thrown));
  }

  async #recordTraffic(): Promise<void> {
    const { plan: { owner: caller, provenance }, startedAt, ending } = this;
    if (!ending?.report.network || this.#runtime.policy.audit === "off") return;
    await recordTraffic(this.#runtime.shared(auditLog), { caller, provenance, startedAt }, ending.report.network);
  }

  async #answer(reply: string): Promise<void> {
    if (this.#answers.length < ANSWER_BYTES) this.#answers += reply;
    if (this.#answering) return;
    this.#answering = true;
    while (this.#answers && !this.ending) {
      const bytes = new TextEncoder().encode(this.#answers);
      this.#answers = "";
      await this.#keeper.answer({ id: this.id, bytes }).catch((thrown) => this.#log(thrown));
    }
    this.#answering = false;
  }

  #watchClock(): void {
    const idleLeft = this.plan.idleTimeoutMs - this.idleMs;
    const lifeLeft = LIFETIME_MS - (performance.now() - this.#born);
    if (idleLeft <= 0 || lifeLeft <= 0) return this.abandon(idleLeft <= 0 ? "idle_timeout" : "max_lifetime");
    this.#timer = setTimeout(() => this.#watchClock(), Math.min(idleLeft, lifeLeft));
    Deno.unrefTimer(this.#timer);
  }

  #log(thrown: unknown): void {
    this.#runtime.log("pty", `${this.id}: ${HandrailError.from(thrown).message}`);
  }
}
