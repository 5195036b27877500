import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { eventually } from "../support/machine.ts";
import { FIXTURES, flatten, Screen } from "./screen.ts";

Deno.test("the desktop tools, on a GTK 3 form", async (t) => {
  await using screen = await Screen.start();
  const { call, fails, raw, find, act, open } = await screen.client();
  const model = await screen.client({ results: "text" });
  const { pid, window: { windowId } } = await open(screen.fixture("gtk3"));
  const valueOf = async (title) => (await find(pid, { title })).value;
  const front = async () => (await call("ui_status")).frontmostApplication.pid;
  const orders = () => screen.events().filter((line) => line.startsWith("order"));

  await t.step("a list of 1,000 rows shows its visible rows and a count of the rest", async () => {
    await find(pid, { title: "Item 0" });
    const outline = (await model.raw("ui_observe", { pid })).content[1].text;
    const rows = outline.match(/Cell "Item \d+"/g).length;
    assert.ok(rows > 10 && rows < 40, outline);
    assert.match(outline, new RegExp(`Table.* \\+${1000 - rows} more`));
    assert.match(outline, /Button "Archive" disabled \[\w+\]/);
    await call("ui_mouse", { action: "scroll", ref: (await find(pid, { title: "Item 5" })).ref, delta_y: -4000 });
    await find(pid, { title: "Item 5" }, { condition: "not_exists" });
    const [, , cell] = (await call("ui_ax_query", { pid, selector: { role: "Cell" } })).elements;
    await call("ui_action", { ref: cell.ref, action: "press" });
    await screen.logged(`row ${cell.title}`);
  });

  await t.step("a ref survives a move, and is refused once its element is another", async () => {
    const [submit, next] = [await find(pid, { title: "Submit" }), await find(pid, { title: "Next" })];
    const moved = await call("ui_window_action", { pid, action: "set_bounds", x: 30, y: 40, width: 600, height: 620 });
    assert.deepEqual(moved.window.bounds, { x: 30, y: 40, width: 600, height: 620 });
    await call("ui_mouse", { action: "click", ref: submit.ref });
    await screen.logged("order ||False|0");
    assert.match((await call("ui_action", { ref: next.ref, action: "press" })).changes, /~ Button "Erase everything"/);
    assert.equal((await fails("ui_action", { ref: next.ref, action: "press" })).code, "UI_ELEMENT_STALE");
    assert.equal((await model.fails("ui_action", { ref: submit.ref, action: "press" })).code, "UI_INVALID_ELEMENT_REF");
    const { x, y } = (await find(pid, { title: "Submit" })).frame;
    const { ref, observationId: observation_id } = await call("ui_ax_at", { x: x + 5, y: y + 5 });
    assert.equal(ref, submit.ref);
    const mismatch = await fails("ui_action", { ref: next.ref, action: "press", observation_id });
    assert.equal(mismatch.code, "UI_OBSERVATION_REF_MISMATCH");
  });

  await t.step("an action is refused on what is disabled or behind a dialog", async () => {
    const press = async (title) => fails("ui_action", { ref: (await find(pid, { title })).ref, action: "press" });
    assert.match((await press("Archive")).error, /disabled/);
    await act(pid, { title: "Discard", role: "Button" }, "press", { verify: { selector: { title: "Yes, discard" } } });
    assert.match((await press("Submit")).error, /covered by the dialog/);
    // GTK 3 is still inside the press that opened the dialog, and must outlive a key.
    await call("ui_keyboard", { pid, key: "tab" });
    assert.equal((await call("ui_dialogs", { pid })).dialogs[0].buttons.length, 2);
    assert.equal((await fails("ui_dialog_action", { pid, button_title: "Submit" })).code, "UI_DIALOG_BUTTON_NOT_FOUND");
    assert.equal((await call("ui_dialog_action", { pid, button_title: "Yes, discard" })).verified, true);
    await screen.logged("answer 1");
  });

  await t.step("an app outlives the server whose action opened its dialog", async () => {
    const brief = await screen.client();
    await brief.act(pid, { title: "Discard", role: "Button" }, "press", { verify: { selector: { title: "Cancel" } } });
    await brief.close();
    await call("ui_keyboard", { pid, key: "tab" });
    await call("ui_dialog_action", { pid, action: "cancel" });
    await screen.logged("answer 0");
  });

  await t.step("input whose `verify` fails is sent once", async () => {
    const before = orders().length;
    const { ref } = await find(pid, { title: "Submit" });
    const verify = { selector: { title: "Nothing" }, timeout_ms: 200 };
    assert.equal((await fails("ui_mouse", { action: "click", ref, pid, verify })).code, "UI_POSTCONDITION_FAILED");
    assert.equal(orders().length, before + 1);
  });

  await t.step("typing is right under a Russian layout with Caps Lock on", async () => {
    await screen.sh("setxkbmap ru");
    await act(pid, { title: "Customer" }, "focus");
    await call("ui_keyboard", { pid, key_code: 66 });
    const text = "Hello, Ёжик №7 @ The Quick Brown Fox Jumps";
    await call("ui_keyboard", { pid, text });
    assert.equal(await valueOf("Customer"), text);
    await call("ui_keyboard", { pid, key_code: 66 });
    await screen.sh("setxkbmap us");
  });

  await t.step("a window moves after a text of many characters that the layout lacks", async () => {
    const text = String.fromCodePoint(...Array.from({ length: 120 }, (_, index) => 0x4e00 + index));
    assert.equal((await call("ui_keyboard", { pid, text })).verified, true);
    const [{ bounds: { x, y } }] = (await call("ui_window_list")).windows;
    assert.equal((await call("ui_window_action", { pid, action: "move", x: x + 5, y })).verified, true);
  });

  await t.step("the clipboard goes both ways", async () => {
    await call("ui_clipboard_write", { text: "из буфера" });
    for (const key of "av") await call("ui_keyboard", { pid, key, modifiers: ["ctrl"] });
    await call("ui_assert", { pid, selector: { title: "Customer" }, condition: "value_equals", expected: "из буфера" });
    await call("ui_keyboard", { pid, text: "!", delay_ms: 20 });
    for (const key of "ac") await call("ui_keyboard", { pid, key, modifiers: ["ctrl"] });
    assert.equal((await call("ui_clipboard_read")).string, "из буфера!");
    assert.equal((await call("ui_clipboard_write", { text: "é".repeat(400_000) })).writtenCharacters, 400_000);
  });

  await t.step("a drag moves a slider, and a sequence keeps its results when a step fails", async () => {
    const { frame } = await find(pid, { title: "Level" });
    const y = frame.y + frame.height / 2;
    await call("ui_drag_drop", {
      from_x: frame.x + 14,
      from_y: y,
      to_x: frame.x + frame.width,
      to_y: y,
      duration_ms: 100,
    });
    await eventually(async () => await valueOf("Level") === "100");
    const increment = { op: "action", args: { ref: (await find(pid, { title: "Count" })).ref, action: "increment" } };
    const absent = { op: "wait_for", args: { pid, selector: { title: "Nothing" }, timeout_ms: 0 } };
    const failure = await fails("ui_sequence", {
      steps: [increment, { op: "sleep", args: { ms: 1 } }, absent, increment],
    });
    assert.deepEqual([failure.code, failure.failedStep, failure.results.length], ["UI_SEQUENCE_STEP_FAILED", 2, 3]);
    assert.equal(await valueOf("Count"), "1");
  });

  await t.step("OCR reads three scripts, and flags what the tree gets wrong", async () => {
    const { fullText } = await call("ui_ocr", { window_id: windowId });
    for (const words of ["Discard", "Сохранить документ", "打开文件设置"]) {
      assert.ok(fullText.includes(words), fullText);
    }
    assert.deepEqual(fullText.match(/\p{Script=Cyrillic}+/gu), ["из", "буфера", "Сохранить", "документ"]);
    const read = async (title) => call("ui_ocr", { ref: (await find(pid, { title })).ref });
    const [wrong, right] = [await read("Total 9980"), await read("Submit")];
    assert.deepEqual([wrong.fullText, wrong.disagreesWithTree, right.disagreesWithTree], ["Total 1250", true, false]);
    const fused = flatten((await call("ui_observe", { pid, vision: true })).tree.root);
    assert.equal(fused.find(({ title }) => title === "Submit").source, "both");
    assert.equal(fused.find(({ title }) => title === "Total 9980").seenText, "Total 1250");
  });

  await t.step("the virtual cursor shows in screenshots", async () => {
    const region = { x: 1200, y: 700, width: 100, height: 100 };
    const picture = async (more) => (await raw("ui_screenshot", { region, format: "png", ...more })).content[1].data;
    const empty = await picture();
    assert.equal(Buffer.from(empty, "base64").readUInt32BE(16), 100);
    assert.equal((await call("ui_cursor", { action: "move", x: 1250, y: 750, auto_hide_ms: 0 })).visible, true);
    assert.notEqual(await picture(), empty);
    assert.equal(await picture({ show_virtual_cursor: false }), empty);
  });

  await t.step("a window is minimized and restored", async () => {
    for (const action of ["minimize", "restore", "fullscreen", "exit_fullscreen"]) {
      assert.equal((await call("ui_window_action", { window_id: windowId, action })).verified, true, action);
    }
  });

  await t.step("a wait covers the start of a program, whose child may have the window", async () => {
    const starter = screen.start(["sh", "-c", `sleep 1; "$@"; true`, "sh", ...screen.fixture("gtk3", "late")]);
    const found = await call("ui_wait_for", { pid: starter.pid, selector: { title: "Submit" }, timeout_ms: 30_000 });
    assert.deepEqual([found.matched, found.pid === starter.pid], [true, false]);
    await starter.end();
    const { code } = await fails("ui_wait_for", { pid: starter.pid, selector: { title: "Submit" } });
    assert.equal(code, "UI_APP_NOT_RUNNING");
  });

  const other = await open(screen.fixture("gtk3", "other"));

  await t.step("text for an unfocused window is read back, and the focus returns", async () => {
    await call("ui_app_activate", { pid });
    await act(pid, { title: "Customer" }, "focus");
    await call("ui_app_activate", { name: "other" });
    await act(pid, { title: "Customer" }, "set_value", { value: "" });
    assert.equal(await front(), other.pid);
    assert.equal((await call("ui_keyboard", { pid, text: "behind" })).verified, true);
    assert.deepEqual([await valueOf("Customer"), await front()], ["behind", other.pid]);
  });

  await t.step("a frozen app times out by name, while other calls are answered", async () => {
    Deno.kill(other.pid, "SIGSTOP");
    const frozen = fails("ui_tree", { pid: other.pid });
    assert.equal((await Promise.race([frozen, call("ui_tree", { pid })])).pid, pid);
    assert.match((await frozen).error, /^other \(pid \d+\) does not answer/);
    Deno.kill(other.pid, "SIGCONT");
    assert.equal((await call("ui_window_action", { pid: other.pid, action: "close" })).verified, true);
  });

  await t.step("bad input is refused, and a lost display is an error", async () => {
    for (
      const args of [{}, { key: "retrun" }, { text: "\x07" }, { text: "a", key: "a" }, { key: "a", modifiers: ["x"] }]
    ) {
      assert.equal((await fails("ui_keyboard", { pid, ...args })).code, "UI_INVALID_INPUT");
    }
    assert.equal((await fails("ui_mouse", { action: "click", x: 1e300, y: 0 })).code, "INVALID_ARGUMENT");
    assert.equal((await fails("ui_screenshot", { window_id: 7 })).code, "UI_WINDOW_NOT_FOUND");
    await screen.xvfb.end();
    assert.match((await fails("ui_screenshot")).error, /display .* cannot be reached/);
    assert.equal((await call("ui_status")).screenRecordingGranted, false);
  });
});

