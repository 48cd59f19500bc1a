// The chosen video stream, with its detections drawn on.

import { find, freshContext, isOnScreen, isPressed, onChange, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { span } from "./readings.js";

/** @import { Station } from "./main.js" */
/** @import { Detection, Frame, Robot } from "./types.js" */

const FRAME_EVERY_MS = 66;
const STALE_AFTER_S = 2;
const BOX_COLOUR = "#ffe14d";
const LABEL_HEIGHT_PX = 17;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ImageBitmap} image
 * @param {Detection[]} detections
 */
function draw(canvas, image, detections) {
  const context = freshContext(canvas);
  const scale = Math.min(canvas.clientWidth / image.width, canvas.clientHeight / image.height);
  const [width, height] = [image.width * scale, image.height * scale];
  context.translate((canvas.clientWidth - width) / 2, (canvas.clientHeight - height) / 2);
  context.drawImage(image, 0, 0, width, height);
  context.lineWidth = 2;
  context.strokeStyle = BOX_COLOUR;
  for (const { edges: [left, top, right, bottom] } of detections) {
    context.strokeRect(left * width, top * height, (right - left) * width, (bottom - top) * height);
  }
  /** @type {{x: number, y: number, textWidth: number}[]} */
  const written = [];
  for (const { label, confidence, edges: [left, top, , bottom] } of detections) {
    const text = `${label} ${Math.round(confidence * 100)}%`;
    const textWidth = context.measureText(text).width + 8;
    const x = Math.max(0, Math.min(left * width - 1, width - textWidth));
    const rows = [top * height - LABEL_HEIGHT_PX, bottom * height, top * height - 2 * LABEL_HEIGHT_PX - 1]
      .map((y) => Math.max(0, Math.min(y, height - LABEL_HEIGHT_PX)));
    const isFree = (/** @type {number} */ y) => written.every((other) =>
      Math.abs(other.y - y) >= LABEL_HEIGHT_PX || x > other.x + other.textWidth || other.x > x + textWidth,
    );
    const y = rows.find(isFree) ?? rows[0];
    written.push({ x, y, textWidth });
    context.fillStyle = BOX_COLOUR;
    context.fillRect(x, y, textWidth, LABEL_HEIGHT_PX);
    context.fillStyle = "#000";
    context.fillText(text, x + 4, y + 13);
  }
}

/** @param {Station} station */
export function startCamera({ server }) {
  const canvas = find("canvas", "picture");
  const stamp = find("p", "camera-stale");
  const picker = find("select", "stream");
  const swap = find("button", "swap");
  /** @type {Feed<Frame>} */
  const feed = new Feed(server, FRAME_EVERY_MS);
  /** @type {Frame | null} */
  let newest = null;
  let takenMs = 0;
  /** @type {{image: ImageBitmap, detections: Detection[]} | null} */
  let picture = null;
  let pictureCount = 0;

  swap.onclick = () => {
    swap.ariaPressed = String(document.body.classList.toggle("swapped", !isPressed(swap)));
    server.changed();
  };
  picker.onchange = () => sessionStorage.setItem("stream", picker.value);
  const list = onChange((/** @type {string[]} */ streams) => {
    const preferred = sessionStorage.getItem("stream") ?? streams[0];
    picker.replaceChildren(...streams.map((name) => new Option(name, name)), new Option("Off", ""));
    if (preferred === "" || streams.includes(preferred)) picker.value = preferred;
    picker.hidden = !streams.length;
  });
  const paint = onChange(() => {
    if (picture) draw(canvas, picture.image, picture.detections);
    else freshContext(canvas);
    const labels = picture?.detections.map(({ label }) => label).join(", ");
    canvas.ariaLabel = picture ? `Camera picture. Detected: ${labels || "nothing"}` : "No picture";
  });

  /** @param {Frame | null} frame */
  async function decode(frame) {
    const bytes = frame && Uint8Array.from(atob(frame.jpeg_base64), (byte) => byte.charCodeAt(0));
    const image = bytes && (await createImageBitmap(new Blob([bytes])).catch(() => null));
    if (!newest && image) return image.close();
    picture?.image.close();
    picture = frame && image && { image, detections: frame.detections };
    pictureCount++;
    server.changed();
  }

  return (/** @type {Robot | undefined} */ robot) => {
    list(robot?.profile.streams ?? []);
    if (!isOnScreen(canvas)) return;
    const frame = robot && picker.value ? feed.read(robot.id, { frame: picker.value }) : null;
    if (frame !== newest) {
      // A frame can be old when it arrives. A simulator's seconds are not real ones.
      const lagS = frame && robot?.status && !robot.profile.simulated ? robot.status.t - frame.t : 0;
      takenMs = performance.now() - 1000 * Math.max(0, lagS);
      newest = frame;
      void decode(frame);
    }
    paint([pictureCount, canvas.clientWidth, canvas.clientHeight]);

    const ageS = (performance.now() - takenMs) / 1000;
    const isOld = frame !== null && ageS > STALE_AFTER_S;
    canvas.classList.toggle("stale", isOld);
    stamp.hidden = picture !== null && !isOld;
    stamp.classList.toggle("plain", !isOld);
    if (isOld) setText(stamp, `Picture is ${span(ageS)} old`);
    else if (picker.value) setText(stamp, feed.error || "Waiting for a picture…");
    else setText(stamp, picker.hidden ? "No camera" : "Video is off");
  };
}
