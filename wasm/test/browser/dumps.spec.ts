import { mkdirSync, writeFileSync } from "node:fs";

import { asks, deployment, dump, expect, node, pod, test } from "./playground.js";

const nodes = dump("Node", { metadata: { name: "one" }, status: { allocatable: { cpu: "4", pods: "9" } } });
const running = (name: string, more = {}) => ({ metadata: { name, namespace: "default", ...more }, spec: { nodeName: "one", containers: [{ name: "main", image: "app" }] }, status: { phase: "Running" } });
const staticPod = running("etcd", { annotations: { "kubernetes.io/config.mirror": "x" }, ownerReferences: [{ apiVersion: "v1", kind: "Node", name: "one", uid: "Node-0", controller: true }] });

for (const [title, drops] of Object.entries({
  "pods after nodes": [{ "nodes.json": nodes }, { "pods.json": dump("Pod", running("web")) }],
  "nodes after pods": [{ "pods.json": dump("Pod", running("web")) }, { "nodes.json": nodes }],
  "a static pod after nodes": [{ "nodes.json": nodes }, { "pods.json": dump("Pod", running("web"), staticPod) }],
})) {
  test(`dropped files join the cluster: ${title}`, async ({ playground: p }) => {
    await p.open();
    for (const files of drops) await p.drop(files);
    await expect(p.pods(/^web, Running/, "one")).toBeVisible();
  });
}

test("a folder opens", async ({ playground: p, page }, info) => {
  const folder = info.outputPath("dump");
  mkdirSync(`${folder}/pods`, { recursive: true });
  writeFileSync(`${folder}/nodes.json`, nodes);
  writeFileSync(`${folder}/pods/web.json`, dump("Pod", running("web")));
  writeFileSync(`${folder}/logo.png`, Buffer.from([0x89, 0xc3, 0x28]));
  await p.open();
  const devtools = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await devtools.send("Input.dispatchDragEvent", { type, x: 700, y: 400, data: { items: [], files: [folder], dragOperationsMask: 1 } });
  }
  await expect(p.pods(/^web, Running/, "one")).toBeVisible();
  await p.choose("Examples", "Preemption");
  await p.button("Workspaces").click();
  await page.setInputFiles("input[webkitdirectory]", folder);
  await expect(p.pods(/^web, Running/, "one")).toBeVisible();
});

test("a picture gets a plain message", async ({ playground: p }) => {
  await p.open();
  await p.openFile("photo.png", Buffer.from([0x89, 0xc3, 0x28]));
  await expect(p.notice).toContainText("photo.png is not a text file");
});

test("the filter finds Pending pods beyond the first 100, with a total and namespaces", async ({ playground: p, page }) => {
  await p.openWith({ manifest: node("one") + deployment("hay", 150, asks(9)) + deployment("needle", 2, asks(9), "shop") });
  await expect(page.locator(".tray")).toContainText(/Pending · 152.*default 150.*shop 2/);
  await page.getByRole("searchbox").fill("needle");
  await expect(page.locator(".tray")).toContainText("2 of 152");
  await expect(p.pods(/^shop\/needle-/)).toHaveText([/shop\/needle/, /shop\/needle/]);
});

for (const name of ["gke-production-europe-west1-general-pool-8f3a2c1d-N", "ip-10-120-33-N.eu-central-1.compute.internal"]) {
  test(`a long name keeps the part that differs: ${name}`, async ({ playground: p, page }) => {
    await p.openWith({ manifest: ["101", "202", "303"].map((n) => node(name.replace("N", n))).join("") + pod("web") });
    for (const place of [p.cluster, p.decision.locator(".grid"), p.decision.locator(".scores")]) {
      const isInView = await place.getByText(/202/).first().evaluate((element) => {
        const [text, range] = [element.firstChild as Text, new Range()];
        range.setStart(text, text.data.indexOf("202"));
        range.setEnd(text, text.data.indexOf("202") + 3);
        return range.getBoundingClientRect().right <= Math.min(element.getBoundingClientRect().right, element.closest("button")?.getBoundingClientRect().right ?? 0) + 1;
      });
      expect(isInView).toBe(true);
    }
    await expect(page.locator(".node")).toHaveCount(3);
  });
}

test("the scores show the nodes that the sentence names", async ({ playground: p }) => {
  const prefers = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}]}}]}}";
  const plain = Array.from({ length: 40 }, (_, i) => node(`plain-${i}`)).join("");
  await p.openWith({ manifest: plain + node("wanted", "spec: {taints: [{key: old, effect: PreferNoSchedule}]}", "disk: ssd") + pod("web", `${prefers}, ${asks(1)}`) });
  await expect(p.decision).toContainText("wanted has it");
  await expect(p.decision.locator(".scores")).toContainText("wanted");
});

test("the reason stands in the headline, in view on a small laptop", async ({ playground: p, page }) => {
  await page.setViewportSize({ width: 1366, height: 657 });
  await p.open();
  await expect(p.decision.locator(".outcome").getByText("taint pool=gpu:NoSchedule is not tolerated")).toBeInViewport({ ratio: 1 });
});

