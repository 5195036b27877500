import { join } from "node:path";
import { unless } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { claimSocketFolder, privateFolder } from "../../base/paths.ts";
import { rerun } from "../../base/program.ts";
import { within } from "../../base/time.ts";
import { denoFlags } from "../../policies/deno-flags.ts";
import { chromeSocket } from "../../tools/chrome/places.ts";
import { MARK_VARIABLE } from "../../tools/kit/process-table.ts";
import { withoutCredentials } from "../keeper/login.ts";
import { reclaim, stateMark } from "../keeper/processes.ts";
import { latchFault } from "./latch.ts";
import { type Plan, PLAN_VARIABLE } from "./plan.ts";
import { announce } from "./running.ts";

const LATCH_MS = 500;
/** How long the server has to end after a signal, and the keeper to end its commands. */
const EXIT_MS = 4000;

export type Order = Pick<Plan, "settings" | "policy" | "service" | "results">;

/** Everything that the server is told, its Deno flags included. */
export function makePlan(order: Order): Plan {
  const { settings, policy, service } = order;
  const run = newId();
  const keeperSocket = join(settings.socketDir, `${run}.sock`);
  const screensSocket = join(settings.socketDir, `${run}.screens`);
  const network = [
    `unix:${keeperSocket}`,
    `unix:${screensSocket}`,
    `unix:${chromeSocket(settings)}`,
    ...service.kind === "http" ? [`127.0.0.1:${service.port}`] : [],
  ];
  return {
    ...order,
    keeperSocket,
    screensSocket,
    mark: `${stateMark(settings)}${run}/`,
    denoFlags: denoFlags(policy, settings, network),
  };
}

/** Starts the server inside Deno's fence and the keeper beside it, and returns the server's exit code. */
export async function supervise(order: Order, input?: string): Promise<number> {
  const { settings, policy } = order;
  const check = (): Error | undefined => latchFault(settings, !policy.sandbox);
  let fault = check();
  if (fault) throw fault;
  privateFolder(settings.dataDir);
  claimSocketFolder(settings.socketDir);
  const plan = makePlan(order);
  const env = Deno.env.toObject();
  const start = (role: string, permissions: string[], options: Deno.CommandOptions): Deno.ChildProcess =>
    new Deno.Command(Deno.execPath(), {
      ...options,
      args: rerun(permissions, [`--${role}`]),
      env: { ...options.env, [PLAN_VARIABLE]: JSON.stringify(plan), [MARK_VARIABLE]: `${plan.mark}${role}/` },
      clearEnv: true,
      cwd: settings.root,
    }).spawn();

  const server = start("server", plan.denoFlags, {
    env: withoutCredentials(env),
    stdin: input === undefined ? "inherit" : "piped",
  });
  const keeper = start("keeper", ["--allow-all"], {
    env,
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  });
  using _record = announce(plan);
  if (input !== undefined) {
    void new Response(input).body!.pipeTo(server.stdin).catch(() => {/* Its exit code tells. */});
  }

  const signal = (name: Deno.Signal): void => unless(["ESRCH", "ENOENT", "INTERNAL"], () => server.kill(name));
  const end = (): void => {
    signal("SIGTERM");
    setTimeout(() => signal("SIGKILL"), EXIT_MS);
  };
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) Deno.addSignalListener(name, end);
  setInterval(() => (fault ??= check()) && end(), LATCH_MS);

  const { code } = await server.status;
  await keeper.stdin.close();
  await within(EXIT_MS, keeper.stdout.getReader().read());
  // A keeper that was killed has ended nothing.
  if ((await within(code === 0 ? 0 : 50, keeper.status))?.success === false) await reclaim({ mark: plan.mark });
  if ((fault ??= check())) throw fault;
  return code;
}
