/// <reference lib="dom" />
import type { Extent, Line } from "../protocol.ts";
import { frameNumbers, parentOf, refOf, squeeze } from "./elements.ts";
import { CONTROLS, details, fallbackName, givenName, roleOf } from "./roles.ts";

/** A run of like siblings is folded once it has taken this much of the outline, if this many are left. */
const LIST_BYTES = 4000;
const FOLD_ITEMS = 10;
const MAX_LINES = 100_000;
const MAX_TEXT = 1500;
const SKIPPED = new Set(["script", "style", "noscript", "template", "head", "br", "datalist"]);
const LEAVES = new Set(["input", "select", "textarea", "iframe", "frame", "img", "svg", "video", "audio", "canvas"]);

/** Elements that are not folded, because they were shown or have changed. */
let kept = new WeakSet<Element>();

export function keep(node: Node): void {
  for (let at = node instanceof Element ? node : parentOf(node); at; at = parentOf(at)) kept.add(at);
}

const changes = new MutationObserver((records) => {
  for (const { target, addedNodes } of records.length > 20 * FOLD_ITEMS ? [] : records) {
    keep(target);
    if (addedNodes.length <= FOLD_ITEMS) addedNodes.forEach(keep);
  }
});

function childrenOf(element: Element): Node[] {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) return assigned;
  const nodes: Node[] = [];
  for (let node = (element.shadowRoot ?? element).firstChild; node; node = node.nextSibling) nodes.push(node);
  if (!(element instanceof HTMLDetailsElement) || element.open) return nodes;
  return nodes.filter(({ nodeName }) => nodeName === "SUMMARY");
}

interface Scope {
  depth: number;
  /** Inside something that is already clickable, whose pointer cursor is inherited. */
  pointer: boolean;
  /** Inside a row, whose cells share a line. */
  inRow: boolean;
}

/** One pass over what is rendered. Text gathers until a block or an element with a role ends it. */
class Walk {
  readonly lines: Line[] = [];
  #bytes = 0;
  #text = "";
  #textParent?: Element;

  readonly #viewport = { width: innerWidth, height: innerHeight };

  constructor(readonly folds: boolean) {}

