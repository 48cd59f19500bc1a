// Paints the map.

import { freshContext } from "../dom.js";

/** @import { Chart, Point, Pose, Thing, Zone } from "../types.js" */
/** @import { Viewport } from "./viewport.js" */

/**
 * @typedef {object} Scene
 * @property {Chart | null} chart
 * @property {Pose | null} pose
 * @property {boolean} poseIsOld
 * @property {Point | null} picked
 * @property {boolean} showsCentre For picking by keyboard.
 */

const LEAST_GRID_PX = 56;
const MAX_LABELS = 80;

class Pen {
  /** @type {number[][]} Left, top, right and bottom of each label so far. */
  #labels = [];

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Viewport} view
   */
  constructor(canvas, view) {
    const style = getComputedStyle(canvas);
    this.colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    this.context = freshContext(canvas);
    this.context.lineJoin = "round";
    this.view = view;
  }

  /**
   * @param {Path2D} path
   * @param {string} colour
   * @param {number} widthPx
   * @param {number[]} dashes
   */
  stroke(path, colour, widthPx, dashes = []) {
    this.context.strokeStyle = this.colour(colour);
    this.context.lineWidth = widthPx;
    this.context.setLineDash(dashes);
    this.context.stroke(path);
    this.context.setLineDash([]);
  }

  /**
   * @param {Path2D} path
   * @param {string} colour
   */
  fill(path, colour, opacity = 1) {
    this.context.fillStyle = this.colour(colour);
    this.context.globalAlpha = opacity;
    this.context.fill(path, "evenodd");
    this.context.globalAlpha = 1;
  }

  /**
   * Writes at the first of the spots where it fits and covers no other label.
   * @param {string} text
   * @param {string} colour
   * @param {(widthPx: number) => number[][]} spots
   */
  label(text, colour, spots) {
    const width = this.context.measureText(text).width;
    const box = spots(width)
      .map(([left, middle]) => [left, middle - 7, left + width, middle + 7])
      .filter(([l, t, r, b]) => l > 0 && t > 0 && r < this.view.width && b < this.view.height)
      .find(([l, t, r, b]) => this.#labels.every((other) => r < other[0] || b < other[1] || l > other[2] || t > other[3]));
    if (!box) return;
    this.#labels.push(box);
    this.context.strokeStyle = this.colour("chart");
    this.context.lineWidth = 3;
    this.context.strokeText(text, box[0], box[3] - 3);
    this.context.fillStyle = this.colour(colour);
    this.context.fillText(text, box[0], box[3] - 3);
  }

  /** @param {Point[]} points */
  line(points) {
    const path = new Path2D();
    for (const point of points) path.lineTo(...this.view.toScreen(point));
    return path;
  }

  /**
   * @param {Point} centre
   * @param {number} radiusPx
   */
  circle(centre, radiusPx) {
    const path = new Path2D();
    path.arc(...this.view.toScreen(centre), radiusPx, 0, 2 * Math.PI);
    return path;
  }

  /** @param {Zone} zone */
  outline(zone) {
    if ("circle" in zone) return this.circle(zone.circle.centre, zone.circle.radius_m * this.view.pxPerM);
    const path = this.line(zone.polygon.corners);
    path.closePath();
    return path;
  }

  /**
   * @param {Point} at
   * @param {string} outline An SVG path in pixels, pointing east.
   */
  symbol(at, outline, yawDeg = 0) {
    const path = new Path2D();
    path.addPath(new Path2D(outline), new DOMMatrix().translate(...this.view.toScreen(at)).rotate(-yawDeg));
    return path;
  }
}

/** @param {Pen} pen */
function drawGrid(pen) {
  const { view } = pen;
  const decade = 10 ** Math.floor(Math.log10(LEAST_GRID_PX / view.pxPerM));
  const stepM = decade * ([1, 2, 5].find((factor) => factor * decade * view.pxPerM >= LEAST_GRID_PX) ?? 10);
  const [west, south] = view.toWorld([0, view.height]);
  const [east, north] = view.toWorld([view.width, 0]);
  const steps = (/** @type {number} */ low, /** @type {number} */ high) =>
    Array.from({ length: (high - low) / stepM + 1 }, (_, index) => +((Math.ceil(low / stepM) + index) * stepM).toFixed(2));
  for (const x of steps(west, east)) pen.stroke(pen.line([[x, south], [x, north]]), x ? "grid" : "rule", 1);
  for (const y of steps(south, north)) pen.stroke(pen.line([[west, y], [east, y]]), y ? "grid" : "rule", 1);
  pen.label("N ↑", "ink", () => [[6, 12]]);
  pen.label("m", "faint", () => [[6, view.height - 10]]);
  for (const x of steps(west, east)) pen.label(`${x}`, "faint", () => [[view.toScreen([x, 0])[0] + 3, view.height - 10]]);
  for (const y of steps(south, north)) pen.label(`${y}`, "faint", () => [[6, view.toScreen([0, y])[1] - 8]]);
}

