import { sleep } from "../../base/time.ts";
import type { Limits } from "../../policies/policy.ts";
import type { Launch, LaunchReport } from "../../tools/kit/launch.ts";
import type { ProcessInfo } from "../../tools/kit/process-table.ts";
import type { Confined } from "./confinement.ts";
import type { Environment } from "./login.ts";
import { processesOf, reclaim, sendSignal } from "./processes.ts";

const MEMORY_LOOK_MS = 50;
/** While a command or what it left behind runs on, its sandbox is checked for planted code this often. */
const INSPECT_MS = 3000;
const SURVIVOR_LOOK_MS = 250;

export interface LaunchSetup {
  argv: string[];
  env: Environment;
  cwd: string;
  mark: string;
  limits: Limits;
  confined?: Confined;
  spawn?: Launch["spawn"];
  signal(leader: number | undefined, signal: Deno.Signal): number[];
}

/** One program from its start until the last of its processes has gone, with the policy's limits on it. */
export class TrackedLaunch implements Launch {
  readonly argv: string[];
  readonly env: Environment;
  readonly cwd: string;
  readonly mark: string;
  readonly spawn: Launch["spawn"];
  isJob = false;
  readonly #gone = Promise.withResolvers<void>();
  readonly #timers: ReturnType<typeof setTimeout>[] = [];
  /** Set only until the leader is reaped or, on macOS, its group is empty, after which its pid may be another's. */
  #leader?: number;
  #limit?: LaunchReport["limit"];

  constructor(readonly setup: LaunchSetup) {
    ({ argv: this.argv, env: this.env, cwd: this.cwd, mark: this.mark, spawn: this.spawn } = setup);
  }

  /** Resolves when nothing is left to watch. */
  get gone(): Promise<void> {
    return this.#gone.promise;
  }

  keep(): void {
    this.isJob = true;
  }

  started(pid: number): void {
    this.#leader = pid;
    const { limits: { memoryMb, seconds }, confined } = this.setup;
    const exceed = (limit: LaunchReport["limit"]): void => {
      this.#limit ??= limit;
      this.signal("SIGKILL");
    };
    const usedKb = (): number => this.#processes().reduce((sum, process) => sum + process.residentKb(), 0);
    if (seconds) this.#timers.push(setTimeout(() => exceed("seconds"), seconds * 1000));
    if (memoryMb) {
      this.#timers.push(setInterval(() => usedKb() > memoryMb * 1024 && exceed("memoryMb"), MEMORY_LOOK_MS));
    }
    if (confined) this.#timers.push(setInterval(() => confined.inspect(false), INSPECT_MS));
  }

  signal(signal: Deno.Signal): number[] {
    return this.setup.signal(this.#leader, signal);
  }

  survivors(): number[] {
    return this.#processes().map(({ pid }) => pid);
  }

  kill(): Promise<number[]> {
    return reclaim({ mark: this.mark, leaders: this.#leader ? [this.#leader] : [] });
  }

  async finished({ drained = false } = {}): Promise<LaunchReport> {
    const { confined, limits } = this.setup;
    const group = this.#leader;
    // macOS may hide a process's environment, and so its mark. A group's number is not reused while it has members.
    if (Deno.build.os !== "darwin" || !sendSignal(-(group ?? 0), 0)) this.#leader = undefined;
    confined?.release();
    const watched = confined
      ? !(drained && confined.holdsOutput)
      : this.isJob || limits.seconds || limits.memoryMb || this.#leader;
    const lingers = group !== undefined && Boolean(watched) && this.survivors().length > 0;
    if (lingers) void this.#linger(group);
    else this.#stopWatching();
    try {
      await confined?.inspect(!lingers);
      return { ...confined?.report(), limit: this.#limit, ...confined && lingers && { leftRunning: true } };
    } finally {
      if (!lingers) this.#gone.resolve();
    }
  }

  async #linger(group: number): Promise<void> {
    // Asking after the group is far cheaper than listing processes, but an unreaped member answers too.
    for (let looks = 0; (looks % 8 > 0 && sendSignal(-group, 0)) || this.survivors().length > 0; looks++) {
      await sleep(SURVIVOR_LOOK_MS);
      if (!sendSignal(-group, 0)) this.#leader = undefined;
    }
    this.#stopWatching();
    await Promise.resolve(this.setup.confined?.inspect(true)).finally(this.#gone.resolve);
  }

  #stopWatching(): void {
    this.#leader = undefined;
    this.#timers.forEach(clearTimeout);
  }

  #processes(): ProcessInfo[] {
    return processesOf({ mark: this.mark, leaders: this.#leader ? [this.#leader] : [] });
  }
}
