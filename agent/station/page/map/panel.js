// The map: fetches what is on it, and keeps it in view.

import { find, isOnScreen, isPressed, onChange, setText } from "../dom.js";
import { Feed } from "../feed.js";
import { isStale, span, tenths } from "../readings.js";
import { drawMap } from "./draw.js";
import { ZOOM_STEP, watchGestures } from "./gestures.js";
import { startPick } from "./pick.js";
import { Viewport } from "./viewport.js";

/** @import { Station } from "../main.js" */
/** @import { Chart, Point, Robot, Zone } from "../types.js" */

const FETCH_EVERY_MS = 1000;
const [LEAST_AIR_SPAN_M, LEAST_GROUND_SPAN_M] = [16, 6];
/** Room to move in before the view has to jump again. */
const AUTO_SLACK = 1.2;

/**
 * @param {Zone} zone
 * @returns {Point[]}
 */
function extremes(zone) {
  if ("polygon" in zone) return zone.polygon.corners;
  const { centre: [x, y], radius_m } = zone.circle;
  return [[x - radius_m, y - radius_m], [x + radius_m, y + radius_m]];
}

/** @param {Station} station */
export function startMap(station) {
  const { server } = station;
  const canvas = find("canvas", "chart");
  const auto = find("button", "follow");
  const stamp = find("p", "map-stale");
  const view = new Viewport();
  /** @type {Feed<Chart>} */
  const feed = new Feed(server, FETCH_EVERY_MS);
  const pick = startPick(station, () => feed.renew());
  /** @type {Chart | null} */
  let chart = null;
  let chartCount = 0;
  let fittedFor = "";

  function moved() {
    auto.ariaPressed = "false";
    server.changed();
  }
  watchGestures(canvas, view, { moved, picked: pick.open });
  auto.onclick = () => {
    auto.ariaPressed = String(!isPressed(auto));
    fittedFor = "";
  };
  find("button", "zoom-in").onclick = () => (view.zoom(ZOOM_STEP), moved());
  find("button", "zoom-out").onclick = () => (view.zoom(1 / ZOOM_STEP), moved());
  find("button", "whole-fence").onclick = () => {
    view.fit([[0, 0], ...(chart?.fences.flatMap(extremes) ?? [])], LEAST_GROUND_SPAN_M, 1);
    moved();
  };

  /** @param {Robot} robot */
  function keepInView({ id, status, profile }) {
    const points = [
      status?.pose ? [status.pose.x, status.pose.y] : [0, 0],
      ...(chart ? [...chart.trail, ...chart.path, ...chart.objects.map(({ position }) => position)] : []),
    ];
    const subject = JSON.stringify([id, view.width, view.height, profile.flies, chart !== null]);
    if (subject === fittedFor && points.every((point) => view.shows(point))) return;
    fittedFor = subject;
    view.fit(points, profile.flies ? LEAST_AIR_SPAN_M : LEAST_GROUND_SPAN_M, AUTO_SLACK);
  }

  /** @type {(looks: [Omit<import("./draw.js").Scene, "chart">, ...unknown[]]) => void} */
  const paint = onChange(([scene]) => drawMap(canvas, view, { ...scene, chart }));

  return (/** @type {Robot | undefined} */ robot) => {
    if (!isOnScreen(canvas)) return;
    const newest = robot ? feed.read(robot.id, "map") : null;
    if (newest !== chart) [chart, chartCount] = [newest, chartCount + 1];
    [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
    const picked = pick.update(robot, view);
    if (robot && !picked && isPressed(auto)) keepInView(robot);

    const pose = robot?.status?.pose ?? null;
    const linkIsOld = robot !== undefined && isStale(server, robot);
    const poseIsOld = linkIsOld || !robot?.status?.pose_is_fresh;
    const showsCentre = canvas.matches(":focus-visible");
    paint([{ pose, poseIsOld, picked, showsCentre }, view, chartCount, document.documentElement.dataset.theme]);

    let warning = "";
    if (robot && pose && linkIsOld) warning = `Position is ${span(server.ageS(robot))} old`;
    else if (pose && poseIsOld) warning = "Position is not current";
    else if (feed.isStale) warning = `Plan and objects are ${span(feed.ageS)} old`;
    setText(stamp, warning);
    stamp.hidden = !warning;
    canvas.classList.toggle("stale", pose !== null && poseIsOld);
    setText(find("span", "map-note"), pose ? `x ${tenths(pose.x)}  y ${tenths(pose.y)}  yaw ${Math.round(pose.yaw)}°` : "");
  };
}
