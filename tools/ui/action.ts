import { z } from "zod";
import { HandrailError, hasCode } from "../../base/errors.ts";
import type { App, Modifier, Point, Window } from "../../ffi/desktop.ts";
import { type Arguments, defineTool } from "../kit/tool.ts";
import { APP_TIMEOUT_MS, type Desktop, desktopOf } from "./desktop.ts";
import { actAndConfirm, briefEffect, type Effect, type Step } from "./effect.ts";
import { centre } from "./geometry.ts";
import { bringToFront, type Channel, clickEvents, withChannel } from "./input.ts";
import { keyOf, stroke, typable, typeText } from "./keys.ts";
import type { PixelRef, TreeRef } from "./memory.ts";
import { guardFilePanel, guardInput } from "./panel-guard.ts";
import { appOfRef, nameOf, probe, visibleFrame, windowOf } from "./resolve.ts";
import { deadlineWith, LONGEST_TEXT, name, selector, verify } from "./schema.ts";
import { matches } from "./selector.ts";
import { ancestors, answerOf, type AppTree, descendants, fullValue, isSecure, type Item, treeIfAny } from "./tree.ts";
import { placeOfPixelRef } from "./vision/refs.ts";

/** An action that opens a modal dialog may never be answered, so the wait for it is short. */
const ACTION_MS = 1000;
const NUMERIC = new Set(["AXSlider", "AXIncrementor", "AXScrollBar"]);
/** A click sets these off, so a further click or a Return would do so again. */
const PRESSED = /Button$|^AX(CheckBox|Link|Menu(Bar)?Item)$/;

const input = {
  ref: name.unwrap(),
  action: z.enum(["press", "raise", "confirm", "cancel", "increment", "decrement", "show_menu", "focus", "set_value"]),
  value: z.string().max(LONGEST_TEXT).optional(),
  observation_id: name,
  precondition: selector.optional(),
  verify,
};
type Args = Arguments<typeof input>;
type Done = Effect & { route: "semantic" | "input" };

/** Where input for an element goes. */
interface Aim {
  role: string;
  at: Point;
  window?: Window;
}

/** The same action with the pointer and keys, for an element that offers no better way. */
async function imitate(desktop: Desktop, channel: Channel, { at, role }: Aim, args: Args): Promise<void> {
  const { action, value = "" } = args;
  const press = async (key: string, ...modifiers: Modifier[]): Promise<void> =>
    channel.post(stroke(await keyOf(desktop, key), modifiers));
  if (action === "raise") return;
  if (action === "cancel") return press("escape");
  // Three clicks select a field's line in every toolkit.
  await channel.post(clickEvents(at, action === "show_menu" ? "right" : "left", action === "set_value" ? 3 : 1));
  if (action === "set_value" && role === "AXTextArea") await press("a", "command");
  if (action === "confirm" && !PRESSED.test(role)) await press("return");
  if (action === "increment" || action === "decrement") await press(action === "increment" ? "up" : "down");
  if (action === "set_value") await (value ? typeText(desktop, channel, typable(value)) : press("delete"));
}

function byInput(desktop: Desktop, step: Omit<Step, "act">, aim: Aim, args: Args) {
  const { window, role } = aim;
  if (PRESSED.test(role) && ["set_value", "increment", "decrement"].includes(args.action)) {
    throw new HandrailError("UI_AX_ACTION_FAILED", `Nothing was done: the ${role.slice(2)} has no value to change`, {
      hint: "If it is really a field, click it and use ui_keyboard.",
    });
  }
  if (args.action === "set_value" && /[\n\r\t]/.test(args.value!)) {
    throw new HandrailError(
      "UI_AX_ACTION_FAILED",
      "This field can only be typed into, where Return and Tab would leave it",
      {
        hint: "Focus it, and use ui_keyboard.",
      },
    );
  }
  return withChannel(desktop, { app: step.app, window }, async (channel): Promise<Done> => {
    if (!window) await bringToFront(desktop, step.app);
    const effect = await actAndConfirm(desktop, { ...step, act: () => imitate(desktop, channel, aim, args) });
    return { ...effect, route: "input" };
  });
}

/** How to do it through accessibility, which leaves the focus and the pointer alone, if the element allows. */
function semantic(
  desktop: Desktop,
  app: App,
  item: Item,
  { action, value }: Args,
): (() => Promise<unknown>) | undefined {
  const { port } = desktop;
  const target = { handle: item.handle, timeoutMs: APP_TIMEOUT_MS };
  const refuse = (why: string): HandrailError => new HandrailError("UI_AX_ACTION_FAILED", `${nameOf(item)} ${why}`);
  if (action === "set_value") {
    if (!item.editable) throw refuse("has no value that can be set. Press it, or one of its items");
    if (!NUMERIC.has(item.role)) return () => answerOf(app, port.set({ ...target, text: value }));
    if (value!.trim() === "" || !Number.isFinite(Number(value))) throw refuse("takes a number");
    return () => answerOf(app, port.set({ ...target, number: Number(value) }));
  }
  if (action === "focus") return () => answerOf(app, port.set({ ...target, focused: true }));
  const wanted = action === "show_menu" ? "showMenu" : action;
  // A cell's own action opens or edits it, and that of a drop-down's row only marks it, where a click would choose it.
  const needsClick = item.role === "AXCell" ||
    (item.role === "AXRow" && ancestors(item).some(({ role }) => role === "AXPopUpButton"));
  if (item.actions?.includes(wanted) && !(wanted === "press" && needsClick)) {
    return () => answerOf(app, port.perform({ ...target, action: wanted, timeoutMs: ACTION_MS }));
  }
  if (action === "press" && item.subrole === "AXTabButton") return () => port.set({ ...target, selected: true });
  if (action === "increment" || action === "decrement") throw refuse("cannot be stepped");
}

