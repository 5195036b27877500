import { EventEmitter } from "node:events";
import type { Protocol } from "devtools-protocol";
import { HandrailError } from "../../../base/errors.ts";
import { DEFERRED_BINDING, type Line, OWN_PAGE, POPUP_BINDING, SURFACE_HEADER } from "../../../extension/protocol.ts";
import { hasSeal } from "./backstop.ts";
import type { CdpEvent, Command, Params, Result } from "./cdp.ts";
import { Frames, WORLD_NAME } from "./frames.ts";
import { Logs } from "./logs.ts";
import { pdfAsDownload, rescuePdf } from "./pdf.ts";
import type { Pool } from "./pool.ts";
import { Popups } from "./popups.ts";
import { ignoreGone } from "./relay.ts";
import { script } from "./scripts.ts";

/** A shorter password could not be masked without wrecking ordinary text. */
const MIN_MASKED = 4;
const MAX_NOTICES = 10;

/** The gate of the server that last used a tab. */
export interface Gate {
  /** Asks the user if it must, or throws. */
  require(url: string): Promise<void>;
  permits(url: string): Promise<boolean>;
  reveal(text: string, url: string): Promise<string>;
}

export interface Download {
  name: string;
  url: string;
  bytes: Promise<Uint8Array>;
  reported?: boolean;
  /** A caller has been given it. */
  delivered?: boolean;
  /** An action came after it, and may have started a newer one. */
  superseded?: boolean;
}

export function originOf(url: string): string {
  return URL.parse(url)?.origin.replace(/^null$/, "") || url;
}

/** One tab under the debugger: its state, and the guard on what it loads. It emits `change`, `cdp`, `close`. */
export class Tab extends EventEmitter {
  readonly frames = new Frames();
  logs = new Logs((text) => this.mask(text));
  gate?: Gate;
  #turn: Promise<unknown> = Promise.resolve();
  busy = false;
  usedAt = Date.now();
  attached = false;
  crashed = false;
  /** Raw commands may have left scripts that run in later pages. */
  scripted = false;
  /** A named secret was typed into the page. */
  holdsSecret = false;
  /** Whether this call's input may have left the page work to do. Only a leased tab can tell. */
  deferred = true;
  /** When the page last asked to navigate, until the browser starts on it. */
  requestedAt?: number;
  /** When the loading document was parsed. */
  parsedAt?: number;
  /** How many loads wait for the gate. */
  asking = 0;
  /** Why the guard stopped the last load of the main frame. */
  refusal?: HandrailError;
  dialog?: Protocol.Page.JavascriptDialogOpeningEvent & { session?: string };
  chooser?: Protocol.Page.FileChooserOpenedEvent;
  download?: Download;
  readonly popups: Popups = new Popups(this);
  readonly blocked = new Set<string>();
  /** The outline as it last was, for a diff. */
  seen?: Line[];
  nextRef: number;
  #strict = false;
  readonly #passwords = new Set<string>();

  constructor(readonly id: number, readonly pool: Pool) {
    super();
    this.nextRef = pool.saved.refs[id] ?? 1;
  }

  get leased(): boolean {
    return this.pool.lease(this.id) !== undefined;
  }

  /** A site that is not allowed may have a service worker. The tab then goes round them all. */
  get strict(): boolean {
    return this.#strict;
  }

  /** Chrome makes no window for this page. */
  get sealed(): boolean {
    return this.pool.lease(this.id)?.sealed?.includes(this.frames.main.loaderId!) ?? false;
  }

