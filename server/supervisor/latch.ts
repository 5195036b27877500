import { HandrailError } from "../../base/errors.ts";
import { readIfAny, statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";

export const ACKNOWLEDGEMENT = "I_UNDERSTAND_THIS_GRANTS_FULL_ACCESS";

export function unlockPath(settings: Settings): string {
  return statePath(settings, "FULL_ACCESS_ENABLED");
}

export function stopPath(settings: Settings): string {
  return statePath(settings, "STOPPED");
}

/** Why Handrail must not run now, if it must not. */
export function latchFault(settings: Settings, needsUnlock: boolean): HandrailError | undefined {
  if (statIfAny(stopPath(settings))) {
    return new HandrailError("STOPPED", "Handrail was stopped", {
      hint: "Run `handrail resume` to let it start again.",
    });
  }
  const isUnlocked = (): boolean =>
    settings.fullAccessAck === ACKNOWLEDGEMENT || readIfAny(unlockPath(settings))?.trim() === ACKNOWLEDGEMENT;
  if (!needsUnlock || isUnlocked()) return undefined;
  return new HandrailError("STOPPED", "Full access is locked", {
    hint:
      `It gives clients your whole authority. Run \`handrail unlock\`, or set HANDRAIL_FULL_ACCESS_ACK=${ACKNOWLEDGEMENT}.`,
  });
}
