// The tool table: enable, rename, describe and add, then save.

import { button, make, setText, show, table } from "../dom.js";
import { Feed } from "../feed.js";
import { obstacleToOrders } from "../readings.js";
import { feedTable } from "./sheet.js";
import { newTool, toolEditor } from "./tool-row.js";

/** @import { Station } from "../main.js" */
/** @import { Reading } from "../readings.js" */
/** @import { Robot, ToolRow, ToolTable } from "../types.js" */

/**
 * A robot's table as it was read, and as it is being edited.
 * @typedef {{read: ToolTable, rows: ToolRow[], outcome: Reading}} Draft
 */

const FETCH_EVERY_MS = 5000;

/** @param {Draft | undefined} draft */
function isEdited(draft) {
  return draft !== undefined && JSON.stringify(draft.rows) !== JSON.stringify(draft.read.rows);
}

/**
 * @param {Station} station
 * @param {HTMLElement} sheet
 */
export function startTools({ server, chosen }, sheet) {
  /** @type {Feed<ToolTable>} */
  const feed = new Feed(server, FETCH_EVERY_MS);
  /** @type {Map<string, Draft>} Edits survive a look at another robot. */
  const drafts = new Map();
  /** @type {Draft | undefined} */
  let draft;
  let isSaving = false;

  const { element, body } = table("On", "Name", "Description", "Calls", "");
  const frame = feedTable(element, feed, "This robot has no tools.");
  const note = make("span", { className: "note", role: "status" });
  const save = make("button", { className: "small primary" }, "Save");
  const add = button("Add a tool", () => {
    draft?.rows.push(newTool(draft.read.functions));
    build();
    body.querySelector("tr:last-child")?.querySelectorAll("input")[1].focus();
  });
  const discard = button("Discard", () => {
    drafts.delete(chosen()?.id ?? "");
    feed.renew();
  });
  const problems = make("p", { className: "error" });
  const foot = make("div", { className: "foot" }, add, note, discard, save, problems);
  const form = make("form", { className: "sheet" }, frame.element, foot);
  sheet.append(form);

  function build() {
    const rows = draft?.rows ?? [];
    const choices = { functions: draft?.read.functions ?? [], mayDefine: chosen()?.profile.may_define_commands ?? false };
    body.replaceChildren(...rows.map((tool, index) =>
      toolEditor(tool, choices, () => (rows.splice(index, 1), build())),
    ));
  }

  form.oninput = () => draft && (draft.outcome = ["", ""]);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [robot, saved] = [chosen(), draft];
    if (!robot || !saved || isSaving) return;
    isSaving = true;
    const refusal = await server.order(robot.id, { save_tools: { revision: saved.read.revision, rows: saved.rows } });
    isSaving = false;
    saved.outcome = refusal ? [refusal, "bad"] : ["Saved. It holds from the next step.", "good"];
    if (refusal) return;
    // With no revision it cannot be edited until the robot's new table has come.
    saved.read = { ...saved.read, revision: "", rows: structuredClone(saved.rows) };
    feed.forget();
  };
  addEventListener("beforeunload", (event) => [...drafts.values()].some(isEdited) && event.preventDefault());

  return (/** @type {Robot} */ robot) => {
    const read = feed.read(robot.id, "tools");
    const kept = drafts.get(robot.id);
    const isTypedIn = kept?.read.revision && body.contains(document.activeElement);
    if (read && !isEdited(kept) && !isTypedIn && JSON.stringify(read) !== JSON.stringify(kept?.read)) {
      drafts.set(robot.id, { read, rows: structuredClone(read.rows), outcome: kept?.outcome ?? ["", ""] });
    }
    if (draft !== drafts.get(robot.id)) {
      draft = drafts.get(robot.id);
      build();
    }
    draft?.rows.forEach((tool, index) => {
      const original = draft?.read.rows.find(({ id }) => id === tool.id);
      body.rows[index].classList.toggle("off", !tool.enabled);
      body.rows[index].classList.toggle("changed", JSON.stringify(tool) !== JSON.stringify(original));
    });
    const obstacle = obstacleToOrders(server, robot);
    const edited = isEdited(draft);
    element.inert = add.disabled = isSaving || !draft?.read.revision;
    discard.disabled = !edited || isSaving;
    save.disabled = discard.disabled || obstacle !== "";
    show(note, draft?.outcome[0] ? draft.outcome : [obstacle || (edited ? "Not saved yet." : ""), ""]);
    setText(problems, read?.problems.join("\n") ?? "");
    frame.update(draft !== undefined);
  };
}
