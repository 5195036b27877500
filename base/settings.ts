import { join, resolve } from "node:path";
import { HandrailError } from "./errors.ts";
import { realPathSync, statIfAny } from "./paths.ts";
import { statePath } from "./state-files.ts";

export const AUDIT_MODES = ["off", "metadata", "full"] as const;
export type AuditMode = typeof AUDIT_MODES[number];

/** Everything that the environment decides. Read once; the server and the keeper get a copy. */
export interface Settings {
  home: string;
  user?: string;
  /** The user's search path for programs. */
  path: string;
  /** Where Handrail's own code is. */
  root: string;
  /** Built output: the bundle, the dylib and the fetched Deno. */
  buildDir: string;
  /** Private state: audit, approvals, tokens, jobs, undo. */
  dataDir: string;
  logDir: string;
  /** Disposable: the sandbox's package caches and its `/tmp`. */
  cacheDir: string;
  /** Unix sockets, whose paths must be short. */
  socketDir: string;
  /** The user's own configuration folder, where other programs keep theirs. */
  configHome: string;
  /** The shell that runs commands, as a name or a path. */
  shell: string;
  auditMode?: AuditMode;
  httpTokenFile: string;
  publicUrl?: string;
  fullAccessAck?: string;
  /** The child MCP servers: a file, or its text, which wins. */
  mcpServers?: string;
  mcpServersJson?: string;
  advancedBrowser: boolean;
  codexBin: string;
  /** Whether another user started Handrail through sudo. */
  underSudo?: boolean;
  /** The graphical session, as the environment describes it. */
  session: { display?: string; waylandDisplay?: string; type?: string; authority?: string; bus?: string };
}

/** Reads one variable. A hand-written `deno run` may grant only some, and the rest count as unset. */
function variable(name: string): string | undefined {
  if (Deno.permissions.querySync({ name: "env", variable: name }).state !== "granted") return undefined;
  return Deno.env.get(name) || undefined;
}

/** DarwinRelay's prefix is read too, so that its users' client configurations work. */
function own(name: string): string | undefined {
  return variable(`HANDRAIL_${name}`) ?? variable(`DARWINRELAY_${name}`);
}

function userId(): number | string {
  return Deno.permissions.querySync({ name: "sys", kind: "uid" }).state === "granted" ? Deno.uid()! : "unused";
}

function auditMode(): AuditMode | undefined {
  const text = own("AUDIT_MODE");
  const mode = AUDIT_MODES.find((mode) => mode === text);
  if (text === undefined || mode) return mode;
  throw new HandrailError("INVALID_ARGUMENT", `HANDRAIL_AUDIT_MODE is "${text}"`, {
    hint: `Use one of: ${AUDIT_MODES.join(", ")}.`,
  });
}

function conventionalFolders(home: string): Record<"data" | "logs" | "cache" | "config", string> {
  if (Deno.build.os === "darwin") {
    const support = join(home, "Library/Application Support");
    return {
      data: join(support, "Handrail"),
      logs: join(home, "Library/Logs/Handrail"),
      cache: join(home, "Library/Caches/Handrail"),
      config: support,
    };
  }
  return {
    data: join(variable("XDG_DATA_HOME") ?? join(home, ".local/share"), "handrail"),
    logs: join(variable("XDG_STATE_HOME") ?? join(home, ".local/state"), "handrail"),
    cache: join(variable("XDG_CACHE_HOME") ?? join(home, ".cache"), "handrail"),
    config: variable("XDG_CONFIG_HOME") ?? join(home, ".config"),
  };
}

/** Reads the environment. `root` is the folder that holds `mod.ts`. */
export function readSettings(root: string): Settings {
  const home = variable("HOME");
  if (!home) {
    throw new HandrailError("INVALID_ARGUMENT", "HOME is not set, or Deno does not let Handrail read it", {
      hint: "Set HOME, and pass --allow-env if you run `deno run` by hand.",
    });
  }
  const folders = conventionalFolders(home);
  const real = (path: string): string => realPathSync(resolve(path));
  const dataDir = real(own("DATA_DIR") ?? folders.data);
  return {
    home: real(home),
    user: variable("USER"),
    path: variable("PATH") ?? "/usr/local/bin:/usr/bin:/bin",
    root,
    buildDir: join(root, ".build"),
    dataDir,
    logDir: real(own("LOG_DIR") ?? folders.logs),
    cacheDir: real(folders.cache),
    socketDir: `${Deno.build.os === "darwin" ? "/private" : ""}/tmp/handrail-${userId()}`,
    configHome: folders.config,
    shell: own("SHELL") ?? (Deno.build.os === "darwin" ? "/bin/zsh" : statIfAny("/bin/bash") ? "/bin/bash" : "/bin/sh"),
    auditMode: auditMode(),
    httpTokenFile: real(own("HTTP_TOKEN_FILE") ?? statePath({ dataDir }, "http-token")),
    publicUrl: own("PUBLIC_URL"),
    fullAccessAck: own("FULL_ACCESS_ACK"),
    mcpServers: own("MCP_SERVERS") && real(own("MCP_SERVERS")!),
    mcpServersJson: own("MCP_SERVERS_JSON"),
    advancedBrowser: /^(1|true|yes|on)$/i.test(own("ADVANCED_BROWSER") ?? ""),
    codexBin: variable("CODEX_BIN") ?? "codex",
    underSudo: variable("SUDO_UID") !== undefined,
    session: {
      display: variable("DISPLAY"),
      waylandDisplay: variable("WAYLAND_DISPLAY"),
      type: variable("XDG_SESSION_TYPE"),
      authority: variable("XAUTHORITY"),
      bus: variable("DBUS_SESSION_BUS_ADDRESS"),
    },
  };
}
