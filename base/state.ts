import { Database } from "./database.ts";
import type { Settings } from "./settings.ts";
import { statePath } from "./state-files.ts";

/** Opens the state that all Handrail processes share. The audit has a file of its own. */
export function openState(settings: Settings): Database {
  return new Database(statePath(settings, "state.db"));
}
