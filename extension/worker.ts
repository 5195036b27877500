/** Relays Chrome's API to the native host. It holds no logic, so that an update seldom needs the extension reloaded. */
import { chrome, type ChromeEvent, type Port } from "./chrome-api.ts";
import { type Greeting, HOST_NAME, NEW_TABS_RULE, PROTOCOL, type RelayCall, SEAL_RULE } from "./protocol.ts";

const EVENTS = [
  "debugger.onEvent",
  "debugger.onDetach",
  "tabs.onActivated",
  "tabs.onCreated",
  "tabs.onRemoved",
  "tabs.onReplaced",
  "webNavigation.onCreatedNavigationTarget",
  "webNavigation.onErrorOccurred",
];
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 10_000;

let host: Port | undefined;
let retryMs = FIRST_RETRY_MS;

function member(path: string[]): unknown {
  return path.reduce<unknown>((owner, name) => Reflect.get(owner as object, name), chrome);
}

async function answer(port: Port, { id, path, args }: RelayCall): Promise<void> {
  try {
    const names = path.split(".");
    const result = await Reflect.apply(member(names) as () => unknown, member(names.slice(0, -1)), args);
    if (port === host) port.postMessage({ id, result });
  } catch (thrown) {
    if (port === host) port.postMessage({ id, error: (thrown as Error).message });
  }
}

function connect(): void {
  if (host) return;
  // The host that would have lifted these for the user has gone.
  void chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds: [NEW_TABS_RULE, SEAL_RULE] });
  const port = host = chrome.runtime.connectNative(HOST_NAME);
  let pieces = "";
  port.onMessage.addListener((message) => {
    retryMs = FIRST_RETRY_MS;
    if (!("piece" in message)) return void answer(port, message);
    pieces += message.piece;
    if (!message.last) return;
    void answer(port, JSON.parse(pieces));
    pieces = "";
  });
  port.onDisconnect.addListener(() => {
    console.info("The native host has gone:", chrome.runtime.lastError?.message);
    host = undefined;
    setTimeout(connect, retryMs);
    retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
  });
  const { version } = chrome.runtime.getManifest();
  const greeting: Greeting = { protocol: PROTOCOL, version, userAgent: navigator.userAgent };
  port.postMessage({ event: "greeting", args: [greeting] });
}

async function startWatch(): Promise<void> {
  await chrome.alarms.create("reconnect", { periodInMinutes: 0.5 });
  if (await chrome.offscreen.hasDocument()) return;
  const justification = "Wakes the service worker when Chrome stops it";
  await chrome.offscreen.createDocument({ url: "watch.html", reasons: ["WORKERS"], justification });
}

for (const event of EVENTS) {
  (member(event.split(".")) as ChromeEvent).addListener((...args) => host?.postMessage({ event, args }));
}
for (const wake of [chrome.runtime.onStartup, chrome.runtime.onConnect, chrome.alarms.onAlarm]) {
  wake.addListener(connect);
}
connect();
void startWatch();
