import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { createCluster, initialize, schedule } from "podfit";

const gpus = readFileSync(new URL("../../../examples/devices/gpus.yaml", import.meta.url), "utf8");
const node = (name) => ({ apiVersion: "v1", kind: "Node", metadata: { name }, status: { allocatable: { cpu: "4", pods: "9" } } });
const pod = (name) => ({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { containers: [{ name: "c", image: "i" }] } });

const plain = [node("a"), pod("p")].map((object) => JSON.stringify(object)).join("\n");

test("the second engine is not loaded until the input has devices", async () => {
  await initialize({ devicesWasm: "no-such-file.wasm" });
  assert.equal((await schedule(plain)).decisions[0].node, "a");
  await assert.rejects(schedule(gpus), /no-such-file/);
});

test("it takes over with all that the first one held", async () => {
  await initialize({ devicesWasm: new URL(import.meta.resolve("podfit/podfit-devices.wasm")) });
  const cluster = await createCluster([node("a"), node("b")]);
  const fork = await cluster.fork();
  await fork.place(pod("p"), "b");

  const { decisions } = await schedule(gpus);
  assert.deepEqual(decisions.map((d) => d.outcome), ["Scheduled", "Scheduled", "Scheduled", "Pending"]);
  assert.match(decisions[3].message, /cannot allocate all claims/);

  assert.deepEqual(await cluster.list("pods"), []);
  assert.deepEqual((await fork.list("pods")).map((p) => p.spec.nodeName), ["b"]);
});

test("the platform is named, and can be chosen", async () => {
  assert.equal((await schedule(plain, { platform: "aks" })).platform, "aks");
  await assert.rejects(schedule(plain, { platform: "ecs" }), /choose from upstream/);
});
