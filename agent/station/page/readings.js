// A robot's state in words, as the header and the fleet list both show it.

/** @import { Tone } from "./dom.js" */
/** @import { Server } from "./server.js" */
/** @import { Robot } from "./types.js" */
/** @typedef {[string, Tone]} Reading */

const STALE_AFTER_S = 2;
const LOW_BATTERY_PERCENT = 30;
const CRITICAL_BATTERY_PERCENT = 15;

/** @type {Reading} */
export const UNKNOWN = ["–", ""];

/**
 * @param {Server} server
 * @param {Robot} robot
 */
export function isStale(server, robot) {
  return !robot.online || !server.isAnswering || server.ageS(robot) > STALE_AFTER_S;
}

/**
 * Why this station can give the robot no order but a stop, or "" if it can.
 * @param {Server} server
 * @param {Robot | undefined} robot
 */
export function obstacleToOrders(server, robot) {
  if (!robot) return "No robot";
  if (robot.problem || !robot.online || !server.isAnswering) return "No link";
  if (robot.watch_only) return "Watching only";
  const { holder, is_mine } = robot.control;
  return holder !== null && !is_mine ? `${holder} has control` : "";
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/**
 * One decimal, and never "-0.0".
 * @param {number} value
 */
export function tenths(value) {
  return (Math.round(value * 10) / 10 + 0).toFixed(1);
}

/**
 * @param {Robot} robot
 * @returns {Reading}
 */
export function state({ status, profile }) {
  if (!status) return UNKNOWN;
  if (status.taken_over) return ["Pilot has it", "warn"];
  if (status.recovering) return ["Failsafe", "bad"];
  if (status.question) return ["Asking", "warn"];
  if (status.stop === "unconfirmed") return ["Not halted", "bad"];
  if (status.stop) return [status.stop === "confirmed" ? "Stopped" : "Stopping", "warn"];
  if (status.task !== null) return ["On task", "busy"];
  if (!profile.flies) return [status.speed_m_s > 0.05 ? "Moving" : "Idle", ""];
  if (status.airborne) return ["Airborne", ""];
  return status.armed ? ["Armed", "warn"] : ["Landed", ""];
}

/**
 * @param {Robot} robot
 * @returns {Reading}
 */
export function battery({ status }) {
  const percent = status?.battery_percent ?? null;
  if (percent === null) return UNKNOWN;
  if (percent > LOW_BATTERY_PERCENT) return [`${Math.round(percent)}%`, ""];
  return [`${Math.round(percent)}% low`, percent > CRITICAL_BATTERY_PERCENT ? "warn" : "bad"];
}

/**
 * @param {Server} server
 * @param {Robot} robot
 * @returns {Reading}
 */
export function link(server, robot) {
  if (robot.problem) return ["Refused", "bad"];
  if (robot.has_exited) return ["Exited", "warn"];
  if (robot.age_s === null) return ["Joining", "warn"];
  if (!robot.online || !server.isAnswering) return [`Lost ${span(server.ageS(robot))}`, "bad"];
  if (isStale(server, robot)) return [`Silent ${span(server.ageS(robot))}`, "warn"];
  return [robot.round_trip_ms === null ? "Up" : `${Math.ceil(robot.round_trip_ms)} ms`, "good"];
}

/** @type {Record<string, Reading>} */
const STOPS = {
  sent: ["Stop sent", "warn"],
  acknowledged: ["Stop acknowledged", "warn"],
  stopping: ["Stop acknowledged", "warn"],
  confirmed: ["Stop confirmed", "good"],
  unconfirmed: ["Stop NOT confirmed", "bad"],
  not_delivered: ["Stop NOT delivered", "bad"],
};

/**
 * This station's own stop, or else anyone's. Good news that is old may no longer be true.
 * @param {Server} server
 * @param {Robot} robot
 * @returns {Reading}
 */
export function stop(server, robot) {
  const outcome = robot.stop ?? robot.status?.stop ?? "";
  if (outcome === "confirmed" && isStale(server, robot)) return ["Stop was confirmed", ""];
  return STOPS[outcome] ?? ["", ""];
}
