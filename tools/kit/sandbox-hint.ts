import { expandPath, isWithinAny } from "../../base/paths.ts";
import { frozenWorkspace, PROJECT_START_UP } from "../../policies/places.ts";
import type { Runtime } from "./runtime.ts";

/** Only the end of the output is looked at: that is where a program says why it failed. */
const LOOK_CHARACTERS = 4000;

const FILE_FAULT =
  /No such file|Directory nonexistent|Permission denied|not permitted|ENOENT|EACCES|EPERM|can't open|cannot (access|open)/i;
const NETWORK_FAULT = /resolve host|name resolution|Network is unreachable|EAI_AGAIN|ENOTFOUND|ENETUNREACH/i;
const REFUSED = /Connection refused|ECONNREFUSED|Couldn't connect to server|Failed to connect/i;
const REFUSED_BY_SEATBELT = /connect EPERM|(connect|dial tcp).*not permitted/i;
const NEEDS_HOST = /^(sudo|ssh|scp):|no new privileges|docker\.sock|Docker daemon|Could not read from remote/im;
/** As GTK, Xlib, Qt, Tk and Chromium say it. */
const NEEDS_DISPLAY =
  /Gtk couldn't be initialized|(cannot|can't|could not|couldn't|failed to|unable to) (open|connect to) (the |X )?display|no display name|Missing X server/i;
const IN_VIEW = ["/usr", "/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/opt"];

/** On Linux a sandboxed command sees only its own processes, so these quietly find nothing. */
const SEEKS_PROCESSES = /(^|[;&|(\n]|\bxargs) *(pkill|killall|pgrep|fuser|lsof|ps|kill +(-\w+ +)?\d+)\b/;

/** What to tell a model whose command looks for the processes of another. */
export function processHint({ policy }: Runtime, command: string): string | undefined {
  if (!policy.sandbox || Deno.build.os !== "linux" || !SEEKS_PROCESSES.test(command)) return undefined;
  return "A sandboxed command sees only its own processes. For jobs, use shell_job_list and shell_job_kill.";
}

/** git reports success after it has failed to replace or remove a guarded file, and leaves the checkout half changed. */
export function checkoutHint({ policy }: Runtime, stderr: string): string | undefined {
  if (!policy.sandbox) return undefined;
  const stuck = [...stderr.matchAll(/unable to unlink (?:old )?'([^'\n]+)'/g)].map(([, path]) => path)
    .filter((path) => PROJECT_START_UP.some((name) => `/${path}/`.includes(`/${name}/`)));
  if (stuck.length === 0) return undefined;
  const remedy = policy.run.unsandboxed === "ask" ? "with unsandboxed: true" : "by asking the user";
  return `git could not change ${
    stuck.join(", ")
  }, which an editor or MCP client runs. Do not commit the old version: ` +
    `finish ${remedy}, with \`git checkout --\` on the file, or \`rm\` if this branch lacks it.`;
}

/** If a failed command's output suggests that the sandbox stopped it, what the model can ask for. */
export function sandboxHint({ policy, settings }: Runtime, output: string): string | undefined {
  const text = output.slice(-LOOK_CHARACTERS);
  const { workspaces, files, run } = policy;
  if (/^bwrap: Unknown option --(ro-)?bind-fd/.test(text)) {
    return "This bubblewrap is too old. The user needs 0.10, or their distribution's latest update of it.";
  }
  if (/^(bwrap|handrail-enter|sandbox-exec): /.test(text)) {
    return "The sandbox could not start this command. `handrail doctor` checks it.";
  }
  if ((NEEDS_HOST.test(text) || NEEDS_DISPLAY.test(text)) && run.unsandboxed === "ask") {
    return "The sandbox has no SSH keys, sudo, Docker or display. Pass unsandboxed: true to ask the user.";
  }
  if (NETWORK_FAULT.test(text)) {
    return "The sandbox reaches the network only through $https_proxy. Use a program that honours it, with network_required: true.";
  }
  if (Deno.build.os === "darwin" && REFUSED_BY_SEATBELT.test(text)) {
    return "On macOS the sandbox reaches its own ports only through $http_proxy. Use a Unix socket in $TMPDIR, have network.allow list 127.0.0.1:PORT, or pass unsandboxed: true to ask the user.";
  }
  if (/EADDRINUSE|Address already in use/i.test(text)) {
    return "An earlier job may hold the port. shell_job_list shows it, and shell_job_kill ends it.";
  }
  if (REFUSED.test(text)) {
    return "If the server is one of your jobs, it is not listening: see shell_job_status. One of the user's opens to the sandbox only when the policy's network.allow lists it as 127.0.0.1:PORT.";
  }
  if (/mkdir '\/(usr|opt)\//.test(text)) {
    return "The system's folders are read-only in the sandbox. Install into the project, not globally.";
  }
  const readOnly = /Read-only file system|EROFS|resource busy/i.test(text);
  const frozen = readOnly ? frozenWorkspace(policy) : undefined;
  if (frozen) return frozen;
  const lines = text.split("\n").filter((line) => readOnly || FILE_FAULT.test(line));
  const outside = lines.flatMap((line) => line.match(/(?<![\w./-])~?\/[^\s:'"`’]+/g) ?? [])
    .map((path) => expandPath(path, settings.home, "/"))
    .find((path) => !isWithinAny(path, [...workspaces, ...files.write, ...IN_VIEW]));
  if (outside && isWithinAny(outside, files.deny)) {
    return `The sandbox hides ${outside}, and no approval shows it.`;
  }
  if (!outside && !readOnly) return undefined;
  const remedy = files.otherwise === "ask"
    ? "To ask the user for a folder, name it in `folders`."
    : "The policy opens no other folder.";
  return `The sandbox ${
    outside ? `may hide ${outside}` : "protects git hooks, start-up files and all outside the workspace"
  }. ${remedy}`;
}
