/// <reference lib="dom" />
/** Input activates a page, and Chrome's popup blocker lets only an activated page open a window. */
import type { PageApi } from "../protocol.ts";
import { activeElement } from "./elements.ts";

const INPUT_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "keydown", "beforeinput", "submit"];
/** If the host never ends it, the user's own input must not go on being spent. */
const WITHHOLD_MS = 3000;

let until = 0;

/** Handing a capability to another window uses up the activation, in any frame and with nothing shown. */
function spend(): void {
  if (performance.now() > until || !navigator.userActivation.isActive) return;
  postMessage(null, { targetOrigin: "https://nowhere.invalid", delegate: "fullscreen" } as WindowPostMessageOptions);
}

export const withhold: PageApi["withhold"] = ({ on }) => {
  spend();
  until = on ? performance.now() + WITHHOLD_MS : 0;
  for (const name of INPUT_EVENTS) self.addEventListener(name, spend, true);
};

export const imitateKey: PageApi["imitateKey"] = ({ text, ...key }) => {
  const send = (type: string): boolean =>
    (activeElement() ?? document).dispatchEvent(
      new KeyboardEvent(type, { ...key, bubbles: true, cancelable: true, composed: true }),
    );
  if (send("keydown") && text && send("keypress")) {
    document.execCommand(key.key === "Enter" ? "insertLineBreak" : "insertText", false, text);
  }
  send("keyup");
};
