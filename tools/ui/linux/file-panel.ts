import { HandrailError } from "../../../base/errors.ts";
import { poll, sleep } from "../../../base/time.ts";
import type { Node } from "../../../ffi/desktop.ts";
import type { FilePanel, System } from "../system.ts";
import { isDialog } from "../tree.ts";

const FIELD_MS = 2000;
/** GTK enables its default button 150 ms after the last key, and until then drops Return. */
const ENABLING_MS = 600;
const LISTS = ["AXTable", "AXOutline", "AXList"];
/** What GTK's and Qt's choosers call their own parts. */
const PARTS = /^(file ?chooser|files$|file ?name|look in|location|create (new )?folder|parent directory|path ?bar)/i;

export function isFilePanel(nodes: Node[]): boolean {
  if (nodes.some(({ subrole }) => subrole === "AXFileChooser")) return true;
  const parts = nodes.filter(({ title, description }) => PARTS.test(title ?? description ?? ""));
  return parts.length > 1 && nodes.some(({ role }) => LISTS.includes(role));
}

/** In any language, a chooser is a dialog with a list, and with a field or its folder's path. */
export function mayBeFilePanel(nodes: Node[]): boolean {
  if (!isDialog(nodes[0])) return isFilePanel(nodes);
  const tellsPlace = ({ role, editable, title = "" }: Node): boolean =>
    (role === "AXTextField" && !!editable) || title.startsWith("/");
  return TITLES.test(nodes[0].title ?? "") ||
    (nodes.some(({ role }) => LISTS.includes(role)) && nodes.some(tellsPlace));
}

/** GTK and Qt both take a whole path in the name or location field. */
export const steerFilePanel: System["steerFilePanel"] = async (panel: FilePanel, { path, confirm }) => {
  const { port, signal } = panel;
  const waiting = { timeoutMs: FIELD_MS, everyMs: 40, signal };
  const find = async (): Promise<Node | undefined> =>
    (await panel.nodes()).find(({ role, editable, title = "", description = "" }) =>
      role === "AXTextField" && editable && !/search/i.test(title + description)
    );
  let field = await find();
  if (!field) {
    await panel.press("l", ["control"]);
    field = await poll(find, waiting);
  }
  if (!field) throw new HandrailError("UI_FILE_DIALOG_NAVIGATION_FAILED", "The dialog has no field for a path");
  const target = { handle: field.handle, timeoutMs: FIELD_MS };
  if (!field.focused) await port.set({ ...target, focused: true });
  await port.set({ ...target, text: path });
  const nodes = await poll(async () => {
    const nodes = await panel.nodes();
    const now = nodes.find(({ handle }) => handle === target.handle);
    return now?.value === path && !nodes.some(({ isDefault, disabled }) => isDefault && disabled) ? nodes : undefined;
  }, waiting);
  if (!nodes) throw new HandrailError("UI_FILE_DIALOG_FILENAME_FAILED", "The dialog did not take the path");
  if (confirm) await panel.press("return");
};

/** The whole titles that toolkits and apps commonly give a chooser. "Save changes?" and "Select colour" are not. */
const TITLES = new RegExp(
  "^(?:(?:open|save|load|export|import|upload|attach|browse)(?: as| to| from)?|" +
    "(?:open|save|load|export|import|upload|attach|browse|choose|select|pick)\\b.*\\b" +
    "(?:files?|folders?|director(?:y|ies)|documents?|images?|copy|as)|file upload|" +
    "(?:открыть|сохранить)(?: файл)?(?: как)?|выб(?:рать|ерите|ор) (?:файл|папк|каталог)\\S*|" +
    "(?:打开|保存)(?:文件)?|另存为|选择(?:文件|文件夹|目录))(?:…|\\.{3}|:)?$",
  "i",
);

/** The roles and classes of GTK 2's, GTK 3's and Tk's choosers. Qt's and GTK 4's have none of their own. */
const KINDS = /^(GtkFileChooserDialog|TkFDialog|TkMotifFDialog|TkChooseDir)$/;

/** What choosers write on their parts. It takes two kinds, since any form may ask for a file's name. */
const LABELS = [
  /^(file ?name|directory|folder name|имя файла|каталог|文件名称?|目录)$/,
  /^(files? of type|file type|типы? файлов|文件类型)$/,
  /^(look in|save in|перейти к|искать в|查看|查找)$/,
  /^(other locations|другие места|其他位置)$/,
  /^(home|домашняя папка|主目录|主文件夹)$/,
];

/** A chooser starts with the focus in its name field, or in a list where a slash opens that field. */
export const unseenPanels: System["unseenPanels"] = {
  isNamed: ({ title, kinds = [] }) => TITLES.test(title.trim()) || kinds.some((kind) => KINDS.test(kind)),
  isWorded(lines) {
    // A label may run into its field's text, or follow an icon that was read as a sign.
    const labels = lines.map((line) => line.toLowerCase().replace(/[:：(（].*|^\P{L}+/gu, "").trim());
    return LABELS.filter((pattern) => labels.some((label) => pattern.test(label))).length > 1;
  },
  async steer(panel, { path, confirm }) {
    await panel.press("end");
    await panel.press("home", ["shift"]);
    await panel.type(path);
    if (!confirm) return;
    await sleep(ENABLING_MS, panel.signal);
    await panel.press("return");
  },
};
