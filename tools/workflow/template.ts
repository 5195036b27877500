import { basename } from "node:path";
import { HandrailError } from "../../base/errors.ts";
import { asText, evaluate, type Expression, parseExpression, type Scope } from "./expression.ts";
import { CODE_OPTION, INTERPRETER, plainOnly, shellCommand } from "./shell-text.ts";

/** Text with expressions between its parts. */
export interface Template {
  texts: string[];
  slots: { source: string; expression: Expression }[];
}

const BRACES = /\{\{((?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^{}"']){1,1000})\}\}/g;
/** Other double braces, such as a secret's or Go's `{{.Name}}`, are left as they are. */
const OURS = /(?<![\w.$])(steps[.[]|inputs[.[]|(item|index|result)\b)|^\s*'\{\{'\s*$/;

export function parseTemplate(text: string): Template | undefined {
  if (!text.includes("{{")) return undefined;
  const matches = [...text.matchAll(BRACES)].filter(([, source]) => OURS.test(source));
  if (matches.length === 0) return undefined;
  const ends = matches.map((match) => match.index + match[0].length);
  return {
    texts: [0, ...ends].map((start, at) => text.slice(start, matches[at]?.index)),
    slots: matches.map(([, source]) => ({ source, expression: parseExpression(source) })),
  };
}

/** A condition or a list is one expression, with or without braces around its parts. */
export function parseBare(text: string): Expression {
  return parseExpression(text.replace(/(["']?)\{\{(.*?)\}\}\1/g, "($2)"));
}

/** Every string in plain data, with its path. */
export function* stringsIn(value: unknown, path: string[] = []): Generator<[string, string[]]> {
  if (typeof value === "string") yield [value, path];
  else if (typeof value === "object" && value !== null) {
    for (const [key, item] of Object.entries(value)) yield* stringsIn(item, [...path, key]);
  }
}

type Join = (texts: string[], values: unknown[]) => unknown;

function joinWith(write: (value: unknown, before: string) => string): Join {
  return (texts, values) =>
    texts.map((text, at) => at < values.length ? text + write(values[at], texts.slice(0, at + 1).join("x")) : text)
      .join("");
}

/** A template that is the whole string keeps its value's type. */
const asData: Join = (texts, values) =>
  values.length === 1 && texts.join("") === "" ? values[0] : joinWith(asText)(texts, values);
const asUrl = joinWith((value, before) =>
  before === "" ? asText(value).trim() : encodeURIComponent(asText(value).trim())
);
const asKeystrokes = joinWith(plainOnly("when typed into a terminal", /^[\p{L}\p{N} _.,/:@+=%-]*$/u));
const asCode = joinWith(plainOnly("inside a script"));

/** How values join the text of one argument, so that they stay data in the language that it is written in. */
function joinFor(tool: string, args: Record<string, unknown>, [key, ...deeper]: string[]): Join {
  if (key === "command" && (tool === "shell_exec" || tool === "shell_start")) return shellCommand;
  if (key === "data" && tool === "pty_write") return asKeystrokes;
  if (key === "url") return asUrl;
  if (tool === "chrome_eval" && key !== "tab_id") return asCode;
  const previous = Array.isArray(args.args) ? String(args.args[Number(deeper[0]) - 1]) : "";
  const isScript = tool === "pty_start" && key === "args" && INTERPRETER.test(basename(String(args.command))) &&
    CODE_OPTION.test(previous);
  return isScript ? asCode : asData;
}

/** Arguments in which a value names something. */
const NAMING = /^(command|path|destination|cwd)$/;

/** Output loses its last line end, as in `$(…)`. A loop's record would go in as JSON, where one field was meant. */
function asName(source: string, value: unknown): unknown {
  if (typeof value === "string") return source.endsWith(".stdout") ? value.replace(/\r?\n$/, "") : value;
  if (source !== "item" || typeof value !== "object" || !value || Array.isArray(value)) return value;
  throw new HandrailError("INVALID_ARGUMENT", `{{item}} is a record with the fields ${Object.keys(value).join(", ")}`, {
    hint: "Name one, as in {{item.path}}. {{join(item)}} gives the record as JSON.",
  });
}

/** Fills the templates in plain data. `tool` is given when the data is that tool's arguments. */
export function fill<T>(data: T, scope: Scope, tool?: string): T {
  const visit = (value: unknown, path: string[]): unknown => {
    if (Array.isArray(value)) return value.map((item, at) => visit(item, [...path, String(at)]));
    if (typeof value === "object" && value !== null) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, [...path, key])]));
    }
    const template = typeof value === "string" ? parseTemplate(value) : undefined;
    if (!template) return value;
    const values = template.slots.map(({ source, expression }) => {
      const result = evaluate(expression, scope);
      if (result !== undefined) return tool && NAMING.test(path.at(-1)!) ? asName(source.trim(), result) : result;
      throw new HandrailError("INVALID_ARGUMENT", `{{${source.trim()}}} has no value`, {
        hint: "The step was skipped or failed, or its result has no such field. `a || 'default'` gives a fallback.",
      });
    });
    return (tool ? joinFor(tool, data as Record<string, unknown>, path) : asData)(template.texts, values);
  };
  return visit(data, []) as T;
}
