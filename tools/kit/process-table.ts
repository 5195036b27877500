import { unless } from "../../base/errors.ts";

/**
 * Every process that Handrail starts carries this variable, as `<state>/<run>/<launch>/`. Children inherit it,
 * so a prefix finds them after `setsid` or their parent's death, and a reused pid is never mistaken for ours.
 */
export const MARK_VARIABLE = "HANDRAIL_MARK";

export interface ProcessInfo {
  pid: number;
  parent: number;
  /** The session on Linux. macOS does not show it, so there it is the group. */
  session: number;
  name: string;
  /** Its program and arguments, with spaces between. */
  command(): string;
  mark(): string | undefined;
  /** Memory of its own, not counting mapped files where the system tells them apart. */
  residentKb(): number;
}

const MARK_PATTERN = new RegExp(`(?:^|[\\0 ])${MARK_VARIABLE}=([\\w/-]+)`);

/** A file under `/proc`, or nothing if its process has gone or is another user's. */
export function readProc(path: string): string {
  return unless(["ENOENT", "ESRCH", "EACCES", "EPERM", "EINVAL"], () => Deno.readTextFileSync(`/proc/${path}`)) ?? "";
}

function linuxProcesses(): ProcessInfo[] {
  return [...Deno.readDirSync("/proc")].filter(({ name }) => /^\d/.test(name)).flatMap(({ name: pid }) => {
    const [, name, state, parent, session] = readProc(`${pid}/stat`).match(/\((.*)\) (\S) (\d+) \d+ (\d+)/s) ?? [];
    if (!state || state === "Z" || session === "0" && (parent === "2" || pid === "2")) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      session: Number(session),
      name,
      command: () => readProc(`${pid}/cmdline`).replaceAll("\0", " "),
      mark: () => readProc(`${pid}/environ`).match(MARK_PATTERN)?.[1],
      residentKb: () =>
        [...readProc(`${pid}/status`).matchAll(/^Rss(?:Anon|Shmem):\s*(\d+)/gm)].reduce((sum, [, kb]) => sum + +kb, 0),
    };
  });
}

function ps(locale: string, ...args: string[]): string {
  const { stdout } = new Deno.Command("/bin/ps", { args, clearEnv: true, env: { LC_ALL: locale } }).outputSync();
  return new TextDecoder().decode(stdout);
}

/** Reads the output of macOS's `ps -E`, which appends each process's environment to its command. */
export function parsePs(text: string): ProcessInfo[] {
  // Nothing shows where a command ends in that text, so commands are listed again, if one is asked for.
  let listed: string | undefined;
  const commands = (): string => listed ??= ps("en_US.UTF-8", "-axww", "-o", "pid=,command=");
  return [...text.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+) +([^Z\s]\S*) +(\S+)(.*)$/gm)]
    .map(([, pid, parent, group, kb, , program, rest]) => ({
      pid: Number(pid),
      parent: Number(parent),
      session: Number(group),
      name: program.slice(program.lastIndexOf("/") + 1),
      command: () => commands().match(new RegExp(`^ *${pid} (.*)`, "m"))?.[1] ?? "",
      mark: () => rest.match(MARK_PATTERN)?.[1],
      residentKb: () => Number(kb),
    }));
}

/** The processes that are alive. */
export function processTable(): ProcessInfo[] {
  if (Deno.build.os === "linux") return linuxProcesses();
  return parsePs(ps("C", "-axwwE", "-o", "pid=,ppid=,pgid=,rss=,state=,command="));
}

/** `roots` and all in the table that descend from them. */
export function withDescendants(roots: ProcessInfo[], table: ProcessInfo[]): ProcessInfo[] {
  const children = Map.groupBy(table, ({ parent }) => parent);
  const found = new Set(roots);
  for (const { pid } of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}
