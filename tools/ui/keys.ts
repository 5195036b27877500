import { HandrailError } from "../../base/errors.ts";
import { closest } from "../../base/suggest.ts";
import type { InputEvent, Key, Modifier } from "../../ffi/desktop.ts";
import type { Desktop } from "./desktop.ts";
import type { Channel } from "./input.ts";

const DIGITS = [..."0123456789"];
/** Long text goes in parts of about this many characters or milliseconds, with a check of the focus before each. */
const PART_CHARACTERS = 200;
const PART_MS = 500;

export const KEY_NAMES: string[] = [
  ..."abcdefghijklmnopqrstuvwxyz",
  ...DIGITS,
  ...Array.from({ length: 20 }, (_, index) => `f${index + 1}`),
  ..."return tab space escape delete forward_delete left right up down home end page_up page_down help".split(" "),
  ..."minus equal left_bracket right_bracket quote semicolon backslash comma slash period grave".split(" "),
  ...["volume_up", "volume_down", "mute"],
  ...[...DIGITS, "enter", "plus", "minus", "multiply", "divide", "decimal"].map((name) => `keypad_${name}`),
];

const KEY_ALIASES = new Map([["enter", "return"], ["esc", "escape"], ["backspace", "delete"]]);

const MODIFIERS = new Map<string, Modifier>([
  ...(["command", "shift", "option", "control", "function"] as const).map((name) => [name, name] as const),
  ...[["cmd", "command"], ["alt", "option"], ["ctrl", "control"], ["fn", "function"]] as const,
]);

function unknown(what: string, given: string, known: string[]): HandrailError {
  const likely = closest(given, known);
  return new HandrailError("UI_INVALID_INPUT", `There is no ${what} "${given}"`, {
    hint: `${likely ? `Did you mean "${likely}"? ` : ""}Use one of: ${known.join(" ")}.`,
  });
}

export function keyName(given: string): string {
  const name = KEY_ALIASES.get(given.toLowerCase()) ?? given.toLowerCase();
  if (KEY_NAMES.includes(name)) return name;
  throw unknown("key", given, KEY_NAMES);
}

export function modifiersOf(given: string[] = []): Modifier[] {
  const named = given.map((word) => {
    const modifier = MODIFIERS.get(word.toLowerCase());
    if (modifier) return modifier;
    throw unknown("modifier", word, [...MODIFIERS.keys()]);
  });
  return [...new Set(named)];
}

export async function keyOf({ system, port }: Desktop, name: string): Promise<Key> {
  const key = await system.key(keyName(name), port);
  if (key) return key;
  throw new HandrailError("UI_INVALID_INPUT", `This keyboard has no key "${name}"`);
}

export function stroke(key: Key, modifiers: Modifier[] = [], pauseMs = 0): InputEvent[] {
  return [{ kind: "keyDown", key, modifiers }, { kind: "keyUp", key, modifiers, pauseMs }];
}

/** Text as it can be typed: one kind of line end, and no other control character but the tab. */
export function typable(text: string): string {
  const plain = text.replace(/\r\n?/g, "\n");
  if (plain.isWellFormed() && !/[^\P{Cc}\n\t]/u.test(plain)) return plain;
  throw new HandrailError("UI_INVALID_INPUT", "The text holds a control character, or half of a surrogate pair", {
    hint: "Send special keys with `key`.",
  });
}

/** `between` runs before each part but the first, and may stop the typing by throwing. */
export async function typeText(
  desktop: Desktop,
  channel: Channel,
  text: string,
  { delayMs = 0, between }: { delayMs?: number; between?: (part: string) => Promise<void> } = {},
): Promise<void> {
  const size = Math.max(1, Math.min(PART_CHARACTERS, Math.floor(PART_MS / delayMs)));
  let typedCharacters = 0;
  try {
    for (const [part] of text.matchAll(new RegExp(`[\\n\\t]|[^\\n\\t]{1,${size}}`, "gu"))) {
      if (typedCharacters > 0) await between?.(part);
      const key = part === "\n" ? "return" : part === "\t" ? "tab" : undefined;
      await channel.post(
        key ? stroke(await keyOf(desktop, key), [], delayMs) : [{ kind: "text", text: part, pauseMs: delayMs }],
      );
      typedCharacters += [...part].length;
    }
  } catch (thrown) {
    throw HandrailError.fromJSON({ ...HandrailError.from(thrown).toJSON(), typedCharacters });
  }
}
