// Groups of copies: which file is kept and why, and the list of the extras. Nothing is deleted.

import { linkWith, parameters } from "../core/address.js";
import { get, post } from "../core/api.js";
import { button, h, refill } from "../core/dom.js";
import { copyPaths, downloadPaths } from "../core/export.js";
import { byteSize, counted, dimensions, dotted } from "../core/format.js";
import { emptyState, reportError, toast } from "../core/messages.js";
import { refresh } from "../core/navigation.js";
import { card, showMoreButton, shownLength } from "../parts/tiles.js";

const PAGE = 25;
const STORAGE_KEY = "extras";
const KINDS = { exact: "Identical files", copy: "Copies of one picture", scene: "One scene" };

/** Ticks that the user has changed. Each holds only as long as the same file is kept. */
const ticks = new Map(JSON.parse(localStorage.getItem(STORAGE_KEY)));

function tickKey(group, photo) {
  return JSON.stringify([group.pictures[0].id, group.paths[0], photo.id, photo.path]);
}

function isTicked(group, photo) {
  return ticks.get(tickKey(group, photo)) ?? group.extras.includes(photo.path);
}

function setTick(group, photo, ticked) {
  ticks.set(tickKey(group, photo), ticked);
  localStorage.setItem(STORAGE_KEY, JSON.stringify([...ticks]));
}

function chosenExtras(group) {
  if (group.kind === "scene") return [];
  return group.pictures.slice(1).filter((photo) => isTicked(group, photo));
}

async function change(route, body) {
  await post(`duplicates/${route}`, body);
  refresh();
}

async function dismiss(group) {
  const body = { paths: group.paths, scenes: group.kind === "scene" };
  await change("dismiss", body);
  toast("That group will not be shown again.", () => change("restore", body).catch(reportError));
}

function copyControls(group, photo, key, onTick) {
  function onchange(event) {
    setTick(group, photo, event.target.checked);
    onTick();
  }
  const tick = h("input", { type: "checkbox", checked: isTicked(group, photo), onchange });
  const keep = () => change("keep", { path: photo.path }).catch(reportError);
  return [
    group.kept[photo.path] && h("p.caution", {}, group.kept[photo.path]),
    h("label.tick", {}, tick, "Extra"),
    button("Keep this one", keep, { "data-focus": `${key}-keep` }),
  ];
}

function groupPanel(group, position, onTick) {
  const isScene = group.kind === "scene";
  function fileCard(photo, place) {
    const key = `group-${position}-${place}`;
    const isKeeper = place === 0;
    const choice = isKeeper
      ? [h("span.badge", {}, "Kept"), h("p", {}, group.reason)]
      : copyControls(group, photo, key, onTick);
    const facts = h("div", {}, dotted(dimensions(photo), byteSize(photo.size), photo.taken));
    const path = h("div.muted.path", {}, photo.path);
    return card(photo, { key, whole: true }, facts, path, !isScene && choice);
  }
  const spare = group.spare_bytes > 0 && `${byteSize(group.spare_bytes)} to be won`;
  const heading = h(
    "div.row",
    {},
    h("h2", {}, KINDS[group.kind]),
    h("span.muted.grow", {}, dotted(counted(group.paths.length, "file"), spare)),
    button("Dismiss", () => dismiss(group).catch(reportError), {
      title: "Keep all of these, and never show this group again",
      "data-focus": `group-${position}`,
    }),
  );
  return h("section.panel.stack", {}, heading, h("div.cards", {}, group.pictures.map(fileCard)));
}

function extrasSummary(groups) {
  const extras = groups.flatMap(chosenExtras);
  const paths = extras.map((photo) => photo.path);
  const bytes = extras.reduce((sum, photo) => sum + photo.size, 0);
  const summary = `${counted(extras.length, "extra")} · ${byteSize(bytes)} to be won`;
  const disabled = extras.length === 0;
  return [
    h("div.grow", {}, h("strong", { role: "status" }, summary), deletionHint()),
    button("Copy the list", () => copyPaths(paths), { disabled }),
    button("Download the list", () => downloadPaths(paths, "extras.txt"), { disabled }),
  ];
}

function deletionHint() {
  return h("p.muted", {}, "The gallery deletes nothing. It lists the files that you can delete.");
}

function restoreButton(scenes) {
  function restore() {
    if (!confirm("Show dismissed groups again, and forget which files you chose to keep?")) return;
    change("restore", { scenes }).catch(reportError);
  }
  return h("div.row.centred", {}, button("Undo all my choices", restore));
}

export async function duplicatesView({ info, signal }) {
  const scenes = parameters().has("scenes");
  const groups = info.has_photos ? await get("duplicates", { scenes: Number(scenes) }, signal) : [];
  const summary = h("div.panel.row");
  const showSummary = () => refill(summary, extrasSummary(groups));
  showSummary();

  const shown = groups.slice(0, shownLength("groups", PAGE));
  const panels = shown.map((group, position) => groupPanel(group, position, showSummary));
  const otherMode = scenes ? "Show copies" : "Show shots of one scene";
  const content = [
    h(
      "div.row",
      {},
      h("h1.grow", {}, counted(groups.length, "group")),
      h("a.button", { href: linkWith({ scenes: !scenes && 1 }) }, otherMode),
    ),
    groups.some((group) => group.kind !== "scene") && summary,
    groups.length === 0 && emptyState("No duplicates", "There is nothing left to review."),
    h("div.groups", {}, panels),
    shown.length < groups.length && showMoreButton("groups", PAGE, `group-${shown.length}`),
    info.has_photos && restoreButton(scenes),
  ];
  return { content };
}
