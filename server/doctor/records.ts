import { basename } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { privateFolder, statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { DATABASES, statePath } from "../../base/state-files.ts";
import { openState } from "../../base/state.ts";
import { openChanges } from "../../tools/fs/journal.ts";
import { SecretVault } from "../../tools/kit/secrets.ts";
import { Jobs } from "../../tools/shell/jobs.ts";
import { Questions } from "../../tools/user/questions.ts";
import { Runs } from "../../tools/workflow/runs.ts";
import { Schedules } from "../../tools/workflow/schedules.ts";
import { digestKey } from "../gate/record.ts";
import { OAuthRecords } from "../http/oauth/records.ts";
import { Approvals } from "../store/approvals.ts";
import { type Examination, type Finding, ready } from "./row.ts";

function versionsIn(path: string): Map<string, number> {
  using database = new DatabaseSync(path, { timeout: 2000 });
  if (!database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'schema_versions'").get()) return new Map();
  const rows = database.prepare("SELECT part, version FROM schema_versions").all();
  return new Map(rows.map(({ part, version }) => [String(part), Number(version)]));
}

/** The form in which this version keeps each kind of record, learnt by making them all afresh. */
function ownVersions(settings: Settings): Map<string, number> {
  const dataDir = Deno.makeTempDirSync({ prefix: "handrail-doctor-" });
  try {
    const fresh = { ...settings, dataDir };
    using store = openState(fresh);
    using _changes = openChanges(fresh);
    void [new Approvals(store), new Jobs(store, fresh), new OAuthRecords(store), digestKey({ store })];
    void [new SecretVault(store), new Questions(store), new Runs(store, fresh), new Schedules(store, fresh)];
    return new Map(DATABASES.flatMap((name) => [...versionsIn(statePath(fresh, name))]));
  } finally {
    Deno.removeSync(dataDir, { recursive: true });
  }
}

/** Looks without migrating, so that a version that fails its check-up leaves the records fit for the one before. */
export function checkRecords({ settings }: Examination): Finding {
  Deno.removeSync(Deno.makeTempFileSync({ dir: privateFolder(settings.dataDir) }));
  const own = ownVersions(settings);
  for (const path of DATABASES.map((name) => statePath(settings, name)).filter(statIfAny)) {
    let stored: Map<string, number>;
    try {
      stored = versionsIn(path);
    } catch (thrown) {
      const remedy = `Restore it from a backup, or move it away to start with an empty ${basename(path)}.`;
      return { state: "broken", detail: `${path} does not open: ${(thrown as Error).message}`, remedy };
    }
    const [newer] = [...stored].find(([part, version]) => version > (own.get(part) ?? Infinity)) ?? [];
    if (newer) {
      return { state: "broken", detail: `A newer Handrail wrote the ${newer} records`, remedy: "Use that version." };
    }
  }
  return ready(`Kept in ${settings.dataDir}`);
}
