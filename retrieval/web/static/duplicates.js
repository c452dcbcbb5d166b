import { link, state } from "./address.js";
import { api } from "./api.js";
import { counted, h, notice } from "./dom.js";
import { card } from "./photo.js";

const PAGE = 25;
const KINDS = { exact: "Identical files", copy: "Edited copies", scene: "Shots of one scene" };
const bytes = (size) => (size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`);

function groupPanel({ kind, pictures }) {
  const copy = (photo, at) =>
    card(
      photo,
      { whole: true },
      h("div.row", {}, `${photo.width} × ${photo.height} · ${bytes(photo.size)}`, !at && h("span.badge.push", {}, "Best")),
      h("div.muted.path", {}, photo.path),
    );
  const heading = h("div.row", {}, h("h2", {}, KINDS[kind]), h("span.muted", {}, counted(pictures.length, "file")));
  return h("section.panel.stack", {}, heading, h("div.cards", {}, pictures.map(copy)));
}

export async function duplicatesView() {
  const scenes = state().has("scenes");
  const groups = await api("duplicates", { scenes: Number(scenes) });
  const list = h("div.groups");
  const extend = () => {
    list.append(...groups.slice(list.children.length, list.children.length + PAGE).map(groupPanel));
    more.hidden = list.children.length === groups.length;
  };
  const more = h("button", { onclick: extend }, "Show more groups");
  extend();
  const toggle = h("a.button.push", { href: link({ scenes: !scenes && 1 }, state()) }, scenes ? "Only copies" : "Also shots of one scene");
  return [
    h("div.row", {}, h("h1", {}, counted(groups.length, "group")), h("span.muted", {}, "Best copy first. Nothing is ever deleted."), toggle),
    groups.length ? list : notice("No duplicates", "Every photo in the collection is one of a kind."),
    h("div.row", {}, more),
  ];
}