  /** Runs `work` once the earlier calls on this tab have ended. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.catch(ignoreGone).then(work);
    this.#turn = done;
    return done;
  }

  send<Name extends Command>(method: Name, params?: Params<Name>, sessionId?: string): Promise<Result<Name>> {
    return this.pool.relay.call(
      "debugger.sendCommand",
      { tabId: this.pool.realId(this.id), sessionId },
      method,
      params ?? {},
    );
  }

  async attach(): Promise<void> {
    const { relay } = this.pool;
    const target = { tabId: this.pool.realId(this.id) };
    // An earlier worker's attachment outlives it.
    await this.detach();
    await relay.call("debugger.attach", target, "1.3");
    await this.#prepare();
    this.attached = true;
  }

  async detach(): Promise<void> {
    this.detached();
    await this.pool.relay.call("debugger.detach", { tabId: this.pool.realId(this.id) }).catch(ignoreGone);
  }

  detached(): void {
    this.attached = this.crashed = false;
    this.dialog = undefined;
    this.frames.clear();
    this.emit("change");
  }

  /** Chrome applies this before any later command, so nothing need wait for it. */
  setStrict(strict: boolean): void {
    if (strict === this.#strict) return;
    this.#strict = strict;
    for (const session of new Set(this.frames.all.map(({ session }) => session))) {
      this.send("Network.setBypassServiceWorker", { bypass: strict }, session).catch(ignoreGone);
    }
  }

  async #prepare(session?: string): Promise<void> {
    const patterns = (["Request", "Response"] as const).map((requestStage) => ({
      resourceType: "Document" as const,
      requestStage,
    }));
    const filter = [{ type: "iframe" }, { type: "service_worker" }];
    const link = this.popups.openedBy;
    const opening = link && JSON.stringify({ name: link.name, href: link.href });
    await Promise.all([
      this.send("Fetch.enable", { patterns }, session),
      this.send("Page.enable", {}, session),
      this.send("Page.getFrameTree", undefined, session).then(({ frameTree }) => this.frames.adopt(frameTree, session)),
      this.send("Runtime.enable", undefined, session),
      this.send("Network.enable", { maxTotalBufferSize: 0, maxResourceBufferSize: 0, maxPostDataSize: 1 }, session),
      this.#strict && this.send("Network.setBypassServiceWorker", { bypass: true }, session),
      this.send("Emulation.setFocusEmulationEnabled", { enabled: true }, session),
      this.send(
        "Target.setAutoAttach",
        { autoAttach: true, waitForDebuggerOnStart: true, flatten: true, filter },
        session,
      ),
      ...this.leased
        ? [
          this.send("Page.setInterceptFileChooserDialog", { enabled: true }, session),
          ...[POPUP_BINDING, DEFERRED_BINDING].map((name) => this.send("Runtime.addBinding", { name }, session)),
          ...[
            { source: `{const opening = ${opening};${script("quiet")}}`, runImmediately: true },
            // This also makes the page script's world ahead of the first call in it.
            { source: script("pdf"), worldName: WORLD_NAME },
          ].map((params) => this.send("Page.addScriptToEvaluateOnNewDocument", params, session)),
        ]
        : [],
    ]);
  }

  follow(event: CdpEvent): void {
    const { method, params, session } = event;
    const main = this.frames.main;
    this.frames.follow(event);
    if (main) {
      this.logs.follow(
        event,
        this.frames.siteOf(this.frames.all.find((frame) => frame.session === session) ?? main),
      );
    }
    switch (method) {
      case "Fetch.requestPaused":
        this.#guard(params, session).catch(ignoreGone);
        break;
      case "Target.attachedToTarget": {
        const { sessionId, targetInfo: { type } } = params;
        if (type === "iframe") this.#prepare(sessionId).catch(ignoreGone).finally(() => this.emit("change"));
        this.send("Runtime.runIfWaitingForDebugger", undefined, sessionId)
          .then(() => type === "iframe" ? undefined : this.send("Target.detachFromTarget", { sessionId }, session))
          .catch(ignoreGone);
        break;
      }
      case "Network.responseReceived":
        if (params.type !== "Document") break;
        if (params.frameId === main?.id && hasSeal(params.response)) this.pool.noteSealed(this.id, params.loaderId);
        else if (main && this.sealed) rescuePdf(this, params);
        break;
      case "Page.frameStartedNavigating":
        // A page from memory has no headers, and inherits the seal of the page that goes to it.
        if (params.frameId !== main?.id || params.navigationType !== "differentDocument") break;
        if (params.url.startsWith("blob:") && this.sealed) this.pool.noteSealed(this.id, params.loaderId);
        break;
      case "Page.frameRequestedNavigation":
      case "Page.windowOpen":
        if (!/^http/.test(params.url)) break;
        if ("disposition" in params && params.disposition === "currentTab") this.requestedAt = performance.now();
        else if (this.busy || (this.leased && this.strict)) this.popups.want(params.url);
        break;
      case "Page.frameStartedLoading":
        this.requestedAt = undefined;
        if (params.frameId === main?.id) this.parsedAt = undefined;
        break;
      case "Page.domContentEventFired":
        if (!session) this.parsedAt = performance.now();
        break;
      case "Page.frameNavigated":
        if (!params.frame.parentId) {
          [this.seen, this.crashed, this.holdsSecret] = [undefined, false, false];
          this.popups.moved(this.frames.main.url);
        }
        if (params.type === "BackForwardCacheRestore") {
          this.send("Page.getFrameTree").then(({ frameTree }) => this.frames.adopt(frameTree), ignoreGone);
        }
        break;
      case "Page.navigatedWithinDocument":
        if (params.frameId === main?.id) this.popups.moved(params.url);
        break;
      case "Page.javascriptDialogOpening":
        this.dialog = { ...params, session };
        break;
      case "Page.javascriptDialogClosed":
        this.dialog = undefined;
        break;
      case "Page.fileChooserOpened":
        this.chooser = params;
        break;
      case "Runtime.bindingCalled":
        this.deferred ||= params.name === DEFERRED_BINDING;
        if (params.name !== POPUP_BINDING) break;
        this.popups.follow(params.payload, this.frames.worldOf(params.executionContextId, session));
        break;
      case "Inspector.targetCrashed":
        this.crashed ||= !session;
    }
    this.emit("cdp", event);
    this.emit("change");
  }

