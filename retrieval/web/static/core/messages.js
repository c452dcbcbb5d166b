// Waiting, empty and failed states, passing messages, and small dialogs.

import { button, byId, fill, h, iconButton } from "./dom.js";
import { capitalised } from "./format.js";

const TOAST_MILLISECONDS = 8000;
const toastElement = byId("toast");
let toastTimer;

export function waiting(text) {
  return h("div.state.waiting", { role: "status" }, h("div.spinner"), text);
}

export function emptyState(title, ...details) {
  return h("div.state", {}, h("h2", {}, title), h("p", {}, details));
}

export function failure(error, retry) {
  return h(
    "div.state.error",
    { role: "alert" },
    h("h1", {}, "That did not work"),
    h("p", {}, capitalised(error.message)),
    button("Try again", retry),
  );
}

export function note(...content) {
  return h("p.note", {}, content);
}

/** A message that passes. `undo` adds a button. */
export function toast(text, undo) {
  const hide = () => toastElement.hidePopover();
  function onUndo() {
    hide();
    undo();
  }
  hide(); // Showing it anew puts it above a dialog that has opened since.
  fill(toastElement, h("span", {}, text), undo && button("Undo", onUndo));
  toastElement.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hide, TOAST_MILLISECONDS);
}

export function reportError(error) {
  if (error.name !== "AbortError") toast(capitalised(error.message));
}

export function titleRow(title, close) {
  return h("div.row.spread", {}, h("h2", {}, title), iconButton("close", "Close", close));
}

/** Opens a dialog that is not part of the address. It leaves the page when it closes. */
export function openSheet(title, ...content) {
  const close = () => sheet.close();
  const body = h("div.stack", {}, titleRow(title, close), content);
  const sheet = h("dialog.sheet", { "aria-label": title, onclose: () => sheet.remove() }, body);
  document.body.append(sheet);
  sheet.showModal();
  addEventListener("popstate", close, { once: true });
  return sheet;
}

/** A form that runs `action`, and shows its error beside the fields, which stay editable. */
export function checkedForm(action, ...content) {
  const problem = h("p.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    problem.textContent = "";
    try {
      await action();
    } catch (error) {
      problem.textContent = capitalised(error.message);
    }
  }
  return h("form.stack", { onsubmit }, content, problem);
}
