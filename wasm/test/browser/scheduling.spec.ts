import { readFileSync } from "node:fs";

import { scenario } from "../../scripts/scenario.js";
import { expect, test } from "./playground.js";

test("it opens on a Pending pod, whose verdicts lead to their lines, and answers an edit", async ({ playground: p, page }) => {
  await p.open();
  await expect(p.decision).toContainText("It fits none of 6 nodes");
  await p.button(/^c-gpu: taint pool=gpu:NoSchedule/).click();
  await expect(p.markedLine).toHaveText("  - key: pool");
  await p.button(/^a-2: node affinity term 1/).click();
  await expect(p.decision).toContainText("Its terms on a-2");
  await page.locator("button.term", { hasText: "disk=ssd" }).click();
  await expect(p.markedLine).toHaveText("- key: disk");

  await p.retype("values: [ssd]", "values: [hdd]");
  await p.retype("cpu: 3", "cpu: 1");
  await expect(p.pods(/^train-.*Running/, "b-2")).toBeVisible();
});

test("applying a fix runs its command and places the pod, and undo takes it back", async ({ playground: p }) => {
  await p.open();
  await p.button(/^Apply: Tolerate/).click();
  await expect(p.output).toContainText("deployment.apps/train patched");
  await expect(p.pods(/^train-.*Running/, "c-gpu")).toBeVisible();
  await expect(p.decision).toContainText("Scheduled on c-gpu");
  await p.button("Undo").click();
  await expect(p.pods(/^train-.*Pending/)).toBeVisible();
});

test("preemption shows its candidates, and its victims until their grace period ends", async ({ playground: p, page }) => {
  await p.open();
  await p.choose("Examples", "Preemption");
  await expect(p.decision).toContainText("Preempts 2 pods to get onto node-3");
  await expect(page.locator(".candidates > li")).toHaveCount(3);
  await expect(p.pods(/^encode-.*Terminating.*gone in 0:30/, "node-3")).toHaveCount(2);
  await expect(p.pods(/^payments, Pending, nominated/, "node-3")).toBeVisible();
  await p.button("Next event").click();
  await expect(p.pods(/^payments, Running/, "node-3")).toBeVisible();
  await expect(page.locator(".candidates .chosen li")).toHaveText([/^encode-/, /^encode-/]);
  await p.button("Events").click();
  await expect(page.locator(".events li", { hasText: "Preempted" })).toHaveCount(2);
});

test("a failed node's pods count down 300 seconds, and are then replaced", async ({ playground: p }) => {
  await p.open();
  await p.button("Fail c-1").click();
  await expect(p.output).toContainText("podfit fail node c-1");
  await p.button("Next event").click();
  await expect(p.clock).toHaveText("0:50");
  await expect(p.node("c-1")).toContainText("unreachable:NoExecute");
  await expect(p.pods(/^web-.*evicted in 5:00/, "c-1")).toHaveCount(2);
  await p.type("sleep 299");
  await expect(p.pods(/^web-.*Running.*evicted in 0:01/, "c-1")).toHaveCount(2);
  await p.button("Play").click();
  await expect(p.pods(/^web-.*Terminating/, "c-1")).toHaveCount(2);
  await p.button("Pause").click();
  await p.button("Reset").click();
  await expect(p.clock).toHaveText("0:00");
});

test("clicks on a node are echoed as commands", async ({ playground: p, page }) => {
  await p.open();
  await p.button("Cordon a-1").click();
  await expect(p.node("a-1")).toContainText("Cordoned");
  await p.button("Labels and taints of a-2").click();
  await page.getByLabel("New taint").fill("team=red");
  await p.button("Add taint").click();
  await expect(p.node("a-2")).toContainText("team=red:NoSchedule");
  await p.button("Labels and taints of a-2").click();
  await p.button("Remove disk=hdd").click();
  await expect(p.node("a-2")).not.toContainText("disk");
  await expect(p.output.locator(".command")).toHaveText([
    "kubectl cordon a-1",
    "kubectl taint node a-2 team=red:NoSchedule --overwrite",
    "kubectl label node a-2 disk-",
  ]);
});

