import type { DesktopPort, Pixels, Rect, TextBlock, TextRequest } from "../../../ffi/desktop.ts";
import { grow, share } from "../geometry.ts";
import { LINE_MARGIN } from "./borders.ts";
import { detect, type Detection, type Detector } from "./detector.ts";

export { findLayout } from "./layout.ts";

/** Under this, a short reading is more likely an icon than words. */
const LEAST_CONFIDENCE = 0.7;
/** Two that differ. A row of square icons reads as one, repeated. */
const IDEOGRAPHS = /(\p{Script=Han})\s*(?!\1)\p{Script=Han}/u;
const IDEOGRAPH_GAP = /(?<=[\p{Script=Han}，。：；])\s+(?=[\p{Script=Han}，。：；])/gu;

type Options = Pick<TextRequest, "languages" | "fast" | "correction">;
const DEFAULTS: Options = { languages: [], fast: false, correction: true };

/** Reads the text in a picture. Without `lines` it is taken for a page. */
export async function readLines(
  port: DesktopPort,
  pixels: Pixels,
  lines?: Rect[],
  options = DEFAULTS,
): Promise<TextBlock[]> {
  const blocks = await port.recognize({ ...pixels, ...options, lines: lines?.map((line) => grow(line, LINE_MARGIN)) });
  return blocks.filter(({ text, confidence, box }) =>
    /[\p{L}\p{N}]/u.test(text) &&
    (confidence >= LEAST_CONFIDENCE || box.width > 2 * box.height || IDEOGRAPHS.test(text))
  ).map((block) => ({ ...block, text: block.text.replace(IDEOGRAPH_GAP, "") }));
}

export interface Sighting extends Detection {
  text?: string;
  textConfidence?: number;
}

/** The controls in a picture of a window, with their text. */
export async function see(port: DesktopPort, pixels: Pixels, detector: Detector): Promise<Sighting[]> {
  const detections = await detect(pixels, detector);
  const blocks = await readLines(port, pixels, detections.flatMap(({ lines }) => lines));
  return detections.flatMap((detection): Sighting[] => {
    const own = [...new Set(detection.lines.flatMap((line) => blocks.filter(({ box }) => share(line, box) > 0.6)))];
    if (own.length === 0) return detection.role === "AXStaticText" ? [] : [detection];
    const text = own.map(({ text }) => text).join(detection.role === "AXTextArea" ? "\n" : " ");
    return [{ ...detection, text, textConfidence: Math.min(...own.map(({ confidence }) => confidence)) }];
  });
}
