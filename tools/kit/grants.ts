import type { Database } from "../../base/database.ts";
import { newId } from "../../base/ids.ts";
import type { GrantScope } from "../../policies/verdict.ts";
import type { Caller } from "./runtime.ts";

/** A standing yes to what the policy would ask about. It never lifts a denial. An absent limit means none. */
export interface Grant extends GrantScope {
  id: string;
  caller?: string | null;
  connection?: string | null;
  expiresAt?: number | null;
  /** How many more calls it covers. */
  uses?: number | null;
}

const SCHEMA = [
  `CREATE TABLE grants (id TEXT PRIMARY KEY, kind TEXT NOT NULL, pattern TEXT NOT NULL,
     caller TEXT, connection TEXT, expiresAt INTEGER, uses INTEGER)`,
];

const LIVE = "coalesce(expiresAt > ?, true) AND coalesce(uses > 0, true)";

export class Grants {
  constructor(readonly store: Database) {
    store.migrate("grants", SCHEMA);
  }

  add(grant: Omit<Grant, "id">): Grant {
    const { kind, pattern, caller = null, connection = null, expiresAt = null, uses = null } = grant;
    const id = newId(8);
    this.store.run(`DELETE FROM grants WHERE NOT (${LIVE})`, Date.now());
    this.store.run(
      "INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?)",
      id,
      kind,
      pattern,
      caller,
      connection,
      expiresAt,
      uses,
    );
    return { ...grant, id };
  }

  list(): Grant[] {
    return this.store.all<Grant>(`SELECT * FROM grants WHERE ${LIVE}`, Date.now());
  }

  heldBy({ id, connection }: Pick<Caller, "id" | "connection">): Grant[] {
    return this.list().filter((grant) =>
      (grant.caller ?? id) === id && (grant.connection ?? connection) === connection
    );
  }

  /** Counts one use, and says whether the grant had one left. */
  async use({ id, uses }: Grant): Promise<boolean> {
    const sql = "UPDATE grants SET uses = uses - 1 WHERE id = ? AND uses > 0";
    return !uses || await this.store.write(() => this.store.run(sql, id)) > 0;
  }

  /** Removes one grant, or with no id all of them, and returns how many went. */
  revoke(id?: string): number {
    return this.store.run("DELETE FROM grants WHERE id = coalesce(?, id)", id ?? null);
  }
}
