// What is on the ROS 2 and MAVLink side, with its rate and age.

import { make, onChange, row, show, table } from "../dom.js";
import { Feed } from "../feed.js";
import { span, tenths } from "../readings.js";
import { feedTable } from "./sheet.js";

/** @import { Station } from "../main.js" */
/** @import { Reading } from "../readings.js" */
/** @import { Robot, Topic } from "../types.js" */

const FETCH_EVERY_MS = 1000;
const QUIET_AFTER_S = 3;

/**
 * @param {Topic} topic
 * @returns {Reading}
 */
function age({ age_s }) {
  if (age_s === null) return ["nothing yet", ""];
  return age_s > QUIET_AFTER_S ? [`${span(age_s)}, quiet`, "warn"] : [`${age_s.toFixed(2)} s`, ""];
}

/**
 * @param {Station} station
 * @param {HTMLElement} sheet
 */
export function startTopics({ server }, sheet) {
  /** @type {Feed<Topic[]>} */
  const feed = new Feed(server, FETCH_EVERY_MS);
  const { element, body } = table("Side", "Topic", "Type", "Rate", "Age");
  const frame = feedTable(element, feed, "Nothing has been heard on ROS 2 or MAVLink.");
  sheet.append(frame.element);
  const list = onChange((/** @type {string[][]} */ topics) => {
    body.replaceChildren(...topics.map(([side, name, kind]) => row(side, make("code", {}, name), kind, "", "")));
  });

  return (/** @type {Robot} */ robot) => {
    const topics = feed.read(robot.id, "topics") ?? [];
    list(topics.map(({ side, name, kind }) => [side, name, kind]));
    topics.forEach((topic, index) => {
      const { cells } = body.rows[index];
      show(cells[3], [topic.rate_hz === null ? "–" : `${tenths(topic.rate_hz)} Hz`, ""]);
      show(cells[4], age(topic));
    });
    frame.update();
  };
}
