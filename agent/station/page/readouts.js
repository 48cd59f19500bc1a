// The header: which robot, and its figures.

import { find, make, onChange, show } from "./dom.js";
import { UNKNOWN, battery, isStale, link, state, tenths } from "./readings.js";

/** @import { Station } from "./main.js" */
/** @import { Reading } from "./readings.js" */
/** @import { Robot } from "./types.js" */

/** @param {Station} station */
export function startReadouts({ server, choose }) {
  const picker = find("select", "robot");
  const badge = find("span", "simulated");
  picker.onchange = () => choose(picker.value);
  const list = onChange((/** @type {string[]} */ ids) => {
    const options = ids.map((id) => new Option(id, id));
    picker.replaceChildren(...(options.length ? options : [new Option("No robot", "")]));
    picker.disabled = !options.length;
  });

  /** @type {Record<string, (robot: Robot) => Reading>} */
  const figures = {
    state,
    mode: ({ status }) => (status?.mode ? [status.mode, ""] : UNKNOWN),
    battery,
    height: ({ status }) => (status?.pose ? [`${tenths(status.pose.z)} m`, ""] : UNKNOWN),
    speed: ({ status }) => (status ? [`${tenths(status.speed_m_s)} m/s`, ""] : UNKNOWN),
    link: (robot) => link(server, robot),
    model: ({ status }) => (status?.planner ? [status.planner, ""] : UNKNOWN),
  };
  const readouts = Object.entries(figures).map(([name, read]) => {
    const value = make("dd");
    const box = make("div", { className: name }, make("dt", {}, name), value);
    find("dl", "readouts").append(box);
    return { name, read, value, box };
  });

  return (/** @type {Robot | undefined} */ robot) => {
    list(server.fleet.robots.map(({ id }) => id));
    if (picker.value !== (robot?.id ?? "")) picker.value = robot?.id ?? "";
    document.title = robot ? `${robot.id} · leo station` : "leo station";
    badge.hidden = !robot?.profile.simulated;
    const stale = robot !== undefined && isStale(server, robot);
    for (const { name, read, value, box } of readouts) {
      const needsPose = name === "height" || name === "speed";
      const isOld = stale || (needsPose && robot?.status?.pose_is_fresh === false);
      show(value, robot ? read(robot) : UNKNOWN);
      box.classList.toggle("stale", isOld && name !== "link" && Boolean(robot?.status));
      box.hidden = name === "height" && robot?.profile.flies === false;
    }
  };
}
