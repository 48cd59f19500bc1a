// Manual nudges. Keys count only while the pad has the focus, and anything that could hide a key's
// release is taken as one.

import { find, isTyping, make, onChange, show } from "./dom.js";
import { obstacleToOrders } from "./readings.js";

/** @import { Station } from "./main.js" */
/** @import { Robot } from "./types.js" */

const REPEAT_MS = 200;
const REFUSAL_SHOWN_MS = 6000;

/** By position on the keyboard, in the pad's order. */
const KEYS = [
  { codes: ["KeyQ"], label: "Turn left", axis: "turn", sign: 1 },
  { codes: ["KeyW", "ArrowUp"], label: "Forward", axis: "forward", sign: 1 },
  { codes: ["KeyE"], label: "Turn right", axis: "turn", sign: -1 },
  { codes: ["KeyR", "PageUp"], label: "Up", axis: "up", sign: 1 },
  { codes: ["KeyA", "ArrowLeft"], label: "Left", axis: "left", sign: 1 },
  { codes: ["KeyS", "ArrowDown"], label: "Back", axis: "forward", sign: -1 },
  { codes: ["KeyD", "ArrowRight"], label: "Right", axis: "left", sign: -1 },
  { codes: ["KeyF", "PageDown"], label: "Down", axis: "up", sign: -1 },
];

/** @typedef {(typeof KEYS)[number]} Key */

/**
 * A car cannot move sideways, so its left and right turn it.
 * @param {string} body
 */
function keysOf(body) {
  if (body === "uav") return KEYS;
  const level = KEYS.filter(({ axis }) => axis !== "up");
  if (body === "dog") return level;
  const [turnLeft, forward, turnRight, left, back, right] = level;
  return [
    { ...turnLeft, codes: [...turnLeft.codes, ...left.codes] },
    forward,
    { ...turnRight, codes: [...turnRight.codes, ...right.codes] },
    back,
  ];
}

/** @param {Station} station */
export function startNudge({ server, chosen }) {
  const pad = find("div", "pad");
  const note = find("span", "nudge-note");
  /** @type {Map<Key, HTMLButtonElement>} */
  let buttons = new Map();
  /** @type {Set<Key>} */
  const held = new Set();
  let target = "";
  let timer = 0;
  let refusal = { text: "", untilMs: 0 };

  function send() {
    /** @type {Record<string, number>} */
    const nudge = {};
    for (const { axis, sign } of held) nudge[axis] = (nudge[axis] ?? 0) + sign;
    clearTimeout(timer);
    if (held.size) timer = setTimeout(send, REPEAT_MS);
    void server.order(target, { nudge }).then((text) => {
      if (text) refusal = { text, untilMs: performance.now() + REFUSAL_SHOWN_MS };
    });
    server.changed();
  }

  /** @param {Key} key */
  function press(key) {
    const robot = chosen();
    if (!robot || obstacleToOrders(server, robot) || held.has(key)) return;
    if (robot.id !== target) releaseAll();
    target = robot.id;
    refusal.untilMs = 0;
    held.add(key);
    send();
  }

  /** @param {Key | undefined} key */
  function release(key) {
    if (key && held.delete(key)) send();
  }

  function releaseAll() {
    if (!held.size) return;
    held.clear();
    send();
  }

  const keyOf = (/** @type {string} */ code) => [...buttons.keys()].find(({ codes }) => codes.includes(code));
  pad.onkeydown = (event) => {
    // macOS reports no release of a key while Command is down.
    if (event.metaKey || event.ctrlKey || event.altKey) return releaseAll();
    const key = keyOf(event.code);
    if (key) event.preventDefault();
    // A key that is still down after a stop must be pressed afresh.
    if (key && !event.repeat) press(key);
  };
  pad.onkeyup = ({ code }) => release(keyOf(code));
  pad.onblur = releaseAll;
  pad.oncontextmenu = (event) => event.preventDefault();
  for (const type of ["blur", "pagehide", "visibilitychange", "leo-stop"]) {
    addEventListener(type, releaseAll);
  }
  addEventListener("keydown", (event) => event.key === "m" && !isTyping(event) && pad.focus());

  const layOut = onChange((/** @type {string} */ body) => {
    releaseAll();
    buttons = new Map(keysOf(body).map((key) => {
      const cap = make("b", {}, key.codes[0].slice(-1));
      const button = make("button", { type: "button", tabIndex: -1 }, cap, key.label);
      button.onmousedown = (event) => event.preventDefault();
      button.onpointerdown = (event) => {
        if (event.button !== 0) return;
        pad.focus();
        button.setPointerCapture(event.pointerId);
        press(key);
      };
      button.onlostpointercapture = () => release(key);
      return [key, button];
    }));
    pad.dataset.keys = String(buttons.size);
    pad.replaceChildren(...buttons.values());
  });

  return (/** @type {Robot | undefined} */ robot) => {
    const obstacle = obstacleToOrders(server, robot);
    layOut(robot?.profile.body ?? "uav");
    if (obstacle || robot?.id !== target) releaseAll();
    for (const [key, button] of buttons) {
      button.disabled = obstacle !== "";
      button.ariaPressed = String(held.has(key));
    }
    if (obstacle) show(note, [obstacle, ""]);
    else if (performance.now() < refusal.untilMs) show(note, [refusal.text, "bad"]);
    else if (document.activeElement === pad) show(note, ["Keys are live. Hold one to move.", "busy"]);
    else show(note, ["Hold a button, or press M for keys", ""]);
  };
}
