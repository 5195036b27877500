import assert from "node:assert/strict";
import { join } from "node:path";
import { eventually, HANDRAIL, Machine } from "../support/machine.ts";
import { connect } from "../support/session.ts";
import { ANY_APP, Screen } from "./screen.ts";

Deno.test("the policy holds on the desktop", async (t) => {
  await using screen = await Screen.start();
  const free = await screen.client();
  const orders = await free.open(screen.fixture("gtk3"));
  await free.call("ui_window_action", { pid: orders.pid, action: "move", x: 0, y: 0 });
  const bank = await free.open(screen.fixture("gtk3", "bank"));
  await free.call("ui_window_action", { pid: bank.pid, action: "move", x: 700, y: 0 });
  await screen.cli(["secret", "set", "PIN"], { input: "tiger-7431" });
  const secrets = { PIN: { apps: ["orders"] } };
  const { call, fails, raw, find, act } = await screen.client({
    policy: { extends: "audited", changes: "allow", desktop: { allow: ["orders"], deny: ["bank"] }, secrets },
  });
  const { pid } = orders;

  await t.step("a denied app is not read, captured or clicked", async () => {
    const attempts = {
      ui_tree: { pid: bank.pid },
      ui_screenshot: { window_id: bank.window.windowId },
      ui_ax_at: { x: 800, y: 100 },
      ui_mouse: { action: "click", x: 800, y: 100 },
      ui_keyboard: { text: "x" },
      ui_drag_drop: { from_x: 100, from_y: 100, to_x: 800, to_y: 100 },
      context_get: {},
    };
    for (const [tool, args] of Object.entries(attempts)) {
      assert.equal((await fails(tool, args)).code, "POLICY_DENIED", tool);
    }
    const { withheld, blocks } = await call("ui_ocr");
    assert.deepEqual(withheld, ["bank"]);
    assert.ok(blocks.length > 5 && blocks.every(({ bounds }) => bounds.x < 690));
    assert.equal((await call("ui_window_list")).windows.find(({ ownerName }) => ownerName === "bank").name, null);
  });

  await t.step("a named secret fills a field, and no password reaches a result or the audit", async () => {
    const results = [await act(pid, { title: "Password" }, "set_value", { value: "{{secret.PIN}}" })];
    await act(pid, { title: "Password" }, "focus");
    await call("ui_keyboard", { pid, key: "end" });
    results.push(await call("ui_keyboard", { pid, text: "+walrus" }), await raw("ui_observe", { pid, vision: true }));
    await act(pid, { title: "Submit" });
    await screen.logged("order |tiger-7431+walrus|False|0");
    const audit = (await screen.cli(["audit", "export"])).stdout;
    assert.match(audit, /ui_keyboard/);
    assert.doesNotMatch(JSON.stringify(results) + audit, /tiger-7431|walrus/);
  });

  await t.step("a file dialog in an app with no tree keeps to the rules for files", async () => {
    const { pid, end } = await free.open(screen.fixture("tk"));
    const dialog = async () => {
      await free.call("ui_keyboard", { pid, key: "f2" });
      return eventually(async () => (await free.call("ui_window_list")).windows.find(({ name }) => name === "Save As"));
    };
    const { x, y } = (await dialog()).bounds;
    const outside = screen.path("~/outside.csv");
    assert.equal((await free.fails("ui_keyboard", { pid, text: `${outside}\n` })).rule, "files");
    assert.equal((await free.fails("ui_mouse", { action: "double_click", x: x + 60, y: y + 90 })).rule, "files");
    assert.equal((await free.fails("ui_file_dialog", { pid, path: outside, mode: "save" })).code, "APPROVAL_REQUIRED");
    await free.call("ui_keyboard", { pid, key: "escape" });
    await screen.logged("file none");
    await dialog();
    const path = screen.path("my order.csv");
    assert.equal((await free.call("ui_file_dialog", { pid, path, mode: "save" })).confirmed, true);
    await screen.logged(`file ${path}`);
    await end();
  });

  for (const toolkit of ["tk", "gtk3", "qt"]) {
    await t.step(
      `so does a chooser of ${toolkit} with no tree and no usual title, and a question is free`,
      async () => {
        const { pid, end } = await free.open(screen.fixture("chooser", toolkit), { NO_AT_BRIDGE: "1" });
        const shown = async (title) => {
          const { windowId } = await eventually(async () =>
            (await free.call("ui_window_list")).windows.find(({ name }) => name === title)
          );
          await eventually(async () => /Cancel/i.test((await free.call("ui_ocr", { window_id: windowId })).fullText));
        };
        await shown("Go on?");
        await free.call("ui_keyboard", { pid, key: "return" });
        await shown("Where to?");
        assert.equal((await free.call("ui_tree", { pid })).elementCount, 1);
        assert.equal((await free.fails("ui_keyboard", { pid, text: "outside.csv\n" })).rule, "files");
        const path = screen.path(`${toolkit}.csv`);
        await free.call("ui_file_dialog", { pid, path, mode: "save" });
        await screen.logged(`file ${path}`);
        await end();
      },
    );
  }

  for (const [kind, env] of Object.entries({ "a tree": {}, "no tree": { NO_AT_BRIDGE: "1" } })) {
    await t.step(`keys typed ahead do not accept the chooser that they open, with ${kind}`, async () => {
      const { pid, window, end } = await free.open(screen.fixture("ahead"), env);
      await eventually(async () => /Export/.test((await free.call("ui_ocr", { window_id: window.windowId })).fullText));
      const { code } = await free.fails("ui_keyboard", { pid, text: `\n${screen.path("~/ahead.csv")}\n\n\n` });
      assert.match(code, /^(POLICY_DENIED|UI_FOCUS_CHANGED)$/);
      const path = screen.path(`${pid}.csv`);
      await free.call("ui_file_dialog", { pid, path, mode: "save" });
      await screen.logged(`file ${path}`);
      assert.doesNotMatch(screen.read("events"), /ahead\.csv/);
      await end();
    });
  }

  for (const toolkit of ["tk", "qt"]) {
    await t.step(`a dialog of ${toolkit} that only could be a chooser is asked about, or given a path`, async () => {
      const { pid, end } = await free.open(screen.fixture("picker", toolkit));
      await eventually(async () => (await free.call("ui_window_list")).windows.some(({ name }) => name === "Wohin?"));
      const own = await screen.client({ policy: { extends: "workspace", desktop: { allow: ["picker"] } } });
      const { code, error } = await own.fails("ui_keyboard", { pid, text: `${screen.path("~/outside.csv")}\n` });
      assert.equal(code, "APPROVAL_REQUIRED");
      assert.match(error, /picker:dialogs.*FULL ACCESS/);
      const path = screen.path(`picked by ${toolkit}.csv`);
      await own.call("ui_file_dialog", { pid, path, mode: "save" });
      await screen.logged(`file ${path}`);
      await end();
    });
  }

  await t.step("a workflow step that typed before it needed an approval fails rather than waits", async () => {
    const { pid, end } = await free.open(screen.fixture("asking"));
    const own = await screen.client({ policy: { extends: "workspace", desktop: { allow: ["asking"] } } });
    const steps = [{ tool: "ui_keyboard", args: { pid, text: "\n\n", delay_ms: 2000 } }];
    const stopped = await own.fails("workflow_run", { steps });
    assert.partialDeepStrictEqual(stopped, { code: "APPROVAL_REQUIRED", status: "failed", typedCharacters: 1 });
    await screen.cli(["approve", stopped.approvalId]);
    assert.equal((await own.fails("workflow_run", { run_id: stopped.runId })).status, "failed");
    assert.deepEqual(screen.events().filter((event) => event === "asked"), ["asked"]);
    await end();
  });

  await t.step("a program that the agent can write is not launched", async () => {
    const path = screen.write("planted", `#!/bin/sh\ntouch ${screen.path("ran")}\n`, 0o755);
    assert.equal((await free.fails("ui_app_launch", { path })).code, "POLICY_DENIED");
    screen.write("applications/planted.desktop", `[Desktop Entry]\nName=Planted\nExec=touch ${screen.path("ran")}\n`);
    const planted = await screen.client({ env: { XDG_DATA_DIRS: screen.workspace } });
    assert.equal((await planted.fails("ui_app_launch", { name: "planted" })).code, "POLICY_DENIED");
    assert.ok(!screen.exists("ran"));
  });

  await t.step("a terminal is shown as full access, and approval surfaces are closed under every policy", async () => {
    const terminal = await free.open(["xterm", "-e", "cat"]);
    assert.match((await fails("ui_keyboard", { pid: terminal.pid, text: "x" })).error, /FULL ACCESS/);
    const full = await screen.client({ policy: "full" });
    const serving = await free.open(["xterm", "-e", HANDRAIL, "serve", "--port", "0"]);
    await eventually(() => screen.exists(join(screen.dataDir, "http-token")));
    const page = await free.open(screen.fixture("gtk3", "viewer", "Handrail Console"));
    for (const { pid } of [serving, page]) {
      assert.equal((await full.fails("ui_keyboard", { pid, text: "x" })).rule, "approval surfaces");
    }
    assert.equal((await full.fails("ui_tree", { pid: page.pid })).rule, "approval surfaces");
    for (const each of [terminal, serving, page]) await each.end();
  });

  await t.step("under Strict, one grant serves one call or one sequence", async () => {
    const strict = await screen.client({ args: ["--strict"] });
    const args = { ref: (await strict.find(pid, { title: "Count" })).ref, action: "increment" };
    const refusal = await strict.fails("ui_action", args);
    assert.deepEqual([refusal.code, refusal.strictCode], ["APPROVAL_REQUIRED", "GUI_FOCUS_BLOCKED"]);
    assert.equal((await screen.cli(["grant", "app", "orders", "--uses", "1"])).code, 0);
    await strict.call("ui_sequence", { steps: [{ op: "action", args }, { op: "action", args }] });
    assert.ok((await strict.fails("ui_action", args)).approvalId);
    assert.equal((await find(pid, { title: "Count" })).value, "2");
  });

  await t.step("the core list has seven short desktop tools", async () => {
    const tools = (await free.client.listTools()).tools.filter(({ name }) => name.startsWith("ui_"));
    assert.equal(tools.length, 7);
    assert.ok(JSON.stringify(tools).length < 5200, `${JSON.stringify(tools).length} bytes`);
  });
});

