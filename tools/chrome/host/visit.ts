import { HandrailError, hasCode } from "../../../base/errors.ts";
import { sleep } from "../../../base/time.ts";
import type { PageApi, PageFault, Target } from "../../../extension/protocol.ts";
import type { Command, Params, Result } from "./cdp.ts";
import { type Frame, type World, WORLD_NAME } from "./frames.ts";
import { BLANK } from "./pool.ts";
import { type ChromeTab, ignoreGone } from "./relay.ts";
import { script } from "./scripts.ts";
import { type Gate, originOf, type Tab } from "./tab.ts";

const ANSWER_MS = 5000;
/** How long an action waits for its target to be able to take it. */
const READY_MS = 2000;
const RETRY_MS = 16;

const HINTS: Partial<Record<PageFault["code"], string>> = {
  CHROME_STALE_REF: "Take a new chrome_snapshot.",
  CHROME_ELEMENT_NOT_FOUND: "chrome_snapshot shows what is there, and chrome_wait_for waits longer.",
  CHROME_ELEMENT_COVERED: "Dismiss what covers it first.",
  CHROME_FOREGROUND_REQUIRED: 'Use chrome_act with action "upload".',
};

const retryable = new WeakSet<HandrailError>();

/** Marks an error as one that the page may yet outgrow. */
export function passing(error: HandrailError): HandrailError {
  retryable.add(error);
  return error;
}

/** Whether a call failed only because its document went away. */
export function isDocumentGone(thrown: unknown): boolean {
  const gone = /context|navigated or closed|No frame|Session with given id|Not attached to an active page/i;
  return hasCode(thrown, "CHROME_EXTENSION_ERROR") && gone.test((thrown as Error).message);
}

/** One call's turn at a tab. All its waits end on a dialog, a deadline or cancellation. */
export class Visit {
  readonly #admitted = new Set<string>();
  /** Where the logs stood when the call began. */
  readonly since: number;
  /** The call's click is to open a file chooser, which takes the same right as a window. */
  wantsChooser = false;

  constructor(readonly tab: Tab, readonly info: ChromeTab, readonly gate: Gate, readonly signal: AbortSignal) {
    this.since = tab.logs.serial;
  }

  /** Whether `done` held within `ms`. The clock stands still while the user is being asked. */
  until(done: () => unknown, ms: number): Promise<boolean> {
    const { tab, signal } = this;
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const look = (): void => signal.aborted ? reject(signal.reason) : done() ? resolve(true) : undefined;
    const timer = setInterval(() => tab.asking > 0 || resolve(Boolean(done())), Math.max(ms, 1));
    tab.on("change", look);
    signal.addEventListener("abort", look);
    look();
    return promise.finally(() => {
      clearInterval(timer);
      tab.off("change", look);
      signal.removeEventListener("abort", look);
    });
  }

  async answer<T>(work: Promise<T>, ms = ANSWER_MS): Promise<T> {
    const { tab } = this;
    let settled = false;
    work.catch(ignoreGone).then(() => (settled = true, tab.emit("change")));
    await this.until(() => settled || tab.dialog || tab.crashed, ms);
    // Chrome holds calls back while a navigation is on its way.
    if (!settled && tab.frames.main?.loading && !tab.parsedAt) await this.until(() => settled || tab.dialog, ms);
    if (settled) return work;
    if (tab.dialog) {
      throw new HandrailError("CHROME_DIALOG_OPEN", `The page waits on a dialog: ${tab.dialog.message.slice(0, 500)}`, {
        hint: 'Answer it with chrome_act, action "accept" or "dismiss".',
      });
    }
    const cause = tab.crashed ? "has crashed" : "does not answer: a script may be stuck in a loop";
    throw new HandrailError("CHROME_PAGE_UNRESPONSIVE", `The page ${cause}`, {
      hint: "chrome_navigate or chrome_close ends it. Other tabs still work.",
    });
  }

  send<Name extends Command>(method: Name, params?: Params<Name>, session?: string): Promise<Result<Name>> {
    this.signal.throwIfAborted();
    return this.answer(this.tab.send(method, params, session));
  }

  async admit(frame: Frame = this.tab.frames.main): Promise<void> {
    for (let url; !this.#admitted.has(originOf(url = this.tab.frames.siteOf(frame)));) {
      if (url !== BLANK || !this.tab.leased) await this.gate.require(url);
      this.#admitted.add(originOf(url));
    }
  }

  async permits(frame: Frame): Promise<boolean> {
    const url = this.tab.frames.siteOf(frame);
    return this.#admitted.has(originOf(url)) || await this.gate.permits(url);
  }

