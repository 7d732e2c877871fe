// Measures a kept cluster in Node. docs/performance.md has the figures and the method.
import { createCluster } from "podfit";

import { scenario } from "./scenario.js";

const rules = {
  "no rule of its own": {},
  "a predicate over the node's pods": { predicates: [{ name: "FewPods", fits: (pod, node) => node.pods.filter((other) => other.metadata.labels.app === pod.metadata.labels.app).length < 3 }] },
};
const podFor = (i) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: `new-${i}`, labels: { app: `app-${i % 100}` } },
  spec: { containers: [{ name: "main", image: "app", resources: { requests: { cpu: `${100 + (i % 400)}m`, memory: "256Mi" } } }] },
});

for (const [name, options] of Object.entries(rules)) {
  const cluster = await createCluster(scenario(1000, 10_000));
  await cluster.scheduleAll();
  const objects = (await Promise.all(["nodes", "replicasets", "pods"].map((kind) => cluster.list(kind)))).flat();
  await cluster.free();
  // As a dump, so that the rule is not asked about the first 10,000.
  const kept = await createCluster(objects.map((object) => ({ ...object, metadata: { ...object.metadata, annotations: { "podfit/exported": "true" } } })), options);
  for (const method of ["schedule", "place"]) {
    const times = [];
    for (let i = 0; i < 1000; i++) {
      const start = performance.now();
      const { outcome } = await kept[method](podFor(i));
      times.push(performance.now() - start);
      if (outcome !== "Scheduled") throw new Error(`pod ${i} is ${outcome}`);
    }
    const [first] = times;
    const mean = times.slice(1).reduce((a, b) => a + b) / (times.length - 1);
    times.sort((a, b) => a - b);
    console.log(`${method}, ${name}: mean ${mean.toFixed(2)} ms, median ${times[500].toFixed(2)}, 99% ${times[990].toFixed(2)}, first ${first.toFixed(0)}`);
  }
  await kept.free();
}
