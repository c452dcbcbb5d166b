// A photo in a list. A click opens it, unless photos are being selected or labelled.

import { linkWith } from "../core/address.js";
import { button, h } from "../core/dom.js";
import { baseName } from "../core/format.js";
import { currentVisit, openOverlay, refresh } from "../core/navigation.js";
import { isLabelling, labelPhoto, markLabel } from "./labelling.js";
import { box, frame, thumbnail } from "./pictures.js";
import { isSelecting, markSelected, selectTile } from "./selection.js";

function onTileClick(event) {
  const tile = event.currentTarget;
  if (isSelecting()) {
    selectTile(tile, { extend: event.shiftKey });
  } else if (isLabelling()) {
    labelPhoto(tile.dataset.id);
  } else if (event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  } else {
    openOverlay(tile.href);
  }
  event.preventDefault();
}

/** `path` says which of the picture's files is meant. `key` finds the tile again after a reload. */
export function tile({ id, path, name, key }, content) {
  const attributes = {
    href: linkWith({ photo: id, file: path }),
    "data-id": id,
    "data-path": path,
    "data-focus": key,
    onclick: onTileClick,
  };
  const element = h("a.photo", attributes, content);
  element.querySelector("img").alt = name;
  markLabel(element);
  markSelected(element);
  return element;
}

/** A tile with lines beneath it. With an `area` to outline, or if `whole`, it is not cropped. */
export function card(photo, { key, area, whole }, ...lines) {
  const isFramed = area || whole;
  const picture = isFramed ? frame(photo, "small", area && box(area, photo)) : thumbnail(photo.id);
  const link = tile({ id: photo.id, path: photo.path, name: baseName(photo.path), key }, picture);
  return h("article.card", { "data-anchor": key }, link, h("div.about", {}, lines));
}

export function nameLine(photo) {
  return h("div.name.muted", { title: photo.path }, baseName(photo.path));
}

/** How many items of a list this visit shows. */
export function shownLength(list, page) {
  return currentVisit().lengths[list] ?? page;
}

/** Lengthens the list by a page, and gives the focus to the control that has `firstNewKey`. */
export function showMoreButton(list, page, firstNewKey) {
  function showMore() {
    const visit = currentVisit();
    visit.lengths[list] = shownLength(list, page) + page;
    visit.focus = firstNewKey;
    refresh();
  }
  return h("div.row.centred", {}, button("Show more", showMore));
}
