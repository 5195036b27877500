import { setImmediate } from "node:timers";

/** Work that ends within this time never gets a timer of its own. */
const SWEEP_MS = 50;
/** The longest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;

interface Pending {
  dueAt: number;
  fire(): void;
  timer?: ReturnType<typeof setTimeout>;
}

const young = new Set<Pending>();
let isSweepDue = false;

function arm(pending: Pending): void {
  pending.timer = setTimeout(pending.fire, Math.max(0, pending.dueAt - performance.now()));
}

/** Not before the end of this turn, when a small call is over and a longer one is under way. */
function planSweep(): void {
  if (young.size > 0) setTimeout(sweep, SWEEP_MS);
  else isSweepDue = false;
}

function sweep(): void {
  isSweepDue = false;
  young.forEach(arm);
  young.clear();
}

/**
 * `setTimeout` for a limit that is nearly always cleared at once: setting and clearing a timer costs as much as a
 * small call's own work. Returns the function that clears it. A delay too long for a timer never comes.
 */
export function lazyTimer(ms: number, fire: () => void): () => void {
  const pending: Pending = { dueAt: performance.now() + ms, fire };
  if (ms <= SWEEP_MS) arm(pending);
  else if (ms <= MAX_TIMER_MS) {
    young.add(pending);
    if (!isSweepDue) setImmediate(planSweep);
    isSweepDue = true;
  }
  return () => young.delete(pending) || clearTimeout(pending.timer);
}
