/// <reference lib="dom" />
/**
 * Stand-ins for a popup and its opener. Chrome raises its window for every real popup, even one in a background tab,
 * so the two are separate tabs and the host carries what passes between them. The host judges origins, not this.
 */
import { type Handle, type Opening, POPUP_BINDING, POPUP_RECEIVER } from "../protocol.ts";
import type { Reach, WindowCall, WindowNews } from "../protocol.ts";
import { download } from "./download.ts";

interface Other {
  view: Window;
  /** Null while it shows another origin. */
  href: string | null;
  closed: boolean;
  name?: string;
}

const others = new Map<Handle, Other>();

function send(call: WindowCall): void {
  Reflect.get(globalThis, POPUP_BINDING)(JSON.stringify(call));
}

/** Sends a window to an address. Data that the page made has no address for another tab, so it becomes a download. */
export function handOver(url: string | URL, to?: Handle): void {
  const { href, protocol } = new URL(url, document.baseURI);
  if (protocol === "blob:") download(href);
  else if (href !== "about:blank") send({ to, go: href, name: others.get(to!)?.name });
}

function crossOrigin(): never {
  throw new DOMException("Blocked a frame from accessing a cross-origin frame.", "SecurityError");
}

/** A member of a window of the same origin. It can be called or assigned to, but gives nothing back. */
function member(to: Handle, path: string[]): object {
  return new Proxy(() => {}, {
    get: (_, name) =>
      name === Symbol.toPrimitive
        ? () => ""
        : typeof name === "string" && name !== "then" && name !== "toJSON"
        ? member(to, [...path, name])
        : undefined,
    set: (_, name, value) => (send({ to, reach: { path: [...path, String(name)], value } }), true),
    apply: (_, __, args) => send({ to, reach: { path, args } }),
  });
}

function standIn(to: Handle, href: string | null, name?: string): Other {
  const go = (url: string): void => handOver(url, to);
  const address = (): URL => new URL(other.href ?? crossOrigin());
  const location = new Proxy({}, {
    get(_, key): unknown {
      if (key === "assign" || key === "replace") return go;
      const url = address();
      if (key === "reload") return member(to, ["location", key]);
      return key === "toString" ? () => url.href : Reflect.get(url, key);
    },
    set: (_, key, value) => (go(key === "href" ? value : Object.assign(address(), { [key]: value }).href), true),
  });
  const open: Record<PropertyKey, unknown> = {
    __proto__: null,
    location,
    focus(): void {},
    blur(): void {},
    close(): void {
      other.closed ||= to !== "opener";
      send({ to, close: true });
    },
    postMessage(data: unknown, options: string | WindowPostMessageOptions = "/"): void {
      const targetOrigin = typeof options === "string" ? options : options.targetOrigin ?? "/";
      send({ to, post: { data, targetOrigin } });
    },
  };
  let blank: Document | undefined;
  const view = new Proxy({}, {
    get(_, key): unknown {
      if (key in open) return open[key];
      if (key === "closed") return other.closed;
      if (key === "opener") return to === "opener" ? null : self;
      if (typeof key === "symbol" || key === "then") return undefined;
      if (/^(window|self|top|parent|frames)$/.test(key)) return view;
      if (key === "length") return 0;
      const { href, origin } = address();
      if (key === "origin") return origin;
      if (key === "name") return name ?? "";
      // Pages write "Loading…" into a blank popup before they give it an address.
      if (key === "document" && href === "about:blank") return blank ??= document.implementation.createHTMLDocument();
      return Reflect.get(member(to, []), key);
    },
    set(_, key, value): boolean {
      if (key === "location") go(value);
      else if (key !== "opener" && address()) Reflect.set(member(to, []), key, value);
      return true;
    },
  }) as Window;
  const other: Other = { view, href, name, closed: false };
  others.set(to, other);
  return other;
}

export function openPopup(url: string | URL | undefined, name: string, features: string): Window | null {
  if (/\bno(opener|referrer)\b(?!\s*=\s*(no|0|false))/i.test(features)) return (url && handOver(url), null);
  const named = [...others].find(([, other]) => name !== "" && other.name === name && !other.closed);
  const handle = named?.[0] ?? Math.random();
  const { view } = named?.[1] ?? standIn(handle, "about:blank", name);
  if (url) handOver(url, handle);
  return view;
}

function follow({ path, args, value }: Reach): void {
  const owner = path.slice(0, -1).reduce<object>((owner, name) => Reflect.get(owner, name), self);
  if (args) Reflect.apply(Reflect.get(owner, path.at(-1)!), owner, args);
  else Reflect.set(owner, path.at(-1)!, value);
}

function receive({ from, go, message, reach, ...state }: WindowNews): void {
  const { view } = Object.assign(others.get(from) ?? standIn(from, null), state);
  if (go) location.assign(go);
  if (reach) follow(reach);
  if (message) dispatchEvent(Object.defineProperty(new MessageEvent("message", message), "source", { value: view }));
}

export function linkWindows(opening?: Opening): void {
  Reflect.defineProperty(self, POPUP_RECEIVER, { value: receive, configurable: true });
  if (!opening || self !== top) return;
  self.name ||= opening.name;
  self.opener = standIn("opener", URL.parse(opening.href)?.origin === self.origin ? opening.href : null).view;
  self.close = () => send({ close: true });
}
