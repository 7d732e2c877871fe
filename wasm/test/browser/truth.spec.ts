import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";

import { asks, deployment, dump, expect, node, type Playground, pod, test } from "./playground.js";

const badge = (p: Playground) => p.decision.locator(".badge");
const containers = [{ name: "main", image: "app" }];

test("a pod of another scheduler is Pending", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one") + pod("other", `schedulerName: volcano, ${asks(1)}`) });
  await expect(badge(p)).toHaveText("Pending");
  await expect(p.decision).toContainText("waits for the scheduler volcano");
});

test("a bound pod that is too large for its node is Running, and would not be placed again", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one") + pod("big", `nodeName: one, ${asks(9)}`) });
  await expect(badge(p)).toHaveText("Running");
  await expect(p.decision).toContainText("It is on one. If it were created now: it would fit none");
});

test("a pod on a missing node is drawn", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one") + pod("stray", `nodeName: gone, ${asks(1)}`) });
  await expect(p.cluster.getByRole("toolbar", { name: "On no node of this cluster" })).toContainText("stray");
});

test("ImagePullBackOff is drawn as that", async ({ playground: p }) => {
  const status = { phase: "Pending", containerStatuses: [{ name: "main", ready: false, state: { waiting: { reason: "ImagePullBackOff" } } }] };
  await p.openWith({ manifest: `${node("one")}---\n${dump("Pod", { metadata: { name: "web", namespace: "default" }, spec: { nodeName: "one", containers }, status })}` });
  await expect(p.pods(/^web, ImagePullBackOff/, "one")).toContainText("ImagePullBackOff");
  await expect(badge(p)).toHaveText("ImagePullBackOff");
});

test("a dump's unbound pods are said to have been placed", async ({ playground: p }) => {
  await p.openWith({ manifest: `${node("one")}---\n${dump("Pod", { metadata: { name: "web", namespace: "default" }, spec: { containers }, status: { phase: "Pending" } })}` });
  await expect(p.cluster).toContainText("1 pod had no node in the dump, and podfit has placed it: web");
});

test("a Deployment that a quota blocks says so, until the quota goes", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one"), steps: [{ run: "kubectl create quota none --hard=pods=0; kubectl create deployment web --image=app" }] });
  await expect(p.cluster).toContainText(/Deployment web cannot create its pods.*exceeded quota: none/);
  await p.finish("kubectl delete quota none; sleep 60");
  await expect(p.cluster).not.toContainText("cannot create");
});

const classes = "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}\n";

test("a fix says how many replicas it places, and whom it evicts", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one") + pod("batch", asks(4)) + deployment("web", 2, asks(2)) });
  await expect(p.decision.locator(".fix summary").first()).toContainText("All 2 waiting replicas then run");
  await p.choose("Examples", "A shop");
  await expect(p.decision.locator(".fix summary", { hasText: "PriorityClass" })).toContainText(/evicts? default\/cart-/);
});

test("Apply follows a replica that was placed", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one", "spec: {unschedulable: true}") + deployment("web", 3, asks(3)) });
  await p.pods(/^web-/).last().click();
  await p.button(/^Apply: Uncordon node one$/).first().click();
  await expect(badge(p)).toHaveText("Running");
});

test("sums name the nominated pods", async ({ playground: p }) => {
  const apply = (text: string) => ({ run: `kubectl apply -f - <<EOF\n${text}EOF` });
  await p.openWith({ manifest: node("one") + classes + pod("batch", asks(2)), steps: [apply(pod("urgent", `priorityClassName: high, ${asks(3)}`)), apply(pod("small"))], pod: "default/small" });
  await expect(p.node("one")).toContainText("2+3/4");
  await expect(p.decision).toContainText("counting the room kept for the nominated default/urgent");
});

test("a message goes when its cause does", async ({ playground: p, page }) => {
  await p.open();
  await p.retype("replicas: 1", "replicas: many");
  await expect(page.getByRole("alert")).toBeVisible();
  await p.button("Cordon a-1").click();
  await expect(p.notice).toContainText("cannot be built yet");
  await p.retype("replicas: many", "replicas: 1");
  await expect(p.notice).toBeEmpty();
});

