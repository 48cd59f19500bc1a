// The one line under the header: the most urgent thing that the operator should know.

import { find, show } from "./dom.js";
import { isStale, stop } from "./readings.js";

/** @import { Station } from "./main.js" */
/** @import { Reading } from "./readings.js" */
/** @import { Robot } from "./types.js" */

const MAX_NAMES = 4;
const LAST_RESORT = "Use the remote control or the emergency stop.";

/** @param {Robot[]} robots */
function names(robots) {
  const more = robots.length > MAX_NAMES ? ` and ${robots.length - MAX_NAMES} more` : "";
  return robots.slice(0, MAX_NAMES).map(({ id }) => id).join(", ") + more;
}

/**
 * @param {Station} station
 * @param {Robot | undefined} robot
 * @returns {Reading}
 */
function mostUrgent({ server, refusal }, robot) {
  const { robots, troubles } = server.fleet;
  if (!server.tried) return ["Connecting…", ""];
  if (!server.isAnswering) {
    return ["This page has lost leo. If leo was restarted, open the new address that it printed.", "bad"];
  }
  if (!robot && robots.length) return ["That robot has gone. Choose another.", "warn"];
  if (!robot) return [troubles.join(" ") || "Waiting for a robot…", "warn"];
  if (stop(server, robot)[1] === "bad") {
    const cause = robot.problem ?? (robot.status?.recovering ? "A failsafe outranks the stop." : "");
    return [`${robot.id} may still be moving. ${LAST_RESORT} ${cause}`, "bad"];
  }
  if (robot.problem) return [robot.problem, "bad"];
  if (refusal()) return [refusal(), "warn"];
  if (robot.has_exited) return [`leo has exited on ${robot.id}. What you see is old.`, "warn"];
  if (!robot.online) return [`The link to ${robot.id} is lost. What you see is old.`, "bad"];
  const { status } = robot;
  if (!status) return [`Waiting for ${robot.id} to report…`, ""];
  if (isStale(server, robot)) return [`${robot.id} is silent. What you see is old.`, "warn"];
  if (status.taken_over) return ["The pilot has the robot. Resume hands it back to leo.", "warn"];
  if (status.recovering) return ["A failsafe has the robot.", "bad"];
  if (!status.pose_is_fresh) return ["The robot has no current position.", "warn"];

  const unstopped = robots.filter((each) => stop(server, each)[1] === "bad");
  if (unstopped.length) return [`Stop NOT confirmed: ${names(unstopped)}. ${LAST_RESORT}`, "bad"];
  const others = robots.filter((each) => each !== robot && !isStale(server, each));
  const recovering = others.filter((each) => each.status?.recovering);
  if (recovering.length) return [`Failsafe: ${names(recovering)}.`, "bad"];
  const asking = others.filter((each) => each.status?.question);
  if (asking.length) return [`Waiting for an answer: ${names(asking)}.`, "warn"];

  const dryRun = robot.profile.dry_run ? "Dry run: nothing is sent to the robot. " : "";
  if (status.stop) return [`${dryRun}It holds until you resume or give a new order.`, ""];
  return [dryRun + (status.task === null ? "No task." : `Task: ${status.task}`), ""];
}

/** @param {Station} station */
export function startAlerts(station) {
  const line = find("p", "alert");
  return (/** @type {Robot | undefined} */ robot) => show(line, mostUrgent(station, robot));
}
