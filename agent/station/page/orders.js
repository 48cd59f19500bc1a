// Resume, return and land, and who has control.

import { button, find, onChange, show } from "./dom.js";
import { obstacleToOrders } from "./readings.js";

/** @import { Station } from "./main.js" */
/** @import { Reading } from "./readings.js" */
/** @import { Robot } from "./types.js" */

/**
 * Who has control, and the handovers that this station can make, as labels and their orders.
 * @param {Robot} robot
 * @returns {[Reading, Record<string, string>]}
 */
function situation({ control, watch_only }) {
  const { holder, asked_by } = control;
  if (watch_only) return [[`Watching only${holder ? `: ${holder} has control` : ""}`, ""], {}];
  if (holder === null) return [["Nobody has control", ""], { "Take control": "request" }];
  if (control.is_mine) {
    return asked_by === null
      ? [["You have control", ""], { Release: "release" }]
      : [[`${asked_by} asks for control`, "warn"], { "Hand over": "grant", Keep: "deny" }];
  }
  if (control.asked_by_me) {
    return [[`Waiting for ${holder}`, "warn"], { Withdraw: "release", "Take over": "seize" }];
  }
  return control.holder_is_present
    ? [[`${holder} has control`, "warn"], { "Ask for control": "request" }]
    : [[`${holder} has control, and is out of reach`, "warn"], { "Take control": "request" }];
}

/** @param {Station} station */
export function startOrders({ server, order }) {
  const resume = find("button", "resume");
  const home = find("button", "return");
  const land = find("button", "land");
  resume.onclick = () => order("resume");
  home.onclick = () => order("return_home");
  land.onclick = () => order("land");

  const controller = find("span", "controller");
  const offer = onChange((/** @type {Record<string, string>} */ handovers) => {
    const buttons = Object.entries(handovers).map(([label, control]) =>
      button(label, () => order({ control })),
    );
    find("span", "control-actions").replaceChildren(...buttons);
  });

  return (/** @type {Robot | undefined} */ robot) => {
    const blocked = obstacleToOrders(server, robot) !== "";
    const status = robot?.status;
    resume.disabled = blocked || !(status?.stop || status?.taken_over || status?.recovering);
    home.disabled = blocked;
    land.disabled = blocked || !status?.airborne;
    land.hidden = !robot?.profile.flies;

    const isLinked = robot?.status && robot.online && !robot.problem && server.isAnswering;
    const [reading, handovers] = isLinked ? situation(robot) : [/** @type {Reading} */ (["", ""]), {}];
    show(controller, reading);
    offer(handovers);
  };
}
