import { HandrailError } from "../../../base/errors.ts";
import { loopbackKind } from "../../../base/loopback.ts";
import { poll, within } from "../../../base/time.ts";
import { isOwnPage, OWN_PAGE } from "../../../extension/protocol.ts";
import { Backstop } from "./backstop.ts";
import type { CdpEvent } from "./cdp.ts";
import { unblock } from "./navigate.ts";
import { BLANK, type Pool } from "./pool.ts";
import type { Link } from "./popups.ts";
import { type ChromeTab, ignoreGone, type Relay } from "./relay.ts";
import { type Gate, originOf, Tab } from "./tab.ts";
import { holdDownload } from "./transfer.ts";
import { Visit } from "./visit.ts";
import type { Workers } from "./workers.ts";

const BLANK_MS = 2000;
/** A busy machine takes seconds to empty a sound tab, and on macOS the pool cannot always replace a closed one. */
const RELEASE_MS = 15_000;
/** How long a tab of the user's own stays under the debugger after a call. */
const BORROW_MS = 5 * 60_000;

/** Who is calling, through which server's gate. */
export interface Request {
  owner: string;
  lasting: boolean;
  gate: Gate;
  signal: AbortSignal;
}

export interface VisitOptions {
  /** The call leaves the page, so the page need not work. */
  leaves?: boolean;
  /** The call answers a dialog, or does not mind one. */
  despiteDialog?: boolean;
}

/** The tabs that Handrail drives, and whose turn it is at each. */
export class Browser {
  readonly #tabs = new Map<number, Tab>();
  /** By window, the active tab and the one before it. */
  readonly #activated = new Map<number, number[]>();
  readonly #backstop: Backstop;

