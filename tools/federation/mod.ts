import type { Context, Runtime, ToolListing } from "../kit/runtime.ts";
import type { ServiceClient } from "../kit/service.ts";
import { defineTool, type ListedJob, type Tool } from "../kit/tool.ts";
import type { ProviderTool } from "./service.ts";

/** A restart may come before the call itself. */
const RESTART_MS = 10_000;

/** Its tools are the providers', which `discover` finds. */
export const tools: Tool[] = [];

function isConfigured({ settings }: Pick<Runtime, "settings">): boolean {
  return Boolean(settings.mcpServers ?? settings.mcpServersJson);
}

function providers(runtime: Runtime): ServiceClient<typeof import("./service.ts")> {
  return runtime.keeper("federation");
}

function adopt({ key, callTimeoutMs, tool }: ProviderTool): Tool {
  const { name, description = "", inputSchema, annotations = {} } = tool;
  const { readOnlyHint = false, destructiveHint = !readOnlyHint, idempotentHint = false, openWorldHint = true } =
    annotations;
  return defineTool({
    name,
    description,
    scope: "run",
    effect: readOnlyHint ? "read" : "destroy",
    input: {},
    foreign: {
      name,
      description,
      inputSchema: inputSchema as ToolListing["inputSchema"],
      annotations: { readOnlyHint, destructiveHint, idempotentHint, openWorldHint },
    },
    deadlineMs: () => callTimeoutMs + RESTART_MS,
    async run(args, context) {
      const result: { isError?: boolean } = await providers(context.runtime).call({ key, name, args }, context.signal);
      if (result.isError) context.note({ isError: true });
      return result;
    },
  });
}

/** For `runtime.shared`: the tools as last seen, so that a call need not ask for them. */
function adopted(): Map<string, Tool> {
  return new Map();
}

/** See `Family.discover`. */
export async function discover(runtime: Runtime, name?: string): Promise<Tool[]> {
  if (!isConfigured(runtime) || name?.includes("__") === false) return [];
  const known = runtime.shared(adopted);
  if (name && known.has(name)) return [known.get(name)!];
  const found = (await providers(runtime).tools({ name })).map(adopt);
  if (!name) known.clear();
  for (const tool of found) known.set(tool.name, tool);
  return found;
}

/** Starts the providers with the server, so that they are up by its first list. */
export function warmUp(runtime: Runtime): void {
  if (isConfigured(runtime)) void providers(runtime).status(undefined);
}

export async function status({ runtime }: Context): Promise<object> {
  return { federation: { providers: isConfigured(runtime) ? await providers(runtime).status(undefined) : [] } };
}

export async function jobs({ runtime }: Context): Promise<ListedJob[]> {
  const children = isConfigured(runtime) ? await providers(runtime).status(undefined) : [];
  return children.map(({ key, state }) => ({ kind: "mcp-child", id: key, command: key, running: state === "ready" }));
}
