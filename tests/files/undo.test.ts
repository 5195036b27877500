import assert from "node:assert/strict";
import { seeded } from "../support/seeded.ts";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Machine } from "../support/machine.ts";
import { connect } from "../support/session.ts";
import { desk } from "./desk.ts";

Deno.test("managing files and undoing changes", async (t) => {
  await using d = await desk();
  const manage = (operation, path, more) => d.call("fs_manage", { operation, path, ...more });

  await t.step("a move or copy that would lose a file is refused", async () => {
    d.put("m/a", "A");
    d.put("m/b", "B");
    const before = d.snapshot("m");
    const refused = (operation, path, destination, force, code) =>
      d.fails("fs_manage", { operation, path, destination, force }, code);
    await refused("move", "m/a", "m/b", false, "EEXIST");
    await refused("move", "m/a", "m/a", true, "INVALID_ARGUMENT");
    await refused("move", "m/a", "m", true, "INVALID_ARGUMENT");
    await refused("copy", "m/missing", "m/b", true, "ENOENT");
    await refused("remove", "m", undefined, true, "ENOTEMPTY");
    assert.deepEqual(d.snapshot("m"), before);
  });

  await t.step("a log that a write replaced comes back after a restart, and the undo can be undone", async () => {
    d.put("app.log", "years of history\n");
    await d.call("fs_write", { path: "app.log", content: "one line\n" });
    await d.restart();
    const { changeId } = await d.call("fs_undo", {});
    assert.equal(d.get("app.log"), "years of history\n");
    await d.call("fs_undo", { change_id: changeId });
    assert.equal(d.get("app.log"), "one line\n");
  });

  await t.step("changes are forgotten after a week, with what they kept", async () => {
    const replace = async (content) => {
      d.put("aged", content);
      return (await d.call("fs_write", { path: "aged", content: "new" })).changeId;
    };
    const ids = [await replace("small"), await replace("large".repeat(10_000)), await replace("recent")];
    const saved = () => readdirSync(join(d.dataDir, "undo"));
    assert(saved().includes(ids[1]));
    {
      using state = new DatabaseSync(join(d.dataDir, "undo.db"));
      state.prepare("UPDATE file_changes SET at = at - 8 * 86400000 WHERE id IN (?, ?)").run(ids[0], ids[1]);
    }
    await d.restart();
    for (const change_id of ids.slice(0, 2)) await d.fails("fs_undo", { change_id }, "FS_NO_CHANGE");
    assert(!saved().includes(ids[1]));
    await d.call("fs_undo", { change_id: ids[2] });
    assert.equal(d.get("aged"), "recent");
  });

  await t.step("undo never overwrites a later change", async () => {
    const { changeId } = await d.call("fs_write", { path: "later/note", content: "mine" });
    d.put("later/note", "hers");
    await d.fails("fs_undo", { change_id: changeId }, "FS_CONFLICT");
    d.put("later/note", "mine");
    d.put("later/other", "hers");
    await d.call("fs_undo", { change_id: changeId });
    assert.deepEqual(Object.keys(d.snapshot("later")), ["other"]);
    await d.fails("fs_undo", { change_id: changeId }, "FS_NO_CHANGE");
  });

  await t.step("a removed folder comes back with its contents, modes and links", async () => {
    d.put("tree/deep/large", new Uint8Array(9_000_000).map((_, index) => index % 251));
    d.put("tree/empty", "");
    Deno.symlinkSync("/nowhere", d.path("tree/link"));
    Deno.chmodSync(d.path("tree/deep/large"), 0o400);
    Deno.chmodSync(d.path("tree/deep"), 0o770);
    const before = d.snapshot("tree");
    await manage("copy", "tree", { destination: "copies/tree", recursive: true });
    assert.deepEqual(d.snapshot("copies/tree"), before);
    await manage("remove", "tree", { recursive: true });
    await d.fails("fs_stat", { path: "tree" }, "ENOENT");
    await d.call("fs_undo", {});
    assert.deepEqual(d.snapshot("tree"), before);
  });

  await t.step("a change too large to keep asks first, and appending to such a file does not", async () => {
    d.put("huge", "");
    Deno.truncateSync(d.path("huge"), 300 * 1024 * 1024);
    await d.fails("fs_manage", { operation: "remove", path: "huge" }, "APPROVAL_REQUIRED");
    await d.call("fs_write", { path: "huge", content: "end", append: true });
    await d.call("fs_undo", {});
    assert.equal(Deno.statSync(d.path("huge")).size, 300 * 1024 * 1024);
  });

  await t.step("any series of changes is undone to each earlier state in turn, and redone", async () => {
    const { below, pick } = seeded(7);
    const name = () => `any/${pick(["a", "b", "c", "a/x", "b/x", "b/y/z"])}`;
    d.put("any/a", "start");
    const states = [];
    for (let round = 0; round < 250; round++) {
      const before = d.snapshot("any");
      const operation = pick(["write", "write", "write", "mkdir", "remove", "move", "copy", "chmod", "symlink"]);
      const destination = operation === "symlink" ? "c" : name();
      const content = `${round}`.repeat(pick([0, 1, 5000, 20_000]));
      const result = operation === "write"
        ? await d.attempt("fs_write", { path: name(), content, append: !below(3), atomic: !below(2) })
        : await d.attempt("fs_manage", {
          operation,
          path: name(),
          destination,
          recursive: true,
          force: !below(2),
          mode: pick([0o700, 0o755]),
        });
      assert.notEqual(result.code, "INTERNAL", result.error);
      if (result.changeId) states.push(before);
      else assert.deepEqual(d.snapshot("any"), before);
    }
    assert(states.length > 50);
    const undos = [];
    for (const state of states.reverse()) {
      undos.push([d.snapshot("any"), (await d.call("fs_undo", {})).changeId]);
      assert.deepEqual(d.snapshot("any"), state);
    }
    for (const [state, change_id] of undos.reverse()) {
      if (change_id) await d.call("fs_undo", { change_id });
      assert.deepEqual(d.snapshot("any"), state);
    }
  });
});

Deno.test("with no id, undo takes back the client's own last change, and none from another project", async () => {
  await using machine = new Machine();
  const other = dirname(machine.write("~/other/kept", ""));
  const [mine, neighbour] = [await connect(machine, { policy: "full" }), await connect(machine, { policy: "full" })];
  const elsewhere = await connect(machine, { policy: "full", args: ["--workspace", other] });
  const { changeId } = await mine.call("fs_write", { path: "mine", content: "1" });
  const theirs = await neighbour.call("fs_write", { path: "theirs", content: "2" });
  await elsewhere.call("fs_write", { path: "far", content: "3" });
  assert.equal((await mine.call("fs_undo")).undone, changeId);
  await neighbour.call("fs_undo", { change_id: theirs.changeId });
  assert.equal((await mine.fails("fs_undo")).code, "FS_NO_CHANGE");
  assert.equal(machine.read("~/other/far"), "3");
});
