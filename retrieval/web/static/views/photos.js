// The first tab: all photos by date, or the results of a search.

import { h } from "../core/dom.js";
import { baseName } from "../core/format.js";
import { emptyState, note } from "../core/messages.js";
import { readRequest } from "../core/request.js";
import { searchView } from "./search.js";
import { wallView } from "./wall.js";

function foldersLink(text) {
  return h("a", { href: "./?view=folders" }, text);
}

function noPhotos(info) {
  const command = h("code", {}, "lookalike index ~/Pictures");
  const advice = info.can_index ? [foldersLink("Add a folder"), ", or run "] : "Run ";
  return [h("h1", {}, "Photos"), emptyState("No photos yet", advice, command, ".")];
}

function offlineNote(folders) {
  const names = folders.map((folder) => `“${baseName(folder)}”`).join(", ");
  const advice = "Connect the drive to see these photos in full. Searches still find them. ";
  return note(h("strong", {}, `Offline: ${names}. `), advice, foldersLink("Folders"));
}

export async function photosView({ info, signal }) {
  if (!info.has_photos) return { content: noPhotos(info) };
  const request = await readRequest(info, signal);
  const isSearch = request.criteria.size > 0 || request.typed.words;
  const view = await (isSearch ? searchView(request, info, signal) : wallView(request, signal));
  const content = [info.offline.length > 0 && offlineNote(info.offline), view.content];
  return { ...view, content, filters: request.filters };
}
