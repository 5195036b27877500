import { Buffer } from "node:buffer";
import { z } from "zod";
import { statIfAny } from "../../base/paths.ts";
import { defineTool, RESULT_BYTES } from "../kit/tool.ts";
import { auditPath } from "./audit-chain.ts";
import { auditLog } from "./audit-log.ts";

/** A remote client's own calls are looked for among this many. */
const MAX_SCANNED = 50_000;

export const auditTail = defineTool({
  name: "audit_tail",
  description: "The latest audit records, as JSON Lines. A remote client sees only its own.",
  scope: "read",
  effect: "read",
  input: { max_bytes: z.int().min(1024).max(8_000_000).default(RESULT_BYTES - 1000) },
  bulk: ["text"],
  run({ max_bytes }, { runtime, caller, id }) {
    const lines: string[] = [];
    let [returnedBytes, scanned, truncated] = [0, 0, false];
    for (const entry of runtime.shared(auditLog).newestFirst()) {
      const isShown = entry.correlationId !== id && (caller.id === "local" || entry.caller === caller.id);
      const line = isShown ? JSON.stringify(entry) + "\n" : "";
      truncated = returnedBytes + Buffer.byteLength(line) > max_bytes || ++scanned > MAX_SCANNED;
      if (truncated) break;
      returnedBytes += Buffer.byteLength(line);
      lines.push(line);
    }
    const path = auditPath(runtime.settings);
    return { path, text: lines.reverse().join(""), size: statIfAny(path)?.size ?? 0, returnedBytes, truncated };
  },
});
