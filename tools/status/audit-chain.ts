import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { unless } from "../../base/errors.ts";
import { type Line, LineFile, linesForwards, parseRecord } from "../../base/line-file.ts";
import { privateFolder } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";

interface Link {
  seq: number;
  hash: string;
}

type Row = Link & { body: string };

/** A padded number, a space, a hash and a line end. */
const ANCHOR_BYTES = 82;
/** How the anchor starts, and each line of the log before its body. */
const LINK = /^ *(\d{1,16}) ([\da-f]{64})\s/;

function link(previous: string, seq: number, body: string): string {
  return hash("sha256", `${previous}\n${seq}\n${body}`);
}

function parse(text: string): Row | undefined {
  const [start, seq, hash] = LINK.exec(text) ?? [];
  return start ? { seq: Number(seq), hash, body: text.slice(start.length) } : undefined;
}

/** Leaves out damaged lines, which `verify` reports, so that one does not hide the rest. */
function* records<Body>(lines: Iterable<Line>): Generator<{ seq: number; record: Body }> {
  for (const { text } of lines) {
    const row = parse(text);
    const record = row && parseRecord<Body>(row.body);
    if (record) yield { seq: row.seq, record };
  }
}

export function auditPath(settings: Settings): string {
  return statePath(settings, "audit.log");
}

/**
 * Lines that each hold a hash of all before them, in a file that any number of processes add to. The newest link is
 * also kept in a second file, the anchor, so that a cut-off end shows.
 */
export class AuditChain<Body> implements Disposable {
  readonly #log: LineFile;
  readonly #anchorPath: string;
  readonly #anchor: Deno.FsFile;
  #head: Link = { seq: 0, hash: "" };
  #anchoredSeq?: number;

  constructor(settings: Settings) {
    privateFolder(settings.dataDir);
    this.#anchorPath = statePath(settings, "audit.last");
    this.#anchor = Deno.openSync(this.#anchorPath, { read: true, write: true, create: true, mode: 0o600 });
    this.#log = new LineFile(auditPath(settings));
  }

  /** Adds all of `bodies` or none, and with `anchor` brings that up to date. False if another process has the lock. */
  tryExtend(bodies: Body[], anchor: boolean): boolean {
    if (!this.#log.tryLock()) return false;
    try {
      if (!this.#log.isAsLeft()) this.#catchUp();
      let { seq, hash } = this.#head;
      let text = "";
      for (const body of bodies) {
        const json = JSON.stringify(body);
        hash = link(hash, ++seq, json);
        text += `${seq} ${hash} ${json}\n`;
      }
      this.#log.append(text);
      this.#head = { seq, hash };
      // It may lag, but records without any would look tampered with.
      if (seq > (this.#anchoredSeq ?? 0) && (anchor || !this.#anchoredSeq)) this.#moveAnchor();
      return true;
    } finally {
      this.#log.unlock();
    }
  }

  #catchUp(): void {
    const [line] = this.#log.linesBackwards();
    this.#log.continueAt(line?.end ?? 0);
    const last = line && parse(line.text);
    this.#anchoredSeq = this.#anchored()?.seq;
    // If the end was cut off, the gap stays in the numbering.
    this.#head = { seq: Math.max(last?.seq ?? 0, this.#anchoredSeq ?? 0, this.#head.seq), hash: last?.hash ?? "" };
  }

  #moveAnchor(): void {
    const { seq, hash } = this.#head;
    this.#anchor.seekSync(0, Deno.SeekMode.Start);
    // The records are stored either way, and a later write tries again.
    unless(["ENOSPC", "EDQUOT"], () => {
      this.#anchor.writeSync(Buffer.from(`${String(seq).padStart(16)} ${hash}\n`));
      this.#anchoredSeq = seq;
    });
  }

  #anchored(): Link | undefined {
    const bytes = Buffer.alloc(ANCHOR_BYTES);
    this.#anchor.seekSync(0, Deno.SeekMode.Start);
    this.#anchor.readSync(bytes);
    return parse(bytes.toString());
  }

  /** Follows the whole chain. `fault` names the first record that was changed, added or removed. */
  verify(): { records: number; head: string; fault?: string } {
    const anchor = this.#anchored();
    let [records, head] = [0, ""];
    const broken = (fault: string): ReturnType<AuditChain<Body>["verify"]> => ({ records, head, fault });
    for (const { text } of linesForwards(this.#log.path)) {
      const { seq = records + 1, hash, body = "" } = parse(text) ?? {};
      if (seq !== records + 1) return broken(`record ${records + 1} is missing`);
      if (hash !== link(head, seq, body)) return broken(`record ${seq} was altered`);
      if (seq === anchor?.seq && hash !== anchor.hash) return broken(`the records up to ${seq} were rewritten`);
      [records, head] = [seq, hash];
    }
    if (anchor && anchor.seq > records) return broken(`records ${records + 1} to ${anchor.seq} are missing`);
    return records > 1 && !anchor ? broken(`${this.#anchorPath} is missing or damaged`) : { records, head };
  }

  oldestFirst(): Iterable<{ seq: number; record: Body }> {
    return records(linesForwards(this.#log.path));
  }

  newestFirst(): Iterable<{ seq: number; record: Body }> {
    return records(this.#log.linesBackwards());
  }

  [Symbol.dispose](): void {
    this.#anchor.close();
    this.#log[Symbol.dispose]();
  }
}
