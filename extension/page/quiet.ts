/// <reference lib="dom" />
/** Runs before the page's own scripts in a leased tab, and stops what would bring the tab or a window to the front. */
import { DEFERRED_BINDING, type Opening, PDF_TYPE } from "../protocol.ts";
import { download } from "./download.ts";
import { keepClicksPlain } from "./plain-clicks.ts";
import { handOver, linkWindows, openPopup } from "./windows.ts";

/** The host puts this around the script. */
declare const opening: Opening | undefined;

/** The nearest window that has a frame of this name. */
function holderOf(name: string): Window | undefined {
  const holds = (view: Window): boolean => {
    try {
      return Reflect.get(view, name)?.window !== undefined;
    } catch {
      // A window of another origin shows only its frames' names, and throws for any other.
      return false;
    }
  };
  return [self, parent, top!].find(holds);
}

function orBaseTarget(target: string): string {
  return target || (document.querySelector("base")?.target ?? "");
}

function opensWindow(target: string): boolean {
  const name = orBaseTarget(target);
  return name !== "" && !/^_(self|parent|top)$/i.test(name) && name !== self.name && !holderOf(name);
}

keepClicksPlain();
const { open: openWindow, setTimeout: later } = self;
self.open = (url, target, features) => {
  if (!opensWindow(target || "_blank")) return openWindow(url, target, features);
  return openPopup(url, /^_blank$/i.test(target ?? "") ? "" : target ?? "", features ?? "");
};
Document.prototype.open = new Proxy(Document.prototype.open, {
  apply: (open, owner, args) => args.length > 2 ? self.open(...args) : Reflect.apply(open, owner, args),
});
const setDomain = Object.getOwnPropertyDescriptor(Document.prototype, "domain")!.set!;
Object.defineProperty(Document.prototype, "domain", {
  set(domain: string): void {
    try {
      setDomain.call(this, domain);
    } catch {
      // A sealed page may not set it. Most pages do not need it, and would stop at the error.
    }
  },
});
linkWindows(opening);
self.print = () => {};

// A sealed page that went to a PDF of its own making would give way to an error, and the data would go with it.
const pdfs = new Set<string>();
URL.createObjectURL = new Proxy(URL.createObjectURL, {
  apply(create, _, [data]): string {
    const url = create(data);
    if (PDF_TYPE.test(data.type)) pdfs.add(url);
    return url;
  },
});
self.navigation?.addEventListener("navigate", (event) => {
  const [url] = event.destination.url.split("#");
  if (!pdfs.has(url) || event.downloadRequest !== null) return;
  event.preventDefault();
  download(url);
});

// Waiting for queued tasks means waiting for the page to be drawn, so the host does so only when there may be some.
for (const name of ["setTimeout", "requestAnimationFrame"]) {
  const apply = (schedule: () => number, owner: unknown, args: unknown[]): number => {
    if (self.event instanceof UIEvent || /^(change|submit)$/.test(self.event?.type ?? "")) {
      Reflect.get(globalThis, DEFERRED_BINDING)?.("");
    }
    return Reflect.apply(schedule, owner, args);
  };
  Reflect.set(self, name, new Proxy(Reflect.get(self, name), { apply }));
}

/** Runs `listener` after the page's own, unless they cancelled the event. */
function last<Name extends keyof WindowEventMap>(name: Name, listener: (event: WindowEventMap[Name]) => void): void {
  self.addEventListener(name, (event) => {
    const done = new AbortController();
    const path = event.composedPath();
    const look = (seen: Event): void => {
      if (seen !== event || !(event.cancelBubble || event.currentTarget === self)) return;
      done.abort();
      if (!event.defaultPrevented) listener(event);
    };
    for (const node of path) node.addEventListener(name, look, { signal: done.signal });
    later(() => done.abort());
  }, true);
}

function followLink(event: Event): void {
  const link = event.composedPath().find((node) =>
    node instanceof HTMLAnchorElement || node instanceof HTMLAreaElement
  );
  if (!link?.href) return;
  // In a sealed page a frame may not load the one beside it, but their parent may.
  const target = orBaseTarget(link.target);
  if (self.frameElement && holderOf(target) === parent && !link.hasAttribute("download")) {
    event.preventDefault();
    return void parent.open(link.href, target);
  }
  if (!opensWindow(target)) return;
  if (link.hasAttribute("download")) return void (link.target = "_self");
  event.preventDefault();
  handOver(link.href);
}

last("click", followLink);

/** A form's data cannot be handed over, so its answer comes in this tab. */
function retarget(element: unknown, attribute: string): void {
  if (element instanceof Element && opensWindow(element.getAttribute(attribute) ?? "")) {
    element.setAttribute(attribute, "_self");
  }
}

last("submit", ({ target, submitter }) => {
  retarget(target, "target");
  retarget(submitter, "formtarget");
});
HTMLFormElement.prototype.submit = new Proxy(HTMLFormElement.prototype.submit, {
  apply: (submit, form) => (retarget(form, "target"), submit.call(form)),
});
// A link that is not in the document sends its click to no listener on the window.
HTMLElement.prototype.click = new Proxy(HTMLElement.prototype.click, {
  apply(click, element): void {
    if (!element.isConnected) element.addEventListener("click", followLink, { once: true });
    click.call(element);
  },
});
last("contextmenu", (event) => event.preventDefault());
self.addEventListener("beforeunload", (event) => event.stopImmediatePropagation(), true);
