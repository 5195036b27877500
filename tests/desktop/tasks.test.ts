import assert from "node:assert/strict";
import { eventually } from "../support/machine.ts";
import { flatten, Screen } from "./screen.ts";

Deno.test("a client completes a task in each toolkit", async (t) => {
  await using screen = await Screen.start();
  const { call, fails, find, act, open } = await screen.client();
  await call("ui_status");

  await t.step("GTK 3: writes in an editor, and saves through the file dialog", async () => {
    const { pid } = await call("ui_app_launch", { name: "mousepad" });
    screen.defer(() => Deno.kill(pid, "SIGKILL"));
    const text = "Dear Zoë, 100% <sure>?\nПривет, съешь же ещё этих мягких французских булок 你好世界 🙂";
    const typed = await call("ui_keyboard", { pid, text });
    assert.equal(typed.verified, true, typed.changes);
    await call("ui_keyboard", { pid, key: "s", modifiers: ["cmd"] });
    await find(pid, { role: "Button", title: "Save" });
    assert.equal((await fails("ui_keyboard", { pid, text: "~/.bashrc\n" })).code, "POLICY_DENIED");
    assert.equal((await fails("ui_file_dialog", { pid, mode: "save", path: "~/.bashrc" })).code, "POLICY_DENIED");
    assert.equal((await fails("ui_file_dialog", { pid, mode: "save", path: "~/other.txt" })).code, "APPROVAL_REQUIRED");
    const path = screen.path("письмо 1.txt");
    assert.equal((await call("ui_file_dialog", { pid, mode: "save", path })).confirmed, true);
    await eventually(() => screen.exists(path) && screen.read(path) === text);

    await call("ui_keyboard", { pid, key: "left", modifiers: ["shift"], repeat: 6 });
    const context = await call("context_get");
    assert.equal(context.selection, "你好世界 🙂");
    assert.equal(context.document.line, 2);
    assert.match(context.document.file, /письмо 1\.txt$/);
  });

  await t.step("a long text is read back once the editor has caught up", async () => {
    const { pid, end } = await open(["mousepad", "--disable-server"]);
    await act(pid, { title: "Search" });
    await find(pid, { role: "MenuItem", title: "Find Next" });
    await call("ui_keyboard", { pid, key: "escape" });
    await find(pid, { role: "TextArea" }, { condition: "focused" });
    assert.equal((await call("ui_keyboard", { pid, text: "word ".repeat(400) })).verified, true);
    await end();
  });

  await t.step("GTK 4", async () => {
    const { pid, end } = await open(screen.fixture("gtk4"));
    assert.equal((await act(pid, { role: "TextField" }, "set_value", { value: "Grace" })).verified, true);
    assert.equal((await act(pid, { role: "CheckBox" })).verified, true);
    const fields = (await call("ui_ax_query", { pid, selector: { role: "TextField" } })).elements;
    assert.deepEqual(fields.map(({ value }) => value), ["Grace", "<redacted>"]);
    await call("ui_mouse", { action: "click", ref: (await find(pid, { role: "Button", title: "Submit" })).ref });
    await screen.logged("order Grace|True");
    await act(pid, { role: "Button", title: "Export" });
    await find(pid, { role: "Button", title: "Save" });
    assert.equal((await fails("ui_keyboard", { pid, text: "x" })).code, "POLICY_DENIED");
    await call("ui_file_dialog", { pid, mode: "save", path: "order.csv" });
    await screen.logged(`file ${screen.path("order.csv")}`);
    await end();
  });

  await t.step("Qt, with its file dialog", async () => {
    const { pid, end } = await open(screen.fixture("qt"));
    await act(pid, { role: "TextField" }, "set_value", { value: "Linus" });
    await act(pid, { title: "Urgent" });
    await act(pid, { title: "Submit" });
    await screen.logged("order Linus|True");
    await act(pid, { role: "TextField" }, "focus");
    assert.equal((await call("ui_keyboard", { pid, text: " Торвальдс" })).verified, true);
    await act(pid, { title: "Submit" }, "confirm");
    await act(pid, { role: "PopUpButton" });
    await act(pid, { title: "Large" });
    await screen.logged("size Large");
    assert.equal(screen.events().filter((line) => line.includes("Торвальдс")).length, 1);
    const path = screen.write("quote.txt", "");
    await act(pid, { title: "Attach" });
    await call("ui_file_dialog", { pid, path });
    await screen.logged(`file ${path}`);
    await end();
  });

  await t.step("Chromium: the first tree has the page or says that it is incomplete", async () => {
    const orders = [];
    const page = `<meta charset=utf-8><form><label>Customer <input name=who></label><button>Send order</button></form>
      <textarea aria-label=Notes>one\ntwo</textarea>
      <select aria-label=Country><option>France<option selected>Peru</select>
      <ul><li><span id=who>Alice</span> <button>Delete</button></ul><button onclick="who.innerText='Bob'">Sort</button>
      <div style="position:relative"><button>Buy</button>
        <div style="position:absolute;inset:0;background:red" onclick="this.remove()">Cookies?</div></div>`;
    await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
      orders.push(new URL(url).searchParams.get("who"));
      return new Response(page, { headers: { "content-type": "text/html" } });
    });
    const { pid, end } = await open([
      ...["chromium", "--no-sandbox", "--no-first-run", "--disable-gpu", "--disable-background-networking"],
      ...["--password-store=basic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
      ...[`--user-data-dir=${screen.path("~/profile")}`, `http://127.0.0.1:${server.addr.port}/`],
    ], { ACCESSIBILITY_ENABLED: "1" });
    const first = await call("ui_tree", { pid });
    assert.ok(first.incomplete || flatten(first.root).some(({ title }) => title === "Send order"));
    const filled = await act(pid, { role: "TextField", title_contains: "Customer" }, "set_value", { value: "Ада 李" });
    assert.equal(filled.verified, true);
    // The window manager is still taking in the borrowed keys, and holds up this field's click.
    assert.equal((await act(pid, { title: "Notes" }, "set_value", { value: "three" })).verified, true);
    assert.equal((await find(pid, { role: "PopUpButton", title: "Country" })).value, "Peru");
    const [remove, buy] = [await find(pid, { title: "Delete" }), await find(pid, { title: "Buy" })];
    await act(pid, { title: "Sort" });
    assert.equal((await fails("ui_action", { ref: remove.ref, action: "press" })).code, "UI_ELEMENT_STALE");
    assert.match((await fails("ui_action", { ref: buy.ref, action: "press" })).error, /covered by .*Cookies/);
    await call("ui_mouse", { action: "click", x: buy.frame.x + 5, y: buy.frame.y + 5 });
    await call("ui_action", { ref: buy.ref, action: "press" });
    await act(pid, { title: "Send order", role: "Button" });
    await eventually(() => orders.includes("Ада 李"));
    await end();
  });

  await t.step("an app with no tree, through its pixels", async () => {
    const { pid, window } = await open(screen.fixture("tk"));
    await call("ui_wait_visual", { window_id: window.windowId, condition: "stable", stable_ms: 200, interval_ms: 50 });
    assert.match((await call("ui_tree", { pid })).note, /vision/);
    const waited = await call("ui_wait_for", { pid, selector: { title: "Submit" }, timeout_ms: 0 });
    assert.match(waited.note, /no accessibility tree/);
    const seen = flatten((await call("ui_observe", { pid, vision: true })).tree.root);
    const ref = (role, title = "") => seen.find((each) => each.role === role && each.title === title).ref;
    await call("ui_window_action", { pid, action: "move", x: 40, y: 60 });
    const typed = await call("ui_action", { ref: ref("AXTextField"), action: "set_value", value: "Tim" });
    assert.match(typed.note, /Unverified/);
    const misplaced = await fails("ui_action", { ref: ref("AXButton", "Submit"), action: "set_value", value: "x" });
    assert.match(misplaced.error, /Nothing was done/);
    await call("ui_action", { ref: ref("AXButton", "Submit"), action: "press" });
    await screen.logged("order Tim");
    await call("ui_action", { ref: ref("AXButton", "Next"), action: "press" });
    await eventually(async () => (await call("ui_ocr", { window_id: window.windowId })).fullText.includes("Erase all"));
    assert.equal(
      (await fails("ui_action", { ref: ref("AXButton", "Next"), action: "press" })).code,
      "UI_ELEMENT_STALE",
    );
  });
});
