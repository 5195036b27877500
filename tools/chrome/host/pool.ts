import { HandrailError } from "../../../base/errors.ts";
import { type ChromeTab, ignoreGone, type Relay } from "./relay.ts";

const GROUP = { title: "Handrail", color: "blue" };
const USUAL_TABS = 4;
const MOST_TABS = 8;
const LEASE_MS = 30 * 60_000;
/** Ref numbers are reserved in blocks, so that few calls have to save anything. */
const REF_BLOCK = 1000;
const KEPT_SEALS = 20;
export const BLANK = "about:blank";

export interface Lease {
  owner: string;
  usedAt: number;
  /** Its owner comes back through a new server for each call, as `handrail call` does. */
  lasting: boolean;
  /** The latest loads that came with the seal. Going back can bring one of them to life again. */
  sealed?: string[];
}

/** Kept in the browser's memory, so that it outlives the worker and the host but not the tabs. */
interface Saved {
  leases: Record<number, Lease>;
  /** By tab, a number above every ref that was handed out. */
  refs: Record<number, number>;
  /** Discarding can give a tab a new id. Callers keep the first. */
  replaced: Record<number, number>;
}

interface Group {
  id: number;
  windowId: number;
  title: string;
  color: string;
  collapsed: boolean;
}

/** The group of tabs that agents lease. Making a tab can raise Chrome on macOS, so they are made once and reused. */
export class Pool {
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(readonly relay: Relay, readonly headless: boolean, readonly saved: Saved) {
    relay.on("tabs.onReplaced", (added: number, removed: number) => {
      saved.replaced[this.publicId(removed)] = added;
      this.save();
    });
    relay.on("tabs.onRemoved", (id: number) => this.forget(this.publicId(id)));
  }

  static async load(relay: Relay, headless: boolean): Promise<Pool> {
    return new Pool(relay, headless, await relay.call("storage.session.get", { leases: {}, refs: {}, replaced: {} }));
  }

  save(): void {
    void this.relay.call("storage.session.set", this.saved);
  }

  realId(id: number): number {
    return this.saved.replaced[id] ?? id;
  }

  publicId(realId: number): number {
    return Number(Object.entries(this.saved.replaced).find(([, real]) => real === realId)?.[0] ?? realId);
  }

  lease(id: number): Lease | undefined {
    return this.saved.leases[id];
  }

  lapsed(): number[] {
    return Object.keys(this.saved.leases).map(Number).filter((id) => Date.now() - this.lease(id)!.usedAt > LEASE_MS);
  }

  forget(id: number): void {
    if (this.lease(id) && delete this.saved.leases[id]) this.save();
  }

  noteSealed(id: number, loaderId: string): void {
    const lease = this.lease(id);
    if (!lease) return;
    lease.sealed = [loaderId, ...lease.sealed ?? []].slice(0, KEPT_SEALS);
    this.save();
  }

  reserveRefs(id: number, next: number): void {
    if (next < (this.saved.refs[id] ?? 0)) return;
    this.saved.refs[id] = next + REF_BLOCK;
    this.save();
  }

  async #members(): Promise<{ group?: Group; tabs: ChromeTab[]; idle: ChromeTab[] }> {
    const [group] = await this.relay.call<Group[]>("tabGroups.query", { title: GROUP.title });
    const tabs = group ? await this.relay.call<ChromeTab[]>("tabs.query", { groupId: group.id }) : [];
    // A tab that the user has taken over is left to them.
    const idle = tabs.filter(({ id, url, pendingUrl, active }) =>
      !this.lease(this.publicId(id)) && (pendingUrl ?? url) === BLANK && !active
    );
    return { group, tabs, idle };
  }

  async status(): Promise<Record<string, unknown>> {
    const { group, tabs, idle } = await this.#members();
    const ids = (list: ChromeTab[]): number[] => list.map(({ id }) => this.publicId(id));
    return {
      initialized: group !== undefined,
      groupId: group?.id ?? null,
      tabIds: ids(tabs),
      poolSize: tabs.length,
      leasedTabIds: ids(tabs).filter((id) => this.lease(id)),
      idleTabIds: ids(idle),
      title: GROUP.title,
      color: group?.color ?? GROUP.color,
      collapsed: group?.collapsed ?? false,
    };
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.catch(ignoreGone).then(work);
    this.#turn = done;
    return done;
  }

  async #isQuiet(): Promise<boolean> {
    if (this.headless || Deno.build.os !== "darwin") return true;
    return (await this.relay.call<{ focused: boolean }[]>("windows.getAll")).some(({ focused }) => focused);
  }

  async #add(count: number, group?: Group): Promise<void> {
    const windowId = group?.windowId ??
      (await this.relay.call<{ id: number }[]>("windows.getAll", { windowTypes: ["normal"] }))[0]?.id ??
      (await this.relay.call<{ id: number }>("windows.create", { url: BLANK, focused: false })).id;
    const create = (): Promise<ChromeTab> => this.relay.call("tabs.create", { windowId, url: BLANK, active: false });
    const tabIds = (await Promise.all(Array.from({ length: count }, create))).map(({ id }) => id);
    const place = group ? { groupId: group.id } : { createProperties: { windowId } };
    await this.relay.call("tabGroups.update", await this.relay.call("tabs.group", { tabIds, ...place }), GROUP);
  }

  /** Says whether it made any tab. */
  grow(size: number): Promise<boolean> {
    return this.#inTurn(async () => {
      const { group, tabs } = await this.#members();
      if (tabs.length >= size) return false;
      if (!await this.#isQuiet()) {
        throw new HandrailError(
          "CHROME_WORKSPACE_SETUP_FOREGROUND_REQUIRED",
          "New tabs would bring Chrome to the front",
          {
            hint: "Try again while the user has Chrome in front.",
          },
        );
      }
      await this.#add(size - tabs.length, group);
      return true;
    });
  }

  take(owner: string, lasting: boolean): Promise<number> {
    return this.#inTurn(async () => {
      let { group, idle } = await this.#members();
      const leases = Object.entries(this.saved.leases);
      if (idle.length === 0 && leases.length < MOST_TABS && (!group || await this.#isQuiet())) {
        await this.#add(group || this.headless ? 1 : USUAL_TABS, group);
        ({ idle } = await this.#members());
      }
      if (idle.length === 0) {
        throw new HandrailError("CHROME_WORKSPACE_EXHAUSTED", "Every tab of the pool is in use", {
          hint: "Reuse one of yours with chrome_navigate, or free one with chrome_close.",
          details: { yourTabIds: leases.filter(([, lease]) => lease.owner === owner).map(([id]) => Number(id)) },
        });
      }
      const id = this.publicId(idle[0].id);
      this.saved.leases[id] = { owner, lasting, usedAt: Date.now() };
      this.save();
      return id;
    });
  }
}
