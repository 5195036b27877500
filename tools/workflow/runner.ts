import { setImmediate } from "node:timers/promises";
import { HandrailError } from "../../base/errors.ts";
import { sleep } from "../../base/time.ts";
import { DIRECT_MS } from "../../ffi/local-disks.ts";
import type { CallRequest, Outcome, Runtime } from "../kit/runtime.ts";
import { SECRET_REFERENCE } from "../kit/secrets.ts";
import type { Image } from "../kit/tool.ts";
import { asText, evaluate, isTrue, linesOf, type Scope } from "./expression.ts";
import type { Attempt, Place, RunJournal } from "./journal.ts";
import type { Run, Runs } from "./runs.ts";
import type { Step } from "./steps.ts";
import { fill, parseBare } from "./template.ts";

const MAX_ITEMS = 10_000;
/** All of a run's results together. */
const MAX_RESULT_BYTES = 64 * 1024 * 1024;
const RETRY_MS = 250;
/** Quick steps give other calls a turn this often, which is before file calls would be sent to other threads. */
const TURN_MS = 0.8 * DIRECT_MS;
/** A cancellation by another process is looked for before a step, unless the last look was within this time. */
const LOOK_MS = 2;
/** A command in a workflow is waited for, and later steps get more of its output than a model would. */
const COMMAND_DEFAULTS = { yield_ms: 1_800_000, max_output_bytes: 4_000_000 };
/** Another try would get the same answer. */
const FINAL_CODES = ["INVALID_ARGUMENT", "POLICY_DENIED", "INSUFFICIENT_SCOPE"];

/** What the call that waits for a run lends to its steps. */
export type Attendant = Pick<CallRequest, "parent" | "progress" | "elicit">;

/** Thrown to leave a run before its end, in the state that it names. */
class Halt {
  constructor(readonly status: Run["status"], readonly error?: HandrailError) {}
}

/** Takes one run from where its record stops to its end, or to where someone must answer. */
export class Runner {
  readonly controller = new AbortController();
  /** The shorter forms of this process's results, for models. */
  readonly briefs = new Map<Attempt, () => object>();
  attendant?: Attendant;
  images?: Image[];
  /** The server is ending: the record is left as it is, for another to carry on. */
  abandoned = false;
  readonly #scope: Required<Scope>;
  #lookedAt = performance.now();
  #yieldedAt = performance.now();
  #isRunSynced = false;
  /** Of the loop that is running. */
  #itemCount = 0;
  #resultBytes = 0;

  constructor(readonly runtime: Runtime, readonly runs: Runs, readonly run: Run, readonly journal: RunJournal) {
    this.#scope = { values: { steps: Object.create(null), inputs: run.inputs }, partial: new WeakSet() };
  }

  async finish(): Promise<void> {
    const { run } = this;
    Object.assign(run, { status: "running", error: undefined });
    let current = run.steps[0];
    try {
      for (const [index, step] of run.steps.entries()) await this.#step(current = step, index);
      run.status = "completed";
    } catch (thrown) {
      const { status, error } = thrown instanceof Halt ? thrown : new Halt("failed", HandrailError.from(thrown));
      Object.assign(run, { status, error: error && { ...error.toJSON(), step: current.id } });
    }
    if (!this.abandoned) await this.runs.save(run, { patient: true });
  }

