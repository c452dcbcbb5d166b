// The query image, on which a part can be chosen by mouse, finger or keyboard.

import { button, clamp, h } from "../core/dom.js";
import { ARROWS } from "./keys.js";
import { box, frame, placeBox } from "./pictures.js";

const SMALLEST_DRAG = 12;
const STEPS_A_SIDE = 20;
const KEYBOARD_HELP = "Arrows move a box, Shift and arrows resize it, and Enter searches for it.";

function middleOf({ width, height }) {
  return [0.3 * width, 0.3 * height, 0.4 * width, 0.4 * height];
}

function movedByKey(area, photo, { across, down }, resizes) {
  const [x, y, width, height] = area;
  const stepX = photo.width / STEPS_A_SIDE;
  const stepY = photo.height / STEPS_A_SIDE;
  if (resizes) {
    const newWidth = clamp(width + across * stepX, stepX, photo.width - x);
    const newHeight = clamp(height + down * stepY, stepY, photo.height - y);
    return [x, y, newWidth, newHeight];
  }
  const newX = clamp(x + across * stepX, 0, photo.width - width);
  const newY = clamp(y + down * stepY, 0, photo.height - height);
  return [newX, newY, width, height];
}

/** Calls `onChosen` with [x, y, width, height] in whole pixels of the photo. */
export function boxPicker(photo, initialArea, onChosen) {
  const outline = box([0, 0, 0, 0], photo);
  const picture = frame(photo, "large", outline);
  let area = initialArea;
  let dragStart = null;

  function show(shownArea) {
    outline.hidden = !shownArea;
    if (shownArea) placeBox(outline, shownArea, photo);
  }

  function choose([x, y, width, height]) {
    onChosen([Math.round(x), Math.round(y), Math.floor(width), Math.floor(height)]);
  }

  function pixelAt({ clientX, clientY }) {
    const bounds = picture.getBoundingClientRect();
    return {
      x: clamp((clientX - bounds.left) / bounds.width, 0, 1) * photo.width,
      y: clamp((clientY - bounds.top) / bounds.height, 0, 1) * photo.height,
    };
  }

  function draggedArea(event) {
    const from = pixelAt(dragStart);
    const to = pixelAt(event);
    const size = [Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
    return [Math.min(from.x, to.x), Math.min(from.y, to.y), ...size];
  }

  function onPointerDown(event) {
    // A finger scrolls the page, until the button beneath says that it draws.
    if (event.pointerType === "touch" && !picture.classList.contains("drawing")) return;
    dragStart = event;
    picture.setPointerCapture(event.pointerId);
  }

  function onPointerEnd(event) {
    if (!dragStart) return;
    const across = Math.abs(event.clientX - dragStart.clientX);
    const down = Math.abs(event.clientY - dragStart.clientY);
    const isBox = event.type === "pointerup" && Math.min(across, down) >= SMALLEST_DRAG;
    if (isBox) choose(draggedArea(event));
    else show(area);
    dragStart = null;
  }

  function onKey(event) {
    if (event.key === "Enter" && area) choose(area);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    area = movedByKey(area ?? middleOf(photo), photo, ARROWS[event.key], event.shiftKey);
    show(area);
  }

  function toggleDrawing(event) {
    const isDrawing = picture.classList.toggle("drawing");
    event.currentTarget.ariaPressed = isDrawing;
    event.currentTarget.textContent = isDrawing ? "Now drag a box on the photo" : "Choose a part";
  }

  picture.classList.add("picker");
  picture.tabIndex = 0;
  picture.role = "application";
  picture.ariaLabel = `The photo that you search by. ${KEYBOARD_HELP}`;
  picture.addEventListener("pointerdown", onPointerDown);
  picture.addEventListener("pointermove", (event) => dragStart && show(draggedArea(event)));
  picture.addEventListener("pointerup", onPointerEnd);
  picture.addEventListener("pointercancel", onPointerEnd);
  picture.addEventListener("keydown", onKey);
  show(area);
  return [
    picture,
    button("Choose a part", toggleDrawing, {
      class: "for-touch",
      "aria-pressed": "false",
    }),
    h("p.muted.for-mouse", {}, "Drag a box on the photo to search for that part."),
  ];
}
