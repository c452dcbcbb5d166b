// The dialog that shows what a result shares with the query, and where.

import { go, link, state } from "./address.js";
import { api } from "./api.js";
import { byId, colour, fileName, fill, h } from "./dom.js";
import { box, frame } from "./photo.js";

const BOXES_DRAWN = 3;
const dialog = byId("why");
const leave = () => (history.state?.inside ? history.back() : go(link({ why: null }, state())));

async function reasons([image, other]) {
  const [attributes, ...photos] = await Promise.all([
    api("explain", other ? { image, other } : { image }),
    ...[image, other].filter(Boolean).map((id) => api(`photos/${id}`)),
  ]);
  const side = (photo, at) => {
    const boxes = attributes.slice(0, BOXES_DRAWN).map((one, rank) => box(at ? one.other_box : one.box, photo, colour(rank), one.name));
    return h("div.stack", {}, frame(photo, "large", boxes.reverse()), h("p.muted.name", {}, fileName(photo.path)));
  };
  const line = ({ name, score }, rank) => [
    h("span.name", {}, name),
    h("div.bar", { style: { width: `${Math.max(1, 100 * score)}%`, "--colour": rank < BOXES_DRAWN ? colour(rank) : "var(--line)" } }),
    h("span.score", {}, score.toFixed(2)),
  ];
  return [
    h("div.pair", {}, photos.map(side)),
    h("div.shared", {}, attributes.flatMap(line)),
    h("p.muted", {}, "The names are the nearest of ImageNet's 1,000 classes, so some mean “looks like”."),
  ];
}

export function showWhy() {
  const query = state();
  if (!query.has("why")) return dialog.close();
  const images = [query.get("image") ?? query.get("like"), query.get("why")].filter(Boolean);
  const [body, title] = [h("div.stack"), images.length > 1 ? "What they share" : "What it shows"];
  dialog.replaceChildren(h("div.stack", {}, h("div.row", {}, h("h1", {}, title), h("button.push", { onclick: leave }, "Close")), body));
  dialog.showModal();
  fill(body, "Comparing", () => reasons(images));
}

dialog.oncancel = (event) => {
  event.preventDefault();
  leave();
};
