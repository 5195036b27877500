/** Bundles the program into `.build/dist/`. The launcher runs this whenever a source file is newer than the bundle. */
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { build, stop } from "esbuild";
import { newId } from "../../base/ids.ts";
import { entriesOf } from "../../base/paths.ts";
import { ROOT } from "../../base/program.ts";
import { FAMILIES } from "../../tools/families.ts";
import { describeFamilies } from "../gate/catalog.ts";
import { bundleChrome } from "./bundle-chrome.ts";

/** A running server loads more of its bundle as it goes, so older ones are kept for this long. */
const KEEP_MS = 14 * 24 * 60 * 60_000;
const KEEP_BUNDLES = 20;

/** What the code reads from beside itself. */
const DATA = [
  "node_modules/pdfjs-dist/cmaps",
  "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
  "tools/ui/vision/controls.onnx",
];

/** Writes the bundle, whose entry is `mod.js`, to `outdir`. Whatever is loaded at run time goes there, so packages carry it. */
export async function bundle(outdir: string): Promise<void> {
  await bundleChrome(join(outdir, "chrome"));
  await build({
    absWorkingDir: ROOT,
    entryPoints: { mod: "mod.ts", "file-worker": "tools/kit/file-worker.ts" },
    outdir,
    bundle: true,
    splitting: true,
    minifyWhitespace: true,
    minifySyntax: true,
    format: "esm",
    platform: "node",
    target: "esnext",
    mainFields: ["module", "main"],
    alias: { "cloudflare:workers": "./server/http/oauth/workers.ts" },
    logLevel: "error",
    define: { PREBUILT_CATALOG: JSON.stringify(JSON.stringify(await describeFamilies(FAMILIES))) },
    // CommonJS libraries load Node's modules with `require`, which a module lacks.
    banner: { js: "const require=(name)=>process.getBuiltinModule(name);" },
  }).finally(stop);
  for (const path of DATA) {
    cpSync(join(ROOT, path), join(outdir, basename(path)), { recursive: true, dereference: true });
  }
}

function prune(dist: string): void {
  const bundles = entriesOf(dist).filter((entry) => entry.isDirectory).map(({ name }) => join(dist, name))
    .map((path) => ({ path, age: Date.now() - Deno.statSync(path).mtime!.getTime() })).sort((a, b) => a.age - b.age);
  for (const [index, { path, age }] of bundles.entries()) {
    if (index >= KEEP_BUNDLES || (index > 1 && age > KEEP_MS)) Deno.removeSync(path, { recursive: true });
  }
}

if (import.meta.main) {
  const [dist, id] = [join(ROOT, ".build/dist"), newId()];
  Deno.mkdirSync(dist, { recursive: true });
  // Written first, so that a source file saved during the build still counts as newer.
  Deno.writeTextFileSync(join(dist, `${id}.name`), `${id}\n`);
  await bundle(join(dist, id));
  Deno.renameSync(join(dist, `${id}.name`), join(dist, "current"));
  prune(dist);
  Deno.exit(0);
}
