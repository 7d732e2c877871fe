/**
 * kube-scheduler's answer without a cluster: where a pod goes, why not elsewhere,
 * whom it evicts and what to change. The work is done in a worker, which starts on the first call.
 */
import { compile, spawn } from "#platform";

import { clusterOf, textOf } from "./cluster.js";
import { Engine } from "./engine.js";
import { PodfitError } from "./error.js";
import { listOf, Rules } from "./rules.js";
import type * as types from "./types.js";

export { PodfitError };
export type * from "./types.js";

const engineOn = ({ wasm, devicesWasm }: types.InitializeOptions = {}) =>
  new Engine((devices) => {
    const given = devices ? devicesWasm : wasm;
    return given instanceof WebAssembly.Module ? Promise.resolve(given) : compile(given, devices);
  }, spawn);

let engine = engineOn();

/**
 * Loads podfit ahead of the first question. It is needed only to give `wasm` or `devicesWasm`,
 * which also does what {@link stop} does, or to load the device allocator early.
 */
export async function initialize(options: types.InitializeOptions = {}): Promise<void> {
  const { wasm, devicesWasm, ...others } = options;
  if ((wasm ?? devicesWasm) !== undefined) {
    engine.stop();
    engine = engineOn(options);
  }
  await engine.call("initialize", others);
}

/** Rejects every call under way, ends every session and cluster, and frees the worker. The next call starts a new one. */
export function stop(): void {
  engine.stop();
}

/** Places every unbound pod in queue order, each seeing those before it, with preemption. */
export function schedule(input: types.Input, options?: types.Options): Promise<types.Decisions> {
  return ask("schedule", input, options);
}

/** Judges each unbound pod, or those named, against the cluster as given, with a verdict for every node. */
export function explain(input: types.Input, options?: types.ExplainOptions): Promise<types.Decisions> {
  return ask("explain", input, options);
}

/** Counts how many more copies of a pod (`NAME`) or of a workload's pod (`KIND/NAME`) fit. */
export function capacity(input: types.Input, subject: string, options?: types.CapacityOptions): Promise<types.Capacity> {
  return ask("capacity", input, options, { subject });
}

/** Checks that everything fits, and still does after a loss, a drain or a rollout. */
export async function check(input: types.Input, options?: types.CheckOptions): Promise<types.Checks> {
  return ask("check", input, options, gateFiles(options));
}

/** Applies a change to the input before it, and says what that makes worse or better, in any namespace. */
export async function diff(before: types.Input, change: types.Input, options?: types.CheckOptions): Promise<types.Checks> {
  return ask("diff", before, options, { ...gateFiles(options), change: filesOf(change, "change") });
}

/** Finds the cheapest nodes on which everything runs, among the pools that have a price. */
export function plan(input: types.Input, options?: types.PlanOptions): Promise<types.Plan> {
  return ask("plan", input, options);
}

/** Searches clusters like the input's for the smallest that breaks an expectation. These are an object, or the YAML of the command's `--expect`. */
export function test(input: types.Input, expectations: types.Expectations | string, options?: types.TestOptions): Promise<types.Test> {
  return ask("test", input, options, { expect: { name: "expectations", text: typeof expectations === "string" ? expectations : JSON.stringify(expectations) } });
}

/** Sets what pods request against what nodes offer, and finds the room that is stranded and that which is left. */
export function usage(input: types.Input, options?: types.Options): Promise<types.Usage> {
  return ask("usage", input, options);
}

/** Starts a simulated cluster. Without input it has the three nodes of `podfit run`. */
export async function createSession(input: types.Input = [], options?: types.SessionOptions): Promise<types.Session> {
  const home = engine;
  const generation = home.generation;
  const session = await ask<number>("session.create", input, options);
  const alive = () => home.generation === generation;
  const call = async <T>(method: string, params?: object) => {
    if (!alive()) throw new PodfitError("the session ended when podfit was stopped");
    return (await home.call<T>(`session.${method}`, { session, ...params })).result;
  };
  return {
    run: (script) => call("run", { script }),
    advance: (seconds) => call("advance", { seconds }),
    now: async () => new Date(await call<string>("now")),
    list: (kind, namespace) => call("list", { kind, namespace }),
    events: () => call("events"),
    async close() {
      if (alive()) await call("close");
    },
  };
}

