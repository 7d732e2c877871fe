// Rules that are written in JavaScript stay on this side of the bridge. The engine gets their shape,
// and asks about many nodes at once: see internal/kept/script.go.
import { messageOf, PodfitError } from "./error.js";
import type { KubernetesObject, NodeView, Predicate, Scorer } from "./types.js";

interface Resident {
  object: KubernetesObject;
  requests: Record<string, number>;
}

/** As `kept.Question`. */
export interface Question {
  function: number;
  pod: KubernetesObject;
  reset?: boolean;
  updates?: { slot: number; object?: KubernetesObject; allocatable?: Record<string, number>; pods: (Resident | number)[] }[];
  slots: number[];
  changes?: { without?: number[]; with?: Resident[] }[];
}

class View implements NodeView {
  readonly name: string;
  readonly pods: readonly KubernetesObject[];

  constructor(
    readonly object: KubernetesObject,
    readonly offers: Record<string, number>,
    readonly residents: readonly Resident[],
  ) {
    this.name = object.metadata.name;
    this.pods = residents.map((resident) => resident.object);
  }

  allocatable(resource: string): number {
    return this.offers[resource] ?? 0;
  }

  requested(resource: string): number {
    return resource === "pods" ? this.pods.length : this.residents.reduce((sum, { requests }) => sum + (requests[resource] ?? 0), 0);
  }
}

type Judge = (pod: KubernetesObject, node: NodeView) => boolean | string | number;

/** The functions of a cluster and its forks, and the nodes as those last saw them. */
export class Rules {
  readonly #functions: Judge[] = [];
  #nodes: View[] = [];

  /** Returns a predicate as the engine takes it. */
  predicate(rule: Predicate): object {
    if (typeof rule === "string") return { name: rule };
    const { fits, all, any, not, ...rest } = checked<AnyPredicate>(rule, "predicate");
    if ([fits, all, any, not].filter((part) => part !== undefined).length > 1) throw new PodfitError(`predicate ${rule.name} may have only one of fits, all, any and not`);
    return {
      ...rest,
      function: this.#keep(rule.name, fits, (answer) => (typeof answer === "boolean" || typeof answer === "string" ? answer : undefined), "true, false or a reason"),
      all: listOf(all, "all")?.map((part) => this.predicate(part)),
      any: listOf(any, "any")?.map((part) => this.predicate(part)),
      not: not === undefined ? undefined : this.predicate(not),
    };
  }

  /** Returns a scorer as the engine takes it. */
  scorer(rule: Scorer): object {
    if (typeof rule === "string") return { name: rule };
    const { score, blend, ...rest } = checked<AnyScorer>(rule, "scorer");
    return {
      ...rest,
      function: this.#keep(rule.name, score, (answer) => (typeof answer === "number" && answer >= 0 && answer <= 100 ? Math.round(answer) : undefined), "a number from 0 to 100"),
      blend: listOf(blend, "blend")?.map((part) => this.scorer(part)),
    };
  }

  #keep(name: string, judge: Judge | undefined, valid: (answer: unknown) => ReturnType<Judge> | undefined, wanted: string): number | undefined {
    if (judge === undefined) return undefined;
    if (typeof judge !== "function") throw new PodfitError(`rule ${name}: expected a function, found ${typeof judge}`);
    const add = this.#functions.push((pod, node) => {
      const given: unknown = judge(pod, node);
      const answer = valid(given);
      if (answer === undefined) throw new TypeError(`for node ${node.name} it returned ${given instanceof Promise ? "a promise" : messageOf(given)}, and must return ${wanted}`);
      return answer;
    });
    return add - 1;
  }

  /** Gives an answer for each node of a question, or throws what the function throws. */
  answer({ function: index, pod, reset, updates = [], slots, changes }: Question): unknown[] {
    if (reset) this.#nodes = [];
    for (const { slot, object, allocatable = {}, pods } of updates) {
      const residents = pods.map((resident) => (typeof resident === "number" ? known(this.#nodes[slot]?.residents[resident]) : resident));
      const { object: was, offers } = object ? { object, offers: allocatable } : known(this.#nodes[slot]);
      this.#nodes[slot] = new View(was, offers, residents);
    }
    const judge = known(this.#functions[index]);
    return slots.map((slot, i) => {
      const node = known(this.#nodes[slot]);
      if (!changes) return judge(pod, node);
      const { without = [], with: added = [] } = known(changes[i]);
      return judge(pod, new View(node.object, node.offers, [...node.residents.filter((_, at) => !without.includes(at)), ...added]));
    });
  }
}

interface AnyPredicate {
  fits?: Judge;
  all?: readonly Predicate[];
  any?: readonly Predicate[];
  not?: Predicate;
}

interface AnyScorer {
  score?: Judge;
  blend?: readonly Scorer[];
}

/** Plain JavaScript may pass anything. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- it is the checked cast
function checked<T>(rule: unknown, what: string): T {
  if (typeof rule !== "object" || rule === null) throw new PodfitError(`a ${what} must be the name of a built-in one, or an object with a name`);
  return rule as T;
}

export function listOf<T>(list: readonly T[] | undefined, what: string): readonly T[] | undefined {
  const given: unknown = list;
  if (given !== undefined && !Array.isArray(given)) throw new PodfitError(`${what}: expected an array`);
  return list;
}

function known<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("the engine refers to something that it has not sent");
  return value;
}
