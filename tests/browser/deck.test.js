import assert from "node:assert/strict";
import { test } from "node:test";

import { Site, until } from "./support/site.js";
import { openTab } from "./support/tab.js";

const CONFIG = "# Ana's aircraft.\n\n[limits]\nceiling_m = 20 # under the wires\n";

test("a tool edit reaches the planner's next request, and the file keeps its comments", async (t) => {
  const site = new Site(t, { "robot.toml": CONFIG });
  const run = await site.simulate("uav", ["--sim-speed", "20"], [[["hop", { x: 1, y: 2, z: 3 }]], ["Hopped."]]);
  const page = await openTab(t, await run.address());
  const save = page.locator("#tools").getByRole("button", { name: "Save" });
  await page.openSheet("Tools");
  await page.getByLabel("Enable speak").uncheck();
  await page.getByLabel("Description of wait").fill("Loiter <here> for a while.");
  await page.getByLabel("Name of wait").fill("loiter");
  await page.button("Add a tool").click();
  await page.getByLabel("Name of the new tool").fill("loiter");
  await page.getByLabel("Description of the new tool").fill("Hop to a point.");
  await page.getByLabel("What the new tool calls").selectOption("uav_fly");
  await save.click();
  await page.shows("#tools [data-tone=bad]", "loiter");
  assert.equal(site.read("robot.toml"), CONFIG);

  await page.getByLabel("Name of the new tool").fill("hop");
  await save.click();
  await page.shows("#tools", "Saved.");
  await page.getByLabel("Name of hop").waitFor();
  await page.say("hop");
  await page.shows(".event.answer", "Hopped.");
  await site.truth(({ y }) => Math.abs(y - 2) < 0.3);
  const offered = Object.fromEntries(site.planner.requests[0].tools.map(({ function: tool }) => [tool.name, tool.description]));
  assert.equal(offered.loiter, "Loiter <here> for a while.");
  assert.equal(offered.hop, "Hop to a point.");
  assert.deepEqual([offered.wait, offered.speak], [undefined, undefined]);

  await page.button("Add a tool").click();
  await page.getByLabel("Name of the new tool").fill("greet");
  await page.getByLabel("Description of the new tool").fill("Say hello.");
  await page.getByLabel("What the new tool calls").selectOption("A program…");
  await page.getByLabel("Definition").fill('program = ["echo", "well met"]');
  await save.click();
  await page.getByLabel("Name of greet").waitFor();
  await page.say("/greet");
  await page.shows(".event.observation", "well met");
  assert.ok(site.read("robot.toml").startsWith(CONFIG) && site.read("robot.toml").includes("hop"));
});

test("a new command starts, shows its output as it comes, and stops", async (t) => {
  const script = 'echo $$ > pid\nn=0\nwhile :; do n=$((n + 1)); echo "<i>tick $n</i>"; sleep 0.2; done\n';
  const site = new Site(t, { "robot.toml": CONFIG, "tick.sh": script });
  const run = await site.simulate("uav", []);
  const page = await openTab(t, await run.address());
  await page.openSheet("System");
  await page.getByLabel("Name of the new command").fill("ticker");
  await page.locator("#system").getByLabel("Command line").fill("sh tick.sh");
  await page.button("Add").click();
  await page.button("Start ticker").click();
  await page.shows("#system tr", "running");
  const output = await page.shows("#output", "<i>tick 1</i>");
  const ticks = async () => (await output.innerText()).match(/(?<=tick )\d+/g).map(Number);
  const soFar = (await ticks()).length;
  await until(async () => (await ticks()).length > soFar + 5);
  (await ticks()).forEach((tick, index) => assert.equal(tick, index + 1));

  await page.button("Stop ticker").click();
  await page.button("Start ticker").waitFor();
  assert.throws(() => process.kill(Number(site.read("pid")), 0), { code: "ESRCH" });

  await page.openSheet("Topics");
  await page.shows("#topics tr", /MAVLink.*HEARTBEAT.*\d Hz.*\d s/);
});