  /** Every document passes here before its request is sent, redirects included, and again with its headers. */
  async #guard(paused: Protocol.Fetch.RequestPausedEvent, session?: string): Promise<void> {
    const { requestId, request: { url }, frameId, responseHeaders, responseErrorReason } = paused;
    const isMain = frameId === this.frames.main?.id;
    // The user browses in a tab of their own as they please, between calls.
    const watched = this.leased || this.busy;
    try {
      if ((watched || this.scripted) && responseHeaders?.some(({ name }) => name.toLowerCase() === SURFACE_HEADER)) {
        throw new HandrailError("POLICY_DENIED", OWN_PAGE, { hint: "Ask the user to open it." });
      }
      if (watched && !responseHeaders && !responseErrorReason) await this.#admit(url, isMain);
    } catch (thrown) {
      if (isMain && this.busy) this.refusal = HandrailError.from(thrown);
      else if (this.blocked.size < MAX_NOTICES) this.blocked.add(originOf(url));
      return await this.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }, session);
    }
    const asDownload = watched && pdfAsDownload(paused);
    if (asDownload) await this.send("Fetch.continueResponse", asDownload, session);
    else await this.send("Fetch.continueRequest", { requestId }, session);
  }

  async #admit(url: string, isMain: boolean): Promise<void> {
    if (originOf(url) === originOf(this.frames.main.url)) return;
    this.asking++;
    try {
      if (isMain && this.busy) return await this.gate!.require(url);
      if (!await this.gate?.permits(url)) throw new HandrailError("POLICY_DENIED", `${originOf(url)} is not allowed`);
    } finally {
      this.asking--;
    }
  }

  /** From now on this value is masked in all that comes from the tab. */
  conceal(password: string): void {
    if (password.length < MIN_MASKED) return;
    const asForm = new URLSearchParams({ "": password }).toString().slice(1);
    const asJson = JSON.stringify(password).slice(1, -1);
    for (const text of [password, asForm, asJson, encodeURIComponent(password.toWellFormed())]) {
      this.#passwords.add(text);
    }
  }

  mask<T>(value: T): T {
    if (this.#passwords.size === 0 || value instanceof Uint8Array || value === null) return value;
    if (typeof value === "string") {
      const longestFirst = [...this.#passwords].sort((a, b) => b.length - a.length);
      return longestFirst.reduce((text, password) => text.replaceAll(password, "<redacted>"), value as string) as T;
    }
    if (Array.isArray(value)) return value.map((item) => this.mask(item)) as T;
    if (typeof value !== "object") return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.mask(item)])) as T;
  }
}
