import { statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import type { Runtime } from "../kit/runtime.ts";

const TICK_MS = 1000;

/** Holds the runs' journals. Until it exists nobody has used a workflow, and servers load none of their code. */
export function workflowFolder(settings: Settings): string {
  return statePath(settings, "workflows");
}

/** Fires schedules and carries on interrupted runs for as long as the server lasts. */
export function keepTime(runtime: Runtime): Disposable {
  const timer = setInterval(async () => {
    if (statIfAny(workflowFolder(runtime.settings))) {
      runtime.shared((await import("./engine.ts")).workflowEngine).tick();
    }
  }, TICK_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
