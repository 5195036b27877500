import assert from "node:assert/strict";
import { eventually } from "../support/machine.ts";
import { browse, browserMachine, site } from "./harness.ts";
import { forceWindows, FORCING_PAGE, siteWithWorker } from "./windows.ts";

Deno.test("popups, and what could get past the guard", async (t) => {
  await using machine = browserMachine();
  const closed = site(machine, { "/": "classified" });
  const providerPages = {
    "/signin": `<script>opener.postMessage("ready", "*");
      onmessage = ({ data, origin, source }) => document.title = [data, origin, source === opener, name]</script>
      <button onclick="opener.postMessage({ code: 7 }, new URLSearchParams(location.search).get('app')); window.close()">Allow</button>`,
    "/bounce": ({ url }) => Response.redirect(new URL(url).searchParams.get("to")),
  };
  const [provider, asked] = [site(machine, providerPages), site(machine, providerPages)];
  const { origin } = site(machine, {
    "/app": `<button onclick="popup = window.open('', 'login', 'width=400'); popup.document.write('Wait');
        popup.location.href = location.hash.slice(1)">Sign in</button>
      <script>var popup, got = [], finish = (code) => got.push(code);
      onmessage = ({ data, origin, source }) => { got.push([data, origin, source === popup]); source.postMessage("hello", origin) }</script>`,
    "/callback": `<script>opener.finish(opener.location.pathname + location.hash); close()</script>`,
    "/plain": "<button>Go</button>",
    "/forcing": FORCING_PAGE,
    "/frameset": `<frameset cols="*,*"><frame src="/menu"><frame name="content" src="/plain"></frameset>`,
    "/menu": `<base target="content"><a id="beside" href="/notes">Notes</a>
      <a id="within" href="/isolated" target="preview">Preview</a><iframe name="preview"></iframe>`,
    "/isolated": () =>
      new Response("Isolated", {
        headers: { "content-type": "text/html", "cross-origin-opener-policy": "same-origin" },
      }),
    "/notes": `<textarea onkeydown="document.title = [event.key, event.keyCode, event.shiftKey]"></textarea>
      <script>document.domain = location.hostname; document.title = "Started"</script>`,
  });
  const policy = { extends: "workspace", browser: { allow: [origin, provider.origin] } };
  const client = await browse(machine, { policy });
  async function signIn(url) {
    const tab = await client.open(`${origin}/app#${url}`);
    const clicked = await tab.call("click", { selector: "button" });
    assert.ok(clicked.popups, JSON.stringify(clicked));
    return { ...tab, popup: clicked.popups[0] };
  }
  /** A trusted click, which is what lets a page open a window. */
  async function clickWith(tab, script) {
    await tab.value(`void (document.querySelector("button").onclick = () => { ${script} })`);
    return await tab.call("click", { selector: "button" });
  }

  await t.step("a popup and its opener exchange messages, and the opener sees it close", async () => {
    await using app = await signIn(`${provider.origin}/signin?app=${origin}`);
    const popup = client.tab(app.popup.tabId);
    await eventually(async () => await popup.value("document.title") === `hello,${origin},true,login`);
    assert.equal(await app.value("popup.closed"), false);
    assert.equal((await popup.call("click", { selector: "button" })).closed, true);
    await eventually(() => app.value("popup.closed"));
    assert.deepEqual(await app.value("got"), [["ready", provider.origin, true], [{ code: 7 }, provider.origin, true]]);
    await eventually(async () => (await client.call("chrome_workspace_status")).leasedTabIds.length === 1);
  });

  await t.step("a popup that returns to its opener's origin can call it, or be watched by it", async () => {
    const via = (path) => `${provider.origin}/bounce?to=${encodeURIComponent(origin + path)}`;
    await using called = await signIn(via("/callback#code"));
    await eventually(() => called.value("popup.closed"));
    assert.deepEqual(await called.value("got"), ["/app#code"]);
    await using watching = await signIn(via("/plain#code"));
    assert.equal(await watching.value("popup.location.hash"), "#code");
    await watching.value("popup.close()");
    await eventually(async () => (await client.call("chrome_workspace_status")).leasedTabIds.length === 2);
  });

  await t.step("a popup whose site needed approval still has its opener", async () => {
    await using app = await signIn(`${asked.origin}/signin`);
    assert.deepEqual([Boolean(app.popup.refused), asked.hits], [true, []]);
    await machine.cli(["approve", (await client.fails("chrome_open", { url: app.popup.url })).approvalId]);
    await using _popup = await client.open(app.popup.url);
    await eventually(() => app.value("got.length === 1"));
  });

  await t.step("between origins, nothing passes that the web would stop", async () => {
    await using app = await signIn(`${provider.origin}/signin`);
    await using popup = client.tab(app.popup.tabId);
    await app.fails("eval", { expression: "popup.location.href" }, "CHROME_SCRIPT_ERROR");
    await popup.fails("eval", { expression: "opener.finish(1)" }, "CHROME_SCRIPT_ERROR");
    await popup.value(`
      handrailPopup("{");
      handrailPopup(JSON.stringify({ to: "opener", reach: { path: ["finish"], args: ["forged"] } }));
      opener.location = "javascript:finish('script')";
      opener.location = "${closed.origin}";
      opener.postMessage("astray", "${closed.origin}");
      opener.postMessage("own origin");
      opener.postMessage("last", "${origin}/path")`);
    await eventually(() => app.value("got.at(-1)[0] === 'last'"));
    assert.deepEqual(await app.value("got.map(([data]) => data)"), ["ready", "last"]);
    assert.deepEqual(closed.hits, []);
  });

  await t.step("a real window sends no request to a site that is not allowed", async () => {
    await using tab = await client.open(`${origin}/forcing`);
    const url = JSON.stringify(closed.origin);
    const scripts = [
      `document.open(${url}, "_blank", "")`,
      `document.open(${url}, "_blank", "noreferrer,width=300")`,
      `document.open("", "_blank", "").location = ${url}`,
      `setTimeout(() => document.open(${url}, "_blank", ""), 300)`,
      `link(${url}, { target: "_blank" }).click()`,
      `setTimeout(() => link(${url}, { target: "_blank" }).click(), 300)`,
    ];
    for (const script of scripts) {
      const { popups } = await clickWith(tab, script);
      if (script.includes("location")) continue;
      const [{ refused }] = popups ??
        await eventually(async () => (await tab.act("hover", { selector: "button" })).popups);
      assert.ok(refused);
    }
    assert.deepEqual(closed.hits, []);
  });

  const blob = "URL.createObjectURL(new Blob(['%PDF-1.4'], { type: 'application/pdf' }))";
  const add = (tag, fields) => `document.body.appendChild(Object.assign(document.createElement("${tag}"), ${fields}))`;
  const ways = {
    "a frame": add("iframe", `{ src: ${blob} }`),
    "a frame whose window was changed": `Object.assign(${
      add("iframe", "{}")
    }.contentWindow, { stop() {} }).location = ${blob}`,
    "an object": add("object", '{ data: "data:application/pdf,%25PDF-1.4" }'),
    "a popup": `open(${blob})`,
    "the tab": `location = ${blob}`,
  };
  async function pdfsFromMemory(page) {
    for (const [way, script] of Object.entries(ways)) {
      await t.step(`in ${page}, a PDF from memory in ${way} is a download, and the guard stays on`, async () => {
        await using tab = await client.open(`${origin}/plain`);
        const tries = `self.tries = 0; const again = setInterval(() => {
        if (++tries == 100) clearInterval(again); ${add("iframe", `{ src: "${closed.origin}", hidden: true }`)} }, 4)`;
        await clickWith(tab, `${script}; ${way === "a frame" ? tries : "self.tries = 100"}`);
        await eventually(() => tab.value("tries == 100"), "100 frames", 60_000);
        assert.equal(machine.read((await tab.act("download", { paths: [`${page}/${way}.pdf`] })).path), "%PDF-1.4");
        assert.deepEqual(closed.hits, []);
      });
    }
  }
  await pdfsFromMemory("a page");

  const other = siteWithWorker(machine);
  const early = await client.open(`${origin}/forcing`);

  await t.step("a site's service worker works, but takes no load past the guard", async () => {
    const allowed = site(machine, {
      "/":
        `<a id="link" href="${other.origin}/act">Link</a> <a id="via" href="/via">Via</a><iframe src="${other.origin}/act"></iframe>`,
      "/via": () => Response.redirect(`${other.origin}/act`),
    });
    const allowing = ({ origin }) =>
      browse(machine, { policy: { extends: "workspace", browser: { allow: [origin] } } });
    await using app = await (await allowing(other)).open(other.origin);
    await eventually(async () => await app.value("fetch('/mock').then((reply) => reply.text())") === "mocked");
    assert.match((await app.call("navigate", { url: `${other.origin}/mock` })).snapshot, /mocked/);

    await using tab = await (await allowing(allowed)).open(allowed.origin);
    for (const selector of ["#link", "#via"]) await tab.fails("click", { selector }, "APPROVAL_REQUIRED");
    assert.ok(!other.hits.includes("/act"));
  });

  await t.step("no window can be forced open to a site whose service worker would send its request", async () => {
    await using tab = await client.open(`${origin}/forcing`);
    await forceWindows(client, () => tab.call("navigate", { url: `${origin}/forcing` }).then(() => tab), other);
  });

  await t.step("a page from before that worker takes input once it has been loaded again", async () => {
    await using tab = early;
    assert.match((await tab.fails("click", { selector: "button" }, "POLICY_DENIED")).hint, /reload/);
    await tab.act("reload");
    assert.ok((await clickWith(tab, `link("${other.origin}", { target: "_blank" }).click()`)).popups[0].refused);
  });

  await t.step("a page that can open no window still signs in, takes chords and loads its frames", async () => {
    await using app = await signIn(`${provider.origin}/signin?app=${origin}`);
    await client.tab(app.popup.tabId).call("click", { selector: "button" });
    await eventually(() => app.value("got.at(-1)[0].code === 7"));
    assert.equal((await app.call("navigate", { url: `${origin}/notes` })).title, "Started");
    assert.equal((await app.act("press", { selector: "textarea", text: "a Shift+Enter" })).title, "Enter,13,true");
    assert.equal(await app.value("document.querySelector('textarea').value"), "a\n");
    await app.call("navigate", { url: `${origin}/frameset` });
    await app.call("click", { selector: "#beside" });
    assert.ok((await app.call("wait_for", { selector: "textarea" })).matched);
    assert.equal((await app.call("click", { selector: "#within" })).popups, undefined);
    assert.ok((await app.call("wait_for", { text: "Isolated" })).matched);
    assert.equal((await app.call("navigate", { url: `${origin}/isolated` })).snapshot, "text: Isolated");
  });

  await t.step("a page that a sealed one makes in memory takes input, and is sealed too", async () => {
    await using tab = await client.open(`${origin}/plain`);
    await clickWith(
      tab,
      `location = URL.createObjectURL(new Blob([${JSON.stringify(FORCING_PAGE)}], { type: "text/html" }))`,
    );
    assert.ok((await tab.call("wait_for", { selector: "#bin" })).matched);
    const { popups } = await clickWith(tab, `link("${other.origin}/memory", { target: "_blank" }).click()`);
    assert.ok(popups[0].refused);
    await tab.call("navigate", { url: `${origin}/plain` });
    assert.ok(!other.hits.includes("/memory"));
  });

  await pdfsFromMemory("a sealed page");
});
