import { HandrailError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { processTable } from "../../tools/kit/process-table.ts";
import { stateMark } from "../keeper/processes.ts";

/**
 * Refuses to go on in a process that an agent started. The sandbox already hides Handrail's state; this stops an
 * unsandboxed command from answering for the user in passing.
 */
export function refuseAgents(command: string, settings: Settings): void {
  const table = new Map(processTable().map((process) => [process.pid, process]));
  for (let process = table.get(Deno.pid); process; process = process.pid > 1 ? table.get(process.parent) : undefined) {
    if (!process.mark()?.startsWith(stateMark(settings))) continue;
    throw new HandrailError(
      "POLICY_DENIED",
      `\`handrail ${command}\` is the user's to run, and an agent started this process`,
    );
  }
}
