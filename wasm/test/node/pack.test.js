// Installs the tarball in an empty folder outside the checkout, and uses it as the manual says.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { chromium } from "@playwright/test";
import { capacity, check, explain } from "podfit";
import { build, createServer, preview } from "vite";

import { launchOptions } from "../../scripts/browsers.js";
import { root, scratch } from "./native.js";

const folder = scratch();
const write = (name, text) => writeFileSync(join(folder, name), text);
function run(command, args, cwd = folder) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

// dist/ is built already, and other tests are reading it.
const tarball = run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", folder], join(root, "wasm")).trim();
write("package.json", '{"type": "module"}');
run("npm", ["install", "--offline", "--no-audit", "--no-fund", `./${tarball}`]);

/** The pages' programs, each with the lines that its `// prints:` comments promise. */
const programs = ["docs/javascript.md", "wasm/README.md"].flatMap((page) =>
  [...readFileSync(join(root, page), "utf8").matchAll(/```js\n(.*?)```/gs)]
    .map(([, code]) => ({ code, prints: code.match(/(?<=\/\/ prints: ).*/g) }))
    .filter(({ prints }) => prints),
);

test("the manual's programs run under Node, and end by themselves", () => {
  assert.ok(programs.length >= 3);
  for (const { code, prints } of programs) {
    write("program.js", code);
    assert.deepEqual(run(process.execPath, ["program.js"]).trim().split("\n"), prints);
  }
});

test("the types describe real answers, accept right calls and refuse wrong ones", async () => {
  const shop = join(root, "examples/shop");
  const input = readdirSync(shop).filter((name) => name.endsWith(".yaml")).map((name) => ({ name, text: readFileSync(join(shop, name), "utf8") }));
  const decisions = await explain(input);
  // A literal may have no field that its type lacks.
  const literals = Object.entries({ Decisions: decisions, Capacity: await capacity(input, decisions.decisions[0].pod), Checks: await check(input, { formats: ["junit"] }) })
    .map(([type, answer]) => `export const a${type}: import("podfit").${type} = ${JSON.stringify(answer, null, 1)};`);
  write(
    "typed.ts",
    `import { createCluster, createSession, diff, explain, PodfitError, type Outcome } from "podfit";
const outcome: Outcome | undefined = (await explain("", { pods: ["web"] })).decisions[0]?.outcome;
const status: number = (await (await createSession()).run("true")).status;
const line: number | undefined = new PodfitError("").problems[0]?.line;
// @ts-expect-error there is no such option
await explain("", { pod: "web" });
const sarif: string | undefined = (await diff("", "", { minAvailable: "50%", formats: ["sarif"] })).reports?.sarif;
// @ts-expect-error there is no such format
await diff("", "", { formats: ["html"] });
const cluster = await createCluster([], { predicates: [{ name: "Any", any: ["NodeName", { name: "Few", fits: (_, node) => node.pods.length < 3 }] }] });
const node: string | undefined = (await (await cluster.fork()).place("web", "a")).node;
// @ts-expect-error a rule is not asynchronous
await createCluster([], { predicates: [{ name: "Late", fits: async () => true }] });
export { node, sarif, line, outcome, status };
${literals.join("\n")}`,
  );
  run(process.execPath, [join(root, "wasm/node_modules/typescript/bin/tsc"), "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "typed.ts"]);
});

const config = { root: folder, logLevel: "error", build: { target: "es2022" }, server: { host: "127.0.0.1", port: 0 }, preview: { host: "127.0.0.1", port: 0 } };

for (const [mode, start] of Object.entries({
  development: async () => (await createServer(config)).listen(),
  production: () => build(config).then(() => preview(config)),
})) {
  test(`a Vite page schedules a pod in ${mode}`, async (t) => {
    const [{ code, prints }] = programs;
    write("index.html", '<!doctype html><title>pod</title><script type="module" src="./page.js"></script>');
    write("page.js", code.replaceAll("console.log", "document.body.append"));
    const server = await start();
    t.after(() => server.close());
    const browser = await chromium.launch(launchOptions());
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(server.resolvedUrls.local[0]);
    await page.waitForFunction(() => document.body.textContent !== "", undefined, { timeout: 120_000 });
    assert.equal(await page.textContent("body"), prints.join(""));
    assert.equal(page.workers().length, 1);
  });
}

test("the example page places pods by a rule of its own", async (t) => {
  cpSync(join(root, "wasm/examples/page"), folder, { recursive: true });
  await build(config);
  const server = await preview(config);
  t.after(() => server.close());
  const browser = await chromium.launch(launchOptions());
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(server.resolvedUrls.local[0]);
  const add = async (team, answer) => {
    await page.getByRole("button", { name: team }).click();
    await page.getByRole("status").getByText(answer).waitFor();
  };
  await add("red", /red-1 runs on/);
  await add("green", /green-2 runs on/);
  await add("blue", /2 node\(s\) had too many teams/);
  await page.getByLabel("No node may hold").fill("2");
  await add("blue", /blue-3 runs on/);
  assert.deepEqual((await page.getByRole("listitem").allTextContents()).map((line) => line.split(",").length), [2, 1]);
});
