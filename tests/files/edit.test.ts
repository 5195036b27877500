import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { seeded } from "../support/seeded.ts";
import { desk } from "./desk.ts";

const change = (path, old_text, new_text, more = {}) => ({ path, edits: [{ old_text, new_text }], ...more });

Deno.test("editing files", async (t) => {
  await using d = await desk();

  const kept = {
    "a byte order mark and CRLF": ["\ufeffa\r\nb\r\n", "a\nb", "a\nx\nb", "\ufeffa\r\nx\r\nb\r\n", "utf8"],
    "mixed line ends": ["a\nb\r\nc\n", "a\nb\nc", "a\nB\nc", "a\nB\r\nc\n", "utf8"],
    "bare carriage returns": ["a\rb\rc\r", "a\nb", "a\nx\nb", "a\rx\rb\rc\r", "utf8"],
    "a spelled-out carriage return literal": ["a\rb", "\r", "\n", "a\nb", "utf8"],
    "letters that share their first bytes": ["é世é\n", "世", "丗", "é丗é\n", "utf8"],
    "a stray byte": ["x=1\n\x99\n", "1", "2", "x=2\n\x99\n", "latin1"],
    "UTF-16": ["\ufeffhé\r\n", "hé\n", "世\n界\n", "\ufeff世\r\n界\r\n", "utf16le"],
    "dollar signs": ["a", "a", "$& $1", "$& $1", "utf8"],
  };
  for (const [name, [before, old, fresh, after, encoding]] of Object.entries(kept)) {
    await t.step(`an edit keeps ${name}`, async () => {
      d.put("file", Buffer.from(before, encoding));
      await d.call("fs_edit", change("file", old, fresh));
      assert.equal(d.get("file", encoding), after);
    });
  }

  await t.step("accents go into a Latin-1 file only with its encoding", async () => {
    d.put("latin", Buffer.from("café\n", "latin1"));
    await d.fails("fs_edit", change("latin", "caf", "thé "), "FS_ENCODING");
    await d.fails("fs_edit", change("latin", "café", "茶", { encoding: "latin1" }), "FS_ENCODING");
    await d.call("fs_edit", change("latin", "café", "thé", { encoding: "latin1" }));
    assert.equal(d.get("latin", "latin1"), "thé\n");
  });

  await t.step("two matches are refused by line, a miss shows the nearest, and neither changes anything", async () => {
    const text = "same\nfunction total(items) {\nsame\n";
    d.put("code", text);
    assert.match((await d.fails("fs_edit", change("code", "same", "x"), "FS_AMBIGUOUS_MATCH")).error, /lines 1, 3/);
    const edits = [{ old_text: "same", new_text: "x", replace_all: true }, {
      old_text: "function totals(item) {",
      new_text: "",
    }];
    const { line, nearest } = await d.fails("fs_edit", { path: "code", edits }, "FS_NO_MATCH");
    assert.deepEqual([line, nearest], [2, "function total(items) {"]);
    const { diff } = await d.call("fs_edit", change("code", "total", "sum", { dry_run: true }));
    assert.equal(diff, "@@ -1,3 +1,3 @@\n same\n-function total(items) {\n+function sum(items) {\n same\n");
    assert.equal(d.get("code"), text);
  });

  await t.step("edits and writes keep the mode, a symbolic link and hard links", async () => {
    d.put("script", "1");
    Deno.chmodSync(d.path("script"), 0o755);
    Deno.symlinkSync("script", d.path("soft"));
    await d.call("fs_write", { path: "soft", content: "2" });
    await d.call("fs_edit", change("soft", "2", "333"));
    Deno.linkSync(d.path("script"), d.path("hard"));
    await d.call("fs_edit", change("hard", "333", "4"));
    const { mode, nlink } = Deno.statSync(d.path("script"));
    assert.deepEqual([d.get("script"), mode & 0o777, nlink, Deno.readLinkSync(d.path("soft"))], [
      "4",
      0o755,
      2,
      "script",
    ]);
  });

  await t.step("parallel edits all land, also from two servers", async () => {
    const other = await d.second();
    const numbers = Array.from({ length: 40 }, (_, index) => index);
    d.put("shared", numbers.map((number) => `old ${number};\n`).join(""));
    await Promise.all(
      numbers.map((n) => (n % 2 ? d : other).call("fs_edit", change("shared", `old ${n};`, `new ${n};`))),
    );
    assert.equal(d.get("shared"), numbers.map((number) => `new ${number};\n`).join(""));
  });

  await t.step("any edit equals a plain replacement in any saved form, and undo takes it back", async () => {
    const { below, pick } = seeded(11);
    const words = (most) => Array.from({ length: below(most) }, () => pick(["a", "b", "\n", "é", "è", "😀", " "]));
    for (let round = 0; round < 150; round++) {
      const letters = ["\n", ...words(20)];
      const start = below(letters.length);
      const [text, old_text, new_text] = [letters, letters.slice(start, start + 1 + below(4)), words(5)].map((part) =>
        part.join("")
      );
      const [end, [bom, encoding]] = [
        pick(["\n", "\r\n"]),
        pick([["", "utf8"], ["\ufeff", "utf8"], ["\ufeff", "utf16le"]]),
      ];
      const saved = (text) => bom + text.replaceAll("\n", end);
      d.put("any", Buffer.from(saved(text), encoding));
      const { changeId } = await d.call("fs_edit", { path: "any", edits: [{ old_text, new_text, replace_all: true }] });
      assert.equal(
        d.get("any", encoding),
        saved(text.split(old_text).join(new_text)),
        JSON.stringify([text, old_text, new_text]),
      );
      if (changeId) await d.call("fs_undo", {});
      assert.equal(d.get("any", encoding), saved(text));
    }
  });

  await t.step("several edits build on each other in any order, also in a file of many pieces", async () => {
    const filler = "a line of filler\n".repeat(300_000);
    const text = `first\n${filler}middle\n${filler}last\n`;
    const edit = (...pairs) =>
      d.call("fs_edit", { path: "large", edits: pairs.map(([old_text, new_text]) => ({ old_text, new_text })) });
    d.put("large", text);
    assert.equal((await edit(["last", "end"], ["first", "1st"], ["1st", "first"], ["end", "last"])).changeId, null);
    assert.match((await edit(["middle", "centre"], ["centre\n", ""])).diff, /^@@ -300000,5 \+300000,4 @@/);
    await edit(["last\n", ""], ["first", "the very first"], ["very ", ""]);
    assert.ok(d.get("large") === `the first\n${filler}${filler}`);
    for (const _ of [1, 2]) await d.call("fs_undo", {});
    assert.ok(d.get("large") === text);
  });

  await t.step("a masked secret is not written back over the real one", async () => {
    await d.setSecret("KEY", "stand-in-value-123");
    d.put("config", "key=stand-in-value-123\nport=1\n");
    const { content } = await d.call("fs_read", { path: "config" });
    await d.fails("fs_write", { path: "config", content: content.replace("port=1", "port=2") }, "FS_MASKED_SECRET");
    await d.call("fs_edit", change("config", "port=1", "port=2"));
    assert.equal(d.get("config"), "key=stand-in-value-123\nport=2\n");
  });
});

