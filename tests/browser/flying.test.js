import assert from "node:assert/strict";
import { test } from "node:test";

import { Site, distance, until } from "./support/site.js";
import { openTab } from "./support/tab.js";

const AIRBORNE = ["--start", "0,0,3,0"];
const TABLET = { viewport: { width: 820, height: 1180 }, hasTouch: true, isMobile: true };

test("Esc and the Stop button halt the aircraft, and Land lands it", async (t) => {
  const site = new Site(t);
  const run = await site.simulate("uav", AIRBORNE, [[["uav_fly", { x: 48, y: 0, z: 3 }]]]);
  const page = await openTab(t, await run.address(), TABLET);
  const ways = [() => page.keyboard.press("Escape"), () => page.locator("#stop").tap()];
  for (const stop of ways) {
    const start = await site.truth();
    await page.say("fly east");
    await site.truth(({ x }) => x > start.x + 1);
    await page.locator("#stop-state:empty").waitFor();
    await stop();
    await page.shows("#stop-state", "Stop confirmed");
    const halted = await site.truth();
    assert.ok(halted.x < 46, `it stopped at ${halted.x}`);
    // Having braked, it settles back towards the point at which it was told to hold.
    const rest = await site.atRest();
    assert.ok(rest.x < halted.x + 0.2 && distance(halted, rest) < 1.5, `from ${halted.x} to ${rest.x}`);
  }
  assert.equal(await page.locator(".event.end", { hasText: "stopped" }).count(), 2);

  await page.button("Resume").tap();
  await page.locator("#stop-state:empty").waitFor();
  await page.button("Land").tap();
  await site.truth(({ airborne }) => !airborne);
});

test("a real aircraft moves only once its plan is approved, and takes no new commands", async (t) => {
  const site = new Site(t);
  const aircraft = site.leo(["sim", "--truth", "truth.jsonl", "--autopilot", "ardupilot", ...AIRBORNE]);
  const fly = (x) => [["uav_fly", { x, y: 0, z: 3 }]];
  const args = ["--mavlink", await aircraft.printed(/udp\w+:\S+(?=\s)/), "--station", "--page-port", "0"];
  const run = await site.agent(args, [fly(2), fly(-9)]);
  const page = await openTab(t, await run.address());
  await page.say("go");
  await page.shows("#question", "fly to x=2.0");
  assert.equal((await site.letPass(0.5)).setpoints_received, 0);
  await page.button("Approve").click();
  await page.shows("#question", "fly to x=-9.0");
  await page.button("Reject").click();
  await page.shows(".event.end", "declined");
  assert.ok(distance(await site.letPass(1), { x: 2, y: 0, z: 3 }) < 0.4);

  assert.ok(await page.locator("#simulated").isHidden());
  await page.openSheet("System");
  await page.shows("#system", "does not let a station add commands");
});

test("a click on the map names a place or sends the robot there", async (t) => {
  const site = new Site(t);
  const run = await site.simulate("uav", [...AIRBORNE, "--sim-speed", "10"]);
  const page = await openTab(t, await run.address());
  const { width, height } = await page.locator("#chart").boundingBox();
  const northEast = { position: { x: width * 0.7, y: height * 0.2 } };
  const picked = async () => {
    const [x, y] = (await page.locator("#pick-title").innerText()).match(/-?[\d.]+/g).map(Number);
    assert.ok(x > 1 && y > 1, `${x}, ${y} is not to the north-east`);
    return { x, y };
  };

  await page.locator("#chart").click(northEast);
  const place = await picked();
  await page.getByLabel("Name of the place").fill("dock");
  await page.locator("#name-place").click();
  await page.locator("#pick").waitFor({ state: "hidden" });
  await page.say("/recall");
  await page.shows(".event.observation", new RegExp(`dock.*${place.x}`));

  await page.locator("#chart").click(northEast);
  const goal = { ...(await picked()), z: 5 };
  await page.getByLabel("Height").fill("5");
  await page.button("Go here").click();
  await site.truth((truth) => distance(truth, goal) < 0.3);
});

test("a nudge ends with the key, with the focus, and with the tab", async (t) => {
  const site = new Site(t);
  const run = await site.simulate("uav", AIRBORNE);
  const page = await openTab(t, await run.address());
  await page.keyboard.press("w");
  assert.ok(!page.calls.some((call) => call.order), "keys count only on the pad");
  const endings = [() => page.keyboard.up("w"), () => page.getByLabel("Message").focus(), () => page.close()];
  for (const end of endings) {
    const start = await site.truth();
    await page.keyboard.up("w");
    await page.locator("#log").focus();
    await page.keyboard.press("m");
    await page.keyboard.down("w");
    await site.truth(({ x }) => x > start.x + 0.5);
    await end();
    const rest = await site.atRest();
    assert.ok(rest.x < 20 && Math.abs(rest.y) < 0.3, JSON.stringify(rest));
  }
});

test("a car has no Land and no height, and drives to a point picked by keyboard", async (t) => {
  const site = new Site(t);
  const run = await site.simulate("car", ["--sim-speed", "10"]);
  const page = await openTab(t, await run.address());
  await page.shows("#pad[data-keys='4']", "Turn left");
  for (const absent of ["#land", "#readouts .height"]) assert.ok(await page.locator(absent).isHidden(), absent);
  await page.locator("#chart").focus();
  for (const key of [...Array(4).fill("ArrowRight"), "Enter"]) await page.keyboard.press(key);
  const x = parseFloat(await page.locator("#pick-title").innerText());
  assert.ok(x > 0.5 && (await page.getByLabel("Height").isHidden()));
  await page.button("Go here").click();
  await site.truth((truth) => Math.hypot(truth.x - x, truth.y) < 0.2);
  await page.openSheet("Topics");
  await page.shows("#topics tr", /ROS 2.*odom.*\d Hz/);
});

test("the camera shows detections, and is asked for frames only while it is visible", async (t) => {
  const site = new Site(t);
  const run = await site.simulate("uav", ["--world", "room", "--start", "0,0,2,0"]);
  const page = await openTab(t, await run.address());
  await page.getByRole("img", { name: /Detected: .*tv/ }).waitFor();
  const count = (name) => page.calls.filter((call) => call === name || call[name]).length;
  const letPagePoll = async () => {
    const polls = count("fleet");
    await until(() => count("fleet") > polls + 10);
  };
  await page.locator("#grow").click();
  await letPagePoll();
  const frames = count("frame");
  await letPagePoll();
  assert.equal(count("frame"), frames);
  await page.locator("#grow").click();
  await until(() => count("frame") > frames);
});
