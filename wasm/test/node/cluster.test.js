import assert from "node:assert/strict";
import { test } from "node:test";
import { Worker } from "node:worker_threads";

import { createCluster, matchesNode, matchesPod, PodfitError, schedule, sharedNode, stop, tolerates } from "podfit";

const object = (kind, name, more = {}, labels = {}) => ({ apiVersion: "v1", kind, metadata: { name, labels }, ...more });
const node = (name, labels = {}, spec = {}) =>
  object("Node", name, { spec, status: { allocatable: { cpu: "4", memory: "8Gi", pods: "110" } } }, { "kubernetes.io/hostname": name, ...labels });
const pod = (name, spec = {}, labels = {}, cpu = "1") => object("Pod", name, { spec: { containers: [{ name: "c", image: "i", resources: { limits: { cpu } } }], ...spec } }, labels);
const high = { ...object("PriorityClass", "high"), apiVersion: "scheduling.k8s.io/v1", value: 10 };
const workload = (kind, name, spec) => ({
  ...object(kind, name),
  apiVersion: "apps/v1",
  spec: { selector: { matchLabels: { app: name } }, template: { metadata: { labels: { app: name } }, spec: pod("").spec }, ...spec },
});
const places = async (cluster) => (await cluster.list("pods")).map(({ metadata, spec }) => `${metadata.name}@${spec.nodeName ?? ""}`).join(" ");
const team = (p) => p.metadata.labels?.team;
const oneTeam = { name: "OneTeam", fits: (p, n) => n.pods.every((other) => team(other) === team(p)) || "node(s) had another team" };

test("a cluster lives between calls, and its forks go their own way", async () => {
  const cluster = await createCluster([node("a"), node("b"), pod("old", { nodeName: "a" }, {}, "3")]);
  assert.equal((await cluster.schedule(pod("web", {}, {}, "2"))).node, "b", "a limit is admitted as a request");
  assert.equal(await places(cluster), "old@a");

  const fork = await cluster.fork();
  const refused = await fork.place(pod("web", {}, {}, "2"), "a");
  assert.deepEqual([refused.outcome, refused.nodes[0].reasons[0].message], ["Pending", "Insufficient cpu"]);
  await fork.place(pod("web"), "a");
  await fork.unbind(...(await fork.movable("a")));
  assert.equal(await places(fork), "old@ web@");
  await fork.remove(node("a"));
  assert.deepEqual((await fork.scheduleAll()).map((d) => d.node), ["b", "b"]);
  assert.equal(await places(cluster), "old@a");
  assert.deepEqual((await cluster.explain("old")).tied, ["a", "b"]);

  await cluster.free();
  await assert.rejects(cluster.list("pods"), /freed/);
  assert.equal(await places(fork), "old@b web@b");
  const nameless = { ...pod(""), metadata: { generateName: "job-" } };
  await fork.add([node("c"), nameless]);
  await fork.add(nameless);
  assert.match((await fork.place(nameless)).pod, /^default\/job-\w{5}$/);
  assert.equal((await fork.list("pods")).length, 5);
  stop();
  await assert.rejects(fork.list("pods"), /stopped/);
});

test("workloads, budgets, new nodes and lost zones", async () => {
  const zone = (name) => ({ "topology.kubernetes.io/zone": name });
  const cluster = await createCluster([node("a", zone("x")), workload("DaemonSet", "logs")]);
  await cluster.add(workload("StatefulSet", "db", { replicas: 2 }));
  await cluster.scheduleAll();
  await cluster.add({ ...object("PodDisruptionBudget", "db"), apiVersion: "policy/v1", spec: { maxUnavailable: 1, selector: { matchLabels: { app: "db" } } } });
  assert.deepEqual(await cluster.evict("db-0"), { evicted: true });
  assert.match((await cluster.evict("default/db-1")).message, /disruption budget/);
  await cluster.addNode("b", node("template", zone("y")));
  assert.deepEqual(await cluster.failZone("x"), ["default/db-1"]);
  await cluster.scheduleAll();
  assert.match(await places(cluster), /^db-0@b db-1@b logs-\w+@b$/);
  await cluster.add(workload("StatefulSet", "db", { replicas: 1 }));
  assert.match(await places(cluster), /^db-0@b logs-\w+@b$/);
});