Deno.test("applying patches", async (t) => {
  await using d = await desk();
  const edit = (name) => `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@ -1,9 +1,9 @@\n a\n-b\n+c\n`;

  await t.step("a patch edits, creates and renames, keeps CRLF and modes, and is undone whole", async () => {
    d.put("p/dos", "a\r\nb\r\n");
    d.put("p/old", "moved\n");
    Deno.chmodSync(d.path("p/dos"), 0o600);
    const before = d.snapshot("p");
    const patch = edit("dos") +
      "diff --git a/new/file b/new/file\nnew file mode 100644\n--- /dev/null\n+++ b/new/file\n@@ -0,0 +1 @@\n+hi\n" +
      "diff --git a/old b/renamed\nsimilarity index 100%\nrename from old\nrename to renamed";
    await d.call("apply_patch", { cwd: "p", patch, check_only: true });
    assert.deepEqual(d.snapshot("p"), before);
    await d.call("apply_patch", { cwd: "p", patch });
    assert.deepEqual(["p/dos", "p/new/file", "p/renamed"].map((name) => d.get(name)), [
      "a\r\nc\r\n",
      "hi\n",
      "moved\n",
    ]);
    assert.equal(Deno.statSync(d.path("p/dos")).mode & 0o777, 0o600);
    await d.call("fs_undo", {});
    assert.deepEqual(d.snapshot("p"), before);
  });

  await t.step("a patch that does not fit is an error, and changes nothing", async () => {
    d.put("good", "a\nb\n");
    d.put("bad", "x\n");
    await d.fails("apply_patch", { patch: edit("good") + edit("bad") }, "FS_PATCH_FAILED");
    await d.fails("apply_patch", { patch: "not a patch" }, "FS_PATCH_FAILED");
    await d.fails("apply_patch", { patch: edit("../outside") }, "INVALID_ARGUMENT");
    await d.fails("apply_patch", { patch: edit(".git/config") }, "POLICY_DENIED");
    assert.equal(d.get("good"), "a\nb\n");
  });

  await t.step("in a repository's subfolder nothing is skipped, and three_way works at its top", async () => {
    d.put("repo/sub/file", "a\nb\n");
    execFileSync("git", ["init", "-q", d.path("repo")]);
    execFileSync("git", ["-C", d.path("repo"), "add", "."]);
    await d.call("apply_patch", { cwd: "repo/sub", patch: edit("file") });
    assert.equal(d.get("repo/sub/file"), "a\nc\n");
    execFileSync("git", ["-C", d.path("repo"), "add", "."]);
    await d.call("apply_patch", { cwd: "repo", patch: edit("sub/file"), reverse: true, three_way: true });
    assert.equal(d.get("repo/sub/file"), "a\nb\n");
  });
});
