import { join } from "node:path";

export const DATABASES = ["state.db", "undo.db"] as const;

/** All that Handrail puts in its data folder. `statePath` takes no other name, so uninstall misses none. */
const NAMES = [
  ...DATABASES,
  "FULL_ACCESS_ENABLED",
  "STOPPED",
  "app.json",
  "app.lock",
  "audit.last",
  "audit.log",
  "chrome",
  "http-token",
  "jobs",
  "locks",
  "servers",
  "set-aside",
  "tunnel",
  "undo",
  "workflows",
  "workspaces",
] as const;

export function statePath({ dataDir }: { dataDir: string }, name: typeof NAMES[number], ...inside: string[]): string {
  return join(dataDir, name, ...inside);
}

/** Whether an entry of the data folder is Handrail's. SQLite keeps two more files beside each database. */
export function isStateFile(entry: string): boolean {
  return NAMES.some((name) => name === entry.replace(/(?<=\.db)-(wal|shm)$/, ""));
}
