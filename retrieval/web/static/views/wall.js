// All photos that pass the filters, by month. Only the rows near the window are on the page.

import { get, photosById } from "../core/api.js";
import { h } from "../core/dom.js";
import { baseName, counted, monthName } from "../core/format.js";
import { emptyState } from "../core/messages.js";
import { requestChips } from "../parts/chips.js";
import { thumbnail } from "../parts/pictures.js";
import { selectButton } from "../parts/selection.js";
import { tile } from "../parts/tiles.js";
import { WallLayout } from "./wall-layout.js";

const SPARE_ROWS = 2;
const NAMING_DELAY_MILLISECONDS = 150;
// Browsers cap an element's height. A taller wall scrolls a little faster instead.
const TALLEST = 15e6;

function yearOf(month) {
  return month ? month.slice(0, "yyyy".length) : monthName(null);
}

class Wall {
  element = h("div.wall");
  #children = new Map(); // Tiles by their index, and headings by their section.
  #layout;
  #namingTimer;

  constructor({ ids, months }, filters, signal) {
    this.ids = ids;
    this.months = months;
    this.filters = filters;
    this.signal = signal;
    const years = [...new Set(months.map(({ month }) => yearOf(month)))];
    this.yearMenu = h(
      "select",
      { "aria-label": "Jump to a year", onchange: () => this.#jumpTo(this.yearMenu.value) },
      years.map((year) => h("option", {}, year)),
    );
    this.monthLabel = h("span.muted.month");
    addEventListener("scroll", () => this.#layout && this.#paint(), { signal, passive: true });
    addEventListener("resize", () => this.layOut(), { signal });
  }

  layOut() {
    if (this.#layout?.width !== this.element.clientWidth) {
      this.#layout = new WallLayout(this.months, this.element.clientWidth);
      this.element.style.height = `${Math.min(this.#layout.height, TALLEST)}px`;
      this.element.style.setProperty("--side", `${this.#layout.side}px`);
    }
    this.#paint();
  }

  /** Puts a photo's tile at a height in the window. False if the wall has no such photo. */
  scrollToPhoto(id, heightInWindow) {
    const index = this.ids.indexOf(Number(id));
    if (index < 0) return false;
    this.#scrollTo(this.#layout.positionOf(index).top, heightInWindow);
    return true;
  }

  #jumpTo(year) {
    const section = this.#layout.sections.find(({ month }) => yearOf(month) === year);
    this.#scrollTo(section.top, this.#toolbarBottom());
    this.yearMenu.value = year; // The last years cannot reach the top of the window.
    this.jumpedTo = scrollY;
  }

  /** Where the toolbar ends once it sticks to the top. */
  #toolbarBottom() {
    const toolbar = this.yearMenu.closest(".toolbar");
    return Number.parseFloat(getComputedStyle(toolbar).top) + toolbar.offsetHeight;
  }

  /** Pixels of the layout that pass for each pixel of scrolling. */
  #speed() {
    return Math.max(1, (this.#layout.height - innerHeight) / (TALLEST - innerHeight));
  }

  #scrollTo(y, heightInWindow) {
    const wallTop = this.element.getBoundingClientRect().top + scrollY;
    const distance = y - heightInWindow;
    scrollTo(0, wallTop + (distance > 0 ? distance / this.#speed() : distance));
    this.#paint();
  }

  #newTile(index, section) {
    const id = this.ids[index];
    const name = `Photo ${index + 1}, ${monthName(section.month)}`;
    const element = tile({ id, name, key: id }, thumbnail(id, { loading: "eager" }));
    element.dataset.anchor = id;
    return element;
  }

  /** What belongs on the page, in reading order. */
  #itemsBetween(top, bottom) {
    const items = [];
    for (const { section, from, to } of this.#layout.between(top, bottom)) {
      const makeHeading = () => h("h2", {}, monthName(section.month));
      items.push({ key: `month ${section.month}`, left: 0, top: section.top, make: makeHeading });
      for (let index = from; index < to; index++) {
        const make = () => this.#newTile(index, section);
        items.push({ key: index, ...this.#layout.positionOf(index, section), make });
      }
    }
    return items;
  }

  #removeAllBut(items) {
    const wanted = new Set(items.map((item) => item.key));
    for (const [key, child] of this.#children) {
      if (wanted.has(key)) continue;
      child.remove();
      child.querySelector("img")?.removeAttribute("src"); // Cancels a thumbnail on its way.
      this.#children.delete(key);
    }
  }

  #paint() {
    const scrolled = -this.element.getBoundingClientRect().top;
    const skipped = Math.max(0, Math.min(scrolled, TALLEST - innerHeight)) * (this.#speed() - 1);
    const top = scrolled + skipped;
    const spare = SPARE_ROWS * this.#layout.step;
    const currentMonth = this.#layout.sectionAt(top + this.#toolbarBottom() + 1).month;
    const items = this.#itemsBetween(top - spare, top + innerHeight + spare);

    this.#removeAllBut(items);
    // Thumbnails load in the order in which they are made, so those in the window come first.
    const isAbove = (item) => item.top + this.#layout.side < top;
    for (const item of items.toSorted((first, second) => isAbove(first) - isAbove(second))) {
      if (!this.#children.has(item.key)) this.#children.set(item.key, item.make());
    }
    let following = null;
    for (const item of items.toReversed()) {
      const child = this.#children.get(item.key);
      if (!child.isConnected) this.element.insertBefore(child, following);
      child.style.left = `${item.left}px`;
      child.style.top = `${item.top - skipped}px`;
      following = child;
    }
    this.#showMonth(currentMonth);
    clearTimeout(this.#namingTimer);
    this.#namingTimer = setTimeout(() => this.#nameTiles(), NAMING_DELAY_MILLISECONDS);
  }

  #showMonth(month) {
    const name = monthName(month);
    if (scrollY === this.jumpedTo || this.monthLabel.textContent === name) return;
    this.monthLabel.textContent = name;
    this.yearMenu.value = yearOf(month);
  }

  async #nameTiles() {
    const unnamed = [...this.element.querySelectorAll(".photo:not([data-path])")];
    const ids = unnamed.map((element) => element.dataset.id);
    const photos = await photosById(ids, this.filters, this.signal).catch(() => new Map());
    for (const element of unnamed) {
      const photo = photos.get(Number(element.dataset.id));
      if (!photo) continue;
      element.dataset.path = photo.path;
      element.title = baseName(photo.path);
      element.querySelector("img")?.setAttribute("alt", baseName(photo.path));
    }
  }
}

function undatedNote(count) {
  return count > 0 && h("p.muted", {}, `${counted(count, "undated photo")} left out.`);
}

export async function wallView(request, signal) {
  const timeline = await get("timeline", request.filters, signal);
  const title = h("h1.grow", {}, counted(timeline.ids.length, "photo"));
  const about = [requestChips(request), undatedNote(timeline.undated)];
  if (timeline.ids.length === 0) {
    const advice = "Click a chip to drop that filter.";
    return { content: [title, about, emptyState("No photo passes these filters", advice)] };
  }
  const wall = new Wall(timeline, request.filters, signal);
  const toolbar = h("div.toolbar", {}, title, wall.monthLabel, wall.yearMenu, selectButton());
  return {
    content: [about, h("div", {}, toolbar, wall.element)],
    ids: timeline.ids,
    layOut: () => wall.layOut(),
    scrollToPhoto: (id, top) => wall.scrollToPhoto(id, top),
  };
}
