// The rules pane's changes to the scheduler. They are data: wasm/internal/playground/rules.go gives them their effect.

export const testKinds = ["nodeLabel", "podLabel", "free", "allocatable", "plugin", "all", "any", "not"] as const;

/**
 * A test of a pod on a node.
 *
 * - nodeLabel, podLabel: it has the label `name`, and with `value` unless that is empty.
 * - free, allocatable: the node has at least `least` of the resource `name`, in millicores for cpu.
 * - plugin: the built-in rule `name`.
 * - all, any, not: all of `tests` hold, one does, or none does.
 */
export interface Test {
  kind: (typeof testKinds)[number];
  name: string;
  value: string;
  least: number;
  tests: Test[];
}

export interface Rules {
  disabled: string[];
  weights: Record<string, number>;
  strategy: "" | "MostAllocated";
  predicates: { name: string; test: Test }[];
  /** Each is the weighted mean of its parts: built-in scorers, and tests that give 100 or 0. */
  scorers: { name: string; weight: number; parts: { weight: number; test: Test }[] }[];
}

export const noRules: Rules = { disabled: [], weights: {}, strategy: "", predicates: [], scorers: [] };

export const mostWeight = 100;
export const namePattern = /^[A-Za-z][\w-]{0,62}$/;

export const isGroup = ({ kind }: Test) => kind === "all" || kind === "any" || kind === "not";
export const hasPlugin = (test: Test): boolean => test.kind === "plugin" || test.tests.some(hasPlugin);
export const ownNames = ({ predicates, scorers }: Rules) => [...predicates, ...scorers].map(({ name }) => name);

export function hasRules(rules: Rules): boolean {
  return rules.disabled.length + Object.keys(rules.weights).length + rules.strategy.length + ownNames(rules).length > 0;
}

/** Whether the pane could have made them. Names also stand in exported code. */
export function isSound(rules: Rules): boolean {
  const [names, parts] = [ownNames(rules), rules.scorers.flatMap((scorer) => scorer.parts)];
  const weights = [...Object.values(rules.weights), ...[...rules.scorers, ...parts].map(({ weight }) => weight)];
  return (
    [...names, ...rules.disabled, ...Object.keys(rules.weights)].every((name) => namePattern.test(name)) && new Set(names).size === names.length &&
    weights.every((weight) => weight >= 1 && weight <= mostWeight) && !parts.some(({ test }) => test.tests.some(hasPlugin))
  );
}
