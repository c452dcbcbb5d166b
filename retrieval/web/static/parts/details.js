// What is known about a photo: its date, place, size, files and what it shows.

import { linkTo, linkToSearch } from "../core/address.js";
import { apiAddress, get } from "../core/api.js";
import { fill, h, icon, iconButton } from "../core/dom.js";
import { copyPaths } from "../core/export.js";
import { baseName, byteSize, counted, dateAndTime, dimensions, dotted } from "../core/format.js";
import { note } from "../core/messages.js";
import { absence } from "./pictures.js";

/** The photo with all its files. `path` is the one that was asked for, else the server's choice. */
export async function loadPhoto(id, wantedPath, filters, signal) {
  const photo = await get(`photos/${id}`, filters, signal);
  const wanted = photo.files.find((file) => file.path.toWellFormed() === wantedPath);
  return { ...photo, ...wanted };
}

export function isReadable(photo) {
  return photo.files.some((file) => file.present);
}

export function downloadLink(photo) {
  const href = apiAddress(`photos/${photo.id}/original`, { path: photo.path });
  const naming = { title: "Download the original", "aria-label": "Download the original" };
  return h("a.button.icon", { href, download: "", ...naming }, icon("download"));
}

/** Fills itself when the server has answered. Each tag leads to the photos that show the same. */
export function tags(photo, signal) {
  const row = h("div.row.tags");
  const tag = ({ name }) => h("a.chip", { href: linkToSearch({ concept: name }) }, name);
  get("explain", { image: photo.id }, signal).then(
    (attributes) => fill(row, attributes.map(tag)),
    () => row.remove(), // The photo is worth seeing without them.
  );
  return row;
}

function fileRow({ path, folder, present }) {
  const link = h("a.path.grow", { href: linkTo({ folder }), title: "Show this folder" }, path);
  const copy = iconButton("copy", `Copy the path of ${baseName(path)}`, () => copyPaths([path]));
  return h("li.row.tight", {}, link, !present && h("span.muted", {}, "away"), copy);
}

function fact(title, ...content) {
  return [h("dt", {}, title), h("dd", {}, content)];
}

function placeFact({ place, latitude, longitude }) {
  if (latitude === null) return null;
  const position = h("span.muted", {}, `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`);
  return fact("Place", place && h("a", { href: linkTo({ place }) }, place), position);
}

function dateFact(photo) {
  if (!photo.taken) return fact("Taken", dateAndTime(photo));
  return fact("Taken", h("a", { href: linkTo({ q: photo.taken }) }, dateAndTime(photo)));
}

export function details(photo, signal) {
  const { title, advice } = absence(photo);
  const facts = [
    dateFact(photo),
    placeFact(photo),
    fact("Size", dotted(dimensions(photo), byteSize(photo.size))),
    fact(counted(photo.files.length, "file"), h("ul", {}, photo.files.map(fileRow))),
  ];
  return [
    h("h2.path", {}, baseName(photo.path)),
    !isReadable(photo) && note(`${title}. ${advice}`),
    h("dl", {}, facts),
    tags(photo, signal),
  ];
}