test("it decides as the command does", async () => {
  const objects = [node("a"), node("b"), high, pod("low", { nodeName: "a" }, {}, "3"), workload("Deployment", "web", { replicas: 5 }), pod("urgent", { priorityClassName: "high" }, {}, "4")];
  const gist = (d) => [d.pod, d.outcome, d.node, d.victims, d.message];
  assert.deepEqual((await (await createCluster(objects)).scheduleAll()).map(gist), (await schedule(JSON.stringify(objects))).decisions.map(gist));
});

test("rules in JavaScript compose with the built-in ones, and show in explanations", async () => {
  const objects = [node("a", { disk: "ssd" }), node("b", { spare: "yes" }), node("c"), pod("red", { nodeName: "c" }, { team: "red" })];
  const spare = { name: "Spare", fits: (_, n) => "spare" in n.object.metadata.labels, ignoresPods: true };
  const cluster = await createCluster(objects, {
    disable: ["NodeAffinity"],
    predicates: [oneTeam, { name: "Either", any: ["NodeAffinity", spare] }],
    scorers: [{ name: "Late", weight: 5, blend: [{ name: "ByName", score: (_, n) => (n.name === "b" ? 99.6 : 0) }] }],
  });
  const { node: chosen, nodes } = await cluster.explain(pod("web", { nodeSelector: { disk: "ssd" } }));
  assert.deepEqual([chosen, nodes[1].scores.Late], ["b", 500]);
  assert.deepEqual(nodes[2].reasons.map((r) => r.predicate), ["OneTeam", "NodeAffinity", "Spare"]);
  assert.equal(nodes[2].reasons[0].message, "node(s) had another team");
});

test("a rule in JavaScript preempts as the built-in one that says the same, in crossings that do not grow with the nodes", async (t) => {
  const away = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: { team: "red" } } }] } };
  const noRed = { name: "NoRed", fits: (_, n) => !n.pods.some((other) => team(other) === "red") };
  const room = { name: "Room", fits: (_, n) => n.requested("cpu") + 2000 <= n.allocatable("cpu") };
  const posts = t.mock.method(Worker.prototype, "postMessage");
  const crossings = [];
  for (const count of [7, 210]) {
    const objects = [high];
    for (let i = 0; i < count; i++) {
      objects.push(node(`n${i}`), ...[0, 1, 2, 3].map((j) => pod(`p${i}-${j}`, { nodeName: `n${i}` }, { team: ((i % 7) + 9) & (1 << j) ? "red" : "blue" })));
    }
    objects.push(pod("nominee", { priorityClassName: "high" }, { team: "red" }));
    objects.at(-1).status = { nominatedNodeName: "n0" };
    const want = await (await createCluster(objects)).schedule(pod("web", { priorityClassName: "high", affinity: away }, {}, "2"));
    const cluster = await createCluster(objects, { disable: ["NodeResourcesFit"], predicates: [{ name: "Both", all: [noRed, room] }] });
    posts.mock.resetCalls();
    const got = await cluster.schedule(pod("web", { priorityClassName: "high" }, {}, "2"));
    crossings.push(posts.mock.callCount());
    assert.deepEqual([got.outcome, got.node, got.victims], ["Preempts", want.node, want.victims]);
  }
  assert.equal(crossings[1], crossings[0]);
  assert.ok(crossings[0] > 2 && crossings[0] < 20, String(crossings));
});

