// Which part of the world the map shows. North is up.

/** @import { Point } from "../types.js" */

const [MIN_PX_PER_M, MAX_PX_PER_M] = [0.01, 400];
const MARGIN_PX = 30;

export class Viewport {
  centre = [0, 0];
  pxPerM = 10;
  width = 1;
  height = 1;

  /** @param {Point} point */
  toScreen([x, y]) {
    return /** @type {[number, number]} */ ([
      this.width / 2 + (x - this.centre[0]) * this.pxPerM,
      this.height / 2 - (y - this.centre[1]) * this.pxPerM,
    ]);
  }

  /** @param {number[]} pixel */
  toWorld([left, top]) {
    return [
      this.centre[0] + (left - this.width / 2) / this.pxPerM,
      this.centre[1] - (top - this.height / 2) / this.pxPerM,
    ];
  }

  /**
   * @param {number} rightPx
   * @param {number} downPx
   */
  drag(rightPx, downPx) {
    this.centre = this.toWorld([this.width / 2 - rightPx, this.height / 2 - downPx]);
  }

  /**
   * @param {number} factor
   * @param {number[]} about The pixel that stays put.
   */
  zoom(factor, about = [this.width / 2, this.height / 2]) {
    const fixed = this.toWorld(about);
    this.pxPerM = Math.min(MAX_PX_PER_M, Math.max(MIN_PX_PER_M, this.pxPerM * factor));
    const [left, top] = this.toScreen(fixed);
    this.drag(about[0] - left, about[1] - top);
  }

  /**
   * @param {Point[]} points
   * @param {number} leastSpanM
   * @param {number} slack How much more than the points is shown.
   */
  fit(points, leastSpanM, slack) {
    const ranges = [0, 1].map((axis) => points.reduce(
      ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])],
      [Infinity, -Infinity],
    ));
    const scales = [this.width, this.height].map((px, axis) =>
      (px - 2 * MARGIN_PX) / Math.max(leastSpanM, (ranges[axis][1] - ranges[axis][0]) * slack),
    );
    this.centre = ranges.map(([low, high]) => (low + high) / 2);
    this.pxPerM = Math.max(MIN_PX_PER_M, Math.min(...scales));
  }

  /** @param {Point} point */
  shows(point) {
    const [left, top] = this.toScreen(point);
    return Math.min(left, top, this.width - left, this.height - top) >= MARGIN_PX / 2;
  }
}
