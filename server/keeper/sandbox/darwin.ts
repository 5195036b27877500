import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { basename, dirname, join, relative } from "node:path";
import { HandrailError, unless } from "../../../base/errors.ts";
import { entriesOf, isWithin, privateFolder, realPathSync, statIfAny, which } from "../../../base/paths.ts";
import type { Settings } from "../../../base/settings.ts";
import { listedAddresses } from "../../../policies/decide-host.ts";
import type { Policy } from "../../../policies/policy.ts";
import type { SandboxLayout } from "../../../policies/sandbox/layout.ts";
import { seatbeltPlan } from "../../../policies/sandbox/seatbelt.ts";
import type { LaunchRequest } from "../../../tools/kit/launch.ts";
import { processTable } from "../../../tools/kit/process-table.ts";
import { onTerminal, trustedPath } from "../command.ts";
import { type Environment, pick } from "../login.ts";
import type { Egress } from "../network/egress.ts";
import { connectInside, connectTo, socketsOf } from "../network/loopback.ts";
import { proxyVariables } from "../network/namespace.ts";
import { stateMark } from "../processes.ts";
import { runTool } from "../run-tool.ts";
import { sandboxEnvironment } from "./environment.ts";
import type { Sandbox, Wrapped, WrapRequest } from "./sandbox.ts";
import { installationOf } from "./toolchains.ts";
import { SandboxView } from "./view.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";
const ENV = "/usr/bin/env";

/** Not `/System` whole: the user's own files are under `/System/Volumes/Data`. */
const SYSTEM = `
  /usr /bin /sbin /opt /nix/store /Applications /private/etc /private/var/select /private/var/db/timezone
  /private/var/db/dyld /System/Library /System/Cryptexes /System/iOSSupport /System/Volumes/Preboot/Cryptexes
  /Library/Apple /Library/Developer /Library/Fonts /Library/Frameworks /Library/Java /Library/Perl /Library/Python
  /Library/Ruby /Library/TeX /Library/Preferences/com.apple.dt.Xcode.plist
`.trim().split(/\s+/);

/** These would act on the programs that come before the sandbox, so they are set only inside it. */
const ACTS_ON_WRAPPERS = /^(DYLD_|Malloc|BASH|ENV$|SHELLOPTS$|IFS$|PS4$|PATH_LOCALE$)/;

/** How long the record of a launch stays, though no process of it is seen: it may be about to start. */
const STARTING_MS = 60_000;
/** Beyond this many records, a launch clears away those of launches that have ended. */
const MAX_RECORDS = 200;

/** What a listed program needs to execute: itself, what Apple's stub hands over to, and its own helpers. */
async function executablesOf(program: string): Promise<string[]> {
  const name = basename(program);
  const developers = dirname(program) === "/usr/bin" && (await runTool("xcrun", ["--find", name]))?.trim();
  const files = [program, ...developers ? [developers] : [], ...program === "/bin/sh" ? ["/bin/bash"] : []]
    .map((path) => realPathSync(path));
  const helpers = files.flatMap((path) =>
    [`libexec/${name}`, `libexec/${name}-core`, "Resources/Python.app"].map((part) => join(path, "../..", part))
  );
  return [...files, ...helpers.filter(statIfAny)];
}

/** Seatbelt around each command. There are no mounts, so the private folders are named by variables. */
export class DarwinSandbox implements Sandbox {
  #executable?: Promise<string[]>;

  private constructor(readonly view: SandboxView, readonly env: Environment, readonly egress: Egress) {}

  static async start(settings: Settings, policy: Policy, login: Environment, egress: Egress): Promise<Sandbox> {
    const view = new SandboxView(settings, policy, SYSTEM.filter(statIfAny), login.PATH);
    const [folder, home, tmp] = [view.folder("settings"), view.folder("home"), view.folder("tmp")];
    const [env] = await Promise.all([
      sandboxEnvironment(login, view, folder),
      once(egress.server.listen(0, "127.0.0.1"), "listening"),
    ]);
    // Foundation, zsh, clang and Apple's stubs, such as /usr/bin/git, would each go round HOME and TMPDIR.
    const redirected = {
      CFFIXED_USER_HOME: home,
      TMPPREFIX: `${tmp}/zsh`,
      CLANG_MODULE_CACHE_PATH: `${tmp}/clang`,
      xcrun_db: `${tmp}/xcrun_db`,
    };
    return new DarwinSandbox(view, { ...env, HOME: home, TMPDIR: `${tmp}/`, ...redirected }, egress);
  }