test("an exception in a rule rejects that call, changes nothing, and the next works", async () => {
  const thrown = new RangeError("no team");
  let answer = () => true;
  const cluster = await createCluster([node("a"), pod("first"), pod("second")], { predicates: [{ name: "Picky", fits: (p) => p.metadata.name === "first" || answer() }] });
  for (const [bad, want] of [
    [() => { throw thrown; }, { name: "PodfitError", message: "Pod default/second: Picky: no team", cause: thrown }],
    [() => undefined, /for node a it returned undefined, and must return true, false or a reason/],
    [async () => true, /a promise/],
  ]) {
    answer = bad;
    await assert.rejects(cluster.scheduleAll(), want);
    assert.equal(await places(cluster), "first@ second@");
  }
  answer = () => true;
  await cluster.scheduleAll();
  assert.equal(await places(cluster), "first@a second@a");
});

test("bad arguments reject with the cause, and change nothing", async () => {
  const cluster = await createCluster([node("a"), pod("web")]);
  for (const [call, want] of [
    [() => cluster.add([pod("fine"), pod("bad", {}, {}, "lots")]), /limits\[cpu\]/],
    [() => cluster.add(undefined), /expected objects/],
    [() => cluster.remove({ apiVersion: "v1", kind: "Pod", metadata: {} }), /needs its name/],
    [() => cluster.schedule("absent"), /no pod default\/absent/],
    [() => cluster.schedule(node("b")), /expected one Pod/],
    [() => cluster.place("web", "absent"), /no node "absent"/],
    [() => cluster.unbind("web", pod("absent")), /not in the cluster/],
    [() => cluster.addNode("a", "a"), /already has a node/],
    [() => cluster.failZone("x"), /no node in zone/],
    [() => cluster.list("podz"), /no kind "podz"/],
    [() => createCluster([], { predicates: [{ name: "X", fit: () => true }] }), /X has none of fits/],
    [() => createCluster([], { predicates: [() => true] }), /an object with a name/],
    [() => createCluster([], { predicates: ["NodeAffinity"] }), /listed twice/],
    [() => createCluster([], { scorers: [{ name: "X", score: () => 1, weight: 0 }] }), /weight 0/],
    [() => createCluster([], { disable: ["Nothing"] }), /no plugin "Nothing"/],
    [() => tolerates(node("a"), pod("web")), /expected a Pod/],
    [() => matchesNode({ matchExpressions: [{ key: "a", operator: "Near" }] }, node("a")), /operator/],
  ]) {
    await assert.rejects(call(), (error) => error instanceof PodfitError && want.test(error.message), String(want));
  }
  assert.equal(await places(cluster), "web@");
});

test("the leaves' questions", async () => {
  const ssd = node("a", { disk: "ssd" }, { taints: [{ key: "db", effect: "NoSchedule" }] });
  const term = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: { app: "db" } } };
  const db = pod("db", { nodeSelector: { disk: "ssd" }, tolerations: [{ key: "db", operator: "Exists" }] }, { app: "db" });
  const port = (name) => pod(name, { containers: [{ name: "c", ports: [{ hostPort: 80 }] }] });
  const elsewhere = { ...db, metadata: { name: "owner", namespace: "other" } };
  assert.deepEqual(
    await Promise.all([
      matchesNode(db, ssd), matchesNode({ matchExpressions: [{ key: "disk", operator: "NotIn", values: ["ssd"] }] }, ssd),
      tolerates(db, ssd), tolerates(pod("web"), ssd),
      matchesPod(term, db), matchesPod(term, db, { owner: elsewhere }),
      matchesPod({ ...term, namespaceSelector: { matchLabels: { env: "prod" } } }, db, { namespaces: { default: { env: "prod" } } }), matchesPod(term, pod("web")),
    ]),
    [true, false, true, false, true, false, true, false],
  );
  assert.deepEqual((await sharedNode(db, pod("web", { nodeSelector: { zone: "a" } }))).metadata.labels, { disk: "ssd", zone: "a" });
  assert.equal(await sharedNode(db, pod("web", { nodeSelector: { disk: "hdd" } })), null);
  assert.equal(await sharedNode(db, pod("web", { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } })), null);
  assert.equal(await sharedNode(port("a"), port("b")), null);
});
