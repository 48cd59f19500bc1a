// A folder of its own for one test, which is also LEO_HOME, and the runs of leo in it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { scriptedPlanner } from "./planner.js";

/** Only there so that a broken build fails instead of hanging. */
export const GIVE_UP_AFTER_MS = Number(process.env.LEO_TEST_PATIENCE_S ?? 120) * 1000;

/** Returns the first truthy value. */
export async function until(condition) {
  const start = performance.now();
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() - start > GIVE_UP_AFTER_MS) throw new Error(`it never happened: ${condition}`);
    await sleep(25);
  }
}

export function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
}

export class Site {
  #children = [];

  constructor(test, files = {}) {
    this.test = test;
    this.folder = mkdtempSync(join(tmpdir(), "leo-browser-"));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(this.folder, name), text);
    test.after(async () => {
      await Promise.all(this.#children.map((run) => run.kill()));
      rmSync(this.folder, { recursive: true, maxRetries: 5 });
    });
  }

  read(name) {
    const path = join(this.folder, name);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  leo(args, variables = {}) {
    const env = { PATH: process.env.PATH, HOME: this.folder, LEO_HOME: this.folder, ...variables };
    const child = spawn(process.env.LEO_BIN, args, { cwd: this.folder, env });
    const closed = once(child, "exit");
    const run = {
      child,
      output: "",
      kill: () => (child.kill("SIGKILL"), closed),
      printed: (pattern) => until(() => {
        const found = run.output.match(pattern)?.[0];
        if (!found && child.exitCode !== null) throw new Error(`leo ${args[0]} ended:\n${run.output}`);
        return found;
      }),
      address: () => run.printed(/http:\S+token=\w+(?=\s)/),
    };
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => (run.output += text));
    }
    this.#children.push(run);
    return run;
  }

  /** `leo run` with a scripted planner, and with `robot.toml` if the site has one. */
  async agent(args, turns = [["Nothing to do."]]) {
    this.planner = await scriptedPlanner(this.test, turns);
    const config = this.read("robot.toml") ? ["--config", "robot.toml"] : [];
    const variables = { OPENAI_BASE_URL: this.planner.url, OPENAI_MODEL: "scripted" };
    return this.leo(["run", "--json", "--planner", "cloud", ...config, ...args], variables);
  }

  /** A simulated robot that serves the page itself. */
  simulate(body, args, turns) {
    return this.agent(["--sim", body, "--truth", "truth.jsonl", "--station", "--page-port", "0", ...args], turns);
  }

  station(name) {
    return this.leo(["station", "--page-port", "0", "--name", name]);
  }

  /** Waits for a line of the simulator's own record. */
  truth(condition = () => true) {
    return until(() => {
      const line = this.read("truth.jsonl").split("\n").at(-2);
      return line && condition(JSON.parse(line)) && JSON.parse(line);
    });
  }

  /** Lets that much simulated time pass, and returns the truth then. */
  async letPass(seconds) {
    const { t } = await this.truth();
    return this.truth((truth) => truth.t >= t + seconds);
  }

  /** Waits until the robot has stayed put for two simulated seconds, and returns where. */
  atRest() {
    return until(async () => {
      const [before, after] = [await this.truth(), await this.letPass(2)];
      return distance(before, after) < 0.1 && after;
    });
  }
}
