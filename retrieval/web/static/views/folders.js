// The folders of the collection: which are offline, adding one, and refreshing with progress.

import { linkTo } from "../core/address.js";
import { get, post } from "../core/api.js";
import { button, fill, h } from "../core/dom.js";
import { baseName, capitalised, counted, dotted } from "../core/format.js";
import { checkedForm, note, reportError } from "../core/messages.js";
import { refresh } from "../core/navigation.js";

const POLL_MILLISECONDS = 400;
const FAILURES_SHOWN = 20;

async function startIndexing(folder) {
  await post("indexing", { folder });
  refresh();
}

function refreshButton(text, folder, job) {
  const onclick = () => startIndexing(folder).catch(reportError);
  return button(text, onclick, { disabled: job.running, "data-focus": `refresh ${folder}` });
}

function progressLines({ title, done, total }) {
  const count = total > 0 && `${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  const attributes = { "aria-label": "Indexing", max: total || null, value: total ? done : null };
  return [h("p", {}, dotted(title, count)), h("progress", attributes)];
}

/** Follows the run, and loads the view again when it has ended. */
function progressPanel(job, signal) {
  const panel = h("div.panel.stack", {}, progressLines(job));
  async function poll() {
    const latest = await get("indexing", {}, signal);
    if (!latest.running) return refresh();
    fill(panel, progressLines(latest));
    schedule();
  }
  function schedule() {
    setTimeout(() => poll().catch(reportError), POLL_MILLISECONDS);
  }
  schedule();
  return panel;
}

function outcome({ error, report }) {
  if (error) return h("p.problem", { role: "alert" }, capitalised(error));
  if (!report) return null;
  const counts = ["added", "updated", "moved", "removed", "unchanged"]
    .filter((name) => report[name] > 0)
    .map((name) => `${report[name].toLocaleString("en")} ${name}`);
  const failed = report.failed.length > 0 && `${report.failed.length} could not be read`;
  const failureLine = ({ path, reason }) => h("li.muted.path", {}, `${path}: ${reason}`);
  return h(
    "div.panel.stack",
    { role: "status" },
    h("p", {}, h("strong", {}, "Done: "), dotted(...counts, failed) || "no photos found"),
    failed && h("ul", {}, report.failed.slice(0, FAILURES_SHOWN).map(failureLine)),
  );
}

function folderPanel(folder, info, job) {
  const isOffline = info.offline.includes(folder);
  const advice = [
    h("strong", {}, "Offline. "),
    "Connect its drive, and its photos are back. If it has moved, add its new place. ",
    "To forget it, run ",
    h("code", {}, "lookalike remove"),
    " with its path.",
  ];
  return h(
    "section.panel.stack",
    { "data-anchor": folder },
    h(
      "div.row",
      {},
      h("div.grow", {}, h("h2", {}, baseName(folder)), h("p.muted.path", {}, folder)),
      h("a.button", { href: linkTo({ folder }) }, "Show photos"),
      info.can_index && refreshButton("Refresh", folder, job),
    ),
    isOffline && note(advice),
  );
}

function additionForm(job, signal) {
  const suggestions = h("datalist", { id: "subfolders" });
  async function suggest() {
    const folders = await get("subfolders", { path: field.value }, signal).catch(() => []);
    const options = folders.map((value) => h("option", { value }));
    fill(suggestions, options);
  }
  const field = h("input", {
    required: true,
    list: "subfolders",
    placeholder: "~/Pictures",
    autocomplete: "off",
    oninput: suggest,
  });
  const form = checkedForm(
    () => startIndexing(field.value.trim()),
    h("label", {}, "A folder on this machine", field),
    suggestions,
    h("div.row", {}, h("button.primary", { disabled: job.running }, "Add folder")),
  );
  return h("div.panel", {}, form);
}

export async function foldersView({ info, signal }) {
  const job = info.can_index ? await get("indexing", {}, signal) : {};
  const canRefresh = info.can_index && info.roots.length > 0;
  const command = h("code", {}, "lookalike index");
  const content = h(
    "div.stack.narrow",
    {},
    h(
      "div.row",
      {},
      h("h1.grow", {}, counted(info.roots.length, "folder")),
      canRefresh && refreshButton("Refresh all", null, job),
    ),
    job.running ? progressPanel(job, signal) : outcome(job),
    info.can_index
      ? additionForm(job, signal)
      : note("To add or refresh folders, run ", command, " on the gallery's machine."),
    info.roots.map((folder) => folderPanel(folder, info, job)),
  );
  return { content };
}
