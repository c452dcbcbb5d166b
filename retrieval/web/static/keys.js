import { byId } from "./dom.js";
import { chooseClass } from "./labelling.js";
import { ARROWS } from "./selection.js";

/** The next photo in reading order, or the nearest one above or below. */
function neighbour(current, [across, down]) {
  const photos = [...document.querySelectorAll("main .photo")];
  if (!current) return photos.find((photo) => photo.getBoundingClientRect().top > 0);
  if (across) return photos[photos.indexOf(current) + across];
  const from = current.getBoundingClientRect();
  const distance = (photo) => {
    const to = photo.getBoundingClientRect();
    return (to.top - from.top) * down > 1 ? 4 * Math.abs(to.top - from.top) + Math.abs(to.left - from.left) : Infinity;
  };
  return photos.reduce((best, photo) => (distance(photo) < distance(best) ? photo : best), current);
}

addEventListener("keydown", (event) => {
  const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
  if (isTaken || event.target.closest("input, select, dialog")) return;
  if (event.key === "/") byId("words").select();
  else if (/^[1-9]$/.test(event.key)) chooseClass(event.key - 1);
  else if (ARROWS[event.key]) neighbour(event.target.closest(".photo"), ARROWS[event.key])?.focus();
  else return;
  event.preventDefault();
});
