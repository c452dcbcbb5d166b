// Keeps the reader's place in a view through Back, reloading, refining and turning the phone.
//
// A place is not a number of pixels, which would point elsewhere once the layout changes. It is an
// element marked `data-anchor` with its height in the window, and a control marked `data-focus`.

import { byId } from "./dom.js";

const main = byId("main");

function marked(attribute, key) {
  return key ? main.querySelector(`[data-${attribute}="${CSS.escape(key)}"]`) : null;
}

function isInWindow(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return (top + bottom) / 2 > 0 && top < innerHeight;
}

function anchorInWindow() {
  const focused = document.activeElement.closest("[data-anchor]");
  if (focused && isInWindow(focused)) return focused;
  return [...main.querySelectorAll("[data-anchor]")].find(isInWindow);
}

export function measurePlace() {
  const anchor = scrollY > 0 ? anchorInWindow() : undefined;
  return {
    anchor: anchor?.dataset.anchor,
    height: anchor ? anchor.getBoundingClientRect().top / innerHeight : 0,
    scroll: scrollY,
  };
}

function scrollToAnchor(view, key, top) {
  if (view.scrollToPhoto) return view.scrollToPhoto(key, top);
  const anchor = marked("anchor", key);
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  return anchor !== null;
}

function scrollToPlace(view, place) {
  view.layOut?.();
  const isFound = place?.anchor && scrollToAnchor(view, place.anchor, place.height * innerHeight);
  if (isFound) return;
  scrollTo(0, place?.scroll ?? 0);
  view.layOut?.();
}

function restoreFocus(key) {
  const isTyping = document.activeElement.matches("#header input");
  if (isTyping || document.querySelector("dialog[open]")) return;
  (marked("focus", key) ?? main).focus({ preventScroll: true });
}

/** Returns to the place that the visit remembers, and keeps it up to date until `signal` aborts. */
export function keepPlace(view, visit, signal) {
  let width = innerWidth;
  let restoredScroll;

  function restore() {
    scrollToPlace(view, visit.place);
    restoredScroll = scrollY;
  }

  function remember() {
    // While a phone turns, the page is already laid out anew, and the old place is the true one.
    if (innerWidth === width) visit.place = measurePlace();
  }

  function onScroll() {
    if (scrollY === restoredScroll) return;
    restoredScroll = undefined;
    remember();
  }

  function onFocus(event) {
    if (event.target === main) return;
    visit.focus = event.target.closest("[data-focus]")?.dataset.focus;
    remember();
  }

  function onResize() {
    if (innerWidth === width) return;
    width = innerWidth;
    restore();
    if (document.activeElement === document.body) restoreFocus(visit.focus);
  }

  restore();
  restoreFocus(visit.focus);
  addEventListener("scroll", onScroll, { signal, passive: true });
  addEventListener("resize", onResize, { signal });
  main.addEventListener("focusin", onFocus, { signal });
  // Safari does not focus a control that is clicked.
  main.addEventListener("click", onFocus, { signal, capture: true });
}
