import { newId } from "../../base/ids.ts";
import type { AuditLog } from "../status/audit-log.ts";
import type { LaunchReport } from "./launch.ts";
import type { Provenance } from "./provenance.ts";

export interface Origin {
  caller: string;
  provenance: Provenance;
  startedAt: string;
}

/** Records the use of the network by a job or terminal that has ended, which no call may ever ask about. */
export function recordTraffic(log: AuditLog, origin: Origin, network: LaunchReport["network"]): Promise<void> {
  return log.append({
    ...origin.provenance,
    timestamp: new Date().toISOString(),
    pid: Deno.pid,
    correlationId: newId(),
    parent: origin.provenance.correlationId,
    caller: origin.caller,
    client: "handrail",
    tool: "network",
    arguments: {},
    decision: "allow",
    outcome: "ok",
    durationMs: Date.now() - Date.parse(origin.startedAt),
    summary: { network },
  });
}
