// Every robot on the link, one to a row.

import { button, make, onChange, row, show, table } from "../dom.js";
import { battery, isStale, link, state, stop } from "../readings.js";
import { clipped } from "./sheet.js";

/** @import { Station } from "../main.js" */
/** @import { Reading } from "../readings.js" */
/** @import { Robot } from "../types.js" */

/**
 * @param {Station} station
 * @param {HTMLElement} sheet
 */
export function startFleet({ server, choose, chosen }, sheet) {
  const { element, body } = table("Robot", "Kind", "State", "Battery", "Link", "Control", "Task", "Stop");
  sheet.append(make("div", { className: "scroll" }, element));

  /** @type {[() => HTMLElement, (robot: Robot) => Reading][]} */
  const columns = [
    [() => make("span"), ({ profile }) => [profile.body + (profile.simulated ? " (sim)" : ""), ""]],
    [() => make("span", { className: "live" }), state],
    [() => make("span", { className: "live" }), battery],
    [() => make("span"), (robot) => link(server, robot)],
    [() => make("span", { className: "live" }), ({ control }) => [control.is_mine ? "You" : (control.holder ?? "–"), ""]],
    [() => clipped("", "live"), ({ status, problem }) => (problem ? [problem, "bad"] : [status?.task ?? "", ""])],
    [() => make("span"), (robot) => stop(server, robot)],
  ];
  /** @type {HTMLElement[][]} */
  let cells = [];
  const list = onChange((/** @type {string[]} */ ids) => {
    cells = ids.map(() => columns.map(([build]) => build()));
    body.replaceChildren(...ids.map((id, index) =>
      row(button(id, () => choose(id), "small link"), ...cells[index]),
    ));
  });

  return () => {
    const { robots } = server.fleet;
    list(robots.map(({ id }) => id));
    robots.forEach((robot, index) => {
      columns.forEach(([, read], column) => show(cells[index][column], read(robot)));
      body.rows[index].ariaCurrent = String(robot.id === chosen()?.id);
      body.rows[index].classList.toggle("stale", robot.status !== null && isStale(server, robot));
    });
  };
}