function readBackOf(desktop: Desktop, app: App, item: Item, { action, value }: Args): Step["readBack"] {
  const checking = (test: (now: Item) => boolean | Promise<boolean>) => ({ items }: AppTree) => {
    const now = items.find(({ handle }) => handle === item.handle);
    return !!now && test(now);
  };
  if (action === "focus") return checking((now) => descendants(now).some(({ focused }) => focused));
  if (action === "increment" || action === "decrement") return checking((now) => now.value !== item.value);
  if (action === "set_value" && NUMERIC.has(item.role)) return checking((now) => Number(now.value) === Number(value));
  if (action === "set_value" && !isSecure(item)) {
    return checking(async (now) => await fullValue(desktop, app, now) === value);
  }
  if (action === "press" && item.role === "AXCheckBox") return checking((now) => now.value !== item.value);
  if (action === "press" && item.role === "AXRadioButton") {
    return checking((now) => now.value === "1" || !!now.selected);
  }
}

function checkPrecondition(item: Item, { precondition }: Args): void {
  if (matches(item, precondition)) return;
  throw new HandrailError(
    "UI_PRECONDITION_FAILED",
    `Nothing was done: ${nameOf(item)} does not match the precondition`,
  );
}

export async function actOnTree(desktop: Desktop, app: App, target: TreeRef, args: Args): Promise<Done> {
  const { tree, item } = await probe(desktop, app, target);
  checkPrecondition(item, args);
  if (args.action !== "cancel" && args.action !== "raise") await guardFilePanel(desktop, tree, item);
  const step = { app, before: tree, verify: args.verify, readBack: readBackOf(desktop, app, item, args) };
  const act = semantic(desktop, app, item, args);
  let wasRefused = false;
  const attempt = (): Promise<unknown> =>
    act!().catch((thrown) => {
      wasRefused = hasCode(thrown, "UI_AX_ACTION_FAILED");
      throw thrown;
    });
  try {
    if (act) return { ...await actAndConfirm(desktop, { ...step, act: attempt }), route: "semantic" };
  } catch (thrown) {
    // Only a plain refusal shows that nothing happened, and these are safe to do again even so.
    const repeatable = args.action === "focus" ? !!item.editable : args.action === "set_value";
    if (!wasRefused || !(repeatable && item.role !== "AXSlider" || item.subrole === "AXTabButton")) throw thrown;
  }
  const window = windowOf(item, app.pid, await desktop.port.windows({}));
  if (item.hidden && args.action !== "raise") {
    throw new HandrailError("UI_AX_ACTION_FAILED", `${nameOf(item)} is not visible`);
  }
  const at = args.action === "raise" ? { x: 0, y: 0 } : centre(visibleFrame(item));
  return byInput(desktop, step, { role: item.role, at, window }, args);
}

async function actOnPixels(desktop: Desktop, app: App, target: PixelRef, args: Args): Promise<Done> {
  checkPrecondition({ handle: 0, role: target.role, title: target.title, children: [] }, args);
  const { at, window } = await placeOfPixelRef(desktop, app, target);
  const before = await treeIfAny(desktop, app);
  await guardInput(desktop, app, before, at);
  return byInput(desktop, { app, before, verify: args.verify }, { role: target.role, at, window }, args);
}

export const uiAction = defineTool({
  name: "ui_action",
  description: "Act on a ref from ui_observe, and see what changed. `verify` takes ui_wait_for's arguments.",
  core: true,
  scope: "desktop",
  effect: "destroy",
  input,
  typed: ["value", "expected"],
  deadlineMs: ({ verify }) => deadlineWith(verify?.timeout_ms),
  async run(given, context) {
    const { ref, action } = given;
    if (action === "set_value" && given.value === undefined) {
      throw new HandrailError("UI_INVALID_INPUT", "set_value needs a value");
    }
    const desktop = await desktopOf(context);
    const target = desktop.memory.target(ref, given.observation_id);
    const app = await appOfRef(desktop, target, true);
    const args = {
      ...given,
      value: given.value && await context.reveal(given.value, { place: "apps", target: app.name }),
    };
    if (args.value?.includes("\0")) throw new HandrailError("UI_INVALID_INPUT", "The value holds a NUL character");
    const done = "handle" in target ? actOnTree(desktop, app, target, args) : actOnPixels(desktop, app, target, args);
    return { ref, action, ...await done };
  },
  brief: briefEffect,
  bulk: ["changes"],
});
