import { HandrailError, hasCode } from "../../../base/errors.ts";
import { poll } from "../../../base/time.ts";
import type { Extent, Line } from "../../../extension/protocol.ts";
import { difference, overview } from "../outline-text.ts";
import type { Frame } from "./frames.ts";
import { BLANK } from "./pool.ts";
import { ignoreGone } from "./relay.ts";
import { originOf } from "./tab.ts";
import { isDocumentGone, type Visit } from "./visit.ts";

export const NAVIGATION_MS = 15_000;
/** How long a result waits for images and frames once the document is parsed, and for the requests of an action. */
const STRAGGLER_MS = 2000;
/** A navigation that the page asks for may never start. */
const START_MS = 500;
const EMPTY_MS = 1000;
const EMPTY_POLL_MS = 25;
const SETTLE_ROUNDS = 3;
const SHOWN_ERRORS = 3;

export interface Report {
  tabId: number;
  windowId: number;
  active: boolean;
  title: string;
  url: string;
  snapshot?: string;
  /** The outline's lines that went (`-`) and came (`+`). */
  changes?: string;
  dialog?: { type: string; message: string };
  loading?: true;
  /** The page was a popup, and has closed. */
  closed?: true;
  errors?: string[];
  blocked?: string[];
  download?: string;
  hint?: string;
}

interface Outline {
  lines: Line[];
  title: string;
}

async function outlineOf(visit: Visit, frame: Frame, extent: Extent): Promise<Outline> {
  const { tab } = visit;
  await visit.introduceChildren(frame);
  const prefix = frame.number ? `f${frame.number}` : "";
  const { lines, nextRef, title } = await visit.ask(frame, "outline", { extent, prefix, nextRef: tab.nextRef });
  tab.pool.reserveRefs(tab.id, tab.nextRef = nextRef);
  const parts: Line[][] = [];
  for (const line of lines) {
    const child = line.frame === undefined ? undefined : tab.frames.numbered(line.frame);
    const inner = child ? await childOutline(visit, child, extent) : [];
    parts.push(
      [line],
      inner.map(({ depth, text, onScreen }) => ({
        depth: depth + line.depth + 1,
        text,
        onScreen: onScreen && line.onScreen,
      })),
    );
  }
  return { lines: parts.flat(), title };
}

async function childOutline(visit: Visit, frame: Frame, extent: Extent): Promise<Line[]> {
  const note = (text: string): Line[] => [{ depth: 0, text: `(${text})` }];
  if (!await visit.permits(frame)) return note(`not shown: the policy does not allow ${originOf(frame.url)}`);
  try {
    return (await outlineOf(visit, frame, extent)).lines;
  } catch (thrown) {
    if (hasCode(thrown, "CANCELLED", "CHROME_DIALOG_OPEN")) throw thrown;
    return note(`not shown: ${(thrown as Error).message}`);
  }
}

export function takeOutline(visit: Visit, extent: Extent): Promise<Outline> {
  return outlineOf(visit, visit.tab.frames.main, extent);
}

export async function waitForLoad(visit: Visit): Promise<void> {
  const { tab } = visit;
  const isLoaded = (): unknown => !tab.frames.main.loading || tab.dialog || tab.crashed || !tab.attached;
  if (tab.requestedAt && !await visit.until(() => !tab.requestedAt || tab.dialog, START_MS)) {
    tab.requestedAt = undefined;
  }
  if (!await visit.until(() => isLoaded() || tab.parsedAt, NAVIGATION_MS)) throw timedOut(visit);
  if (!isLoaded()) await visit.until(isLoaded, tab.parsedAt! + STRAGGLER_MS - performance.now());
  if (tab.refusal) throw tab.refusal.afterActing();
}

export function timedOut({ tab }: Visit): HandrailError {
  tab.send("Page.stopLoading").catch(ignoreGone);
  return new HandrailError("CHROME_NAVIGATION_TIMEOUT", `The page did not load within ${NAVIGATION_MS / 1000} s`, {
    hint: "If no page loads, the browser may be waiting for the user to answer a prompt for their keyring.",
  });
}

function isLoadingParts({ tab, since }: Visit): boolean {
  return tab.logs.isAwaiting(since) || tab.frames.all.some((frame) => frame.parentId && frame.loading);
}

function isOver(visit: Visit): boolean {
  const { tab } = visit;
  return !(tab.deferred || tab.requestedAt || tab.frames.main.loading || tab.refusal || isLoadingParts(visit));
}

/** The outline straight after an action that seems to have left nothing under way. */
async function glance(visit: Visit): Promise<Outline | undefined> {
  if (!visit.tab.seen || !isOver(visit)) return;
  return await takeOutline(visit, "again").catch((thrown) =>
    isDocumentGone(thrown) ? undefined : Promise.reject(thrown)
  );
}

