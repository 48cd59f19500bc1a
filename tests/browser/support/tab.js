// A tab in real Chromium. Every test fails if its page throws, or asks anything of another origin.

import assert from "node:assert/strict";
import { after } from "node:test";

import { chromium } from "playwright-core";

import { GIVE_UP_AFTER_MS } from "./site.js";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

export async function openTab(test, address, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  context.setDefaultTimeout(GIVE_UP_AFTER_MS);
  const page = await context.newPage();
  const faults = [];
  /** Every call that the page has made to leo. */
  const calls = [];
  const checkHost = (url) => new URL(url).host === new URL(address).host || faults.push(`a request to ${url}`);
  context.on("request", (request) => checkHost(request.url()));
  page.on("websocket", (socket) => {
    checkHost(socket.url());
    socket.on("framesent", ({ payload }) => calls.push(JSON.parse(payload).call));
  });
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });

  await page.goto(address);
  await page.locator("#readouts .link dd[data-tone=good]").waitFor();
  return Object.assign(page, {
    calls,
    button: (name) => page.getByRole("button", { name, exact: true }),
    openSheet: (name) => page.getByRole("tab", { name }).click(),
    /** Waits for an element with this text. */
    async shows(selector, hasText) {
      const element = page.locator(selector, { hasText }).first();
      await element.waitFor().catch(async () => {
        assert.fail(`no ${selector} with ${hasText} in:\n${await page.locator("body").innerText()}`);
      });
      return element;
    },
    async say(text) {
      await page.getByLabel("Message").fill(text);
      await page.keyboard.press("Enter");
    },
  });
}
