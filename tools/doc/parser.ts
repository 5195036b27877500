import type { Context } from "../kit/runtime.ts";
import type { Excerpt, Request } from "./excerpt.ts";

export async function parse({ runtime, signal }: Context, request: Request): Promise<Excerpt> {
  // Imported so, the worker's module is a file of its own in the bundle.
  const { parsers } = await import("./worker.ts");
  return runtime.shared(parsers).run(request, signal);
}
