import type { Protocol } from "devtools-protocol";
import { HandrailError } from "../../../base/errors.ts";
import type { Target } from "../../../extension/protocol.ts";
import type { Frame } from "./frames.ts";
import { giveInput } from "./input.ts";
import type { Visit } from "./visit.ts";

type Key = Omit<Protocol.Input.DispatchKeyEventRequest, "type">;

const MODIFIERS = new Map(
  Object.entries({ alt: 1, option: 1, control: 2, ctrl: 2, meta: 4, cmd: 4, command: 4, shift: 8 }),
);
const SHIFT = 8;
const CONTROL_OR_META = 2 | 4;
const NAMED = Object.entries({
  ...{ Backspace: 8, Tab: 9, Enter: 13, Escape: 27, Space: 32, PageUp: 33, PageDown: 34, End: 35, Home: 36 },
  ...{ ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, Delete: 46 },
  ...Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`F${index + 1}`, 112 + index])),
});
/** On macOS the app, not the page, turns these chords into edits. */
const EDITS: Record<string, string> = { a: "selectAll", z: "undo", Z: "redo", y: "redo" };

function character(text: string): Key {
  if (text === "\n") return parseKey("Enter");
  const upper = text.toUpperCase();
  const code = /^[A-Z]$/.test(upper) ? `Key${upper}` : /^\d$/.test(text) ? `Digit${text}` : text === " " ? "Space" : "";
  return { key: text, text, code, windowsVirtualKeyCode: code ? upper.charCodeAt(0) : 0 };
}

/** Reads a key such as `Enter`, `a` or `Control+Shift+Tab`. */
export function parseKey(chord: string): Key {
  const names = chord.split(/\+(?!$)/);
  const name = names.pop()!;
  const named = NAMED.find(([key]) => [name, `arrow${name}`].some((word) => word.toLowerCase() === key.toLowerCase()));
  if ((!named && [...name].length !== 1) || names.some((word) => !MODIFIERS.has(word.toLowerCase()))) {
    throw new HandrailError("INVALID_ARGUMENT", `There is no key ${chord}`, {
      hint: `Give one character or one of ${
        NAMED.map(([key]) => key).join(", ")
      }, after any of Control+, Meta+, Alt+, Shift+.`,
    });
  }
  const modifiers = names.reduce((bits, word) => bits | MODIFIERS.get(word.toLowerCase())!, 0);
  const letter = modifiers & SHIFT ? name.toUpperCase() : modifiers ? name.toLowerCase() : name;
  const key: Key = !named || named[0] === "Space"
    ? character(named ? " " : letter)
    : { key: named[0], code: named[0], windowsVirtualKeyCode: named[1], text: named[0] === "Enter" ? "\r" : undefined };
  if (modifiers & CONTROL_OR_META && /^[cvx]$/i.test(name)) {
    throw new HandrailError("POLICY_DENIED", "The clipboard is the user's, and the browser tools do not use it", {
      hint: "Put text in with chrome_fill.",
    });
  }
  const edit = modifiers & CONTROL_OR_META ? EDITS[letter] : undefined;
  return { ...key, modifiers, text: modifiers & ~SHIFT ? undefined : key.text, commands: edit ? [edit] : undefined };
}

export async function strike(visit: Visit, frame: Frame, key: Key): Promise<void> {
  const send = async (): Promise<void> => {
    await visit.send("Input.dispatchKeyEvent", { ...key, type: key.text ? "keyDown" : "rawKeyDown" }, frame.session);
    await visit.send(
      "Input.dispatchKeyEvent",
      { ...key, type: "keyUp", text: undefined, commands: undefined },
      frame.session,
    );
  };
  const { modifiers = 0, code, text, windowsVirtualKeyCode: keyCode } = key;
  if (!modifiers || (code !== "Enter" && code !== "Space")) return await giveInput(visit, frame, send);
  // On a link or a button such a chord has Chrome itself open a window, even for a sealed page.
  if (!visit.tab.strict) return await giveInput(visit, frame, send, true);
  const held = (name: string): boolean => (modifiers & MODIFIERS.get(name)!) !== 0;
  const flags = { altKey: held("alt"), ctrlKey: held("ctrl"), metaKey: held("meta"), shiftKey: held("shift") };
  await visit.ask(frame, "imitateKey", { key: key.key, code, keyCode, text, ...flags });
}

/** Asking each frame on the way down has the gate decide its site. */
async function focusedFrame(visit: Visit, frame = visit.tab.frames.main): Promise<Frame> {
  await visit.introduceChildren(frame);
  const number = await visit.ask(frame, "focusedFrame", {});
  const child = number === undefined ? undefined : visit.tab.frames.numbered(number);
  return child ? focusedFrame(visit, child) : frame;
}

export async function press(visit: Visit, target: Target, keys: Key[]): Promise<Frame> {
  if (target.ref ?? target.selector) await visit.when(target, (frame) => visit.ask(frame, "focus", target));
  let frame = visit.tab.frames.main;
  for (const key of keys) await strike(visit, frame = await focusedFrame(visit), key);
  return frame;
}

export function type(visit: Visit, target: Target, text: string): Promise<Frame> {
  return press(visit, target, [...text].map(character));
}
