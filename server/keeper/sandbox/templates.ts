import { Buffer } from "node:buffer";
import { openSync } from "node:fs";
import { within } from "../../../base/time.ts";
import type { ChildPlan, Children, NativeChild } from "../../../ffi/child.ts";
import { mountPath } from "../../../ffi/local-disks.ts";
import { type BubblewrapLayout, bubblewrapPlan, FIRST_DESCRIPTOR } from "../../../policies/sandbox/bubblewrap.ts";
import { MARK_VARIABLE, processTable } from "../../../tools/kit/process-table.ts";
import { closeAll, openAll, stamps } from "../git/files.ts";
import { mountTable, readTable } from "../mounts.ts";
import { systemProgram } from "../run-tool.ts";

/** Where a template shows the program that starts commands in it. From a read-only mount, no command can replace it. */
const ENTER = "/run/handrail-enter";
/** Commands, searches and git each see the disk in their own way, and approved folders add more. */
const MAX_TEMPLATES = 4;
const BUILD_MS = 5000;
/** After a build fails, commands of that layout get a whole sandbox each for this long. */
const RETRY_MS = 60_000;
/** A template keeps its disks in use, so it goes when no command has wanted it for this long. */
const UNUSED_MS = 60_000;

/** What the keeper lends to build with. */
export interface Workshop {
  children: Children;
  /** The process whose user and network namespaces all sandboxes lie in. */
  network: number;
  /** The path of `handrail-enter`. */
  program: string;
  mark: string;
  log(message: string): void;
}

/** Which files are behind a layout's mounts. A mount keeps its inode from being reused. */
function sourcesOf({ readable, writable, frozen, substitutes, privateHome, privateTmp }: BubblewrapLayout): string {
  const paths = [...readable, ...writable, ...frozen, ...Object.values(substitutes), privateHome, privateTmp];
  return mountTable() + stamps(paths).map(({ device, inode }) => `${device}:${inode}`);
}

/** Whether each guard is a mount at its own path. A command that moves folders during a build could mislead it. */
function holdsGuards(table: string, { writable, frozen, hidden }: BubblewrapLayout): boolean {
  const points = new Set(table.split("\n").map((line) => mountPath(line.split(" ")[4] ?? "")));
  return [...writable, ...frozen, ...hidden.map(({ path }) => path)].every((path) => points.has(path));
}

/** The mounts of a sandbox, kept by open descriptors. It has no process, and no command runs in it: each gets a copy. */
export class Template {
  readonly #table: string;

  /** `open` are its mount table, and then the namespaces to join. */
  private constructor(readonly children: Children, readonly open: number[], readonly sources: string) {
    this.#table = readTable(open[0]);
  }

