import { hash } from "node:crypto";
import { z } from "zod";
import { HandrailError, hasCode } from "../../base/errors.ts";
import type { App } from "../../ffi/desktop.ts";
import { defineTool } from "../kit/tool.ts";
import { frontWindow, requireApp, sceneOf } from "./access.ts";
import { describeApp } from "./apps.ts";
import { readClipboard } from "./clipboard.ts";
import { APP_TIMEOUT_MS, type Desktop, desktopOf } from "./desktop.ts";
import { elementOf, lineOf } from "./elements.ts";
import { ancestors, answerOf, focusedIn, isSecure, treeIfAny } from "./tree.ts";

const LONGEST_SELECTION = 8000;
/** An editor's title, such as `*~/notes.txt - Mousepad`. */
const PATH_IN_TITLE = /(?:^|[\s*•(])(~?\/[^\0]*?\.\w+)(?=$|[\s*):])/;

async function focusOf(desktop: Desktop, app: App, title = "") {
  const tree = await treeIfAny(desktop, app);
  const item = focusedIn(tree?.items);
  const { text, line } = item && !isSecure(item)
    ? await answerOf(app, desktop.port.selection({ handle: item.handle, timeoutMs: APP_TIMEOUT_MS }))
    : {} as Record<string, undefined>;
  const document = (item ? ancestors(item) : tree?.items)?.find(({ document }) => document)?.document;
  const address = document === undefined ? null : URL.parse(document);
  const file = address?.protocol === "file:"
    ? decodeURIComponent(address.pathname)
    : document ?? PATH_IN_TITLE.exec(title)?.[1];
  return {
    focused: item ? elementOf(desktop, app.pid, item) : null,
    selection: text?.slice(0, LONGEST_SELECTION).toWellFormed() || null,
    selectionTruncated: text && text.length > LONGEST_SELECTION || undefined,
    document: file || item?.role === "AXTextArea" ? { file: file ?? null, line: line ?? null } : null,
  };
}

export const contextGet = defineTool({
  name: "context_get",
  description: "What the user is doing: the front app and window, focused control, selection, pointer, an editor's " +
    "file and line, and a hash of the clipboard.",
  scope: "desktop",
  effect: "read",
  input: { include_clipboard: z.boolean().default(true) },
  async run(args, context) {
    const desktop = await desktopOf(context);
    const scene = await sceneOf(desktop);
    const app = scene.apps.find(({ active }) => active);
    if (app) await requireApp(desktop, scene, app, false);
    const window = app && frontWindow(scene, app.pid);
    const copied = args.include_clipboard && await readClipboard(desktop.port).catch((thrown) => {
      if (!hasCode(thrown, "UI_HELPER_TIMEOUT", "LIMIT_EXCEEDED")) throw HandrailError.from(thrown);
    });
    return {
      app: app ? describeApp(app) : null,
      window: window ? { windowId: window.id, title: window.title, bounds: window.frame } : null,
      ...app ? await focusOf(desktop, app, window?.title) : { focused: null },
      pointer: await desktop.port.pointer({}),
      clipboard: copied && copied.text !== undefined ? { hash: hash("sha256", SALT + copied.text).slice(0, 16) } : null,
    };
  },
  brief: ({ app, focused, ...rest }) => ({
    app: app && { pid: app.pid, name: app.name },
    focused: focused && lineOf(focused),
    ...rest,
  }),
});

/** The hash tells that the clipboard changed. Without a salt, a copied PIN could be found from it by guessing. */
const SALT = crypto.randomUUID();
