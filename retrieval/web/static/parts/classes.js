// The dialog for adding, renaming and removing a classifier's classes.

import { post } from "../core/api.js";
import { button, fill, h } from "../core/dom.js";
import { colour } from "../core/format.js";
import { checkedForm, openSheet, reportError } from "../core/messages.js";
import { refresh } from "../core/navigation.js";

export const LONGEST_NAME = 200;

/** `labels` comes from loadLabels. */
export function openClasses(labels) {
  const forms = h("div.stack");

  async function change(route, values) {
    await post(route, { name: labels.name, ...values });
    await labels.load();
    draw();
    forms.querySelector("form:last-child input").focus();
  }

  function renameForm(label, position) {
    const field = h("input.grow.class", {
      value: label,
      required: true,
      maxlength: LONGEST_NAME,
      "aria-label": `Name of class ${position + 1}`,
      style: { "--colour": colour(position) },
    });
    const rename = () => change("classes/rename", { old: label, new: field.value });
    const remove = () => change("classes/remove", { label }).catch(reportError);
    const isRemovable = labels.count(label) === 0 && labels.classifier.classes.length > 2;
    const controls = [field, h("button", {}, "Rename"), isRemovable && button("Remove", remove)];
    return checkedForm(rename, h("div.row.tight", {}, controls));
  }

  function addForm() {
    const naming = { "aria-label": "New class", placeholder: "New class" };
    const field = h("input.grow", { required: true, maxlength: LONGEST_NAME, ...naming });
    const add = () => change("classes", { classes: [field.value] });
    return checkedForm(add, h("div.row.tight", {}, field, h("button.primary", {}, "Add")));
  }

  function draw() {
    fill(forms, labels.classifier.classes.map(renameForm), addForm());
  }

  draw();
  openSheet(`Classes of ${labels.name}`, forms).addEventListener("close", refresh);
}
