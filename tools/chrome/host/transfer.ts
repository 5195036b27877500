import type { Protocol } from "devtools-protocol";
import { HandrailError } from "../../../base/errors.ts";
import { poll } from "../../../base/time.ts";
import type { PageApi, Target } from "../../../extension/protocol.ts";
import { TRANSFER_BYTES } from "../places.ts";
import type { Frame } from "./frames.ts";
import { click } from "./mouse.ts";
import { referral } from "./navigate.ts";
import { ignoreGone, type Relay } from "./relay.ts";
import { originOf, type Tab } from "./tab.ts";
import type { Visit } from "./visit.ts";

const CHOOSER_MS = 2000;
const START_MS = 10_000;
const DOWNLOAD_MS = 10 * 60_000;
/** Leaves a call the time to say that it should be repeated. */
const FINISH_MS = 30_000;

interface DownloadItem {
  id: number;
  url: string;
  finalUrl: string;
  filename: string;
  state: "in_progress" | "interrupted" | "complete";
  error?: string;
  bytesReceived: number;
}

const claimed = new Set<number>();

/** The browser never opens an uploaded file itself: the server reads it, inside its fence, and the page gets the bytes. */
export async function upload(
  visit: Visit,
  target: Target,
  files: Parameters<PageApi["attach"]>[0]["files"],
): Promise<{ frame: Frame; uploaded: string[] }> {
  const { tab } = visit;
  let frame: Frame | undefined;
  if (target.ref ?? target.selector) {
    tab.chooser = undefined;
    frame = await visit.when(
      target,
      async (frame) => (await visit.ask(frame, "choose", target)).type === "file" ? frame : undefined,
    );
    visit.wantsChooser = true;
    if (!frame) await click(visit, target);
  }
  if (!frame) {
    await visit.until(() => tab.chooser, CHOOSER_MS);
    frame = tab.frames.get(tab.chooser?.frameId);
    if (!frame || !tab.chooser?.backendNodeId) {
      throw new HandrailError("CHROME_ELEMENT_NOT_FILLABLE", "The page did not ask for a file", {
        hint: "Name a file input, or the button that opens the file picker.",
      });
    }
    await visit.handOver(frame, tab.chooser.backendNodeId, "isSubject(this)");
  }
  tab.chooser = undefined;
  return { frame, uploaded: await visit.ask(frame, "attach", { files }) };
}

async function collect(relay: Relay, url: string): Promise<Uint8Array> {
  const startedAfter = new Date(Date.now() - START_MS).toISOString();
  const search = (query: object): Promise<DownloadItem[]> => relay.call("downloads.search", query);
  const isOurs = (item: DownloadItem): boolean => !claimed.has(item.id) && [item.url, item.finalUrl].includes(url);
  const found = await poll(async () => (await search({ startedAfter, orderBy: ["-startTime"] })).find(isOurs), {
    timeoutMs: START_MS,
    everyMs: 20,
  });
  if (!found) throw new HandrailError("CHROME_DOWNLOAD_FAILED", "The browser did not start the download");
  const { id } = found;
  claimed.add(id);
  try {
    const isOver = ({ state, bytesReceived }: DownloadItem): boolean =>
      state !== "in_progress" || bytesReceived > TRANSFER_BYTES;
    const item = await poll(async () => (await search({ id })).find(isOver), { timeoutMs: DOWNLOAD_MS, everyMs: 50 });
    if (item && item.bytesReceived > TRANSFER_BYTES) {
      throw new HandrailError("LIMIT_EXCEEDED", `A download is at most ${TRANSFER_BYTES} bytes`);
    }
    if (item?.state === "complete") return await Deno.readFile(item.filename);
    throw new HandrailError(
      "CHROME_DOWNLOAD_FAILED",
      `The download did not finish: ${item?.error ?? "it took too long"}`,
    );
  } finally {
    for (const step of ["cancel", "removeFile"]) await relay.call(`downloads.${step}`, id).catch(ignoreGone);
    await relay.call("downloads.erase", { id });
    claimed.delete(id);
  }
}

/** Takes a download out of the browser's folder. It becomes a file only where the policy lets the caller write. */
export function holdDownload(tab: Tab, { url, suggestedFilename }: Protocol.Page.DownloadWillBeginEvent): void {
  if (!tab.leased && !tab.busy) return;
  const bytes = collect(tab.pool.relay, url);
  bytes.catch(ignoreGone);
  tab.download = { name: suggestedFilename, url, bytes };
}

/** The download that a click on `target` starts, or else the tab's latest. */
export async function download(visit: Visit, target: Target): Promise<{ name: string; bytes: Uint8Array }> {
  const { tab } = visit;
  if (target.ref ?? target.selector) {
    tab.download = undefined;
    await click(visit, target);
  }
  await visit.until(() => !tab.download?.superseded, CHOOSER_MS);
  await visit.until(() => tab.download || tab.refusal || tab.popups.wanted.size > 0 || tab.dialog, START_MS);
  const [popup] = tab.popups.wanted.keys();
  if (!tab.download && popup?.startsWith("http")) {
    tab.popups.wanted.delete(popup);
    await visit.gate.require(popup);
    await visit.send("Page.navigate", { url: popup, ...referral(tab.frames.main.url) });
    await visit.until(() => tab.download || tab.refusal, CHOOSER_MS);
  }
  if (tab.refusal) throw tab.refusal;
  if (!tab.download) {
    throw new HandrailError("CHROME_DOWNLOAD_FAILED", "The page started no download", {
      hint: "chrome_snapshot shows the page.",
    });
  }
  const { name, url, bytes } = tab.download;
  const held = Object.assign(tab.download, { reported: true });
  if (url.startsWith("http")) await visit.gate.require(originOf(url));
  let done = false;
  bytes.catch(ignoreGone).then(() => (done = true, tab.emit("change")));
  held.delivered = await visit.until(() => done, FINISH_MS);
  if (held.delivered) return { name, bytes: await bytes };
  throw new HandrailError("TIMEOUT", `${name} is still downloading`, {
    hint: "Repeat the call without ref or selector.",
  });
}