  constructor(readonly relay: Relay, readonly pool: Pool, private readonly workers: Workers) {
    const backstop = this.#backstop = new Backstop(relay);
    const shut = (ids: number[]): void =>
      backstop.shut(ids.filter((id) => !this.#activated.values().some(([active]) => active === id)));
    const known = (realId: number): Tab | undefined => this.#tabs.get(pool.publicId(realId));
    relay.on("debugger.onEvent", ({ tabId, sessionId: session }, method, params) => {
      const [tab, event] = [known(tabId), { method, params, session } as CdpEvent];
      if (tab && event.method === "Page.downloadWillBegin") holdDownload(tab, event.params);
      if (event.method === "Target.attachedToTarget" && event.params.targetInfo.type === "service_worker") {
        workers.note(originOf(event.params.targetInfo.url));
      }
      tab?.follow(event);
    });
    relay.on("debugger.onDetach", ({ tabId }, reason) => {
      const tab = known(tabId);
      tab?.detached();
      // Without the debugger, nothing guards what a leased tab loads.
      if (!tab?.leased || reason === "canceled_by_user") return;
      shut([tabId]);
      tab.inTurn(async () => {
        if (!tab.attached && tab.leased) await within(BLANK_MS, tab.attach());
        if (tab.attached) await backstop.admit(tabId);
      }).catch(ignoreGone);
    });
    relay.on("tabs.onRemoved", (id: number) => {
      known(id)?.popups.sever();
      this.#tabs.delete(pool.publicId(id));
    });
    relay.on(
      "tabs.onActivated",
      ({ tabId, windowId }) => this.#activated.set(windowId, [tabId, this.#activated.get(windowId)?.[0]!]),
    );
    relay.on("webNavigation.onCreatedNavigationTarget", (popup) => void this.#closePopup(popup).catch(ignoreGone));
    const inherited = Object.keys(pool.saved.leases).map((id) => pool.realId(Number(id)));
    relay.call<ChromeTab[]>("tabs.query", { active: true }).then((tabs) => {
      for (const { id, windowId } of tabs) this.#activated.getOrInsert(windowId, [id]);
      // An earlier host guarded these.
      shut(inherited);
    });
  }

  tab(id: number): Tab {
    return this.#tabs.getOrInsertComputed(id, () => {
      const tab = new Tab(id, this.pool);
      const close = (): unknown => tab.leased && this.#tabs.get(id) === tab && this.release(id);
      return tab.on("close", () => void tab.inTurn(async () => await close()));
    });
  }

  /** The popup that one of this client's pages wanted at an address, and has not been given. */
  waitingFor(url: string, owner: string): Link | undefined {
    const own = this.#tabs.values().filter(({ id }) => this.pool.lease(id)?.owner === owner);
    return own.map(({ popups }) => popups.waitingFor(url)).find(Boolean);
  }

  /** A window that a page opened in spite of the quiet script. It loads nothing, and the user's tab is put back. */
  async #closePopup({ sourceTabId, tabId, url }: { sourceTabId: number; tabId: number; url: string }): Promise<void> {
    const opener = this.#tabs.get(this.pool.publicId(sourceTabId));
    const history = [...this.#activated.values()];
    const userIsThere = history.some((tabs) => tabs.find((id) => id !== tabId) === sourceTabId);
    const { strays } = this.#backstop;
    if (!strays.has(sourceTabId) && !(opener?.busy || (opener?.leased && !userIsThere))) return;
    strays.add(tabId);
    if (url !== BLANK) opener?.popups.want(url);
    opener?.emit("change");
    const { windowId } = await this.relay.call<ChromeTab>("tabs.get", tabId);
    const front = this.#activated.get(windowId)?.find((id) => id !== tabId);
    await Promise.all([
      front && this.relay.call("tabs.update", front, { active: true }),
      this.relay.call("tabs.remove", tabId),
    ]);
  }

  isOthers(id: number, owner: string): boolean {
    return (this.pool.lease(id)?.owner ?? owner) !== owner;
  }

  async info(id: number, owner: string): Promise<ChromeTab> {
    if (this.isOthers(id, owner)) {
      throw new HandrailError("CHROME_INVALID_TAB_ID", `Tab ${id} belongs to another client`);
    }
    const info = await this.relay.call<ChromeTab>("tabs.get", this.pool.realId(id));
    if (info.url === BLANK && !this.pool.lease(id)) {
      throw new HandrailError("CHROME_INVALID_TAB_ID", `Tab ${id} is empty: it was closed, or its lease has lapsed`, {
        hint: "Open the page with chrome_open.",
      });
    }
    if (isOwnPage(info.url, info.title)) throw new HandrailError("POLICY_DENIED", OWN_PAGE);
    return info;
  }

  async #blank(id: number, timeoutMs = BLANK_MS): Promise<boolean> {
    await this.relay.call("tabs.update", this.pool.realId(id), { url: BLANK, autoDiscardable: false });
    const isBlank = async (): Promise<boolean> => {
      const { url, status } = await this.relay.call<ChromeTab>("tabs.get", this.pool.realId(id));
      return url === BLANK && status === "complete";
    };
    return poll(isBlank, { timeoutMs, everyMs: 5 });
  }

