// Moves through the browser's history.
//
// A visit is one showing of a view, together with the overlays that are opened on top of it. It
// remembers what does not belong in an address: the place on the page, and how long each list is.

import { linkWith } from "./address.js";

const STORAGE_KEY = "visits";
const VISITS_KEPT = 200;

const visits = new Map(JSON.parse(sessionStorage.getItem(STORAGE_KEY)));
let listener;

function addVisit(visit) {
  const id = `${Date.now()}-${Math.random()}`;
  visits.set(id, visit);
  return id;
}

export function currentVisit() {
  if (!visits.has(history.state?.visit)) {
    history.replaceState({ visit: addVisit({ lengths: {} }) }, "");
  }
  return visits.get(history.state.visit);
}

/** `show` is called after every move, with `inPlace` if the view on screen is being renewed. */
export function startNavigation(show) {
  listener = show;
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => show({ inPlace: false }));
  addEventListener("pagehide", () => {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...visits].slice(-VISITS_KEPT)));
  });
  show({ inPlace: false });
}

/** Always begins a new visit, so going to the present address loads it afresh. */
export function go(address, { inPlace = false } = {}) {
  const visit = inPlace ? structuredClone(currentVisit()) : { lengths: {} };
  const state = { visit: addVisit(visit) };
  if (new URL(address, location).search === location.search) {
    history.replaceState(state, "", address);
  } else {
    history.pushState(state, "", address);
  }
  listener({ inPlace });
}

/** Loads the view again, and stays at the same place in it. */
export function refresh() {
  go(location.href, { inPlace: true });
}

export function openOverlay(address) {
  history.pushState({ visit: history.state.visit, liesOnView: true }, "", address);
  listener({ inPlace: false });
}

/** Takes no step in the history, so that one Back closes the overlay. */
export function changeOverlay(address) {
  history.replaceState(history.state, "", address);
  listener({ inPlace: false });
}

export function closeOverlay() {
  if (history.state.liesOnView) {
    history.back();
  } else {
    changeOverlay(linkWith({}));
  }
}
