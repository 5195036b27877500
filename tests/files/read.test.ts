import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { seeded } from "../support/seeded.ts";
import { desk } from "./desk.ts";

Deno.test("reading files", async (t) => {
  await using d = await desk();

  await t.step("lines that end in a bare carriage return are lines", async () => {
    d.put("old-mac.txt", "one\rtwo\rthree\r");
    const second = await d.call("fs_read", { path: "old-mac.txt", start_line: 2, max_lines: 1 });
    assert.deepEqual([second.content, second.nextLine], ["two\r", 3]);
    assert.equal((await d.call("fs_read", { path: "old-mac.txt", start_line: -1 })).content, "three\r");
    d.put("progress.log", `${"50%\r".repeat(2000)}\ndone\n`);
    assert.equal((await d.call("fs_read", { path: "progress.log", start_line: 2 })).content, "done\n");
  });

  await t.step("UTF-16 with a byte order mark reads as text", async () => {
    d.put("wide.txt", Buffer.from("\ufeffhé\r\n世界\r\n", "utf16le"));
    assert.equal((await d.call("fs_read", { path: "wide.txt" })).content, "hé\r\n世界\r\n");
  });

  await t.step("bytes that cannot be decoded are reported, and a label reads them", async () => {
    d.put("latin.txt", Buffer.from("café\n", "latin1"));
    assert.match((await d.call("fs_read", { path: "latin.txt" })).warning, /not valid utf-8/);
    assert.equal((await d.call("fs_read", { path: "latin.txt", encoding: "latin1" })).content, "café\n");
    await d.fails("fs_write", { path: "latin.txt", content: "caf\ufffd!\n" }, "FS_ENCODING");
    await d.fails("fs_read", { path: "latin.txt", encoding: "klingon" }, "INVALID_ARGUMENT");
  });

  await t.step("line 200,000 and the last 50 lines of uneven lines are exactly those", async () => {
    const lines = Array.from({ length: 250_000 }, (_, index) => `${index + 1} ${"x".repeat(index * 7 % 61)}\n`);
    d.put("big.log", lines.join(""));
    const middle = await d.call("fs_read", { path: "big.log", start_line: 200_000, max_lines: 2 });
    assert.deepEqual([middle.content, middle.nextLine], [lines[199_999] + lines[200_000], 200_002]);
    assert.equal((await d.call("fs_read", { path: "big.log", start_line: -50 })).content, lines.slice(-50).join(""));
    assert.equal((await d.call("fs_read", { path: "big.log", start_line: 300_000 })).totalLines, 250_000);
  });

  await t.step("one huge line comes in bounded pages that split no character", async () => {
    const text = "世界é".repeat(20_000);
    d.put("line.txt", text);
    let joined = "";
    for (let offset = 0; offset !== undefined;) {
      const page = await d.call("fs_read", { path: "line.txt", offset });
      assert(Buffer.byteLength(page.raw) <= 40_000 && !page.warning);
      joined += page.content;
      offset = page.nextOffset;
    }
    assert.equal(joined, text);
  });

  await t.step("any range of lines in any Unicode form matches a plain split", async () => {
    const { below, pick } = seeded(4);
    for (let round = 0; round < 150; round++) {
      const pieces = Array.from(
        { length: below(30) },
        () => pick(["a", "\n", "\r\n", "\u0a0a", "\u0100", "😀", "\n\n"]),
      );
      const text = pieces.join("");
      const wide = Buffer.from(`\ufeff${text}`, "utf16le");
      d.put("lines.txt", pick([Buffer.from(text), Buffer.from(`\ufeff${text}`), wide, Buffer.from(wide).swap16()]));
      const [start_line, max_lines] = [(1 + below(12)) * pick([1, -1]), 1 + below(6)];
      const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
      const wanted = lines.slice(start_line > 0 ? start_line - 1 : start_line).slice(0, max_lines).join("");
      const { content = "" } = await d.call("fs_read", { path: "lines.txt", start_line, max_lines });
      assert.equal(content, wanted, JSON.stringify({ text, start_line, max_lines }));
    }
  });

  await t.step("an image is an image, and other binary data asks for base64", async () => {
    const gif = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    await d.call("fs_write", { path: "dot.gif", content: gif, encoding: "base64" });
    assert.deepEqual((await d.call("fs_read", { path: "dot.gif" })).images, [{
      type: "image",
      data: gif,
      mimeType: "image/gif",
    }]);
    d.put("data.bin", new Uint8Array([0, 255, 0]));
    await d.fails("fs_read", { path: "data.bin" }, "FS_BINARY");
    assert.equal((await d.call("fs_read", { path: "data.bin", encoding: "base64" })).content, "AP8A");
  });

  await t.step("a pipe, a device and a folder are refused, and the next call works", async () => {
    execFileSync("mkfifo", [d.path("pipe")]);
    await Promise.all(Array.from({ length: 40 }, () => d.fails("fs_read", { path: "pipe" }, "EFTYPE")));
    await d.fails("fs_write", { path: "pipe", content: "x" }, "EFTYPE");
    await d.fails("fs_search", { path: "pipe", pattern: "x" }, "EFTYPE");
    await d.fails("fs_read", { path: "/dev/zero" }, "POLICY_DENIED");
    await d.fails("fs_read", { path: "." }, "EISDIR");
    assert.equal((await d.call("fs_stat", { path: "pipe" })).type, "other");
  });

  await t.step("a name typed with a plain space finds its one look-alike", async () => {
    d.put("shots/9.52.38\u202fAM.txt", "shot");
    assert.equal((await d.call("fs_read", { path: "shots/9.52.38 AM.txt" })).path, d.path("shots/9.52.38\u202fAM.txt"));
    d.put("shots/9.52.38\u00a0AM.txt", "other");
    await d.fails("fs_read", { path: "shots/9.52.38 AM.txt" }, "FS_AMBIGUOUS_NAME");
  });

  await t.step("a listing is sorted, follows no link, and cuts the deepest entries first", async () => {
    for (const name of ["b/deep/x", "a.txt", ".hidden", "c"]) d.put(`tree/${name}`, "12");
    Deno.symlinkSync("b", d.path("tree/link"));
    const list = async (args) => (await d.call("fs_list", { path: "tree", ...args })).entries.split("\n");
    assert.deepEqual(await list({ recursive: true }), [
      ".hidden",
      "a.txt",
      "b/",
      "b/deep/",
      "b/deep/x",
      "c",
      "link -> b",
    ]);
    assert.deepEqual(await list({ recursive: true, include_hidden: false, max_entries: 4 }), [
      "a.txt",
      "b/",
      "c",
      "link -> b",
    ]);
    assert.match((await list({ details: true }))[1], /^a\.txt\t2\t0\d{3}\t\d{4}-/);
  });

  await t.step("a long listing is bounded unless more is asked for", async () => {
    for (let index = 0; index < 3000; index++) d.put(`many/a-rather-long-name-${index}.txt`, "");
    const cut = await d.call("fs_list", { path: "many" });
    assert(cut.truncated && cut.raw.length <= 40_000);
    assert.equal((await d.call("fs_list", { path: "many", max_entries: 10_000 })).count, 3000);
  });

  await t.step("a recursive listing names the packages' folder, and enters it only when asked", async () => {
    d.put("app/node_modules/index.js", "");
    const list = async (args) => (await d.call("fs_list", { path: "app", recursive: true, ...args })).entries;
    assert.equal(await list(), "node_modules/\t(not read: list it by its own path)");
    assert.match(await list({ max_entries: 10 }), /index\.js/);
    assert.equal(await list({ path: "app/node_modules" }), "index.js");
  });

  await t.step("a mode that was meant as octal is refused with the right number", async () => {
    const { hint } = await d.fails("fs_write", { path: "run.sh", content: "", mode: 755 }, "INVALID_ARGUMENT");
    assert.match(hint, /pass 493/);
    await d.fails("fs_manage", { operation: "chmod", path: "app", mode: 644 }, "INVALID_ARGUMENT");
  });

  await t.step("a path that ends in a slash never becomes a file", async () => {
    d.put("loose.txt", "");
    await d.fails("fs_manage", { operation: "move", path: "loose.txt", destination: "kept/" }, "INVALID_ARGUMENT");
    await d.fails("fs_write", { path: "kept/", content: "" }, "INVALID_ARGUMENT");
    assert.doesNotMatch((await d.call("fs_list", {})).entries, /kept/);
  });

  await t.step("search numbers the lines of a file with bare returns as a read does", async () => {
    d.put("mac/a.txt", "one\rtwo\rthree\r");
    d.put("mac/long.txt", `${"x".repeat(400)}\rtwo\r`);
    d.put("mac/progress.log", "1%\rtwo\ndone\n");
    const search = async (args) => (await d.call("fs_search", { path: "mac", ...args })).matches;
    assert.equal(await search({ pattern: "two" }), "a.txt\n2:two\nlong.txt\n2:two\nprogress.log\n1:1%\rtwo");
    assert.equal(await search({ pattern: "one.*three", regex: true }), undefined);
    const anchored = { path: "mac/a.txt", pattern: "^two$", regex: true, context_lines: 1 };
    assert.equal(await search(anchored), "a.txt\n1-one\n2:two\n3-three");
  });

  await t.step("search finds text, patterns and names", async () => {
    d.put("src/a.ts", "one\r\nNeedle(1)\r\nthree\r\n");
    d.put("src/b.md", "needle(2)\n");
    const search = (args) => d.call("fs_search", { path: "src", ...args });
    assert.equal(
      (await search({ pattern: "needle(", ignore_case: true })).matches,
      "a.ts\n2:Needle(1)\nb.md\n1:needle(2)",
    );
    assert.equal(
      (await search({ pattern: "^N.*\\)$", regex: true, context_lines: 1 })).matches,
      "a.ts\n1-one\n2:Needle(1)\n3-three",
    );
    assert.equal((await search({ glob: "*.md" })).matches, "b.md");
    for (const glob of ["./*.md", d.path("src/*.md"), "!./*.ts"]) {
      assert.equal((await search({ glob })).matches, "b.md");
    }
    assert.match((await search({ glob: "b" })).hint, /whole file names/);
    assert.equal((await search({ pattern: "e", max_results: 1 })).truncated, true);
    await d.fails("fs_search", { path: "src", pattern: "(", regex: true }, "INVALID_ARGUMENT");
  });
});
