// The chat: fetches events, and sends what the operator types or answers.

import { button, find, isTyping, onChange, setText } from "../dom.js";
import { obstacleToOrders } from "../readings.js";
import { Conversation } from "./conversation.js";
import { startLog } from "./log.js";

/** @import { Station } from "../main.js" */
/** @import { Robot } from "../types.js" */

/** While more entries than this are still to be fetched, none is drawn. */
const CATCHING_UP_ENTRIES = 2000;

/**
 * The questions in the robot's config, or else a few first orders.
 * @param {Robot} robot
 */
function suggestions({ profile: { preset_questions, flies } }) {
  if (preset_questions.length) return preset_questions;
  const moves = flies ? ["Take off", "Fly forward 2 m"] : ["Move forward 1 m", "Turn left 90 degrees"];
  return ["Where are you now?", ...moves];
}

/** @param {Station} station */
export function startChat({ server, chosen }) {
  const message = find("textarea", "message");
  const error = find("p", "chat-error");
  const approve = find("button", "approve");
  const reject = find("button", "reject");
  const presets = find("div", "presets");
  const log = startLog(server.changed);
  let conversation = new Conversation();
  let robotId = "";
  let isFetching = false;
  let unacknowledged = 0;
  /** @type {number | undefined} The question on screen. */
  let questionId;

  /** @param {unknown} order */
  async function send(order) {
    log.follow();
    setText(error, "");
    unacknowledged++;
    const refusal = await server.order(chosen()?.id ?? "", order);
    unacknowledged--;
    if (refusal) setText(error, refusal);
    return !refusal;
  }

  /** @param {Robot} robot */
  async function fetchEntries(robot) {
    const into = conversation;
    isFetching = true;
    into.take(await server.ask(robot.id, { entries: { after: into.seq } }).catch(() => []));
    isFetching = false;
    server.changed();
  }

  const form = find("form", "compose");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = message.value.trim();
    // Emptied at once, as the next thing typed may be "stop".
    message.value = "";
    if (text && !(await send({ say: { text } }))) message.value ||= text;
  };
  message.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || isTyping(event)) return;
    event.preventDefault();
    message.focus();
  });
  approve.onclick = () => send({ answer: { question: questionId, text: "yes" } });
  reject.onclick = () => send({ answer: { question: questionId, text: "no" } });

  // A suggestion only fills the box: a stray tap must not start a mission.
  const suggest = onChange((/** @type {string[]} */ questions) => {
    presets.replaceChildren(...questions.map((question) => {
      const chip = button(question, () => {
        message.value = question;
        message.focus();
      });
      return Object.assign(chip, { title: question });
    }));
  });

  /**
   * @param {Robot | undefined} robot
   * @param {boolean} isBlocked
   */
  function showQuestion(robot, isBlocked) {
    const asked = robot?.status?.question;
    // The status holds only the start of a question, and a plan is approved whole.
    if (!asked) questionId = undefined;
    else if (asked.id !== questionId) {
      questionId = conversation.seq >= robot.last_seq ? asked.id : undefined;
    }
    find("div", "question").hidden = questionId === undefined;
    find("div", "verdict").hidden = !asked?.is_plan;
    setText(find("h3", "question-title"), asked?.is_plan ? "Approve this plan?" : "The robot asks");
    setText(find("p", "question-text"), conversation.lastQuestion);
    approve.disabled = reject.disabled = isBlocked || unacknowledged > 0;
  }

  return (/** @type {Robot | undefined} */ robot) => {
    if (robot && robot.id !== robotId) {
      [robotId, conversation, questionId] = [robot.id, new Conversation(), undefined];
      setText(error, "");
    }
    const missing = (robot?.last_seq ?? 0) - conversation.seq;
    if (robot && missing > 0 && !isFetching && server.isAnswering) void fetchEntries(robot);
    const isCatchingUp = missing > CATCHING_UP_ENTRIES;

    const obstacle = obstacleToOrders(server, robot);
    const status = robot?.status;
    showQuestion(robot, obstacle !== "");
    suggest(robot ? suggestions(robot) : []);
    presets.hidden = obstacle !== "" || Boolean(status?.task);
    if (obstacle) message.placeholder = obstacle;
    else if (status?.question) message.placeholder = "Type your answer";
    else message.placeholder = status?.task ? "Type to interrupt the task" : `Give ${robot?.id} a task`;

    const progress = isCatchingUp ? `Loading ${missing} events…` : "";
    setText(find("span", "chat-note"), unacknowledged ? "Sending…" : progress);
    setText(find("p", "chat-empty"), robot?.last_seq === 0 ? "Nothing has been said yet." : "");
    find("div", "log").hidden = isCatchingUp;
    if (!isCatchingUp) log.update(conversation);
  };
}
