import { HandrailError } from "../../../base/errors.ts";
import { poll } from "../../../base/time.ts";
import { isOwnPage, type PageApi, type Target } from "../../../extension/protocol.ts";
import { overview, page, search } from "../outline-text.ts";
import type { Browser, Request, VisitOptions } from "./browser.ts";
import { evaluate } from "./evaluate.ts";
import { type Field, fill, type Filled } from "./fill.ts";
import type { Frame } from "./frames.ts";
import { parseKey, press, type } from "./keyboard.ts";
import { click, drag, hover } from "./mouse.ts";
import { navigate, travel } from "./navigate.ts";
import { BLANK } from "./pool.ts";
import type { Link } from "./popups.ts";
import type { ChromeTab } from "./relay.ts";
import { describe, observe, perform, type Report, takeOutline, waitForLoad } from "./report.ts";
import { type Framing, screenshot } from "./screenshot.ts";
import { originOf } from "./tab.ts";
import { download, upload } from "./transfer.ts";
import { isDocumentGone, type Visit } from "./visit.ts";

const OPENED_POPUPS = 3;
const WAIT_POLL_MS = 50;

export interface Popup {
  url: string;
  tabId?: number;
  closed?: true;
  /** Why it was not opened. */
  refused?: string;
}

export interface Gesture extends Target {
  text?: string;
  to?: Target;
  dx?: number;
  dy?: number;
}

async function answerDialog({ tab }: Visit, accept: boolean, promptText?: string): Promise<Frame> {
  if (!tab.dialog) throw new HandrailError("INVALID_ARGUMENT", "No dialog is open in this tab");
  const { session, defaultPrompt } = tab.dialog;
  tab.dialog = undefined;
  await tab.send("Page.handleJavaScriptDialog", { accept, promptText: promptText ?? defaultPrompt }, session);
  return tab.frames.main;
}

const GESTURES = {
  click: (visit, target, meanwhile) => click(visit, target, { meanwhile }),
  double_click: (visit, target) => click(visit, target, { count: 2 }),
  right_click: (visit, target) => click(visit, target, { button: "right" }),
  hover,
  drag: (visit, { ref, selector, to }) => drag(visit, { ref, selector }, to!),
  press: (visit, { ref, selector, text }) => press(visit, { ref, selector }, text!.trim().split(/\s+/).map(parseKey)),
  type: (visit, { ref, selector, text }) => type(visit, { ref, selector }, text!),
  scroll: (visit, gesture) => visit.when(gesture, (frame) => visit.ask(frame, "scroll", gesture).then(() => frame)),
} satisfies Record<string, (visit: Visit, gesture: Gesture, look: () => Promise<unknown>) => Promise<Frame>>;

