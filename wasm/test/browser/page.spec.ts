import { expect, test } from "./playground.js";

test("the page works before the engine arrives, and a failed download can be tried again", async ({ playground: p, page }) => {
  let fail: (() => void) | undefined;
  const failed = new Promise<void>((resolve) => (fail = resolve));
  await page.route("**/*.wasm.gz", (route) => failed.then(() => route.fulfill({ status: 503 })), { times: 1 });
  await page.goto(p.url);
  await expect(page.getByRole("progressbar")).toBeVisible();
  await p.retype("replicas: 1", "replicas: 4");
  fail?.();
  await expect(page.getByRole("alert")).toContainText("could not be loaded");
  await p.button("Try again").click();
  await expect(p.pods(/^train-/)).toHaveCount(4);
  expect(p.faults.splice(0)).toEqual([expect.stringContaining("503")]);
});

test("broken YAML is marked, and the last good picture stays", async ({ playground: p, page }) => {
  await p.open();
  await p.retype("replicas: 1", "replicas: many");
  await expect(page.locator(".cm-lintRange-error")).toHaveText("many");
  await expect(page.getByRole("alert")).toContainText("last good picture");
  await expect(p.cluster).toContainText("6 nodes · 15 pods");
  await p.expectAccessible();
  await p.retype("replicas: many", "replicas: 2");
  await expect(p.cluster).toContainText("6 nodes · 16 pods");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("markup in a label, a name or an output is shown as text", async ({ playground: p, page }) => {
  const markup = "<img src=x onerror=alert(1)>";
  // An exported object is taken as it is, so nothing refuses these.
  const exported = { uid: "1", creationTimestamp: "2025-01-01T00:00:00Z" };
  const node = { apiVersion: "v1", kind: "Node", metadata: { name: markup, labels: { note: markup }, ...exported }, status: { allocatable: { pods: "9" } } };
  const spec = { nodeSelector: { note: "other" }, containers: [{ name: "main", image: "app" }] };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "web", namespace: "default", ...exported }, spec };
  await p.open();
  await p.openFile("dump.json", JSON.stringify({ kind: "List", items: [node, pod] }));
  await expect(p.node(markup)).toContainText(`note=${markup}`);
  await expect(p.decision).toContainText(`the node has note=${markup}`);
  await p.button(`Cordon ${markup}`).click();
  await expect(p.output).toContainText(`node/${markup} cordoned`);
  await expect(page.locator("img[src=x]")).toHaveCount(0);
});

test("the policy refuses inline scripts", async ({ playground: p, page }) => {
  await p.open();
  await page.evaluate(() => {
    document.body.append(Object.assign(document.createElement("script"), { textContent: "document.title = 'ran'" }));
  });
  await expect(page).toHaveTitle("podfit playground");
  await expect.poll(() => p.faults.splice(0)).toEqual([expect.stringContaining("Content Security Policy")]);
});

test("a pod can be picked by keyboard", async ({ playground: p, page }) => {
  await p.open();
  await p.editor.click();
  await page.keyboard.press("Escape");
  const first = p.node("a-1").locator(".pod").first();
  for (let i = 0; i < 25 && !(await first.evaluate((pod) => pod === document.activeElement)); i++) await page.keyboard.press("Tab");
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await expect(p.node("a-1").locator(".pod").last()).toHaveAttribute("aria-current", "true");
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe finds nothing in the ${colorScheme} theme`, async ({ playground: p, page }) => {
    await page.emulateMedia({ colorScheme });
    await p.open();
    await expect(p.button(/^Apply: /).first()).toBeVisible();
    await p.expectAccessible();
    await p.tab("Findings").click();
    await expect(page.locator(".finding").first()).toBeVisible();
    await p.expectAccessible();
    await p.tab("Rules").click();
    await p.button("Add a scorer").click();
    await page.getByLabel("Resource strategy").selectOption("MostAllocated");
    await expect(page.locator(".moved").first()).toBeVisible();
    await p.expectAccessible();
    await page.getByLabel("Resource strategy").selectOption("LeastAllocated");
    await p.pods(/^cart-/, "a-2").first().click();
    await p.button("Events").click();
    await expect(page.locator(".stack").first()).toBeVisible();
    await p.expectAccessible();
    await p.button("Labels and taints of c-gpu").click();
    await p.expectAccessible();
    await page.keyboard.press("Escape");
    await p.choose("Lessons", "Timed exam");
    await p.type("kubectl get nodes; kubectl get nothing");
    await expect(p.output).toContainText("nothing\"");
    await p.expectAccessible();
  });
}

test("a phone shows one pane at a time, and nothing overflows", async ({ playground: p, page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await p.open();
  await p.pods(/^train-/).click();
  await expect(p.decision).toBeVisible();
  await expect(p.cluster).toBeHidden();
  for (const name of ["YAML", "Terminal", "Decision", "Cluster"]) {
    await page.getByRole("navigation").getByRole("button", { name }).click();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await p.expectAccessible();
  }
});