  async wrap({ request, argv, guarded, proxyCredentials }: WrapRequest): Promise<Wrapped> {
    const { policy, settings } = this.view;
    const unsafeSecret = Object.keys(request.secretEnv ?? {}).find((name) => ACTS_ON_WRAPPERS.test(name));
    if (unsafeSecret) throw new HandrailError("POLICY_DENIED", `A secret cannot go in ${unsafeSecret}`);
    if (argv[0].includes("=")) throw new HandrailError("INVALID_ARGUMENT", `A program's path cannot hold "=" here`);
    const listed = policy.run.programs !== "any" && !request.helper && !request.configured;
    const executable = listed ? await (this.#executable ??= this.#listedPrograms()) : undefined;
    const installations = executable?.map((path) => installationOf(dirname(path), settings.home))
      .filter((path) => !isWithin(settings.home, path));
    const layout = this.view.layout(request, guarded, installations);
    this.#linkIntoHome(layout);

    const proxyPort = (this.egress.server.address() as AddressInfo).port;
    const open = listedAddresses(policy).filter(({ host }) => /^(127\.|::1$)/.test(host)).map(({ port }) => port);
    if (!request.helper) this.#join(request, proxyCredentials, open);
    const { profile, parameters } = seatbeltPlan({
      ...layout,
      denied: policy.files.deny,
      settingsFolder: this.view.folder("settings"),
      executable: executable && [ENV, ...executable],
      terminal: request.terminal,
      ports: request.helper ? [proxyPort] : [proxyPort, ...open],
    });
    const inner = Object.entries({
      ...pick(this.env, (name) => ACTS_ON_WRAPPERS.test(name)),
      PWD: request.cwd,
      ...request.env,
    });
    return {
      argv: onTerminal([
        ...[
          SANDBOX_EXEC,
          "-p",
          profile,
          ...Object.entries(parameters).map(([name, path]) => `-D${name}=${path}`),
          "--",
        ],
        ...[ENV, ...inner.flatMap(([name, value]) => value === null ? ["-u", name] : []), "--"],
        ...inner.flatMap(([name, value]) => value === null ? [] : `${name}=${value}`),
        ...argv,
      ], request),
      env: {
        ...pick(this.env, (name) => !ACTS_ON_WRAPPERS.test(name)),
        ...proxyVariables(`http://${proxyCredentials}@127.0.0.1:${proxyPort}`),
        // The ports of sandboxed commands are reached through the proxy too.
        no_proxy: "",
        NO_PROXY: "",
        ...request.secretEnv,
      },
      cwd: request.cwd,
      holdsOutput: false,
      release() {},
    };
  }

  async #listedPrograms(): Promise<string[]> {
    const { policy } = this.view;
    const searchPath = trustedPath(this.env.PATH, policy);
    const found = (policy.run.programs as string[]).flatMap((name) => which(name, searchPath) ?? []);
    return (await Promise.all(found.map(executablesOf))).flat();
  }

  /** Makes `~/project` and `~/.rustup` lead to the real ones. A link opens nothing that the profile does not. */
  #linkIntoHome({ home, privateHome, readable, writable }: SandboxLayout): void {
    for (const path of [...readable, ...writable].filter((path) => path !== home && isWithin(path, home))) {
      const [first, deeper] = relative(home, path).split("/");
      // Caches go in these, so they stay private.
      if (deeper && (first.startsWith(".") || first === "Library")) continue;
      unless(["EEXIST"], () => Deno.symlinkSync(join(home, first), join(privateHome, first)));
    }
  }

  get #launches(): string {
    return privateFolder(join(this.view.privateFolder, "launches"));
  }

  /** Records that a launch is in this sandbox, where later keepers see it too, and opens the others' ports to it. */
  #join({ id }: LaunchRequest, credentials: string, listed: number[]): void {
    Deno.writeTextFileSync(join(this.#launches, id), "");
    if (entriesOf(this.#launches).length > MAX_RECORDS) this.#members();
    const account = this.egress.accounts.get(credentials);
    if (!account) return;
    account.openLoopback = (host, port) =>
      listed.includes(port) ? connectTo(host, port) : connectInside(port, () => socketsOf(this.#members()));
  }

  /** The processes of the recorded launches. Forgets those that have ended. */
  #members(): number[] {
    const folder = this.#launches;
    const ids = entriesOf(folder).map(({ name }) => name);
    const state = stateMark(this.view.settings);
    const byLaunch = Map.groupBy(processTable(), (process) => {
      const mark = process.mark();
      return mark?.startsWith(state) ? mark.split("/")[2] : undefined;
    });
    for (const path of ids.filter((name) => !byLaunch.has(name)).map((name) => join(folder, name))) {
      if (Date.now() - Number(statIfAny(path)?.mtime) > STARTING_MS) unless(["ENOENT"], () => Deno.removeSync(path));
    }
    return ids.flatMap((name) => byLaunch.get(name) ?? []).map(({ pid }) => pid);
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.egress.server.close();
    return Promise.resolve();
  }
}
