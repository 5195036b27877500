import type { Database } from "../../base/database.ts";
import { HandrailError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { privateFolder } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { nextFiring } from "./cron.ts";
import { workflowFolder } from "./folder.ts";
import type { Definition, Run } from "./runs.ts";

const MAX_SCHEDULES_PER_CALLER = 100;

export interface Schedule {
  id: string;
  cron: string;
  timezone: string;
  /** Null while it is paused. */
  nextAt: number | null;
  lastRunId: string | null;
  /** A copy of the steps as the user approved them. */
  definition: Definition;
}

const SCHEMA = [
  `CREATE TABLE schedules (id TEXT PRIMARY KEY, caller TEXT NOT NULL, policy TEXT NOT NULL, cron TEXT NOT NULL,
     timezone TEXT NOT NULL, nextAt INTEGER, lastRunId TEXT, definition TEXT NOT NULL)`,
];

/** Workflows that start by the clock. Where a method takes no caller, it acts for the user, on anyone's. */
export class Schedules {
  constructor(readonly store: Database, readonly settings: Settings) {
    store.migrate("schedules", SCHEMA);
  }

  add(cron: string, timezone: string, given: Definition): Schedule {
    if (this.list(given.caller.id).length >= MAX_SCHEDULES_PER_CALLER) {
      throw new HandrailError("LIMIT_EXCEEDED", `There are already ${MAX_SCHEDULES_PER_CALLER} schedules`);
    }
    const id = newId(8);
    // A connection of its own, so that it has none of the grants that its creator's connection had.
    const definition: Definition = {
      ...given,
      scheduleId: id,
      caller: { ...given.caller, transport: "schedule", connection: `schedule ${id}` },
    };
    const nextAt = nextFiring(cron, timezone, Date.now());
    privateFolder(workflowFolder(this.settings));
    this.store.run(
      "INSERT INTO schedules VALUES (?, ?, ?, ?, ?, ?, NULL, ?)",
      id,
      given.caller.id,
      given.policy,
      cron,
      timezone,
      nextAt,
      JSON.stringify(definition),
    );
    return { id, cron, timezone, nextAt, lastRunId: null, definition };
  }

  list(caller?: string): Schedule[] {
    return this.#select("caller = coalesce(?, caller)", caller ?? null);
  }

  get(id: string, caller?: string): Schedule {
    const [schedule] = this.#select("id = ? AND caller = coalesce(?, caller)", id, caller ?? null);
    if (!schedule) throw new HandrailError("ENOENT", `There is no schedule ${id.slice(0, 64)}`);
    return schedule;
  }

  /** A resumed schedule does not make up for the times when it was paused. */
  setPaused(id: string, paused: boolean, caller?: string): Schedule {
    const schedule = this.get(id, caller);
    const nextAt = paused ? null : schedule.nextAt ?? nextFiring(schedule.cron, schedule.timezone, Date.now());
    this.store.run("UPDATE schedules SET nextAt = ? WHERE id = ?", nextAt, id);
    return { ...schedule, nextAt };
  }

  remove(id: string, caller?: string): void {
    this.store.run("DELETE FROM schedules WHERE id = ?", this.get(id, caller).id);
  }

  due(policy: string): Schedule[] {
    return this.#select("nextAt <= ? AND policy = ?", Date.now(), policy);
  }

  /**
   * Moves a due schedule on and records its run in one step, so that of several servers only one does. It moves to the
   * first time after now: however many firings were missed, they are made up once.
   */
  fire({ id, cron, timezone, nextAt }: Schedule, record: () => Run | undefined): Promise<Run | undefined> {
    return this.store.write(() => {
      const following = nextFiring(cron, timezone, Date.now());
      if (this.store.run("UPDATE schedules SET nextAt = ? WHERE id = ? AND nextAt = ?", following, id, nextAt) === 0) {
        return;
      }
      const run = record();
      if (run) this.store.run("UPDATE schedules SET lastRunId = ? WHERE id = ?", run.id, id);
      return run;
    });
  }

  #select(where: string, ...values: (string | number | null)[]): Schedule[] {
    const sql = `SELECT id, cron, timezone, nextAt, lastRunId, definition FROM schedules WHERE ${where} ORDER BY rowid`;
    return this.store.all<Omit<Schedule, "definition"> & { definition: string }>(sql, ...values)
      .map((row) => ({ ...row, definition: JSON.parse(row.definition) }));
  }
}

/** A schedule as people and models are shown it. */
export function describeSchedule(
  { id, cron, timezone, nextAt, lastRunId, definition: { name, steps } }: Schedule,
): Record<string, unknown> {
  const local = (time: number): string =>
    Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(timezone).toString({ timeZoneName: "never" });
  return {
    scheduleId: id,
    name,
    cron,
    timezone,
    paused: nextAt === null,
    nextRun: nextAt && local(nextAt),
    lastRunId,
    tools: steps.map(({ tool }) => tool),
  };
}
