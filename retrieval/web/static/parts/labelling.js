// The bar for labelling: while it is open, a click on a photo in any view gives it the chosen class.

import { button, byId, h, iconButton, refill } from "../core/dom.js";
import { colour } from "../core/format.js";
import { reportError } from "../core/messages.js";
import { openClasses } from "./classes.js";
import { announceChange, labelEvents, loadLabels } from "./labels.js";

const STORAGE_KEY = "labelling";
const bar = byId("labelling");

/** The classifier's name and the position of the chosen class, or null. */
let session = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
let labels = null;

export function isLabelling() {
  return labels !== null;
}

export function markLabel(tile) {
  const given = labels?.of(tile.dataset.id) ?? [];
  if (given.length === 0) {
    delete tile.dataset.label;
    return;
  }
  tile.dataset.label = given.join(", ");
  tile.style.setProperty("--colour", colour(labels.classifier.classes.indexOf(given[0])));
}

function chosenPosition() {
  return Math.min(session.chosen, labels.classifier.classes.length - 1);
}

function classCaption(label) {
  return `${label} · ${labels.count(label)}`;
}

function classButton(label, position) {
  return button(classCaption(label), () => chooseClass(position), {
    class: "class name",
    style: { "--colour": colour(position) },
    title: position < 10 && `Key ${(position + 1) % 10}`,
    "aria-pressed": String(position === chosenPosition()),
    "data-focus": `class-${position}`,
  });
}

/** Takes the place of the buttons where they would cover the photos. */
function classMenu() {
  const option = (label, position) =>
    h("option", { selected: position === chosenPosition() }, classCaption(label));
  const attributes = {
    "aria-label": "Class",
    style: { "--colour": colour(chosenPosition()) },
    "data-focus": "class",
    onchange: (event) => chooseClass(event.target.selectedIndex),
  };
  return h("select.class.grow", attributes, labels.classifier.classes.map(option));
}

export function trainButton(labelSet) {
  return button(labelSet.isTraining ? "Training…" : "Train", () => labelSet.train(), {
    class: "primary",
    disabled: labelSet.isTraining,
    "data-focus": "train",
  });
}

function draw() {
  document.querySelectorAll(".photo").forEach(markLabel);
  bar.hidden = !labels;
  if (!labels) return;
  const { name, classes } = labels.classifier;
  bar.classList.toggle("crowded", classes.length > 12);
  refill(
    bar,
    h("p.hint.muted", {}, h("strong.name", {}, name), "Choose a class, then click its photos."),
    h("div.row.grow.classes", {}, classes.map(classButton)),
    classMenu(),
    iconButton("edit", "Edit classes", () => openClasses(labels), { "data-focus": "edit" }),
    trainButton(labels),
    iconButton("close", "Stop labelling", stopLabelling),
  );
}

function setSession(next) {
  session = next;
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(session));
}

/** Also fetches what other tabs have labelled meanwhile. */
export async function showLabelling() {
  const name = session?.name;
  if (!name) return;
  try {
    const loaded = await loadLabels(name);
    if (session?.name !== name) return;
    labels = loaded;
    announceChange();
  } catch (error) {
    if (error.status === 400)
      stopLabelling(); // The classifier has been deleted.
    else reportError(error);
  }
}

export function startLabelling(name) {
  setSession({ name, chosen: 0 });
  return showLabelling();
}

export function stopLabelling() {
  setSession(null);
  labels = null;
  announceChange();
}

export function chooseClass(position) {
  if (!labels || position >= labels.classifier.classes.length) return;
  setSession({ ...session, chosen: position });
  draw();
}

export function labelPhoto(id) {
  labels.toggle(id, labels.classifier.classes[chosenPosition()]);
}

labelEvents.addEventListener("change", draw);
addEventListener("focus", showLabelling);
