import type { Database } from "../../base/database.ts";
import { HandrailError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import type { Verdict } from "../../policies/verdict.ts";
import { Grants } from "../../tools/kit/grants.ts";

export const LIFETIMES = ["once", "connection", "always"] as const;
export type Lifetime = typeof LIFETIMES[number];

/** One exact request that waits for the user, or that they have answered and the caller has yet to retry. */
export interface Approval {
  id: string;
  caller: string;
  client: string;
  connection: string;
  tool: string;
  /** Identifies the tool, its arguments and what is asked. */
  digest: string;
  asks: Verdict[];
  /** The exact command, diff or arguments. */
  detail: string;
  state: "pending" | "approved" | "denied";
  createdAt: number;
}

export type ApprovalRequest = Omit<Approval, "id" | "state" | "createdAt">;

type Row = Omit<Approval, "asks"> & { asks: string };

/** A request, answered or not, is forgotten after this long. */
const APPROVAL_MS = 60 * 60_000;
/** A connection's end is not always seen, so its grants also expire. */
const CONNECTION_GRANT_MS = 24 * 60 * 60_000;
const MAX_PENDING_PER_CALLER = 200;
/** An approver counts as present for this long after it last said so. */
const PRESENCE_MS = 3000;

const SCHEMA = [
  `CREATE TABLE approvals (
     id TEXT PRIMARY KEY, caller TEXT NOT NULL, client TEXT NOT NULL, connection TEXT NOT NULL, tool TEXT NOT NULL,
     digest TEXT NOT NULL, asks TEXT NOT NULL, detail TEXT NOT NULL, state TEXT NOT NULL, createdAt INTEGER NOT NULL,
     UNIQUE (caller, digest));
   CREATE TABLE approver (only INTEGER PRIMARY KEY, seenAt INTEGER NOT NULL);`,
];

function parse(row: Row): Approval {
  return { ...row, asks: JSON.parse(row.asks) };
}

/** What is asked, in words that follow "wants to". */
export function describeAsks(asks: Verdict[]): string {
  return asks.map(({ action, reason }) => reason ? `${action} (${reason})` : action).join("; and to ");
}

/** What an answer that outlasts the request would grant. Empty if the user must be asked every time. */
export function describeLasting(asks: Verdict[]): string {
  return asks.flatMap(({ scope }) => scope ? [`${scope.kind} ${scope.pattern}`] : []).join(", ");
}

/** The requests that wait for the user, shared by every server, the CLI and the console. */
export class Approvals {
  readonly grants: Grants;

  constructor(readonly store: Database) {
    store.migrate("approvals", SCHEMA);
    this.grants = new Grants(store);
  }

  /** The caller's identical request if there is one, and otherwise a new pending one. */
  request(request: ApprovalRequest, signal: AbortSignal): Promise<Approval & { fresh: boolean }> {
    return this.store.write(() => {
      this.store.run("DELETE FROM approvals WHERE createdAt < ?", Date.now() - APPROVAL_MS);
      const { caller, digest } = request;
      const row = this.store.get<Row>("SELECT * FROM approvals WHERE caller = ? AND digest = ?", caller, digest);
      if (row) return { ...parse(row), fresh: false };
      if (this.pending().filter((other) => other.caller === caller).length >= MAX_PENDING_PER_CALLER) {
        throw new HandrailError("LIMIT_EXCEEDED", `${MAX_PENDING_PER_CALLER} requests already wait for the user`, {
          hint: "Ask the user to answer them.",
        });
      }
      const approval: Approval = { ...request, id: newId(8), state: "pending", createdAt: Date.now() };
      this.restore(approval);
      return { ...approval, fresh: true };
    }, { signal });
  }

  /** Puts back an approval that was spent on a call which then stopped for another. */
  restore({ id, caller, client, connection, tool, digest, asks, detail, state, createdAt }: Approval): void {
    const values = [id, caller, client, connection, tool, digest, JSON.stringify(asks), detail, state, createdAt];
    this.store.run("INSERT OR IGNORE INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...values);
  }

  find(id: string): Approval | undefined {
    const sql = "SELECT * FROM approvals WHERE id = ? AND createdAt >= ?";
    const row = this.store.get<Row>(sql, id, Date.now() - APPROVAL_MS);
    return row && parse(row);
  }

  pending(): Approval[] {
    const sql = "SELECT * FROM approvals WHERE state = 'pending' AND createdAt >= ? ORDER BY createdAt";
    return this.store.all<Row>(sql, Date.now() - APPROVAL_MS).map(parse);
  }

  /** Records the user's answer. A lasting one also makes grants. */
  answer(id: string, answer: Lifetime | "deny"): Approval {
    return this.store.transaction(() => {
      const approval = this.find(id);
      if (approval?.state !== "pending") {
        throw new HandrailError("INVALID_ARGUMENT", `No request ${id} is waiting: it was answered, or it expired`, {
          hint: "`handrail approvals` lists those that are.",
        });
      }
      const { caller, connection, asks } = approval;
      const lasting = answer === "connection" || answer === "always";
      const until = answer === "connection" ? { connection, expiresAt: Date.now() + CONNECTION_GRANT_MS } : {};
      for (const { scope } of lasting ? asks : []) if (scope) this.grants.add({ ...scope, caller, ...until });
      const state = answer === "deny" ? "denied" : "approved";
      // When grants cover it all, a retry never comes back for this record, and it must not outlive them.
      if (lasting && asks.every(({ scope }) => scope)) this.store.run("DELETE FROM approvals WHERE id = ?", id);
      else this.store.run("UPDATE approvals SET state = ? WHERE id = ?", state, id);
      return { ...approval, state };
    });
  }

  /** Uses up an answered request. Of several calls that try, one gets it. */
  async spend(id: string, signal: AbortSignal): Promise<Approval | undefined> {
    const sql = "DELETE FROM approvals WHERE id = ? AND state != 'pending' RETURNING *";
    const [row] = await this.store.write(() => this.store.all<Row>(sql, id), { signal });
    return row && parse(row);
  }

  /** A console, menu bar app or terminal calls this each second while someone could answer there. */
  attend(): void {
    this.store.run("INSERT OR REPLACE INTO approver VALUES (1, ?)", Date.now());
  }

  isAttended(): boolean {
    return this.store.get("SELECT 1 FROM approver WHERE seenAt > ?", Date.now() - PRESENCE_MS) !== undefined;
  }
}
