import { HandrailError } from "../../../base/errors.ts";
import type { Target } from "../../../extension/protocol.ts";
import { SECRET_REFERENCE } from "../../kit/secrets.ts";
import type { Frame } from "./frames.ts";
import { giveInput } from "./input.ts";
import { parseKey, strike } from "./keyboard.ts";
import { click } from "./mouse.ts";
import { originOf } from "./tab.ts";
import { isDocumentGone, type Visit } from "./visit.ts";

export interface Field extends Target {
  value: string;
}

export interface Filled {
  filled: boolean;
  submitted: boolean;
  /** The fields, counted from 1, that left the page before they could be read back. */
  unverified?: number[];
}

/** The value with its named secrets put in, if the policy lets them go to the field's site. */
async function revealed(visit: Visit, frame: Frame, { value, ...target }: Field): Promise<string> {
  if (!value.match(SECRET_REFERENCE)) return value;
  await visit.ask(frame, "choose", target);
  const site = visit.tab.frames.siteOf(frame);
  const secret = await visit.gate.reveal(value, site);
  visit.tab.conceal(secret);
  visit.tab.holdsSecret = true;
  // The user may have taken a while to answer.
  if (originOf(visit.tab.frames.siteOf(frame)) === originOf(site)) return secret;
  throw new HandrailError("CHROME_STALE_REF", "The page changed before the field could be filled");
}

function enter(visit: Visit, field: Field, slot: number): Promise<Frame> {
  const target = { ref: field.ref, selector: field.selector };
  return visit.when(target, async (frame) => {
    const value = await revealed(visit, frame, field);
    const { entry, password } = await visit.ask(frame, "enter", {
      ...target,
      value,
      slot,
      secret: value !== field.value,
    });
    if (password) visit.tab.conceal(value);
    if (entry === "insert") {
      await giveInput(visit, frame, () => visit.send("Input.insertText", { text: value }, frame.session));
    }
    if (entry === "delete") await strike(visit, frame, parseKey("Delete"));
    if (entry === "click") await click(visit, target);
    return frame;
  });
}

/** Enters at least the field at `slot`, and returns the frame of each that it entered. */
async function enterSome(visit: Visit, all: Field[], slot: number): Promise<Frame[]> {
  const firstSecret = all.findIndex(({ value }, index) => index >= slot && value.match(SECRET_REFERENCE));
  const fields = all.slice(slot, firstSecret < 0 ? undefined : firstSecret);
  const frame = visit.frameOf(all[slot].ref ?? "");
  // A selector is tried in the main frame first, so only refs may follow a field in another.
  const foreign = frame.parentId ? fields.findIndex(({ ref }) => !ref) : -1;
  const passwords = fields.length > 1
    ? await visit.ask(frame, "enterPlain", { fields: foreign < 0 ? fields : fields.slice(0, foreign), slot })
    : [];
  for (const [index, password] of passwords.entries()) if (password) visit.tab.conceal(fields[index].value);
  return passwords.length > 0 ? passwords.map(() => frame) : [await enter(visit, all[slot], slot)];
}

/** Fills the fields in order, reads them all back, and only then submits. Progress goes to `outcome`. */
export async function fill(visit: Visit, fields: Field[], submit: boolean, outcome: Filled): Promise<Frame> {
  const frames: Frame[] = [];
  try {
    while (frames.length < fields.length) frames.push(...await enterSome(visit, fields, frames.length));
  } catch (thrown) {
    throw HandrailError.fromJSON({ ...HandrailError.from(thrown).toJSON(), fieldsFilled: frames.length });
  }
  const last = frames.at(-1)!;
  const gone = (thrown: unknown): Promise<never> | false => isDocumentGone(thrown) ? false : Promise.reject(thrown);
  if (visit.tab.deferred) await visit.ask(last, "flush", {}).catch(gone);
  const held = await Promise.all(
    frames.map((frame, slot) => visit.ask(frame, "verify", { slot, commit: slot === frames.length - 1 }).catch(gone)),
  );
  const unverified = held.flatMap((holds, slot) => holds ? [] : slot + 1);
  Object.assign(outcome, { filled: true, unverified: unverified.length > 0 ? unverified : undefined });
  if (!submit || !held.at(-1)) return last;
  outcome.submitted = true;
  const hasForm = await visit.when({}, () => giveInput(visit, last, () => visit.ask(last, "submit", {})));
  if (!hasForm) await strike(visit, last, parseKey("Enter"));
  return last;
}