test("a reload and a link show the same pod and node, after a rollout has replaced the pod", async ({ playground: p, page, browser }) => {
  await p.open();
  await p.pods(/^cart-/, "a-2").first().click();
  await p.finish("kubectl rollout restart deployment cart; sleep 120");
  await p.node("b-2").getByRole("button", { name: /^b-2/ }).click();
  await expect(p.decision).toContainText("Its terms on b-2");
  const name = await p.decision.getByRole("heading", { level: 2 }).innerText();
  expect(name).toMatch(/^cart-/);
  await page.reload();
  await expect(p.decision).toContainText(new RegExp(`^${name}.*Its terms on b-2`));
  await p.button("Share").click();
  const other = await browser.newPage();
  await other.goto(await page.getByLabel("Link").inputValue());
  await expect(other.locator(".decision")).toContainText(new RegExp(`^${name}.*Its terms on b-2`));
  await other.close();
});

test("a link too long to open is not offered, and the file is", async ({ playground: p, page }) => {
  await p.open();
  await p.openFile("noise.yaml", node("one") + randomBytes(900_000).toString("base64").replaceAll(/.{100}/g, "\n# $&") + "\n");
  await expect(p.node("one")).toBeVisible();
  await p.button("Share").click();
  await expect(p.button("Download the workspace")).toBeVisible();
  await expect(page.getByLabel("Link")).toHaveCount(0);
});

test("the cluster as YAML says what it cannot carry", async ({ playground: p }) => {
  await p.open();
  await p.finish("podfit fail node a-1");
  expect(readFileSync(await p.download("The cluster as YAML"), "utf8")).toMatch(/^# This leaves out the failure of a-1/);
  await expect(p.notice).toContainText("leaves out the failure of a-1");
});

const tainted = `apiVersion: v1
kind: Node
metadata: {name: one}
spec:
  taints:
  - {key: first, effect: NoSchedule}
  - {key: second, effect: NoSchedule}
status: {allocatable: {cpu: 4, pods: 9}}
`;

test("with broken YAML, a verdict leads to the live object", async ({ playground: p, page }) => {
  await p.openWith({ manifest: tainted + pod("web") });
  await p.editor.focus();
  await page.keyboard.insertText("broken: [\n\n\n");
  await expect(page.getByRole("alert")).toBeVisible();
  await p.decision.locator("button.term", { hasText: "second" }).click();
  await expect(p.tab("node/one")).toHaveAttribute("aria-current", "true");
});

test("a verdict leads to the container that asks for most", async ({ playground: p }) => {
  const containers = [1, 8].map((cpu) => `\n  {name: c${cpu}, image: app, resources: {requests: {cpu: ${cpu}}}}`).join(",");
  await p.openWith({ manifest: node("one") + pod("web", `containers: [${containers}]`) });
  await p.button(/^one: needs 9 cpu/).click();
  await expect(p.markedLine).toContainText("c8");
});

test("a verdict does not lead to a file that was never applied", async ({ playground: p }) => {
  await p.openWith({ manifest: node("one") + pod("web", asks(9)), steps: [{ write: "copy.yaml", text: pod("web", asks(9)) }] });
  await p.button(/^one: needs 9 cpu/).click();
  await expect(p.markedLine).toBeVisible();
  await expect(p.tab("cluster.yaml")).toHaveAttribute("aria-current", "true");
});

test("a taint that has been removed leads to no line, and its neighbour to its own", async ({ playground: p }) => {
  await p.openWith({ manifest: tainted + node("two") + pod("web"), steps: [{ run: "kubectl taint node one first-" }] });
  await p.decision.locator(".grid").getByRole("button", { name: "one", exact: true }).click();
  await p.decision.locator("button.term", { hasText: "first:" }).click();
  await expect(p.notice).toContainText("no longer in the cluster");
  await expect(p.markedLine).toHaveCount(0);
  await p.decision.locator("button.term", { hasText: "second:" }).click();
  await expect(p.markedLine).toHaveText("  - {key: second, effect: NoSchedule}");
});

test("a node without allocatable, or without pods in it, gets a warning on its line", async ({ playground: p, page }) => {
  await p.openWith({ manifest: "apiVersion: v1\nkind: Node\nmetadata: {name: bare}\n---\napiVersion: v1\nkind: Node\nmetadata: {name: podless}\nstatus:\n  allocatable: {cpu: 4}\n" });
  await expect(page.locator(".problems li")).toHaveText([/Line 1 Node bare: status.allocatable: it is missing/, /Line 9 Node podless: status.allocatable: it has no pods/]);
});
