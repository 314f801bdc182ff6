// Builds and updates elements. Text only ever goes into text nodes, so nothing that a user writes becomes markup.
import { choose } from "../route.js";

export function h(name, attributes = {}, ...children) {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  element.append(...children);
  return element;
}

export const button = (text, onclick, className = "") =>
  h("button", { type: "button", class: className, onclick }, text);

/** A button that shows only a sign. */
export const signButton = (sign, label, onclick) =>
  h("button", { type: "button", class: "square", "aria-label": label, "data-tip": label, onclick }, sign);

export const row = (...children) => h("div", { class: "row" }, ...children);
export const note = (...children) => h("p", { class: "faint" }, ...children);
export const card = (...children) => h("section", { class: "card" }, ...children);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Leaves children that are already in place alone, so that they keep the focus. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.childNodes[index] !== child) parent.insertBefore(child, parent.childNodes[index] ?? null);
  });
}

const shownParts = new WeakMap();

/**
 * Fills an element with a phrase, which is one part or a list of them. A part is a string, or has a `text` and may
 * have a class as its `style`, an explanation as its `tip`, or the choices that a click makes as `go`.
 * The parts that have not changed stay, and keep the focus.
 */
export function setPhrase(element, phrase) {
  const before = shownParts.get(element) ?? [];
  const parts = [phrase].flat(Infinity).map((part, index) => {
    const key = JSON.stringify(part);
    return before[index]?.key === key ? before[index] : { key, node: nodeOf(part) };
  });
  shownParts.set(element, parts);
  const nodes = parts.map(({ node }) => node);
  setChildren(element, nodes);
  return element;
}

export const textOf = (phrase) =>
  [phrase]
    .flat(Infinity)
    .map((part) => part.text ?? part)
    .join("");

function nodeOf(part) {
  if (typeof part === "string") return document.createTextNode(part);
  const { text, style = "", tip, go } = part;
  if (go) return button(text, () => choose(go), `link ${style}`);
  if (tip) return h("span", { class: `term ${style}`, tabindex: 0, "data-tip": tip, "aria-description": tip }, text);
  return h("span", { class: style }, text);
}

/** A description, in which names may stand between backticks. */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? { text: part, style: "code" } : part));

/** The phrases, with a separator between each two. */
export const joined = (phrases, separator) =>
  phrases.flatMap((phrase, index) => (index ? [separator, phrase] : [phrase]));

/** Returns a function from keys to things. Each is made once, and forgotten when its key is no longer asked for. */
export function keyed(make, forget = () => {}) {
  let made = new Map();
  return (keys) => {
    const before = made;
    made = new Map(keys.map((key) => [key, before.get(key) ?? make(key)]));
    for (const [key, thing] of before) if (!made.has(key)) forget(thing);
    return [...made.values()];
  };
}

/** `offer` takes values, or pairs of a value and its words; and the value to show, if the page decides that. */
export function menu(label, onchange = null) {
  const root = h("select", { "aria-label": label, onchange });
  const optionsFor = keyed((value) => h("option", { value }));
  function offer(choices, current) {
    const pairs = new Map(choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice])));
    const options = optionsFor([...pairs.keys()]);
    [...pairs.values()].forEach((words, index) => setText(options[index], String(words)));
    setChildren(root, options);
    if (current !== undefined && root.value !== String(current)) root.value = current;
  }
  return Object.assign(root, { offer });
}

const HOLD_MS = 1500;

/** Returns whether the user is reaching for something in the element, which should then not move. */
export function reachedFor(element) {
  let heldUntil = 0;
  const hold = () => (heldUntil = performance.now() + HOLD_MS);
  for (const type of ["pointermove", "keyup"]) element.addEventListener(type, hold);
  element.addEventListener("click", () => (heldUntil = 0));
  return () => performance.now() < heldUntil;
}
