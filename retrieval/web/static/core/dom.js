// Elements are built from nodes and text, never from markup, so names and labels stay text.

const SVG = "http://www.w3.org/2000/svg";

export function byId(id) {
  return document.getElementById(id);
}

/** Replaces the children. Lists are flattened, and empty values are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function setAttribute(element, name, value) {
  if (name === "style") {
    for (const [property, setting] of Object.entries(value)) {
      element.style.setProperty(property, setting);
    }
  } else if (name.startsWith("on")) {
    element.addEventListener(name.slice("on".length), value);
  } else if (value !== undefined && value !== null && value !== false) {
    element.setAttribute(name, value);
  }
}

/** Makes an element. `selector` is a tag with classes, as in "div.row.muted". */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    setAttribute(element, name, value);
  }
  return fill(element, children);
}

/** Like `fill`, but the focus passes to the new control with the same `data-focus`. */
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.focus;
  fill(element, children);
  if (key) element.querySelector(`[data-focus="${CSS.escape(key)}"]`)?.focus();
}

/** One of the drawings in icons.svg. */
export function icon(name) {
  const use = document.createElementNS(SVG, "use");
  use.setAttribute("href", `icons.svg#${name}`);
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("aria-hidden", "true");
  drawing.append(use);
  return drawing;
}

export function button(text, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, text);
}

export function iconButton(name, label, onclick, attributes = {}) {
  const naming = { title: label, "aria-label": label };
  return h("button.icon", { type: "button", onclick, ...naming, ...attributes }, icon(name));
}

export function clamp(value, lowest, highest) {
  return Math.min(Math.max(value, lowest), highest);
}
