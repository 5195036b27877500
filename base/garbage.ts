const LOOK_MS = 30_000;
const GROWTH_BYTES = 4 * 1024 * 1024;

/**
 * A call leaves a few KB of native memory that only a full collection frees, and V8, which does not count it, seldom
 * starts one. This starts one whenever the process has grown. Without `--expose-gc` it does nothing.
 */
export function collectGarbageAsItGrows(): void {
  const { gc } = globalThis as { gc?: () => void };
  let least = 0;
  Deno.unrefTimer(setInterval(() => {
    const { rss } = Deno.memoryUsage();
    least = Math.min(least, rss);
    if (rss < least + GROWTH_BYTES) return;
    gc?.();
    least = Deno.memoryUsage().rss;
  }, LOOK_MS));
}
