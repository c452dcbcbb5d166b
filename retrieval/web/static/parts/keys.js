// The keys that work in every view.

import { byId } from "../core/dom.js";
import { chooseClass } from "./labelling.js";

export const ARROWS = {
  ArrowLeft: { across: -1, down: 0 },
  ArrowRight: { across: 1, down: 0 },
  ArrowUp: { across: 0, down: -1 },
  ArrowDown: { across: 0, down: 1 },
};

/** The nearest tile in the next row up or down. */
function tileInNextRow(tiles, current, down) {
  const from = current.getBoundingClientRect();
  let nearest;
  let shortest = Infinity;
  for (const tile of tiles) {
    const to = tile.getBoundingClientRect();
    const rise = (to.top - from.top) * down;
    const distance = 100 * rise + Math.abs(to.left - from.left);
    if (rise > 1 && distance < shortest) {
      nearest = tile;
      shortest = distance;
    }
  }
  return nearest;
}

function moveFocus(current, { across, down }) {
  const tiles = [...document.querySelectorAll("main .photo")];
  if (!current) {
    tiles.find((tile) => tile.getBoundingClientRect().top > 0)?.focus();
  } else if (across) {
    tiles[tiles.indexOf(current) + across]?.focus();
  } else {
    tileInNextRow(tiles, current, down)?.focus();
  }
}

function onKey(event) {
  const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
  if (isTaken || event.target.closest("input, select, textarea, dialog")) return;
  if (event.key === "/") {
    byId("words").select();
  } else if (/^[0-9]$/.test(event.key)) {
    chooseClass("1234567890".indexOf(event.key));
  } else if (event.key in ARROWS) {
    moveFocus(event.target.closest(".photo"), ARROWS[event.key]);
  } else {
    return;
  }
  event.preventDefault();
}

export function listenToKeys() {
  addEventListener("keydown", onKey);
}