  async #step(step: Step, index: number): Promise<void> {
    const { values, partial } = this.#scope;
    const steps = values.steps as Record<string, unknown>;
    const valueOf = ({ state, result, error, partial: isPartial }: Attempt): unknown => {
      if (isPartial && typeof result === "object" && result) partial.add(result);
      return state === "skipped"
        ? { skipped: true }
        : state === "failed"
        ? { ...result as object, ...error, failed: true }
        : result;
    };
    if (step.for_each === undefined) {
      return void (steps[step.id] = valueOf(await this.#attempt(step, index, 0, this.#scope)));
    }
    const results: unknown[] = [];
    const items = this.#items(step.for_each);
    this.#itemCount = items.length;
    for (const [at, item] of items.entries()) {
      const attempt = await this.#attempt(step, index, at, { values: { ...values, item, index: at }, partial });
      if (attempt.state !== "skipped") results.push(valueOf(attempt));
    }
    steps[step.id] = results;
  }

  #items(source: unknown): unknown[] {
    const value = typeof source === "string" ? evaluate(parseBare(source), this.#scope) : fill(source, this.#scope);
    const items = typeof value === "string" ? linesOf(value) : value;
    if (!Array.isArray(items)) {
      throw new HandrailError(
        "INVALID_ARGUMENT",
        `for_each gives ${asText(value).slice(0, 60) || "nothing"}, not a list`,
      );
    }
    if (items.length > MAX_ITEMS) {
      throw new HandrailError("LIMIT_EXCEEDED", `for_each has more than ${MAX_ITEMS} items`);
    }
    return items;
  }

  async #attempt(step: Step, index: number, item: number, scope: Scope): Promise<Attempt> {
    let attempt = this.journal.get({ step: index, item });
    if (attempt?.state === "started") {
      throw new Halt(
        "interrupted",
        new HandrailError("WORKFLOW_INTERRUPTED", `Step ${step.id} was cut off, and may have taken effect`, {
          hint:
            'Check whether it did. Then call workflow_run with this run_id and action "skip", or "retry", which asks the user.',
        }),
      );
    }
    if (!attempt) {
      this.journal.show(attempt = { step: index, item, state: "started" });
      try {
        await this.#perform(step, attempt, scope);
      } catch (thrown) {
        if (thrown instanceof Halt) {
          if (thrown.status === "waiting" || step.readOnly) this.journal.forget(attempt);
          throw thrown;
        }
        Object.assign(attempt, { state: "failed", error: HandrailError.from(thrown).toJSON() });
      }
      this.journal.record(attempt);
    }
    if (attempt.state === "failed" && step.on_error !== "continue") throw HandrailError.fromJSON(attempt.error!);
    return attempt;
  }

  /** A run that a power cut wiped from the store would not be carried on, and its schedule would fire it again. */
  async #syncRun(): Promise<void> {
    await this.runs.save(this.run, { durable: true });
    this.#isRunSynced = true;
    this.#checkCancelled();
  }

  /** The later calls that may change something, up to the next loop, whose items may rest on results yet to come. */
  *#following({ step, item }: Place): Generator<Place> {
    const { steps } = this.run;
    while (steps[step].for_each !== undefined && ++item < this.#itemCount) yield { step, item };
    while (++step < steps.length && steps[step].for_each === undefined) {
      if (!steps[step].readOnly) yield { step, item: 0 };
    }
  }

  #checkCancelled(): void {
    if (this.controller.signal.aborted || this.run.status === "cancelled") throw new Halt("cancelled");
  }

  async #perform(step: Step, attempt: Attempt, scope: Scope): Promise<void> {
    this.#checkCancelled();
    const condition = typeof step.if === "string" ? evaluate(parseBare(step.if), scope) : step.if ?? true;
    if (!isTrue(condition)) return void (attempt.state = "skipped");
    const args = { ...step.tool === "shell_exec" && COMMAND_DEFAULTS, ...fill(step.args, scope, step.tool) };
    if (performance.now() - this.#yieldedAt > TURN_MS) {
      await setImmediate();
      this.#checkCancelled();
      this.#yieldedAt = performance.now();
    }
    if (performance.now() - this.#lookedAt > LOOK_MS) {
      if (this.runs.isCancelled(this.run.id)) throw new Halt("cancelled");
      this.#lookedAt = performance.now();
    }
    if (!step.readOnly) {
      if (!this.#isRunSynced) await this.#syncRun();
      this.journal.begin(attempt, this.#following(attempt));
    }
    this.attendant?.progress?.(`Step ${attempt.step + 1} of ${this.run.steps.length}: ${step.id}`);

    for (let tries = 0;; tries++) {
      const outcome = await this.#call(step, args);
      this.#checkCancelled();
      if (!outcome.ok && outcome.error.code === "APPROVAL_REQUIRED") throw unapproved(outcome.error);
      const fault = outcome.ok ? faultIn(step, outcome.result) : explained(step, outcome.error);
      if (fault && tries < (step.retries ?? 0) && !FINAL_CODES.includes(fault.code)) {
        await sleep(RETRY_MS * 2 ** Math.min(tries, 5), this.controller.signal).catch(() => this.#checkCancelled());
        continue;
      }
      if (outcome.ok) this.#keep(step, attempt, outcome, fault ? undefined : scope);
      if (fault) throw fault;
      return void (attempt.state = "done");
    }
  }

  #call(step: Step, args: object): Promise<Outcome> {
    const { signal } = this.controller;
    return this.runtime.call({
      ...this.attendant,
      name: step.tool,
      arguments: args,
      caller: this.run.caller,
      requestId: `${this.run.id}/${step.id}`,
      signal: step.timeout_ms ? AbortSignal.any([signal, AbortSignal.timeout(step.timeout_ms)]) : signal,
      confirm: step.require_confirm
        ? `step ${step.id} of workflow run ${this.run.id} asks for confirmation`
        : undefined,
      // A reference that arrives inside a template's value is data.
      secrets: [...JSON.stringify(step.args ?? {}).matchAll(SECRET_REFERENCE)].map(([, name]) => name),
    });
  }

  #keep(step: Step, attempt: Attempt, outcome: Extract<Outcome, { ok: true }>, scope?: Scope): void {
    const { images, ...result } = outcome.result as Record<string, unknown> & { images?: Image[] };
    const choseLimit = Object.keys(step.args ?? {}).some((key) => /^(max_(?!depth)|offset)/.test(key));
    const jobLog = result.stdout as { truncated?: boolean } | undefined;
    const partial = !choseLimit && Boolean(result.truncated || result.stdoutTruncated || jobLog?.truncated);
    const isKept = step.keep !== undefined && scope !== undefined;
    if (partial) this.#scope.partial.add(result);
    const kept = isKept ? fill(step.keep, { ...scope, values: { ...scope.values, result } }) : result;
    if ((this.#resultBytes += JSON.stringify(kept).length) > MAX_RESULT_BYTES) {
      throw new Halt(
        "failed",
        new HandrailError("LIMIT_EXCEEDED", `The run's results pass ${MAX_RESULT_BYTES} bytes`, { hint: "Use keep." }),
      );
    }
    Object.assign(attempt, { result: kept, partial: (partial && !isKept) || undefined });
    if (!isKept) this.briefs.set(attempt, outcome.brief);
    this.images = images ?? this.images;
  }
}