/**
 * @param {Pen} pen
 * @param {Thing[]} things
 */
function drawThings(pen, things) {
  const { view } = pen;
  const visible = things.filter(({ position, size_m }) => {
    const [left, top] = view.toScreen(position);
    const reachPx = Math.max(size_m[0], size_m[1]) * view.pxPerM;
    return Math.min(left, top, view.width - left, view.height - top) > -reachPx;
  });
  const halves = (/** @type {Thing} */ { size_m }) => [0, 1].map((axis) => Math.max(4, (size_m[axis] * view.pxPerM) / 2));
  for (const thing of visible) {
    const [across, down] = halves(thing);
    const box = `M${-across} ${-down}H${across}V${down}H${-across}z`;
    const shape = pen.symbol(thing.position, thing.is_place ? "M0-7 7 0 0 7-7 0z" : box);
    pen.fill(shape, thing.is_place ? "teal" : "yellow-mark", thing.is_place ? 1 : 0.35);
    pen.stroke(shape, thing.is_place ? "chart" : "yellow", 1.25);
  }
  const placesFirst = visible.sort((a, b) => +b.is_place - +a.is_place);
  for (const thing of placesFirst.slice(0, MAX_LABELS)) {
    const [left, top] = view.toScreen(thing.position);
    const [across, down] = halves(thing).map((half) => half + 6);
    pen.label(thing.is_place ? thing.name : thing.id, thing.is_place ? "teal" : "ink", (width) => [
      [left + across, top], [left - across - width, top], [left - width / 2, top - down - 4], [left - width / 2, top + down + 4],
    ]);
  }
}

/**
 * @param {Pen} pen
 * @param {Chart} chart
 * @param {Point[]} here The robot's position, if it has one.
 */
function drawChart(pen, chart, here) {
  const { view } = pen;
  for (const fence of chart.fences) {
    const beyond = pen.outline(fence);
    beyond.rect(0, 0, view.width, view.height);
    pen.fill(beyond, "edge", 0.16);
    pen.stroke(pen.outline(fence), "red", 2);
  }
  for (const zone of chart.keep_out) {
    pen.fill(pen.outline(zone), "red", 0.18);
    pen.stroke(pen.outline(zone), "red", 1.5);
  }
  pen.context.fillStyle = pen.colour("faint");
  for (const cell of chart.obstacle_cells) {
    const [left, top] = view.toScreen(cell);
    pen.context.fillRect(left - 1.5, top - 1.5, 3, 3);
  }
  drawThings(pen, chart.objects);
  pen.stroke(pen.line([...chart.trail, ...here]), "blue", 2);
  pen.stroke(pen.line([...here, ...chart.path]), "violet", 2, [7, 5]);
  for (const point of chart.path.slice(-MAX_LABELS)) pen.fill(pen.circle(point, 3.5), "violet");
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} view
 * @param {Scene} scene
 */
export function drawMap(canvas, view, { chart, pose, poseIsOld, picked, showsCentre }) {
  const pen = new Pen(canvas, view);
  const here = pose ? [[pose.x, pose.y]] : [];
  drawGrid(pen);
  if (chart) drawChart(pen, chart, here);

  pen.fill(pen.circle([0, 0], 9), "chart");
  pen.stroke(pen.circle([0, 0], 9), "green", 1.5);
  pen.stroke(pen.symbol([0, 0], "M-3-4v8M3-4v8M-3 0h6"), "green", 1.5);

  if (pose) {
    const arrow = pen.symbol(here[0], "M14 0-9 9-4 0-9-9z", pose.yaw);
    pen.stroke(arrow, poseIsOld ? "ink" : "chart", 4);
    pen.fill(arrow, poseIsOld ? "chart" : "ink");
  }
  const cross = picked ?? (showsCentre ? view.centre : null);
  if (cross) pen.stroke(pen.symbol(cross, "M-11 0h8M3 0h8M0-11v8M0 3v8"), "ink", 2);
}
