import type { Database } from "../../base/database.ts";
import type { ErrorBody, HandrailError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import type { Claim, SecretClaim } from "../../policies/claims.ts";
import type { Policy } from "../../policies/policy.ts";
import type { ServiceClient, ServiceModule } from "./service.ts";
import type { Family, PathUse, Scope, ToolResult } from "./tool.ts";

/** Who is calling. */
export interface Caller {
  /** Owns jobs, terminals, tabs and approvals: `local` for the user's own clients, else an OAuth client's id. */
  id: string;
  /** The client's name for itself. It is shown, never trusted. */
  name: string;
  transport: "stdio" | "http" | "cli" | "schedule";
  authMode: "local" | "bearer" | "oauth";
  /** Lasts as long as one connection; an approval "for this connection" is tied to it. */
  connection: string;
  /** Absent when nothing narrows the policy. */
  scopes?: Scope[];
}

/** A question for the user, as an MCP form elicitation. */
export interface Question {
  message: string;
  requestedSchema: { type: "object"; properties: Record<string, object>; required?: string[] };
}

export interface Answer {
  action: "accept" | "decline" | "cancel";
  content?: Record<string, unknown>;
}

export interface CallRequest {
  name: string;
  arguments: unknown;
  caller: Caller;
  signal?: AbortSignal;
  /** The transport's id for this request. */
  requestId?: string | number;
  /** The call that this one is a step of. */
  parent?: string;
  /** How many calls this one is inside. */
  depth?: number;
  /** Makes the call ask the user first, for this reason. */
  confirm?: string;
  /** The only secrets that its arguments may name. Other references stay text. */
  secrets?: string[];
  progress?(message: string): void;
  /** Present when the client can put a question to its user. */
  elicit?(question: Question): Promise<Answer>;
}

/** How a call ended. Secrets are already masked. */
export type Outcome =
  | { ok: true; result: ToolResult; brief(): object; bulk: string[]; verbatim?: boolean }
  | { ok: false; error: HandrailError; brief?(): ErrorBody | undefined };

/** A tool as `tools/list` shows it. */
export interface ToolListing {
  name: string;
  description: string;
  inputSchema: { type: "object"; properties?: Record<string, object>; required?: string[] };
  annotations: Record<"readOnlyHint" | "destructiveHint" | "idempotentHint" | "openWorldHint", boolean>;
}

export interface CatalogEntry {
  family: string;
  core: boolean;
  scope: Scope;
  delegates?: boolean;
  listing: ToolListing;
  /** Why the tool cannot be used here, with the remedy. */
  unusable?: string;
}

/** What lasts as long as the server. */
export interface Runtime {
  readonly settings: Settings;
  readonly policy: Policy;
  /** False under a hand-written `deno run`, where Deno's flags are the only outer fence. */
  readonly supervised: boolean;
  /** The permission flags that the supervisor gave the server. */
  readonly denoFlags?: string[];
  /** Where the server may listen, to show its terminals to the console. */
  readonly screensSocket?: string;
  readonly families: Record<string, Family>;
  /** The state that all Handrail processes share. A module declares its tables with `migrate`. */
  readonly store: Database;
  /** Calls the service of that name in the keeper: `keeper<typeof import("./service.ts")>("pty")`. */
  keeper<Module extends ServiceModule>(name: string): ServiceClient<Module>;
  /** The one value that `make` builds for this server. If it is disposable, it is disposed at shutdown. */
  shared<T>(make: (runtime: Runtime) => T): T;
  /** Every tool that the policy permits. */
  catalog(): Promise<CatalogEntry[]>;
  /** Throws if a call is sure to be refused for its tool or its arguments. Values that are `isOpen` are not judged. */
  checkCall(name: string, args: unknown, isOpen: (value: unknown) => boolean): Promise<CatalogEntry>;
  /** Whether this approval has yet to be answered. */
  awaitsUser(approvalId: string): Promise<boolean>;
  /** The gate: the only way to a handler. It never throws. */
  call(request: CallRequest): Promise<Outcome>;
  log(module: string, message: string): void;
}

/** What lasts as long as one call. */
export interface Context {
  readonly runtime: Runtime;
  readonly caller: Caller;
  /** The call's id in the audit. */
  readonly id: string;
  /** Fires on cancellation and at the deadline, never after success. */
  readonly signal: AbortSignal;
  readonly elicit?: CallRequest["elicit"];
  progress(message: string): void;
  /** Has the gate decide claims that showed only while running. It asks the user if it must, or throws. */
  require(...claims: Claim[]): Promise<void>;
  /** Whether a claim holds with no new approval. For leaving things out of a listing. */
  permits(claim: Claim): boolean;
  /** The paths beyond the policy's own that the user has opened to this call. */
  approvedFolders(): { read: string[]; write: string[] };
  /** Resolves and requires a path that is not a top-level argument, and returns its real form. */
  path(path: string, use: PathUse): Promise<string>;
  /** Replaces each `{{secret.NAME}}` with its value, if the policy lets it go to that place. */
  reveal(text: string, to: Pick<SecretClaim, "place" | "target">): Promise<string>;
  /** Calls another tool through the gate as the same caller, and throws its error. */
  call(name: string, args: unknown, signal?: AbortSignal): Promise<Extract<Outcome, { ok: true }>>;
  /** Adds facts to the call's audit record. */
  note(facts: Record<string, unknown>): void;
}
