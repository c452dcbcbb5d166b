// One photo on the whole screen, with zoom, its neighbours and its details.

import { linkToSearch, linkWith, parameters } from "../core/address.js";
import { byId, fill, h, icon, iconButton, refill } from "../core/dom.js";
import { baseName } from "../core/format.js";
import { failure } from "../core/messages.js";
import { changeOverlay, closeOverlay } from "../core/navigation.js";
import { details, downloadLink, isReadable, loadPhoto } from "./details.js";
import { ARROWS } from "./keys.js";
import { absence, thumbnailAddress } from "./pictures.js";
import { Zoom } from "./zoom.js";

const LARGE_SIDE = 1280;
const ZOOM_STEP = 1.6;
const PAN_PIXELS = 80;

const dialog = byId("viewer");
let leaving = new AbortController();
let shown = null;
let zoom = null;

function sameFile(first, second) {
  return first.id === second.id && (!first.path || !second.path || first.path === second.path);
}

function fileOfTile({ dataset }) {
  return { id: dataset.id, path: dataset.path?.toWellFormed() };
}

/** The photos before and after `current` in the view beneath. */
function neighbours(view, current) {
  if (view.ids) {
    const position = view.ids.indexOf(Number(current.id));
    const at = (index) => position >= 0 && view.ids[index] && { id: String(view.ids[index]) };
    return { previous: at(position - 1), next: at(position + 1) };
  }
  const listed = [...document.querySelectorAll("main .photo")].map(fileOfTile);
  const firstPosition = (wanted) => listed.findIndex((file) => sameFile(file, wanted));
  const files = listed.filter((file, position) => firstPosition(file) === position);
  const position = files.findIndex((file) => sameFile(file, current));
  return position < 0 ? {} : { previous: files[position - 1], next: files[position + 1] };
}

function step(direction) {
  const target = direction > 0 ? shown.next : shown.previous;
  if (target) changeOverlay(linkWith({ photo: target.id, file: target.path }));
}

/** Starts with the thumbnail, which the browser has, and sharpens as far as the zoom needs. */
function showPicture(stage, photo, signal) {
  const src = thumbnailAddress(photo.id);
  const picture = h("img", { src, alt: baseName(photo.path), draggable: "false" });
  const requested = new Set();

  function sharpen(size) {
    if (requested.has(size)) return;
    requested.add(size);
    const sharper = new Image();
    sharper.onload = () => {
      if (sharper.naturalWidth > picture.naturalWidth) picture.src = sharper.src;
    };
    sharper.src = thumbnailAddress(photo.id, size);
    signal.addEventListener("abort", () => sharper.removeAttribute("src"));
  }

  function onResize(side) {
    sharpen("large");
    const hasMoreDetail = Math.max(photo.width, photo.height) > LARGE_SIDE;
    if (hasMoreDetail && side * devicePixelRatio > LARGE_SIDE) sharpen("full");
  }

  picture.onerror = () => {
    const { title, advice } = absence(photo);
    fill(stage, h("span.missing", {}, h("strong", {}, title), advice));
  };
  fill(stage, picture);
  zoom = new Zoom(stage, picture, photo, { onSwipe: step, onResize, signal });
}

function toggleDetails() {
  const isBeside = getComputedStyle(dialog).display === "flex";
  if (isBeside) dialog.classList.toggle("without-details");
  else dialog.querySelector(".details").scrollIntoView({ behavior: "smooth" });
}

function control(iconName, label, onclick, attributes = {}) {
  return iconButton(iconName, label, onclick, { "data-focus": iconName, ...attributes });
}

function similarLink(photo) {
  const href = linkToSearch({ image: photo.id, source: photo.files.length > 1 && photo.path });
  const attributes = { href, "aria-label": "Find similar", "data-focus": "similar" };
  return h("a.button.primary.similar", attributes, icon("similar"), "Find similar");
}

function toolbar(photo) {
  return h(
    "div.toolbar",
    {},
    control("back", "Close", closeOverlay),
    h("span.grow"),
    control("minus", "Zoom out", () => zoom.zoomBy(1 / ZOOM_STEP)),
    control("plus", "Zoom in", () => zoom.zoomBy(ZOOM_STEP)),
    isReadable(photo) && downloadLink(photo),
    control("info", "Details", toggleDetails),
  );
}

function draw(photo, signal) {
  const stage = h("div.stage");
  const arrows = [
    shown.previous && control("previous", "Previous", () => step(-1), { class: "icon previous" }),
    shown.next && control("next", "Next", () => step(1), { class: "icon next" }),
  ];
  const screen = h("div.screen", {}, stage, toolbar(photo), arrows, similarLink(photo));
  refill(dialog, screen, h("div.details.stack", {}, details(photo, signal)));
  showPicture(stage, photo, signal);
  if (shown.next) new Image().src = thumbnailAddress(shown.next.id, "large");
}

async function open(view, current, signal) {
  shown = { view, current, ...neighbours(view, current) };
  if (!dialog.open) dialog.showModal();
  try {
    draw(await loadPhoto(current.id, current.path, view.filters, signal), signal);
  } catch (error) {
    if (signal.aborted) return;
    const retry = () => showViewer(view);
    fill(
      dialog,
      h("div.screen", {}, control("back", "Close", closeOverlay), failure(error, retry)),
    );
  }
  if (!dialog.contains(document.activeElement)) dialog.focus();
}

/** Leaves the reader at the photo that was seen last. */
function close(view) {
  const last = shown;
  shown = null;
  zoom = null;
  dialog.close();
  fill(dialog);
  if (!last || last.view !== view) return;
  const isLast = (tile) => tile.matches(".photo") && sameFile(fileOfTile(tile), last.current);
  if (isLast(document.activeElement)) return;
  const lastTile = () => [...document.querySelectorAll("main .photo")].find(isLast);
  if (!lastTile()) view.scrollToPhoto?.(last.current.id, innerHeight / 3);
  lastTile()?.focus();
}

/** Opens, changes or closes the viewer, as the address says. `view` is null while one loads. */
export function showViewer(view) {
  leaving.abort();
  leaving = new AbortController();
  const address = parameters();
  if (view && address.has("photo")) {
    open(view, { id: address.get("photo"), path: address.get("file") }, leaving.signal);
  } else {
    close(view);
  }
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const arrow = ARROWS[event.key];
  if (arrow && zoom?.isZoomed) {
    zoom.panBy(-arrow.across * PAN_PIXELS, -arrow.down * PAN_PIXELS);
  } else if (arrow?.across) {
    step(arrow.across);
  } else if (event.key === "+" || event.key === "=") {
    zoom?.zoomBy(ZOOM_STEP);
  } else if (event.key === "-") {
    zoom?.zoomBy(1 / ZOOM_STEP);
  } else {
    return;
  }
  event.preventDefault();
}

dialog.tabIndex = -1;
dialog.addEventListener("keydown", onKey);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closeOverlay();
});