/** What the servers call. Each method takes its parameters and the request. */
export function methods(browser: Browser) {
  const { pool, relay } = browser;

  async function open(
    url: string,
    request: Request,
    link?: Link,
    referrer?: string,
  ): Promise<Report & { groupId: number }> {
    const id = await pool.take(request.owner, request.lasting);
    const { popups } = browser.tab(id);
    if (link) [popups.openedBy, link.popup] = [link, browser.tab(id)];
    try {
      return await browser.visit(
        id,
        request,
        async (visit) => ({ ...await navigate(visit, url, link?.href ?? referrer), groupId: visit.info.groupId }),
        { leaves: true },
      );
    } catch (thrown) {
      popups.sever(true);
      await browser.release(id);
      throw thrown;
    }
  }

  /** The windows that the page wanted become tabs of the pool, where the policy allows their sites. */
  function openPopups({ tab }: Visit, request: Request): Promise<Popup[]> {
    const wanted = [...tab.popups.wanted];
    tab.popups.wanted.clear();
    return Promise.all(wanted.map(async ([url, link], index) => {
      if (index >= OPENED_POPUPS) return { url, refused: "too many at once" };
      if (!await request.gate.permits(url)) return { url, refused: "not allowed yet: try chrome_open" };
      return open(url, request, link, tab.frames.main.url).then(
        ({ tabId, url, closed }) => ({ tabId, url, closed }),
        ({ message }) => ({ url, refused: message }),
      );
    }));
  }

  function onTab<Params, Result>(work: (visit: Visit, params: Params) => Promise<Result>, options?: VisitOptions) {
    return ({ tabId, ...params }: Params & { tabId: number }, request: Request): Promise<Result> =>
      browser.visit(tabId, request, (visit) => work(visit, params as Params), options);
  }

  function acting<Params, Result extends Report>(
    work: (visit: Visit, params: Params) => Promise<Result>,
    options?: VisitOptions,
  ) {
    return (
      { tabId, ...params }: Params & { tabId: number },
      request: Request,
    ): Promise<Result & { popups?: Popup[] }> =>
      browser.visit(tabId, request, async (visit) => {
        const report = await work(visit, params as Params);
        const popups = await openPopups(visit, request);
        return { ...report, popups: popups.length > 0 ? popups : undefined };
      }, options);
  }

  return {
    status: () => pool.status(),
    setup: async ({ size }: { size: number }) => ({ created: await pool.grow(size), ...await pool.status() }),

    async tabs(_: object, { owner, gate }: Request) {
      const all = (await relay.call<ChromeTab[]>("tabs.query", {})).map((tab) => ({
        ...tab,
        id: pool.publicId(tab.id),
      }));
      const shown = await Promise.all(
        all.map(({ id, url, title }) =>
          !browser.isOthers(id, owner) && !isOwnPage(url, title) && (url === BLANK ? pool.lease(id) : gate.permits(url))
        ),
      );
      return all.filter((_, index) => shown[index]).map((
        { id, windowId, active, pinned, groupId, title, url, status },
      ) => browser.mask(id, { tabId: id, windowId, active, pinned, groupId, title, url, status }));
    },

    open: ({ url }: { url: string }, request: Request) => open(url, request, browser.waitingFor(url, request.owner)),
    navigate: acting((visit, { url }: { url: string }) => navigate(visit, url), { leaves: true }),
    travel: acting((visit, { step }: { step: -1 | 0 | 1 }) => travel(visit, step)),

    async close({ tabId, allowActive }: { tabId: number; allowActive: boolean }, { owner, gate }: Request) {
      const workspace = pool.lease(tabId)?.owner === owner;
      const { active, url } = workspace
        ? await relay.call<ChromeTab>("tabs.get", pool.realId(tabId))
        : await browser.info(tabId, owner);
      if (!workspace) await gate.require(url);
      if (active && !allowActive) {
        throw new HandrailError("CHROME_ACTIVE_TAB_REFUSED", "The user has this tab in front", {
          hint: "If they want it closed, pass allow_active.",
        });
      }
      await (workspace ? browser.release(tabId) : relay.call("tabs.remove", pool.realId(tabId)));
      return { closed: !workspace, released: workspace, workspace, tabId, wasActive: active };
    },

    snapshot: onTab(async (visit, { query, diff, offset, bytes, limits }: {
      query?: string;
      diff?: boolean;
      offset?: number;
      bytes: number;
      limits?: Parameters<PageApi["inventory"]>[0];
    }): Promise<Report> => {
      const { tab } = visit;
      const inventory = limits && await visit.ask(tab.frames.main, "inventory", limits);
      if (diff) {
        const { changes, ...report } = await observe(visit);
        return { snapshot: changes === "" ? "(no change)" : changes, ...report, ...inventory };
      }
      const whole = query !== undefined || offset !== undefined;
      const { lines, title } = await takeOutline(visit, whole ? "whole" : "fresh");
      if (!whole) tab.seen = lines;
      const masked = tab.mask(lines);
      const shown = query !== undefined
        ? search(masked, query)
        : whole
        ? page(masked, offset!, bytes)
        : { snapshot: overview(masked) };
      return { ...describe(visit, title), ...shown, ...inventory };
    }),

    gesture: acting((visit, { action, ...gesture }: Gesture & { action: keyof typeof GESTURES }) => {
      if (action === "scroll") visit.tab.seen = undefined;
      return perform(visit, (look) => GESTURES[action](visit, gesture, look));
    }),
    answer: acting(
      (visit, { action, text }: { action: "accept" | "dismiss"; text?: string }) =>
        perform(visit, () => answerDialog(visit, action === "accept", text)),
      { despiteDialog: true },
    ),

    fill: acting(async (visit, { fields, submit }: { fields: Field[]; submit: boolean }) => {
      const outcome: Filled = { filled: false, submitted: false };
      return { ...await perform(visit, () => fill(visit, fields, submit, outcome)), ...outcome };
    }),

    upload: acting(async (visit, { files, ...target }: Target & Parameters<PageApi["attach"]>[0]) => {
      let uploaded: string[] | undefined;
      const report = await perform(visit, async () => {
        const done = await upload(visit, target, files);
        uploaded = done.uploaded;
        return done.frame;
      });
      return { ...report, uploaded };
    }),
    download: onTab((visit, target: Target) => download(visit, target)),
    screenshot: onTab(async (visit, framing: Framing) => ({ ...await screenshot(visit, framing), ...describe(visit) })),
    evaluate: onTab(async (visit, { expression, timeoutMs }: { expression: string; timeoutMs: number }) => ({
      value: await evaluate(visit, expression, timeoutMs),
    })),

    waitFor: acting(
      async (
        visit,
        { url, gone, timeoutMs, ...wanted }: Target & { text?: string; url?: string; gone: boolean; timeoutMs: number },
      ) => {
        const { tab, signal } = visit;
        const isThere = async (): Promise<boolean> => {
          if (url !== undefined && !tab.frames.main.url.includes(url)) return false;
          const frames = wanted.ref ? [visit.frameOf(wanted.ref)] : await visit.openFrames();
          return (await Promise.all(frames.map((frame) => visit.ask(frame, "shows", wanted)))).includes(true);
        };
        const look = (): Promise<boolean> =>
          waitForLoad(visit).then(isThere).then(
            (there) => there !== gone,
            (thrown) => isDocumentGone(thrown) ? false : Promise.reject(thrown),
          );
        let matched = false;
        const report = await perform(
          visit,
          async () => void (matched = await poll(look, { timeoutMs, everyMs: WAIT_POLL_MS, signal })),
        );
        return { ...report, matched };
      },
    ),

    logs: onTab(async ({ tab, gate }, { failedOnly }: { failedOnly: boolean }) => {
      const entries = [...tab.logs.console, ...tab.logs.network];
      const sites = new Set(entries.map(({ site }) => originOf(site)));
      for (const site of sites) if (!await gate.permits(site)) sites.delete(site);
      const [console, network] = [tab.logs.console, tab.logs.network].map((log) =>
        log.filter(({ site, failed }) => sites.has(originOf(site)) && (failed || !failedOnly)).map(({ text }) => text)
      );
      return { console, network };
    }, { despiteDialog: true }),
  };
}
