// One robot's events, as the lines of the chat.

import { tenths } from "../readings.js";

/** @import { Entry, RobotEvent } from "../types.js" */
/** @typedef {{look: string, label: string, text: string, t: number, by?: string}} Line */

const MAX_LINES = 200_000;
const MAX_LINE_CHARACTERS = 20_000;
/** These can come while the model is writing. */
const ASIDES = ["status", "safety", "thought"];

/**
 * Reads like the direct call that an operator would type.
 * @param {RobotEvent} event
 */
function callText({ tool, args }) {
  if (typeof args !== "object") return `${tool} ${JSON.stringify(args)}`;
  const pairs = Object.entries(args ?? {}).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [tool, ...pairs].join(" ");
}

/** @param {RobotEvent} event */
function endText({ reason, seconds = 0, steps, tokens, distance_m = 0 }) {
  const figures = [`${tenths(seconds)} s`, `${steps} step${steps === 1 ? "" : "s"}`, `${tokens} tokens`, `${tenths(distance_m)} m`]
    .map((figure) => figure.replace(" ", "\u00a0"))
    .join(" · ");
  return reason ? `${reason}\n${figures}` : figures;
}

/**
 * @param {RobotEvent} event
 * @returns {[look: string, label: string, text: string]}
 */
function wording(event) {
  const { type, text = "" } = event;
  switch (type) {
    case "action":
      return [type, type, callText(event)];
    case "observation":
      return event.ok ? [type, "observed", text] : ["failed", "failed", `${event.tool}: ${text}`];
    case "safety":
      return [type, type, event.failsafe ? `${text} [failsafe: ${event.failsafe}]` : text];
    case "planner":
      return ["status", "model", `${event.name}: ${event.reason}`];
    case "end":
      return [event.outcome === "failed" ? "end failed" : type, event.outcome ?? type, endText(event)];
    case "task": case "operator": case "thought": case "question": case "answer": case "status":
      return [type, type, text];
    default:
      return ["status", type, text || JSON.stringify(event)];
  }
}

/** @param {string} text */
function bounded(text) {
  const extra = text.length - MAX_LINE_CHARACTERS;
  return extra > 0 ? `${text.slice(0, MAX_LINE_CHARACTERS)}… (${extra} more characters in the journal)` : text;
}

export class Conversation {
  /** @type {Line[]} */
  lines = [];
  /** How many lines have been dropped from the front. */
  dropped = 0;
  /** @type {Line | null} What the model is writing. */
  draft = null;
  /** The last entry taken. */
  seq = 0;
  lastQuestion = "";

  get end() {
    return this.dropped + this.lines.length;
  }

  /** @param {Entry[]} entries */
  take(entries) {
    for (const { seq, event } of entries.filter((entry) => entry.seq > this.seq)) {
      this.seq = seq;
      if (event.type === "question") this.lastQuestion = event.text ?? "";
      if (event.type === "delta") this.#write(event);
      else this.#add(event);
    }
    this.dropped += this.lines.splice(0, this.lines.length - MAX_LINES).length;
  }

  /** @param {RobotEvent} delta */
  #write({ t, text = "" }) {
    this.draft ??= { look: "thought writing", label: "thought", text: "", t };
    if (this.draft.text.length < MAX_LINE_CHARACTERS) this.draft.text += text;
  }

  /** @param {RobotEvent} event */
  #add(event) {
    const [look, label, text] = wording(event);
    const written = this.draft?.text.trim() ?? "";
    if (event.type === "answer" || (event.type === "thought" && text.trim().startsWith(written))) {
      this.draft = null;
    } else if (this.draft && !ASIDES.includes(event.type)) {
      if (written) this.lines.push({ ...this.draft, look: "thought", text: `${written}…` });
      this.draft = null;
    }
    this.lines.push({ look, label, text: bounded(text.trim()), t: event.t, by: event.by });
  }
}
