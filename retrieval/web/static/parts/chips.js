// A chip for each part of the present search. Clicking one takes that part away.

import { filtersIn, linkWith, viewParameters } from "../core/address.js";
import { h, icon } from "../core/dom.js";
import { capitalised } from "../core/format.js";
import { thumbnailAddress } from "./pictures.js";

const IMAGE_CRITERIA = { image: "This photo", like: "More like", unlike: "Less like" };
const KINDS = { text: "Shows", concept: "Shows", ocr: "Written", words: "Words" };

function chip(text, changes, picture) {
  const attributes = { href: linkWith(changes), "aria-label": `Remove ${text}`, title: text };
  return h("a.chip", attributes, picture, h("span.name", {}, text), icon("close"));
}

function described(kind, value) {
  return `${KINDS[kind] ?? capitalised(kind)}: ${value}`;
}

function criterionChip(name, value, address) {
  if (name === "box") return chip("The part in the box", { box: null });
  if (!(name in IMAGE_CRITERIA)) return chip(described(name, value), { [name]: null });
  const changes = { [name]: address.getAll(name).filter((other) => other !== value) };
  if (name === "image") Object.assign(changes, { box: null, source: null });
  const picture = h("img", { src: thumbnailAddress(value), alt: "" });
  return chip(IMAGE_CRITERIA[name], changes, picture);
}

/** `request` comes from readRequest. */
export function requestChips({ typed, criteria }) {
  const address = viewParameters();
  address.sort(); // So that chips do not change places.
  const typedNames = typed.terms.flatMap((term) => Object.keys(term.values));
  const given = [...address].filter(([name]) => !typedNames.includes(name));
  const givenCriteria = given.filter(([name]) => criteria.has(name));
  const termTexts = typed.terms.map((term) => term.source);
  const chips = [
    ...givenCriteria.map(([name, value]) => criterionChip(name, value, address)),
    typed.words && chip(described("words", typed.words), { q: termTexts.join(" ") }),
    ...typed.terms.map((term) => chip(described(term.kind, term.label), { q: term.rest })),
    ...[...filtersIn(given)].map(([name, value]) => chip(described(name, value), { [name]: null })),
  ].filter(Boolean);
  return chips.length > 0 && h("div.row.chips", {}, chips, literalLink(typed, address.get("q")));
}

/** "Nice" is a town and a word. This is the way out where the guess was wrong. */
function literalLink(typed, text) {
  if (!typed.terms.some((term) => term.guessed)) return null;
  const href = linkWith({ q: `words:"${text.replaceAll('"', "")}"` });
  return h("a.quiet", { href }, "Take it all as plain words");
}
