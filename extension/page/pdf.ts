/// <reference lib="dom" />
/**
 * Runs at the start of each document of a leased tab, out of the page's reach. A PDF from memory passes no network
 * guard, and Chrome would take the debugger off the tab as soon as it had parsed the frame that holds its viewer.
 */
import { PDF_TYPE } from "../protocol.ts";
import { download } from "./download.ts";

if (PDF_TYPE.test(document.contentType)) {
  stop();
  download(location.href);
}
Reflect.set(globalThis, "handrailDownload", download);

/** No document takes an empty domain, but a sandboxed one gives that as its reason. */
function isSandboxed(): boolean {
  try {
    document.domain = "";
  } catch (thrown) {
    return /sandbox/.test((thrown as Error).message);
  }
  return false;
}

// A sealed page does not even ask for a PDF that it embeds, so a hidden frame asks in its place.
if (isSandboxed()) {
  const holders = [document.embeds, document.getElementsByTagName("object")];
  const asked = new WeakMap<Element, string>();
  new MutationObserver(() => {
    for (const holder of holders.flatMap((list) => [...list])) {
      const src = holder instanceof HTMLEmbedElement ? holder.src : holder.data;
      const isPdf = PDF_TYPE.test(holder.type || src.slice("data:".length)) || /\.pdf([?#]|$)/i.test(src);
      if (!isPdf || !/^(https?|blob|data):/.test(src) || asked.get(holder) === src) continue;
      asked.set(holder, src);
      document.documentElement.append(Object.assign(document.createElement("iframe"), { src, hidden: true }));
    }
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["src", "data"] });
}
