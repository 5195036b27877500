import type { Database } from "../../../base/database.ts";
import { newSecret } from "../token.ts";
import { unseal } from "./sealed.ts";
import { cancelRuns, rescopeWorkflows, withdrawWorkflows } from "../../../tools/workflow/withdraw.ts";

/** Anyone may register, so only this many registrations are kept that the owner has not consented to. */
const MAX_UNCONSENTED_CLIENTS = 2000;

const SCHEMA = [
  `CREATE TABLE oauth_records (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires INTEGER);
   CREATE INDEX oauth_records_expiry ON oauth_records (expires);
   CREATE TABLE oauth_consents (
     client TEXT PRIMARY KEY, subject TEXT NOT NULL UNIQUE, owner TEXT NOT NULL,
     name TEXT NOT NULL, redirect TEXT NOT NULL, scopes TEXT NOT NULL, granted INTEGER NOT NULL)`,
];

/** The owner's consent to one client. A token works only while this stands, whatever else is stored. */
export interface Consent {
  client: string;
  /** The library's user id for this consent, with which each of its codes and tokens starts. */
  subject: string;
  /** The digest of the owner's token at the time, so that a new token voids the consent. */
  owner: string;
  name: string;
  redirect: string;
  scopes: string;
  granted: number;
}

const now = (): number => Math.floor(Date.now() / 1000);
const LIVE = "(expires IS NULL OR expires > ?)";

/** OAuth's state: the consents, and the key-value store in which the library keeps clients and digests of tokens. */
export class OAuthRecords {
  constructor(private readonly store: Database) {
    store.migrate("oauth", SCHEMA);
  }

  consents(): Consent[] {
    return this.store.all("SELECT * FROM oauth_consents ORDER BY granted");
  }

  consentOf(subject: string, owner: string): Consent | undefined {
    return this.store.get("SELECT * FROM oauth_consents WHERE subject = ? AND owner = ?", subject, owner);
  }

  /** Records a consent and returns its subject, which stays the same when a client asks again. */
  grant({ client, owner, name, redirect, scopes }: Omit<Consent, "subject" | "granted">): Promise<string> {
    return this.store.write(() => {
      const earlier = this.store.get<Consent>("SELECT * FROM oauth_consents WHERE client = ?", client);
      const subject = earlier?.owner === owner ? earlier.subject : newSecret().slice(0, 16);
      const values = [client, subject, owner, name, redirect, scopes, now()];
      this.store.run("INSERT OR REPLACE INTO oauth_consents VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
      const allowed = scopes.split(" ");
      rescopeWorkflows(this.store, client, allowed);
      // A run under way holds its scopes in its server's memory.
      if (earlier?.scopes.split(" ").some((scope) => !allowed.includes(scope))) cancelRuns(this.store, client);
      return subject;
    });
  }

  /** Cuts off one client, or all. Registrations stay, so a client can ask for consent again under the same id. */
  revoke(client?: string): Promise<Consent[]> {
    return this.store.write(() => {
      const revoked = this.consents().filter((consent) => client === undefined || consent.client === client);
      for (const { subject, client } of revoked) {
        withdrawWorkflows(this.store, client);
        this.store.run("DELETE FROM oauth_consents WHERE subject = ?", subject);
        this.store.run("DELETE FROM oauth_records WHERE instr(key, ?)", `:${subject}:`);
      }
      return revoked;
    });
  }

  /** Drops the oldest registrations over the cap. Refusing new ones instead would let a stranger fill it for good. */
  async trimRegistrations(): Promise<void> {
    const sql = `DELETE FROM oauth_records WHERE rowid IN (
         SELECT rowid FROM oauth_records WHERE key GLOB 'client:*'
           AND substr(key, 8) NOT IN (SELECT client FROM oauth_consents) ORDER BY rowid DESC LIMIT -1 OFFSET ?)`;
    await this.store.write(() => this.store.run(sql, MAX_UNCONSENTED_CLIENTS));
  }

  /** What sealed client ids are signed with. It grants nothing that registering does not. */
  sealKey(): string {
    const stored = this.get("seal-key");
    if (stored) return stored as string;
    this.store.run("INSERT OR IGNORE INTO oauth_records VALUES ('seal-key', ?, NULL)", newSecret());
    return this.sealKey();
  }

  has(key: string): boolean {
    return this.store.get(`SELECT 1 FROM oauth_records WHERE key = ? AND ${LIVE}`, key, now()) !== undefined;
  }

  // The rest is the part of Workers KV that the library uses.

  get(key: string, options?: { type: "json" }): unknown {
    const sql = `SELECT value FROM oauth_records WHERE key = ? AND ${LIVE}`;
    const row = this.store.get<{ value: string }>(sql, key, now());
    if (!row) return key.startsWith("client:") && unseal(() => this.sealKey(), key.slice("client:".length)) || null;
    return options?.type === "json" ? JSON.parse(row.value) : row.value;
  }

  put(key: string, value: string, options: { expiration?: number; expirationTtl?: number } = {}): Promise<void> {
    const expires = options.expirationTtl ? now() + options.expirationTtl : options.expiration ?? null;
    return this.store.write(() => {
      this.store.run("DELETE FROM oauth_records WHERE expires <= ?", now());
      this.store.run("INSERT OR REPLACE INTO oauth_records VALUES (?, ?, ?)", key, value, expires);
    });
  }

  async delete(key: string): Promise<void> {
    await this.store.write(() => this.store.run("DELETE FROM oauth_records WHERE key = ?", key));
  }

  list({ prefix }: { prefix: string }): { keys: { name: string }[]; list_complete: true } {
    const sql = `SELECT key AS name FROM oauth_records WHERE key >= ? AND key < ? AND ${LIVE}`;
    return { keys: this.store.all(sql, prefix, `${prefix}\u{10ffff}`, now()), list_complete: true };
  }
}
