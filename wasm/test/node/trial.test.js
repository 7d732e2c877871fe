import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { test as search } from "podfit";

import { nativeCommand, root } from "./native.js";

process.chdir(join(root, "examples/traps"));
const input = ["nodes.yaml", "wrong/db.yaml", "wrong/web.yaml"].map((name) => ({ name, text: readFileSync(name, "utf8") }));

test("a search finds what the command finds", async () => {
  const answer = await search(input, { "sts/db": { schedules: true, "only-on": "pool=db" } }, { runs: 20, seed: 6 });
  const { stdout } = await nativeCommand()("", "test", ...input.map(({ name }) => `--filename=${name}`), "sts/db", "--schedules", "--only-on=pool=db", "--runs=20", "--seed=6", "--output=json");
  assert.deepEqual(answer, JSON.parse(stdout));
  assert.deepEqual(answer.expectations.map(({ status }) => status), ["passed", "failed"]);
});

test("an unknown expectation is named, with the nearest", async () => {
  await assert.rejects(search(input, "deploy/web:\n  survive: drain"), /expectations:2: "survive" is no expectation; did you mean survives\?/);
});
