import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { build, stop } from "esbuild";
import { eventually, ROOT } from "../support/machine.ts";
import { ORDERS } from "../support/pages.ts";
import { connect } from "../support/session.ts";
import { browse, browserMachine, refOf, site } from "./harness.ts";

const REACT_APP = `
  import { createElement as h, useState } from "react";
  import { createRoot } from "react-dom/client";
  function App() {
    const [state, setState] = useState({ name: "", size: "s", gift: false });
    const set = (key, from = "value") => ({ [from]: state[key], onChange: ({ target }) => setState({ ...state, [key]: target[from] }) });
    return h("div", null,
      h("input", { id: "name", ...set("name") }),
      h("select", { id: "size", ...set("size") }, h("option", { value: "s" }, "Small"), h("option", { value: "l" }, "Large")),
      h("input", { id: "gift", type: "checkbox", ...set("gift", "checked") }),
      h("input", { id: "fixed", value: "fixed", onChange() {} }),
      h("p", null, JSON.stringify(state)));
  }
  createRoot(document.getElementById("root")).render(h(App));`;

const button = (name) => `<button onclick="this.textContent = '${name} ' + event.isTrusted">${name}</button>`;
const FAR_LINK = `<div style="height:3000px"></div><a href="/done">Far link</a>`;

