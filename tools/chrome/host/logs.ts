import type { Protocol } from "devtools-protocol";
import type { CdpEvent } from "./cdp.ts";

const KEPT_ENTRIES = 500;
const ENTRY_CHARACTERS = 2000;
/** The requests whose answers an action's result waits for. */
const AWAITED = ["XHR", "Fetch", "Script"];

export interface Entry {
  /** Counts up across both logs. */
  serial: number;
  /** The page that it came from. */
  site: string;
  text: string;
  failed: boolean;
}

function show({ type, value, description, preview, subtype }: Protocol.Runtime.RemoteObject): string {
  if (type === "string") return value;
  if (!preview || (subtype && subtype !== "array")) return description ?? String(value);
  const parts = preview.properties.map(({ name, value }) => subtype ? value : `${name}: ${value}`).join(", ");
  return subtype ? `[${parts}]` : `{${parts}}`;
}

export function showException({ exception, text }: Protocol.Runtime.ExceptionDetails): string {
  return exception ? show(exception) : text;
}

/** A tab's latest console messages and requests. It keeps no headers or bodies, where credentials travel. */
export class Logs {
  readonly console: Entry[] = [];
  readonly network: Entry[] = [];
  readonly #open = new Map<string, Entry & { awaited: boolean }>();
  serial = 0;

  constructor(readonly mask: (text: string) => string) {}

  isAwaiting(since: number): boolean {
    return this.#open.values().some(({ awaited, serial }) => awaited && serial >= since);
  }

  #add(log: Entry[], site: string, text: string, failed = false): Entry {
    const entry = {
      serial: this.serial++,
      site,
      failed,
      text: this.mask(text).slice(0, ENTRY_CHARACTERS).toWellFormed(),
    };
    if (log.push(entry) > KEPT_ENTRIES) log.shift();
    return entry;
  }

  #answer(requestId: string, outcome: string | number, failed: boolean): void {
    const entry = this.#open.get(requestId);
    if (entry) Object.assign(entry, { text: `${entry.text} → ${outcome}`, failed: failed || entry.failed });
  }

  follow({ method, params }: CdpEvent, site: string): void {
    switch (method) {
      case "Runtime.consoleAPICalled":
        this.#add(this.console, site, `${params.type}: ${params.args.map(show).join(" ")}`, params.type === "error");
        break;
      case "Runtime.exceptionThrown":
        this.#add(this.console, site, `uncaught: ${showException(params.exceptionDetails)}`, true);
        break;
      case "Network.requestWillBeSent": {
        const { requestId, request, redirectResponse, type, documentURL } = params;
        if (redirectResponse) this.#answer(requestId, redirectResponse.status, false);
        if (!request.url.startsWith("http")) break;
        const entry = this.#add(
          this.network,
          documentURL.startsWith("http") ? documentURL : site,
          `${request.method} ${request.url}`,
        );
        this.#open.set(requestId, Object.assign(entry, { awaited: AWAITED.includes(type!) }));
        if (this.#open.size > KEPT_ENTRIES) this.#open.delete(this.#open.keys().next().value!);
        break;
      }
      case "Network.responseReceived":
        this.#answer(params.requestId, params.response.status, params.response.status >= 400);
        break;
      case "Network.loadingFailed":
        this.#answer(params.requestId, params.errorText, !params.canceled);
        this.#open.delete(params.requestId);
        break;
      case "Network.loadingFinished":
        this.#open.delete(params.requestId);
    }
  }
}
