import type { Settings } from "../../base/settings.ts";
import { openChanges } from "../../tools/fs/journal.ts";
import { pathsOf, type Step } from "../../tools/fs/steps.ts";

/** A file change as the user sees it, whichever caller made it. */
export interface ListedChange {
  id: string;
  caller: string;
  at: number;
  /** The change that this one took back. */
  undoes: string | null;
  undoneBy: string | null;
  /** Empty when the change was too large to keep. */
  parts: { verb: string; paths: string[] }[];
}

function verbOf(step: Step): string {
  if (step.kind === "set") {
    return step.before.type === "absent" ? "Created" : step.after.type === "absent" ? "Removed" : "Changed";
  }
  if (step.kind === "tail") return step.after.size > 0 ? "Added to" : "Shortened";
  return step.kind === "move" ? "Moved" : "Set the mode of";
}

/** The latest changes in the undo journal, or the one with this id. */
export function listChanges(settings: Settings, most: number, id?: string): ListedChange[] {
  using store = openChanges(settings);
  const sql = `SELECT id, caller, at, undoes, undone_by AS undoneBy, steps FROM file_changes
               WHERE id = coalesce(?, id) ORDER BY number DESC LIMIT ?`;
  type Row = Omit<ListedChange, "parts"> & { steps: string | null };
  return store.all<Row>(sql, id ?? null, most).map(({ steps: text, ...change }) => {
    const steps: Step[] = JSON.parse(text ?? "[]");
    return { ...change, parts: steps.map((step) => ({ verb: verbOf(step), paths: pathsOf(step) })) };
  });
}