Deno.test("pages", async (t) => {
  await using machine = browserMachine();
  const built = await build({
    stdin: { contents: REACT_APP, resolveDir: ROOT },
    bundle: true,
    minify: true,
    write: false,
  }).finally(stop);
  const { origin, crossSite } = site(machine, {
    "/orders": ORDERS,
    "/done": "<title>Done</title><h1>Arrived</h1>",
    "/dialog":
      `<button onclick="this.append('…'); setTimeout(() => document.body.append('saved ' + confirm('save?')))">Save</button>
      <button onclick="document.body.append('hello ' + prompt('Name?'))">Ask</button>`,
    "/react": `<div id="root"></div><script src="/react.js"></script>`,
    "/react.js": () => new Response(built.outputFiles[0].text),
    "/far": FAR_LINK,
    "/covered": `${FAR_LINK}<div id="cookie-wall" style="position:fixed;inset:0">We use cookies</div>`,
    "/frames": () =>
      new Response(
        `<div style="height:900px"></div><iframe src="/same"></iframe><iframe src="${crossSite}/cross"></iframe>
      <p><template shadowrootmode="open">${button("Shadow")}</template></p>`,
        { headers: { "content-type": "text/html" } },
      ),
    "/same": button("Same"),
    "/cross": `${button("Cross")}<input aria-label="Card">`,
    "/login":
      `<form action="/done"><input name="user" aria-label="User"><input name="pw" type="password" aria-label="Password"
      oninput="console.log(this.value)"></form><button onclick="document.forms[0].pw.type = 'text'">Show</button>`,
    "/stale": `<button onclick="this.outerHTML = '<button>Second</button>'">First</button>
      <ul><li><span id="who">Ann</span> <button>Delete</button></ul>`,
    "/reused": `<table><tr><td>1<td class="who">Ann<td><button>Numbered</button></table>
      <ul><li><a class="who" href="/done">Ann</a></ul>
      <div><div><b class="who">Ann</b> <button>Plain</button></div><div><b>Cy</b> <button>Plain</button></div></div>
      <ul><li><span>Milk</span> <span id="count">0</span> <button onclick="count.textContent++">More</button></ul>`,
    "/invoice": () =>
      new Response(Deno.readFileSync(join(ROOT, "tests/fixtures/documents/chinese-form.pdf")), {
        headers: { "content-type": "application/pdf", "content-disposition": 'inline; filename="march.pdf"' },
      }),
    "/invoices": `<a href="/invoice">March</a>`,
    "/embeds": `<h1>Preview</h1><iframe src="/invoice"></iframe>`,
    "/scriptless": () =>
      new Response("<details><summary>More</summary>Inside</details><button>Idle</button>", {
        headers: { "content-type": "text/html", "content-security-policy": "sandbox" },
      }),
    "/booking": `<form><input name="id"><input name="children"><input name="labels"><input id="sum"
      oninput="this.value = (this.value.replace(/\\D/g, '') / 100).toFixed(2)"></form>`,
    "/late":
      `<button id="load" onclick="fetch('/slow').then((r) => r.text()).then((text) => document.body.append(text))">Load</button>
      <button id="arm" onclick="setTimeout(() => go.disabled = false, 300)">Arm</button>
      <button id="go" disabled onclick="setTimeout(() => document.body.append('finished'), 300); missing()">Go</button>`,
    "/slow": () => new Promise((resolve) => setTimeout(() => resolve(new Response("from the server")), 200)),
    "/input":
      `<style>#menu a{display:none} #menu:hover a{display:inline}</style><div id="menu">Menu <a href="/done">Inner</a></div>
      <input id="keys" value="old" onkeydown="if (event.key == 'Enter') out.append('entered ' + this.value)">
      <div id="rich" contenteditable>old</div><textarea id="long"></textarea><input id="day" type="date">
      <p id="twice" ondblclick="out.append('twice')" oncontextmenu="out.append('menu')">Target</p>
      <p id="card" draggable="true" ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
      <p id="bin" ondragover="event.preventDefault()" ondrop="out.append('dropped ' + event.dataTransfer.getData('text'))">Bin</p>
      <div id="out"></div>`,
    "/windows": `<form action="/done"><button id="form" formtarget="_blank">Form</button></form>
      <button id="loose" onclick="Object.assign(document.createElement('a'), { href: '/done', target: '_blank' }).click()">Loose</button>
      <button id="real" onclick="document.open('/done', '_blank', '')">Real</button>
      <p id="hidden"><template shadowrootmode="closed"><a href="/done" target="_blank" style="display:block">Hidden</a></template></p>`,
    "/tall":
      `<body style="margin:0;height:20000px"><div id="box" style="width:300px;height:100px;background:red"></div>`,
  });
  const flags = { policy: { extends: "workspace", browser: { allow: [origin, crossSite] } } };
  const client = await browse(machine, flags);
  const open = (path) => client.open(origin + path);

  await t.step("opening shows a long page in under 8 KB, and the rest can be searched and read", async () => {
    await using tab = await open("/orders");
    assert.deepEqual([tab.opened.title, tab.opened.active, tab.opened.workspace], ["Orders", false, true]);
    assert.match(tab.opened.snapshot, /textbox "Field 1" \[ref=e\d+\][^]*… \d+ more rows\ntext: End of orders/);
    const model = await connect(machine, { ...flags, results: "text" });
    const reply = await model.raw("chrome_snapshot", { tab_id: tab.id });
    assert.ok(Buffer.byteLength(JSON.stringify(reply)) <= 8000);
    const row = await tab.text({ query: "customer 437" });
    assert.match(row, /Order 437[^]*3059\.50[^]*Pay/);
    assert.doesNotMatch(row, /Order 43[68]/);
    const paid = await tab.call("click", { ref: refOf(row, "Pay") });
    assert.match(paid.changes ?? paid.snapshot, /Paid 437/);
    let whole = "";
    for (let offset = 0, part; offset !== null; offset = part.nextOffset) {
      whole += (part = await tab.call("snapshot", { offset })).snapshot;
    }
    assert.equal(whole.match(/Customer \d+/g).length, 500);
  });

  await t.step("a click, a fill and a diff say only what changed", async () => {
    await using tab = await open("/orders");
    assert.equal((await tab.call("click", { ref: tab.ref("Count") })).changes, "- text: 0\n+ text: 1");
    const fields = Array.from({ length: 10 }, (_, index) => ({ selector: `#field${index + 1}`, value: `v${index}` }));
    assert.equal((await tab.call("fill", { fields })).changes.match(/^\+.*: v\d$/gm).length, 10);
    await tab.value("total.textContent = 'many'");
    assert.equal(await tab.text({ diff: true }), "- text: 1\n+ text: many");
    assert.match((await tab.act("scroll", { dy: 6000 })).snapshot, /Order 25\d/);
  });

  await t.step("DarwinRelay's limits bring its text and selectors", async () => {
    await using tab = await open("/orders");
    const { bodyText, bodyTextTruncated, elements, elementsTruncated } = await tab.call("snapshot", {
      max_text_chars: 1000,
      max_elements: 13,
    });
    assert.deepEqual([bodyText.length, bodyTextTruncated, elements.length, elementsTruncated], [1000, true, 13, true]);
    assert.match((await tab.call("click", { selector: elements[12].selector })).changes, /Paid 1"/);
  });

  await t.step("a click returns with the dialog that it set off, which can then be answered", async () => {
    await using tab = await open("/dialog");
    assert.deepEqual((await tab.call("click", { ref: tab.ref("Save") })).dialog, { type: "confirm", message: "save?" });
    await tab.fails("snapshot", {}, "CHROME_DIALOG_OPEN");
    assert.match((await tab.act("accept")).changes, /saved true/);
    await tab.call("click", { ref: tab.ref("Ask") });
    assert.match((await tab.act("accept", { text: "Ada" })).changes, /hello Ada/);
  });

  await t.step("React's state changes, or the fill fails", async () => {
    await using tab = await open("/react");
    const fields = [{ selector: "#name", value: "Zoë" }, { selector: "#size", value: "Large" }, {
      selector: "#gift",
      value: "true",
    }];
    assert.match((await tab.call("fill", { fields })).changes, /{"name":"Zoë","size":"l","gift":true}/);
    assert.match((await tab.call("fill", { selector: "#name", value: "" })).changes, /\+.*"name":""/);
    await tab.fails("fill", { selector: "#fixed", value: "other" }, "CHROME_FILL_REJECTED");
    await tab.fails("fill", { selector: "p", value: "other" }, "CHROME_ELEMENT_NOT_FILLABLE");
  });

  await t.step("a far link is scrolled to and followed, and an overlay is named", async () => {
    await using tab = await open("/far");
    assert.match((await tab.call("click", { ref: tab.ref("Far link") })).snapshot, /Arrived/);
    assert.equal((await tab.act("back")).url, `${origin}/far`);
    assert.equal((await tab.act("forward")).title, "Done");
    assert.match((await tab.act("reload")).snapshot, /Arrived/);
    await tab.call("navigate", { url: `${origin}/covered` });
    assert.match(
      (await tab.fails("click", { selector: "a" }, "CHROME_ELEMENT_COVERED")).error,
      /cookie-wall.*We use cookies/,
    );
  });

  await t.step("frames of both kinds and shadow roots are in one outline, and take trusted input", async () => {
    await using tab = await open("/frames");
    for (const name of ["Cross", "Same", "Shadow"]) {
      await tab.call("click", { ref: tab.ref(name) });
      assert.match(await tab.text(), new RegExp(`${name} true`));
    }
    assert.match((await tab.call("fill", { ref: tab.ref("Card"), value: "4242" })).changes, /\+.*4242/);
    assert.match((await tab.act("press", { text: "Backspace" })).changes, /\+.*: 424$/);
  });

  await t.step("a password is in no result and no log", async () => {
    await using tab = await open("/login");
    const results = [
      await tab.call("fill", {
        fields: [{ ref: tab.ref("User"), value: "ann" }, { ref: tab.ref("Password"), value: "tr0ub4dor&3" }],
      }),
      await tab.call("click", { ref: tab.ref("Show") }),
      await tab.call("snapshot", { max_elements: 10 }),
      await tab.value("document.forms[0].pw.value"),
      await tab.call("fill", { ref: tab.ref("User"), value: "bob", submit: true }),
      await tab.call("logs"),
      await client.call("chrome_tabs"),
      await client.call("audit_tail"),
    ];
    assert.equal(results[4].url, `${origin}/done?user=bob&pw=<redacted>`);
    assert.doesNotMatch(JSON.stringify(results), /tr0ub4dor/);
    assert.equal((await machine.run(["grep", "-rl", "tr0ub4dor", join(machine.home, ".local/state")])).stdout, "");
  });

  await t.step("a stale ref is an error, never another element", async () => {
    await using tab = await open("/stale");
    await tab.call("click", { ref: tab.ref("First") });
    await tab.fails("click", { ref: tab.ref("First") }, "CHROME_STALE_REF");
    await tab.value("who.textContent = 'Bob'");
    await tab.fails("click", { ref: tab.ref("Delete") }, "CHROME_STALE_REF");
    await tab.call("navigate", { url: `${origin}/stale` });
    await tab.fails("click", { ref: tab.ref("First") }, "CHROME_STALE_REF");
  });

  await t.step("a ref goes stale with any kind of reused row, and outlasts a count in its own", async () => {
    await using tab = await open("/reused");
    await tab.value("document.querySelectorAll('.who').forEach((who) => who.textContent = 'Bob')");
    for (const name of ["Numbered", "link", "Plain"]) {
      await tab.fails("click", { ref: tab.ref(name) }, "CHROME_STALE_REF");
    }
    for (const _ of [1, 2]) await tab.call("click", { ref: tab.ref("More") });
    assert.equal(await tab.value("count.textContent"), "2");
  });

  await t.step("a PDF is a download, whether it is opened, linked or embedded", async () => {
    await using tab = await open("/invoice");
    assert.equal(tab.opened.download, "march.pdf");
    const embedding = await tab.call("navigate", { url: `${origin}/embeds` });
    assert.match(embedding.snapshot, /Preview/);
    await tab.call("navigate", { url: `${origin}/invoices` });
    const { path } = await tab.act("download", { selector: "a" });
    assert.match((await client.call("doc_read", { path })).content, /\p{Script=Han}/u);
  });

  await t.step("a page that may run no script takes clicks", async () => {
    await using tab = await open("/scriptless");
    assert.equal((await tab.call("click", { selector: "button" })).changes, "");
    assert.match((await tab.call("click", { selector: "summary" })).changes, /Inside/);
  });

  await t.step("fields may be named like a form's members, and a mask may not change an amount", async () => {
    const tab = await open("/booking");
    assert.equal((await tab.call("snapshot", { max_elements: 10 })).elements.length, 4);
    await tab.fails("fill", { selector: "#sum", value: "1234" }, "CHROME_FILL_REJECTED");
    await tab.call("fill", { selector: "#sum", value: "1234.00" });
    await tab.call("close");
    await tab.fails("snapshot", {}, "CHROME_INVALID_TAB_ID");
  });

  await t.step("an action waits for its target and its requests, and the logs have both", async () => {
    await using tab = await open("/late");
    assert.match((await tab.call("click", { selector: "#load" })).changes, /from the server/);
    await tab.call("click", { selector: "#arm" });
    assert.match((await tab.call("click", { selector: "#go" })).errors[0], /missing is not defined/);
    assert.equal((await tab.call("wait_for", { text: "finished" })).matched, true);
    assert.equal((await tab.call("wait_for", { selector: "#go", gone: true, timeout_ms: 50 })).matched, false);
    const logs = await tab.call("logs");
    assert.match(logs.console, /uncaught: ReferenceError/);
    assert.match(logs.network, /GET .*\/slow → 200/);
  });

  await t.step("keys, hover, other clicks, drag and every kind of field", async () => {
    await using tab = await open("/input");
    assert.match((await tab.act("hover", { selector: "#menu" })).changes, /\+ link "Inner"/);
    await tab.act("press", { selector: "#keys", text: "Control+a Delete" });
    assert.match((await tab.act("type", { text: "né w\n" })).changes, /entered né w/);
    assert.match((await tab.act("double_click", { selector: "#twice" })).changes, /twice/);
    assert.match((await tab.act("right_click", { selector: "#twice" })).changes, /menu/);
    assert.match((await tab.act("drag", { selector: "#card", to: "#bin" })).changes, /dropped card/);
    const long = `😀 ${"née ".repeat(60_000)}`;
    await tab.call("fill", {
      fields: [{ selector: "#rich", value: "new" }, { selector: "#day", value: "2030-01-02" }, {
        selector: "#long",
        value: long,
      }],
    });
    assert.deepEqual(await tab.value("[rich.innerText, day.value, long.value.length]"), [
      "new",
      "2030-01-02",
      long.length,
    ]);
    assert.match(
      (await tab.fails("fill", { selector: "#day", value: "1/2/30" }, "INVALID_ARGUMENT")).error,
      /2030-12-31/,
    );
    await tab.fails("act", { action: "press", text: "Hyper+x" }, "INVALID_ARGUMENT");
    await tab.fails("click", { selector: "<<" }, "INVALID_ARGUMENT");
  });

  await t.step("however a page opens a window, none is left in front", async () => {
    await using tab = await open("/windows");
    for (const selector of ["#loose", "#real", "#hidden"]) {
      const clicked = await tab.call("click", { selector });
      const [{ tabId }] = clicked.popups ?? await eventually(async () => (await tab.act("hover", { selector })).popups);
      await client.tab(tabId).call("close");
    }
    assert.equal((await tab.call("click", { selector: "#form" })).title, "Done");
    assert.deepEqual((await client.call("chrome_tabs")).tabs.map(({ tabId, active }) => [tabId, active]), [[
      tab.id,
      false,
    ]]);
  });

  await t.step("a script's value, promise or error comes back", async () => {
    await using tab = await open("/done");
    assert.deepEqual(await tab.value("async () => ({ title: document.title })"), { title: "Done" });
    assert.deepEqual(await tab.value("await 1; return [new Map([[1, 2]]), new Set([3])]"), [[[1, 2]], [3]]);
    await tab.fails("navigate", { url: "localhost:3000/" }, "INVALID_ARGUMENT");
    assert.equal(await tab.value("const n = await Promise.resolve(2); n * 2"), 4);
    assert.match(
      (await tab.fails("eval", { expression: "nothing.here" }, "CHROME_SCRIPT_ERROR")).error,
      /nothing is not defined/,
    );
  });

  await t.step("a picture of a very long page is at most 2,000 px a side", async () => {
    await using tab = await open("/tall");
    const size = async (args) => {
      const { content } = await client.raw("chrome_screenshot", { tab_id: tab.id, format: "png", ...args });
      const png = Buffer.from(content[1].data, "base64");
      return [png.readUInt32BE(16), png.readUInt32BE(20)];
    };
    assert.equal((await size({ full_page: true }))[1], 2000);
    assert.deepEqual(await size({ selector: "#box" }), [300, 100]);
  });

  await t.step("calls at once get a tab each, until the pool is used up", async () => {
    const tabs = await Promise.all(Array.from({ length: 8 }, () => open("/done")));
    assert.equal(new Set(tabs.map(({ id }) => id)).size, 8);
    assert.equal((await client.fails("chrome_open", { url: origin })).code, "CHROME_WORKSPACE_EXHAUSTED");
    await Promise.all(tabs.map((tab) => tab.call("close")));
    const { poolSize, idleTabIds, leasedTabIds, title } = await client.call("chrome_workspace_status");
    assert.deepEqual([poolSize, idleTabIds.length, leasedTabIds, title], [8, 8, [], "Handrail"]);
    assert.equal((await client.call("bridge_status")).backgroundChrome.extensionReady, true);
  });
});
