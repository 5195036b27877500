import { HandrailError } from "../../../base/errors.ts";
import type { Frame } from "./frames.ts";
import { ignoreGone } from "./relay.ts";
import type { Visit } from "./visit.ts";

/**
 * Gives a frame trusted input, which lets a page open a real window. A tab of the user's own has neither stand-ins nor
 * a seal, so there the page is left without that right, as it is wherever `withhold` is set.
 */
export async function giveInput<T>(
  visit: Visit,
  frame: Frame,
  send: () => Promise<T>,
  withhold = !visit.tab.leased && (visit.tab.strict || !visit.wantsChooser),
): Promise<T> {
  const { tab } = visit;
  if (tab.leased && tab.strict && !tab.sealed) {
    throw new HandrailError("POLICY_DENIED", "This page could open a window to a site that is not allowed", {
      hint: 'Load it again with chrome_act, action "reload". If that does not help, ask the user to give ' +
        "Handrail's extension access to all sites.",
    });
  }
  if (!withhold) return await send();
  await visit.ask(frame, "withhold", { on: true });
  try {
    return await send();
  } finally {
    if (!tab.requestedAt && !tab.frames.main.loading) {
      await visit.ask(frame, "withhold", { on: false }).catch(ignoreGone);
    }
  }
}