test("the picked node's card covers no tile, and closes", async ({ playground: p, page }) => {
  await page.setViewportSize({ width: 1366, height: 657 });
  await p.openWith({ manifest: Array.from({ length: 400 }, (_, i) => node(`n${i}`)).join("") });
  await page.locator(".tile").last().click();
  await expect(page.locator(".spotlight .node")).toBeVisible();
  const [tiles, card] = [await p.cluster.locator(".scroll").boundingBox(), await page.locator(".spotlight").boundingBox()];
  expect(card?.y).toBeGreaterThanOrEqual((tiles?.y ?? 0) + (tiles?.height ?? 0) - 1);
  await page.getByRole("button", { name: /^Close the card/ }).click();
  await expect(page.locator(".spotlight")).toHaveCount(0);
});

test.describe("at 320 px", () => {
  test.use({ viewport: { width: 320, height: 640 }, locale: "es" });

  test("nothing overlaps, and targets and text are large enough", async ({ playground: p, page }) => {
    await p.open();
    for (const tab of await page.getByRole("navigation").getByRole("button").all()) {
      await tab.click();
      await expect(page.getByText(/Comprobando|Probando/)).toHaveCount(0);
      const faults = await page.evaluate(() => {
        const shown = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)].filter((element) => element.checkVisibility());
        const targets = shown("button, select, input:not([type=checkbox]), summary, h1").map((element) => ({ element, box: element.getBoundingClientRect() }));
        const overlap = (a: DOMRect, b: DOMRect) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
        return [
          ...(document.documentElement.scrollWidth > 320 ? ["the page scrolls sideways"] : []),
          ...shown("body *").filter((element) => [...element.childNodes].some((child) => child instanceof Text && child.data.trim()) && parseFloat(getComputedStyle(element).fontSize) < 12).map((element) => `small text: ${element.outerText}`),
          ...targets.filter(({ box }) => Math.min(box.width, box.height) < 23.5).map(({ element }) => `small target: ${element.ariaLabel ?? element.outerText}`),
          ...targets.filter(({ element, box }) => !element.closest(".grid-frame, .tabs") && (box.right > 320 || element.scrollWidth > element.clientWidth + 1)).map(({ element }) => `cut off: ${element.ariaLabel ?? element.outerText}`),
          ...targets.filter((a) => targets.some((b) => a !== b && a.element.parentElement === b.element.parentElement && overlap(a.box, b.box))).map(({ element }) => `overlap: ${element.outerText}`),
        ];
      });
      expect(faults).toEqual([]);
    }
  });
});

test("the node dialog takes a whole taint, and stays open on bad input", async ({ playground: p, page }) => {
  await p.open();
  await p.button("Labels and taints of a-2").click();
  await page.getByLabel("New taint").fill("team=red:Never");
  await p.button("Add taint").click();
  await expect(page.getByRole("dialog")).toContainText("invalid taint effect: Never");
  await expect(page.getByLabel("New taint")).toHaveValue("team=red:Never");
  await page.getByLabel("New taint").fill("team=red:PreferNoSchedule");
  await p.button("Add taint").click();
  await expect(p.node("a-2")).toContainText("team=red:PreferNoSchedule");
  await expect(page.getByRole("dialog")).toHaveCount(0);
});

test("a double click is one step", async ({ playground: p }) => {
  await p.open();
  await p.button("Cordon a-1").dblclick();
  await p.finish("true");
  await expect(p.output.locator(".command")).toHaveCount(2);
});

test("terms are numbered as the reasons number them", async ({ playground: p }) => {
  await p.open();
  await p.button(/^a-2: node affinity term 1 needs pool=gpu.*term 2 needs disk=ssd/s).click();
  await expect(p.decision.locator(".terms")).toContainText(/Term 1 pool=gpu.*Term 2 AND.*disk=ssd/);
});

test("Tab moves through the editor, unless it has been entered", async ({ playground: p, page }) => {
  await p.open();
  await p.button("New file").focus();
  await page.keyboard.press("Tab");
  await expect(p.editor).toBeFocused();
  await page.keyboard.press("Tab");
  await expect(p.editor).not.toBeFocused();
  await p.editor.locator(".cm-line").first().click();
  await page.keyboard.press("Tab");
  await expect(p.editor.locator(".cm-line").first()).toHaveText(/^ {2}# Why/);
});

test("focus is kept after Apply, Undo and a jump to a line", async ({ playground: p, page }) => {
  await p.open();
  await p.button(/^Apply: Tolerate/).press("Enter");
  await expect(p.decision).toContainText("Scheduled on c-gpu");
  await expect(page.locator(".side:focus-within")).toHaveCount(1);
  await p.button("Undo").press("Enter");
  await expect(p.pods(/^train-/)).toBeVisible();
  await expect(p.button("Undo")).toBeFocused();
  await p.button("Show the YAML").press("Enter");
  await expect(p.editor).toBeFocused();
});
