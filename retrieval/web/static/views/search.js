// The results of a search, under a heading for each kind of match.

import { changed, linkWith, parameters } from "../core/address.js";
import { get, photosById } from "../core/api.js";
import { button, h, iconButton } from "../core/dom.js";
import { emptyState, note } from "../core/messages.js";
import { go, openOverlay } from "../core/navigation.js";
import { requestChips } from "../parts/chips.js";
import { selectButton } from "../parts/selection.js";
import { card, nameLine, showMoreButton, shownLength } from "../parts/tiles.js";
import { queryPanel } from "./query-panel.js";

const PAGE = 48;
const SHORT_PAGE = 12;
const MOST_RESULTS = 1000;
const VERDICT_HEADINGS = new Map([
  ["copy", "Copies"],
  ["same", "The same thing"],
  ["similar", "Similar photos"],
  ["good", "Best matches"],
  ["weak", "The nearest, but no real match"],
]);
const DOUBTFUL_VERDICTS = ["similar", "weak"];

function verdictOf(hit) {
  return hit.match ?? (hit.weak ? "weak" : "good");
}

function refinementButtons(hit, key) {
  function mark(kind, opposite) {
    const others = (name) =>
      parameters()
        .getAll(name)
        .filter((id) => id !== String(hit.id));
    const marks = { [kind]: [...others(kind), hit.id], [opposite]: others(opposite) };
    go(linkWith(marks), { inPlace: true });
  }
  const focus = (name) => ({ "data-focus": `${key}-${name}` });
  const explain = () => openOverlay(linkWith({ why: hit.id }));
  return h(
    "div.row.actions",
    {},
    iconButton("plus", "More like this", () => mark("like", "unlike"), focus("like")),
    iconButton("minus", "Less like this", () => mark("unlike", "like"), focus("unlike")),
    button("Why", explain, { "aria-label": "Why it matched", ...focus("why") }),
  );
}

function section(heading, cards) {
  return h("section.stack", {}, h("h2", {}, heading), h("div.cards", {}, cards));
}

/** As many hits as this visit shows, each with its photo's facts, and the button for more. */
async function loadList(name, page, fetchTop, signal) {
  const top = Math.min(shownLength(name, page), MOST_RESULTS - 1);
  const found = await fetchTop(top + 1);
  const shown = found.slice(0, top);
  const ids = shown.map((hit) => hit.id);
  const photos = await photosById(ids, [], signal);
  // Keys go by position, so that the reader stays at result 31 when a mark changes the order.
  const hits = shown
    .filter((hit) => photos.has(hit.id))
    .map((hit, position) => ({ ...photos.get(hit.id), ...hit, key: `${name}-${position}` }));
  const hasMore = found.length > top && top < MOST_RESULTS - 1;
  return { hits, more: hasMore && showMoreButton(name, page, `${name}-${hits.length}`) };
}

function searchFor(criteria, filters, signal) {
  return (top) => get("search", [...criteria, ...filters, ["top", top]], signal);
}

/** Photos that look like the query, or show what the words say. */
async function visualResults(criteria, filters, signal) {
  const fetchTop = searchFor(criteria, filters, signal);
  const { hits, more } = await loadList("result", PAGE, fetchTop, signal);
  function hitCard(hit) {
    // The scores of words have no fixed scale, so their heading says more.
    const score = hit.match && h("span.score", {}, Math.max(0, hit.score).toFixed(2));
    const caption = h("div.row.tight.spread", {}, nameLine(hit), score);
    const line = hit.line && h("q.name", {}, hit.line);
    const lines = [caption, line, !hit.line && refinementButtons(hit, hit.key)];
    return card(hit, { key: hit.key, area: hit.box }, lines);
  }
  const sections = [];
  for (const [verdict, heading] of VERDICT_HEADINGS) {
    const cards = hits.filter((hit) => verdictOf(hit) === verdict).map(hitCard);
    if (cards.length > 0) sections.push(section(heading, cards));
  }
  const isSure = hits.some((hit) => !DOUBTFUL_VERDICTS.includes(verdictOf(hit)));
  return { content: [sections, more], hits, isSure };
}

/** Photos in which the words are written, or whose files they name. */
async function literalResults(name, heading, fetchTop, signal) {
  const { hits, more } = await loadList(name, SHORT_PAGE, fetchTop, signal);
  const hitCard = (hit) =>
    card(
      hit,
      { key: hit.key, area: hit.box },
      nameLine(hit),
      hit.line && h("q.name", {}, hit.line),
    );
  const content = hits.length > 0 && [section(heading, hits.map(hitCard)), more];
  return { content, hits, isSure: hits.length > 0 };
}

/** Plain words may be written in a photo, name its file, or say what it shows. All are tried. */
function literalReadings({ typed, criteria, filters }, signal) {
  const { words, readings } = typed;
  const lists = [];
  if (criteria.size > 0) return lists;
  if (readings.ocr) {
    const fetchTop = searchFor([["ocr", words]], filters, signal);
    lists.push(literalResults("written", "Written in the photo", fetchTop, signal));
  }
  if (readings.name && !filters.has("name")) {
    const fetchTop = (top) => get("named", changed(filters, { words, top }), signal);
    lists.push(literalResults("named", "In the name of the file or folder", fetchTop, signal));
  }
  return lists;
}

function visualCriteria({ typed, criteria }) {
  const { text, concept } = typed.readings;
  if (text) return changed(criteria, { text });
  return concept ? changed(criteria, { concept }) : criteria;
}

function verdictNote(lists, criteria) {
  if (lists.every((list) => list.hits.length === 0)) {
    return emptyState("Nothing matches", "Try other words, or click a chip to drop it.");
  }
  if (lists.some((list) => list.isSure)) return null;
  const reason = criteria.has("image")
    ? "There is no copy of this photo, and no other shot of the same thing."
    : "These photos are only the nearest.";
  return note(h("strong", {}, "Nothing really matches. "), reason);
}

function missingTextNote({ words, readings }) {
  if (!words || readings.text || readings.concept === words) return null;
  const partly = readings.concept && `Only “${readings.concept}” was searched for by its looks. `;
  const command = h("code", {}, "lookalike index --with text");
  return note(partly, "To find photos by any description, run ", command, " once.");
}

export async function searchView(request, info, signal) {
  const search = visualCriteria(request);
  const loading = literalReadings(request, signal);
  if (search.size > 0) loading.push(visualResults(search, request.filters, signal));
  const [panel, ...lists] = await Promise.all([
    search.has("image") && queryPanel(request, info.added_features.includes("text"), signal),
    ...loading,
  ]);
  const results = h(
    "div.stack",
    {},
    h("div.row", {}, h("h1.grow", {}, "Results"), selectButton()),
    requestChips(request),
    missingTextNote(request.typed),
    verdictNote(lists, search),
    lists.map((list) => list.content),
  );
  const content = panel ? h("div.split", {}, panel, results) : results;
  return { content, search, hits: lists.flatMap((list) => list.hits) };
}
