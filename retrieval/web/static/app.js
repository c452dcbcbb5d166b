// Shows the view that the address asks for.

import { go, link, only, state } from "./address.js";
import { api } from "./api.js";
import { browseView } from "./browse.js";
import { classifiersView, predictionsView } from "./classifiers.js";
import { byId, failure, fill, h, notice } from "./dom.js";
import { duplicatesView } from "./duplicates.js";
import { setUpHeader, showStateInHeader } from "./header.js";
import "./keys.js";
import { resumeLabelling } from "./labelling.js";
import { searchView } from "./search.js";
import { showWhy } from "./why.js";

const VIEWS = new Map([
  ["duplicates", { tab: "duplicates", make: duplicatesView, waiting: "Looking for duplicates" }],
  ["classifiers", { tab: "classifiers", make: classifiersView, waiting: "Loading" }],
  ["predictions", { tab: "classifiers", make: predictionsView, waiting: "Labelling the collection" }],
]);
const SEARCH = { tab: "photos", make: searchView, waiting: "Searching" };
const BROWSE = { tab: "photos", make: browseView, waiting: "Loading photos" };
const main = byId("main");
let info, shown, leaving;

async function content(view, signal) {
  if (!info.images) info = await api("info");
  if (info.images) return view.make(signal);
  return notice("No photos yet", "Add some with ", h("code", {}, "lookalike index ~/Pictures"), " and reload this page.");
}

async function render() {
  showWhy();
  const address = link({ why: null }, state());
  if (address === shown) return;
  shown = address;
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const view = VIEWS.get(state().get("view")) ?? (only(["image", "text", "concept", "like"]).size ? SEARCH : BROWSE);
  const [container, scroll] = [h("div.stack"), history.state?.scroll ?? 0];
  showStateInHeader(view.tab);
  main.replaceChildren(container);
  await fill(container, view.waiting, () => content(view, signal));
  if (signal.aborted) return;
  dispatchEvent(new Event("viewshown"));
  scrollTo(0, scroll);
  main.focus({ preventScroll: true });
}

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("refresh", () => {
  shown = undefined;
  render();
});
history.scrollRestoration = "manual";

try {
  info = await api("info");
  setUpHeader(info);
  resumeLabelling(info.collection);
  addEventListener("popstate", render);
  render();
} catch (error) {
  main.replaceChildren(failure(error));
}
