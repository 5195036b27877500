import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import type { Runtime } from "../kit/runtime.ts";
import { type Expression, pathsIn } from "./expression.ts";
import { parseBare, parseTemplate, stringsIn } from "./template.ts";

const MAX_STEPS = 500;

export const stepsSchema = z.array(z.object({
  id: z.string().regex(/^[A-Za-z_][\w-]{0,63}$/).optional(),
  tool: z.string(),
  args: z.record(z.string(), z.unknown()).optional(),
  if: z.unknown().optional().describe("Such as steps.a.exitCode == 0"),
  for_each: z.unknown().optional().describe("A list, or a template for one or for lines; gives {{item}}"),
  keep: z.unknown().optional().describe("Template over {{result}} to keep in its place"),
  on_error: z.enum(["stop", "continue"]).optional(),
  retries: z.int().min(0).max(10).optional(),
  timeout_ms: z.int().min(1).max(86_400_000).optional(),
  require_confirm: z.boolean().optional(),
})).min(1).max(MAX_STEPS);

export type GivenStep = z.output<typeof stepsSchema>[number];

/** A step that has been checked. */
export interface Step extends GivenStep {
  id: string;
  /** Where its tool is loaded from. */
  family: string;
  /** It changes nothing, so it can be run again after a crash. */
  readOnly: boolean;
  /** A later step looks at its exit code, so a non-zero one is an answer rather than a failure. */
  exitChecked?: boolean;
  /** The same for `matched`, and a wait that ran out. */
  matchChecked?: boolean;
}

function expressionsIn(data: unknown): Expression[] {
  return [...stringsIn(data)].flatMap(([text]) => parseTemplate(text)?.slots.map(({ expression }) => expression) ?? []);
}

function checkReferences(step: Step, earlier: Map<string, Step>, inputs?: object): void {
  const bare = (value: unknown): Expression[] => typeof value === "string" ? [parseBare(value)] : expressionsIn(value);
  const loop = step.for_each === undefined ? [] : ["item", "index"];
  const uses: [Expression[], string[]][] = [
    [bare(step.for_each), []],
    [[...bare(step.if), ...expressionsIn(step.args)], loop],
    [expressionsIn(step.keep), [...loop, "result"]],
  ];
  for (const [expressions, locals] of uses) {
    for (const [root, name, ...fields] of expressions.flatMap(pathsIn)) {
      const source = root === "steps" ? earlier.get(name) : undefined;
      if (source && fields.includes("exitCode")) source.exitChecked = true;
      if (root === "result" && name === "exitCode") step.exitChecked = true;
      if (source && fields.includes("matched")) source.matchChecked = true;
      if (root === "result" && name === "matched") step.matchChecked = true;
      if (source || locals.includes(root) || (root === "inputs" && (!inputs || Object.hasOwn(inputs, name)))) continue;
      const fault = root === "steps"
        ? `no earlier step has the id "${name}"`
        : root === "inputs"
        ? `inputs has no "${name}"`
        : `"${root}" means nothing here`;
      throw new HandrailError("INVALID_ARGUMENT", fault, {
        hint: "Put text in quotes; write {{'{{'}} for two plain braces.",
      });
    }
  }
}

/** Checks a whole chain before its first step runs: ids, tools, arguments and templates. */
export async function checkSteps(runtime: Runtime, given: GivenStep[], inputs?: object): Promise<Step[]> {
  const steps = new Map<string, Step>();
  const isTemplate = (value: unknown): boolean => typeof value === "string" && parseTemplate(value) !== undefined;
  for (const [index, { id = `step${index + 1}`, ...rest }] of given.entries()) {
    try {
      if (steps.has(id)) throw new HandrailError("INVALID_ARGUMENT", "an earlier step has the same id");
      const step: Step = { id, ...rest, family: "", readOnly: false };
      checkReferences(step, steps, inputs);
      // Every rule about a tool's arguments and results then holds, however the step named it.
      while (step.tool === "tool_call" && !isTemplate(step.args?.arguments)) {
        await runtime.checkCall(step.tool, step.args, isTemplate);
        Object.assign(step, { tool: step.args!.name, args: step.args!.arguments });
      }
      if (isTemplate(step.tool) || /^(tool_call|workflow_run|workflow_schedule)$/.test(step.tool)) {
        throw new HandrailError(
          "INVALID_ARGUMENT",
          "a step names its tool outright, and cannot start another workflow",
        );
      }
      const { family, listing } = await runtime.checkCall(step.tool, step.args, isTemplate);
      [step.family, step.readOnly] = [family, listing.annotations.readOnlyHint];
      steps.set(id, step);
    } catch (thrown) {
      const { code, message, hint } = HandrailError.from(thrown);
      throw new HandrailError(
        code === "UNKNOWN_TOOL" ? "INVALID_ARGUMENT" : code,
        `Nothing ran. Step ${id}: ${message}`,
        { hint },
      );
    }
  }
  return [...steps.values()];
}
