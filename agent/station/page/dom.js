// Builds and updates elements. Strings only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function find(tag, id) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`the page has no ${tag}#${id}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function button(label, onclick, className = "small") {
  return make("button", { type: "button", className, onclick }, label);
}

/**
 * Leaves equal text alone, which keeps a selection and spares a screen reader.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @typedef {"" | "good" | "busy" | "warn" | "bad"} Tone */

/**
 * @param {HTMLElement} element
 * @param {[string, Tone]} reading
 */
export function show(element, [text, tone]) {
  setText(element, text);
  if (element.dataset.tone !== tone) element.dataset.tone = tone;
  if (element.title !== text) element.title = text;
}

/**
 * Returns a function that runs `rebuild` only when its argument differs from the last one, so that
 * nothing is replaced under a finger or a focus ring.
 * @template Value
 * @param {(value: Value) => void} rebuild
 */
export function onChange(rebuild) {
  let last = "";
  return (/** @type {Value} */ value) => {
    const next = JSON.stringify([value]);
    if (next !== last) rebuild(value);
    last = next;
  };
}

/** @param {string[]} headings */
export function table(...headings) {
  const body = make("tbody");
  const cells = headings.map((heading) => make("th", { scope: "col" }, heading));
  return { body, element: make("table", {}, make("thead", {}, make("tr", {}, ...cells)), body) };
}

/** @param {(Node | string)[]} cells */
export function row(...cells) {
  return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
}

/** @param {HTMLElement} element */
export function isScrolledToEnd(element) {
  return element.scrollHeight - element.scrollTop - element.clientHeight < 24;
}

/** @param {HTMLButtonElement} toggle */
export function isPressed(toggle) {
  return toggle.ariaPressed === "true";
}

/**
 * Matches a canvas to its box and the screen's density, and clears it.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `600 12px ${getComputedStyle(canvas).fontFamily}`;
  return context;
}

/**
 * Whether a key belongs to a field or to one of the browser's shortcuts.
 * @param {KeyboardEvent} event
 */
export function isTyping({ target, ctrlKey, metaKey, altKey }) {
  const isField = target instanceof Element && target.matches("input, textarea, select");
  return isField || ctrlKey || metaKey || altKey;
}

/** @param {HTMLElement} element */
export function isOnScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}
