import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { disagrees } from "../../tools/ui/vision/text.ts";
import { Screen } from "./screen.ts";

const STABLE = { condition: "stable", stable_ms: 300, interval_ms: 50 };

Deno.test("OCR of one control, and waits for a small change", async (t) => {
  await using screen = await Screen.start();
  const { call, open, find, act } = await screen.client();
  const short = ["OK", "Да", "Вид", "取消", "7"];
  const { pid, window } = await open(screen.fixture("labels", ...short, "Pay 1250=Pay 125", "打开=Delete"));
  const window_id = window.windowId;
  await call("ui_wait_visual", { window_id, ...STABLE });
  const read = async (selector) => {
    const { fullText, disagreesWithTree } = await call("ui_ocr", { ref: (await find(pid, selector)).ref });
    return [fullText, disagreesWithTree];
  };

  await t.step("a short label is read in each script", async () => {
    for (const title of short) assert.deepEqual(await read({ title }), [title, false]);
  });

  await t.step("selected text is read", async () => {
    assert.deepEqual(await read({ role: "AXTextField" }), ["selected words", false]);
  });

  await t.step("a longer number, or another script, disagrees with the tree", async () => {
    assert.deepEqual(await read({ title: "Pay 125" }), ["Pay 1250", true]);
    assert.deepEqual(await read({ title: "Delete" }), ["打开", true]);
  });

  await t.step("a change counts as a part of the region, and one that is too small is mentioned", async () => {
    const { frame } = await find(pid, { title: "OK" });
    const strip = { ...frame, y: frame.y + 12, height: 8 };
    const waits = [{ region: strip, changed_fraction: 0.1, threshold: 1 }, { window_id, changed_fraction: 0.5 }]
      .map((where) => call("ui_wait_visual", { ...where, timeout_ms: 3000, interval_ms: 50 }));
    await call("ui_wait_visual", { window_id, ...STABLE });
    for (let press = 0; press < 3; press++) await act(pid, { title: "OK" });
    const [near, far] = await Promise.all(waits);
    assert.deepEqual([near.matched, near.note, far.matched], [true, undefined, false]);
    assert.match(far.note, /changed_fraction/);
  });
});

Deno.test("words that touch their banner's edge are read, and a monospaced paragraph comes as lines", async () => {
  await using screen = await Screen.start();
  const { call, open } = await screen.client();
  const window_id = (await open(screen.fixture("banner"))).window.windowId;
  await call("ui_wait_visual", { window_id, ...STABLE });
  assert.deepEqual((await call("ui_ocr", { window_id })).blocks.map(({ text }) => text).slice(-3), [
    "Warning: you may harm your system",
    "Permission is hereby granted, free of charge,",
    "to any person obtaining a copy of this text.",
  ]);
});

Deno.test("each line of a scanned page is read in its own script", async () => {
  await using screen = await Screen.start("1800x1000");
  const { call, raw, open, find } = await screen.client();
  const lines = ["Thank you for your order", "Благодарим за заказ", "请在三十天内支付全部金额"];
  const { pid, window } = await open(screen.fixture("labels", lines.join("\n")), { GDK_SCALE: "2" });
  await call("ui_wait_visual", { window_id: window.windowId, ...STABLE });
  const { x, y, width, height } = (await find(pid, { role: "AXButton" })).frame;
  const region = { x: x + 8, y: y + 6, width: width - 16, height: height - 12 };
  const jpeg = Buffer.from((await raw("ui_screenshot", { region, quality: 1 })).content[1].data, "base64");
  const drawing = `${region.width / 3} 0 0 ${region.height / 3} 50 50 cm /Scan Do`;
  const stream = (fields, data) => `<<${fields}/Length ${data.length}>>stream\n${data}\nendstream`;
  const image = `/Subtype/Image/Width ${region.width}/Height ${region.height}/ColorSpace/DeviceRGB/BitsPerComponent 8`;
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    "<</Type/Pages/Kids[3 0 R]/Count 1>>",
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R/Resources<</XObject<</Scan 5 0 R>>>>>>",
    stream("", drawing),
    stream(`${image}/Filter/DCTDecode`, jpeg.toString("latin1")),
  ].map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`);
  screen.write("scan.pdf", Buffer.from(`%PDF-1.4\n${objects.join("")}trailer<</Root 1 0 R>>`, "latin1"));
  const { content } = await call("doc_read", { path: "scan.pdf" });
  assert.deepEqual(content.split("\n").slice(-3), lines, content);
});

Deno.test("a reading disagrees with the tree by its words and numbers, not by misreading or being cut short", () => {
  const long = "A sentence that runs out of its field at 1250";
  const same = [["Page 1", "Page l"], ["file10", "filel0"], ["1,250", "1.250"], ["110", "1 10"], ["Save as", "Save…"]];
  for (const [tree, seen] of [...same, [long, long.slice(0, 20)]]) assert.ok(!disagrees(tree, seen), tree);
  const other = [["Pay 1250", "Pay 125"], ["1250", "12.50"], ["Owes 40", "Owes -40"], ["Do not delete", "Delete"]];
  for (const [tree, seen] of [...other, [long, `${long}0`]]) assert.ok(disagrees(tree, seen), tree);
});
