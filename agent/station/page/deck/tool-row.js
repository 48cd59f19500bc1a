// One row of the tool table.

import { button, make, row } from "../dom.js";

/** @import { ToolRow } from "../types.js" */
/** @typedef {{functions: string[], mayDefine: boolean}} Choices */

/** Definitions to start from. Only a skill runs nothing new on the robot. */
const SKILL = "A skill…";
/** @type {Record<string, string>} */
const TEMPLATES = {
  [SKILL]: 'parameters = { seconds = "number" }\nsteps = [{ tool = "wait", args = { seconds = "{seconds}" } }]',
  "A program…": 'parameters = { a = "number", b = "number" }\nprogram = ["python3", "add.py"]\nread_only = false',
  "An HTTP request…": 'parameters = { room = "string" }\nhttp = { method = "POST", url = "http://127.0.0.1:8080/lights/{room}" }',
  "A Zenoh query…": 'parameters = { door = "string" }\nzenoh = { connect = "tcp/127.0.0.1:7447", key = "site/doors/{door}" }',
  "A ROS 2 topic…": 'parameters = { data = "boolean" }\nros = { topic = "/lamp", type = "std_msgs/msg/Bool" }',
  "An MCP server…": 'mcp = { program = ["python3", "server.py"] }',
};

/**
 * @param {string[]} functions
 * @returns {ToolRow}
 */
export function newTool(functions) {
  const blank = { id: null, name: "", description: "", kind: "", note: "", definition: null };
  return { ...blank, enabled: true, removable: true, function: functions[0] ?? "" };
}

/**
 * Lets a new row choose what it calls, and define it if it is new.
 * @param {ToolRow} tool
 * @param {Choices} choices
 */
function bindingEditor(tool, { functions, mayDefine }) {
  const group = (/** @type {string} */ label, /** @type {string[]} */ names) =>
    make("optgroup", { label }, ...names.map((name) => new Option(name, name)));
  const picker = make("select", { className: "small", ariaLabel: "What the new tool calls" },
    group("An existing function", functions),
    group("Something new", mayDefine ? Object.keys(TEMPLATES) : [SKILL]),
  );
  picker.value = tool.kind || tool.function;
  const definition = make("textarea", { className: "code", ariaLabel: "Definition, in TOML", rows: 3, spellcheck: false });
  const display = () => Object.assign(definition, { value: tool.definition ?? "", hidden: tool.definition === null });
  picker.oninput = () => {
    const isNew = Object.hasOwn(TEMPLATES, picker.value);
    tool.kind = isNew ? picker.value : "";
    tool.function = isNew ? "" : picker.value;
    tool.definition = isNew ? TEMPLATES[picker.value] : null;
    display();
    picker.closest("tr")?.scrollIntoView({ block: "nearest" });
  };
  definition.oninput = () => (tool.definition = definition.value);
  return [picker, display()];
}

/** @param {ToolRow} tool */
function binding(tool) {
  const remarks = [tool.function && tool.kind !== "built-in" ? tool.kind : "", tool.note].filter(Boolean);
  return make("div", {}, make("code", {}, tool.function || tool.kind), make("small", {}, remarks.join(", ")));
}

/**
 * @param {ToolRow} tool Edited in place.
 * @param {Choices} choices
 * @param {() => void} remove
 */
export function toolEditor(tool, choices, remove) {
  const of = tool.id === null ? "the new tool" : tool.name;
  const enabled = make("input", { type: "checkbox", checked: tool.enabled, ariaLabel: `Enable ${of}` });
  const name = make("input", { value: tool.name, ariaLabel: `Name of ${of}`, placeholder: "name", required: true, spellcheck: false });
  const description = make("textarea", {
    value: tool.description, ariaLabel: `Description of ${of}`, placeholder: "What the model is told about it", rows: 2,
  });
  enabled.oninput = () => (tool.enabled = enabled.checked);
  name.oninput = () => (tool.name = name.value.trim());
  description.oninput = () => (tool.description = description.value);
  const [calls, ...definition] = tool.id === null ? bindingEditor(tool, choices) : [binding(tool)];
  return row(enabled, name, make("div", {}, description, ...definition), calls, tool.removable ? button("Remove", remove) : "");
}
