// Elements are built from nodes and text, never from markup, so names and labels stay text.

export const COLOURS = ["#ffd23f", "#4cc9f0", "#ff8fab", "#80ed99", "#ff9f45", "#c8a2ff"];
export const colour = (number) => COLOURS[number % COLOURS.length];
export const byId = (id) => document.getElementById(id);
export const fileName = (path) => (path ? path.split(/[\\/]/).pop() : "Your image");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** `selector` is a tag with classes, as in "div.row.muted". */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const notice = (title, ...details) => h("div.state", {}, h("h2", {}, title), h("p", {}, details));
export const loading = (text) => h("div.state", { role: "status" }, h("div.spinner"), text);
export const sentence = (error) => error.message.replace(/^./, (letter) => letter.toUpperCase());
export const failure = (error) =>
  h("div.state.error", { role: "alert" }, h("h2", {}, "That did not work"), h("p", {}, sentence(error)));

/** Shows a spinner in the container, then whatever `make` resolves to, or its error. */
export async function fill(container, text, make) {
  container.replaceChildren(loading(text));
  try {
    container.replaceChildren(...[await make()].flat().filter(Boolean));
  } catch (error) {
    container.replaceChildren(failure(error));
  }
}

let toastTimer;
export function toast(error) {
  Object.assign(byId("toast"), { textContent: sentence(error), hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 7000);
}