  #isOnScreen(element: Element): boolean {
    const box = element.getBoundingClientRect();
    return box.top < this.#viewport.height && box.bottom > 0 && box.right > 0 && box.left < this.#viewport.width;
  }

  add(depth: number, text: string, element: Element): Line {
    const line = { depth, text, onScreen: this.#isOnScreen(element) || undefined };
    this.lines.push(line);
    this.#bytes += text.length + depth + 1;
    return line;
  }

  flush(depth: number): void {
    if (this.#text === "") return;
    let text = squeeze(this.#text, Infinity).replace(/^(\| ?)+|( ?\|)+$/g, "");
    this.#text = "";
    while (text !== "") {
      const end = text.length <= MAX_TEXT ? text.length : text.lastIndexOf(" ", MAX_TEXT) + 1 || MAX_TEXT;
      this.add(depth, `text: ${text.slice(0, end).toWellFormed()}`, this.#textParent ?? document.documentElement);
      text = text.slice(end);
    }
  }

  children(parent: Element, scope: Scope, showsText: boolean): void {
    const nodes = childrenOf(parent);
    const start = this.#bytes;
    const isLong = this.folds && nodes.length > 2 * FOLD_ITEMS;
    const tag = isLong ? parent.children[parent.childElementCount >> 1]?.localName : undefined;
    const isList = isLong &&
      nodes.filter((node) => (node as Element).localName === tag).length >
        Math.max(2 * FOLD_ITEMS, 0.9 * parent.childElementCount);
    let folded = 0;
    const endFold = (): void => {
      if (folded > 0) {
        this.add(scope.depth, `… ${folded} more ${tag === "tr" ? "rows" : "items"}`, parent).onScreen = undefined;
      }
      folded = 0;
    };
    for (const node of nodes) {
      if (this.lines.length >= MAX_LINES) return;
      if (node.nodeType === Node.TEXT_NODE && showsText) {
        this.#text += node.nodeValue;
        if (node.nodeValue!.trim()) this.#textParent = parent;
      } else if (node instanceof Element) {
        const mayFold = isList && node.localName === tag && this.#bytes - start > LIST_BYTES && !kept.has(node);
        if (mayFold && !this.#isOnScreen(node)) {
          if (node.checkVisibility()) folded++;
          continue;
        }
        endFold();
        if (isList) kept.add(node);
        this.element(node, scope);
      }
    }
    endFold();
  }

  element(element: Element, scope: Scope): void {
    if (SKIPPED.has(element.localName)) return void (this.#text += " ");
    const style = getComputedStyle(element);
    const { display, visibility, cursor } = style;
    if (display === "none") return;
    const visible = visibility === "visible";
    const pointer = cursor === "pointer";
    let role = visible ? roleOf(element) : undefined;
    const labelsField = element instanceof HTMLLabelElement && element.control?.checkVisibility();
    if (visible && !labelsField && !CONTROLS.has(role!) && role !== "iframe") {
      const acts = (pointer && !scope.pointer) || element.hasAttribute("onclick") ||
        element.getAttribute("draggable") === "true";
      if (acts) return this.#withRole(element, role ?? "clickable", { ...scope, pointer }, true);
    }
    if (role === "img" && !givenName(element)) role = undefined;
    if (role) return this.#withRole(element, role, { ...scope, pointer }, CONTROLS.has(role));
    if (style.contentVisibility === "hidden") return;
    const inline = display.startsWith("inline") || display === "contents";
    const isCell = display === "table-cell" || /cell|header/.test(element.getAttribute("role") ?? "");
    const part = (): void => {
      if (isCell || (scope.inRow && !inline)) this.#text += " ";
      else if (!inline) this.flush(scope.depth);
    };
    part();
    this.children(element, { ...scope, pointer }, visible && !labelsField);
    if (isCell) this.#text += " |";
    part();
  }

  #withRole(element: Element, role: string, scope: Scope, acts: boolean): void {
    this.flush(scope.depth);
    const line = this.add(scope.depth, role, element);
    const first = this.lines.length;
    const inner = { ...scope, depth: scope.depth + 1, inRow: role === "row" };
    if (!LEAVES.has(element.localName) && role !== "textbox") this.children(element, inner, true);
    this.flush(inner.depth);

    let name = givenName(element);
    let text = "";
    const content = this.lines.slice(first);
    const words = content.map(({ text }) => /^text: (.*)|^(?:img|heading) "(.*)"$/s.exec(text)).map((found) =>
      found?.[1] ?? found?.[2]
    );
    const namedByContent = CONTROLS.has(role) || role === "heading";
    if (namedByContent && words.every(Boolean) && words.join(" ").length <= 200) {
      this.lines.length = first;
      name ||= words.join(" ");
      if (words.length > 0 && !name.includes(words.join(" "))) text = words.join(" ");
    } else if (content[0]?.text.startsWith("text: ")) {
      text = this.lines.splice(first, 1)[0].text.slice("text: ".length);
    }
    if (acts || role === "iframe") name ||= fallbackName(element);
    if (!acts && !name && !text && this.lines.length === first && role !== "iframe") return void this.lines.pop();

    const { states, value } = acts || !/^(row|list|listitem)$/.test(role)
      ? details(element, role)
      : { states: "", value: "" };
    const tail = [text, value].filter(Boolean).join(" ");
    line.text = `${role}${name && ` ${JSON.stringify(name)}`}${states}${acts ? ` [ref=${refOf(element)}]` : ""}${
      tail && `: ${tail}`
    }`;
    line.frame = frameNumbers.get(element);
    this.#bytes += line.text.length - role.length - (this.lines.length === first ? words.join().length : 0);
  }
}

export function outline(extent: Extent): Line[] {
  if (extent === "fresh") kept = new WeakSet();
  changes.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
  const walk = new Walk(extent !== "whole");
  const root = document.body ?? document.documentElement;
  if (root) walk.element(root, { depth: 0, pointer: true, inRow: false });
  walk.flush(0);
  if (walk.lines.length >= MAX_LINES) walk.add(0, `… the page goes on beyond ${MAX_LINES} lines`, root);
  return walk.lines;
}
