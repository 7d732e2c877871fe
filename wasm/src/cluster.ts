import { type Engine, stringify } from "./engine.js";
import { PodfitError } from "./error.js";
import type { Rules } from "./rules.js";
import type * as types from "./types.js";

/** Returns objects as a text that the engine reads. */
export function textOf(objects: types.Objects): string {
  const given: unknown = objects; // plain JavaScript may pass anything
  if (typeof given !== "string" && (typeof given !== "object" || given === null)) throw new PodfitError(`expected objects, or their YAML or JSON, and found ${String(given)}`);
  return typeof objects === "string" ? objects : stringify(objects);
}

const refOf = (subject: string | types.KubernetesObject) => (typeof subject === "string" ? { name: subject } : { text: textOf(subject) });

/** Returns the handle of one of the engine's clusters. */
export function clusterOf(engine: Engine, cluster: number, rules: Rules, onWarning: types.Options["onWarning"]): types.Cluster {
  const generation = engine.generation;
  let freed = false;
  const alive = () => engine.generation === generation;
  // The parameters are worked out in here, so that a bad argument rejects and does not throw.
  const call = async <T>(method: string, params: () => object = () => ({})) => {
    if (!alive()) throw new PodfitError("the cluster ended when podfit was stopped");
    const { result, warnings } = await engine.call<T>(`cluster.${method}`, { cluster, ...params() }, (question) => rules.answer(question));
    for (const warning of warnings) onWarning?.(warning);
    return result;
  };
  return {
    add: (objects) => call("add", () => ({ text: textOf(objects) })),
    remove: (objects) => call("remove", () => ({ text: textOf(objects) })),
    list: (kind, namespace) => call("list", () => ({ kind, namespace })),
    fork: async () => clusterOf(engine, await call("fork"), rules, onWarning),
    schedule: (pod) => call("schedule", () => ({ pod: refOf(pod) })),
    explain: (pod) => call("explain", () => ({ pod: refOf(pod) })),
    place: (pod, node) => call("place", () => ({ pod: refOf(pod), node })),
    scheduleAll: () => call("scheduleAll"),
    movable: (name) => call("movable", () => ({ name })),
    unbind: (...pods) => call("unbind", () => ({ pods: pods.map(refOf) })),
    evict: (pod) => call("evict", () => ({ pod: refOf(pod) })),
    addNode: (name, model) => call("addNode", () => ({ name, model: refOf(model) })),
    failNode: (...names) => call("failNode", () => ({ names })),
    failZone: (name) => call("failZone", () => ({ name })),
    async free() {
      if (freed || !alive()) return;
      freed = true;
      await call("free");
    },
  };
}