/** Starts a cluster that lives between calls, with rules of your own if you like. Its waiting pods are not placed until you ask. */
export async function createCluster(input: types.Input | types.Objects = [], options: types.ClusterOptions = {}): Promise<types.Cluster> {
  const [home, rules] = [engine, new Rules()];
  const isFile = (item: unknown) => typeof item === "object" && item !== null && "text" in item && !("kind" in item);
  const files = Array.isArray(input) && input.every(isFile) ? (input as types.Input) : textOf(input as types.Objects);
  const id = await ask<number>("cluster.create", files, options, {
    predicates: listOf(options.predicates, "predicates")?.map((rule) => rules.predicate(rule)),
    scorers: listOf(options.scorers, "scorers")?.map((rule) => rules.scorer(rule)),
  });
  return clusterOf(home, id, rules, options.onWarning);
}

/** Says whether a node meets a node selector term, or all of a pod's `nodeSelector` and required node affinity. */
export async function matchesNode(rules: types.KubernetesObject | types.NodeSelectorTerm, node: types.KubernetesObject): Promise<boolean> {
  const pod = "kind" in expect(rules, undefined) ? expect(rules, "Pod") : { spec: { affinity: { nodeAffinity: { [required]: { nodeSelectorTerms: [rules] } } } } };
  return (await engine.call<boolean>("matchesNode", { pod, node: expect(node, "Node") })).result;
}

/** Says whether a pod affinity or anti-affinity term selects a pod. */
export async function matchesPod(term: types.PodAffinityTerm, pod: types.KubernetesObject, options: types.TermOptions = {}): Promise<boolean> {
  const { owner = pod, namespaces } = options;
  const holder = { metadata: expect(owner, "Pod").metadata, spec: { affinity: { podAntiAffinity: { [required]: [term] } } } };
  return (await engine.call<boolean>("matchesPod", { pod: holder, other: expect(pod, "Pod"), namespaces })).result;
}

/** Says whether the pod tolerates every taint that would keep it off the node. */
export async function tolerates(pod: types.KubernetesObject, node: types.KubernetesObject): Promise<boolean> {
  return (await engine.call<boolean>("tolerates", { pod: expect(pod, "Pod"), node: expect(node, "Node") })).result;
}

/** Gives an example of a node that two pods could share, or null if their selectors, required anti-affinity or host ports rule that out. */
export async function sharedNode(one: types.KubernetesObject, other: types.KubernetesObject, options: Pick<types.TermOptions, "namespaces"> = {}): Promise<types.KubernetesObject | null> {
  return (await engine.call<types.KubernetesObject | null>("sharedNode", { pod: expect(one, "Pod"), other: expect(other, "Pod"), namespaces: options.namespaces })).result;
}

const required = "requiredDuringSchedulingIgnoredDuringExecution";

/** Two objects in the wrong order would otherwise get an answer. */
function expect<T>(object: T, kind: string | undefined): T {
  if (typeof object !== "object" || object === null || (kind && "kind" in object && object.kind !== kind)) throw new PodfitError(`expected ${kind ? `a ${kind}` : "a Pod or a term"}`);
  return object;
}

async function ask<T>(method: string, input: types.Input, options: types.Options | undefined, more?: object): Promise<T> {
  const { onWarning, ...params } = options ?? {};
  const { result, warnings } = await engine.call<T>(method, { ...params, ...more, input: filesOf(input, "input") });
  for (const warning of warnings) onWarning?.(warning);
  return result;
}

function filesOf(input: types.Input, what: string): readonly types.InputFile[] {
  const given: unknown = input; // plain JavaScript may pass anything
  if (typeof given !== "string" && !Array.isArray(given)) throw new PodfitError(`the ${what} must be a string, or an array of {name, text}`);
  return typeof input === "string" ? [{ name: "", text: input }] : input;
}

/** Returns the options that hold files, as the engine takes them. */
function gateFiles(options?: types.CheckOptions) {
  const accept = options?.accept;
  return accept === undefined ? {} : { accept: filesOf(accept, "accept option") };
}
