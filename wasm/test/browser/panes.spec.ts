import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import type { TestInfo } from "@playwright/test";

import { asks, deployment, expect, node, type Playground, pod, test } from "./playground.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const names = ["a", "b", "c", "d"];
const manifest = node("one") + node("two", "", "disk: ssd") + node("three", "spec: {taints: [{key: x, effect: NoSchedule}]}", "disk: ssd, spare: x") + names.map((name) => pod(name)).join("");

/** Returns where the picture has each pod, as the exported programs print it. */
async function placements(p: Playground): Promise<string[]> {
  const lines = await p.cluster.locator(".node .pod").evaluateAll((pods) => pods.map((pod) => `default/${pod.ariaLabel?.split(",")[0] ?? ""} Scheduled ${pod.closest(".node")?.ariaLabel ?? ""}`));
  return lines.sort();
}

/** Downloads an export into the test's folder, beside the cluster. */
async function exported(p: Playground, info: TestInfo, form: string): Promise<[string, string]> {
  await p.tab(form).click();
  const downloading = p.page.waitForEvent("download");
  await p.page.getByRole("dialog").getByRole("button", { name: /^Download/ }).click();
  const download = await downloading;
  const [file, cluster] = [info.outputPath(download.suggestedFilename()), info.outputPath("cluster.yaml")];
  await download.saveAs(file);
  writeFileSync(cluster, manifest);
  return [file, cluster];
}

const linesOf = (command: string, ...args: string[]) => execFileSync(command, args, { cwd: root, encoding: "utf8" }).trim().split("\n").sort();

async function expectProgramsToAgree(p: Playground, info: TestInfo): Promise<void> {
  const wanted = await placements(p);
  const [program, cluster] = await exported(p, info, "Go");
  expect(linesOf("gofmt", "-l", program)).toEqual([""]);
  expect(linesOf("go", "run", program, cluster)).toEqual(wanted);
  rmSync(program); // or it would count as a package of the module
  expect(linesOf("node", ...(await exported(p, info, "JavaScript")))).toEqual(wanted);
}

test("plugins, weights and the strategy move pods, and export as a configuration and as programs", async ({ playground: p, page }, info) => {
  await p.openWith({ manifest });
  await p.tab("Rules").click();
  await page.getByLabel("Resource strategy").selectOption("MostAllocated");
  await page.getByRole("checkbox", { name: "TaintToleration" }).uncheck();
  await page.getByLabel("Weight of NodeResourcesFit").fill("9");
  await expect(page.locator(".moves")).toContainText(/Your rules move 2 pods.*b two → one/);
  await expect(p.pods(/on two without your rules/, "one")).toHaveCount(2);
  await p.button("Export").click();
  await p.expectAccessible();
  const files = (await exported(p, info, "KubeSchedulerConfiguration")).flatMap((file) => ["-f", file]);
  const { decisions } = JSON.parse(execFileSync("go", ["run", "./cmd/podfit", "schedule", "-o", "json", ...files], { cwd: root, encoding: "utf8" })) as { decisions: Record<string, string>[] };
  expect(decisions.map(({ pod, outcome, node }) => [pod, outcome, node].join(" "))).toEqual(await placements(p));
  await expectProgramsToAgree(p, info);
});

