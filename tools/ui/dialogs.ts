import { dirname } from "node:path";
import { z } from "zod";
import { HandrailError, hasCode } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { App, Window } from "../../ffi/desktop.ts";
import { requireFileScope } from "../kit/file-scope.ts";
import { files } from "../kit/files.ts";
import type { Context } from "../kit/runtime.ts";
import { defineTool } from "../kit/tool.ts";
import { frontWindow, openApp, sceneOf } from "./access.ts";
import { actOnTree } from "./action.ts";
import { type Desktop, desktopOf } from "./desktop.ts";
import { briefEffect } from "./effect.ts";
import { elementOf, nest, outline } from "./elements.ts";
import { type Channel, withChannel } from "./input.ts";
import { keyOf, stroke, typable, typeText } from "./keys.ts";
import { CANCEL, doubtfulPanelOf, filePanelOf, unseenPanelOf } from "./panel-guard.ts";
import { appOfRef, windowOf } from "./resolve.ts";
import { name, pid } from "./schema.ts";
import type { FilePanel } from "./system.ts";
import { descendants, fingerprint, isDialog, type Item, labelOf, readTree, treeIfAny } from "./tree.ts";

const APPEAR_MS = 3000;
const CLOSE_MS = 3000;
const OPENS = /^(open|select|choose|upload|attach|import|открыть|выбрать|打开|选择)/i;

function buttonsOf(dialog: Item): Item[] {
  return descendants(dialog).filter((item) => item.role === "AXButton" && labelOf(item));
}

/** The foremost first. */
async function dialogsOf(desktop: Desktop, app: App): Promise<Item[]> {
  const [{ items }, windows] = await Promise.all([readTree(desktop, app), desktop.port.windows({})]);
  const depth = (item: Item): number => windows.indexOf(windowOf(item, app.pid, windows)!);
  return items.filter(isDialog).reverse().sort((a, b) => depth(a) - depth(b));
}

export const uiDialogs = defineTool({
  name: "ui_dialogs",
  description: "List an app's open dialogs, sheets and alerts, with their text and buttons.",
  scope: "desktop",
  effect: "read",
  input: { pid },
  async run(args, context) {
    const desktop = await desktopOf(context);
    const app = await openApp(desktop, args.pid, false);
    const dialogs = (await dialogsOf(desktop, app)).map((dialog) => ({
      ...nest(desktop, app.pid, dialog, 20, 200).root,
      buttons: buttonsOf(dialog).map((button) => elementOf(desktop, app.pid, button)),
    }));
    return { pid: app.pid, count: dialogs.length, dialogs };
  },
  brief: ({ pid, count, dialogs }) => ({ pid, count, outline: outline(dialogs) }),
  bulk: ["outline"],
});

export const uiDialogAction = defineTool({
  name: "ui_dialog_action",
  description: "Answer an app's foremost dialog, or a named one: its default button, Cancel, or a button by title.",
  scope: "desktop",
  effect: "destroy",
  input: {
    pid,
    dialog_ref: name,
    dialog_title: name,
    observation_id: name,
    action: z.enum(["default", "cancel", "button"]).optional(),
    button_title: name,
  },
  async run(args, context) {
    const { action = args.button_title ? "button" : "default", dialog_title: title } = args;
    if (action === "button" && !args.button_title) throw new HandrailError("UI_INVALID_INPUT", "Give a button_title");
    const desktop = await desktopOf(context);
    const target = args.dialog_ref ? desktop.memory.target(args.dialog_ref, args.observation_id) : undefined;
    const app = target ? await appOfRef(desktop, target, true) : await openApp(desktop, args.pid, true);
    const dialog = (await dialogsOf(desktop, app)).find((each) =>
      (!target || ("handle" in target && target.handle === each.handle)) &&
      (!title || each.title?.toLowerCase().includes(title.toLowerCase()))
    );
    if (!dialog) throw new HandrailError("UI_DIALOG_NOT_FOUND", `${app.name} shows no such dialog`);
    const buttons = buttonsOf(dialog);
    const button = buttons.findLast((each) => {
      if (action === "button") return labelOf(each)!.toLowerCase() === args.button_title!.toLowerCase();
      return action === "default" ? each.isDefault : CANCEL.test(each.title ?? "");
    }) ?? (action === "default" && buttons.length === 1 ? buttons[0] : undefined);
    if (!button && action !== "cancel") {
      throw new HandrailError(
        "UI_DIALOG_BUTTON_NOT_FOUND",
        `The dialog has no ${args.button_title ?? "default"} button`,
        {
          hint: `Pass one of these as button_title: ${buttons.map(labelOf).join(", ")}.`,
        },
      );
    }
    const item = button ?? dialog;
    const chosen = { pid: app.pid, handle: item.handle, fingerprint: fingerprint(item) };
    const effect = await actOnTree(desktop, app, chosen, { ref: "", action: button ? "press" : "cancel" });
    const remains = (await treeIfAny(desktop, app))?.items.some(({ handle }) => handle === dialog.handle);
    return { ...effect, verified: !remains, action, pid: app.pid };
  },
  brief: briefEffect,
  bulk: ["changes"],
});

async function requireWriting(context: Context, path: string): Promise<void> {
  requireFileScope(context, "write");
  await context.path(path, "write");
}