  async world(frame: Frame): Promise<World> {
    const { frames } = this.tab;
    if (!frames.world(frame)) {
      await this.send("Page.createIsolatedWorld", { frameId: frame.id, worldName: WORLD_NAME }, frame.session);
    }
    // Taken before its address is judged, so that a later document cannot pass as this one.
    const world = frames.world(frame);
    await this.admit(frame);
    if (world) return world;
    throw new HandrailError("CHROME_EXTENSION_ERROR", "The frame has no script context");
  }

  /** Calls the page script in a frame, if the gate allows that frame's site. */
  async ask<Name extends keyof PageApi>(
    frame: Frame,
    method: Name,
    params: Parameters<PageApi[Name]>[0],
  ): Promise<Awaited<ReturnType<PageApi[Name]>>> {
    const world = await this.world(frame);
    if (!world.ready) {
      // Sent by itself, its text is always the same, so Chrome reuses what it compiled for an earlier page.
      const setUp = { expression: script("page"), uniqueContextId: world.uniqueId };
      this.tab.send("Runtime.evaluate", setUp, frame.session).catch(ignoreGone);
    }
    const expression = `handrail("${method}",${JSON.stringify(params)})`;
    const evaluation = {
      expression,
      uniqueContextId: world.uniqueId,
      awaitPromise: true,
      userGesture: method === "submit",
    };
    const { result } = await this.send("Runtime.evaluate", evaluation, frame.session);
    if (result.type !== "string") {
      throw new HandrailError("CHROME_EXTENSION_ERROR", `The page script failed: ${result.description}`);
    }
    world.ready = true;
    const { value, fault } = JSON.parse(result.value) as {
      value: Awaited<ReturnType<PageApi[Name]>>;
      fault?: PageFault;
    };
    if (!fault) return value;
    const error = new HandrailError(fault.code, fault.message, { hint: HINTS[fault.code] });
    throw fault.passing ? passing(error) : error;
  }

  /** Hands the page script an element that only the debugger can name. */
  async handOver(frame: Frame, backendNodeId: number, call: string): Promise<void> {
    const world = await this.world(frame);
    if (!world.ready) await this.ask(frame, "ping", {});
    const { object } = await this.send(
      "DOM.resolveNode",
      { backendNodeId, executionContextId: world.id },
      frame.session,
    );
    const functionDeclaration = `function () { handrail.${call} }`;
    await this.send("Runtime.callFunctionOn", { objectId: object.objectId, functionDeclaration }, frame.session);
  }

  /** Tells a frame's page script which element holds each child frame. */
  async introduceChildren(frame: Frame): Promise<void> {
    const children = this.tab.frames.all.filter(({ parentId }) => parentId === frame.id);
    if (children.length === 0) return;
    const known = (await this.world(frame)).children;
    if (known.size === 0) await this.ask(frame, "ping", {});
    await Promise.all(
      children.filter(({ id, number }) => !known.has(`${id} ${number}`)).map(async ({ id, number }) => {
        const owner = await this.send("DOM.getFrameOwner", { frameId: id }, frame.session).catch(ignoreGone);
        if (owner) await this.handOver(frame, owner.backendNodeId, `holdsFrame(this, ${number})`);
        known.add(`${id} ${number}`);
      }),
    );
  }

  /** The main frame, then every other that the policy allows without asking. */
  async openFrames(): Promise<Frame[]> {
    const { all, main } = this.tab.frames;
    const permitted = await Promise.all(all.map((frame) => frame !== main && this.permits(frame)));
    return [main, ...all.filter((_, index) => permitted[index])];
  }

  frameOf(ref: string): Frame {
    const frame = this.tab.frames.numbered(Number(/^f(\d+)/.exec(ref)?.[1] ?? 0));
    if (frame) return frame;
    throw new HandrailError("CHROME_STALE_REF", `${ref} is no longer on the page`, { hint: HINTS.CHROME_STALE_REF });
  }

  /** Does `work` in the target's frame, again and again until the target can take it. */
  async when<T>({ ref, selector }: Target, work: (frame: Frame) => Promise<T>): Promise<T> {
    for (const deadline = performance.now() + READY_MS;; await sleep(RETRY_MS, this.signal)) {
      let fault: HandrailError | undefined;
      for (const frame of ref ? [this.frameOf(ref)] : selector ? await this.openFrames() : [this.tab.frames.main]) {
        try {
          return await work(frame);
        } catch (thrown) {
          if (!retryable.has(thrown as HandrailError)) throw thrown;
          fault = thrown as HandrailError;
          if (fault.code !== "CHROME_ELEMENT_NOT_FOUND") break;
        }
      }
      if (performance.now() > deadline) throw fault;
    }
  }
}
