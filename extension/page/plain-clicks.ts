/// <reference lib="dom" />
/**
 * Takes the modifier keys and the button off the clicks that a page makes up. With them Chrome sends a form to a new
 * window, even from a sandbox. All that decides this is taken before the page can replace it.
 */
export function keepClicksPlain(): void {
  const { apply } = Reflect;
  const { initMouseEvent } = MouseEvent.prototype;
  const typeOf = Object.getOwnPropertyDescriptor(Event.prototype, "type")!.get!;
  const buttonOf = Object.getOwnPropertyDescriptor(MouseEvent.prototype, "button")!.get!;

  function isClick(event: unknown): event is MouseEvent {
    try {
      return apply(typeOf, event, []) === "click" && apply(buttonOf, event, []) !== undefined;
    } catch {
      // The getters refuse what is not a mouse event.
      return false;
    }
  }

  const handler = {
    // An inherited trap would be handed the real function.
    __proto__: null,
    apply(dispatch: EventTarget["dispatchEvent"], target: EventTarget, args: unknown[]): boolean {
      const event = args[0];
      if (isClick(event)) {
        const { bubbles, cancelable, view, detail, screenX, screenY, clientX, clientY } = event;
        // Left out, the modifiers are off and the button is the main one.
        apply(initMouseEvent, event, ["click", bubbles, cancelable, view, detail, screenX, screenY, clientX, clientY]);
      }
      return apply(dispatch, target, [event]);
    },
  };
  EventTarget.prototype.dispatchEvent = new Proxy(EventTarget.prototype.dispatchEvent, handler);
}
