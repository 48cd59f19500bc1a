// Stop and Stop all. They are never disabled, and always say what became of them.

import { find, show } from "./dom.js";
import { stop } from "./readings.js";

/** @import { Station } from "./main.js" */
/** @import { Robot } from "./types.js" */

/** @param {Station} station */
export function startStop({ server, chosen }) {
  const outcome = find("p", "stop-state");
  /** The last stop. The fleet tells of it once the server's clock has passed `takenMs`. */
  let latest = { robot: /** @type {string | null} */ (null), failed: false, takenMs: -1 };

  /** @param {string | null} robot Null for all of them. */
  async function send(robot) {
    const attempt = { robot, failed: false, takenMs: Infinity };
    latest = attempt;
    dispatchEvent(new Event("leo-stop"));
    server.changed();
    try {
      attempt.takenMs = await server.ask(robot ?? "", robot === null ? "stop_all" : "stop");
    } catch {
      attempt.failed = true;
    }
    server.changed();
  }
  const stopChosen = () => send(chosen()?.id ?? "");

  // On the way down, so that a finger that slides off still counts. A key makes only the click.
  find("button", "stop").onpointerdown = stopChosen;
  find("button", "stop").onclick = ({ detail }) => detail === 0 && stopChosen();
  find("button", "stop-all").onclick = () => send(null);
  addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && stopChosen(), true);

  return (/** @type {Robot | undefined} */ robot) => {
    const isAboutAnother = latest.robot !== null && latest.robot !== (robot?.id ?? "");
    if (isAboutAnother || server.fleet.clock_ms > latest.takenMs) {
      show(outcome, robot ? stop(server, robot) : ["", ""]);
    } else if (latest.failed) {
      show(outcome, ["Stop NOT sent", "bad"]);
    } else {
      show(outcome, server.isAnswering ? ["Stop sent", "warn"] : ["Stop NOT confirmed", "bad"]);
    }
  };
}
