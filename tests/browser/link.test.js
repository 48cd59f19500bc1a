import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";

import { Site, distance } from "./support/site.js";
import { openTab } from "./support/tab.js";

const AIRCRAFT = ["--sim", "uav", "--start", "0,0,3,0"];
const RECORDED = [...AIRCRAFT, "--truth", "truth.jsonl"];

async function freeAddress() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  probe.close();
  return address;
}

test("a silent robot looks stale, and a stop is not shown as confirmed until it is", async (t) => {
  const site = new Site(t);
  const robot = await site.agent(RECORDED);
  const page = await openTab(t, await site.station("ana").address());
  // leo leaves an aircraft that it finds in the air to its pilot, and so cannot halt it.
  await page.keyboard.press("Escape");
  await page.shows("#stop-state", "Stop NOT confirmed");
  await page.shows("#alert", "may still be moving");
  await page.say("/uav_fly x=0 y=0 z=3.5");
  await page.shows(".event.end", "done");

  robot.child.kill("SIGSTOP");
  await page.shows("#alert", "What you see is old");
  await page.shows("#map-stale", /Position is \d+ s old/);
  const battery = await page.shows("#readouts .battery.stale dd", "%");
  assert.match(await battery.evaluate((figure) => getComputedStyle(figure).textDecoration), /line-through/);
  await page.shows("#fleet tr.stale", /Silent|Lost/);

  await page.locator("#stop").click();
  await page.shows("#stop-state", "Stop sent");
  robot.child.kill("SIGCONT");
  await page.shows("#stop-state", "Stop confirmed");
  await page.locator("#readouts .battery:not(.stale)").waitFor();

  robot.child.kill("SIGSTOP");
  await page.shows("#stop-state:not([data-tone=good])", "Stop was confirmed");
});

test("an order given while the station hangs is never carried out, and a dead station says so", async (t) => {
  const site = new Site(t);
  await site.agent(RECORDED);
  const station = site.station("ana");
  const page = await openTab(t, await station.address());
  const start = await site.truth();
  station.child.kill("SIGSTOP");
  await page.shows("#alert", "This page has lost leo");
  await site.letPass(1);
  await page.say("/uav_fly x=9 y=0 z=3");
  station.child.kill("SIGCONT");
  await page.shows("#chat-error", "Not sent");
  assert.equal(await page.getByLabel("Message").inputValue(), "/uav_fly x=9 y=0 z=3");
  assert.ok(distance(start, await site.letPass(3)) < 0.3);

  station.child.kill("SIGSTOP");
  await page.shows("#alert", "This page has lost leo");
  await site.letPass(1);
  await page.say("stop");
  station.child.kill("SIGCONT");
  await page.shows(".event.operator", "stop");

  await station.kill();
  await page.shows("#alert", "This page has lost leo");
  await page.keyboard.press("Escape");
  await page.shows("#stop-state", /Stop NOT/);
});

test("control is handed over, and whoever lacks it can still stop", async (t) => {
  const site = new Site(t);
  await site.agent(RECORDED);
  const ana = await openTab(t, await site.station("ana").address());
  const ben = await openTab(t, await site.station("ben").address());
  await ana.say("/uav_fly x=48 y=0 z=3");
  await ben.shows("#controller", "ana has control");
  assert.ok(await ben.button("Land").isDisabled());
  await site.truth(({ x }) => x > 1);
  await ben.keyboard.press("Escape");
  await ana.shows("#stop-state", "Stop confirmed");
  assert.ok((await site.truth()).x < 46);

  await ben.button("Ask for control").click();
  await ana.button("Hand over").click();
  await ben.shows("#controller", "You have control");
  await ana.shows("#controller", "ben has control");
});

test("closing the last tab gives up control, and raises the failsafe for a lost ground link", async (t) => {
  const site = new Site(t, { "robot.toml": '[failsafes]\nground_link_lost = "land"' });
  const robot = await site.simulate("uav", ["--start", "0,0,3,0", "--sim-speed", "4"]);
  const page = await openTab(t, await robot.address());
  await page.say("/uav_fly x=1 y=0 z=3");
  await page.shows(".event.end", "done");
  await page.close();
  await robot.printed(/has left the station/);
  await site.truth(({ airborne }) => !airborne);
});

test("a watch-only key is offered no orders, is refused one that it types, and can stop", async (t) => {
  const address = await freeAddress();
  const [office, field, visitor] = [new Site(t), new Site(t), new Site(t)];
  const pair = (...args) => office.leo(["pair", ...args]).printed(/\/\S+\.key(?=\s)/);
  const robotKey = await pair("robot", "scout", "--address", address);
  const watcherKey = await pair("station", "guest", "--watch-only");
  const robot = await field.agent([...RECORDED, "--link-key", robotKey, "--link-listen", address]);
  const page = await openTab(t, await visitor.leo(["station", "--page-port", "0", "--key", watcherKey]).address());
  await page.shows("#controller", "Watching only");
  for (const name of ["Return", "Land", "W Forward"]) assert.ok(await page.button(name).isDisabled(), name);
  await page.say("land");
  await page.shows("#chat-error", "may only watch and stop");

  robot.child.stdin.write("/uav_fly x=48 y=0 z=3\n");
  await field.truth(({ x }) => x > 1);
  await page.locator("#stop").click();
  await page.shows("#stop-state", "Stop confirmed");
  assert.ok((await field.truth()).x < 46);
});

test("a robot that refuses the station says why, and when it goes no other is chosen for it", async (t) => {
  const [office, address] = [new Site(t), await freeAddress()];
  const pair = (...args) => office.leo(["pair", ...args]).printed(/\/\S+\.key(?=\s)|is revoked/);
  const robotKey = await pair("robot", "scout", "--address", address);
  const visitor = new Site(t, { "guest.key": readFileSync(await pair("station", "guest")) });
  await pair("revoke", "guest");
  await visitor.agent(["--sim", "dog"]);
  const page = await openTab(t, await visitor.leo(["station", "--page-port", "0", "--key", "guest.key"]).address());
  const robot = await new Site(t).agent([...AIRCRAFT, "--link-key", robotKey, "--link-listen", address]);
  await page.button("scout").click();
  await page.keyboard.press("Escape");
  await page.shows("#alert", /may still be moving.*revoked/);

  await robot.kill();
  await page.shows("#alert", "Choose another");
  await page.button("scout").waitFor({ state: "detached" });
  await page.button("dog").click();
  await page.shows("#alert", "No task");
});

test("the fleet lists every robot, each with its own chat, and Stop all stops them all", async (t) => {
  const site = new Site(t);
  await site.agent([...RECORDED, "/uav_fly x=48 y=0 z=3"]);
  await site.agent(["--sim", "dog"]);
  const page = await openTab(t, await site.station("ana").address());
  await (await page.shows("#fleet tr", "uav (sim)")).getByRole("button").click();
  await page.shows(".event.action", "uav_fly");
  await (await page.shows("#fleet tr", "dog (sim)")).getByRole("button").click();
  await page.locator(".event.action").waitFor({ state: "detached" });

  await page.button("Stop all").click();
  for (const kind of ["uav", "dog"]) await page.shows("#fleet tr", new RegExp(`${kind} .*Stop confirmed`));
  assert.ok((await site.truth()).x < 46);
});