  static async build(workshop: Workshop, layout: BubblewrapLayout): Promise<Template> {
    const { children, network, mark } = workshop;
    const sources = sourcesOf(layout);
    const { args, descriptors } = bubblewrapPlan(layout);
    const env = { [MARK_VARIABLE]: mark };
    const given = openAll(descriptors);
    let builder: NativeChild;
    try {
      builder = children.spawn({
        argv: [systemProgram("bwrap"), ...args, "--uid", "0", "--gid", "0", "--", "/bin/sh", "-c", "echo; read _"],
        env,
        cwd: "/",
        stdin: "piped",
        descriptors: Object.fromEntries(given.map((descriptor, index) => [FIRST_DESCRIPTOR + index, descriptor])),
        namespaces: ["user", "net"].map((name) => given[given.push(openSync(`/proc/${network}/ns/${name}`, "r")) - 1]),
      });
    } finally {
      closeAll(given);
    }
    const open: number[] = [];
    try {
      await expectBlankLine(builder);
      const first = processTable().find(({ parent }) => parent === builder.pid)?.pid;
      for (const name of ["mountinfo", "ns/user", "ns/mnt"]) open.push(openSync(`/proc/${first}/${name}`, "r"));
      // The network belongs to the outer user namespace, so that is joined first.
      open.splice(1, 0, ...["user", "net"].map((name) => openSync(`/proc/${network}/ns/${name}`, "r")));
      const template = new Template(children, open, sources);
      if (!holdsGuards(template.#table, layout)) throw new Error("a path moved while it was built");
      await expectBlankLine(template.run(["--", "/bin/sh", "-c", "echo"], env));
      return template;
    } catch (thrown) {
      closeAll(open);
      builder.kill("SIGKILL");
      throw thrown;
    } finally {
      builder.feed(new Uint8Array());
    }
  }

  get isOpen(): boolean {
    return this.open.length > 0;
  }

  /** The kernel's table shows a mount that fell off a replaced file, and one whose source or place was moved. */
  isCurrent(layout: BubblewrapLayout): boolean {
    return this.isOpen && readTable(this.open[0]) === this.#table && sourcesOf(layout) === this.sources;
  }

  /** `command` is as for bubblewrap: variables and a folder, `--`, and the program. */
  run(command: string[], env: ChildPlan["env"], stdin?: Uint8Array): NativeChild {
    const argv = [ENTER, String(Deno.uid()), String(Deno.gid()), ...command];
    return this.children.run({ argv, env, cwd: "/", namespaces: this.open.slice(1) }, stdin);
  }
}

async function expectBlankLine(child: NativeChild): Promise<void> {
  const said = new Promise<string>((resolve) => {
    child.onOutput = (_stream, chunk) => resolve(Buffer.from(chunk).toString());
    void child.drained.then(() => resolve("it ended"));
  });
  const text = await within(BUILD_MS, said);
  if (text !== "\n") throw new Error(text?.trim() ?? "it did not answer");
}

interface Entry {
  built: Promise<Template | undefined>;
  at: number;
  timer?: ReturnType<typeof setTimeout>;
}

/**
 * Saves bubblewrap's work, which is most of a small command's time. Each command still has its layout worked out anew,
 * and uses a template only if that is the same, mount for mount and file for file.
 */
export class Templates implements Disposable {
  /** By layout, the latest used last. */
  readonly #entries = new Map<string, Entry>();

  constructor(readonly workshop: Workshop) {}

  /** Nothing if none can be had now. */
  async find(wanted: BubblewrapLayout): Promise<Template | undefined> {
    // Each command's own mounts would cover these.
    if ([...wanted.readable, ...wanted.writable].some((path) => /^\/(dev|proc)(\/|$)/.test(path))) return undefined;
    const layout = {
      ...wanted,
      substitutes: { ...wanted.substitutes, [ENTER]: this.workshop.program },
      sealDevices: true,
    };
    const key = JSON.stringify(layout);
    for (let tries = 0; tries < 2; tries++) {
      const entry = this.#entries.get(key) ?? this.#build(layout);
      this.#entries.delete(key);
      this.#entries.set(key, entry);
      clearTimeout(entry.timer);
      entry.timer = setTimeout(() => this.#remove(key), UNUSED_MS);
      if (this.#entries.size > MAX_TEMPLATES) this.#remove(this.#entries.keys().next().value!);
      const template = await entry.built;
      if (template ? template.isCurrent(layout) : performance.now() - entry.at < RETRY_MS) return template;
      if (this.#entries.get(key) === entry) this.#remove(key);
    }
  }

  #build(layout: BubblewrapLayout): Entry {
    const built = Template.build(this.workshop, layout)
      .catch((thrown) => void this.workshop.log(`no template, so each command builds its sandbox: ${thrown.message}`));
    return { built, at: performance.now() };
  }

  #remove(key: string): void {
    const { built, timer } = this.#entries.get(key)!;
    clearTimeout(timer);
    void built.then((template) => template && closeAll(template.open));
    this.#entries.delete(key);
  }

  [Symbol.dispose](): void {
    for (const key of this.#entries.keys()) this.#remove(key);
  }
}
