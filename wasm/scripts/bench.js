// Measures the built site in Chromium, from loopback. docs/playground.md has the figures and the method.
import { readdirSync, statSync } from "node:fs";

import { chromium } from "@playwright/test";

import { launchOptions } from "./browsers.js";
import { scenario } from "./scenario.js";
import { serve } from "./serve.js";

const loads = 7;
const edits = 21;

function report(name, times) {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  console.log(`${name}: median ${sorted[sorted.length >> 1]} ms (${sorted[0]} to ${sorted.at(-1)}, ${sorted.length} runs)`);
}

/** Runs in the page. `painted` resolves to the time of the frame after the one in which an element gets a text. */
function instrument() {
  window.painted = (selector, text) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)?.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      });
      observer.observe(document, { subtree: true, childList: true, characterData: true });
    });
  window.firstAnswer = window.painted(".outcome", "Pending");
  addEventListener("keydown", (event) => (window.lastKey = event.timeStamp), true);
}

const server = await serve();

/** Runs a measurement on a first visit: a new browser, with nothing cached. */
async function visit(measure) {
  const browser = await chromium.launch(launchOptions());
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(300_000);
    await page.addInitScript(instrument);
    await page.goto(server.url);
    return await measure(page, await page.evaluate(() => window.firstAnswer));
  } finally {
    await browser.close();
  }
}

const expectSummary = (page, text) => page.evaluate((text) => void (window.answer = window.painted(".summary", text)), text);

async function open(page, buffer, summary) {
  await expectSummary(page, summary);
  const start = await page.evaluate(() => performance.now());
  await page.setInputFiles("input[type=file]", { name: "cluster.yaml", mimeType: "text/yaml", buffer });
  return (await page.evaluate(() => window.answer)) - start;
}

const site = new URL("../site/", import.meta.url);
const wasm = readdirSync(site).find((name) => /^podfit-\w+\.wasm\.gz$/.test(name));
console.log(`WebAssembly, gzipped: ${(statSync(new URL(wasm, site)).size / 1e6).toFixed(2)} MB`);

const starts = [];
for (let i = 0; i < loads; i++) {
  starts.push(await visit(async (page, answer) => ({ answer, paint: await page.evaluate(() => performance.getEntriesByName("first-contentful-paint")[0].startTime) })));
}
report("first paint", starts.map(({ paint }) => paint));
report("first answer", starts.map(({ answer }) => answer));

await visit(async (page) => {
  await open(page, Buffer.from(scenario(100, 1000)), "1,000 pods");
  await page.getByText("replicas: 20").first().click();
  await page.keyboard.press("End");
  const times = [];
  for (let i = 0; i < edits; i++) {
    const digit = 1 + (i % 9);
    await page.keyboard.press("Shift+ArrowLeft");
    await page.waitForTimeout(500);
    await expectSummary(page, `1,00${digit} pods`);
    await page.keyboard.press(String(digit));
    times.push(await page.evaluate(async () => (await window.answer) - window.lastKey));
  }
  report("edit at 100 nodes and 1,000 pods", times);
});

await visit(async (page) => {
  report("opening 1,000 nodes and 10,000 pods", [await open(page, Buffer.from(scenario(1000, 10_000)), "10,000 pods")]);
});

server.close();
