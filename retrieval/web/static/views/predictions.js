// A classifier's predictions: first what is worth correcting, then each class by score.

import { linkTo, parameters } from "../core/address.js";
import { get, photosById } from "../core/api.js";
import { button, fill, h, refill } from "../core/dom.js";
import { colour, counted, percent } from "../core/format.js";
import { note } from "../core/messages.js";
import { currentVisit } from "../core/navigation.js";
import { isLabelling, startLabelling, trainButton } from "../parts/labelling.js";
import { labelEvents, loadLabels } from "../parts/labels.js";
import { card, nameLine, showMoreButton, shownLength } from "../parts/tiles.js";
import { classifierSummary, editClassesButton } from "./classifiers.js";

const PAGE = 12;
const MOST_SHOWN = 1000;

/** An element that draws itself again whenever labels change. */
function following(selector, draw, signal) {
  const element = fill(h(selector), draw());
  labelEvents.addEventListener("change", () => refill(element, draw()), { signal });
  return element;
}

function labelMenu(labels, id, key) {
  const given = labels.of(id);
  const { classes } = labels.classifier;
  const option = (label) => h("option", {}, given.includes(label) ? `✓ ${label}` : label);
  const attributes = {
    "aria-label": "Label as",
    "data-focus": `${key}-menu`,
    onchange: (event) => labels.toggle(id, classes[event.target.selectedIndex - 1]),
  };
  return h("select.grow", attributes, h("option", {}, "Label as"), classes.map(option));
}

/** The user's own labels, and the controls that accept the proposed one or give another. */
function correction(labels, id, proposed, key) {
  const given = labels.of(id);
  const accept = button("✓", () => labels.toggle(id, proposed), {
    class: "icon",
    title: `It is ${proposed}`,
    "aria-label": `It is ${proposed}`,
    "aria-pressed": String(given.includes(proposed)),
    "data-focus": `${key}-accept`,
  });
  return [
    given.length > 0 && h("span.badge.name.own", {}, `Your label: ${given.join(", ")}`),
    h("div.row.tight", {}, proposed && accept, labelMenu(labels, id, key)),
  ];
}

class Sections {
  constructor(labels, photos, signal) {
    this.labels = labels;
    this.photos = photos;
    this.signal = signal;
  }

  #card({ id, label, score, box }, key) {
    const photo = this.photos.get(id);
    const guess = h("strong.name", {}, label ?? "Does not apply");
    const verdict = h("div.row.tight.spread", {}, guess, h("span.score", {}, percent(score)));
    const draw = () => correction(this.labels, id, label, key);
    const controls = following("div.correction", draw, this.signal);
    return card(photo, { key, area: box }, verdict, nameLine(photo), controls);
  }

  /** `group` has a `count`, and the first of its `photos`. */
  section(list, heading, group) {
    const present = group.photos.filter(({ id }) => this.photos.has(id));
    const shown = present.slice(0, shownLength(list, PAGE));
    const cards = shown.map((one, position) => this.#card(one, `${list}-${position}`));
    const hasMore = shown.length < Math.min(group.count, MOST_SHOWN);
    return h(
      "section.stack",
      {},
      h("div.row", {}, heading),
      h("div.cards", {}, cards),
      hasMore && showMoreButton(list, PAGE, `${list}-${shown.length}`),
    );
  }

  forCorrection(list, title, help, group) {
    const heading = [h("h2", {}, title), h("span.muted", {}, help)];
    return group.count > 0 && this.section(list, heading, group);
  }

  forClass(group) {
    const position = this.labels.classifier.classes.indexOf(group.label);
    const href = linkTo({ label: `${this.labels.name}=${group.label}` });
    const all = h("a.quiet", { href }, `See all ${counted(group.count, "photo")} by date`);
    const heading = [
      h("h2.class", { style: { "--colour": colour(position) } }, group.label),
      group.count > 0 ? all : h("span.muted", {}, "No photos"),
    ];
    return this.section(`class-${position}`, heading, group);
  }
}

/** CARR also says where in the photo it sees the class, and takes longer. */
function methodButton(labels) {
  const hasBoxes = labels.classifier.method === "carr";
  const text = hasBoxes ? "Drop the boxes" : "Show where, with boxes";
  const train = () => labels.train(hasBoxes ? "linear" : "carr");
  return button(text, train, { disabled: labels.isTraining, title: "Trains it again" });
}

function header(labels, signal) {
  const { name } = labels;
  // While the labelling bar is open, it has these buttons.
  const labellingActions = () => [
    button("Label more", () => startLabelling(name)),
    editClassesButton(name),
    trainButton(labels),
  ];
  const actions = () => [
    labels.classifier.images > 0 && methodButton(labels),
    !isLabelling() && labellingActions(),
  ];
  const title = [h("h1", {}, name), h("p.muted", {}, classifierSummary(labels.classifier))];
  return h("div.row", {}, h("div.grow", {}, title), following("div.row", actions, signal));
}

export async function predictionsView({ signal }) {
  const name = parameters().get("classifier") ?? parameters().get("name") ?? "";
  const top = Math.min(MOST_SHOWN, Math.max(PAGE, ...Object.values(currentVisit().lengths)));
  const [labels, review] = await Promise.all([
    loadLabels(name),
    get("review", { name, top }, signal),
  ]);
  const groups = [review.suspected, review.unsure, ...review.classes];
  const ids = groups.flatMap((group) => group.photos.map((photo) => photo.id));
  const sections = new Sections(labels, await photosById(ids, [], signal), signal);
  const { notes } = labels.classifier;
  const content = [
    header(labels, signal),
    notes.length > 0 && note(notes.join(". "), "."),
    sections.forCorrection(
      "suspected",
      "Labels that may be wrong",
      "Your other labels speak against these.",
      review.suspected,
    ),
    sections.forCorrection(
      "unsure",
      "Unsure",
      "Labelling these teaches it the most.",
      review.unsure,
    ),
    review.classes.map((group) => sections.forClass(group)),
  ];
  return { content };
}
