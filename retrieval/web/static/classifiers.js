import { go, link, state } from "./address.js";
import { api, factsOf } from "./api.js";
import { counted, h, toast } from "./dom.js";
import { startLabelling } from "./labelling.js";
import { card, nameLine } from "./photo.js";

const SHOWN_A_CLASS = 10;

function summary({ method, images, scores }) {
  const [name, value] = Object.entries(scores)[0] ?? [];
  return [method, counted(images, "labelled photo"), name && `cross-validated ${name} ${Math.round(value)}%`].filter(Boolean).join(" · ");
}

const labelMore = (classifier, then) =>
  h("button", { onclick: () => api("labels", { name: classifier.name }).then((labels) => startLabelling(classifier, labels)).then(then, toast) }, "Label more");

function classifierPanel(classifier) {
  const { name, classes } = classifier;
  const remove = () =>
    confirm(`Delete ${name} and its labels?`) &&
    api("classifiers", { name }, { method: "DELETE" }).then(() => dispatchEvent(new Event("refresh")), toast);
  const actions = [
    h("a.button.primary.push", { href: link({ view: "predictions", name }, {}) }, "See predictions"),
    labelMore(classifier, () => go("/")),
    h("button", { onclick: remove }, "Delete"),
  ];
  const chips = classes.map((label) => h("a.chip", { href: link({ label: `${name}=${label}` }, {}) }, label));
  return h("section.panel.stack", {}, h("div.row", {}, h("h2", {}, name), h("span.muted", {}, summary(classifier)), actions), h("div.row", {}, chips));
}

function creationForm(known) {
  const name = h("input", { required: true, maxlength: 200, placeholder: "pets" });
  const classes = h("input", { required: true, placeholder: "cat, dog, neither" });
  function onsubmit(event) {
    event.preventDefault();
    const wanted = { name: name.value.trim(), classes: [...new Set(classes.value.split(",").map((part) => part.trim()).filter(Boolean))] };
    if (known.some((one) => one.name === wanted.name)) return toast(new Error("That name is taken. Use Label more to improve it."));
    if (wanted.name.includes("=")) return toast(new Error("A classifier's name cannot hold an equals sign."));
    if (wanted.classes.length < 2) return toast(new Error("Name at least two classes, parted by commas."));
    startLabelling(wanted);
    go("/");
  }
  const fields = h("div.row", { style: { "align-items": "end" } }, h("label", {}, "Name", name), h("label.wide", {}, "Classes", classes), h("button.primary", {}, "Start labelling"));
  const help = h("p.muted", {}, "Name some classes, click a few photos of each, and it labels all the others. Every photo gets a class, so add one for the rest.");
  return h("form.panel.stack", { onsubmit }, h("h2", {}, "New classifier"), help, fields);
}

export async function classifiersView() {
  const known = await api("classifiers");
  return [h("h1", {}, "Classifiers"), creationForm(known), ...known.map(classifierPanel)];
}

export async function predictionsView() {
  const name = state().get("name");
  const [groups, known] = await Promise.all([api("predictions", { name, top: SHOWN_A_CLASS }), api("classifiers")]);
  const classifier = known.find((one) => one.name === name);
  async function section({ label, count, photos }) {
    const facts = await factsOf(photos);
    const prediction = (one) => card(facts.get(one.id), { area: one.box }, h("div.row", {}, h("span.score", {}, one.score.toFixed(2)), nameLine(one)));
    const all = h("a.chip", { href: link({ label: `${name}=${label}` }, {}) }, `See all ${count.toLocaleString("en")}`);
    return h("section.stack", {}, h("div.row", {}, h("h2", {}, label), all), h("div.cards", {}, photos.map(prediction)));
  }
  const heading = h("div.row", {}, h("h1", {}, name), h("span.muted", {}, summary(classifier)), h("span.push"), labelMore(classifier));
  return [heading, ...(await Promise.all(groups.map(section)))];
}
