// What can be done with a point on the map: go there, or name it.

import { find, setText } from "../dom.js";
import { obstacleToOrders, tenths } from "../readings.js";

/** @import { Station } from "../main.js" */
/** @import { Point, Robot } from "../types.js" */
/** @import { Viewport } from "./viewport.js" */

const GAP_PX = 14;
/** The box may open under the pointer, where the second half of a double click would hit it. */
const DEAF_FOR_MS = 400;
/** How far above its floor a landed aircraft is offered to fly. */
const ABOVE_FLOOR_M = 1;

/**
 * The height that the aircraft is at, or a low one that its limits allow.
 * @param {Robot} robot
 */
function suggestedHeightM({ status, profile }) {
  const [floor, ceiling] = profile.heights_m ?? [0, Infinity];
  const height = status?.airborne && status.pose ? status.pose.z : floor + ABOVE_FLOOR_M;
  return Math.min(ceiling, Math.max(floor, +tenths(height)));
}

/**
 * @param {Station} station
 * @param {() => void} done Called when the robot has taken an order.
 */
export function startPick({ server, chosen }, done) {
  const box = find("div", "pick");
  const height = find("input", "go-z");
  const name = find("input", "place-name");
  const error = find("p", "pick-error");
  /** @type {{robot: Robot, x: number, y: number} | null} */
  let pick = null;
  let openedMs = 0;

  function close() {
    if (box.contains(document.activeElement)) find("canvas", "chart").focus();
    pick = null;
    box.hidden = true;
    server.changed();
  }

  /**
   * @param {HTMLFormElement} form
   * @param {(pick: {robot: Robot, x: number, y: number}) => unknown} order
   */
  function sendOnSubmit(form, order) {
    form.onsubmit = async (event) => {
      event.preventDefault();
      const sent = pick;
      if (!sent) return;
      const refusal = await server.order(sent.robot.id, order(sent));
      setText(error, refusal);
      if (refusal) return;
      if (pick === sent) close();
      done();
    };
  }
  sendOnSubmit(find("form", "go-form"), ({ robot, x, y }) => ({
    go_to: { x, y, z: robot.profile.flies ? height.valueAsNumber : null },
  }));
  sendOnSubmit(find("form", "name-form"), ({ x, y }) => ({ name_place: { name: name.value.trim(), x, y } }));
  find("button", "pick-close").onclick = close;

  /** @param {Point} point */
  function open([x, y]) {
    const robot = chosen();
    if (!robot) return;
    pick = { robot, x: +tenths(x), y: +tenths(y) };
    openedMs = performance.now();
    const pose = robot.status?.pose;
    const away = pose ? ` · ${tenths(Math.hypot(x - pose.x, y - pose.y))} m away` : "";
    setText(find("h3", "pick-title"), `${tenths(x)}, ${tenths(y)}${away}`);
    find("label", "go-height").hidden = !robot.profile.flies;
    height.required = robot.profile.flies;
    height.valueAsNumber = suggestedHeightM(robot);
    name.value = "";
    setText(error, obstacleToOrders(server, robot));
    box.hidden = false;
    // Not the Go button: a second press of Enter must not move the robot.
    box.focus({ preventScroll: true });
    server.changed();
  }

  /**
   * Returns the picked point.
   * @param {Robot | undefined} robot
   * @param {Viewport} view
   */
  function update(robot, view) {
    if (pick && pick.robot.id !== robot?.id) close();
    if (!pick) return null;
    const [left, top] = view.toScreen([pick.x, pick.y]);
    const within = (/** @type {number} */ px, /** @type {number} */ most) => `${Math.max(4, Math.min(px, most - 4))}px`;
    const fitsBelow = top + GAP_PX + box.offsetHeight < view.height;
    box.style.left = within(left - box.offsetWidth / 2, view.width - box.offsetWidth);
    box.style.top = within(fitsBelow ? top + GAP_PX : top - GAP_PX - box.offsetHeight, view.height - box.offsetHeight);
    const isBlocked = obstacleToOrders(server, robot) !== "" || performance.now() - openedMs < DEAF_FOR_MS;
    find("button", "go").disabled = find("button", "name-place").disabled = isBlocked;
    return [pick.x, pick.y];
  }

  return { open, update };
}
