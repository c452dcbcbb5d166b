// Zooms and pans a picture on a stage: by wheel, double click, pinch and drag.

import { clamp } from "../core/dom.js";

const SWIPE_PIXELS = 60;
const DOUBLE_CLICK_ZOOM = 3;

function distance(first, second) {
  return Math.hypot(first.x - second.x, first.y - second.y);
}

export class Zoom {
  // A scale of 1 fits the stage. x and y move the picture's centre away from the stage's.
  #scale = 1;
  #x = 0;
  #y = 0;
  #pointers = new Map();
  #swipeStart = null;
  #stage;
  #picture;
  #photo;
  #listeners;

  /** `onSwipe` gets 1 or -1. `onResize` gets the picture's longer side on screen, in CSS pixels. */
  constructor(stage, picture, photo, { onSwipe, onResize, signal }) {
    this.#stage = stage;
    this.#picture = picture;
    this.#photo = photo;
    this.#listeners = { onSwipe, onResize };
    const listen = (name, handler) => stage.addEventListener(name, handler, { signal });
    listen("wheel", (event) => this.#onWheel(event));
    listen("dblclick", (event) => this.#onDoubleClick(event));
    listen("pointerdown", (event) => this.#onPointerDown(event));
    listen("pointermove", (event) => this.#onPointerMove(event));
    listen("pointerup", (event) => this.#onPointerEnd(event));
    listen("pointercancel", (event) => this.#onPointerEnd(event));
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(stage);
    signal.addEventListener("abort", () => observer.disconnect());
    this.#draw();
  }

  /** The point of the picture under `fixed` stays where it is. */
  zoomBy(factor, fixed = { x: 0, y: 0 }) {
    const largest = Math.max(4, 2 / this.#fit());
    const scale = clamp(this.#scale * factor, 1, largest);
    this.#x = fixed.x - ((fixed.x - this.#x) * scale) / this.#scale;
    this.#y = fixed.y - ((fixed.y - this.#y) * scale) / this.#scale;
    this.#scale = scale;
    this.#draw();
  }

  panBy(across, down) {
    this.#x += across;
    this.#y += down;
    this.#draw();
  }

  get isZoomed() {
    return this.#scale > 1;
  }

  #fit() {
    const { clientWidth, clientHeight } = this.#stage;
    return Math.min(clientWidth / this.#photo.width, clientHeight / this.#photo.height);
  }

  #draw() {
    const width = this.#photo.width * this.#fit() * this.#scale;
    const height = this.#photo.height * this.#fit() * this.#scale;
    const slackX = Math.max(0, width - this.#stage.clientWidth) / 2;
    const slackY = Math.max(0, height - this.#stage.clientHeight) / 2;
    this.#x = clamp(this.#x, -slackX, slackX);
    this.#y = clamp(this.#y, -slackY, slackY);
    this.#picture.style.width = `${width}px`;
    this.#picture.style.height = `${height}px`;
    this.#picture.style.translate = `${this.#x - width / 2}px ${this.#y - height / 2}px`;
    this.#stage.classList.toggle("zoomed", this.isZoomed);
    this.#listeners.onResize(Math.max(width, height));
  }

  /** Measured from the stage's centre. */
  #pointOf(event) {
    const { left, top, width, height } = this.#stage.getBoundingClientRect();
    return { x: event.clientX - left - width / 2, y: event.clientY - top - height / 2 };
  }

  #onWheel(event) {
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY / 400), this.#pointOf(event));
  }

  #onDoubleClick(event) {
    this.zoomBy(this.isZoomed ? 1 / this.#scale : DOUBLE_CLICK_ZOOM, this.#pointOf(event));
  }

  #onPointerDown(event) {
    if (event.button !== 0) return;
    this.#stage.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#pointOf(event));
    const maySwipe = this.#pointers.size === 1 && !this.isZoomed;
    this.#swipeStart = maySwipe ? this.#pointOf(event) : null;
  }

  #onPointerMove(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = this.#pointOf(event);
    const otherFinger = [...this.#pointers.values()].find((point) => point !== before);
    this.#pointers.set(event.pointerId, now);
    if (otherFinger) {
      const spread = distance(now, otherFinger) / Math.max(1, distance(before, otherFinger));
      this.zoomBy(spread, otherFinger);
    } else {
      this.panBy(now.x - before.x, now.y - before.y);
    }
  }

  #onPointerEnd(event) {
    const start = this.#swipeStart;
    this.#swipeStart = null;
    this.#pointers.delete(event.pointerId);
    if (!start || event.type === "pointercancel") return;
    const end = this.#pointOf(event);
    const across = end.x - start.x;
    if (Math.abs(across) > Math.max(SWIPE_PIXELS, Math.abs(end.y - start.y))) {
      this.#listeners.onSwipe(-Math.sign(across));
    }
  }
}
