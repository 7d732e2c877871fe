import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import * as podfit from "podfit";

import { nativeCommand, root } from "./native.js";

const { capacity, check, createSession, diff, explain, initialize, PodfitError, schedule, stop } = podfit;

const native = nativeCommand();
const nodes = ["count=2,cpu=2,memory=4Gi"];
const pod = (cpu) => `apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - name: main
    image: web
    resources:
      requests: {cpu: ${cpu}}
`;
const outcome = async () => (await schedule(pod(1), { nodes })).decisions[0].outcome;

test("the exported names are those of version 1, and the few that were added", () => {
  assert.deepEqual(Object.keys(podfit), [
    "PodfitError", "capacity", "check", "createCluster", "createSession", "diff", "explain", "initialize", "matchesNode", "matchesPod", "plan", "schedule", "sharedNode", "stop", "test", "tolerates", "usage",
  ]);
});

test("each answer is the command's JSON", async () => {
  const folder = join(root, "examples/shop");
  const text = readdirSync(folder).filter((name) => name.endsWith(".yaml")).map((name) => readFileSync(join(folder, name), "utf8")).join("\n---\n");
  const input = [{ name: "<stdin>", text }];
  const subject = (await schedule(input)).decisions[0].pod;
  for (const [ask, ...args] of [
    [() => schedule(input), "schedule"],
    [() => explain(input, { pods: [subject] }), "explain", subject],
    [() => capacity(input, subject, { limit: 50 }), "capacity", subject, "--limit=50"],
    [() => check(input), "check"],
    [() => check(input, { only: ["drain"], selector: "app=none" }), "check", "--only=drain", "-l", "app=none"],
  ]) {
    const { stdout } = await native(text, ...args, "-f", "-", "-o", "json");
    assert.deepEqual(await ask(), JSON.parse(stdout), args.join(" "));
  }
});

test("the labs and lessons print what the command prints", async () => {
  const scripts = ["internal/console/testdata", "internal/lessons"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).filter((name) => name.endsWith(".sh")).map((name) => join(root, folder, name)),
  );
  assert.ok(scripts.length > 0);
  for (const path of scripts) {
    // The tail reaches the code that prints every kind of object.
    const script = `${readFileSync(path, "utf8")}\nfor k in $(kubectl api-resources -o name); do kubectl describe $k; kubectl get $k -o yaml; done`;
    const session = await createSession();
    const { status, stdout } = await native(script, "run", "-");
    assert.deepEqual(await session.run(script).then((result) => [result.status, result.stdout]), [status, stdout], path);
    await session.close();
  }
});

test("an error has the line and column, and a warning goes to onWarning", async () => {
  const error = await schedule([{ name: "web.yaml", text: pod("lots") }], { nodes }).catch((e) => e);
  assert.ok(error instanceof PodfitError);
  assert.deepEqual(error.problems.map(({ file, line, column }) => [file, line, column]), [["web.yaml", 9, 23]]);

  const warnings = [];
  await schedule(`${pod(1)}    tolerations: []\n`, { nodes, onWarning: (warning) => warnings.push(warning) });
  assert.deepEqual(warnings.map(({ line }) => line), [10]);
});

test("a bad call is refused, and the next one works", async () => {
  const circular = {};
  circular.self = circular;
  for (const [call, message] of [
    [() => schedule(), /the input must be/],
    [() => schedule([{ name: "a", text: 1 }]), /text: expected a string/],
    [() => schedule("", { kubernetesVersoin: "1.34" }), /unknown option "kubernetesVersoin"/],
    [() => schedule("", { kubernetesVersion: "new" }), /new/],
    [() => schedule("", circular), /not plain data/],
    [() => schedule("[".repeat(1e6)), /./],
    [() => capacity(pod(1)), /needs a subject/],
    [() => check("", { only: ["all"] }), /all/],
    [() => check("", { strict: "yes" }), /strict: expected true or false/],
    [() => check("", { draws: -1 }), /draws/],
    [() => check("", { minAvailable: "half" }), /minAvailable: "half" is neither/],
    [() => check("", { formats: ["html"] }), /the formats are/],
    [() => check("", { accept: [{ name: "ok.yaml", text: "\n- id: a" }] }), /ok.yaml:2:3: a has no reason/],
    [() => diff(pod(1)), /the change must be/],
    [() => diff(pod(1), "\n"), /the change is empty/],
    [() => initialize({ url: "x" }), /unknown option "url"/],
  ]) {
    await assert.rejects(call, { name: "PodfitError", message });
    assert.equal(await outcome(), "Scheduled");
  }
});

test("a session keeps its cluster, files and clock", async () => {
  const session = await createSession(undefined, { files: { "web.yaml": pod(1) } });
  const other = await createSession();
  assert.deepEqual(await session.run("kubectl apply -f web.yaml"), { stdout: "pod/web created\n", stderr: "", status: 0 });
  assert.deepEqual(await other.list("pods"), []);

  const [{ spec }] = await session.list("po", "default");
  const start = await session.now();
  await session.run(`podfit fail node ${spec.nodeName}`);
  await session.advance(349);
  assert.equal((await session.list("Pod"))[0].metadata.deletionTimestamp, undefined);
  await session.advance(1);
  assert.ok((await session.list("Pod"))[0].metadata.deletionTimestamp);
  assert.equal((await session.now()) - start, 350_000);
  assert.ok((await session.events()).some(({ reason }) => reason === "TaintManagerEviction"));

  assert.equal((await session.run("kubectl get pod absent")).status, 1);
  await assert.rejects(session.advance(NaN), /finite/);
  await session.close();
  await assert.rejects(session.now(), /closed/);
});

test("stop ends a runaway call, and podfit starts again", async () => {
  const session = await createSession();
  const runaway = session.run("while true; do kubectl get nodes; done");
  stop();
  await assert.rejects(runaway, /stopped/);
  await createSession(); // which takes the old one's number in the new worker
  await assert.rejects(session.now(), /session ended/);
  assert.equal(await outcome(), "Scheduled");
});

test("a failed load can be tried again", async () => {
  await assert.rejects(initialize({ wasm: join(root, "absent.wasm") }), /cannot load podfit/);
  await initialize({ wasm: await WebAssembly.compile(readFileSync(new URL(import.meta.resolve("podfit/podfit.wasm")))) });
  assert.equal(await outcome(), "Scheduled");
});
