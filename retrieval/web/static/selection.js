// The query image, on which a part can be chosen by pointer or by keyboard.

import { go, link } from "./address.js";
import { h } from "./dom.js";
import { box, frame, placeBox } from "./photo.js";

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SMALLEST_DRAG = 8;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function selectable(photo, area) {
  const sides = [photo.width, photo.height];
  const outline = box(area ?? [0, 0, 0, 0], photo);
  const element = frame(photo, "large", outline);
  const show = (next) => (placeBox(outline, next ?? [0, 0, 0, 0], photo).hidden = !next);
  const submit = (chosen) => go(link({ box: chosen.map(Math.round).join() }));
  let start;

  function dragged(event) {
    const bounds = element.getBoundingClientRect();
    const pixel = ({ clientX, clientY }) =>
      [(clientX - bounds.left) / bounds.width, (clientY - bounds.top) / bounds.height].map((share, axis) => clamp(share, 0, 1) * sides[axis]);
    const [from, to] = [pixel(start), pixel(event)];
    return [Math.min(from[0], to[0]), Math.min(from[1], to[1]), Math.abs(from[0] - to[0]), Math.abs(from[1] - to[1])];
  }

  element.onpointerdown = (event) => element.setPointerCapture((start = event).pointerId);
  element.onpointermove = (event) => start && show(dragged(event));
  element.onpointerup = element.onpointercancel = (event) => {
    const length = start && Math.min(Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY));
    if (event.type === "pointerup" && length >= SMALLEST_DRAG) submit(dragged(event));
    else show(area);
    start = undefined;
  };
  element.onkeydown = (event) => {
    if (event.key === "Enter" && area) submit(area);
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    area ??= [...sides, ...sides].map((side, at) => side * (at < 2 ? 0.3 : 0.4));
    ARROWS[event.key].forEach((direction, axis) => {
      const step = sides[axis] / 20;
      if (event.shiftKey) area[axis + 2] = clamp(area[axis + 2] + direction * step, step, sides[axis] - area[axis]);
      else area[axis] = clamp(area[axis] + direction * step, 0, sides[axis] - area[axis + 2]);
    });
    show(area);
  };
  show(area);
  element.classList.add("selectable");
  const help = "Drag a box to search for a part. By keyboard: arrows move it, Shift resizes, Enter searches.";
  Object.assign(element, { tabIndex: 0, role: "application", ariaLabel: help });
  return [element, h("p.muted", {}, help)];
}
