import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { check, plan, usage } from "podfit";

import { nativeCommand, root } from "./native.js";

process.chdir(join(root, "examples/plan"));
const file = (name) => ({ name, text: readFileSync(name, "utf8") });
const dump = [file("dump.yaml")];
const instanceTypes = file("prices.csv");

test("plans, usage and upgrades are the command's", async () => {
  const native = nativeCommand();
  for (const [answer, ...args] of [
    [await plan(dump, { instanceTypes, survives: ["node-loss"], headroom: "20%", draws: 2, effort: 0.1 }), "plan", "--survives=node-loss", "--headroom=20%", "--draws=2", "--effort=0.1"],
    [await usage(dump, { instanceTypes }), "usage"],
    [await check(dump, { instanceTypes, only: ["upgrade"], pool: "small", surge: 0 }), "check", "--only=upgrade", "--pool=small", "--surge=0"],
  ]) {
    const { stdout } = await native("", ...args, "-f", "dump.yaml", "--instance-types=prices.csv", "-o", "json");
    assert.deepEqual(answer, JSON.parse(stdout));
  }
});

test("a bad table names its line", async () => {
  await assert.rejects(plan(dump, { instanceTypes: { name: "t.csv", text: "name,cpu,memory,price\na,2,8Gi,-1" } }), /t\.csv:2: price: a price cannot be negative/);
});
