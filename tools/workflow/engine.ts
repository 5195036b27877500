import { HandrailError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import type { Runtime } from "../kit/runtime.ts";
import type { RunJournal } from "./journal.ts";
import { type Attendant, Runner } from "./runner.ts";
import { type Definition, policyDigest, type Run, Runs } from "./runs.ts";
import { Schedules } from "./schedules.ts";

const MAX_ACTIVE_RUNS = 32;
const PRUNE_MS = 60_000;

export interface ActiveRun {
  runner: Runner;
  done: Promise<void>;
}

/** The runs that this server is carrying out. */
class Engine implements Disposable {
  readonly runs: Runs;
  readonly schedules: Schedules;
  readonly policy: string;
  readonly active = new Map<string, ActiveRun>();
  /** Runs that wait to be recorded. */
  #starting = 0;
  #prunedAt = 0;

  constructor(readonly runtime: Runtime) {
    this.runs = new Runs(runtime.store, runtime.settings);
    this.schedules = new Schedules(runtime.store, runtime.settings);
    this.policy = policyDigest(runtime);
  }

  async start(definition: Definition, attendant: Attendant, signal: AbortSignal): Promise<ActiveRun> {
    if (this.active.size + this.#starting >= MAX_ACTIVE_RUNS) {
      throw new HandrailError("LIMIT_EXCEEDED", `${MAX_ACTIVE_RUNS} workflows are already running`);
    }
    this.#starting++;
    try {
      const id = newId();
      const [journal, run] = await this.runs.store.write(() => {
        if (Date.now() - this.#prunedAt > PRUNE_MS) this.#prune();
        // Taken before it is recorded, or another server could take it for an orphan.
        return [this.runs.take(id)!, this.runs.add(definition, false, id)] as const;
      }, { signal });
      return this.#drive(run, journal, attendant);
    } finally {
      this.#starting--;
    }
  }

  /** Carries a run on, unless some server already is. `prepare` gets its journal, and the run as it then is. */
  async resume(
    id: string,
    attendant?: Attendant,
    prepare?: (run: Run, journal: RunJournal) => void,
  ): Promise<ActiveRun | undefined> {
    const journal = this.active.has(id) ? undefined : this.runs.take(id);
    if (!journal) return this.active.get(id);
    try {
      const run = this.runs.get(id);
      if (run.policy !== this.policy) {
        throw new HandrailError(
          "POLICY_DENIED",
          `Run ${id} was started under another policy or workspace, and carries on only under that one`,
        );
      }
      if (run.status === "completed" || run.status === "cancelled" || (run.status === "failed" && !prepare)) {
        return void journal[Symbol.dispose]();
      }
      prepare?.(run, journal);
      Object.assign(run, { status: "running", error: undefined, detached: run.detached || !attendant });
      await this.runs.save(run);
      return this.#drive(run, journal, attendant);
    } catch (thrown) {
      journal[Symbol.dispose]();
      throw thrown;
    }
  }

  async cancel(run: Run): Promise<void> {
    if (run.status === "completed" || run.status === "failed") return;
    this.active.get(run.id)?.runner.controller.abort();
    await this.runs.save({ ...run, status: "cancelled", error: undefined });
  }

  /** Starts what is due, and takes up runs whose server died or whose approval has come. */
  async tick(): Promise<void> {
    for (const schedule of this.schedules.due(this.policy)) {
      await this.schedules.fire(schedule, () => {
        if (this.runs.open(this.policy).some(({ scheduleId }) => scheduleId === schedule.id)) return;
        this.#prune();
        return this.runs.add(schedule.definition, true);
      });
    }
    const open = this.runs.open(this.policy);
    for (const [id, { runner }] of this.active) if (!open.some((run) => run.id === id)) runner.controller.abort();
    for (const { id, status, detached, error } of open) {
      const isReady = status === "running" || (detached && !await this.runtime.awaitsUser(String(error?.approvalId)));
      if (isReady && this.active.size < MAX_ACTIVE_RUNS) await this.resume(id);
    }
  }

  #prune(): void {
    this.#prunedAt = Date.now();
    this.runs.prune();
  }

  #drive(run: Run, journal: RunJournal, attendant?: Attendant): ActiveRun {
    const runner = new Runner(this.runtime, this.runs, run, journal);
    runner.attendant = attendant;
    const done = runner.finish().then(() => this.#announce(run)).finally(() => {
      this.active.delete(run.id);
      journal[Symbol.dispose]();
    });
    return this.active.getOrInsert(run.id, { runner, done });
  }

  #announce({ id, name, status, error, detached }: Run): void {
    if (!detached || (status !== "failed" && status !== "interrupted")) return;
    const notice = {
      title: `Handrail: workflow ${name ?? id} ${status}`,
      message: `Run ${id}, step ${error?.step}: ${error?.error}`,
    };
    this.runtime.log("workflows", `${notice.title}. ${notice.message}`);
    this.runtime.keeper<typeof import("../kit/notify-service.ts")>("notify").send(notice)
      .catch((thrown) => this.runtime.log("workflows", `the user could not be told: ${thrown.message}`));
  }

  [Symbol.dispose](): void {
    for (const { runner } of this.active.values()) {
      runner.abandoned = true;
      runner.controller.abort();
    }
  }
}

/** For `runtime.shared`. */
export function workflowEngine(runtime: Runtime): Engine {
  return new Engine(runtime);
}
