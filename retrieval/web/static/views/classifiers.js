// The list of classifiers, and the form for a new one.

import { linkTo } from "../core/address.js";
import { get, post, remove } from "../core/api.js";
import { button, h } from "../core/dom.js";
import { colour, counted, dotted } from "../core/format.js";
import { checkedForm, reportError } from "../core/messages.js";
import { go, refresh } from "../core/navigation.js";
import { LONGEST_NAME, openClasses } from "../parts/classes.js";
import { startLabelling } from "../parts/labelling.js";
import { loadLabels, predictionsAddress } from "../parts/labels.js";

export function classifierSummary({ trained, images, scores }) {
  if (!trained) return "Not trained yet";
  const [metric, value] = Object.entries(scores)[0] ?? [];
  const score = metric && `cross-validated ${metric.replaceAll("_", " ")} ${Math.round(value)}%`;
  return dotted(images > 0 && `Trained on ${counted(images, "photo")}`, score);
}

export function editClassesButton(name) {
  return button("Edit classes", () => loadLabels(name).then(openClasses, reportError));
}

async function labelOnTheWall(name) {
  await startLabelling(name);
  go("./");
}

function deleteButton(name) {
  function onclick() {
    if (!confirm(`Delete ${name} and its labels?`)) return;
    remove("classifiers", { name }).then(refresh, reportError);
  }
  return button("Delete", onclick);
}

function classifierPanel(classifier) {
  const { name, classes, trained } = classifier;
  function classChip(label, position) {
    const style = { "--colour": colour(position) };
    const href = trained && linkTo({ label: `${name}=${label}` });
    return h("a.chip.class", { href, style }, h("span.name", {}, label));
  }
  return h(
    "section.panel.stack",
    { "data-anchor": name },
    h("div", {}, h("h2", {}, name), h("p.muted", {}, classifierSummary(classifier))),
    h("div.row", {}, classes.map(classChip)),
    h(
      "div.row",
      {},
      trained && h("a.button.primary", { href: predictionsAddress(name) }, "See predictions"),
      button("Label more", () => labelOnTheWall(name)),
      editClassesButton(name),
      deleteButton(name),
    ),
  );
}

function creationForm() {
  const name = h("input", { required: true, maxlength: LONGEST_NAME, placeholder: "pets" });
  const classes = h("input", { required: true, placeholder: "cat, dog, neither" });
  const multiLabel = h("input", { type: "checkbox" });
  async function create() {
    const created = await post("classifiers/new", {
      name: name.value,
      classes: classes.value.split(","),
      multi_label: multiLabel.checked,
    });
    await labelOnTheWall(created.name);
  }
  const help =
    "Name some classes, click a few photos of each, and it labels all the others. " +
    "Add a class for photos that belong to none.";
  const form = checkedForm(
    create,
    h("h2", {}, "New classifier"),
    h("p.muted", {}, help),
    h("div.fields", {}, h("label", {}, "Name", name), h("label", {}, "Classes", classes)),
    h("label.tick", {}, multiLabel, "A photo may have several labels"),
    h("div.row", {}, h("button.primary", {}, "Start labelling")),
  );
  return h("div.panel", {}, form);
}

export async function classifiersView({ signal }) {
  const classifiers = await get("classifiers", {}, signal);
  const panels = classifiers.map(classifierPanel);
  return { content: h("div.stack.narrow", {}, h("h1", {}, "Classifiers"), panels, creationForm()) };
}
