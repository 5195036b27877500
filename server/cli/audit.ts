import { parseArgs } from "node:util";
import { HandrailError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { sleep } from "../../base/time.ts";
import { type AuditEntry, AuditLog } from "../../tools/status/audit-log.ts";
import { print, printable } from "./io.ts";

const FOLLOW_MS = 250;
const ARGUMENT_CHARACTERS = 160;

function line({ timestamp, client, tool, decision, outcome, code, durationMs, arguments: args }: AuditEntry): string {
  const shown = JSON.stringify(args ?? {}).slice(0, ARGUMENT_CHARACTERS);
  const time = durationMs === undefined ? "" : ` ${durationMs} ms`;
  return printable(
    `${timestamp} ${JSON.stringify(client)} ${JSON.stringify(tool).slice(1, -1)} ${decision} ${
      code ?? outcome
    }${time} ${shown}`,
  );
}

export async function run(args: string[], settings: Settings): Promise<number | void> {
  const { values, positionals: [verb] } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      lines: { type: "string", short: "n", default: "20" },
      follow: { type: "boolean", short: "f" },
      json: { type: "boolean" },
    },
  });
  if (!/^(tail|export|verify)$/.test(verb)) throw new HandrailError("INVALID_ARGUMENT", "Say tail, export or verify");
  if (!/^\d+$/.test(values.lines)) throw new HandrailError("INVALID_ARGUMENT", "-n is a count");
  await using audit = new AuditLog(settings);
  if (verb === "verify") {
    const { records, head, fault } = audit.chain.verify();
    print(
      fault
        ? `The audit was tampered with: ${fault}.`
        : `The audit is intact: ${records} records, ending in ${head || "nothing"}.`,
    );
    return fault ? 1 : 0;
  }
  const show = (entry: AuditEntry): void =>
    print(values.json || verb === "export" ? JSON.stringify(entry) : line(entry));
  if (verb === "export") return audit.oldestFirst().forEach(show);
  let seen = 0;
  for (let most = Number(values.lines);; most = Infinity) {
    const entries: AuditEntry[] = [];
    let newest = seen;
    for (const entry of audit.newestFirst()) {
      newest = Math.max(newest, entry.seq);
      if (entry.seq <= seen || entries.length >= most) break;
      entries.push(entry);
    }
    entries.reverse().forEach(show);
    seen = newest;
    if (!values.follow) return;
    await sleep(FOLLOW_MS);
  }
}