/** A step that has done nothing waits for the user. One that has acted fails, so that no answer runs it again. */
function unapproved(error: HandrailError): Halt | HandrailError {
  if (!error.details?.acted) return new Halt("waiting", error);
  const hint = `The step had already acted. Once the user has run \`handrail approve ${error.details.approvalId}\`, ` +
    'pass run_id with action "retry" to run it again, or "skip".';
  return HandrailError.fromJSON({ ...error.toJSON(), hint });
}

function explained({ timeout_ms }: Step, error: HandrailError): HandrailError {
  if (!timeout_ms || !(error.cause instanceof DOMException && error.cause.name === "TimeoutError")) return error;
  return new HandrailError("TIMEOUT", `It did not finish within its timeout_ms of ${timeout_ms}`);
}

/** A result that later steps must not build on. */
function faultIn(step: Step, result: object): HandrailError | undefined {
  const { exitCode, timedOut, running, isError, matched } = result as Record<string, unknown>;
  const { tool, args } = step;
  const awaitsExit = tool === "shell_job_status" && matched === undefined && args?.wait_ms;
  const isCommand = tool === "shell_exec" || awaitsExit;
  if (isError) return new HandrailError("PROVIDER_ERROR", "The tool reported an error");
  if (matched === false && !step.matchChecked) {
    return new HandrailError("TIMEOUT", "What it waited for did not come", {
      hint: 'If that is expected, give the step on_error "continue", or test its `matched` in a later step.',
    });
  }
  if (!isCommand || exitCode === 0 || (step.exitChecked && !running)) return undefined;
  const how = running ? "is still running, as a job" : timedOut ? "timed out" : `exited with ${exitCode ?? "a signal"}`;
  return new HandrailError("WORKFLOW_COMMAND_FAILED", `The command ${how}`, {
    hint: 'If that is expected, give the step on_error "continue", or test its exitCode in a later step.',
  });
}
