import type { Protocol } from "devtools-protocol";
import { PDF_TYPE } from "../../../extension/protocol.ts";
import type { Params } from "./cdp.ts";
import { ignoreGone } from "./relay.ts";
import type { Tab } from "./tab.ts";

/** Chrome's PDF viewer would take the debugger off the tab, and the guard with it, and has no text to give. */
export function pdfAsDownload(paused: Protocol.Fetch.RequestPausedEvent): Params<"Fetch.continueResponse"> | undefined {
  const { requestId, responseStatusCode: responseCode, responseHeaders = [] } = paused;
  const header = (wanted: string): string =>
    responseHeaders.find(({ name }) => name.toLowerCase() === wanted)?.value ?? "";
  if (responseCode !== 200 || !PDF_TYPE.test(header("content-type"))) return undefined;
  const value = `attachment; ${header("content-disposition").replace(/^\s*(inline|attachment)\s*(;|$)/i, "")}`;
  const others = responseHeaders.filter(({ name }) => name.toLowerCase() !== "content-disposition");
  return { requestId, responseCode, responseHeaders: [...others, { name: "content-disposition", value }] };
}

/** A sealed page's frame may load no PDF, so its parent downloads one that the page made in memory. */
export function rescuePdf(
  tab: Tab,
  { frameId, response: { url, mimeType } }: Protocol.Network.ResponseReceivedEvent,
): void {
  const parent = tab.frames.get(tab.frames.get(frameId)?.parentId);
  const world = parent && tab.frames.world(parent);
  if (!world || !PDF_TYPE.test(mimeType) || !/^(blob|data):/.test(url)) return;
  const expression = `handrailDownload(${JSON.stringify(url)})`;
  tab.send("Runtime.evaluate", { expression, uniqueContextId: world.uniqueId }, world.session).catch(ignoreGone);
}
