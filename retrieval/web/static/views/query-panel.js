// Beside the results: the image that is searched by, and the ways to narrow that search.

import { linkWith, parameters } from "../core/address.js";
import { h } from "../core/dom.js";
import { baseName, dateAndTime, dimensions, dotted } from "../core/format.js";
import { go, openOverlay } from "../core/navigation.js";
import { boxPicker } from "../parts/box-picker.js";
import { loadPhoto, tags } from "../parts/details.js";

/** The search field begins a new search. These words apply together with the image. */
function wordsForm() {
  const naming = { "aria-label": "Add words", placeholder: "Add words, such as “at night”" };
  const field = h("input.grow", { value: parameters().get("text"), maxlength: 500, ...naming });
  function onsubmit(event) {
    event.preventDefault();
    go(linkWith({ text: field.value.trim() }));
  }
  return h("form.row", { onsubmit }, field);
}

function title(photo) {
  if (!photo.path) return baseName(photo.path);
  function onclick(event) {
    event.preventDefault();
    openOverlay(event.currentTarget.href);
  }
  const href = linkWith({ photo: photo.id, file: photo.path });
  return h("a", { href, onclick, title: photo.path }, baseName(photo.path));
}

export async function queryPanel({ criteria, filters }, hasText, signal) {
  const photo = await loadPhoto(criteria.get("image"), parameters().get("source"), filters, signal);
  const area = criteria.get("box")?.split(",").map(Number);
  const copies = photo.files.length > 1 && `${photo.files.length} identical files`;
  const about = dotted(dimensions(photo), photo.taken && dateAndTime(photo), photo.place, copies);
  return h(
    "div.stack.query",
    {},
    boxPicker(photo, area, (chosen) => go(linkWith({ box: chosen.join() }))),
    h("div", {}, h("h2.path", {}, title(photo)), h("p.muted", {}, about)),
    tags(photo, signal),
    hasText && wordsForm(),
  );
}
