import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { globSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { rerun } from "../base/program.ts";
import { copyOfProgram, Machine, ROOT } from "./support/machine.ts";

const MAY_IMPORT = {
  server: ["package.json", "server", "tools", "policies", "ffi", "base", "extension"],
  tools: ["tools", "policies", "ffi", "base", "extension"],
  ffi: ["ffi", "policies", "base"],
  policies: ["policies", "base"],
  base: ["base", "deno.json"],
};

const sources = globSync(`{${Object.keys(MAY_IMPORT)}}/**/*.ts`, { cwd: ROOT })
  .map((path) => ({ path, text: Deno.readTextFileSync(join(ROOT, path)) }));

Deno.test("imports point one way", () => {
  const wrong = sources.flatMap(({ path, text }) =>
    [...text.matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
      .map(([, target]) => relative(ROOT, join(ROOT, dirname(path), target)))
      .filter((target) => !MAY_IMPORT[path.split("/")[0]].includes(target.split("/")[0]))
      .map((target) => `${path} imports ${target}`)
  );
  assert.deepEqual([sources.length > 50, wrong], [true, []]);
});

Deno.test("only ffi/ loads native code", () => {
  assert.deepEqual(sources.filter(({ text }) => text.includes("Deno.dlopen(")).map(({ path }) => path), [
    "ffi/library.ts",
  ]);
});

Deno.test("the launcher passes the V8 flags that the supervisor does, so that cached code serves both", () => {
  const [flags] = Deno.readTextFileSync(join(ROOT, "handrail")).match(/--v8-flags=\S+/);
  assert.deepEqual(rerun([], []).filter((word) => word.startsWith("--v8-flags")), [flags]);
});

Deno.test("the supervisor and the server answer tools/list without Node's slow modules", async () => {
  await using machine = new Machine();
  const { launcher, bundle } = await copyOfProgram(machine);
  for (const path of globSync(`${bundle}/*.js`)) {
    const text = Deno.readTextFileSync(path);
    const slow = text.match(/(?:from|import)"(?:node:)?(fs|crypto|net|zlib)["/]/)?.[1];
    // The keeper's output does not reach the client.
    if (slow) Deno.writeTextFileSync(path, `console.log(JSON.stringify({ loaded: "${slow}" }));${text}`);
  }
  const server = machine.spawn([launcher, "stdio"], { stdin: "piped", stderr: "inherit" });
  const input = server.stdin.getWriter();
  const lines = createInterface(Readable.from(server.stdout))[Symbol.asyncIterator]();
  const loadedBy = async (method, params) => {
    await input.write(Buffer.from(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`));
    const loaded = [];
    for (let line; (line = JSON.parse((await lines.next()).value)).id !== method;) loaded.push(line.loaded);
    return loaded;
  };
  const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const early = [...await loadedBy("initialize", hello), ...await loadedBy("tools/list", {})];
  const late = await loadedBy("tools/call", { name: "fs_list", arguments: { path: "." } });
  await input.close();
  await server.status;
  assert.deepEqual([early, late.length > 0], [[], true]);
});
