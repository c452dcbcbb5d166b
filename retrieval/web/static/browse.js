// The wall of all photos. Only the rows near the window exist, so its size does not matter.

import { FILTERS, only } from "./address.js";
import { api, factsOf } from "./api.js";
import { counted, fileName, h, notice } from "./dom.js";
import { filterChips, photoLink } from "./photo.js";

const GAP = 6;
const SPARE_ROWS = 2;
// Browsers cap an element's height. A taller wall scrolls a little faster instead.
const TALLEST = 15e6;

function wallOf(ids, signal) {
  const wall = h("div.wall");
  const tiles = new Map();
  let columns, step, excess, naming;

  async function nameTiles() {
    const facts = await factsOf([...tiles.keys()].map((at) => ({ id: ids[at] }))).catch(() => new Map());
    for (const [at, tile] of tiles) {
      if (facts.has(ids[at])) tile.title = tile.ariaLabel = fileName(facts.get(ids[at]).path);
    }
  }

  function paint() {
    const scrolled = Math.max(0, -wall.getBoundingClientRect().top);
    const skipped = excess * Math.min(1, scrolled / (TALLEST - innerHeight));
    const first = Math.max(0, Math.floor((scrolled + skipped) / step) - SPARE_ROWS) * columns;
    const end = Math.min(ids.length, first + (Math.ceil(innerHeight / step) + 1 + 2 * SPARE_ROWS) * columns);
    for (const [at, tile] of tiles) {
      if (at >= first && at < end) continue;
      tile.firstChild.removeAttribute("src"); // Cancels a thumbnail that is still on its way.
      tile.remove();
      tiles.delete(at);
    }
    for (let at = end - 1; at >= first; at--) {
      if (!tiles.has(at)) tiles.set(at, wall.insertBefore(photoLink(ids[at], `Photo ${at + 1}`), tiles.get(at + 1) ?? null));
      const [left, top] = [(at % columns) * step, Math.floor(at / columns) * step - skipped];
      Object.assign(tiles.get(at).style, { left: `${left}px`, top: `${top}px`, width: `${step - GAP}px`, height: `${step - GAP}px` });
    }
    clearTimeout(naming);
    naming = setTimeout(nameTiles, 200);
  }

  function measure() {
    columns = Math.max(3, Math.round(wall.clientWidth / 200));
    step = Math.max(40, (wall.clientWidth + GAP) / columns);
    const height = Math.ceil(ids.length / columns) * step;
    excess = Math.max(0, height - TALLEST);
    wall.style.height = `${height - excess}px`;
    paint();
  }

  addEventListener("scroll", () => columns && paint(), { signal, passive: true });
  for (const name of ["resize", "viewshown"]) addEventListener(name, measure, { signal });
  return wall;
}

export async function browseView(signal) {
  const ids = await api("browse", only(FILTERS));
  const hint = h("span.muted", {}, "Click one for similar photos, or drop an image anywhere.");
  return [
    h("div.row", {}, h("h1", {}, counted(ids.length, "photo")), filterChips(), hint),
    ids.length ? wallOf(ids, signal) : notice("No photo passes these filters", "A date filter leaves out photos without a date."),
  ];
}
