// A classifier's classes and labels. They live on the server: each change is sent as it is made,
// and names one photo alone, so two tabs never undo each other's work.

import { linkTo, parameters } from "../core/address.js";
import { get, post } from "../core/api.js";
import { reportError, toast } from "../core/messages.js";
import { go } from "../core/navigation.js";

/** Sends "change" whenever a label, a class or the state of a training has changed. */
export const labelEvents = new EventTarget();

const labelSets = new Map();
let lastSaved = Promise.resolve();
let unsaved = 0;

export function announceChange() {
  labelEvents.dispatchEvent(new Event("change"));
}

class LabelSet {
  classifier;
  isTraining = false;
  #labels = {};
  #changes = 0;

  constructor(name) {
    this.name = name;
  }

  async load() {
    const changesBefore = this.#changes;
    await lastSaved;
    const [classifiers, labels] = await Promise.all([
      get("classifiers"),
      get("labels", { name: this.name }),
    ]);
    if (this.#changes !== changesBefore) return this.load(); // The answer lacks the latest click.
    this.classifier = classifiers.find((classifier) => classifier.name === this.name);
    this.#labels = labels;
    announceChange();
    return this;
  }

  of(id) {
    return this.#labels[id] ?? [];
  }

  count(label) {
    return Object.values(this.#labels).filter((labels) => labels.includes(label)).length;
  }

  /** Shows the change at once, and takes it back if the server does not store it. */
  toggle(id, label) {
    const before = this.of(id);
    const isRemoval = before.includes(label);
    const kept = this.classifier.multi_label ? before.filter((other) => other !== label) : [];
    this.#labels[id] = isRemoval ? kept : [...kept, label];
    this.#changes += 1;
    announceChange();

    const change = { name: this.name, id: Number(id), [isRemoval ? "remove" : "add"]: label };
    const save = async () => {
      try {
        await post("labels", change, { keepalive: true });
      } catch (error) {
        this.#labels[id] = before;
        announceChange();
        reportError(new Error(`That label was not stored. ${error.message}`));
      }
      unsaved -= 1;
    };
    unsaved += 1;
    lastSaved = lastSaved.then(save);
  }

  /** Then shows the predictions, unless the user has moved on. No `method` keeps the last one. */
  async train(method) {
    const startedAt = location.search;
    this.isTraining = true;
    announceChange();
    try {
      await lastSaved;
      await post("classifiers", { name: this.name, method });
      const showsPredictions = parameters().get("classifier") === this.name;
      if (showsPredictions || location.search === startedAt) go(predictionsAddress(this.name));
      else toast(`${this.name} is trained. Its predictions are under Classifiers.`);
    } catch (error) {
      reportError(error);
    }
    this.isTraining = false;
    announceChange();
  }
}

export function predictionsAddress(name) {
  return linkTo({ view: "predictions", classifier: name });
}

/** Resolves to the classifier's one LabelSet, up to date with the server. */
export function loadLabels(name) {
  if (!labelSets.has(name)) labelSets.set(name, new LabelSet(name));
  return labelSets.get(name).load();
}

addEventListener("beforeunload", (event) => {
  if (unsaved > 0) event.preventDefault();
});
