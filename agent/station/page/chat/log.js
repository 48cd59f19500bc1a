// Shows a window of a conversation's lines, so that a long history costs no more than a short one.

import { button, find, isScrolledToEnd, make, setText } from "../dom.js";

/** @import { Conversation, Line } from "./conversation.js" */

const PAGE_LINES = 250;
const MAX_SHOWN_LINES = 1500;
/** A list of everything in sight would push the conversation off the screen. */
const FOLDED_CHARACTERS = 130;

/** @param {number} t */
function clock(t) {
  const parts = t < 3600 ? [t / 60, t % 60] : [t / 3600, (t / 60) % 60, t % 60];
  return parts.map((part, index) => String(Math.floor(part)).padStart(index ? 2 : 1, "0")).join(":");
}

/** @param {Line} line */
function element({ look, label, text, t, by }) {
  const isFolded = look === "observation" && text.length > FOLDED_CHARACTERS * 1.5;
  const words = make("bdi", { className: "text" }, isFolded ? `${text.slice(0, FOLDED_CHARACTERS)}… ` : text);
  const time = make("span", { className: "time", title: "On the robot's clock" }, clock(t));
  const body = make("div", {}, time, words);
  if (isFolded) words.append(button("Show all", () => setText(words, text), "more"));
  if (by) body.append(" ", make("bdi", { className: "by" }, `· ${by}`));
  return make("li", { className: `event ${look}` }, make("span", { className: "label" }, label), body);
}

/** @param {() => void} redraw */
export function startLog(redraw) {
  const scroller = find("div", "log");
  const list = find("ol", "events");
  const draftList = find("ol", "draft");
  const earlier = find("button", "earlier");
  const latest = find("button", "latest");
  /** @type {Conversation | null} */
  let shown = null;
  let [start, end] = [0, 0];
  let isFollowing = true;
  let lastTop = 0;
  let draftText = "";

  /**
   * @param {Conversation} conversation
   * @param {number} nextStart
   * @param {number} nextEnd
   */
  function slide({ lines, dropped }, nextStart, nextEnd) {
    const build = (/** @type {number} */ from, /** @type {number} */ to) =>
      lines.slice(from - dropped, to - dropped).map(element);
    if (nextStart >= end || nextEnd <= start) {
      if (end > start) list.replaceChildren();
      [start, end] = [nextStart, nextStart];
    }
    for (; start < nextStart; start++) list.firstChild?.remove();
    for (; end > nextEnd; end--) list.lastChild?.remove();
    list.prepend(...build(nextStart, start));
    list.append(...build(end, nextEnd));
    [start, end] = [nextStart, nextEnd];
  }

  function follow() {
    isFollowing = true;
    redraw();
  }

  // Only a scroll upwards leaves the end: a panel that shrinks does not.
  scroller.onscroll = () => {
    if (isScrolledToEnd(scroller)) isFollowing ||= end === shown?.end;
    else if (scroller.scrollTop < lastTop) isFollowing = false;
    lastTop = scroller.scrollTop;
  };
  latest.onclick = follow;
  earlier.onclick = () => {
    if (!shown) return;
    const anchor = list.firstElementChild;
    const nextStart = Math.max(shown.dropped, start - PAGE_LINES);
    isFollowing = false;
    slide(shown, nextStart, Math.min(end, nextStart + MAX_SHOWN_LINES));
    anchor?.scrollIntoView({ block: "center" });
  };

  /** @param {Conversation} conversation */
  function update(conversation) {
    if (conversation !== shown) {
      list.replaceChildren();
      [shown, start, end, isFollowing] = [conversation, 0, 0, true];
    }
    const from = Math.max(conversation.dropped, isFollowing ? conversation.end - PAGE_LINES : start);
    const isReadingOn = !isFollowing && isScrolledToEnd(scroller) && end - from >= MAX_SHOWN_LINES;
    const nextStart = isReadingOn && end < conversation.end ? from + PAGE_LINES : from;
    slide(conversation, nextStart, Math.min(conversation.end, nextStart + MAX_SHOWN_LINES));

    const draft = end === conversation.end && conversation.draft?.text.trim() ? conversation.draft : null;
    if (draftText !== (draft?.text ?? "")) {
      draftText = draft?.text ?? "";
      draftList.replaceChildren(...(draft ? [element({ ...draft, text: draftText.trim() })] : []));
    }
    earlier.hidden = start <= conversation.dropped;
    setText(earlier, `Show earlier (${start - conversation.dropped})`);
    latest.hidden = isFollowing;
    if (isFollowing) {
      scroller.scrollTop = scroller.scrollHeight;
      lastTop = scroller.scrollTop;
    }
  }

  return { update, follow };
}
