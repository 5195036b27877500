import type { KeeperSystem, System } from "../system.ts";
import { findApp } from "./apps.ts";
import { isFilePanel, mayBeFilePanel, steerFilePanel, unseenPanels } from "./file-panel.ts";

/** X11's keysyms. That of a Latin-1 character is its own code. */
const KEYSYMS: Record<string, number> = {
  ...{ return: 0xff0d, tab: 0xff09, escape: 0xff1b, delete: 0xff08, forward_delete: 0xffff, help: 0xff6a },
  ...{ home: 0xff50, left: 0xff51, up: 0xff52, right: 0xff53, down: 0xff54 },
  ...{ page_up: 0xff55, page_down: 0xff56, end: 0xff57 },
  ...{ space: 0x20, minus: 0x2d, equal: 0x3d, left_bracket: 0x5b, right_bracket: 0x5d, quote: 0x27, semicolon: 0x3b },
  ...{ backslash: 0x5c, comma: 0x2c, slash: 0x2f, period: 0x2e, grave: 0x60 },
  ...{ volume_down: 0x1008ff11, mute: 0x1008ff12, volume_up: 0x1008ff13 },
  ...{ keypad_enter: 0xff8d, keypad_multiply: 0xffaa, keypad_plus: 0xffab },
  ...{ keypad_minus: 0xffad, keypad_decimal: 0xffae, keypad_divide: 0xffaf },
};

function keysym(name: string): number {
  const [, series, number] = /^(f|keypad_)(\d+)$/.exec(name) ?? [];
  return series ? (series === "f" ? 0xffbd : 0xffb0) + Number(number) : KEYSYMS[name] ?? name.charCodeAt(0);
}

export const system: System = {
  postsInBackground: false,
  key: (name) => Promise.resolve({ keysym: keysym(name) }),
  isFilePanel,
  mayBeFilePanel,
  steerFilePanel,
  unseenPanels,
};

export const keeperSystem: KeeperSystem = { findApp };
