// One question to a robot, repeated for as long as its answer is on screen.

/** @import { Server } from "./server.js" */

const RETRY_MS = 1000;
const LATE_AFTER_MS = 2500;

/** @template Value */
export class Feed {
  /** @type {Value | null} */
  value = null;
  error = "";
  #subject = "";
  /** Counts changes of subject, so that an answer about an earlier one is dropped. */
  #epoch = 0;
  #isAsking = false;
  #dueMs = 0;
  #askedMs = 0;
  #answeredMs = 0;

  /**
   * @param {Server} server
   * @param {number} everyMs
   */
  constructor(server, everyMs) {
    this.server = server;
    this.everyMs = everyMs;
  }

  get ageS() {
    return (performance.now() - this.#answeredMs) / 1000;
  }

  get isStale() {
    const isLate = this.#isAsking && performance.now() - this.#askedMs > LATE_AFTER_MS;
    return this.value !== null && (isLate || this.error !== "");
  }

  /**
   * @param {string} robot
   * @param {unknown} subject
   */
  isAbout(robot, subject) {
    return this.#subject === JSON.stringify([robot, subject]);
  }

  /**
   * Asks again if that is due, and returns the newest answer.
   * @param {string} robot
   * @param {unknown} call
   * @param {unknown} subject A change of it discards the answer so far.
   */
  read(robot, call, subject = call) {
    if (!this.isAbout(robot, subject)) {
      this.#subject = JSON.stringify([robot, subject]);
      this.forget();
    }
    if (!this.#isAsking && performance.now() >= this.#dueMs) void this.#ask(robot, call);
    return this.value;
  }

  forget() {
    this.value = null;
    this.error = "";
    this.renew();
  }

  /** The robot has changed: what is on its way is out of date. */
  renew() {
    this.#epoch++;
    this.#isAsking = false;
    this.#dueMs = 0;
  }

  /**
   * @param {string} robot
   * @param {unknown} call
   */
  async #ask(robot, call) {
    const epoch = this.#epoch;
    this.#isAsking = true;
    this.#askedMs = performance.now();
    const answer = await this.server.ask(robot, call).catch((error) => error);
    if (epoch !== this.#epoch) return;
    this.#isAsking = false;
    if (answer instanceof Error) {
      this.error = answer.message;
      this.#dueMs = performance.now() + RETRY_MS;
    } else {
      this.value = answer;
      this.error = "";
      this.#answeredMs = performance.now();
      this.#dueMs = this.#askedMs + this.everyMs;
    }
    this.server.changed();
  }
}
