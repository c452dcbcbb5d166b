// Shows the view that the address asks for, and the overlay on top of it.
//
// A view is an async function of { info, signal }. It resolves to { content }, and may add:
//   filters        those that choose among a picture's files
//   search, hits   the criteria that Why explains, and what they found
//   ids, layOut(), scrollToPhoto(id, top)   if it keeps only some of its photos on the page

import { parameters, setFilterNames } from "./core/address.js";
import { get } from "./core/api.js";
import { byId, fill } from "./core/dom.js";
import { failure, waiting } from "./core/messages.js";
import { currentVisit, go, refresh, startNavigation } from "./core/navigation.js";
import { keepPlace, measurePlace } from "./core/place.js";
import { showAddressInHeader, showTools } from "./parts/header.js";
import { listenToKeys } from "./parts/keys.js";
import { showLabelling } from "./parts/labelling.js";
import { setServerRun } from "./parts/pictures.js";
import { cancelUpload } from "./parts/upload.js";
import { showViewer } from "./parts/viewer.js";
import { showWhy } from "./parts/why.js";
import { classifiersView } from "./views/classifiers.js";
import { duplicatesView } from "./views/duplicates.js";
import { foldersView } from "./views/folders.js";
import { photosView } from "./views/photos.js";
import { predictionsView } from "./views/predictions.js";

const PHOTOS = { tab: "photos", load: photosView, wait: "Looking for photos" };
const ROUTES = new Map([
  ["duplicates", { tab: "duplicates", load: duplicatesView, wait: "Comparing the files" }],
  ["classifiers", { tab: "classifiers", load: classifiersView, wait: "Loading" }],
  ["predictions", { tab: "classifiers", load: predictionsView, wait: "Labelling the photos" }],
  ["folders", { tab: "folders", load: foldersView, wait: "Loading" }],
]);

const main = byId("main");
let shownVisit;
let shownView = null;
let leaving = new AbortController();

function showOverlays() {
  showViewer(shownView);
  showWhy(shownView);
}

async function loadView(route, signal) {
  const info = await get("overview", {}, signal);
  setFilterNames(info.filters.map((filter) => filter.name));
  setServerRun(info.run);
  showTools(info);
  const [view] = await Promise.all([route.load({ info, signal }), showLabelling()]);
  return view;
}

async function showView(visit, inPlace) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const route = ROUTES.get(parameters().get("view")) ?? PHOTOS;
  const replacesView = inPlace && shownView !== null;
  shownView = null;
  showOverlays();
  main.ariaBusy = true;
  if (!inPlace) {
    showAddressInHeader(route.tab);
    fill(main, waiting(route.wait));
  }
  try {
    const view = await loadView(route, signal);
    signal.throwIfAborted();
    if (replacesView) visit.place = measurePlace(); // The reader may have scrolled meanwhile.
    fill(main, view.content);
    keepPlace(view, visit, signal);
    shownView = view;
    showOverlays();
  } catch (error) {
    if (signal.aborted) return;
    fill(main, failure(error, refresh));
    if (document.activeElement === document.body) main.querySelector("button").focus();
  }
  main.ariaBusy = null;
}

function show({ inPlace }) {
  const visit = currentVisit();
  if (visit === shownVisit) {
    showOverlays();
    return;
  }
  shownVisit = visit;
  if (!inPlace) cancelUpload();
  showView(visit, inPlace);
}

function followLink(event) {
  const link = event.target.closest("a[href^='./']");
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || wantsNewTab || event.defaultPrevented) return;
  event.preventDefault();
  go(link.href);
}

addEventListener("click", followLink);
listenToKeys();
startNavigation(show);
