import { readFileSync } from "node:fs";

import { scenario } from "../../scripts/scenario.js";
import { expect, fixture, linkTo, node, type Playground, test } from "./playground.js";

/** The fixtures hold one workspace, with every kind of step. They must open for ever: never regenerate them. */
async function expectFixture(p: Playground): Promise<void> {
  await expect(p.clock).toHaveText("1:10");
  await expect(p.pods(/^web-.*Running/, "two")).toHaveCount(3);
  await expect(p.decision).toContainText("solo");
  await expect(p.decision).toContainText("Pending");
  await expect(p.page.getByLabel("Kubernetes version")).toHaveValue("1.33");
  await expect(p.output).toContainText("¡listo!");
}

test("a version 1 link opens", async ({ playground: p }) => {
  await p.open(fixture("link-v1.txt"));
  await expectFixture(p);
});

test("a version 1 workspace opens from a file, and is saved as it came", async ({ playground: p }) => {
  await p.open();
  await p.openFile("saved.json", fixture("workspace-v1.json"));
  await expectFixture(p);
  expect(JSON.parse(readFileSync(await p.download("The workspace"), "utf8"))).toEqual(JSON.parse(fixture("workspace-v1.json")));
});

test("a version 2 workspace opens from a file and from a link", async ({ playground: p, page }) => {
  await p.open(fixture("link-v2.txt"));
  for (const name of ["From a link", "saved"]) {
    await expect(page.getByRole("heading", { level: 1 })).toContainText(name);
    await expect(p.pods(/^web-.*Running/, "two")).toHaveCount(3);
    await expect(p.output).toContainText(/node\/one labeled\s*\^C/);
    await expect(p.node("one")).not.toContainText("Cordoned");
    await expect(p.clock).toHaveText("0:07");
    await p.openFile("saved.json", fixture("workspace-v2.json"));
  }
});

test("what the released page left in storage opens whole, the set-aside work too", async ({ playground: p, page }) => {
  await page.addInitScript((saved) => {
    if (sessionStorage.length > 0) return;
    const { local, session } = JSON.parse(saved) as Record<string, Record<string, string>>;
    Object.assign(localStorage, local);
    Object.assign(sessionStorage, session);
  }, fixture("storage-v1.json"));
  await p.open();
  await page.reload();
  await expectFixture(p);
  await p.prompt.press("ArrowUp");
  await expect(p.prompt).toHaveValue("kubectl cordon other-tab");
  await p.choose("Workspaces", "Work that was set aside (2)");
  await expect(p.node("big")).toContainText("Cordoned");
  await p.button("Workspaces").click();
  await page.getByRole("button", { name: /^Earlier work(?! \(2\))/ }).click();
  await expect(p.node("other-tab")).toContainText("Cordoned");
});