  /** An extension may not interrupt a script, but discarding a tab ends its process. */
  async #abandon(tab: Tab): Promise<void> {
    await tab.detach();
    await this.relay.call("tabs.discard", this.pool.realId(tab.id));
  }

  async #attach(visit: Visit, leaves: boolean): Promise<void> {
    const { tab, info, gate } = visit;
    const url = info.url || info.pendingUrl || BLANK;
    if (url !== BLANK || !tab.leased) await gate.require(url);
    if (leaves && tab.leased && (url !== BLANK || info.discarded)) await this.#blank(tab.id);
    else if (info.discarded) {
      throw new HandrailError(
        "CHROME_TAB_DISCARDED",
        "Chrome discarded this tab to save memory, and its page is gone",
        {
          hint: `Load ${url} again with ${tab.leased ? "chrome_navigate" : "chrome_open"}.`,
        },
      );
    }
    await visit.answer(tab.attach());
  }

  /** Gives `work` its turn at a tab whose page the gate allows. Passwords are masked in whatever comes back. */
  visit<T>(id: number, request: Request, work: (visit: Visit) => Promise<T>, options: VisitOptions = {}): Promise<T> {
    const { owner, gate, signal } = request;
    const tab = this.tab(id);
    const intercept = (enabled: boolean): unknown =>
      tab.leased || tab.send("Page.setInterceptFileChooserDialog", { enabled }).catch(ignoreGone);
    return tab.inTurn(async () => {
      signal.throwIfAborted();
      using _held = this.#backstop.hold();
      const mayBeStuck = options.leaves && tab.attached && this.pool.lease(id)?.owner === owner;
      const [info, isFree] = await Promise.all([this.info(id, owner), !mayBeStuck || unblock(tab).catch(() => false)]);
      const visit = new Visit(tab, info, gate, signal);
      Object.assign(tab, { gate, busy: true, refusal: undefined, deferred: !tab.leased, usedAt: Date.now() });
      Object.assign(this.pool.lease(id) ?? {}, { usedAt: Date.now() });
      try {
        if (!isFree) await this.#abandon(tab);
        if (!tab.attached || visit.info.discarded) await this.#attach(visit, options.leaves ?? false);
        await Promise.all([visit.admit(), this.#backstop.admit(this.pool.realId(id))]);
        tab.setStrict(!await this.workers.areAllowed(gate));
        await this.#backstop.seal(this.pool.realId(id), tab.strict && tab.leased);
        if (tab.dialog && !options.despiteDialog) await visit.answer(new Promise(() => {}));
        if (!tab.leased && !tab.dialog && loopbackKind(tab.frames.main.url)) {
          await visit.ask(tab.frames.main, "checkOrigin", {});
        }
        intercept(true);
        return tab.mask(await work(visit));
      } catch (thrown) {
        // Chrome gives no reason when it takes the debugger away, but it gives one for refusing it again.
        const cause = tab.attached || !/Detached|not attached/.test(String(thrown))
          ? thrown
          : await visit.answer(tab.attach()).then(() => thrown, (why) => why);
        throw HandrailError.fromJSON(tab.mask(HandrailError.from(cause).toJSON()));
      } finally {
        tab.busy = false;
        if (tab.attached) intercept(false);
        if (!tab.leased) tab.setStrict(false);
      }
    });
  }

  mask<T>(id: number, value: T): T {
    return this.#tabs.get(id)?.mask(value) ?? value;
  }

  /** Puts a leased tab back with nothing of its page left. One that will not let go of it is closed. */
  async release(id: number): Promise<void> {
    const tab = this.#tabs.get(id);
    tab?.popups.sever();
    const clean = async (): Promise<boolean> => {
      if (tab?.attached && !await unblock(tab)) await this.#abandon(tab);
      if (!await this.#blank(id, RELEASE_MS)) return false;
      const blank = tab?.attached ? tab : new Tab(id, this.pool);
      if (!blank.attached) await blank.attach();
      // A window's name outlasts its pages, and would draw the next one's popups into this tab.
      await Promise.all([
        blank.send("Page.resetNavigationHistory"),
        blank.send("Runtime.evaluate", { expression: 'name = ""' }),
      ]);
      await blank.detach();
      return true;
    };
    if (!await within(RELEASE_MS, clean().catch(ignoreGone))) {
      await this.relay.call("tabs.remove", this.pool.realId(id)).catch(ignoreGone);
    }
    this.#tabs.delete(id);
    await this.#endLease(id);
  }

  #endLease(id: number): Promise<void> {
    this.pool.forget(id);
    return this.#backstop.seal(this.pool.realId(id), false);
  }

  /** Ends the leases that have lapsed, and lets go of the user's own tabs. */
  async sweep(): Promise<void> {
    for (const id of this.pool.lapsed()) {
      const info = await this.relay.call<ChromeTab>("tabs.get", this.pool.realId(id)).catch(ignoreGone);
      if (info && !info.active) await this.release(id);
      else await this.#endLease(id);
    }
    for (const tab of this.#tabs.values()) {
      if (tab.leased || tab.busy || Date.now() - tab.usedAt < BORROW_MS) continue;
      this.#tabs.delete(tab.id);
      await tab.detach();
    }
    this.pool.save();
  }
}