test("every example shows what its description says", async ({ playground: p, page }) => {
  await p.open();
  await p.choose("Examples", "A node goes silent");
  await expect(p.pods(/^checkout-.*evicted in 0:30/, "node-2")).toBeVisible();
  await p.choose("Examples", "A preference that loses");
  await expect(p.decision).toContainText("Scheduled on node-2");
  await expect(page.locator(".stack")).toHaveCount(3);
  await p.retype("weight: 60", "- weight: 100");
  await expect(p.decision).toContainText("Scheduled on node-1");
  await p.choose("Examples", "A rollout that deadlocks");
  await expect(p.decision).toContainText("didn't match pod anti-affinity rules");
  await p.retype("maxUnavailable: 0", "maxUnavailable: 1");
  await p.button("+5 min").click();
  await expect(p.cluster).toContainText("Every pod has a node");
  await p.choose("Examples", "Three empty nodes");
  await expect(p.cluster).toContainText("3 nodes · 0 pods");
  await expect(page.locator(".problems")).toHaveCount(0);
});

test("a dump of 1,000 nodes can be explored", async ({ playground: p, page }) => {
  await p.open();
  await p.openFile("big.yaml", scenario(1000, 2000));
  await expect(p.cluster).toContainText("1,000 nodes · 2,000 pods");
  const dump = readFileSync(await p.download("The cluster as YAML"), "utf8");
  expect(dump.match(/^kind: Pod$/gm)).toHaveLength(2000);

  await p.choose("Examples", "Three empty nodes");
  await p.drop({ "dump.yaml": dump });
  await expect(p.cluster).toContainText("1,000 nodes · 2,000 pods");
  await expect(page.locator(".tile")).toHaveCount(1000);
  await page.locator(".tile[title^='node-500,']").click();
  await page.locator(".spotlight .pod").first().click();
  await expect(p.decision).toContainText("It is on node-500");
  await page.getByRole("searchbox").fill("node-99");
  await expect(page.locator(".node")).toHaveCount(11);
});

test("the second engine comes with the first device, and the node cards show who has which", async ({ playground: p, page }) => {
  const fetched: string[] = [];
  page.on("request", (request) => fetched.push(request.url()));
  const second = () => fetched.filter((url) => url.includes("podfit-devices")).length;
  await p.open();
  await expect(p.decision).toContainText("It fits none of 6 nodes");
  expect(second()).toBe(0);
  await p.choose("Examples", "GPUs through device claims");
  await expect(p.pods(/^train-.*Pending/)).toBeVisible({ timeout: 60_000 });
  await expect(page.locator(".meter.devices .figures")).toHaveText(["2/3", "1/4"]);
  expect(second()).toBe(1);
});

test("a Pending pod gets nodes added for it at a cost, or the reasons why none would help", async ({ playground: p, page }) => {
  await p.open();
  await expect(page.locator(".summary")).toContainText("2.00 an hour");
  await p.button("Add nodes for me").click();
  await expect(p.decision).toContainText(/No more nodes like these make every pod run.*taint pool=gpu:NoSchedule/);
  await p.retype("values: [ssd]", "values: [hdd]");
  await expect(p.decision).not.toContainText("No more nodes like these");
  await p.button("Add nodes for me").click();
  await expect(p.pods(/^train-.*Running/, "b-3")).toBeVisible();
  await expect(page.locator(".summary")).toContainText("2.06 an hour");
});

test("a workload is broken on request, and the counterexample plays in the picture", async ({ playground: p, page }) => {
  const traps = (name: string) => readFileSync(new URL(`../../../examples/traps/${name}.yaml`, import.meta.url), "utf8");
  await p.open();
  await p.openFile("traps.yaml", `${traps("nodes")}---\n${traps("wrong/web")}`);
  await expect(p.cluster).not.toContainText("c-gpu");
  await p.cluster.getByRole("button", { name: /^web-/ }).first().click();
  await p.button("Try to break it").click();
  await page.getByRole("checkbox", { name: "Every pod gets a node" }).check();
  await page.getByRole("checkbox", { name: "Survives a lost zone" }).check();
  await p.button("Search").click();
  await expect(page.getByRole("dialog")).toContainText(/--schedules It held in \d+ clusters.*zone-loss It breaks.*nodeTaintsPolicy/s, { timeout: 90_000 });
  await p.expectAccessible();
  await p.button("Show it in the picture").click();
  await expect(p.pods(/^web-.*Pending/)).toHaveCount(0);
  const steps = Number(/\d+$/.exec(await p.button(/^Step 1 of/).innerText())?.[0]);
  for (let step = 1; step <= steps; step++) await p.button(`Step ${step} of ${steps}`).click();
  await expect(p.pods(/^web-.*Pending/)).toHaveCount(1);
});
