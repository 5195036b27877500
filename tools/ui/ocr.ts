import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import type { Rect, TextBlock } from "../../ffi/desktop.ts";
import { defineTool } from "../kit/tool.ts";
import { fittedSize, present, shoot, targetOf, viewOf, windowById } from "./capture.ts";
import { type Desktop, desktopOf } from "./desktop.ts";
import { atOrigin, project } from "./geometry.ts";
import { appOfRef, locate, visibleFrame, windowOf } from "./resolve.ts";
import { CAPTURE, name, number } from "./schema.ts";
import { isSecure, type Item, readTree } from "./tree.ts";
import { disagrees, inReadingOrder, languagesOf, shownText } from "./vision/text.ts";

/** The widest gap between words, as a part of their height. */
const WORD_GAP = 0.6;

/** Where a control is, and what its tree says of it. */
async function control(desktop: Desktop, ref: string): Promise<{ region: Rect; windowId?: number; item?: Item }> {
  const target = desktop.memory.target(ref);
  const app = await appOfRef(desktop, target, false);
  const windows = await desktop.port.windows({});
  if (!("handle" in target)) {
    const { frame } = windowById({ windows }, target.windowId);
    return {
      region: { ...target.box, x: frame.x + target.box.x, y: frame.y + target.box.y },
      windowId: target.windowId,
    };
  }
  const item = await locate(desktop, await readTree(desktop, app), target);
  if (item.hidden) throw new HandrailError("UI_ELEMENT_NO_FRAME", "The element is not visible");
  if (isSecure(item)) throw new HandrailError("UI_INVALID_INPUT", "A password field is not read");
  return { region: visibleFrame(item), windowId: windowOf(item, app.pid, windows)?.id, item };
}

/** Two spaces stand between blocks, but for those only a word's gap apart, as after a narrow digit. */
function textOfRow(row: TextBlock[]): string {
  return row.map(({ text, box }, index) => {
    const last = row[index - 1]?.box;
    if (!last) return text;
    return (box.x - last.x - last.width < Math.max(box.height, last.height) * WORD_GAP ? " " : "  ") + text;
  }).join("");
}

export const uiOcr = defineTool({
  name: "ui_ocr",
  description: "Read the text in the pixels of a display, window, region or one control (`ref`). English, Russian " +
    "and Chinese are detected; `languages` takes tags such as ru or zh-Hans.",
  scope: "desktop",
  effect: "read",
  input: {
    ...CAPTURE,
    ref: name,
    recognition_level: z.enum(["accurate", "fast"]).default("accurate"),
    languages: z.array(z.string().max(35)).max(16).default([]),
    language_correction: z.boolean().default(true),
    automatic_language_detection: z.boolean().default(true),
    minimum_text_height: number(0, 1).default(0),
    include_screenshot: z.boolean().default(false),
  },
  async run(args, context) {
    const desktop = await desktopOf(context);
    const { region, windowId, item } = args.ref ? await control(desktop, args.ref) : {} as Record<string, undefined>;
    const view = await viewOf(desktop, region ? { region } : args);
    if (windowId) view.window = windowById({ windows: await desktop.port.windows({}) }, windowId);
    const treeText = item && shownText(item);
    // A word or two is too little to tell their script by.
    const unnamed = args.automatic_language_detection ? languagesOf(treeText) : ["en"];
    const languages = args.languages.length > 0 ? args.languages : unnamed;
    const prepared = desktop.port.prepareText({ languages }).catch(() => {/* Reading will say why. */});
    const shot = await shoot(desktop, view);
    const { pixels, withheld } = shot;
    const { findLayout, readLines } = await import("./vision/see.ts");
    const { lines } = findLayout(pixels);
    await prepared;
    const found = await readLines(desktop.port, pixels, lines, {
      languages,
      fast: args.recognition_level === "fast",
      correction: args.language_correction,
    });
    const size = fittedSize(pixels, args);
    const rows = inReadingOrder(found.filter(({ box }) => box.height >= args.minimum_text_height * pixels.height));
    const part = (value: number, whole: number): number => Math.round(value / whole * 1e4) / 1e4;
    const blocks = rows.flat().map(({ text, confidence, box }) => ({
      ...{ text, confidence, bounds: project(box, atOrigin(pixels), atOrigin(size)) },
      normalizedBounds: {
        ...{ x: part(box.x, pixels.width), y: part(box.y, pixels.height) },
        ...{ width: part(box.width, pixels.width), height: part(box.height, pixels.height) },
      },
    }));
    const fullText = rows.map(textOfRow).join("\n");
    return {
      ...{ fullText, blockCount: blocks.length, imageWidth: size.width, imageHeight: size.height, blocks },
      ...{ target: targetOf(view), withheld: withheld.length > 0 ? withheld : undefined },
      partlyCovered: shot.covered.length > 0 || undefined,
      imageId: desktop.memory.addPicture({ ...size, area: view.area, window: view.window }),
      ...treeText && { treeText, disagreesWithTree: disagrees(treeText, fullText) },
      ...args.include_screenshot && await present(desktop, view, shot, args),
    };
  },
  brief: ({ blocks, fullText: _, ...rest }) => ({
    ...rest,
    lines: blocks.map(({ text, bounds: { x, y, width, height } }) =>
      `${text} @${x + (width >> 1)},${y + (height >> 1)}`
    )
      .join("\n"),
  }),
  bulk: ["lines"],
});
