// The ways to begin a search: words, an image from outside, and filters.

import { linkToSearch, parameters } from "../core/address.js";
import { byId, fill, h, icon } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { openFilters } from "./filters.js";
import { searchByFile } from "./upload.js";

const words = byId("words");
const filePicker = byId("file");
const tools = byId("tools");
let info;

export function showAddressInHeader(currentTab) {
  words.value = parameters().get("q") ?? "";
  for (const tab of document.querySelectorAll("[data-tab]")) {
    tab.ariaCurrent = tab.dataset.tab === currentTab ? "page" : null;
  }
}

function tool(iconName, label, onclick) {
  const attributes = { type: "button", "aria-label": label, onclick };
  return h("button.tool", attributes, icon(iconName), h("span", {}, label));
}

/** The tools appear once the server has said which filters and limits there are. */
export function showTools(latestInfo) {
  info = latestInfo;
  if (tools.hasChildNodes()) return;
  fill(
    tools,
    tool("camera", "By image", () => filePicker.click()),
    tool("filter", "Filter", () => openFilters(info.filters, words.value.trim())),
  );
}

function takeFile(file) {
  if (file && info) searchByFile(file, info.max_upload_bytes);
}

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") takeFile(event.dataTransfer.files[0]);
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  if (matchMedia("(pointer: coarse)").matches) words.blur(); // Puts the keyboard away.
  go(linkToSearch({ q: words.value.trim() }));
});
filePicker.addEventListener("change", () => {
  takeFile(filePicker.files[0]);
  filePicker.value = "";
});
addEventListener("paste", (event) => takeFile(event.clipboardData.files[0]));
addEventListener("dragover", onDrag);
addEventListener("dragleave", onDrag);
addEventListener("drop", onDrag);
