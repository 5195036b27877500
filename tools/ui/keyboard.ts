import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import type { App, InputEvent, Modifier } from "../../ffi/desktop.ts";
import { type Arguments, defineTool } from "../kit/tool.ts";
import { claimOn, frontWindow, openApp, requireClaim, THE_DESKTOP } from "./access.ts";
import { type Desktop, desktopOf } from "./desktop.ts";
import { actAndConfirm, briefEffect, type Effect } from "./effect.ts";
import { type Channel, withChannel } from "./input.ts";
import { keyName, keyOf, modifiersOf, stroke, typable, typeText } from "./keys.ts";
import { guardAgain, guardInput } from "./panel-guard.ts";
import { deadlineWith, INPUT, integer, LONGEST_TEXT, name } from "./schema.ts";
import { focusedIn, fullValue, treeIfAny } from "./tree.ts";

/** Keys are posted faster than an app takes them in. */
const CHARACTER_MS = 5;
const MOST_BACKLOG_MS = 20_000;
/** Keys that accept no file panel, however often they are pressed. */
const HARMLESS = /^(escape|tab|left|right|up|down|page_up|page_down|home|end|delete|forward_delete)$/;
/** What the check for a file panel may take, before a Return, a tab or a repeated key. */
const CHECK_MS = 300;

const input = {
  text: z.string().max(LONGEST_TEXT).optional(),
  key: name,
  key_code: integer(0, 255).optional(),
  modifiers: z.array(z.string().max(20)).max(4).optional(),
  phase: z.enum(["press", "down", "up"]).optional(),
  repeat: integer(1, 100).optional(),
  delay_ms: integer(0, 2000).optional(),
  ...INPUT,
};
type Args = Arguments<typeof input>;

/** Whether the system, not the app, may take this chord: launchers, switchers and run boxes live on such keys. */
function reachesSystem(key: string | undefined, modifiers: Modifier[], phase = "press"): boolean {
  const has = (modifier: Modifier): boolean => modifiers.includes(modifier);
  if (key === undefined || (phase === "down" && modifiers.some((modifier) => modifier !== "shift"))) return true;
  return (has("option") && (has("control") || has("command") || /^(f\d+|tab|space|escape)$/.test(key))) ||
    (has("command") && /^(space|tab)$/.test(key));
}

/**
 * Gives the check for between keys: that they still go to the same window, and before one that `mayAccept` a file
 * panel, that none has opened.
 */
async function watch(desktop: Desktop, app: App): Promise<(mayAccept: boolean) => Promise<void>> {
  const front = async (): Promise<number | undefined> =>
    frontWindow({ windows: await desktop.port.windows({}) }, app.pid)?.id;
  const window = await front();
  return async (mayAccept) => {
    if (mayAccept) {
      await guardAgain(desktop, app).catch((thrown) => Promise.reject(HandrailError.from(thrown).afterActing()));
    }
    if (await front() === window) return;
    throw new HandrailError("UI_FOCUS_CHANGED", `Another window of ${app.name} came up, so the typing was stopped`);
  };
}

async function type(desktop: Desktop, app: App, channel: Channel, text: string, args: Args): Promise<Effect> {
  const before = await treeIfAny(desktop, app);
  await guardInput(desktop, app, before);
  const field = focusedIn(before?.items);
  const old = field && await fullValue(desktop, app, field);
  const check = await watch(desktop, app);
  // In a text area Return only starts a line, unless a tab has left it.
  const staysInText = field?.role === "AXTextArea" && !!field.editable && !text.includes("\t");
  const between = (part: string): Promise<void> => check(!staysInText && /^[\n\t]$/.test(part));
  return actAndConfirm(desktop, {
    app,
    before,
    verify: args.verify,
    backlogMs: Math.min(text.length * CHARACTER_MS, MOST_BACKLOG_MS),
    act: () => typeText(desktop, channel, text, { delayMs: args.delay_ms, between }),
    async readBack({ items }) {
      // A window that has just come to the front may have had no focus to show yet.
      const now = field ? items.find(({ handle }) => handle === field.handle) : focusedIn(items);
      const earlier = field ? old : before?.items.find(({ handle }) => handle === now?.handle)?.value;
      const value = now && await fullValue(desktop, app, now);
      return value !== undefined && value !== earlier && value.includes(text.replace(/[\n\t]$/, ""));
    },
  });
}

async function press(desktop: Desktop, app: App, channel: Channel, args: Args): Promise<Effect> {
  const { phase = "press", repeat = 1, delay_ms: delayMs } = args;
  const named = args.key && keyName(args.key);
  const before = await treeIfAny(desktop, app);
  if (phase !== "up" && named !== "escape") await guardInput(desktop, app, before);
  const check = repeat > 1 && !HARMLESS.test(named ?? "") ? await watch(desktop, app) : undefined;
  const key = args.key === undefined ? { code: args.key_code } : await keyOf(desktop, args.key);
  const [down, up] = stroke(key, modifiersOf(args.modifiers), delayMs);
  const events: InputEvent[] = { press: [down, up], down: [down], up: [up] }[phase];
  const act = async (): Promise<void> => {
    for (let count = 0; count < (phase === "press" ? repeat : 1); count++) {
      if (count > 0) await check?.(true);
      await channel.post(events);
    }
    if (phase === "down") desktop.shared.heldKeys.set(JSON.stringify(key), up);
    else desktop.shared.heldKeys.delete(JSON.stringify(key));
  };
  return actAndConfirm(desktop, { app, before, verify: args.verify, act });
}

export const uiKeyboard = defineTool({
  name: "ui_keyboard",
  description: "Type text into an app, or press a key (a, return, tab, escape, down, f5) with modifiers (cmd, shift).",
  core: true,
  scope: "desktop",
  effect: "destroy",
  input,
  typed: ["text", "expected"],
  deadlineMs: ({ text, repeat = 1, delay_ms = 0, verify }) =>
    deadlineWith(
      (text?.length ?? repeat) * (delay_ms + 10) + (text?.split(/[\n\t]/).length ?? repeat) * CHECK_MS +
        (verify?.timeout_ms ?? 0),
    ),
  async run(args, context) {
    if ([args.text, args.key, args.key_code].filter((given) => given !== undefined).length !== 1) {
      throw new HandrailError("UI_INVALID_INPUT", "Give exactly one of text, key and key_code");
    }
    const [key, modifiers] = [args.key && keyName(args.key), modifiersOf(args.modifiers)];
    if (args.text !== undefined && (modifiers.length > 0 || (args.phase ?? "press") !== "press" || args.repeat! > 1)) {
      throw new HandrailError("UI_INVALID_INPUT", "modifiers, phase and repeat go with a key, not with text");
    }
    const desktop = await desktopOf(context);
    const app = await openApp(desktop, args.pid, true);
    if (args.text === undefined && reachesSystem(key, modifiers, args.phase)) {
      await requireClaim(desktop, claimOn([THE_DESKTOP.name], true));
    }
    const text = args.text === undefined
      ? undefined
      : typable(await context.reveal(args.text, { place: "apps", target: app.name }));
    return withChannel(desktop, { ...args, app }, async (channel) => ({
      ...await (text === undefined ? press(desktop, app, channel, args) : type(desktop, app, channel, text, args)),
      ...{ inputMode: channel.inputMode, targetPid: app.pid, foregroundFallbackUsed: false },
      ...text === undefined ? { key, keyCode: args.key_code } : { typedCharacters: [...args.text!].length },
    }));
  },
  brief: briefEffect,
  bulk: ["changes"],
});