Deno.test("at 2x across two displays, a click lands on what a downscaled picture shows", async () => {
  // With no shared memory, as on a remote display, pictures come through the socket.
  await using screen = await Screen.start("2600x1400", ["-extension", "MIT-SHM"]);
  await screen.sh(
    "xrandr --setmonitor left 1000/200x1400/300+0+0 screen; xrandr --setmonitor right 1600/300x1400/300+1000+0 none",
  );
  const { call, find, open } = await screen.client();
  const { pid, window: { windowId: window_id } } = await open(screen.fixture("gtk3"), { GDK_SCALE: "2" });
  await call("ui_window_action", { pid, action: "move", x: 900, y: 50 });
  const { blocks, imageId, imageWidth } = await eventually(async () => {
    const read = await call("ui_ocr", { window_id, max_width: 400, include_screenshot: true });
    return read.fullText.includes("Submit") && read;
  });
  assert.equal(imageWidth, 400);
  const { bounds } = blocks.find(({ text }) => text === "Submit");
  await call("ui_mouse", { action: "click", image_id: imageId, x: bounds.x + 2, y: bounds.y + 2 });
  await screen.logged("order ||False|0");

  const { displayId, bounds: { x: left } } = (await call("ui_status")).displays.find(({ name }) => name === "right");
  await call("ui_mouse", { action: "click", ref: (await find(pid, { title: "Urgent" })).ref });
  const { x, y, width } = (await find(pid, { title: "Submit" })).frame;
  await call("ui_mouse", { action: "click", display_id: displayId, x: x + width - 10 - left, y: y + 10 });
  await screen.logged("order ||True|0");
});

Deno.test("no garbage crashes the desktop port", async () => {
  await using screen = await Screen.start();
  const { pid } = await (await screen.client()).open(screen.fixture("gtk3"));
  const { code, stdout, stderr } = await screen.run([
    Deno.execPath(),
    "run",
    "-A",
    "--no-config",
    `${FIXTURES}/../fuzz-desktop.ts`,
    `${pid}`,
  ]);
  assert.equal(code, 0, stderr);
  assert.ok(parseInt(stdout) > 200, stdout);
});
