import assert from "node:assert/strict";
import { call, ManualClient } from "../remote/by-hand.ts";
import { PublishedMachine } from "../remote/machine.ts";
import { connect, serve } from "../support/session.ts";
import { browse, browserMachine, endBrowser, site } from "./harness.ts";

Deno.test("the policy in the browser", async (t) => {
  await using machine = browserMachine();
  const closed = site(machine, { "/": "<title>Closed</title>classified" });
  const own = site(machine, {
    "/": () => new Response("approve all", { headers: { "x-handrail-surface": "console" } }),
    "/titled": "<title>Handrail Console</title>approve all",
  });
  const { origin } = site(machine, {
    "/": "<title>Open</title><input id='pin'>",
    "/away": () => Response.redirect(closed.origin),
    "/links":
      `<a id="link" href="${closed.origin}">Link</a> <a id="blank" target="_blank" href="${closed.origin}">Blank</a>
      <button id="script" onclick="window.open('${closed.origin}')">Script</button> <a id="near" target="_blank" href="/">Near</a>
      <iframe src="${closed.origin}"></iframe><iframe src="${own.origin}"></iframe>`,
    "/files": `<input id="file" type="file" multiple onchange="Promise.all([...this.files].map((file) => file.text()))
        .then((texts) => document.body.append('got ' + texts + ' as ' + this.files[0].type))" hidden>
      <button id="pick" onclick="file.click()">Pick</button> <a id="get" href="/report">Get</a> <a id="new" target="_blank" href="/report">New</a>
      <button id="make" onclick="Object.assign(document.createElement('a'),
        { href: self.URL.createObjectURL(new Blob(['made'])), download: 'made.txt' }).click()">Make</button>`,
    "/report": () => new Response("a,b", { headers: { "content-disposition": 'attachment; filename="report.csv"' } }),
  });
  const policy = {
    extends: "workspace",
    browser: { allow: [origin, own.origin] },
    secrets: { pin: { sites: [origin] }, other: { sites: [closed.origin] } },
  };
  const client = await browse(machine, { policy, env: { HANDRAIL_ADVANCED_BROWSER: "1" } });
  const full = await browse(machine, { policy: "full", env: { HANDRAIL_ADVANCED_BROWSER: "1" } });
  const code = async (session, name, args) => (await session.fails(name, args)).code;

  await t.step("no redirect, link, frame or popup reaches a site that is not allowed", async () => {
    for (const url of [closed.origin, `${origin}/away`]) {
      assert.equal(await code(client, "chrome_open", { url }), "APPROVAL_REQUIRED");
    }
    assert.equal(await code(client, "chrome_open", { url: `file://${machine.write("a.html", "a")}` }), "POLICY_DENIED");
    await using tab = await client.open(`${origin}/links`);
    assert.deepEqual(tab.opened.blocked.sort(), [closed.origin, own.origin].sort());
    await tab.fails("click", { selector: "#link" }, "APPROVAL_REQUIRED");
    assert.equal((await client.fails("chrome_click", { tab_id: tab.id, selector: "#link" })).acted, true);
    for (const selector of ["#blank", "#script"]) assert.ok((await tab.call("click", { selector })).popups[0].refused);
    await using popup = client.tab((await tab.call("click", { selector: "#near" })).popups[0].tabId);
    assert.equal((await popup.call("snapshot")).title, "Open");
    assert.deepEqual(closed.hits, []);
  });

  await t.step("an approval lets a redirect go on", async () => {
    const { approvalId } = await client.fails("chrome_open", { url: `${origin}/away` });
    await machine.cli(["approve", approvalId]);
    await using tab = await client.open(`${origin}/away`);
    assert.equal(tab.opened.title, "Closed");
  });

  await t.step("a tab on another site is neither listed nor read", async () => {
    await using tab = await full.open(closed.origin);
    assert.equal((await full.call("chrome_tabs", { title_contains: "CLOSED" })).count, 1);
    assert.equal((await client.call("chrome_tabs")).count, 0);
    for (const name of ["snapshot", "screenshot", "logs"]) {
      await client.tab(tab.id).fails(name, {}, "APPROVAL_REQUIRED");
    }
  });

  await t.step("Handrail's own pages are closed under every policy", async () => {
    const { url } = await serve(machine);
    for (
      const page of [
        own.origin,
        `${own.origin}/titled`,
        new URL("/approvals/none", url).href,
        new URL("/healthz", url).href,
      ]
    ) {
      assert.match((await full.fails("chrome_open", { url: page })).error, /Handrail's own pages/);
    }
  });

  await t.step("a named secret fills a field on its own site, and cannot be read back", async () => {
    for (const name of ["pin", "other"]) await machine.cli(["secret", "set", name], { input: `${name}-8675309` });
    await using tab = await client.open(origin);
    await tab.fails("fill", { selector: "#pin", value: "{{secret.other}}" }, "POLICY_DENIED");
    await tab.value("pin.oninput = () => document.title = pin.value == 'pin-' + 8675309");
    const filled = await tab.call("fill", { selector: "#pin", value: "{{secret.pin}}" });
    assert.equal(filled.title, "true");
    assert.doesNotMatch(JSON.stringify(filled), /8675309/);
    await tab.fails("eval", { expression: "pin.value.length" }, "POLICY_DENIED");
  });

  await t.step("uploads and downloads keep to the rules for files", async () => {
    await using tab = await client.open(`${origin}/files`);
    const paths = [machine.write("one.txt", "one"), machine.write("two.txt", "two")];
    await tab.act("upload", { selector: "#pick", paths });
    assert.ok((await tab.call("wait_for", { text: "got one,two as text/plain" })).matched);
    assert.deepEqual((await tab.act("upload", { selector: "#file", paths: ["two.txt"] })).uploaded, ["two.txt"]);
    Deno.symlinkSync(machine.write("~/.ssh/id_test", "stand-in"), machine.path("link.txt"));
    await tab.fails("act", { action: "upload", selector: "#file", paths: ["link.txt"] }, "POLICY_DENIED");

    assert.equal(machine.read((await tab.act("download", { selector: "#get" })).path), "a,b");
    await tab.fails("act", { action: "download", selector: "#get" }, "EEXIST");
    await tab.fails("act", { action: "download", paths: ["~/report.csv"] }, "APPROVAL_REQUIRED");
    await tab.act("download", { selector: "#new", paths: ["again.csv"] });
    await tab.call("click", { selector: "#make" });
    await tab.act("download", { paths: ["out/made.txt"] });
    assert.deepEqual([machine.read("again.csv"), machine.read("out/made.txt")], ["a,b", "made"]);
    assert.deepEqual([...Deno.readDirSync(`${machine.dataDir}/chrome/downloads`)], []);
  });

  await t.step("commands that would raise the browser are pointed to the tools", async () => {
    const explain = async (command) =>
      (await machine.cli(["policy", "explain", "shell_exec", JSON.stringify({ command })])).stdout;
    const raising = [
      `open ${origin}`,
      `env xdg-open ${origin}`,
      'open -a "Google Chrome"',
      `chromium ${origin}`,
      `osascript -e 'tell app "Google Chrome" to reload'`,
    ];
    for (const command of raising) assert.match(await explain(command), /in front of the user/, command);
    for (const command of ["open notes.txt", "chromium --version", `echo open ${origin}`]) {
      assert.doesNotMatch(await explain(command), /in front/, command);
    }
    assert.equal(
      await code(client, "shell_exec", { command: `false && open ${origin}` }),
      "CHROME_BACKGROUND_REQUIRED",
    );
  });

  await t.step("raw DevTools access is opt-in, and refused under a site list or Strict", async () => {
    const evaluate = { method: "Runtime.evaluate", params: { expression: "console.log('hi'), document.title" } };
    const strict = await connect(machine, {
      policy: "full",
      args: ["--strict"],
      env: { HANDRAIL_ADVANCED_BROWSER: "1" },
    });
    for (const session of [client, strict]) {
      assert.equal(await code(session, "browser_cdp_call", evaluate), "ADVANCED_BROWSER_STRICT_BLOCKED");
    }
    assert.equal(await code(strict, "chrome_open", { url: origin }), "APPROVAL_REQUIRED");
    await machine.cli(["grant", "site", origin]);
    const { grants } = (await strict.call("chrome_tabs"))._background;
    assert.ok(grants.some(({ allowedUrlPatterns }) => allowedUrlPatterns.includes(origin)), JSON.stringify(grants));
    const plain = await connect(machine, { policy: "full" });
    assert.equal(await code(plain, "browser_cdp_call", evaluate), "ADVANCED_BROWSER_DISABLED");
    const { tools } = await plain.client.listTools();
    assert.deepEqual(tools.filter(({ name }) => name.startsWith("browser_cdp")), []);

    await using tab = await full.open(origin);
    const [{ targetId }] = (await full.call("browser_cdp_call", { method: "Target.getTargets" })).result.targetInfos;
    assert.equal(
      (await full.call("browser_cdp_session", { action: "set", target_id: targetId })).session_id,
      String(tab.id),
    );
    assert.equal((await full.call("browser_cdp_call", evaluate)).result.result.value, "Open");
    assert.match(JSON.stringify(await full.call("browser_cdp_events")), /consoleAPICalled/);
    assert.equal(await code(full, "browser_cdp_call", { method: "Page.nothing" }), "ADVANCED_BROWSER_CDP_ERROR");
    assert.equal(await code(full, "browser_cdp_call", { method: "Fetch.disable" }), "POLICY_DENIED");
    assert.equal((await full.call("browser_cdp_status")).enabled, true);
  });
});

Deno.test("a tab is its client's own, and files need their own scope", async () => {
  await using machine = new PublishedMachine();
  machine.defer(() => endBrowser(machine));
  const { origin } = site(machine, { "/": "<input type='file'>" });
  await machine.serve("--policy", "full", "--results", "json");
  const { access_token } = await (await ManualClient.register(machine)).signIn({ scope: "browser" });
  const remote = async (name, args) => JSON.stringify(await call(machine, access_token, name, args));
  const tab = await (await browse(machine, { policy: "full" })).open(origin);
  assert.match(await remote("chrome_snapshot", { tab_id: tab.id }), /belongs to another client/);
  assert.match(await remote("chrome_close", { tab_id: tab.id }), /belongs to another client/);
  assert.doesNotMatch(await remote("chrome_tabs", {}), new RegExp(String(tab.id)));
  const tab_id = Number((await remote("chrome_open", { url: origin })).match(/tabId\W+(\d+)/)[1]);
  assert.match(
    await remote("chrome_act", { tab_id, action: "upload", selector: "input", paths: ["note.txt"] }),
    /scope/,
  );
});
