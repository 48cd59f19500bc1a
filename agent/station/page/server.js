// The socket to leo. The page asks for everything it shows, so a slow tab only asks less often.

/** @import { Fleet, Robot } from "./types.js" */

const RECONNECT_MS = 1000;
const MAX_MESSAGE_BYTES = 1 << 20;
/** The server answers a call for the fleet within a tenth of a second. */
const SILENT_AFTER_MS = 2500;

export class Server {
  /** @type {Fleet} */
  fleet = { clock_ms: 0, robots: [], troubles: [] };
  /** False until the first connection has worked or failed. */
  tried = false;
  #heardMs = -Infinity;
  #lastId = 0;
  /** @type {Map<number, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  /** @type {WebSocket | null} */
  #socket = null;
  #address;

  /**
   * @param {string} token
   * @param {() => void} changed
   */
  constructor(token, changed) {
    this.changed = changed;
    this.#address = `ws://${location.host}/socket?${new URLSearchParams({ token })}`;
    this.#connect();
  }

  get isAnswering() {
    return this.#socket !== null && performance.now() - this.#heardMs < SILENT_AFTER_MS;
  }

  /**
   * The age of a robot's status, which keeps growing while the server is silent.
   * @param {Robot} robot
   */
  ageS(robot) {
    return (robot.age_s ?? Infinity) + (performance.now() - this.#heardMs) / 1000;
  }

  /**
   * Sends now or never. The clock reading lets the server refuse an order that was held up on
   * the way.
   * @param {string} robot
   * @param {unknown} call
   * @returns {Promise<any>}
   */
  ask(robot, call) {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      const message = JSON.stringify({ id, robot, clock_ms: this.fleet.clock_ms, call });
      if (this.#socket?.readyState !== WebSocket.OPEN) {
        reject(new Error("Not sent: the page has lost leo."));
      } else if (new Blob([message]).size > MAX_MESSAGE_BYTES) {
        reject(new Error("Not sent: it is over 1 MiB."));
      } else {
        this.#waiting.set(id, { resolve, reject });
        this.#socket.send(message);
      }
    });
  }

  /**
   * Resolves to why the order failed, or to "" once the robot has acknowledged it.
   * @param {string} robot
   * @param {unknown} order
   */
  order(robot, order) {
    return this.ask(robot, { order })
      .then(() => "", (/** @type {Error} */ error) => error.message)
      .finally(this.changed);
  }

  #connect() {
    const socket = new WebSocket(this.#address);
    socket.onopen = () => {
      this.#socket = socket;
      // It ends when the socket closes.
      this.#followFleet().catch(() => socket.close());
    };
    socket.onmessage = ({ data }) => {
      const { id, value, error } = JSON.parse(data);
      if (error === undefined) this.#waiting.get(id)?.resolve(value);
      else this.#waiting.get(id)?.reject(new Error(error));
      this.#waiting.delete(id);
    };
    socket.onclose = () => {
      this.#socket = null;
      this.tried = true;
      for (const { reject } of this.#waiting.values()) {
        reject(new Error("The page lost leo before an answer came."));
      }
      this.#waiting.clear();
      setTimeout(() => this.#connect(), RECONNECT_MS);
      this.changed();
    };
  }

  async #followFleet() {
    for (;;) {
      this.fleet = await this.ask("", "fleet");
      this.#heardMs = performance.now();
      this.tried = true;
      this.changed();
    }
  }
}
