// Thumbnails, and boxes that lie over them.

import { apiAddress, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { baseName } from "../core/format.js";

let serverRun = "";

/** Lets the browser keep thumbnails without asking again, for as long as this server runs. */
export function setServerRun(run) {
  serverRun = run;
}

export function thumbnailAddress(id, size = "small") {
  return apiAddress(`photos/${id}/thumbnail`, { size, run: serverRun });
}

/** Why none of a photo's files can be read, and what to do about it. */
export function absence(photo) {
  if (photo.offline_folder) {
    const name = baseName(photo.offline_folder);
    return { title: `“${name}” is offline`, advice: "Connect its drive to see this photo." };
  }
  return { title: "Moved or changed", advice: "Refresh its folder, under Folders." };
}

async function explainMissing(image, id) {
  if (!image.isConnected) return;
  const photo = await get(`photos/${id}`).catch(() => null);
  const { title, advice } = photo ? absence(photo) : { title: "Not available", advice: "" };
  image.replaceWith(h("span.missing", {}, h("strong", {}, title), advice));
}

export function thumbnail(id, { size, loading = "lazy" } = {}) {
  const onerror = (event) => explainMissing(event.target, id);
  return h("img", {
    loading,
    decoding: "async",
    src: thumbnailAddress(id, size),
    alt: "",
    draggable: "false",
    onerror,
  });
}

/** `area` is [x, y, width, height] in the photo's pixels. */
export function placeBox(element, area, photo) {
  const [x, y, width, height] = area;
  element.style.left = `${(100 * x) / photo.width}%`;
  element.style.top = `${(100 * y) / photo.height}%`;
  element.style.width = `${(100 * width) / photo.width}%`;
  element.style.height = `${(100 * height) / photo.height}%`;
  return element;
}

export function box(area, photo, colour = "var(--mark)") {
  return placeBox(h("span.box", { style: { "--colour": colour } }), area, photo);
}

/** The whole photo in its own shape, so that boxes can lie over it. */
export function frame(photo, size, ...boxes) {
  const style = { "--aspect": photo.width / photo.height };
  return h("span.frame", { style }, thumbnail(photo.id, { size }), boxes);
}
