import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { join } from "node:path";
import { HandrailError } from "../../../base/errors.ts";
import { newId } from "../../../base/ids.ts";
import { which } from "../../../base/paths.ts";
import type { Settings } from "../../../base/settings.ts";
import { poll, within } from "../../../base/time.ts";
import { listedAddresses } from "../../../policies/decide-host.ts";
import type { Policy } from "../../../policies/policy.ts";
import { MARK_VARIABLE, processTable, readProc } from "../../../tools/kit/process-table.ts";
import type { Environment } from "../login.ts";
import { stateMark } from "../processes.ts";
import { SYSTEM_PATH, systemProgram } from "../run-tool.ts";
import { type Egress, splice } from "./egress.ts";
import { Forwarder, listeners } from "./forwarder.ts";

/** Inside the namespace. It is not 127.0.0.1, so that no port of a command's is taken or forwarded for it. */
const PROXY_ADDRESS = "127.72.82.1";
const START_MS = 5000;

/** Runs a relay for each pair of arguments, says its pid, and ends them all when its input closes. */
const HOLDER = 'while [ "$1" ]; do "$0" -b65536 -t60 "$1" "$2" 2>/dev/null & shift 2; done; echo $$; read _; kill 0';

function startFailure(stderr: string): HandrailError {
  const hint = readProc("sys/kernel/apparmor_restrict_unprivileged_userns").startsWith("1")
    ? "AppArmor bars user namespaces here. The user can allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
    : "It needs user namespaces: check `sysctl user.max_user_namespaces kernel.unprivileged_userns_clone`, and any container's limits.";
  const cause = stderr.trim() || "it did not answer";
  return new HandrailError("SANDBOX_UNAVAILABLE", `The sandbox cannot start, so no command runs: ${cause}`, { hint });
}

/**
 * One network namespace for all of a policy's commands, with a loopback of their own. A keeper joins the one that an
 * earlier keeper's jobs live in, so a dev server stays reachable after a restart.
 */
export class PrivateNetwork implements AsyncDisposable {
  readonly forwarder: Forwarder;

  private constructor(
    readonly pid: number,
    readonly holder: Deno.ChildProcess,
    readonly proxyPort: number,
    readonly servers: Server[],
    relayed: number[],
  ) {
    this.forwarder = new Forwarder(pid, relayed);
  }

  static async start(settings: Settings, policy: Policy, egress: Egress, runMark: string): Promise<PrivateNetwork> {
    const socat = which("socat", SYSTEM_PATH);
    const proxyPort = 20_000 + Math.floor(Math.random() * 12_000);
    const loopback = listedAddresses(policy).filter(({ host }) => host.startsWith("127."));
    const direct = (host: string, port: number): Server =>
      createServer({ allowHalfOpen: true }, (client) => {
        client.on("error", () => client.destroy());
        egress.open(egress.accounts.newest(), host, port).then((upstream) => splice(client, upstream), () =>
          client.destroy());
      });
    const relays = [
      { host: PROXY_ADDRESS, port: proxyPort, server: egress.server },
      ...loopback.map(({ host, port }) => ({ host, port, server: direct(host, port) })),
    ].map((relay) => ({ ...relay, path: join(settings.socketDir, `${newId()}.sock`) }));
    await Promise.all(relays.map(({ server, path }) => once(server.listen(path), "listening")));
    const servers = relays.map(({ server }) => server);

    const name = `net-${
      hash("sha256", JSON.stringify([policy.workspaces, policy.files, policy.network])).slice(0, 16)
    }/`;
    const earlier = processTable().find((process) => {
      const mark = process.name === "sh" ? process.mark() : undefined;
      return mark?.startsWith(stateMark(settings)) && mark.endsWith(name);
    });
    const enter = earlier
      ? [systemProgram("nsenter"), "--target", String(earlier.pid), "--user", "--net", "--preserve-credentials"]
      : [systemProgram("bwrap"), "--unshare-user", "--unshare-net", "--dev-bind", "/", "/"];
    const addresses = relays.flatMap(({ host, port, path }) => [
      `TCP4-LISTEN:${port},bind=${host},fork,reuseaddr,reuseport,nodelay,backlog=256`,
      `UNIX-CONNECT:${path}`,
    ]);
    const holder = new Deno.Command(enter[0], {
      args: [...enter.slice(1), "--", "/bin/sh", "-c", HOLDER, ...socat ? [socat, ...addresses] : []],
      env: { [MARK_VARIABLE]: runMark + name },
      clearEnv: true,
      cwd: "/",
      detached: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    const said = await within(START_MS, holder.stdout.getReader().read());
    const pid = Number(new TextDecoder().decode(said?.value));
    if (!pid) {
      for (const server of servers) server.close();
      await holder.stdin.close();
      throw startFailure(await within(1000, new Response(holder.stderr).text()) ?? "");
    }
    const ready = (): boolean =>
      relays.every(({ port }) => port < 1024 || listeners(pid).some((found) => found.port === port));
    if (socat) await poll(ready, { timeoutMs: START_MS, everyMs: 1 });
    return new PrivateNetwork(pid, holder, proxyPort, servers, loopback.map(({ port }) => port));
  }

  proxyEnvironment(credentials: string): Environment {
    return proxyVariables(`http://${credentials}@${PROXY_ADDRESS}:${this.proxyPort}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.forwarder.close();
    for (const server of this.servers) server.close();
    await this.holder.stdin.close();
  }
}

/** Programs differ on the case that they read, and Node reads neither unless told to. */
export function proxyVariables(url: string): Environment {
  const lower = { http_proxy: url, https_proxy: url, no_proxy: "localhost,127.0.0.1,::1,0.0.0.0" };
  const upper = Object.fromEntries(Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value]));
  return { ...lower, ...upper, NODE_USE_ENV_PROXY: "1" };
}
