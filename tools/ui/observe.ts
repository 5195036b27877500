import { z } from "zod";
import { HandrailError, hasCode } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { App } from "../../ffi/desktop.ts";
import { type Arguments, defineTool } from "../kit/tool.ts";
import { openApp } from "./access.ts";
import { describeApp } from "./apps.ts";
import { present, shoot, viewOf, windowById } from "./capture.ts";
import { type Desktop, desktopOf } from "./desktop.ts";
import { nest, outline } from "./elements.ts";
import { CAPTURE, integer, pid } from "./schema.ts";
import { type AppTree, readTree } from "./tree.ts";

/** How long an app that is still building its tree is given. */
const BUILD_MS = 1000;
/** Layout takes up most nodes, and is not counted among the elements. */
const NODES_PER_ELEMENT = 6;

const TREE = {
  pid,
  max_depth: integer(0, 20).optional(),
  max_elements: integer(1, 5000).optional(),
  include_values: z.boolean().optional(),
};
type TreeArgs = Arguments<typeof TREE> & { visible_only?: boolean; vision?: boolean };

async function settledTree(desktop: Desktop, app: App, args: TreeArgs): Promise<AppTree> {
  const maxNodes = Math.max(2000, NODES_PER_ELEMENT * (args.max_elements ?? 500));
  const options = { maxNodes, visibleOnly: args.visible_only ?? true };
  let tree!: AppTree;
  const isSettled = async (): Promise<boolean> => {
    tree = await readTree(desktop, app, options);
    return !tree.incomplete || tree.items.length === 1;
  };
  await poll(isSettled, { timeoutMs: BUILD_MS, everyMs: 100, signal: desktop.context.signal });
  return tree;
}

function describeTree(desktop: Desktop, tree: AppTree, args: TreeArgs) {
  const { app: { pid }, incomplete } = tree;
  const { root, refs, truncated } = nest(desktop, pid, tree.root, args.max_depth ?? 20, args.max_elements ?? 500);
  const strip = (element: typeof root): void => (element.value = undefined, element.children?.forEach(strip));
  if (args.include_values === false) strip(root);
  const note = refs.length === 1 && !truncated
    ? "The app shows no accessibility tree. Use ui_observe with vision."
    : "The tree is incomplete: the app may still be building it. Look again, or use ui_observe with vision.";
  return {
    ...{ pid, elementCount: refs.length, truncated: truncated || tree.truncated, root },
    ...incomplete && { incomplete, note: args.vision ? undefined : note },
    ...desktop.memory.observe(refs),
  };
}

function briefTree({ pid, truncated, note, root, observationId }: ReturnType<typeof describeTree>): object {
  return { pid, truncated: truncated || undefined, note, observationId, outline: outline([root]) };
}

export const uiTree = defineTool({
  name: "ui_tree",
  description: "An app's elements as an outline with refs: those in sight, or with visible_only false, all.",
  scope: "desktop",
  effect: "read",
  input: { ...TREE, visible_only: z.boolean().default(true) },
  async run(args, context) {
    const desktop = await desktopOf(context);
    return describeTree(desktop, await settledTree(desktop, await openApp(desktop, args.pid, false), args), args);
  },
  brief: briefTree,
  bulk: ["outline"],
});

export const uiObserve = defineTool({
  name: "ui_observe",
  description: "See an app (default: the front one): an outline with refs, and a screenshot. " +
    "`vision` also finds controls in the pixels. tool_help has more ui_ tools: dialogs, windows, OCR.",
  core: true,
  scope: "desktop",
  effect: "read",
  input: { ...TREE, vision: z.boolean().optional(), include_screenshot: z.boolean().default(true), ...CAPTURE },
  async run(args, context) {
    const desktop = await desktopOf(context);
    const { port } = desktop;
    const owner = args.window_id === undefined
      ? undefined
      : windowById({ windows: await port.windows({}) }, args.window_id).pid;
    if (owner !== undefined && owner !== (args.pid ?? owner)) {
      throw new HandrailError("UI_INVALID_INPUT", `The window ${args.window_id} belongs to pid ${owner}`);
    }
    const app = await openApp(desktop, owner ?? args.pid, false);
    const tree = await settledTree(desktop, app, args).catch((thrown): AppTree => {
      if (!args.vision || !hasCode(thrown, "UI_ACCESSIBILITY_PERMISSION_REQUIRED")) throw thrown;
      const root = { handle: 0, role: "AXApplication", title: app.name, children: [] };
      return { app, root, items: [root], truncated: false, incomplete: true };
    });
    if (args.vision) await (await import("./vision/fuse.ts")).fuse(desktop, tree, args.window_id);
    const described = describeTree(desktop, tree, args);
    const view = args.include_screenshot ? await viewOf(desktop, args, app.pid) : undefined;
    const { images, ...screenshot } = view
      ? await present(desktop, view, await shoot(desktop, view, args.include_cursor), args)
      : { images: undefined };
    const applications = (await port.apps({})).filter(({ background }) => !background).map(describeApp);
    const { accessibility, screen, input } = await port.permissions({ request: false });
    const { observationId, observationExpiresAt, observationRefCount } = described;
    return {
      status: {
        ...{ accessibilityTrusted: accessibility, screenRecordingGranted: screen, postEventsGranted: input },
        ...{ frontmostApplication: applications.find(({ active }) => active) ?? null, applications },
      },
      ...{ tree: described, screenshot: view && screenshot, images },
      ...{ observationId, observationExpiresAt, observationRefCount },
    };
  },
  brief: ({ tree, screenshot, status }) => ({
    ...briefTree(tree),
    screenshot,
    otherApps: status.applications.filter(({ pid }) => pid !== tree.pid).map(({ name, pid }) => `${name} ${pid}`),
  }),
  bulk: ["outline"],
});
