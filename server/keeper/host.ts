import { log } from "../../base/log.ts";
import type { Settings } from "../../base/settings.ts";
import { within } from "../../base/time.ts";
import { Children } from "../../ffi/child.ts";
import { libraryIfAny } from "../../ffi/library.ts";
import type { Policy } from "../../policies/policy.ts";
import type { Launch, LaunchRequest } from "../../tools/kit/launch.ts";
import { MARK_VARIABLE } from "../../tools/kit/process-table.ts";
import type { KeeperHost } from "../../tools/kit/service.ts";
import { commandLine, onTerminal, plainEnvironment, trustedPath } from "./command.ts";
import type { Confinement, HostQuestion } from "./confinement.ts";
import { TrackedLaunch } from "./launch.ts";
import { type Environment, loginEnvironment } from "./login.ts";
import { processesOf, reclaim, sendSignal, stateMark } from "./processes.ts";
import { answersOnLoopback } from "./probe.ts";

/** The processes that make up the fence. A gentle signal would end them, and with them the exit status. */
const WRAPPERS = ["bwrap", "handrail-enter", "nsenter", "unshare"];
const WIND_DOWN_MS = 5000;

/** The keeper's side of every launch: it decides the exact process, and ends what the server leaves behind. */
export class Host implements KeeperHost {
  readonly #login: Promise<Environment>;
  readonly #launches = new Set<TrackedLaunch>();
  readonly #held = new Set<Promise<unknown>>();
  #trustedPath = "";
  #children?: Children;
  #confinement?: Promise<Confinement>;

  constructor(
    readonly settings: Settings,
    readonly policy: Policy,
    readonly mark: string,
    readonly askHost: HostQuestion,
  ) {
    // What a profile starts, such as an SSH agent, is the user's and outlives us.
    this.#login = loginEnvironment(settings, "login/").then((login) => {
      this.#trustedPath = trustedPath(login.PATH, policy);
      return login;
    });
  }

  log = (module: string, message: string): void => log(this.settings.logDir, module, message);

  async environment({ lasting = false } = {}): Promise<Environment> {
    const login = await this.#login;
    return {
      ...login,
      PATH: this.#trustedPath,
      [MARK_VARIABLE]: lasting ? `${stateMark(this.settings)}lasting/` : `${this.mark}own/`,
    };
  }

  hold(work: Promise<unknown>): void {
    const settled: Promise<unknown> = work.catch((thrown) => this.log("keeper", String(thrown))).then(() =>
      this.#held.delete(settled)
    );
    this.#held.add(settled);
  }

  async launch(request: LaunchRequest, { piped = false } = {}): Promise<Launch> {
    const login = await this.#login;
    const isOwn = request.helper || request.configured || typeof request.command === "string";
    const argv = commandLine(request, this.settings, this.policy, isOwn ? this.#trustedPath : login.PATH);
    const confinement = this.policy.sandbox && !request.unsandboxed ? await this.#confine() : undefined;
    const library = piped ? libraryIfAny() : undefined;
    const children = library && (this.#children ??= Children.of(library));
    const confined = await confinement?.confine({ request, argv, children });
    const mark = `${this.mark}${request.id}/`;
    const plan = {
      argv: confined?.argv ?? onTerminal(argv, request),
      env: { ...confined?.env ?? plainEnvironment(login, request), [MARK_VARIABLE]: mark },
      cwd: confined?.cwd ?? request.cwd,
    };
    const launch = new TrackedLaunch({
      ...plan,
      mark,
      spawn: children && ((stdin) => confined?.spawn?.(plan.env, stdin) ?? children.run(plan, stdin)),
      limits: request.helper || request.configured ? {} : this.policy.run.limits,
      confined,
      signal: (leader, signal) => this.signal({ mark, leader }, signal),
    });
    this.#launches.add(launch);
    void launch.gone.then(() => this.#launches.delete(launch));
    return launch;
  }

  signal({ mark, leader }: { mark: string; leader?: number }, signal: Deno.Signal): number[] {
    if (!mark.startsWith(stateMark(this.settings))) return [];
    const selection = { mark, leaders: leader ? [leader] : [] };
    const all = processesOf(selection);
    const inner = all.filter(({ name }) => !WRAPPERS.includes(name));
    const [targets, sent] = signal === "SIGKILL" || inner.length === 0 ? [all, "SIGKILL" as const] : [inner, signal];
    const reached = targets.map(({ pid }) => pid).filter((pid) => sendSignal(pid, sent));
    if (sent === "SIGKILL") void reclaim({ mark });
    return reached;
  }

  async isListening(port: number, sandboxed: boolean): Promise<boolean> {
    const ports = sandboxed && this.policy.sandbox ? (await this.#confine()).sandbox.listeningPorts?.() : undefined;
    return ports ? ports.includes(port) : answersOnLoopback(port);
  }

  /** Ends all that the server started, except jobs unless `jobsToo`. */
  async windDown(jobsToo: boolean): Promise<void> {
    const ending = [...this.#launches].filter((launch) => jobsToo || !launch.isJob);
    const jobs = [...this.#launches].filter((launch) => !ending.includes(launch)).map(({ mark }) => mark);
    const spare = (mark: string): boolean => jobs.includes(mark) || /\/(net-\w+|keeper)\/$/.test(mark);
    await Promise.all([...ending.map((launch) => launch.kill()), reclaim({ mark: this.mark, spare })]);
    await within(WIND_DOWN_MS, Promise.all(ending.map(({ gone }) => gone)));
  }

  /** Waits for jobs and held work, then frees the rest. */
  async close(): Promise<void> {
    const jobs = [...this.#launches].filter((launch) => launch.isJob).map(({ gone }) => gone);
    await Promise.all([...jobs, ...this.#held]);
    const confinement = await this.#confinement?.catch(() => undefined);
    await confinement?.sandbox[Symbol.asyncDispose]();
    await reclaim({ mark: this.mark });
  }

  /** A failed start is tried again by the next command, so the remedy needs no restart. */
  #confine(): Promise<Confinement> {
    return this.#confinement ??= Promise.all([import("./confinement.ts"), this.#login])
      .then(([{ Confinement }, login]) => Confinement.start(this, login, this.mark, this.askHost))
      .catch((thrown) => {
        this.#confinement = undefined;
        throw thrown;
      });
  }
}
