import { join } from "node:path";

/** Whether this is the bundle, in `.build/dist/<id>/`, rather than the source. */
export const BUNDLED: boolean = import.meta.url.endsWith(".js");

/** The folder that holds `mod.ts`. */
export const ROOT: string = join(import.meta.dirname!, BUNDLED ? "../../.." : "..");

/**
 * V8 optimises a function after thousands of runs, and a session has hundreds of calls. It would also let its young
 * heap grow by tens of MB. The launcher passes the same flags, because V8 throws away cached code that was
 * compiled under others.
 */
const V8_FLAGS =
  "--v8-flags=--minimum-invocations-after-ic-update=20,--invocation-count-for-maglev=40,--invocation-count-for-turbofan=500,--expose-gc,--max-semi-space-size=8";

/**
 * Deno's arguments for running this same program again. The bundle needs no configuration, and must not pick up
 * one that an agent left in the current folder.
 */
export function rerun(permissions: string[], args: string[]): string[] {
  const loading = BUNDLED ? ["--no-config", "--no-lock", "--no-npm", "--no-remote"] : ["--cached-only"];
  const features = ["--unstable-lazy-dynamic-imports", "--unstable-no-legacy-abort", V8_FLAGS];
  return ["run", "--quiet", ...loading, ...features, ...permissions, Deno.mainModule, ...args];
}
