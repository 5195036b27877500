import type { z } from "zod";
import type { ErrorBody, ErrorCode } from "../../base/errors.ts";
import type { Claim, FileClaim } from "../../policies/claims.ts";
import type { Context, Outcome, Runtime, ToolListing } from "./runtime.ts";

/** A result holds at most this much text unless the caller asks for more. */
export const RESULT_BYTES = 40_000;
/** Once the middle must go anyway, more of the two ends seldom tells a model more. */
export const EXCERPT_BYTES = 20_000;

export const SCOPES = ["read", "write", "run", "browser", "desktop"] as const;
/** The part of the policy that a remote client must have been given to use a tool. */
export type Scope = typeof SCOPES[number];

export interface Image {
  data: Uint8Array;
  mimeType: string;
}

/** What a handler returns: plain JSON, except that `images` become image blocks. */
export type ToolResult = object & { images?: Image[] };

/** How a tool uses a path. With `follow: false`, a link in the last place is itself the subject. */
export type PathUse = FileClaim["access"] | { access: FileClaim["access"]; follow?: boolean; tree?: boolean };

export type Arguments<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

export interface Tool<Shape extends z.ZodRawShape = z.ZodRawShape, Result extends ToolResult = ToolResult> {
  name: string;
  /** For the model: what it does and when to choose it, in a sentence or two. */
  description: string;
  /** Listed by default. Other tools are reached through `tool_help` and `tool_call`, or by name. */
  core?: boolean;
  scope: Scope;
  /** `read` changes nothing, `write` adds or steers, `destroy` may lose something. */
  effect: "read" | "write" | "destroy";
  /** Reaches beyond this machine. */
  openWorld?: boolean;
  /** Only passes calls on to other tools, each of which the gate decides by itself. */
  delegates?: boolean;
  input: Shape;
  /** For another MCP server's tool: its own listing. Its arguments and its MCP result then pass through untouched. */
  foreign?: ToolListing;
  /** The arguments that are paths, or lists of paths. The gate claims each one, and hands `run` its real, absolute form. */
  paths?(args: Arguments<Shape>): { [Key in keyof Shape]?: PathUse };
  /** Whatever else the call touches, given the real paths. What shows only later goes to `context.require`. */
  claims?(args: Arguments<Shape>, context: Context): Claim[] | Promise<Claim[]>;
  /** What the user sees when asked to approve this call, such as a diff. Defaults to the arguments. */
  preview?(args: Arguments<Shape>, context: Context): string | Promise<string>;
  /** Argument names, at any depth, that hold typed text. The audit keeps only their length and a digest. */
  typed?: string[];
  /** Argument names, at any depth, that hold file contents. Only the `full` audit mode keeps them. */
  contents?: string[];
  /** The call's deadline, not counting waits for the user. Defaults to 50 s. */
  deadlineMs?(args: Arguments<Shape>): number;
  run(args: Arguments<Shape>, context: Context): Result | Promise<Result>;
  /** For a tool whose whole answer is another tool's: that outcome, to be shown as it is. */
  forwards?(result: Result): Outcome;
  /** A shorter form of the result for models, without echoed input. `--results json` gets the whole. */
  brief?(result: Result, args: Arguments<Shape>): object;
  /** The same for an error that holds results. */
  briefError?(error: ErrorBody, args: Arguments<Shape>): ErrorBody;
  /** String fields, dotted if nested, that models get raw in a labelled block instead of inside JSON. */
  bulk?: string[];
}

/** Declares a tool once: its schema, what it touches, and its handler. */
export function defineTool<Shape extends z.ZodRawShape, Result extends ToolResult>(tool: Tool<Shape, Result>): Tool {
  return tool as unknown as Tool;
}

/** Something that runs for a caller. */
export interface ListedJob {
  kind: "shell" | "pty" | "mcp-child";
  id: string;
  command: string;
  running: boolean;
  label?: string;
  pid?: number;
  startedAt?: string;
  exitCode?: number | null;
}

/** What `tools/<family>/mod.ts` exports. It is loaded on the first call to one of its tools. */
export interface FamilyModule {
  tools: Tool[];
  /** The family's fields of `bridge_status`. */
  status?(context: Context): object | Promise<object>;
  /** The family's rows of `shell_job_list`. */
  jobs?(context: Context): ListedJob[] | Promise<ListedJob[]>;
}

/** An entry of `tools/families.ts`. */
export interface Family {
  load(): Promise<FamilyModule>;
  /** Starts work that goes on beside the calls of a lasting server. It runs at start-up, so it must be cheap. */
  background?(runtime: Runtime): unknown;
  /** Tools that show only at run time: all that are ready soon, or with `name`, those that may include it. */
  discover?(runtime: Runtime, name?: string): Promise<Tool[]>;
  /** Why the family cannot work here, with the remedy. It runs at start-up, so it must be cheap. */
  unusable?(runtime: Pick<Runtime, "settings" | "policy" | "supervised">): string | undefined;
  /** The error code of a call to the family while it is unusable. Defaults to `UNAVAILABLE`. */
  unusableCode?: ErrorCode;
}
