import { join } from "node:path";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { privateFolder, readIfAny, which, writePrivateFile } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import { publicOrigin } from "../http/site.ts";

const CONFIG = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("named"), name: z.string(), url: z.string() }),
  z.object({ kind: z.literal("command"), command: z.array(z.string()).min(1), url: z.string().optional() }),
]);

/** The tunnel that `serve --tunnel` runs. With none remembered, it runs a quick one. */
export type TunnelConfig = z.infer<typeof CONFIG>;

/** What to run, and where the server then appears. A quick tunnel has no `url`: it prints one. */
export interface TunnelPlan {
  argv: string[];
  url?: string;
}

/** The user's own configuration file would override our arguments, and could publish other services. */
export const CLOUDFLARED_TUNNEL = ["tunnel", "--config", "/dev/null", "--no-autoupdate"];

/** It names a program to run outside the sandbox, so Deno's flags keep the server from writing here. */
export function tunnelFolder(settings: Settings): string {
  return statePath(settings, "tunnel");
}

function configPath(settings: Settings): string {
  return join(tunnelFolder(settings), "config.json");
}

export function readConfig(settings: Settings): TunnelConfig | undefined {
  const text = readIfAny(configPath(settings));
  try {
    return text === undefined ? undefined : CONFIG.parse(JSON.parse(text));
  } catch (cause) {
    const fault = cause instanceof z.ZodError ? z.prettifyError(cause) : (cause as Error).message;
    const hint = "Run `handrail tunnel forget`, and set the tunnel up again.";
    throw new HandrailError("INVALID_ARGUMENT", `${configPath(settings)} is damaged: ${fault}`, { hint, cause });
  }
}

export function writeConfig(settings: Settings, config: TunnelConfig): void {
  privateFolder(tunnelFolder(settings));
  writePrivateFile(configPath(settings), JSON.stringify(config, null, 2) + "\n");
}

const INSTALL_HINTS: Record<string, string> = {
  cloudflared:
    "Install it (on a Mac: brew install cloudflared), or name another tunnel with `handrail tunnel command`.",
  "tunnel-client": "Get it from OpenAI's Secure MCP Tunnel guide.",
};

export function findProgram(name: string, searchPath: string): string {
  const path = which(name, searchPath);
  if (path) return path;
  throw new HandrailError("UNAVAILABLE", `The tunnel's program, ${name}, was not found`, { hint: INSTALL_HINTS[name] });
}

export function planTunnel(settings: Settings, port: number, searchPath: string): TunnelPlan {
  const config = readConfig(settings);
  if (config?.kind === "command") {
    const url = settings.publicUrl ?? config.url;
    if (!url) {
      const hint = "Set HANDRAIL_PUBLIC_URL, or give --url to `handrail tunnel command`.";
      throw new HandrailError("INVALID_ARGUMENT", "The tunnel's public address is not known", { hint });
    }
    const [program, ...args] = config.command.map((word) => word.replaceAll("{port}", String(port)));
    return { argv: [findProgram(program, searchPath), ...args], url: publicOrigin(url) };
  }
  if (!config && settings.publicUrl) {
    throw new HandrailError("INVALID_ARGUMENT", `No tunnel is set up to serve ${settings.publicUrl}`, {
      hint: "Run `handrail tunnel setup` or `handrail tunnel command`, or leave out --tunnel if you run it yourself.",
    });
  }
  const tunnel = [findProgram("cloudflared", searchPath), ...CLOUDFLARED_TUNNEL];
  const target = ["--url", `http://127.0.0.1:${port}`];
  if (!config) return { argv: [...tunnel, ...target] };
  return { argv: [...tunnel, "run", ...target, config.name], url: publicOrigin(config.url) };
}
