import assert from "node:assert/strict";
import { eventually } from "../support/machine.ts";
import { site } from "./harness.ts";

/** A site whose service worker sends every load on, as most do. `registered` waits until its page has set that up. */
export function siteWithWorker(machine) {
  const worker = `onactivate = () => clients.claim();
    onfetch = (event) => event.respondWith(event.request.url.endsWith("/mock") ? new Response("mocked") : fetch(event.request))`;
  const served = site(machine, {
    "/": `<script>navigator.serviceWorker.register("/offline.js");
      navigator.serviceWorker.oncontrollerchange = () => fetch("/registered")</script>App`,
    "/offline.js": () => new Response(worker, { headers: { "content-type": "text/javascript" } }),
  });
  return { ...served, registered: () => eventually(() => served.hits.includes("/registered")) };
}

/** A page for `forceWindows`. What `hide` puts in a closed shadow root is out of sight of every listener. */
export const FORCING_PAGE = `<button id="go">Go</button><p id="bin">Bin</p><script>
  const make = (tag, fields, parent = document.body) => parent.appendChild(Object.assign(document.createElement(tag), fields));
  const hide = (tag, fields) => make(tag, fields, make("div").attachShadow({ mode: "closed" }));
  const link = (href, fields) => hide("a", { href, textContent: "Link", ...fields });
  const submitter = (action, fields) => make("button", {}, hide("form", { action, ...fields }));
  const click = (element, init, view = self) => view.EventTarget.prototype.dispatchEvent.call(element, new MouseEvent("click", init));
</script>`;

const ON_CLICK = {
  "document.open": `document.open(url, "_blank", "")`,
  "document.open with features": `document.open(url, "_blank", "noreferrer,width=300")`,
  "a blank window": `document.open("", "_blank", "").location = url`,
  "a timer": `setTimeout(() => document.open(url, "_blank", ""))`,
  "a new frame": `make("iframe").contentDocument.open(url, "_blank", "")`,
  "a hidden link": `link(url, { target: "_blank" }).click()`,
  "a base target": `make("base", { target: "_blank" }); link(url).click()`,
  "a hidden form": `submitter(url, { target: "_blank", method: "post" }).click()`,
  "a link with Shift": `click(link(url), { shiftKey: true })`,
  "a form with Control": `click(submitter(url), { ctrlKey: true, metaKey: true })`,
  "a form with the middle button": `click(submitter(url), { button: 1 })`,
  "a frame that is loading": `click(submitter(url), { shiftKey: true }, make("iframe", { src: "/" }).contentWindow)`,
  "a frame without scripts":
    `click(submitter(url), { shiftKey: true }, make("iframe", { sandbox: "allow-same-origin" }).contentWindow)`,
  "picture in picture": `documentPictureInPicture.requestWindow().then((view) => view.open(url))`,
};

const WAYS = [
  ...Object.entries(ON_CLICK).map(([way, script]) => [way, `go.onclick = () => { ${script} }`, "click"]),
  ["Shift+Enter on a link", `link(url).focus()`, "act", { action: "press", text: "Shift+Enter" }],
  ["Shift+Space on a button", `submitter(url).focus()`, "act", { action: "press", text: "Shift+Space" }],
  [
    "a dropped address",
    `go.draggable = true; go.ondragstart = ({ dataTransfer }) => dataTransfer.setData("text/uri-list", url)`,
    "act",
    { action: "drag", selector: "#go", to: "#bin" },
  ],
];

/** Has `FORCING_PAGE` try each way to open a real window at `closed`, in the tab that `load` gives for each. */
export async function forceWindows(client, load, closed) {
  for (const [way, script, tool, args = { selector: "#go" }] of WAYS) {
    const tab = await load();
    await tab.value(`{ const url = "${closed.origin}/forced/${encodeURIComponent(way)}"; ${script} } null`);
    const { isError, content } = await client.raw(`chrome_${tool}`, { tab_id: tab.id, ...args });
    // With no window to go to, some load in the tab itself, where the guard asks.
    if (isError) assert.match(content[0].text, /APPROVAL_REQUIRED/, way);
  }
  await load();
  assert.deepEqual(closed.hits.filter((path) => path.startsWith("/forced")).map(decodeURIComponent), []);
}
