import { HandrailError } from "../../../base/errors.ts";
import { loopbackKind } from "../../../base/loopback.ts";
import { within } from "../../../base/time.ts";
import type { Params } from "./cdp.ts";
import { ignoreGone } from "./relay.ts";
import { NAVIGATION_MS, perform, type Report, timedOut } from "./report.ts";
import type { Tab } from "./tab.ts";
import type { Visit } from "./visit.ts";

/** A page that takes longer than this to answer, when it is being left, is taken to be stuck. */
const STUCK_MS = 1000;
const DOWNLOAD_START_MS = 1000;

/** Ends a dialog or a load that would hold up leaving the page. False if the page is stuck all the same. */
export async function unblock(tab: Tab): Promise<boolean> {
  if (tab.crashed) return false;
  if (tab.dialog) await tab.send("Page.handleJavaScriptDialog", { accept: false }, tab.dialog.session);
  if (tab.frames.main.loading) await tab.send("Page.stopLoading").catch(ignoreGone);
  return await within(STUCK_MS, tab.send("Runtime.evaluate", { expression: "0" }).then(() => true, () => true)) ??
    false;
}

async function leave(visit: Visit, start: () => Promise<void>): Promise<Report> {
  const { tab, signal } = visit;
  const stop = (): unknown => tab.send("Page.stopLoading").catch(ignoreGone);
  tab.seen = tab.chooser = undefined;
  signal.addEventListener("abort", stop);
  try {
    return await perform(visit, () => start().then(() => undefined));
  } finally {
    signal.removeEventListener("abort", stop);
  }
}

/** Sites check the referrer of what their own pages open. */
export function referral(referrer?: string): Omit<Params<"Page.navigate">, "url"> {
  return referrer ? { referrer, referrerPolicy: "strictOriginWhenCrossOrigin" } : {};
}

export function navigate(visit: Visit, url: string, referrer?: string): Promise<Report> {
  const { tab } = visit;
  return leave(visit, async () => {
    const { download } = tab;
    let settled = false;
    // A developer who opens their own server again expects the files that they have just changed.
    tab.send("Network.setCacheDisabled", { cacheDisabled: loopbackKind(url) !== undefined }).catch(ignoreGone);
    const work = tab.send("Page.navigate", { url, ...referral(referrer) });
    work.catch(ignoreGone).then(() => (settled = true, tab.emit("change")));
    if (!await visit.until(() => settled || tab.dialog, NAVIGATION_MS)) throw timedOut(visit);
    const { errorText, isDownload } = await visit.answer(work);
    if (tab.refusal) throw tab.refusal;
    if (isDownload) await visit.until(() => tab.download !== download, DOWNLOAD_START_MS);
    else if (errorText) throw new HandrailError("CHROME_NAVIGATION_FAILED", `${url} did not load: ${errorText}`);
  });
}

/** Goes back or forward by `step`, or reloads for 0. */
export async function travel(visit: Visit, step: -1 | 0 | 1): Promise<Report> {
  const { tab } = visit;
  const { entries, currentIndex } = await visit.send("Page.getNavigationHistory");
  const entry = entries[currentIndex + step];
  if (!entry?.url.startsWith("http")) {
    throw new HandrailError("CHROME_NAVIGATION_FAILED", "The history has no such page");
  }
  await visit.gate.require(entry.url);
  return leave(visit, async () => {
    tab.requestedAt = performance.now();
    await (step
      ? tab.send("Page.navigateToHistoryEntry", { entryId: entry.id })
      : tab.send("Page.reload", { ignoreCache: true }));
  });
}
