import { FILTERS, link, newSearch, state } from "./address.js";
import { key } from "./api.js";
import { fileName, h } from "./dom.js";
import { showLabel, toggleLabel } from "./labelling.js";

export function thumbnail(id, size = "small") {
  const onerror = ({ target }) => target.parentElement?.classList.add("broken");
  return h("img", { loading: "lazy", src: `/api/photos/${id}/thumbnail?size=${size}&key=${key}`, alt: "", draggable: "false", onerror });
}

export function placeBox(element, [x, y, width, height], photo) {
  const share = (length, whole) => `${(100 * length) / whole}%`;
  Object.assign(element.style, {
    left: share(x, photo.width), top: share(y, photo.height),
    width: share(width, photo.width), height: share(height, photo.height),
  });
  return element;
}

export const box = (area, photo, colour = "var(--mark)", name = "") =>
  placeBox(h("div.box", { style: { "--colour": colour } }, name && h("span", {}, name)), area, photo);

/** The whole photo in its own shape, so that boxes can lie over it. */
export const frame = (photo, size, ...boxes) =>
  h("div.frame", { style: { "--aspect": photo.width / photo.height } }, thumbnail(photo.id, size), boxes.flat());

/** Leads to similar photos; while labelling, labels the photo instead. */
export function photoLink(id, name, content = thumbnail(id)) {
  const onclick = (event) => toggleLabel(id) && event.preventDefault();
  return showLabel(h("a.photo", { href: newSearch({ image: id }), "data-id": id, "aria-label": name, onclick }, content));
}

export function card(photo, { area, whole }, ...lines) {
  const content = area || whole ? frame(photo, "small", area ? box(area, photo) : []) : undefined;
  return h("article.card", {}, photoLink(photo.id, fileName(photo.path), content), h("div.about", {}, lines));
}

export const nameLine = (photo) => h("div.name.muted", { title: photo.path }, fileName(photo.path));

export const removable = (changes, ...content) =>
  h("a.chip", { href: link(changes), title: "Remove" }, content.map((part) => part.nodeType ? part : h("span.name", {}, part)), "×");

export const filterChips = () =>
  FILTERS.filter((name) => state().has(name)).map((name) => removable({ [name]: null }, `${name}: ${state().get(name)}`));
