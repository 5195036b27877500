import assert from "node:assert/strict";
import { EXTENSION_ID } from "../../extension/manifest.ts";
import { eventually, pidsWith } from "../support/machine.ts";
import { browse, browserMachine, site } from "./harness.ts";
import { forceWindows, FORCING_PAGE, siteWithWorker } from "./windows.ts";

function start(machine, argv, options) {
  const child = machine.spawn(argv, { stdout: "null", stderr: "null", ...options });
  machine.defer(async () => (await Promise.allSettled([Promise.try(() => child.kill())]), await child.status));
  return child;
}

async function startDesktop(machine) {
  const display = start(machine, ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"], {
    stdout: "piped",
  });
  const reader = display.stdout.pipeThrough(new TextDecoderStream()).getReader();
  machine.env.DISPLAY = `:${(await reader.read()).value.trim()}`;
  start(machine, ["openbox"]);
}

/** A second extension. It puts a frame in some pages, and is the test's own way to Chrome's API. */
function bystander(machine) {
  machine.write("~/other/frame.html", "frame");
  machine.write("~/other/worker.js", "setInterval(chrome.runtime.getPlatformInfo, 5000)");
  machine.write(
    "~/other/inject.js",
    `setTimeout(() => document.body.append(Object.assign(document.createElement("iframe"), { src: chrome.runtime.getURL("frame.html") })))`,
  );
  machine.write(
    "~/other/manifest.json",
    JSON.stringify({
      manifest_version: 3,
      name: "Other",
      version: "1",
      permissions: ["tabs"],
      background: { service_worker: "worker.js" },
      content_scripts: [{ matches: ["http://127.0.0.1/injected"], js: ["inject.js"] }],
      web_accessible_resources: [{ resources: ["frame.html"], matches: ["<all_urls>"] }],
    }),
  );
  return machine.path("~/other");
}

/** One DevTools command, over the debugging port of the browser that the test started. */
async function command(address, method, params) {
  const socket = new WebSocket(address);
  await new Promise((resolve) => socket.onopen = resolve);
  socket.send(JSON.stringify({ id: 1, method, params }));
  const data = await new Promise((resolve) => socket.onmessage = ({ data }) => JSON.parse(data).id && resolve(data));
  socket.close();
  return JSON.parse(data).result;
}

