// Selecting photos, to copy their paths or download them. A selection lasts as long as the tab.

import { changed, filtersIn, parameters } from "../core/address.js";
import { apiAddress, photosById } from "../core/api.js";
import { button, byId, h, icon, iconButton, refill } from "../core/dom.js";
import { copyPaths, download } from "../core/export.js";
import { reportError, toast } from "../core/messages.js";

const STORAGE_KEY = "selection";
const MOST_SELECTED = 1000;
const bar = byId("selection");

const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
/** The path of each selected photo by its id, or null while nothing is being selected. */
let selected = stored && new Map(stored);
let lastClicked;

export function isSelecting() {
  return selected !== null;
}

export function markSelected(tile) {
  tile.classList.toggle("selected", Boolean(selected?.has(tile.dataset.id)));
}

async function copySelected() {
  // A tile of the wall may be clicked before its path is known.
  const unnamed = [...selected.keys()].filter((id) => !selected.get(id));
  for (const photo of (await photosById(unnamed, filtersIn(parameters()))).values()) {
    selected.set(String(photo.id), photo.path);
  }
  await copyPaths([...selected.values()].filter(Boolean));
}

function downloadSelected() {
  const ids = [...selected.keys()];
  if (ids.length === 1) {
    download(apiAddress(`photos/${ids[0]}/original`, { path: selected.get(ids[0]) ?? "" }));
  } else {
    download(apiAddress("download", changed(filtersIn(parameters()), { ids: ids.join() })));
  }
}

function showSelection() {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(selected && [...selected]));
  document.body.classList.toggle("selecting", isSelecting());
  document.querySelectorAll(".photo").forEach(markSelected);
  bar.hidden = !selected;
  if (!selected) return;
  const disabled = selected.size === 0;
  refill(
    bar,
    h("strong.grow", { role: "status" }, `${selected.size} selected`),
    button("Copy paths", () => copySelected().catch(reportError), { disabled }),
    iconButton("download", "Download", downloadSelected, { disabled }),
    iconButton("close", "Stop selecting", toggleSelecting),
  );
}

function toggleSelecting() {
  selected = selected ? null : new Map();
  showSelection();
}

export function selectButton() {
  const attributes = { type: "button", "aria-label": "Select", onclick: toggleSelecting };
  return h("button.tool", attributes, icon("select"), h("span", {}, "Select"));
}

function tilesFromLastClicked(tile) {
  const tiles = [...document.querySelectorAll("main .photo")];
  if (!tiles.includes(lastClicked)) return [tile];
  const ends = [tiles.indexOf(lastClicked), tiles.indexOf(tile)];
  return tiles.slice(Math.min(...ends), Math.max(...ends) + 1);
}

/** With `extend`, also selects the tiles between this one and the last that was clicked. */
export function selectTile(tile, { extend }) {
  if (selected.has(tile.dataset.id) && !extend) {
    selected.delete(tile.dataset.id);
  } else {
    for (const { dataset } of extend ? tilesFromLastClicked(tile) : [tile]) {
      if (selected.size < MOST_SELECTED) selected.set(dataset.id, dataset.path);
      else toast(`At most ${MOST_SELECTED} photos can be selected.`);
    }
  }
  lastClicked = tile;
  showSelection();
}

showSelection();
