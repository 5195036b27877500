import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import type { DesktopPort } from "../../ffi/desktop.ts";
import type { AppClaim } from "../../policies/claims.ts";
import { defineTool, RESULT_BYTES } from "../kit/tool.ts";
import { desktopOf } from "./desktop.ts";
import { LONGEST_TEXT } from "./schema.ts";

/** Any app may have filled the clipboard, so the policy knows it as an app of its own. */
const CLIPBOARD: AppClaim = { kind: "app", names: ["clipboard"], acts: false };

/** How password managers mark what they copy. */
const CONCEALED = /ConcealedType|passwordManagerHint/;

export async function readClipboard(port: DesktopPort): ReturnType<DesktopPort["readClipboard"]> {
  const content = await port.readClipboard({});
  return content.types.some((type) => CONCEALED.test(type)) ? { ...content, text: "<redacted>" } : content;
}

export const uiClipboardRead = defineTool({
  name: "ui_clipboard_read",
  description: "Read the clipboard's text and list its types.",
  scope: "desktop",
  effect: "read",
  input: {},
  claims: () => [CLIPBOARD],
  async run(_args, context) {
    const { text, types, changeCount } = await readClipboard((await desktopOf(context)).port);
    return { string: text ?? null, types, changeCount };
  },
  brief({ string, ...rest }) {
    const shown = string && new TextEncoder().encodeInto(string, new Uint8Array(RESULT_BYTES - 2000)).read;
    return {
      ...rest,
      string: string?.slice(0, shown || 0),
      omittedCharacters: shown && string.length - shown || undefined,
    };
  },
  bulk: ["string"],
});

export const uiClipboardWrite = defineTool({
  name: "ui_clipboard_write",
  description: "Put text on the clipboard, replacing what was there.",
  scope: "desktop",
  effect: "destroy",
  input: { text: z.string().max(LONGEST_TEXT) },
  typed: ["text"],
  // Strict approvals leave the clipboard out.
  claims: (_args, { runtime }) => [{ ...CLIPBOARD, acts: !runtime.policy.strict }],
  async run({ text }, context) {
    const { port } = await desktopOf(context);
    const { changeCount } = await port.writeClipboard({ text });
    if (((await port.readClipboard({})).text ?? "") !== text.toWellFormed()) {
      throw new HandrailError("UI_CLIPBOARD_WRITE_FAILED", "The clipboard does not hold the text that was written");
    }
    return { writtenCharacters: [...text].length, changeCount };
  },
});
