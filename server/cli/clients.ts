import { HandrailError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { OAuthRecords } from "../http/oauth/records.ts";
import { openState } from "../../base/state.ts";

/** `clients [--json]`, and `clients revoke ID|--all`. */
export async function run(args: string[], settings: Settings): Promise<void> {
  using store = openState(settings);
  const records = new OAuthRecords(store);
  // Not parsed as options, because an id may start with a dash.
  if (args[0] === "revoke" && args.length === 2) await revoke(records, args[1] === "--all" ? undefined : args[1]);
  else if (args.every((word) => word === "list" || word === "--json")) list(records, args.includes("--json"));
  else throw new HandrailError("INVALID_ARGUMENT", "Use `clients [--json]`, or `clients revoke` with an id or --all");
}

function list(records: OAuthRecords, json?: boolean): void {
  const clients = records.consents().map(({ client, name, redirect, scopes, granted }) => ({
    id: client,
    name,
    redirectHost: redirect,
    scopes: scopes.split(" "),
    grantedAt: new Date(granted * 1000).toISOString(),
  }));
  if (json) return console.log(JSON.stringify(clients, null, 2));
  if (clients.length === 0) console.log("No remote client has your consent.");
  for (const { id, name, redirectHost, scopes, grantedAt } of clients) {
    console.log(`${id}\n  ${name}, at ${redirectHost}, since ${grantedAt.slice(0, 10)}: ${scopes.join(", ")}`);
  }
}

async function revoke(records: OAuthRecords, id: string | undefined): Promise<void> {
  const revoked = await records.revoke(id);
  if (id !== undefined && revoked.length === 0) {
    throw new HandrailError("INVALID_ARGUMENT", `No client has the id "${id}"`, { hint: "Run `handrail clients`." });
  }
  console.log(`Revoked: ${revoked.map(({ name }) => name).join(", ") || "no client had your consent"}`);
}
