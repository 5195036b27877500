import { HandrailError } from "../../base/errors.ts";
import type { Claim, FileClaim } from "../../policies/claims.ts";
import { decideTool } from "../../policies/decide-tool.ts";
import type { Verdict } from "../../policies/verdict.ts";
import type { CallRequest, CatalogEntry, Outcome, Runtime } from "../../tools/kit/runtime.ts";
import type { Tool, ToolResult } from "../../tools/kit/tool.ts";
import { parseArguments } from "./arguments.ts";
import { Call } from "./call.ts";
import type { Catalog } from "./catalog.ts";
import { denial, type Ruling } from "./consent.ts";

/** Clients commonly give up at 60 s. */
const DEFAULT_DEADLINE_MS = 50_000;
/** Calls inside calls, such as a `tool_call` of a `tool_call`. */
const MAX_CALL_DEPTH = 8;

type Args = Record<string, unknown>;

function checkCaller({ caller, depth = 0 }: CallRequest, tool: Tool): void {
  if (depth > MAX_CALL_DEPTH) throw new HandrailError("LIMIT_EXCEEDED", `Calls nest more than ${MAX_CALL_DEPTH} deep`);
  if (!caller.scopes || tool.delegates || caller.scopes.includes(tool.scope)) return;
  throw new HandrailError(
    "INSUFFICIENT_SCOPE",
    `${tool.name} needs the "${tool.scope}" scope, which this client lacks`,
    {
      hint: "Authorize again with that scope.",
      details: { scope: tool.scope },
    },
  );
}

function decideUse({ policy, families }: Runtime, tool: Tool, { family, unusable }: CatalogEntry): Verdict {
  const verdict = decideTool(policy, tool.name, tool.effect !== "read" && !tool.delegates);
  if (unusable && verdict.decision !== "deny") {
    throw new HandrailError(
      families[family].unusableCode ?? "UNAVAILABLE",
      `${tool.name} cannot be used here. ${unusable}`,
    );
  }
  return verdict;
}

/** See `Runtime.checkCall`. */
export async function checkCall(
  runtime: Runtime,
  catalog: Catalog,
  name: string,
  args: unknown,
  isOpen: (value: unknown) => boolean,
): Promise<CatalogEntry> {
  const { tool, entry } = await catalog.load(name);
  const verdict = decideUse(runtime, tool, entry);
  if (verdict.decision === "deny") throw denial(verdict, runtime.policy.name);
  parseArguments(tool, entry.listing.inputSchema, args, isOpen);
  return entry;
}

/** Parses a call and has the policy rule on all that it declares. Nothing is asked, recorded or changed. */
export async function examine(call: Call, catalog: Catalog): Promise<Ruling[]> {
  const { tool, entry } = await catalog.load(call.request.name);
  checkCaller(call.request, tool);
  const args = call.args = parseArguments(tool, entry.listing.inputSchema, call.args);
  call.tool = call.record.tool = tool;
  call.deadline.start(tool.deadlineMs?.(args) ?? DEFAULT_DEADLINE_MS);

  const verdict = decideUse(call.runtime, tool, entry);
  if (verdict.decision === "deny") return [{ verdict }];

  const claims: Claim[] = call.request.confirm ? [{ kind: "confirm", reason: call.request.confirm }] : [];
  for (const [key, use] of Object.entries(tool.paths?.(args) ?? {})) {
    if (!use || args[key] === undefined) continue;
    const given = args[key] as string | string[];
    const claimed: FileClaim[] = [];
    for (const path of Array.isArray(given) ? given : [given]) claimed.push(await call.claimPath(path, use));
    args[key] = Array.isArray(given) ? claimed.map(({ path }) => path) : claimed[0].path;
    claims.push(...claimed);
  }
  const rulings = [{ verdict }, ...call.rule(claims)];
  if (!tool.claims || rulings.some(({ verdict }) => verdict.decision === "deny")) return rulings;
  return [...rulings, ...call.rule(await tool.claims(args, call))];
}

async function perform(call: Call, catalog: Catalog): Promise<ToolResult> {
  await call.consent.settle(await examine(call, catalog));
  call.deadline.throwIfAborted();
  await call.record.begin(call.consent.wasNeeded ? "approved" : "allow", call.args);
  call.deadline.throwIfAborted();
  return await call.tool!.run(call.args as Args, call);
}

async function failure(call: Call, thrown: unknown): Promise<HandrailError> {
  const error = HandrailError.from(thrown);
  try {
    if (error.code === "INTERNAL") {
      call.runtime.log("gate", call.mask().text(`${call.request.name}: ${(thrown as Error)?.stack}`));
    }
    if (error.code === "APPROVAL_REQUIRED") await call.consent.refund();
    const mask = call.mask();
    return mask.isEmpty ? error : HandrailError.fromJSON(mask.deep(error.toJSON()));
  } catch (cause) {
    const message = `Handrail's state cannot be used: ${HandrailError.from(cause).message}`;
    return new HandrailError("AUDIT_UNAVAILABLE", message, { hint: "Free some disk space, or try again.", cause });
  }
}

/** The gate: parse, decide, approve, audit, run, mask. */
export async function runCall(runtime: Runtime, catalog: Catalog, request: CallRequest): Promise<Outcome> {
  const call = new Call(runtime, request);
  let outcome: Outcome;
  try {
    const raw = await call.deadline.race(() => perform(call, catalog));
    const tool = call.tool!;
    const result = call.mask().deep(raw);
    outcome = tool.forwards?.(raw) ??
      {
        ok: true,
        result,
        brief: () => tool.brief?.(result, call.args as Args) ?? result,
        bulk: tool.bulk ?? [],
        verbatim: tool.foreign !== undefined,
      };
  } catch (thrown) {
    const error = await failure(call, thrown);
    outcome = { ok: false, error, brief: () => call.tool?.briefError?.(error.toJSON(), call.args as Args) };
  }
  if (call.consent.approvalIds.length > 0) call.note({ approvals: call.consent.approvalIds });
  await call.record.end(outcome.ok ? undefined : outcome.error, call.args);
  return outcome;
}
