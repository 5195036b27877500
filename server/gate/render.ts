import { Buffer } from "node:buffer";
import type { Outcome } from "../../tools/kit/runtime.ts";
import type { RenderedResult } from "./gate.ts";

/** `text` is for models, and `json` for programs. */
export type ResultFormat = "text" | "json";

type Data = Record<string, unknown>;

/** Takes the string at a dotted path out of `data`, without changing the objects that it came in. */
function extract(data: Data, [key, ...rest]: string[]): [Data, string | undefined] {
  const { [key]: value, ...others } = data;
  if (rest.length === 0) return typeof value === "string" ? [others, value] : [data, undefined];
  if (typeof value !== "object" || value === null) return [data, undefined];
  const [inner, text] = extract(value as Data, rest);
  return [{ ...data, [key]: inner }, text];
}

function block(text: string): { type: "text"; text: string } {
  return { type: "text", text };
}

/** The one place where an outcome becomes MCP content. */
export function render(outcome: Outcome, format: ResultFormat): RenderedResult {
  if (!outcome.ok) {
    const body = (format === "text" ? outcome.brief?.() : undefined) ?? outcome.error.toJSON();
    const structuredContent = format === "json" ? body : undefined;
    return { content: [block(JSON.stringify(body))], structuredContent, isError: true };
  }
  if (outcome.verbatim) return outcome.result as RenderedResult;
  const { images = [], ...whole } = outcome.result;
  const pictures = images.map(({ data, mimeType }) => ({
    type: "image" as const,
    data: Buffer.from(data.buffer, data.byteOffset, data.length).toString("base64"),
    mimeType,
  }));
  if (format === "json") return { content: [block(JSON.stringify(whole)), ...pictures], structuredContent: whole };

  let { images: _, ...data } = outcome.brief() as Data;
  const blocks = outcome.bulk.flatMap((field) => {
    const [rest, text] = extract(data, field.split("."));
    data = rest;
    return text ? [block(`[${field}]\n${text}`)] : [];
  });
  return { content: [block(JSON.stringify(data)), ...blocks, ...pictures] };
}
