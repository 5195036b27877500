import { z } from "zod";
import { poll } from "../../base/time.ts";
import { defineTool } from "../kit/tool.ts";
import { present, shoot, type Shot, targetOf, viewOf } from "./capture.ts";
import { desktopOf } from "./desktop.ts";
import { compare, thumbnail } from "./pixels.ts";
import { CAPTURE, deadlineWith, integer, number } from "./schema.ts";

const THUMBNAIL_SIDE = 96;
const TOO_SMALL = "Something changed, but less than `changed_fraction`. Lower that, or watch a smaller region.";

export const uiScreenshot = defineTool({
  name: "ui_screenshot",
  description: "A picture of a display, window or region {x,y,width,height}. Apps not permitted are grey.",
  core: true,
  scope: "desktop",
  effect: "read",
  input: CAPTURE,
  async run(args, context) {
    const desktop = await desktopOf(context);
    const view = await viewOf(desktop, args);
    return present(desktop, view, await shoot(desktop, view, args.include_cursor), args);
  },
});

export const uiWaitVisual = defineTool({
  name: "ui_wait_visual",
  description: "Wait until part of the screen changes, or stays the same. A timeout is not an error.",
  scope: "desktop",
  effect: "read",
  input: {
    ...CAPTURE,
    condition: z.enum(["changed", "stable"]).default("changed"),
    timeout_ms: integer(100, 120_000).default(15_000),
    interval_ms: integer(50, 5000).default(250),
    threshold: number(0.0001, 1).default(0.02),
    changed_fraction: number(0.0001, 1).default(0.02),
    stable_ms: integer(50, 120_000).default(750),
    include_screenshot: z.boolean().default(false),
  },
  deadlineMs: (args) => deadlineWith(args.timeout_ms),
  async run(args, context) {
    const desktop = await desktopOf(context);
    const view = await viewOf(desktop, args);
    const start = performance.now();
    let shot: Shot = await shoot(desktop, view);
    let [base, since, checks] = [thumbnail(shot.pixels, THUMBNAIL_SIDE), start, 0];
    const cells = Math.min(THUMBNAIL_SIDE, shot.pixels.width) * Math.min(THUMBNAIL_SIDE, shot.pixels.height);
    let metrics = compare(base, base, cells);
    const check = async (): Promise<boolean> => {
      checks++;
      shot = await shoot(desktop, view);
      const now = thumbnail(shot.pixels, THUMBNAIL_SIDE);
      metrics = compare(base, now, cells);
      const changed = metrics.meanDifference >= args.threshold || metrics.changedFraction >= args.changed_fraction;
      if (args.condition === "changed") return changed;
      if (changed) [base, since] = [now, performance.now()];
      return performance.now() - since >= args.stable_ms;
    };
    const matched = await poll(check, {
      timeoutMs: args.timeout_ms,
      everyMs: args.interval_ms,
      signal: context.signal,
    });
    return {
      ...{ matched, timedOut: !matched, checks, elapsedMs: Math.round(performance.now() - start) },
      ...{ target: targetOf(view), metrics },
      ...!matched && args.condition === "changed" && metrics.changedFraction > 0 && { note: TOO_SMALL },
      ...args.include_screenshot && await present(desktop, view, shot, args),
    };
  },
});
