import { join } from "node:path";
import { Database } from "./database.ts";
import type { Settings } from "./settings.ts";

/** Opens the state that all Handrail processes share. The audit has a file of its own. */
export function openState(settings: Settings): Database {
  return new Database(join(settings.dataDir, "state.db"));
}