function keysOf(desktop: Desktop, channel: Channel): Pick<FilePanel, "press" | "type" | "signal"> {
  return {
    signal: desktop.context.signal,
    press: async (key, modifiers) => channel.post(stroke(await keyOf(desktop, key), modifiers)),
    type: (text) => typeText(desktop, channel, text),
  };
}

/** With no tree, the title tells what the panel does, and its closing is all that shows the path was taken. */
async function steerUnseen(desktop: Desktop, app: App, window: Window, request: { path: string; confirm: boolean }) {
  const { context, system } = desktop;
  if (!OPENS.test(window.title)) await requireWriting(context, request.path);
  await withChannel(
    desktop,
    { app, window, pid: app.pid, input_mode: "foreground" },
    (channel) => system.unseenPanels!.steer(keysOf(desktop, channel), request),
  );
  const isShown = ({ id, onScreen }: Window): boolean => id === window.id && onScreen;
  const isLeft = async (): Promise<boolean> => frontWindow(await sceneOf(desktop), app.pid)?.id !== window.id;
  if (request.confirm) await poll(isLeft, { timeoutMs: CLOSE_MS, everyMs: 50, signal: context.signal });
  const confirmed = request.confirm && !(await desktop.port.windows({})).some(isShown);
  const state = confirmed ? "has closed" : "is still open, and may be asking a question";
  return { performed: true, confirmed, note: `Unverified: the dialog has no tree to read back. It ${state}.` };
}

export const uiFileDialog = defineTool({
  name: "ui_file_dialog",
  description: "Choose a path in an app's open or save dialog, which must be showing. The `files` rules apply.",
  scope: "desktop",
  effect: "destroy",
  input: {
    path: z.string().min(1),
    pid,
    mode: z.enum(["open", "save"]).default("open"),
    confirm: z.boolean().default(true),
    require_dialog: z.boolean().default(true),
  },
  paths: ({ mode }) => ({ path: mode === "save" ? "write" : "read" }),
  async run({ path, mode, confirm, ...args }, context) {
    if (/[\n\t]/.test(typable(path))) throw new HandrailError("UI_INVALID_INPUT", "The path holds a line end or a tab");
    requireFileScope(context, mode === "save" ? "write" : "read");
    const needed = mode === "open" ? path : dirname(path);
    await files(context.runtime).stat(needed).catch((cause) => {
      if (hasCode(cause, "ENOENT", "ENOTDIR")) throw new HandrailError("UI_FILE_NOT_FOUND", `${needed} does not exist`);
    });
    const [desktop, { signal }] = [await desktopOf(context), context];
    const app = await openApp(desktop, args.pid, true);
    // One that only could be a file dialog is taken once no known one has appeared.
    let doubtful: Item | Window | undefined;
    const find = async (): Promise<Item | Window | undefined> => {
      const tree = await treeIfAny(desktop, app);
      const known = filePanelOf(desktop, tree);
      if (known) return known;
      const unseen = await unseenPanelOf(desktop, app, tree);
      doubtful = doubtfulPanelOf(desktop, tree) ?? (unseen?.window.dialog ? unseen.window : undefined);
      return unseen?.isKnown ? unseen.window : undefined;
    };
    const panel = await poll(find, { timeoutMs: APPEAR_MS, everyMs: 50, signal }) ??
      (args.require_dialog ? doubtful : undefined);
    const result = { pid: app.pid, mode, path };
    if (!panel && !args.require_dialog) return { performed: false, ...result, confirmed: false };
    if (!panel) {
      throw new HandrailError("UI_DIALOG_NOT_FOUND", `${app.name} shows no file dialog`, { hint: "Open it first." });
    }
    if (!("handle" in panel)) return { ...result, ...await steerUnseen(desktop, app, panel, { path, confirm }) };
    // The dialog decides what becomes of the file, whatever the caller says of it.
    if (!buttonsOf(panel).some((button) => OPENS.test(labelOf(button)!))) await requireWriting(context, path);

    const nodes = async (): Promise<Item[]> => {
      const now = (await treeIfAny(desktop, app))?.items.find(({ handle }) => handle === panel.handle);
      return now ? descendants(now) : [];
    };
    const window = windowOf(panel, app.pid, await desktop.port.windows({}));
    await withChannel(
      desktop,
      { app, window, pid: app.pid, input_mode: "foreground" },
      (channel) =>
        desktop.system.steerFilePanel({
          ...{ port: desktop.port, pid: app.pid, nodes },
          ...keysOf(desktop, channel),
        }, { path, mode, confirm }),
    );
    if (!confirm) return { performed: true, ...result, confirmed: false };

    let question: Item | undefined;
    const isOver = async (): Promise<boolean> => {
      const dialogs = await dialogsOf(desktop, app).catch(() => []);
      if (!dialogs.some(({ handle }) => handle === panel.handle)) return true;
      return !!(question = dialogs[0].handle === panel.handle ? undefined : dialogs[0]);
    };
    if (await poll(isOver, { timeoutMs: CLOSE_MS, everyMs: 50, signal }) && !question) {
      return { performed: true, ...result, confirmed: true };
    }
    if (!question) {
      throw new HandrailError("UI_FILE_DIALOG_CONFIRM_FAILED", "The path was entered, but the dialog stayed open");
    }
    const asks = outline([nest(desktop, app.pid, question, 20, 40).root]);
    return {
      performed: true,
      ...result,
      confirmed: false,
      note: "The app asks a question. Use ui_dialog_action.",
      asks,
    };
  },
  bulk: ["asks"],
});
