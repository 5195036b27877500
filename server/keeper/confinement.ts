import { statePath } from "../../base/state-files.ts";
import type { LaunchReport } from "../../tools/kit/launch.ts";
import { showOnDesktop } from "../../tools/kit/notify-service.ts";
import type { KeeperHost } from "../../tools/kit/service.ts";
import { PlantGuard } from "./git/guard.ts";
import { SetAsideMarks } from "./git/marks.ts";
import type { Environment } from "./login.ts";
import { Accounts } from "./network/accounts.ts";
import { Egress } from "./network/egress.ts";
import { DarwinSandbox } from "./sandbox/darwin.ts";
import { LinuxSandbox } from "./sandbox/linux.ts";
import type { Sandbox, Wrapped, WrapRequest } from "./sandbox/sandbox.ts";

const MAX_REPORTED = 20;

/** Asks the server whether a launch may reach a host that the policy does not list. */
export type HostQuestion = (question: { id: string; host: string; port: number }) => Promise<boolean>;

/** One command inside the sandbox. */
export interface Confined extends Wrapped {
  /** Checks for planted code. With `ended`, the command's processes have all gone, and it is the last check. */
  inspect(ended: boolean): Promise<void>;
  report(): LaunchReport;
}

/** All that surrounds sandboxed commands: the kernel's fence, the egress proxy and the check for planted code. */
export class Confinement {
  /** What was set aside and is in no report yet. A check can run between reports, or find another command's work. */
  readonly #unreported: string[] = [];

  private constructor(
    readonly sandbox: Sandbox,
    readonly accounts: Accounts,
    readonly guard: PlantGuard,
    readonly askHost: HostQuestion,
  ) {}

  static async start(
    host: KeeperHost,
    login: Environment,
    mark: string,
    askHost: HostQuestion,
  ): Promise<Confinement> {
    const { settings, policy } = host;
    // What was set aside may have been the user's own doing while a command ran, so they are told as well.
    const announce = (line: string): void => {
      host.log("set-aside", line);
      showOnDesktop(host, { title: "Handrail set aside a setting that runs code", message: line })
        .catch((thrown) => host.log("keeper", `no notification: ${thrown.message}`));
    };
    const accounts = new Accounts();
    const system = Deno.build.os === "darwin" ? DarwinSandbox : LinuxSandbox;
    const sandbox = await system.start(settings, policy, login, new Egress(policy, accounts), mark);
    return new Confinement(
      sandbox,
      accounts,
      new PlantGuard(policy.files.protect, new SetAsideMarks(statePath(settings, "set-aside")), announce),
      askHost,
    );
  }

  async confine(command: Pick<WrapRequest, "request" | "argv" | "children">): Promise<Confined> {
    const { request } = command;
    const { view } = this.sandbox;
    const account = this.accounts.open((host, port) => this.askHost({ id: request.id, host, port }));
    const roots = view.writable(request);
    const inHome = view.visibleInHome();
    const inspect = async (ended: boolean): Promise<void> => {
      if (ended) this.accounts.close(account);
      if (roots.length > 0) this.#unreported.push(...await this.guard.check(ended));
    };
    const report = (): LaunchReport => {
      const setAside = request.helper && roots.length === 0 ? [] : this.#unreported.splice(0).slice(0, MAX_REPORTED);
      const strayInHome = view.visibleInHome().filter((name) => !inHome.includes(name));
      return {
        network: account.report(),
        setAside: setAside.length > 0 ? setAside : undefined,
        strayInHome: strayInHome.length > 0 ? strayInHome : undefined,
      };
    };
    try {
      const guarded = roots.length > 0 ? await this.guard.begin(roots) : [];
      return {
        ...await this.sandbox.wrap({ ...command, guarded, proxyCredentials: account.credentials }),
        inspect,
        report,
      };
    } catch (thrown) {
      await inspect(true);
      throw thrown;
    }
  }
}
