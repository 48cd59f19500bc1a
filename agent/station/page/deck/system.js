// The robot's preset commands: start, stop, add, and watch their output.

import { button, isScrolledToEnd, make, onChange, row, setText, show, table } from "../dom.js";
import { Feed } from "../feed.js";
import { obstacleToOrders } from "../readings.js";
import { clipped, feedTable } from "./sheet.js";

/** @import { Station } from "../main.js" */
/** @import { Output, Process, Robot } from "../types.js" */

const LIST_EVERY_MS = 1000;
const OUTPUT_EVERY_MS = 500;
const MAX_OUTPUT_LINES = 2000;

/** @param {Station["server"]} server */
function outputPane(server) {
  const element = make("pre", { id: "output", tabIndex: 0 });
  /** @type {Feed<Output>} */
  const feed = new Feed(server, OUTPUT_EVERY_MS);
  /** @type {Output | null} */
  let taken = null;
  const begin = onChange((/** @type {string[]} */ [, name]) => {
    element.ariaLabel = `Output of ${name}`;
    element.replaceChildren();
    taken = null;
  });

  /**
   * @param {string} robot
   * @param {string} name
   */
  function update(robot, name) {
    begin([robot, name]);
    // Taken before the next question, which must carry the new cursor.
    if (feed.isAbout(robot, name) && feed.value && feed.value !== taken) {
      taken = feed.value;
      const wasAtEnd = isScrolledToEnd(element);
      element.append(...taken.lines.slice(-MAX_OUTPUT_LINES).map((line) => `${line}\n`));
      while (element.childNodes.length > MAX_OUTPUT_LINES) element.firstChild?.remove();
      if (wasAtEnd) element.scrollTop = element.scrollHeight;
    }
    feed.read(robot, { output: { name, after: taken?.next ?? 0 } }, name);
  }
  return { element, update };
}

/**
 * @param {Station} station
 * @param {HTMLElement} sheet
 */
export function startSystem({ server, chosen }, sheet) {
  /** @type {Feed<Process[]>} */
  const feed = new Feed(server, LIST_EVERY_MS);
  const { element, body } = table("Name", "Command", "State", "");
  const frame = feedTable(element, feed, "This robot has no preset commands.");
  const output = outputPane(server);
  const name = make("input", { className: "small", ariaLabel: "Name of the new command", placeholder: "Name", required: true });
  const command = make("input", { className: "small wide", ariaLabel: "Command line", placeholder: "Command line", required: true, spellcheck: false });
  const add = make("button", { className: "small" }, "Add");
  const remove = button("", () => send("", { remove_process: { name: watched } }));
  const note = make("span", { className: "note" });
  const error = make("p", { className: "error", role: "alert" });
  const form = make("form", { className: "foot" }, name, command, add, note, remove, error);
  sheet.append(make("div", { className: "split" }, frame.element, output.element), form);
  let watched = "";

  /**
   * @param {string} process
   * @param {unknown} order
   */
  async function send(process, order) {
    watched = process;
    const refusal = await server.order(chosen()?.id ?? "", order);
    setText(error, refusal);
    feed.renew();
    return !refusal;
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    const preset = { name: name.value.trim(), command: command.value };
    if (await send(preset.name, { add_process: preset })) form.reset();
  };

  /** @type {HTMLButtonElement[]} */
  let switches = [];
  const list = onChange((/** @type {string[][]} */ presets) => {
    switches = presets.map(([name], index) => button("", () =>
      send(name, { [feed.value?.[index].running ? "stop_process" : "start_process"]: { name } }),
    ));
    body.replaceChildren(...presets.map(([name, command], index) =>
      row(button(name, () => (watched = name), "small link"), clipped(command, "code"), "", switches[index]),
    ));
  });

  return (/** @type {Robot} */ robot) => {
    const processes = feed.read(robot.id, "processes") ?? [];
    const shown = processes.find((process) => process.name === watched) ?? processes.at(0);
    watched ||= shown?.name ?? "";
    const obstacle = obstacleToOrders(server, robot);
    list(processes.map((process) => [process.name, process.command]));
    processes.forEach((process, index) => {
      const verb = process.running ? "Stop" : "Start";
      setText(switches[index], verb);
      switches[index].ariaLabel = `${verb} ${process.name}`;
      switches[index].disabled = obstacle !== "";
      show(body.rows[index].cells[2], [process.state, process.running ? "good" : ""]);
      body.rows[index].ariaCurrent = String(process === shown);
    });
    frame.update();
    output.element.hidden = !shown;
    if (shown) output.update(robot.id, shown.name);

    const mayAdd = robot.profile.may_define_commands;
    name.hidden = command.hidden = add.hidden = !mayAdd;
    add.disabled = remove.disabled = obstacle !== "";
    remove.hidden = !mayAdd || shown?.name !== watched || shown.running;
    setText(remove, `Remove ${watched}`);
    setText(note, mayAdd ? obstacle : "This robot's configuration does not let a station add commands.");
    note.hidden = !note.textContent;
  };
}