Deno.test("in the user's own browser, on a desktop", async (t) => {
  await using machine = browserMachine();
  await startDesktop(machine);
  const closed = site(machine, {});
  const { origin, hits } = site(machine, {
    "/links": `<button onclick="window.open('${closed.origin}')">Away</button>`,
    "/notes": "<title>Notes</title><textarea autofocus oninput='document.title = this.value'></textarea>",
    "/forcing": FORCING_PAGE,
    "/pick": `<input id="file" type="file" hidden><button onclick="file.click()">Pick</button>`,
    "/injected": "<button>Blocked</button>",
    "/work": `<input id="name"><button id="count" onclick="this.textContent++; onbeforeunload = () => true">0</button>
      <button id="ask" onclick="confirm('Sure?')">Ask</button> <a id="blank" href="/work" target="_blank">New</a>
      <button id="popup" onclick="window.open('/work', 'popup', 'width=300'); window.focus()">Popup</button> <a id="get" href="/file">Get</a>`,
    "/file": () => new Response("file", { headers: { "content-disposition": "attachment; filename=file.txt" } }),
  });

  const profiles = machine.path(
    Deno.build.os === "darwin" ? "~/Library/Application Support/Chromium" : "~/.config/chromium",
  );
  machine.write(
    `${profiles}/Local State`,
    JSON.stringify({ profile: { info_cache: { Default: { name: "Work" }, Private: { name: "Home" } } } }),
  );
  machine.write(`${profiles}/Private/Preferences`, "{}");
  assert.match(
    (await machine.cli(["setup", "chrome", "--profile", "Play"])).stderr,
    /No browser profile is called Play[^]*Work/,
  );
  assert.match((await machine.cli(["setup", "chrome", "--profile", "Work"])).stderr, /Load unpacked/);
  const client = await browse(machine, { policy: "full" });
  assert.equal((await client.fails("chrome_open", { url: origin })).code, "CHROME_EXTENSION_OFFLINE");

  machine.defer(() => eventually(async () => (await pidsWith(profiles)).length === 0));
  start(machine, [
    ...[
      "chromium",
      `--user-data-dir=${profiles}`,
      "--profile-directory=Default",
      "--remote-debugging-port=0",
      "--no-first-run",
    ],
    ...["--disable-background-networking", "--disable-component-update", "--password-store=basic", "--disable-gpu"],
    ...Deno.uid() === 0 ? ["--no-sandbox"] : [],
    `--load-extension=${machine.dataDir}/chrome/extension,${bystander(machine)}`,
    // Adding an extension that may have network rules breaks a load under way, and this flag adds it late.
    "about:blank",
  ]);
  const port = await eventually(() =>
    machine.exists(`${profiles}/DevToolsActivePort`) && parseInt(machine.read(`${profiles}/DevToolsActivePort`))
  );
  const worker = (ours) =>
    eventually(async () =>
      (await (await fetch(`http://127.0.0.1:${port}/json`)).json()).find(({ url }) =>
        url.endsWith("/worker.js") && url.includes(EXTENSION_ID) === ours
      )
    );
  const asUser = async (expression) =>
    (await command((await worker(false)).webSocketDebuggerUrl, "Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    })).result.value;
  await worker(true);
  await eventually(() => asUser(`chrome.tabs.query({}).then(([tab]) => tab?.status == "complete")`));
  await asUser(`chrome.tabs.create({ url: "${origin}/notes" })`);
  await eventually(async () => (await client.call("chrome_tabs")).tabs[0]?.title === "Notes");

  async function everything(name) {
    await using tab = await client.open(`${origin}/work`);
    await tab.call("fill", { selector: "#name", value: "agent" });
    await tab.act("type", { selector: "#name", text: "more" });
    await tab.act("right_click", { selector: "#name" });
    const pictures = new Set();
    for (let count = 1; count <= 4; count++) {
      assert.match((await tab.call("click", { selector: "#count" })).changes, new RegExp(`"${count}"`));
      pictures.add((await client.raw("chrome_screenshot", { tab_id: tab.id })).content[1].data);
    }
    assert.equal(pictures.size, 4);
    for (const selector of ["#blank", "#popup"]) {
      await client.tab((await tab.call("click", { selector })).popups[0].tabId).call("close");
    }
    assert.ok((await tab.call("click", { selector: "#ask" })).dialog);
    await tab.act("dismiss");
    await tab.act("download", { selector: "#get", paths: [name] });
    await tab.call("navigate", { url: `${origin}/work?again` });
  }

  for (const place of ["another tab", "another window"]) {
    await t.step(`the user types in ${place} and loses neither the focus nor a key`, async () => {
      if (place === "another window") await asUser(`chrome.windows.create({ url: "${origin}/notes" })`);
      const front = () => machine.run(["xdotool", "getactivewindow", "getwindowname"]).then(({ stdout }) => stdout);
      await eventually(async () => (await front()).startsWith("Notes"));
      // A new window has its title before its field takes keys.
      await eventually(async () => (await machine.run(["xdotool", "type", "x"]), (await front()).startsWith("x")));
      await asUser(
        `self.moves = []; for (const event of [chrome.tabs.onActivated, chrome.windows.onFocusChanged]) event.addListener((to) => moves.push(to))`,
      );
      let [typed, working] = ["", true];
      const work = everything(place).finally(() => working = false);
      work.catch(() => {});
      for (; working; typed += "ab") await machine.run(["xdotool", "type", "--delay", "100", "ab"]);
      await work;
      assert.deepEqual(await asUser("moves"), []);
      await eventually(
        async () => (await front()).replace(/^x+/, "").startsWith(`${typed} `),
        `the title ${typed}`,
        3000,
      );
    });
  }

  await t.step("the user's own tab can be read, and is not closed while in front", async () => {
    const tab = client.tab((await client.call("chrome_tabs", { url_contains: "/notes" })).tabs[0].tabId);
    assert.match(await tab.text(), /textbox.*abab/);
    await tab.fails("close", {}, "CHROME_ACTIVE_TAB_REFUSED");
    assert.deepEqual([...Deno.readDirSync(`${profiles}/Private`)].map(({ name }) => name), ["Preferences"]);
  });

  await t.step("Handrail's own pages are closed when the user opened them, too", async () => {
    const own = site(machine, {
      "/": () => new Response("untitled", { headers: { "x-handrail-surface": "console" } }),
    });
    await client.tab(await userOpens(own.origin)).fails("snapshot", {}, "POLICY_DENIED");
  });

  const narrow = await browse(machine, { policy: { extends: "workspace", browser: { allow: [origin] } } });
  async function userOpens(url) {
    const id = await asUser(`chrome.tabs.create({ url: "${url}", active: false }).then(({ id }) => id)`);
    await eventually(() => asUser(`chrome.tabs.get(${id}).then(({ status }) => status == "complete")`));
    return id;
  }

  await t.step("a popup from the user's own tab keeps to the policy, and their own new tabs still load", async () => {
    async function load(path) {
      const id = await asUser(`chrome.tabs.create({ url: "${origin}${path}", active: false }).then(({ id }) => id)`);
      await eventually(() => hits.includes(path));
      await eventually(() => asUser(`chrome.tabs.get(${id}).then(({ status }) => status == "complete")`));
      return narrow.tab(id);
    }
    const tab = await load("/links");
    const { popups } = await tab.call("click", { selector: "button" });
    assert.ok(
      (popups ?? await eventually(async () => (await tab.act("hover", { selector: "button" })).popups))[0].refused,
    );
    await load("/meanwhile");
    assert.deepEqual([closed.hits, hits.filter((path) => path === "/meanwhile").length], [[], 1]);
  });

  await t.step(
    "no window reaches a site's service worker or takes the focus, and the user's tab keeps it",
    async () => {
      const other = siteWithWorker(machine);
      const theirs = await userOpens(other.origin);
      await other.registered();
      const own = narrow.tab(await userOpens(`${origin}/forcing`));
      await asUser("moves.length = 0");
      await using leased = await narrow.open(`${origin}/forcing`);
      for (const tab of [leased, own]) {
        await forceWindows(narrow, () => tab.call("navigate", { url: `${origin}/forcing` }).then(() => tab), other);
      }
      assert.deepEqual(await asUser("moves"), []);
      await asUser(`chrome.tabs.update(${theirs}, { url: "${other.origin}/passed" })`);
      await eventually(() => other.hits.includes("/passed"));
      assert.equal(await client.tab(theirs).value("fetch('/mock').then((reply) => reply.text())"), "mocked");
    },
  );

  await t.step("the user's own tab takes an upload, under a site list by its file input", async () => {
    const id = await userOpens(`${origin}/pick`);
    const paths = [machine.write("one.txt", "one")];
    await narrow.tab(id).fails("act", { action: "upload", selector: "button", paths }, "CHROME_ELEMENT_NOT_FILLABLE");
    assert.deepEqual((await narrow.tab(id).act("upload", { selector: "#file", paths })).uploaded, ["one.txt"]);
    assert.deepEqual((await client.tab(id).act("upload", { selector: "button", paths })).uploaded, ["one.txt"]);
  });

  await t.step("a tab outlives the extension's worker, and a sealed one still takes input", async () => {
    await using tab = await client.open(`${origin}/work`);
    await using sealed = await narrow.open(`${origin}/work`);
    await sealed.call("navigate", { url: `${origin}/notes` });
    await sealed.act("back");
    const hosts = () => pidsWith(`${machine.dataDir}/chrome/host/host.js`);
    const [before] = await hosts();
    await (await fetch(`http://127.0.0.1:${port}/json/close/${(await worker(true)).id}`)).text();
    await eventually(async () => !(await hosts()).includes(before));
    assert.match((await tab.call("click", { selector: "#count" })).snapshot, /button "1"/);
    assert.match((await sealed.call("click", { selector: "#count" })).snapshot, /button "1"/);
    assert.deepEqual((await client.call("chrome_workspace_status")).leasedTabIds, [tab.id, sealed.id]);
  });

  await t.step("a discarded tab is named, and can be loaded again", async () => {
    await using tab = await client.open(`${origin}/work`);
    assert.ok(await asUser(`chrome.tabs.discard(${tab.id}).then(({ discarded }) => discarded)`));
    await tab.fails("snapshot", {}, "CHROME_TAB_DISCARDED");
    assert.match((await tab.call("navigate", { url: `${origin}/work` })).snapshot, /Popup/);
  });

  await t.step("another extension's frame is named as the cause, and the tab can go on elsewhere", async () => {
    await using tab = await client.open(`${origin}/work`);
    await client.raw("chrome_navigate", { tab_id: tab.id, url: `${origin}/injected` });
    const { content } = await eventually(async () => {
      const result = await client.raw("chrome_snapshot", { tab_id: tab.id });
      return result.isError && result;
    });
    assert.match(content[0].text, /Another extension.*CHROME_DEBUGGER_BLOCKED/);
    // With no debugger to guard it, the tab loads nothing.
    const id = await asUser(`chrome.tabs.query({ url: "${origin}/injected" }).then(([{ id }]) => id)`);
    await asUser(`chrome.tabs.update(${id}, { url: "${closed.origin}/" })`);
    await eventually(() => asUser(`chrome.tabs.get(${id}).then(({ url }) => url == "${closed.origin}/")`));
    assert.deepEqual(closed.hits, []);
    assert.match((await tab.call("navigate", { url: `${origin}/work` })).snapshot, /Popup/);
  });

  await t.step("the extension in a profile that is not the bound one is refused", async () => {
    await machine.cli(["setup", "chrome", "--profile", "Home"]);
    await (await fetch(`http://127.0.0.1:${port}/json/close/${(await worker(true)).id}`)).text();
    await eventually(() => machine.exists(`${machine.dataDir}/chrome/mismatch`));
    assert.equal((await client.fails("chrome_open", { url: origin })).code, "CHROME_PROFILE_MISMATCH");
  });
});

Deno.test("with a display, Handrail's own profile starts as a window and works behind its first tab", async () => {
  await using machine = browserMachine();
  await startDesktop(machine);
  const { origin } = site(machine, { "/": "<button onclick='this.append(1)'>Add</button>" });
  const client = await browse(machine, { policy: "full" });
  const tab = await client.open(origin);
  const { changes, active } = await tab.call("click", { ref: tab.ref("Add") });
  assert.deepEqual([/Add1/.test(changes), active], [true, false]);
  assert.equal((await client.call("bridge_status")).backgroundChrome.extension.headless, false);
  assert.equal((await client.call("chrome_workspace_setup", { pool_size: 6 })).poolSize, 6);
});