test("a link carries the work to another browser", async ({ playground: p, page, browser }) => {
  await p.open();
  await p.retype("replicas: 1", "replicas: 2");
  await p.button("Cordon b-1").click();
  await p.button("+10 s").click();
  await expect(p.clock).toHaveText("0:10");
  await p.button("Share").click();
  await p.button("Copy").click();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  expect(link).toMatch(/\/some\/sub\/path\/#v1\.[\w-]+$/);
  const other = await browser.newPage();
  await other.goto(link);
  await expect(other.getByRole("group", { name: "b-1", exact: true })).toContainText("Cordoned");
  await expect(other.getByRole("button", { name: /^train-/ })).toHaveCount(2);
  await expect(other).toHaveURL(p.url);
  await other.close();
});

for (const action of ["Play", "Undo", "Reset"]) {
  test(`a typed cluster outlasts an example in which ${action} is pressed, and another`, async ({ playground: p }) => {
    await p.open();
    await p.append(node("mine"));
    await p.choose("Examples", "A node goes silent");
    await expect(p.clock).toHaveText("0:50");
    await p.button(action).click();
    await expect(p.clock).not.toHaveText("0:50");
    await p.choose("Examples", "Preemption");
    await p.choose("Workspaces", "A shop in three zones");
    await expect(p.node("mine")).toBeVisible();
  });
}

test("work outlasts a link and then an example, and can be renamed and deleted", async ({ playground: p, page }) => {
  await p.open();
  await p.append(node("mine"));
  await p.open(linkTo({ manifest: node("theirs") }));
  await expect(p.node("theirs")).toBeVisible();
  await p.choose("Examples", "Preemption");
  await p.button("Workspaces").click();
  await p.button("Rename A shop in three zones").click();
  await page.getByLabel("New name").fill("<b>Mine</b>");
  await p.button("Save").click();
  await p.expectAccessible();
  await p.button("Remove From a link").click();
  await p.button("Delete").click();
  await expect(page.locator(".workspaces strong")).toHaveText(["<b>Mine</b>", "Preemption"]);
  await page.reload();
  await p.choose("Workspaces", "<b>Mine</b>");
  await expect(p.node("mine")).toBeVisible();
  await p.button("Workspaces").click();
  await expect(page.locator(".workspaces strong")).toHaveText(["<b>Mine</b>"]);
});

test("an older tab that is reloaded has what a newer one did", async ({ playground: p, page }) => {
  await p.open();
  await p.append(node("first"));
  await expect(p.node("first")).toBeVisible();
  const other = await p.another();
  await other.append(node("second"));
  await expect(other.node("second")).toBeVisible();
  await other.page.close();
  await page.reload();
  await expect(p.node("second")).toBeVisible();
});

const largeDump = scenario(30, 60) + `# ${"padding ".repeat(20)}\n`.repeat(4000);

test("work on a dump is saved while the clock plays", async ({ playground: p, page }) => {
  await p.open();
  await p.openFile("dump.yaml", largeDump);
  await expect(p.cluster).toContainText("30 nodes");
  await p.button("Play").click();
  await p.finish("kubectl cordon node-1");
  await page.reload();
  await expect(p.output).toContainText("node/node-1 cordoned");
});

test("a dump outlasts an example and a reload at once", async ({ playground: p, page }) => {
  await p.open();
  await p.openFile("dump.yaml", largeDump);
  await expect(p.cluster).toContainText("30 nodes");
  await p.choose("Examples", "Three empty nodes");
  await page.reload();
  await expect(p.cluster).toContainText("3 nodes");
  await p.choose("Workspaces", "dump.yaml");
  await expect(p.cluster).toContainText("30 nodes");
});

test("a dropped file does not overwrite its namesake", async ({ playground: p }) => {
  await p.open();
  await p.finish("echo '# mine' > app.yaml");
  await p.drop({ "app.yaml": "# dropped\n" });
  await expect(p.editor).toContainText("# dropped");
  await p.finish("cat app.yaml app-2.yaml");
  await expect(p.output).toContainText("# mine\n# dropped");
});

test("a file that is dropped with a workspace joins it", async ({ playground: p }) => {
  await p.open();
  await p.drop({ "app.yaml": "# dropped\n", "saved.json": fixture("workspace-v1.json") });
  await expectFixture(p);
  await expect(p.editor).toContainText("# dropped");
});

test("with broken YAML, Undo takes back the edit and not the last command", async ({ playground: p, page }) => {
  await p.open();
  await p.finish("kubectl cordon a-1");
  await p.retype("replicas: 1", "replicas: many");
  await expect(page.getByRole("alert")).toBeVisible();
  await p.button("Undo").click();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(p.node("a-1")).toContainText("Cordoned");
  await p.button("Redo").click();
  await expect(p.editor).toContainText("replicas: many");
});

test("a damaged link or workspace, and a newer one, leave the work alone", async ({ playground: p, page }) => {
  await p.open();
  await p.button("Cordon a-1").click();
  await expect(p.node("a-1")).toContainText("Cordoned");
  await page.goto("about:blank");
  await p.open(fixture("link-v1.txt").slice(0, -9));
  await expect(p.notice).toContainText("This link is damaged");
  await p.open("#v3.AAAA");
  await expect(p.notice).toContainText("newer playground");
  await p.drop({ "good.json": fixture("workspace-v1.json"), "cut.json": fixture("workspace-v1.json").slice(0, -9) });
  await expect(p.notice).toContainText("That workspace is damaged");
  await expect(p.node("a-1")).toContainText("Cordoned");
});

for (const fault of ["full", "disabled"]) {
  test(`with storage ${fault}, the page says so, offers the file and keeps the work while it is open`, async ({ playground: p, page }) => {
    await page.addInitScript((fault) => {
      const refuse = () => {
        throw new DOMException("no", fault === "full" ? "QuotaExceededError" : "SecurityError");
      };
      if (fault === "full") IDBObjectStore.prototype.put = Storage.prototype.setItem = refuse;
      else for (const name of ["indexedDB", "localStorage", "sessionStorage"]) Object.defineProperty(window, name, { get: refuse });
    }, fault);
    await p.open();
    await p.finish("kubectl cordon a-1");
    await p.choose("Examples", "Preemption");
    await p.choose("Workspaces", "A shop in three zones");
    await expect(page.getByRole("alert")).toContainText("not being saved");
    const download = page.waitForEvent("download");
    await p.button("Download the workspace").click();
    expect(readFileSync(await (await download).path(), "utf8")).toContain("kubectl cordon a-1");
  });
}
