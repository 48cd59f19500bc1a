// Puts the page together. Each part is a function that brings its panel up to date.

import { startAlerts } from "./alerts.js";
import { startCamera } from "./camera.js";
import { startChat } from "./chat/panel.js";
import { startDeck } from "./deck/tabs.js";
import { startMap } from "./map/panel.js";
import { startNudge } from "./nudge.js";
import { startOrders } from "./orders.js";
import { startReadouts } from "./readouts.js";
import { Server } from "./server.js";
import { startStop } from "./stop.js";
import { startTheme } from "./theme.js";
import { takeToken } from "./token.js";

/** @import { Robot } from "./types.js" */

/**
 * @typedef {object} Station
 * @property {Server} server
 * @property {() => Robot | undefined} chosen
 * @property {(id: string) => void} choose
 * @property {(order: unknown) => Promise<void>} order To the chosen robot. A refusal becomes the alert.
 * @property {() => string} refusal
 */

/** Ages are shown, so the page is redrawn even when nothing arrives. */
const TICK_MS = 250;
const REFUSAL_SHOWN_MS = 10_000;

let isScheduled = false;
let hasChosen = false;
let refusal = { text: "", untilMs: 0 };
const server = new Server(takeToken(), redraw);

/** @type {Station} */
const station = {
  server,
  // The page never changes robots by itself: the next key press may be meant for this one.
  chosen: () => server.fleet.robots.find(({ id }) => id === sessionStorage.getItem("robot")),
  choose(id) {
    sessionStorage.setItem("robot", id);
    refusal.untilMs = 0;
    redraw();
  },
  async order(order) {
    const text = await server.order(station.chosen()?.id ?? "", order);
    refusal = { text, untilMs: performance.now() + REFUSAL_SHOWN_MS };
  },
  refusal: () => (performance.now() < refusal.untilMs ? refusal.text : ""),
};

const parts = [
  startStop, startAlerts, startReadouts, startOrders, startNudge,
  startChat, startMap, startCamera, startDeck,
].map((start) => start(station));

/** A hidden tab gets no animation frames, and so asks the robot for nothing. */
function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    const { robots } = server.fleet;
    if (!hasChosen && robots.length) {
      hasChosen = true;
      station.choose((station.chosen() ?? robots.find(({ online }) => online) ?? robots[0]).id);
    }
    for (const update of parts) {
      try {
        update(station.chosen());
      } catch (error) {
        // One panel's fault must not freeze the others on old figures.
        reportError(error);
      }
    }
  });
}

startTheme(redraw);
addEventListener("resize", redraw);
setInterval(redraw, TICK_MS);