/** The report of an action that has changed the page and left nothing under way. Otherwise it takes a wait. */
function quickReport(visit: Visit, now?: Outline): Report | undefined {
  const { tab } = visit;
  const changes = now && tab.seen && isOver(visit) && difference(tab.seen, now.lines);
  if (!changes) return;
  tab.seen = now.lines;
  return { ...describe(visit, now.title), changes };
}

/** Waits for what an action set off: its queued tasks, its navigation and its requests. */
async function settle(visit: Visit, frame?: Frame): Promise<void> {
  const { tab } = visit;
  const deadline = performance.now() + STRAGGLER_MS;
  const isBusy = (): boolean => isLoadingParts(visit);
  for (let round = 0; round < SETTLE_ROUNDS && !tab.dialog; round++) {
    if (frame && !tab.requestedAt && !tab.frames.main.loading) {
      await visit.ask(frame, "flush", {}).catch((thrown) => isDocumentGone(thrown) || Promise.reject(thrown));
    }
    await waitForLoad(visit);
    if (!isBusy() || !await visit.until(() => !isBusy() || tab.dialog, deadline - performance.now())) return;
    frame = tab.frames.main;
  }
}

/** The tab as it is now, with whatever happened in it that the caller has not been told. */
export function describe(
  visit: Visit,
  title = visit.info.url === visit.tab.frames.main.url ? visit.info.title : "",
): Report {
  const { tab, info: { windowId, active }, since } = visit;
  const { dialog, download, frames: { main } } = tab;
  const errors = tab.logs.console.filter(({ failed, serial, site }) =>
    failed && serial >= since && originOf(site) === originOf(main.url)
  );
  const blocked = [...tab.blocked];
  const isNew = download && !download.reported;
  tab.blocked.clear();
  if (download) download.reported = true;
  const hints = [
    dialog && 'Answer the dialog with chrome_act, action "accept" or "dismiss".',
    isNew && 'Save the download with chrome_act, action "download".',
    tab.popups.closed && `The popup has closed. Go on in tab ${tab.popups.openedBy?.opener.id}.`,
    tab.chooser && 'The page asks for a file: use chrome_act, action "upload".',
    blocked.length > 0 &&
    "The policy kept these sites from loading. The user can allow one with `handrail grant site`.",
  ];
  return {
    ...{ tabId: tab.id, windowId, active, title, url: main.url },
    dialog: dialog && { type: dialog.type, message: dialog.message.slice(0, 2000) },
    loading: main.loading || undefined,
    closed: tab.popups.closed || undefined,
    errors: errors.length > 0
      ? errors.slice(0, SHOWN_ERRORS).map(({ text }) => text.split("\n", 2).join("").slice(0, 300))
      : undefined,
    blocked: blocked.length > 0 ? blocked : undefined,
    download: isNew ? download.name : undefined,
    hint: hints.filter(Boolean).join(" ") || undefined,
  };
}

/** The changes since the last outline, or the page itself if it is new or much has changed. */
export async function observe(visit: Visit, attempts = SETTLE_ROUNDS): Promise<Report> {
  const { tab } = visit;
  if (tab.popups.closed) return describe(visit);
  try {
    const look = (): Promise<Outline> => takeOutline(visit, tab.seen ? "again" : "fresh");
    let { lines, title } = await look();
    // An app often starts as an empty page, and draws itself once its scripts have come.
    if (lines.length === 0 && !tab.seen && tab.frames.main.url !== BLANK) {
      const isDrawn = async (): Promise<boolean> => ({ lines, title } = await look()).lines.length > 0;
      await poll(isDrawn, { timeoutMs: EMPTY_MS, everyMs: EMPTY_POLL_MS, signal: visit.signal });
    }
    const changes = tab.seen && difference(tab.seen, lines);
    tab.seen = lines;
    return { ...describe(visit, title), ...changes === undefined ? { snapshot: overview(lines) } : { changes } };
  } catch (thrown) {
    if (!isDocumentGone(thrown) || attempts === 0) throw thrown;
    await waitForLoad(visit);
    return observe(visit, attempts - 1);
  }
}

/**
 * Does `action`, which returns the frame that it acted in, and reports what came of it. A dialog ends it early.
 * An action that has given all its input may call `look`, so that the outline is taken while it checks the outcome.
 */
export async function perform(
  visit: Visit,
  action: (look: () => Promise<unknown>) => Promise<Frame | undefined>,
): Promise<Report> {
  const { tab } = visit;
  if (tab.download?.delivered) tab.download = undefined;
  if (tab.download) tab.download.superseded = true;
  try {
    let now: Outline | undefined;
    const frame = await action(async () => now = await glance(visit));
    const report = frame && quickReport(visit, now ?? await glance(visit));
    if (report) return report;
    await settle(visit, frame);
    return await observe(visit);
  } catch (thrown) {
    if (!hasCode(thrown, "CHROME_DIALOG_OPEN")) throw thrown;
    await visit.admit();
    return describe(visit);
  }
}