Deno.test("a missing display or bus, and Wayland, get the cause and the remedy", async () => {
  await using machine = new Machine();
  const failure = async (env) => (await (await connect(machine, { policy: ANY_APP, env })).fails("ui_observe")).error;
  assert.equal((await (await connect(machine)).fails("ui_status")).code, "UI_HELPER_UNAVAILABLE");
  assert.match(await failure({}), /DISPLAY is not set\. Start Handrail inside/);
  assert.match(await failure({ DISPLAY: "none", XDG_SESSION_TYPE: "wayland" }), /Wayland.*X11/);

  await using screen = await Screen.start();
  const env = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${screen.path("no-bus")}` };
  const { open, fails } = await screen.client({ env });
  const { pid } = await open(screen.fixture("tk"));
  const { error, hint } = await fails("ui_tree", { pid });
  assert.match(`${error}. ${hint}`, /accessibility bus cannot be reached.*DBUS_SESSION_BUS_ADDRESS/);
});

Deno.test("doc_read reads a scanned page with no display", async () => {
  await using machine = new Machine();
  const { call } = await connect(machine);
  await machine.sh(
    "convert -size 900x300 xc:white -font DejaVu-Sans -pointsize 44 -annotate +40+120 'Invoice 4417 is overdue' scan.png",
  );
  const pixels = machine.path("scan.gray");
  await machine.sh(`convert scan.png -depth 8 gray:${pixels}`);
  const drawing = "450 0 0 150 0 0 cm /I Do";
  const image = Deno.readFileSync(pixels).toHex();
  machine.write(
    "scan.pdf",
    `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 450 150]/Contents 4 0 R/Resources<</XObject<</I 5 0 R>>>>>> endobj
4 0 obj <</Length ${drawing.length}>> stream\n${drawing}\nendstream endobj
5 0 obj <</Subtype/Image/Width 900/Height 300/ColorSpace/DeviceGray/BitsPerComponent 8/Filter/ASCIIHexDecode
/Length ${image.length}>> stream\n${image}\nendstream endobj
trailer <</Root 1 0 R>>`,
  );
  assert.match((await call("doc_read", { path: "scan.pdf" })).content, /read by OCR.*\nInvoice 4417 is overdue$/);
});
