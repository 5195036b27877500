import assert from "node:assert/strict";
import { eventually, Machine, ROOT } from "../support/machine.ts";
import { FIXTURES, flatten, Screen } from "./screen.ts";

Deno.test("the pixels bear out menu bars, borderless toolbars and tabs, in both themes and at both scales", async () => {
  await using screen = await Screen.start("1800x1400");
  const { call, open } = await screen.client();
  const builder = ["gtk3-demo", "--run=builder"];
  const cases = [
    [builder, { GTK_THEME: "Adwaita:dark", GDK_SCALE: "2" }, /^AX(MenuBarItem|Button)$/, 9],
    [["qt5ct"], { QT_QPA_PLATFORMTHEME: "qt5ct" }, /^AXRadioButton$/, 8],
  ];
  for (const [argv, env, role, least] of cases) {
    const { pid, end } = await open(argv, env);
    let seen;
    const agreed = async () => {
      const { tree } = await call("ui_observe", { pid, vision: true, include_screenshot: false });
      seen = flatten(tree.root).filter((each) => role.test(each.role));
      return seen.filter(({ source }) => source === "both").length >= least;
    };
    await eventually(agreed).catch(() => assert.fail(JSON.stringify(seen.map(({ title, source }) => [title, source]))));
    assert.deepEqual(seen.filter(({ source, frame }) => source === "vision" && frame.y > seen[0].frame.y + 200), []);
    await end();
  }
});

Deno.test("a window too large for one pass of the detector is seen to its foot, with its fields and lists", async () => {
  await using screen = await Screen.start("2600x1700");
  const { call, open } = await screen.client();
  const { pid, window } = await open(["gtk3-widget-factory"]);
  await call("ui_window_action", { pid, action: "set_bounds", x: 0, y: 0, width: 2400, height: 1500 });
  await call("ui_wait_visual", { window_id: window.windowId, condition: "stable", stable_ms: 300, interval_ms: 100 });
  const seen = flatten((await call("ui_observe", { pid, vision: true, include_screenshot: false })).tree.root);
  const agreed = (role) => seen.filter((each) => each.role === role && each.source === "both");
  assert.ok(agreed("AXRadioButton").filter(({ frame }) => frame.y > 700).length >= 8, "the tabs in the lower half");
  assert.ok(agreed("AXTextField").length >= 3);
  assert.ok(agreed("AXCell").some(({ title }) => title === "Benjamin"));
});

Deno.test("text that starts at the border of its field or list is read whole, and without the border", async () => {
  await using screen = await Screen.start();
  const { call, open } = await screen.client();
  const { pid, window } = await open(screen.fixture("ledger"));
  await call("ui_wait_visual", { window_id: window.windowId, condition: "stable", stable_ms: 200, interval_ms: 50 });
  const { fullText } = await call("ui_ocr", { window_id: window.windowId });
  assert.deepEqual(fullText.split("\n").slice(-5), ["Moscow", "Ada pays", "Bob owes", "Walter waits", "Tim left"]);
  const seen = flatten((await call("ui_observe", { pid, vision: true, include_screenshot: false })).tree.root);
  const row = seen.find(({ title }) => title === "Ada pays");
  assert.ok(row, JSON.stringify(seen.map(({ role, title, value }) => [role, title, value])));
  await call("ui_action", { ref: row.ref, action: "press" });
  await screen.logged("row Ada pays");
});

Deno.test("two choices that a detector takes for one are not clicked between their labels", async () => {
  await using machine = new Machine();
  const labels = [30, 100];
  const script = [Deno.execPath(), "run", "-A", "--config", `${ROOT}/deno.json`, `${FIXTURES}/choices.ts`];
  const { code, stdout, stderr } = await machine.run([...script, ...labels.map(String)]);
  assert.equal(code, 0, stderr);
  const [choice, rest] = JSON.parse(stdout);
  assert.deepEqual([choice.role, choice.lines.length, rest.role], ["AXCheckBox", 1, "AXStaticText"]);
  assert.ok(choice.box.x + choice.box.width <= labels[0] + 46);
});
