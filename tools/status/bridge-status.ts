import { basename } from "node:path";
import { unless } from "../../base/errors.ts";
import { statePath } from "../../base/state-files.ts";
import { VERSION } from "../../base/version.ts";
import { secretVault } from "../kit/secrets.ts";
import { defineTool } from "../kit/tool.ts";
import { auditPath } from "./audit-chain.ts";

export const bridgeStatus = defineTool({
  name: "bridge_status",
  description: "This machine, the workspace, what the policy allows, secrets' names, and open terminals.",
  core: true,
  scope: "read",
  effect: "read",
  input: {},
  async run(_args, context) {
    const { runtime } = context;
    const { settings, policy, supervised, denoFlags } = runtime;
    const families = Object.entries(runtime.families);
    const statuses = await Promise.all(families.map(async ([, family]) => (await family.load()).status?.(context)));
    const problems = families.flatMap(([name, family]) =>
      family.unusable?.(runtime) ? [[name, family.unusable(runtime)]] : []
    );
    const { files, run, network, browser, desktop } = policy;
    return {
      bridgeVersion: VERSION,
      pid: Deno.pid,
      hostname: unless(["POLICY_DENIED"], Deno.hostname) ?? null,
      username: settings.user ?? basename(settings.home),
      home: settings.home,
      platform: Deno.build.os,
      architecture: Deno.build.arch === "aarch64" ? "arm64" : "x64",
      shell: settings.shell,
      codexBin: settings.codexBin,
      dataDir: settings.dataDir,
      jobDir: statePath(settings, "jobs"),
      auditLog: auditPath(settings),
      auditMode: policy.audit,
      operatorSettings: { strictApprovals: policy.strict },
      fullAccessUnlocked: policy.preset === "full",
      policy: {
        name: policy.name,
        workspaces: policy.workspaces,
        changes: policy.changes,
        files: { read: files.read, write: files.write, otherwise: files.otherwise },
        run: { programs: run.programs, limits: run.limits, unsandboxed: run.unsandboxed },
        ...{ network, browser, desktop },
      },
      fences: {
        sandbox: policy.sandbox && supervised,
        denoFlags,
        note: supervised
          ? undefined
          : "Started by hand, with no supervisor or sandbox: Deno's flags are the only outer fence",
      },
      secrets: Object.keys(runtime.shared(secretVault).mask().secrets),
      unavailable: Object.fromEntries(problems),
      ...Object.assign({}, ...statuses),
    };
  },
  brief: ({ fences, ...status }) => ({ ...status, fences: { ...fences, denoFlags: undefined } }),
});
