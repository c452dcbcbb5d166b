// The ways to start a search: words, an image from outside, and filters.

import { go, link, newSearch, state } from "./address.js";
import { api } from "./api.js";
import { byId, h, toast } from "./dom.js";

const [words, mode, filters] = ["words", "mode", "filters"].map(byId);
const FIELDS = ["folder", "since", "until"];
const suggest = (list) => api(list).then((values) => byId(list).replaceChildren(...values.map((value) => h("option", { value }))), () => {});

function describeMode() {
  const isText = mode.value === "text";
  words.placeholder = isText ? "red boat at sunset" : "dog, boat, mountain…";
  words.setAttribute("list", isText ? "" : "concepts");
}

export function showStateInHeader(view) {
  const query = state();
  for (const name of ["text", "concept"]) if (query.has(name)) mode.value = name;
  words.value = query.get(mode.value) ?? "";
  describeMode();
  for (const name of FIELDS) filters.elements[name].value = query.get(name) ?? "";
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
}

export function setUpHeader(info) {
  async function upload(file) {
    if (!file) return;
    try {
      if (file.size > info.max_upload_bytes) throw new Error(`That file is larger than the limit of ${info.max_upload_bytes >> 20} MB.`);
      go(newSearch({ image: (await api("uploads", {}, { method: "POST", body: file })).id }));
    } catch (error) {
      toast(error);
    }
  }

  mode.value = info.text ? "text" : "concept";
  mode.onchange = describeMode;
  words.addEventListener("focus", () => suggest("concepts"), { once: true });
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    go(link({ text: null, concept: null, [mode.value]: words.value.trim() }));
  };
  filters.onsubmit = (event) => {
    event.preventDefault();
    go(link(Object.fromEntries(new FormData(filters))));
  };
  byId("toggle-filters").onclick = ({ target }) => {
    filters.hidden = !filters.hidden;
    target.ariaExpanded = !filters.hidden;
    if (!filters.hidden) suggest("folders");
  };
  byId("pick").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => upload(target.files[0]).then(() => (target.value = ""));
  addEventListener("paste", (event) => upload(event.clipboardData.files[0]));
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") upload(event.dataTransfer.files[0]);
    });
  }
}
