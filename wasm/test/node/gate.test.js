import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";

import Ajv from "ajv";
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { check, diff } from "podfit";

import { nativeCommand, root } from "./native.js";

process.chdir(join(root, "examples/gate"));
const file = (name) => ({ name, text: readFileSync(name, "utf8") });
const manifests = readdirSync("manifests").map((name) => file(`manifests/${name}`));
const change = [file("reports.yaml")];
const formats = ["text", "json", "sarif", "junit", "markdown", "accept"];

const hostile = '@team #1 www.example.com [a](b) ![c](d) <img src=x> </details> *e* `f` ``` | \\| &amp; {0}\u001b[2J\u202e\n# g\n/close';
/** A pod that stays Pending, with such text wherever a name need not be valid. */
const hostileInput = [{
  name: `${hostile}.yaml`,
  text: JSON.stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: "p", namespace: "shop", uid: "p", creationTimestamp: "2026-01-01T00:00:00Z",
      ownerReferences: [{ apiVersion: "example.com/v1", kind: hostile, name: hostile, uid: "owner", controller: true }],
    },
    spec: { containers: [{ name: "c", image: "i", resources: { requests: { cpu: 64 } } }] },
  }),
}];

async function hostileAnswer() {
  const input = [...manifests, ...hostileInput];
  const { id } = (await check(manifests)).findings[0];
  return check(input, { formats, accept: JSON.stringify([{ id, reason: hostile }, { id: hostile, reason: "gone" }]) });
}

test("each format is the command's, byte for byte", async () => {
  const native = nativeCommand();
  for (const [answer, ...args] of [
    [await check(manifests, { formats, strict: true, draws: 2, minAvailable: "50%" }), "check", "--strict", "--draws=2", "--min-available=50%"],
    [await diff(manifests, change, { formats, namespace: "batch", seed: 3 }), "diff", "--to=reports.yaml", "-n", "batch", "--seed=3"],
  ]) {
    const { reports, ...document } = answer;
    assert.deepEqual(document, JSON.parse(reports.json));
    assert.equal(document.status, "failed");
    for (const format of formats) {
      const { status, stdout } = await native("", ...args, "-f", "manifests", "-o", format);
      assert.deepEqual([status, stdout], [1, reports[format]], `${args[0]} -o ${format}`);
    }
  }
});

test("the entries that are offered make the gate pass, once they have reasons", async () => {
  const { accept } = (await check(manifests, { strict: true, formats: ["accept"] })).reports;
  await assert.rejects(check(manifests, { accept }), /has no reason/);
  const { status, findings } = await check(manifests, { strict: true, accept: accept.replaceAll('""', "known") });
  assert.deepEqual([status, findings.map(({ accepted }) => accepted)], ["passed", ["known", "known"]]);
});

test("SARIF is valid by its schema", async () => {
  const require = createRequire(import.meta.url);
  const valid = new Ajv({ allErrors: true, format: "full", schemaId: "auto" })
    .addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"))
    .compile(require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"));
  for (const { findings, reports } of [
    await check(manifests, { formats, only: ["fits"] }),
    await check("", { formats }),
    await check(manifests.map(({ text }) => text).join("---\n"), { formats }),
    await diff(manifests, change, { formats }),
    await hostileAnswer(),
  ]) {
    const log = JSON.parse(reports.sarif);
    assert.ok(valid(log), JSON.stringify(valid.errors));
    assert.deepEqual(log.runs[0].results.map(({ locations }) => locations.length), findings.map(() => 1));
    assert.equal(valid({ ...log, runs: [{ ...log.runs[0], results: [{ level: "fatal" }] }] }), false);
  }
});

test("in Markdown, text from the input is rendered as text", async () => {
  const { markdown } = (await hostileAnswer()).reports;
  const html = micromark(markdown, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
  assert.match(html, /<code>[^<]*@team[^<]*&lt;img/);
  const outsideCode = html.replace(/<code[^>]*>[^<]*<\/code>/g, "");
  assert.doesNotMatch(outsideCode, /[@#`*|\\]|www\.|\/close/);
  const own = ["h3", "h4", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "p", "br", "pre", "details", "summary"];
  assert.deepEqual(outsideCode.match(/(?<=<\/?)\w+/g).filter((tag) => !own.includes(tag)), []);
  assert.equal(html.match(/<details>/g).length, html.match(/<\/details>/g).length);
});
