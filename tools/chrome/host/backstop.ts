import type { Protocol } from "devtools-protocol";
import { NEW_TABS_RULE, SEAL_RULE } from "../../../extension/protocol.ts";
import { type ChromeTab, ignoreGone, type Relay } from "./relay.ts";

const UNGUARDED_RULE = NEW_TABS_RULE + 1;
/** Chrome lets a page open a window for 5 s after an input. */
const ACTIVATION_MS = 6000;
const NO_TAB = -1;
/** A sandbox that allows all but popups. Chrome then makes no window for the page or its frames. */
const SEAL = "sandbox allow-downloads allow-forms allow-modals allow-orientation-lock allow-pointer-lock " +
  "allow-presentation allow-same-origin allow-scripts allow-storage-access-by-user-activation allow-top-navigation";
const BLOCK = { type: "block" };
/** Chrome does not obey a security policy that the debugger adds to a response. */
const ADD_SEAL = {
  type: "modifyHeaders",
  responseHeaders: [{ header: "content-security-policy", operation: "append", value: SEAL }],
};

export function hasSeal({ headers }: Protocol.Network.Response): boolean {
  return Object.entries(headers).some(([name, value]) =>
    name.toLowerCase() === "content-security-policy" && value.split(/\n|, /).includes(SEAL)
  );
}

/**
 * Chrome's own network rules, for tabs that the debugger does not guard. No extension can attach to a new window
 * before its first request, so while a page could open one, new tabs load nothing until they prove to be the user's.
 * A service worker answers ahead of these rules, so where one could, pages are sealed against opening any window.
 */
export class Backstop {
  /** While new tabs are held back, those that are not. */
  #known?: Set<number>;
  /** Made while new tabs were held back, so their first load may need repeating. */
  readonly #fresh = new Set<number>();
  /** Opened by a page under Handrail's control. */
  readonly strays = new Set<number>();
  readonly #unguarded = new Set<number>();
  readonly #sealed = new Set<number>();
  #written: Promise<unknown> = Promise.resolve();
  #holders = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly relay: Relay) {
    relay.on("tabs.onCreated", ({ id, pendingUrl }: ChromeTab) => {
      if (this.#known) this.#fresh.add(id);
      // No page can open the browser's own new tab page.
      if (pendingUrl?.startsWith("chrome:")) void this.admit(id);
    });
    relay.on(
      "tabs.onRemoved",
      (id: number) => [this.#fresh, this.strays, this.#sealed].forEach((tabs) => tabs.delete(id)),
    );
    relay.on("tabs.onActivated", ({ tabId }) => this.#unguarded.delete(tabId) && void this.#write());
    relay.on("webNavigation.onErrorOccurred", ({ tabId, frameId, error }) => {
      if (frameId !== 0 || error !== "net::ERR_BLOCKED_BY_CLIENT") return;
      if (!this.#fresh.has(tabId) || this.strays.has(tabId)) return;
      this.admit(tabId).then(() => relay.call("tabs.reload", tabId)).catch(ignoreGone);
    });
  }

  #write(first?: () => Promise<void>): Promise<unknown> {
    const rule = (id: number, condition: object, action: object = BLOCK): object => ({ id, action, condition });
    return this.#written = this.#written.catch(ignoreGone).then(first).then(() => {
      const [known, tabIds] = [this.#known, [...this.#unguarded]];
      const addRules = [
        known && rule(NEW_TABS_RULE, { resourceTypes: ["main_frame"], excludedTabIds: [NO_TAB, ...known] }),
        tabIds.length > 0 && rule(UNGUARDED_RULE, { resourceTypes: ["main_frame", "sub_frame"], tabIds }),
        this.#sealed.size > 0 &&
        rule(SEAL_RULE, { resourceTypes: ["main_frame"], tabIds: [...this.#sealed] }, ADD_SEAL),
      ].filter(Boolean);
      const removeRuleIds = [NEW_TABS_RULE, UNGUARDED_RULE, SEAL_RULE];
      return this.relay.call("declarativeNetRequest.updateSessionRules", { removeRuleIds, addRules });
    });
  }

  /** Holds new tabs back for a call, and for as long afterwards as its input could open one. */
  hold(): Disposable {
    this.#holders++;
    clearTimeout(this.#timer);
    if (!this.#known) {
      const known = this.#known = new Set();
      void this.#write(async () => {
        for (const { id } of await this.relay.call<ChromeTab[]>("tabs.query", {})) {
          if (!this.strays.has(id)) known.add(id);
        }
      });
    }
    const lift = (): void => void (this.#known = undefined, this.#write());
    return { [Symbol.dispose]: () => void (--this.#holders === 0 && (this.#timer = setTimeout(lift, ACTIVATION_MS))) };
  }

  /** Lets a tab load. It resolves once Chrome has every rule that was asked for so far. */
  async admit(id: number): Promise<void> {
    await this.#written.catch(ignoreGone);
    this.#fresh.delete(id);
    const isNew = this.#known !== undefined && !this.#known.has(id);
    this.#known?.add(id);
    await (this.#unguarded.delete(id) || isNew ? this.#write() : this.#written.catch(() => this.#write()));
  }

  /** Sets whether the pages that a tab loads from now on are sealed. */
  async seal(id: number, on: boolean): Promise<void> {
    if (on === this.#sealed.has(id)) return;
    this.#sealed[on ? "add" : "delete"](id);
    await this.#write();
  }

  /** These tabs load no document until they are admitted, or the user turns to them. */
  shut(ids: number[]): void {
    for (const id of ids) this.#unguarded.add(id);
    void this.#write();
  }
}