test("a predicate and a scorer are composed, go in a link as data, and export as programs", async ({ playground: p, page }, info) => {
  await p.openWith({ manifest });
  await p.tab("Rules").click();
  await page.getByRole("checkbox", { name: "TaintToleration" }).uncheck();
  await p.button("Add a predicate").click();
  const predicate = page.getByRole("group", { name: "Filter1" });
  const kinds = predicate.getByLabel("Kind of test");
  await kinds.first().selectOption("Any of");
  await kinds.nth(1).selectOption("Node label");
  await predicate.getByLabel("Key").fill("spare");
  await predicate.getByRole("button", { name: "Add a test" }).click();
  await kinds.nth(2).selectOption("Built-in");
  await predicate.getByLabel("Built-in").selectOption("TaintToleration");
  await kinds.nth(2).selectOption("All of");
  await predicate.getByRole("button", { name: "Add a test" }).last().click();
  await kinds.nth(4).selectOption("Node label");
  await predicate.getByLabel("Key").last().fill("disk");
  await predicate.getByLabel("Value").last().fill("ssd");
  await kinds.nth(4).selectOption("Not");
  await expect(p.pods(/Running/, "two")).toHaveCount(0);
  await expect(p.pods(/Running/, "three")).toHaveCount(2);

  await p.button("Add a scorer").click();
  const scorer = page.getByRole("group", { name: "Score1" });
  await scorer.getByLabel("Kind of test").selectOption("Node label");
  await scorer.getByLabel("Key").fill("spare");
  await scorer.getByRole("button", { name: "Add a part" }).click();
  await scorer.getByLabel("Kind of test").last().selectOption("Built-in");
  await scorer.getByLabel("Built-in").selectOption("NodeResourcesFit");
  await scorer.getByRole("button", { name: "Add a part" }).click();
  await scorer.getByLabel("Kind of test").last().selectOption("Pod label");
  await scorer.getByLabel("Key").last().fill('"); process.exit(3); ("');
  await scorer.getByLabel("Weight of Score1").fill("50");
  await expect(p.pods(/Running/, "three")).toHaveCount(4);
  await p.expectAccessible();

  await p.button("Share").click();
  const link = await page.getByLabel("Link").inputValue();
  await page.goto("about:blank");
  await page.goto(link);
  await expect(p.pods(/Running/, "three")).toHaveCount(4);
  await p.tab("Rules").click();
  await p.button("Export").click();
  await p.tab("KubeSchedulerConfiguration").click();
  await expect(page.getByRole("dialog")).toContainText("cannot say a rule of your own");
  await expectProgramsToAgree(p, info);
});

test("a link whose rules are not plain data is damaged", async ({ playground: p }) => {
  await p.openWith({ manifest, rules: { predicates: [{ name: "x", test: { kind: "script", value: "alert(1)" } }] } });
  await expect(p.notice).toContainText("This link is damaged");
});

const crowded = node("one") + node("two") + deployment("web", 2, asks(3));

test("a finding leads to its YAML, and its story replays in the picture", async ({ playground: p, page }) => {
  await p.openWith({ manifest: crowded });
  await p.tab("Findings").click();
  const finding = page.getByRole("article", { name: "node-loss/pending/deployment/default/web" });
  await expect(finding).toContainText("Without node one, 1 pod stays Pending");
  await p.expectAccessible();
  await finding.getByRole("button", { name: "Show the YAML" }).click();
  await expect(p.markedLine).toContainText("kind: Deployment");
  await finding.getByRole("button", { name: "Show it in the picture" }).click();
  const steps = Number(/\d+$/.exec(await p.button(/^Step 1 of/).innerText())?.[0]);
  for (let step = 1; step <= steps; step++) await p.button(`Step ${step} of ${steps}`).click();
  await expect(p.pods(/^web-.*Pending/)).toHaveCount(1);
});

test("the diff is against where the workspace started, and follows each change", async ({ playground: p, page }) => {
  await p.openWith({ manifest: crowded });
  await p.tab("Findings").click();
  await p.tab("Diff").click();
  await expect(page.locator(".side")).toContainText(/Nothing new breaks.*There before/);
  await p.append(node("three"));
  await expect(page.locator(".side")).toContainText(/Mended.*Without node/);
  await p.finish("kubectl create pdb web --selector=app=web --max-unavailable=0");
  await expect(page.locator(".side")).toContainText(/Something new breaks.*cannot be drained/);
  expect(readFileSync(await p.download("The workspace"), "utf8")).toContain("create pdb");
});

test.describe("in Spanish", () => {
  test.use({ locale: "es-ES" });

  test("reasons, fixes, findings and help are in Spanish, and Kubernetes' messages are not", async ({ playground: p, page }) => {
    await p.open();
    await expect(p.decision.locator(".outcome")).toContainText("no tolera el taint pool=gpu:NoSchedule");
    await expect(p.decision.locator(".fix").first()).toContainText("Tolera pool=gpu:NoSchedule Entonces se ejecuta en c-gpu.");
    await expect(p.decision.locator(".quote")).toContainText("0/6 nodes are available");
    await p.finish("help");
    await expect(p.output).toContainText("adelanta el reloj");
    await p.tab("Hallazgos").click();
    await expect(page.locator(".finding").first()).toContainText("no cabe: 1 pod se queda en Pending");
  });
});
