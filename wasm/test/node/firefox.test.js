// The page's main path in a stock Firefox, which Playwright cannot drive.
import assert from "node:assert/strict";
import { test } from "node:test";

import puppeteer from "puppeteer-core";

import { firefoxPath } from "../../scripts/browsers.js";
import { serve } from "../../scripts/serve.js";

test("Firefox: a reason, a fix, an edit, a command, a rule, a finding, a reload, a lesson and a link", async (t) => {
  const server = await serve();
  t.after(server.close);
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: firefoxPath(), defaultViewport: { width: 1440, height: 900 }, timeout: 120_000 });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.setDefaultTimeout(120_000);
  const find = (selector, text = "") =>
    page.waitForFunction((selector, text) => [...document.querySelectorAll(selector)].find((element) => element.textContent.includes(text) && element.checkVisibility()), {}, selector, text);
  const click = async (selector, text) => (await find(selector, text)).click();
  const run = async (command) => {
    await page.type(".prompt textarea", command);
    await page.keyboard.press("Enter");
  };

  await page.goto(server.url);
  await find(".outcome", "taint pool=gpu:NoSchedule is not tolerated");
  await click("[aria-label^='Apply: Tolerate']");
  await find(".outcome", "Scheduled on c-gpu");
  await (await page.$$(".sheet >>> .cm-line"))[7].click(); // replicas: 1
  for (const key of ["End", "Backspace", "2"]) await page.keyboard.press(key);
  await find(".summary", "16 pods");
  await run("kubectl cordon a-1");
  await find("[aria-label='a-1']", "Cordoned");
  await click(".side .tab", "Rules");
  await (await find(".rule-row select")).select("MostAllocated");
  await find(".pod.moved");
  await click(".side .tab", "Findings");
  await find(".finding");
  await page.reload();
  await find("[aria-label='a-1']", "Cordoned");
  await click("header button", "Share");
  const link = await (await find("dialog input")).evaluate((input) => input.value);
  await click("dialog [aria-label=Close]");
  await click("header button", "Lessons");
  await click(".choice");
  await find(".criteria");
  await run("kubectl label node cedar storage=nvme");
  await find(".goal", "Lesson passed.");
  await page.evaluate((link) => void (location.href = link), link);
  await find("[aria-label='a-1']", "Cordoned");
  await find(".summary", "16 pods");
  assert.deepEqual(faults, []);
});
