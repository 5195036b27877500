import { HandrailError } from "../../base/errors.ts";
import { isWithinAny } from "../../base/paths.ts";
import { within } from "../../base/time.ts";
import { decideFile } from "../../policies/decide-file.ts";
import { type ProcessInfo, processTable, withDescendants } from "../kit/process-table.ts";
import type { KeeperHost } from "../kit/service.ts";
import type { AppQuery, CursorState, Installed } from "./system.ts";
import { thisSystem } from "./systems.ts";

/** An app that fails at once is reported, rather than waited for. */
const FAILURE_MS = 150;
/** A command of Handrail's that takes answers on its terminal. */
const ATTENDED = /(handrail|\/mod\.[jt]s) (serve|console|approvals)( |$)/;

interface Request {
  query: AppQuery;
  activate: boolean;
  /** Folders that the user has opened to the caller for writing. */
  writable?: string[];
}

function familyOf(pid: number): ProcessInfo[] {
  const table = processTable();
  return withDescendants(table.filter((each) => each.pid === pid), table);
}

/** Finds and starts the user's apps, which run outside the sandbox. */
export function service(host: KeeperHost) {
  const { policy, settings } = host;

  async function find({ query, activate, writable = [] }: Request): Promise<Installed> {
    const app = await (await thisSystem()).keeperSystem.findApp(query, activate, host);
    if (!app) {
      const what = query.path ? `${query.path} is not an app` : `No app is called ${query.name ?? query.bundleId}`;
      throw new HandrailError("UI_APP_NOT_FOUND", what, {
        hint: "Use the name that its menu entry or its program has. Start your own with shell_start and `unsandboxed`.",
      });
    }
    const isWritable = (path: string): boolean =>
      decideFile(policy, settings.home, { kind: "file", access: "write", path }).decision === "allow" ||
      isWithinAny(path, [...policy.workspaces, ...writable, settings.cacheDir]);
    const planted = policy.sandbox && app.paths.find(isWritable);
    if (!planted) return app;
    throw new HandrailError(
      "POLICY_DENIED",
      `${planted} can be written by an agent, and would run outside the sandbox`,
      {
        hint: "Run it with shell_exec and `unsandboxed: true`, which the user approves.",
        details: { rule: "desktop" },
      },
    );
  }

  return {
    find,

    /** `argv` is what the user's approval was for. It is compared, never run. */
    async launch(request: Request & { argv: string[] }): Promise<{ pid: number }> {
      const { argv, env, names } = await find(request);
      if (argv.join("\0") !== request.argv.join("\0")) {
        throw new HandrailError("UI_APP_NOT_FOUND", `${names[0]} changed while the call waited`);
      }
      // It may hold the user's unsaved work, so it outlasts the server.
      const child = new Deno.Command(argv[0], {
        args: argv.slice(1),
        env: { ...await host.environment({ lasting: true }), ...env },
        ...{
          clearEnv: true,
          cwd: settings.home,
          detached: true,
          stdin: "null",
          stdout: "null",
          stderr: "null",
        } as const,
      }).spawn();
      const ended = await within(FAILURE_MS, child.status);
      child.unref();
      if (ended?.success === false) {
        throw new HandrailError("UI_HELPER_ERROR", `${names[0]} exited with code ${ended.code}`);
      }
      return { pid: child.pid };
    },

    /** A process and all that descend from it. */
    family: ({ pid }: { pid: number }): number[] => familyOf(pid).map(({ pid }) => pid),

    /** Whether approvals are answered inside this process: the client that started us, or a `serve` terminal. */
    hostsHandrail({ pid }: { pid: number }): boolean {
      return pid > 1 && familyOf(pid).some((each) => each.pid === Deno.pid || ATTENDED.test(each.command()));
    },

    async drawCursor(state: CursorState): Promise<boolean> {
      return await (await thisSystem()).keeperSystem.drawCursor?.(state, host) ?? false;
    },
  };
}
