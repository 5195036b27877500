import type { Protocol } from "devtools-protocol";
import type { CdpEvent } from "./cdp.ts";

export const WORLD_NAME = "handrail";

/** A script context. Its `uniqueId` names one document, so a call can never land in the next. */
export interface World {
  id: number;
  uniqueId: string;
  frameId: string;
  /** As the web writes it, so `null` for a sandboxed document. */
  origin: string;
  session?: string;
  /** Whether the page script has been put in it. */
  ready?: boolean;
  /** The child frames whose elements the page script has been told. */
  children: Set<string>;
}

export interface Frame {
  id: string;
  /** The `2` of a ref like `f2e7`. */
  number: number;
  parentId?: string;
  url: string;
  /** Names the load that brought its document. */
  loaderId?: string;
  session?: string;
  loading: boolean;
}

/** A tab's frames and their script contexts, across processes. */
export class Frames {
  readonly #frames = new Map<string, Frame>();
  readonly #worlds = new Map<string, World>();
  #count = 0;
  main!: Frame;

  get all(): Frame[] {
    return [...this.#frames.values()];
  }

  get(id: string | undefined): Frame | undefined {
    return this.#frames.get(id!);
  }

  numbered(number: number): Frame | undefined {
    return number === 0 ? this.main : this.all.find((frame) => frame.number === number);
  }

  /** The address that the policy judges. A frame with none of its own is its parent's content. */
  siteOf(frame: Frame): string {
    const parent = this.get(frame.parentId);
    if (frame.url.startsWith("blob:http")) return frame.url.slice("blob:".length);
    return parent && /^(about:|data:|blob:|:?$)/.test(frame.url) ? this.siteOf(parent) : frame.url;
  }

  world(frame: Frame, name = WORLD_NAME): World | undefined {
    return this.#worlds.get(`${frame.session} ${frame.id} ${name}`);
  }

  worldOf(contextId: number, session?: string): World | undefined {
    return this.#worlds.values().find((world) => world.id === contextId && world.session === session);
  }

  clear(): void {
    this.#frames.clear();
    this.#worlds.clear();
  }

  #note(id: string, parentId: string | undefined, session: string | undefined): Frame {
    const make = (): Frame => ({
      id,
      number: parentId ? ++this.#count : 0,
      parentId,
      url: "",
      session,
      loading: false,
    });
    return this.#frames.getOrInsertComputed(id, make);
  }

  #drop(matches: (frame: Frame) => boolean): void {
    for (const frame of this.all.filter(matches)) {
      this.#frames.delete(frame.id);
      this.#drop(({ parentId }) => parentId === frame.id);
    }
  }

  adopt(
    { frame: { id, parentId, loaderId, url, urlFragment = "", unreachableUrl }, childFrames }: Protocol.Page.FrameTree,
    session?: string,
  ): void {
    const frame = Object.assign(this.#note(id, parentId, session), {
      url: unreachableUrl ?? url + urlFragment,
      loaderId,
      session,
    });
    if (!parentId && !session) this.main = frame;
    for (const child of childFrames ?? []) this.adopt(child, session);
  }

  follow({ method, params, session }: CdpEvent): void {
    switch (method) {
      case "Page.frameAttached":
        this.#note(params.frameId, params.parentFrameId, session).session = session;
        break;
      case "Page.frameNavigated":
        if (params.type === "Navigation") this.#drop(({ parentId }) => parentId === params.frame.id);
        return this.adopt(params, session);
      case "Page.navigatedWithinDocument":
        Object.assign(this.get(params.frameId) ?? {}, { url: params.url });
        break;
      case "Page.frameDetached":
        return this.#drop(({ id }) => id === params.frameId && params.reason === "remove");
      case "Page.frameStartedLoading":
      case "Page.frameStoppedLoading":
        Object.assign(this.get(params.frameId) ?? {}, { loading: method === "Page.frameStartedLoading" });
        break;
      case "Target.detachedFromTarget":
        return this.#drop((frame) => frame.session === params.sessionId);
      case "Runtime.executionContextCreated": {
        const { id, uniqueId, name, auxData } = params.context;
        if (!auxData.isDefault && name !== WORLD_NAME) break;
        const origin = URL.parse(params.context.origin)?.origin ?? "null";
        const world = { id, uniqueId, frameId: auxData.frameId, origin, session, children: new Set<string>() };
        this.#worlds.set(`${session} ${auxData.frameId} ${auxData.isDefault ? "" : name}`, world);
        break;
      }
      case "Runtime.executionContextDestroyed":
      case "Runtime.executionContextsCleared":
        for (const [key, world] of this.#worlds) {
          const named = method === "Runtime.executionContextsCleared" ||
            world.uniqueId === params.executionContextUniqueId;
          if (named && world.session === session) this.#worlds.delete(key);
        }
    }
  }
}
