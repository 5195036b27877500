/// <reference lib="dom" />
/** The page script's entry. The host calls `handrail(method, params)`, and passes elements to its two members. */
import { isOwnPage, OWN_PAGE, type PageApi, type PageFault, SURFACE_HEADER, type Target } from "../protocol.ts";
import { imitateKey, withhold } from "./activation.ts";
import {
  activeElement,
  concealed,
  Fault,
  find,
  frameNumbers,
  isVisible,
  numbering,
  parentOf,
  roots,
  squeeze,
} from "./elements.ts";
import { attach, enter, focus, submit, verify } from "./fields.ts";
import { inventory } from "./inventory.ts";
import { keep, outline } from "./outline.ts";
import { endGuard, pointOn, startGuard, through } from "./pointer.ts";

const ORIGIN_MS = 3000;

let subject: Element;
let foreignOrigin: Promise<boolean> | undefined;
let holdsNamedSecret = false;

function choose(target: Target): { tag: string; type?: string } {
  keep(subject = find(target));
  return { tag: subject.localName, type: subject instanceof HTMLInputElement ? subject.type : undefined };
}

function isNamed({ ref, selector }: Target): boolean {
  return (ref ?? selector) !== undefined;
}

/** What scrolls around an element. With none given, an app whose page is fixed scrolls in its middle. */
function scroller(from: Element | null): Element {
  const page = document.scrollingElement ?? document.documentElement;
  if (!from && page.scrollHeight > innerHeight) return page;
  for (let at = from ?? document.elementFromPoint(innerWidth / 2, innerHeight / 2); at; at = parentOf(at)) {
    const overflows = at.scrollHeight > at.clientHeight || at.scrollWidth > at.clientWidth;
    if (overflows && /auto|scroll/.test(getComputedStyle(at).overflow) && at !== document.body) return at;
  }
  return page;
}

function visibleText(): string {
  const tops = [...roots()].flatMap((root) => [...root.children]).filter(isVisible);
  return squeeze(tops.map((element) => (element as HTMLElement).innerText).join(" "), Infinity);
}

const api: PageApi = {
  ping() {},
  async checkOrigin() {
    const options = {
      method: "HEAD",
      redirect: "manual",
      credentials: "omit",
      signal: AbortSignal.timeout(ORIGIN_MS),
    } as const;
    // Handrail's servers answer at once, so silence or a failure means another's.
    foreignOrigin ??= fetch(`${location.origin}/`, options).then(
      ({ headers }) => !headers.has(SURFACE_HEADER),
      () => true,
    );
    if (!await foreignOrigin) throw new Fault("POLICY_DENIED", OWN_PAGE);
  },
  async flush() {
    // No timer fires in a document that is sandboxed against scripts.
    if (!matchMedia("(scripting: none)").matches) await new Promise((resolve) => setTimeout(() => setTimeout(resolve)));
  },
  outline({ extent, prefix, nextRef }) {
    Object.assign(numbering, { prefix, next: nextRef });
    return { lines: outline(extent), nextRef: numbering.next, title: document.title };
  },
  inventory,
  choose,
  aim(params) {
    const kind = choose(params);
    const point = pointOn(subject);
    if (params.guard) startGuard(subject);
    return { ...kind, ...point };
  },
  through,
  landed: endGuard,
  withhold,
  imitateKey,
  focus: (target) => (choose(target), focus(subject)),
  focusedFrame: () => frameNumbers.get(activeElement()!),
  enter(params) {
    choose(params);
    holdsNamedSecret ||= params.secret;
    return enter(subject, params);
  },
  async enterPlain({ fields, slot }) {
    const passwords: boolean[] = [];
    try {
      for (const { value, ...target } of fields) {
        if (choose(target).tag !== "input" || !subject.matches(":read-write") || value === "") break;
        passwords.push(enter(subject, { value, secret: false, slot: slot + passwords.length }).password);
        // A framework updates the page in a microtask.
        await Promise.resolve();
      }
    } catch (thrown) {
      // The host gives that field to `enter`, and waits for it or reports the fault.
      if (!(thrown instanceof Fault)) throw thrown;
    }
    return passwords;
  },
  verify,
  submit: () => submit(subject),
  scroll({ dx, dy, ...target }) {
    const element = isNamed(target) ? find(target) : null;
    const area = scroller(element);
    if (element && dx === undefined && dy === undefined) {
      element.scrollIntoView({ block: "center", behavior: "instant" });
    } else {area.scrollBy({
        left: dx,
        top: dy ?? (dx === undefined ? 0.9 * area.clientHeight : 0),
        behavior: "instant",
      });}
    return { x: Math.round(area.scrollLeft), y: Math.round(area.scrollTop) };
  },
  box(target) {
    choose(target);
    subject.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const { x, y, width, height } = subject.getBoundingClientRect();
    if (width > 0 && height > 0) return { x, y, width, height };
    throw new Fault("CHROME_ELEMENT_NOT_READY", "The element is not visible", true);
  },
  attach: (params) => attach(subject, params),
  shows({ text, ...target }) {
    const wanted = squeeze(text, Infinity);
    if (!isNamed(target)) return visibleText().includes(wanted);
    try {
      const element = find(target);
      return isVisible(element) && squeeze((element as HTMLElement).innerText, Infinity).includes(wanted);
    } catch (thrown) {
      if ((thrown as Fault).code === "INVALID_ARGUMENT") throw thrown;
      return false;
    }
  },
  secrets() {
    const fields = [...roots()].flatMap((root) => [...root.querySelectorAll("input")]);
    const passwords = fields.filter((field) => field.type === "password" || concealed.has(field));
    return { passwords: passwords.map(({ value }) => value), named: holdsNamedSecret };
  },
};

/** The answer is JSON text, which crosses the browser far quicker than a tree of values. */
async function call(method: keyof PageApi, params: never): Promise<string> {
  try {
    if (isOwnPage(location.href, document.title)) throw new Fault("POLICY_DENIED", OWN_PAGE);
    return JSON.stringify({ value: await api[method](params) });
  } catch (thrown) {
    const { code, message, passing } = thrown instanceof Fault
      ? thrown
      : new Fault("CHROME_EXTENSION_ERROR", String(thrown));
    return JSON.stringify({ fault: { code, message, passing } satisfies PageFault });
  }
}

if (!Object.hasOwn(globalThis, "handrail")) {
  Reflect.set(
    globalThis,
    "handrail",
    Object.assign(call, {
      holdsFrame: (element: Element, number: number) => void frameNumbers.set(element, number),
      isSubject: (element: Element) => void (subject = element),
    }),
  );
}
