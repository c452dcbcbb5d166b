// The dialog that shows which regions of a result answer the search that was made.

import { parameters } from "../core/address.js";
import { get } from "../core/api.js";
import { byId, fill, h } from "../core/dom.js";
import { baseName, capitalised, colour, percent } from "../core/format.js";
import { failure, titleRow, waiting } from "../core/messages.js";
import { closeOverlay } from "../core/navigation.js";
import { box, frame } from "./pictures.js";

const VERDICTS = {
  copy: "A copy: both were made from one picture.",
  same: "The same thing: these regions agree in their details and their layout.",
  similar: "It only looks alike: no regions agree closely enough to call it the same thing.",
};
const MOST_REGIONS = 6;

const dialog = byId("why");
let leaving = new AbortController();

function number(position) {
  return h("span.number", { style: { "--colour": colour(position) } }, String(position + 1));
}

function numberedBox(area, photo, position) {
  const outline = box(area, photo, colour(position));
  outline.append(number(position));
  return outline;
}

function overlap(first, second) {
  return Math.abs(first.x - second.x) < first.width && Math.abs(first.y - second.y) < first.height;
}

/** Where boxes begin at one corner, moves their numbers apart, towards the picture's middle. */
function spreadNumbers(picture) {
  const { left, width } = picture.getBoundingClientRect();
  const placed = [];
  for (const element of picture.querySelectorAll(".number")) {
    element.style.translate = "";
    const spot = element.getBoundingClientRect();
    const start = spot.x;
    const step = start < left + width / 2 ? spot.width + 2 : -spot.width - 2;
    while (placed.some((other) => overlap(spot, other))) spot.x += step;
    element.style.translate = `${spot.x - start}px`;
    placed.push(spot);
  }
}

function side(photo, caption, areas, ...extraBoxes) {
  const boxes = areas.map((area, position) => area && numberedBox(area, photo, position));
  const picture = frame(photo, "large", extraBoxes, boxes);
  new ResizeObserver(() => spreadNumbers(picture)).observe(picture);
  return h("figure.stack", {}, picture, h("figcaption.muted.name", {}, caption));
}

function querySide(photo, regions, search) {
  const chosen = search.get("box")?.split(",").map(Number);
  const chosenBox = chosen && box(chosen, photo, "white");
  chosenBox?.classList.add("chosen");
  const caption = chosen ? "Your search, with the part that you chose" : "Your search";
  const areas = regions.map((region) => region.query_box);
  return side(photo, caption, areas, chosenBox);
}

function legendRow({ name, score }, position) {
  const strength = score !== null && h("span.muted", {}, percent(score));
  return h("li.row.tight", {}, number(position), h("span", {}, capitalised(name)), strength);
}

/** A part that only looks alike has no matching region, but the search did find a closest one. */
function closestPart(view, id, why) {
  const area = view.hits.find((hit) => String(hit.id) === id)?.box;
  if (why.match !== "similar" || !view.search.has("box") || !area) return [];
  return [{ name: "The part that looks most like yours", score: null, box: area }];
}

async function explanation(view, hit, signal) {
  const [why, photo] = await Promise.all([
    get("why", [...view.search, ["hit", hit]], signal),
    get(`photos/${hit}`, view.filters, signal),
  ]);
  const query = why.query && (await get(`photos/${why.query}`, {}, signal));
  const regions = [...closestPart(view, hit, why), ...why.regions].slice(0, MOST_REGIONS);
  const areas = regions.map((region) => region.box);
  const sides = [
    query && querySide(query, regions, view.search),
    side(photo, baseName(photo.path), areas),
  ];
  return [
    why.match && h("p", {}, VERDICTS[why.match]),
    h("div.pair", {}, sides),
    h("ul.row.legend", {}, regions.map(legendRow)),
    why.notes.map((text) => h("p.muted", {}, text)),
  ];
}

/** Opens or closes the dialog, as the address says. `view` is null while one loads. */
export async function showWhy(view) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const hit = parameters().get("why");
  if (!hit || !view?.search) {
    dialog.close();
    return;
  }
  const body = h("div.stack", {}, waiting("Comparing"));
  fill(dialog, h("div.stack", {}, titleRow("Why it matched", closeOverlay), body));
  if (!dialog.open) dialog.showModal();
  try {
    fill(body, await explanation(view, hit, signal));
  } catch (error) {
    const retry = () => showWhy(view);
    fill(body, failure(error, retry));
  }
}

dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closeOverlay();
});
