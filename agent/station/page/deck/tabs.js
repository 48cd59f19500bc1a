// The tabs under the map. Only the open one is updated, so only it asks the robot for anything.

import { find, isOnScreen, isPressed, make } from "../dom.js";
import { startFleet } from "./fleet.js";
import { startMissions } from "./missions.js";
import { startSystem } from "./system.js";
import { startTools } from "./tools.js";
import { startTopics } from "./topics.js";

/** @import { Station } from "../main.js" */
/** @import { Robot } from "../types.js" */

const SHEETS = {
  Fleet: startFleet,
  Tools: startTools,
  System: startSystem,
  Topics: startTopics,
  Missions: startMissions,
};

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** @param {Station} station */
export function startDeck(station) {
  const tabs = Object.entries(SHEETS).map(([label, start], index) => {
    const id = label.toLowerCase();
    const sheet = make("div", { id, className: "sheet", role: "tabpanel", ariaLabel: label });
    const tab = make("button", { type: "button", role: "tab", onclick: () => open(index) }, label);
    tab.setAttribute("aria-controls", id);
    tab.onkeydown = ({ key }) => {
      if (key in STEPS) open((index + STEPS[key] + tabs.length) % tabs.length).focus();
    };
    find("div", "tabs").append(tab);
    find("div", "sheets").append(sheet);
    return { tab, sheet, update: start(station, sheet) };
  });

  /** @param {number} index */
  function open(index) {
    sessionStorage.setItem("tab", String(index));
    tabs.forEach(({ tab, sheet }, each) => {
      tab.ariaSelected = String(each === index);
      tab.tabIndex = each === index ? 0 : -1;
      sheet.hidden = each !== index;
    });
    station.server.changed();
    return tabs[index].tab;
  }
  open(Number(sessionStorage.getItem("tab")));

  const grow = find("button", "grow");
  grow.onclick = () => {
    grow.ariaPressed = String(document.body.classList.toggle("grown", !isPressed(grow)));
    station.server.changed();
  };

  return (/** @type {Robot | undefined} */ chosen) => {
    const robot = chosen ?? station.server.fleet.robots.at(0);
    // Once the chosen robot has gone, only the fleet has anything to show.
    if (robot !== chosen && tabs[0].sheet.hidden) open(0);
    if (robot) tabs.find(({ sheet }) => isOnScreen(sheet))?.update(robot);
  };
}
