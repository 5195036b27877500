import { HandrailError, hasCode } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { App } from "../../ffi/desktop.ts";
import { defineTool } from "../kit/tool.ts";
import { openApp } from "./access.ts";
import { type Desktop, desktopOf } from "./desktop.ts";
import { type Element, elementOf, lineOf } from "./elements.ts";
import { deadlineWith, WAIT, type Wait } from "./schema.ts";
import { matches } from "./selector.ts";
import { depthOf, fullValue, type Item, readTree } from "./tree.ts";

const POLL_MS = 100;
const LONGEST_SEARCHED = 1 << 20;

export interface Waited {
  matched: boolean;
  timedOut: boolean;
  pid: number;
  condition: Wait["condition"];
  checks: number;
  elapsedMs: number;
  /** The match or, failing that, the nearest thing to one. */
  element?: Element;
  note?: string;
}

async function satisfies(desktop: Desktop, app: App, item: Item, wait: Wait): Promise<boolean> {
  const { condition, expected } = wait;
  if (condition === "exists" || condition === "not_exists") return true;
  if (condition === "focused") return !!item.focused === (expected !== false);
  if (condition === "enabled") return !item.disabled === (expected !== false);
  const [field, test] = condition.split("_");
  const words = item.role === "AXStaticText" ? item.title ?? item.value : undefined;
  const actual = (field === "title" ? item.title : await fullValue(desktop, app, item)) ?? words;
  const wanted = String(typeof expected === "boolean" ? Number(expected) : expected);
  return test === "equals" ? actual === wanted : !!actual?.includes(wanted);
}

/** Checks a wait's arguments and requires its app, so that an action can do both before it acts. */
export async function prepareWait(desktop: Desktop, wait: Wait, actedOn?: App): Promise<() => Promise<Waited>> {
  const { ref, selector, condition, max_depth: maxDepth = Infinity } = wait;
  const invalid = (why: string): HandrailError => new HandrailError("UI_INVALID_INPUT", why);
  if (!ref && !selector) throw invalid("A wait needs a ref or a selector");
  if (/^(value|title)_/.test(condition) && !["string", "number", "boolean"].includes(typeof wait.expected)) {
    throw invalid(`${condition} needs \`expected\`, as text or a number`);
  }
  const target = ref ? desktop.memory.target(ref, wait.observation_id) : undefined;
  if (target && !("handle" in target)) throw invalid(`${ref} was seen only in pixels: use ui_wait_visual or ui_ocr`);
  const pid = target?.pid ?? wait.pid ?? actedOn?.pid;
  const app = actedOn && pid === actedOn.pid ? actedOn : await openApp(desktop, pid, false);
  const searchesValues = selector?.value !== undefined || selector?.value_contains !== undefined;
  const limits = {
    maxNodes: Math.min(4 * (wait.max_elements ?? 2000), 40_000),
    ...searchesValues && { maxValueLength: LONGEST_SEARCHED },
  };

  let [nearest, hasNoTree] = [undefined as Item | undefined, false];
  const check = async (): Promise<boolean> => {
    const tree = await readTree(desktop, app, { ...limits, ...target && { root: target.handle, maxDepth: 0 } })
      .catch((thrown) =>
        hasCode(thrown, "UI_ELEMENT_STALE", "UI_APP_NOT_RUNNING") ? undefined : Promise.reject(thrown)
      );
    const found = tree?.items.filter((item) => matches(item, selector) && depthOf(item) <= maxDepth) ?? [];
    [nearest, hasNoTree] = [found[0], !!tree?.incomplete && tree.items.length === 1];
    if (condition === "not_exists") {
      // A tree that was cut short, or that an app does not offer, proves no absence.
      const isBlind = tree?.incomplete && (await desktop.port.apps({})).some(({ pid }) => pid === app.pid);
      return found.every(({ hidden }) => hidden) && !isBlind && (!!target || !tree?.truncated);
    }
    for (const item of found) {
      if (item.hidden && condition === "exists" || !await satisfies(desktop, app, item, wait)) continue;
      nearest = item;
      return true;
    }
    return false;
  };
  return async () => {
    const [start, { signal }] = [performance.now(), desktop.context];
    let checks = 0;
    const everyMs = wait.poll_interval_ms ?? POLL_MS;
    const matched = await poll(() => (checks++, check()), { timeoutMs: wait.timeout_ms, everyMs, signal });
    const element = nearest && elementOf(desktop, app.pid, nearest);
    const elapsedMs = Math.round(performance.now() - start);
    const note = hasNoTree ? "The app shows no accessibility tree. Use ui_wait_visual or ui_ocr." : undefined;
    return { matched, timedOut: !matched, pid: app.pid, condition, checks, elapsedMs, element, note };
  };
}

export function briefWait({ matched, elapsedMs, element, note }: Partial<Waited>): object {
  return { matched, elapsedMs, element: element && lineOf(element), note };
}

/** A program that has just been started has no window yet, and it may be a child of it that opens one. */
async function onceShown({ port, keeper, context: { signal } }: Desktop, wait: Wait): Promise<Wait> {
  const { pid, timeout_ms: timeoutMs } = wait;
  if (pid === undefined || wait.ref || wait.condition === "not_exists") return wait;
  const start = performance.now();
  const find = async (): Promise<number | undefined> => {
    const shown = (await port.apps({})).map((app) => app.pid);
    if (shown.includes(pid)) return pid;
    const family = await keeper.family({ pid });
    return family.length === 0 ? pid : family.find((each) => shown.includes(each));
  };
  const found = await poll(find, { timeoutMs, everyMs: POLL_MS, signal });
  return { ...wait, pid: found ?? pid, timeout_ms: Math.max(0, timeoutMs - (performance.now() - start)) };
}

export const uiWaitFor = defineTool({
  name: "ui_wait_for",
  description: "Wait for an element, by ref or selector {role, title, title_contains, value, value_contains, …}.",
  core: true,
  scope: "desktop",
  effect: "read",
  input: WAIT,
  typed: ["expected"],
  deadlineMs: (args) => deadlineWith(args.timeout_ms),
  async run(args, context) {
    const desktop = await desktopOf(context);
    return (await prepareWait(desktop, await onceShown(desktop, args)))();
  },
  brief: (waited) => ({ pid: waited.pid, ...briefWait(waited) }),
});

export const uiAssert = defineTool({
  name: "ui_assert",
  description: "Check a ui_wait_for condition once, and fail if it does not hold.",
  scope: "desktop",
  effect: "read",
  input: WAIT,
  typed: ["expected"],
  async run(args, context) {
    const { matched, pid, element } = await (await prepareWait(await desktopOf(context), { ...args, timeout_ms: 0 }))();
    if (matched) return { matched, pid, element };
    const found = element ? `found ${lineOf(element)}` : "no element matches";
    throw new HandrailError("UI_ASSERTION_FAILED", `The condition ${args.condition} does not hold: ${found}`);
  },
  brief: briefWait,
});
