// Mouse, touch and keys on the map.

/** @import { Point } from "../types.js" */
/** @import { Viewport } from "./viewport.js" */

const DRAG_FROM_PX = 6;
const KEY_STEP_PX = 24;
export const ZOOM_STEP = 1.5;

/** @type {Record<string, [number, number]>} */
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
/** @type {Record<string, number>} */
const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} view
 * @param {{moved: () => void, picked: (point: Point) => void}} tell
 */
export function watchGestures(canvas, view, { moved, picked }) {
  /** @type {Map<number, number[]>} */
  const pointers = new Map();
  let isDrag = false;
  const distance = (/** @type {number[]} */ a, /** @type {number[]} */ b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

  canvas.onpointerdown = ({ pointerId, button, offsetX, offsetY }) => {
    if (button !== 0) return;
    canvas.setPointerCapture(pointerId);
    pointers.set(pointerId, [offsetX, offsetY]);
    isDrag = pointers.size > 1;
  };
  canvas.onpointermove = ({ pointerId, offsetX, offsetY }) => {
    const [before, now] = [pointers.get(pointerId), [offsetX, offsetY]];
    if (!before || (!isDrag && distance(before, now) < DRAG_FROM_PX)) return;
    isDrag = true;
    pointers.set(pointerId, now);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (other) view.zoom(distance(now, other) / Math.max(1, distance(before, other)), other);
    else view.drag(now[0] - before[0], now[1] - before[1]);
    moved();
  };
  canvas.onlostpointercapture = ({ pointerId }) => pointers.delete(pointerId);
  canvas.onclick = ({ offsetX, offsetY }) => isDrag || picked(view.toWorld([offsetX, offsetY]));
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.zoom(Math.exp(-event.deltaY / 400), [event.offsetX, event.offsetY]);
    moved();
  };
  canvas.onkeydown = (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in PANS) view.drag(PANS[key][0] * KEY_STEP_PX, PANS[key][1] * KEY_STEP_PX);
    else if (key in ZOOMS) view.zoom(ZOOMS[key]);
    else if (key !== "Enter") return;
    event.preventDefault();
    if (key === "Enter") picked(view.centre);
    else moved();
  };
}
