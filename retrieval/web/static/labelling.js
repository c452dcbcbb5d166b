// Labels being collected for a classifier. They last as long as the tab, until they are trained or discarded.

import { go, link } from "./address.js";
import { api } from "./api.js";
import { byId, colour, h, toast } from "./dom.js";

let draft = null;
let storageKey;

export function showLabel(tile) {
  const labels = draft?.labels[tile.dataset.id];
  if (labels) {
    tile.dataset.label = labels.join(", ");
    tile.style.setProperty("--colour", colour(draft.classes.indexOf(labels[0])));
  } else delete tile.dataset.label;
  return tile;
}

async function train({ target }) {
  Object.assign(target, { disabled: true, textContent: "Training…" });
  const { name, labels, method } = draft;
  try {
    await api("classifiers", {}, { method: "POST", body: JSON.stringify({ name, labels, method }) });
    update(null);
    go(link({ view: "predictions", name }, {}));
  } catch (error) {
    toast(error);
    update(draft);
  }
}

function bar() {
  const given = Object.values(draft.labels).flat();
  const classButton = (name, at) =>
    h(
      "button.class",
      { "aria-pressed": String(at === draft.active), style: { "--colour": colour(at) }, onclick: () => chooseClass(at) },
      `${name} · ${given.filter((label) => label === name).length}`,
    );
  const option = (value, text) => h("option", { value, selected: draft.method === value }, text);
  const onchange = ({ target }) => update({ ...draft, method: target.value });
  const discard = () => (!given.length || confirm("Discard the labels that are not trained yet?")) && update(null);
  return [
    h("p.muted.path", {}, `Labelling for ${draft.name}: choose a class (keys 1 to 9), then click two or more photos of it.`),
    h(
      "div.row",
      {},
      draft.classes.map(classButton),
      h("select.push", { "aria-label": "Method", onchange }, option("carr", "With boxes"), option("linear", "Fastest")),
      h("button.primary", { onclick: train }, "Train"),
      h("button", { onclick: discard }, "Discard"),
    ),
  ];
}

function update(next) {
  const panel = byId("labelling");
  const controls = () => [...panel.querySelectorAll("button, select")];
  const focused = controls().indexOf(document.activeElement);
  draft = next;
  sessionStorage.setItem(storageKey, JSON.stringify(draft));
  panel.hidden = !draft;
  panel.replaceChildren(...(draft ? bar() : []));
  controls()[focused]?.focus();
  document.querySelectorAll(".photo").forEach(showLabel);
}

export const chooseClass = (at) => draft && at < draft.classes.length && update({ ...draft, active: at });

/** False if nothing is being labelled. */
export function toggleLabel(id) {
  if (!draft) return false;
  const label = draft.classes[draft.active];
  if (draft.labels[id]?.includes(label)) delete draft.labels[id];
  else draft.labels[id] = [label];
  update(draft);
  return true;
}

export const startLabelling = ({ name, classes, method = "carr" }, labels = {}) => update({ name, classes, method, labels, active: 0 });

export function resumeLabelling(collection) {
  storageKey = `labels of ${collection}`;
  update(JSON.parse(sessionStorage.getItem(storageKey)));
}
