import type { Protocol } from "devtools-protocol";
import { HandrailError } from "../../../base/errors.ts";
import type { Point, Target } from "../../../extension/protocol.ts";
import type { CdpEvent } from "./cdp.ts";
import type { Frame } from "./frames.ts";
import { giveInput } from "./input.ts";
import { ignoreGone } from "./relay.ts";
import { isDocumentGone, passing, type Visit } from "./visit.ts";

const DRAG_STEPS = 5;

type MouseEvent = Protocol.Input.DispatchMouseEventRequest;

interface Clicking {
  button?: "left" | "right";
  count?: number;
  /** Runs after the press, while the page is asked where it landed. */
  meanwhile?: () => Promise<unknown>;
}

/** Carries a point up through a frame's ancestors: `local` as its own process sees it, and `top` as the tab does. */
export async function project(
  visit: Visit,
  frame: Frame,
  { x, y }: Point,
  check: boolean,
): Promise<{ local: Point; top: Point }> {
  let [top, local] = [{ x, y }, { x, y }];
  for (let child = frame, parent; (parent = visit.tab.frames.get(child.parentId)); child = parent) {
    await visit.introduceChildren(parent);
    top = await visit.ask(parent, "through", { ...top, frame: child.number, check });
    if (parent.session === frame.session) local = top;
  }
  return { local, top };
}

async function aim(
  visit: Visit,
  frame: Frame,
  { ref, selector }: Target,
  guard = false,
): Promise<Point & { tag: string; type?: string }> {
  const aimed = await visit.ask(frame, "aim", { ref, selector, guard });
  try {
    return { ...aimed, ...(await project(visit, frame, aimed, true)).local };
  } catch (thrown) {
    if (guard) await visit.ask(frame, "landed", {});
    throw thrown;
  }
}

/** Sent together: a lone move waits for the next frame to be drawn, and a press does not. */
async function dispatch(visit: Visit, frame: Frame, events: MouseEvent[]): Promise<void> {
  const send = (): Promise<unknown> =>
    Promise.all(events.map((event) => visit.send("Input.dispatchMouseEvent", event, frame.session)));
  await (events.some(({ type }) => type === "mousePressed") ? giveInput(visit, frame, send) : send());
}

export function click(
  visit: Visit,
  target: Target,
  { button = "left", count = 1, meanwhile }: Clicking = {},
): Promise<Frame> {
  return visit.when(target, async (frame) => {
    const { x, y, tag, type } = await aim(visit, frame, target, true);
    const landed = (): Promise<boolean> =>
      visit.ask(frame, "landed", {}).catch((thrown) => isDocumentGone(thrown) || Promise.reject(thrown));
    if (tag === "select" || type === "file" || type === "color") {
      await landed();
      const hint = type === "file" ? 'Use chrome_act with action "upload".' : "Set it with chrome_fill.";
      throw new HandrailError("CHROME_FOREGROUND_REQUIRED", "A click here would open a window in front of the user", {
        hint,
      });
    }
    const presses = Array.from(
      { length: count },
      (_, index) =>
        (["mousePressed", "mouseReleased"] as const).map((type) => ({ type, x, y, button, clickCount: index + 1 })),
    );
    await dispatch(visit, frame, [{ type: "mouseMoved", x, y }, ...presses.flat()]);
    const { requestedAt, frames } = visit.tab;
    const [hasLanded] = await Promise.all([requestedAt || frames.main.loading || landed(), meanwhile?.()]);
    if (hasLanded) return frame;
    throw passing(
      new HandrailError("CHROME_ELEMENT_COVERED", "Something else came under the pointer, so the click was dropped"),
    );
  });
}

export function hover(visit: Visit, target: Target): Promise<Frame> {
  return visit.when(target, async (frame) => {
    const { x, y } = await aim(visit, frame, target);
    await dispatch(visit, frame, [{ type: "mouseMoved", x, y }]);
    return frame;
  });
}

/** Serves pages that follow the mouse themselves, and those that use the browser's drag and drop. */
export async function drag(visit: Visit, source: Target, destination: Target): Promise<Frame> {
  const { tab } = visit;
  await visit.when(destination, (frame) => visit.ask(frame, "choose", destination));
  const { frame, x, y } = await visit.when(source, async (frame) => ({ frame, ...await aim(visit, frame, source) }));
  const held = { button: "left", buttons: 1 } as const;
  let data: Protocol.Input.DragData | undefined;
  let end = { x, y };
  const listen = ({ method, params }: CdpEvent): unknown => method === "Input.dragIntercepted" && (data = params.data);
  tab.on("cdp", listen);
  await visit.send("Input.setInterceptDrags", { enabled: true }, frame.session);
  try {
    await dispatch(visit, frame, [{ type: "mouseMoved", x, y }, {
      type: "mousePressed",
      x,
      y,
      ...held,
      clickCount: 1,
    }]);
    await dispatch(visit, frame, [{ type: "mouseMoved", x: x + DRAG_STEPS, y: y + DRAG_STEPS, ...held }]);
    const to = await visit.when(destination, async (other) => {
      if (other.session === frame.session) return await aim(visit, other, destination);
      throw new HandrailError("INVALID_ARGUMENT", "A drag cannot cross into a frame of another site");
    });
    for (let step = 1; step <= DRAG_STEPS && !data; step++) {
      const point = { x: x + (to.x - x) * step / DRAG_STEPS, y: y + (to.y - y) * step / DRAG_STEPS };
      await dispatch(visit, frame, [{ type: "mouseMoved", ...point, ...held }]);
    }
    end = { x: to.x, y: to.y };
    for (const type of data ? ["dragEnter", "dragOver", "drop"] as const : []) {
      await visit.send("Input.dispatchDragEvent", { type, ...end, data: data! }, frame.session);
    }
  } finally {
    tab.off("cdp", listen);
    tab.send("Input.setInterceptDrags", { enabled: false }, frame.session).catch(ignoreGone);
    await dispatch(visit, frame, [{ type: "mouseReleased", ...end, button: "left", clickCount: 1 }]);
  }
  return frame;
}
