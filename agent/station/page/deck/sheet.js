// What the sheets that show a feed have in common.

import { make, setText } from "../dom.js";
import { span } from "../readings.js";

/** @import { Feed } from "../feed.js" */

/**
 * A scrolling table, with a line above it for when it is empty, missing or old.
 * @param {HTMLTableElement} table
 * @param {Feed<unknown>} feed
 * @param {string} whenEmpty
 */
export function feedTable(table, feed, whenEmpty) {
  const remark = make("p", { className: "empty" });
  const update = (hasRows = feed.value !== null) => {
    const isEmpty = !hasRows || !table.tBodies[0].rows.length;
    table.hidden = isEmpty;
    table.classList.toggle("stale", feed.isStale);
    if (feed.isStale) setText(remark, `This is ${span(feed.ageS)} old. ${feed.error}`);
    else if (!hasRows) setText(remark, feed.error || "Asking the robot…");
    else setText(remark, feed.error || (isEmpty ? whenEmpty : ""));
  };
  return { element: make("div", { className: "scroll" }, remark, table), update };
}

/**
 * Text that gives way when its column is narrow.
 * @param {string} text
 */
export function clipped(text, className = "") {
  return make("span", { className: `clip ${className}`, title: text }, text);
}
