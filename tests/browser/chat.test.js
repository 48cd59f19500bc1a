import assert from "node:assert/strict";
import { test } from "node:test";

import { gate } from "./support/planner.js";
import { Site, distance } from "./support/site.js";
import { openTab } from "./support/tab.js";

const AIRBORNE = ["--start", "0,0,3,0"];
const fly = (x, y) => ["uav_fly", { x, y, z: 3 }];

async function hue(element) {
  const colour = await element.evaluate((line) => getComputedStyle(line).borderLeftColor);
  const [red, green, blue] = colour.match(/\d+/g).map(Number);
  if (blue > red && blue > green) return "blue";
  if (green > 1.5 * red) return "green";
  return Math.min(red, green) > 2 * blue ? "yellow" : colour;
}

test("a task streams its thought, flies, and answers, in its colours in both themes", async (t) => {
  const rest = gate();
  const site = new Site(t);
  const run = await site.simulate("uav", ["--sim-speed", "10"], [
    ["I will fly ", "east", rest, " and north.", fly(6, 4)],
    ["I am there."],
  ]);
  const page = await openTab(t, await run.address(), { colorScheme: "light" });
  await page.say("fly to 6, 4");
  await page.shows(".event.writing", "I will fly east");
  assert.equal(await page.locator(".event.action").count(), 0);
  rest.open();

  await page.shows(".event.end", "done");
  assert.ok(distance(await site.truth(), { x: 6, y: 4, z: 3 }) < 0.4);
  assert.deepEqual(await page.locator(".event.thought .text").allInnerTexts(), ["I will fly east and north."]);
  const lines = [
    await page.shows(".event.action", "uav_fly x=6"),
    await page.shows(".event.observation", "Arrived at"),
    await page.shows(".event.answer", "I am there."),
  ];
  await page.shows("#readouts .model", "scripted");
  await page.shows("#readouts .battery", /\d+%/);
  assert.deepEqual(await Promise.all(lines.map(hue)), ["blue", "yellow", "green"]);
  await page.button("Dark theme").click();
  assert.deepEqual(await Promise.all(lines.map(hue)), ["blue", "yellow", "green"]);
  await page.reload();
  await page.shows("html[data-theme=dark] #theme", "Light theme");
});

test("typing during a task interrupts it, and the planner carries on with the correction", async (t) => {
  const site = new Site(t);
  const run = await site.simulate("uav", AIRBORNE, [[fly(45, 0)], [fly(0, 3)], ["North instead."]]);
  const page = await openTab(t, await run.address());
  await page.say("fly far east");
  await site.truth(({ x }) => x > 1);
  await page.say("no, go north");
  await page.shows(".event.answer", "North instead.");
  assert.match(JSON.stringify(site.planner.requests[1].messages), /no, go north/);
  assert.ok(distance(await site.truth(), { x: 0, y: 3, z: 3 }) < 0.4);
  assert.doesNotMatch(site.read("truth.jsonl"), /"x":4[45]\./);
});

test("a reload in mid-task keeps the token and control, and shows every event once", async (t) => {
  const rest = gate();
  const site = new Site(t);
  const run = await site.simulate("uav", [...AIRBORNE, "--sim-speed", "10"], [
    [fly(2, 0)],
    ["Half", " way", rest, ".", fly(2, 2)],
    ["Both legs are flown."],
  ]);
  const page = await openTab(t, await run.address());
  await page.say("fly two legs");
  await page.shows(".event.writing", "Half way");
  await page.reload();
  await page.shows(".event.writing", "Half way");
  await page.shows("#controller", "You have control");
  assert.doesNotMatch(page.url(), /token/);
  assert.deepEqual(await page.context().cookies(), []);
  rest.open();

  await page.shows(".event.end", "done");
  const labels = await page.locator(".event:not(.status) .label").allTextContents();
  assert.deepEqual(labels, ["task", "action", "observed", "thought", "action", "observed", "answer", "done"]);
});

test("markup from a model or an operator stays text, in the chat and in the report", async (t) => {
  const markup = '<img src="/marked" onerror="document.title=1"><script>document.title=1</script><b>bold</b> &amp;';
  const site = new Site(t);
  const run = await site.simulate("uav", [], [[markup, [markup, { [markup]: markup }]], [markup]]);
  const page = await openTab(t, await run.address());
  await page.say(markup);
  await page.shows(".event.end", "");
  for (const look of ["task", "thought", "action", "answer"]) await page.shows(`.event.${look}`, markup);
  assert.equal(await page.locator("body :is(img, script), .event b").count(), 0);

  await page.openSheet("Missions");
  await page.getByRole("button", { name: /^Mission \d/ }).click();
  const report = page.frameLocator("#missions iframe");
  await report.getByText(markup).first().waitFor();
  assert.equal(await page.locator("#missions iframe").getAttribute("sandbox"), "");
  const served = await fetch(new URL(await page.locator("#missions iframe").getAttribute("src"), page.url()));
  assert.match(served.headers.get("content-security-policy"), /^sandbox; default-src 'none'/);
  assert.match(await page.title(), /leo station/);

  await report.getByRole("heading", { level: 1 }).click();
  await page.waitForFunction(() => document.activeElement.tagName !== "IFRAME");
  await page.keyboard.press("Escape");
  await page.shows("#stop-state", "Stop confirmed");
});

test("a suggestion fills the box, and a long history is drawn a page at a time", async (t) => {
  const site = new Site(t, { "robot.toml": 'questions = ["Is the gate shut?"]' });
  const run = await site.simulate("uav", []);
  const page = await openTab(t, await run.address());
  await page.button("Is the gate shut?").click();
  assert.equal(await page.getByLabel("Message").inputValue(), "Is the gate shut?");

  run.child.stdin.write("stop\n".repeat(3000));
  await page.shows("#earlier", /\(\d{4}\)/);
  const drawn = await page.locator(".event").count();
  assert.ok(drawn <= 250, `${drawn} lines`);
  await page.getByRole("button", { name: "Show earlier" }).click();
  assert.ok((await page.locator(".event").count()) > drawn);
  await page.button("Go to latest").click();
  await page.waitForFunction(() => document.querySelectorAll(".event").length <= 250);
});
