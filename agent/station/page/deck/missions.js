// Past missions and their reports. A report is HTML from a robot, so it is shown in a sandbox.

import { button, make, onChange, row, setText, show, table } from "../dom.js";
import { Feed } from "../feed.js";
import { clipped, feedTable } from "./sheet.js";

/** @import { Station } from "../main.js" */
/** @import { Reading } from "../readings.js" */
/** @import { Mission, Robot } from "../types.js" */

const FETCH_EVERY_MS = 15_000;

/**
 * @param {Mission} mission
 * @returns {Reading}
 */
function result({ live, tasks, failsafes }) {
  if (failsafes.length) return [`failsafe: ${failsafes.join(", ")}`, "bad"];
  if (live) return ["running", "busy"];
  const last = tasks.at(-1)?.outcome ?? "–";
  return [last, last === "failed" ? "bad" : ""];
}

/**
 * @param {Station} station
 * @param {HTMLElement} sheet
 */
export function startMissions({ server }, sheet) {
  /** @type {Feed<Mission[]>} */
  const feed = new Feed(server, FETCH_EVERY_MS);
  const { element, body } = table("Report", "Length", "Tasks", "Result");
  const frame = feedTable(element, feed, "The robot's journal holds no missions.");
  const remark = make("p", { className: "empty" });
  const split = make("div", { className: "split" }, frame.element);
  sheet.append(split);
  let opened = { robot: "", number: NaN };

  /**
   * @param {string} robot
   * @param {number} number
   */
  async function open(robot, number) {
    const wanted = (opened = { robot, number });
    const replace = (/** @type {Element} */ pane) => {
      split.children[1]?.remove();
      split.append(pane);
    };
    setText(remark, "Fetching the report…");
    replace(remark);
    const path = await server.ask(robot, { report: number }).catch((error) => error);
    if (opened !== wanted) return;
    if (path instanceof Error) return setText(remark, path.message);
    const report = make("iframe", { title: `Report of mission ${number}`, tabIndex: -1 });
    report.setAttribute("sandbox", "");
    report.src = path;
    const link = make("a", { href: path, target: "_blank", rel: "noreferrer" }, "Open in its own tab");
    replace(make("div", { className: "sheet report" }, report, make("div", { className: "foot" }, link)));
  }

  // Keys pressed inside a frame never reach this page, and Esc must always stop the robot.
  addEventListener("blur", () => setTimeout(() => {
    if (document.activeElement instanceof HTMLIFrameElement) document.activeElement.blur();
  }));

  const list = onChange((/** @type {[string, Mission[]]} */ [robot, missions]) => {
    body.replaceChildren(...missions.map((mission) => {
      const { number, simulated, duration, tasks } = mission;
      const link = button(`Mission ${number}${simulated ? " (sim)" : ""}`, () => open(robot, number), "small link");
      const line = row(link, duration, clipped(tasks.map(({ text }) => text).join(" · ")), "");
      show(line.cells[3], result(mission));
      return line;
    }));
  });

  return (/** @type {Robot} */ robot) => {
    const missions = (feed.read(robot.id, "missions") ?? []).toSorted((a, b) => b.number - a.number);
    list([robot.id, missions]);
    missions.forEach(({ number }, index) => (body.rows[index].ariaCurrent = String(number === opened.number)));
    if (opened.robot !== robot.id) {
      opened = { robot: robot.id, number: NaN };
      split.children[1]?.remove();
    }
    frame.update();
  };
}
