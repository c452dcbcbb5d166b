// The dialog with a field for each filter that the server knows.

import { linkToSearch, linkWith, parameters } from "../core/address.js";
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { capitalised } from "../core/format.js";
import { checkedForm, openSheet, reportError } from "../core/messages.js";
import { go } from "../core/navigation.js";

function filterField({ name, help }) {
  const value = parameters().get(name);
  const list = name === "folder" && "folder-suggestions";
  const input = h("input", { name, value, list, autocomplete: "off" });
  return h("label", {}, capitalised(name), input, h("span.muted", {}, help));
}

function folderSuggestions() {
  const list = h("datalist", { id: "folder-suggestions" });
  const option = (value) => h("option", { value });
  get("folders").then((folders) => fill(list, folders.map(option)), reportError);
  return list;
}

/** Words that were typed but not yet searched for apply together with the filters. */
function filteredAddress(values, typedWords) {
  const address = parameters();
  const isSameSearch = !address.has("view") && typedWords === (address.get("q") ?? "");
  return isSameSearch ? linkWith(values) : linkToSearch({ ...values, q: typedWords });
}

export function openFilters(filters, typedWords) {
  async function apply() {
    const values = Object.fromEntries(new FormData(form));
    await get("timeline", values); // A value that the server refuses is mended here, in its field.
    sheet.close();
    go(filteredAddress(values, typedWords));
  }
  const fields = h("div.fields", {}, filters.map(filterField));
  const form = checkedForm(
    apply,
    fields,
    folderSuggestions(),
    h("button.primary.apply", {}, "Apply"),
  );
  const sheet = openSheet("Filter", form);
  form.querySelector("input").focus();
}
