import { CRITERIA, FILTERS, link, newSearch, only, state } from "./address.js";
import { api, factsOf } from "./api.js";
import { counted, fileName, fill, h, notice } from "./dom.js";
import { card, filterChips, nameLine, removable, thumbnail } from "./photo.js";
import { selectable } from "./selection.js";

const PAGE = 48;
const MOST = 960;

async function queryPanel(query) {
  const photo = await api(`photos/${query.get("image")}`);
  const attributes = h("div.row");
  const chip = ({ name }) => h("a.chip", { href: newSearch({ concept: name }) }, name);
  api("explain", { image: photo.id }).then((found) => attributes.append(...found.map(chip)), () => {});
  const about = [`${photo.width} × ${photo.height}`, photo.taken].filter(Boolean).join(" · ");
  const [picture, help] = selectable(photo, query.get("box")?.split(",").map(Number));
  const name = h("div", {}, h("h2.path", { title: photo.path ?? undefined }, fileName(photo.path)), h("p.muted.path", {}, about));
  return h("aside.stack", {}, picture, name, attributes, help);
}

function criteriaChips(query) {
  const examples = (name, words) =>
    query.getAll(name).map((id) => removable({ [name]: query.getAll(name).filter((other) => other !== id) }, thumbnail(id), words));
  return [
    query.has("box") && removable({ box: null }, "the part in the box"),
    ...["text", "concept"].map((name) => query.has(name) && removable({ [name]: null }, `${name}: ${query.get(name)}`)),
    ...examples("like", "more like"),
    ...examples("unlike", "less like"),
    ...filterChips(),
  ];
}

function hitCard(hit, photo, query) {
  const button = (text, title, href) => h("a.button", { href, title, "aria-label": title }, text);
  const adding = (name) => link({ [name]: [...query.getAll(name), hit.id] });
  const actions = [
    h("span.score", {}, hit.score.toFixed(2)),
    h("span.push"),
    button("+", "More like this", adding("like")),
    button("−", "Less like this", adding("unlike")),
    button("Why", "Why it matched", link({ why: hit.id }, query)),
  ];
  return card({ ...photo, path: hit.path }, { area: hit.box }, h("div.row", {}, actions), nameLine(hit));
}

async function results(query) {
  const [cards, more] = [h("div.cards"), h("div.row")];
  async function extend() {
    const top = cards.children.length + PAGE;
    const hits = (await api("search", [...only([...CRITERIA, ...FILTERS]), ["top", top]])).slice(cards.children.length);
    const facts = await factsOf(hits);
    cards.append(...hits.filter((hit) => facts.has(hit.id)).map((hit) => hitCard(hit, facts.get(hit.id), query)));
    return hits.length === PAGE && top < MOST && h("button", { onclick: () => fill(more, "Searching", extend) }, `Show ${counted(PAGE, "more result")}`);
  }
  more.append((await extend()) || "");
  return cards.children.length ? [cards, more] : notice("Nothing matches", "Try without a filter.");
}

export async function searchView() {
  const query = state();
  const list = h("div.stack");
  const heading = h("div.row", {}, h("h1", {}, query.has("image") ? "Similar photos" : "Best matches"), criteriaChips(query));
  const section = h("section.stack", {}, heading, list);
  const [panel] = await Promise.all([query.has("image") && queryPanel(query), fill(list, "Searching", () => results(query))]);
  return panel ? h("div.split", {}, panel, section) : section;
}
