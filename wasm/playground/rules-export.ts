// The rules as a KubeSchedulerConfiguration, and as programs that place the pods of the files that they are given.
import { hasPlugin, isGroup, ownNames, type Rules, type Test } from "./rules.js";

/** A string literal of YAML, Go and JavaScript alike. */
const quoted = (text: string) => JSON.stringify(text.toWellFormed());

const weightsOf = ({ weights, disabled }: Rules) => Object.entries(weights).filter(([name]) => !disabled.includes(name));

/** Returns undefined if there are rules of one's own, which a configuration cannot say. */
export function asConfiguration(rules: Rules): string | undefined {
  if (ownNames(rules).length > 0) return undefined;
  const list = (key: string, items: string[]) => (items.length > 0 ? [`      ${key}:`, ...items.map((item) => `      - {name: ${item}}`)] : []);
  const plugins = [...list("disabled", rules.disabled), ...list("enabled", weightsOf(rules).map(([name, weight]) => `${name}, weight: ${weight}`))];
  return [
    "apiVersion: kubescheduler.config.k8s.io/v1", "kind: KubeSchedulerConfiguration", "profiles:", "- schedulerName: default-scheduler",
    ...(plugins.length > 0 ? ["  plugins:", "    multiPoint:", ...plugins] : []),
    ...(rules.strategy ? ["  pluginConfig:", "  - name: NodeResourcesFit", `    args: {scoringStrategy: {type: ${rules.strategy}}}`] : []), "",
  ].join("\n");
}

interface Dialect {
  label(of: "node" | "pod", name: string, value: string): string;
  allocatable: string;
  requested: string;
}

function expression(test: Test, dialect: Dialect): string {
  const parts = (operator: string, empty: string) => test.tests.map((part) => (isGroup(part) ? `(${expression(part, dialect)})` : expression(part, dialect))).join(operator) || empty;
  const name = quoted(test.name);
  switch (test.kind) {
    case "all": return parts(" && ", "true");
    case "any": return parts(" || ", "false");
    case "not": return `!(${parts(" || ", "false")})`;
    case "free": return `${dialect.allocatable}(${name})-${dialect.requested}(${name}) >= ${test.least}`;
    case "allocatable": return `${dialect.allocatable}(${name}) >= ${test.least}`;
    default: return dialect.label(test.kind === "podLabel" ? "pod" : "node", name, test.value && quoted(test.value));
  }
}

const go: Dialect = {
  label(of, name, value) {
    const labels = of === "pod" ? "pod.Labels" : "node.Object().Labels";
    return value ? `${labels}[${name}] == ${value}` : `labels.Set(${labels}).Has(${name})`;
  },
  allocatable: "node.Allocatable",
  requested: "node.Requested",
};

function goPredicate(name: string, test: Test, indent: string): string {
  const inner = `${indent}\t`;
  if (!hasPlugin(test)) return `schedule.PredicateFunc(${name}, func(pod *corev1.Pod, node schedule.Node) bool {\n${inner}return ${expression(test, go)}\n${indent}})`;
  if (test.kind === "plugin") return `schedule.All(${name}, builtIn(${quoted(test.name)}))`;
  const parts = test.tests.map((part) => `${inner}${part.kind === "plugin" ? `builtIn(${quoted(part.name)})` : goPredicate(name, part, inner)},\n`).join("");
  const group = `schedule.${test.kind === "all" ? "All" : "Any"}(${name},\n${parts}${indent})`;
  return test.kind === "not" ? `schedule.Not(${name}, ${group})` : group;
}

export function asGo(rules: Rules): string {
  const changes = [
    rules.strategy && `if at := scorer(p, "NodeResourcesFit"); at != nil {\n\t\tat.Scorer = schedule.NodeResourcesFit{Strategy: schedule.${rules.strategy}}.Scorer()\n\t}`,
    ...weightsOf(rules).map(([name, weight]) => `if at := scorer(p, ${quoted(name)}); at != nil {\n\t\tat.Weight = ${weight}\n\t}`),
    ...rules.predicates.map(({ name, test }) => `p.Predicates = append(p.Predicates, ${goPredicate(quoted(name), test, "\t")})`),
    ...rules.scorers.map(({ name, weight, parts }) => {
      const scorers = parts.map(({ weight, test }) => {
        const own = `schedule.ScorerFunc(${quoted(name)}, func(pod *corev1.Pod, node schedule.Node) int64 {
\t\t\tif ${expression(test, go)} {\n\t\t\t\treturn schedule.MaxScore\n\t\t\t}\n\t\t\treturn 0\n\t\t})`;
        return `\t\tschedule.Weighted{Weight: ${weight}, Scorer: ${test.kind === "plugin" ? `scorer(p, ${quoted(test.name)}).Scorer` : own}},\n`;
      });
      return `p.Scorers = append(p.Scorers, schedule.Weighted{Weight: ${weight}, Scorer: schedule.Blend(${quoted(name)},\n${scorers.join("")}\t)})`;
    }),
    ...rules.disabled.map((name) => (name === "DefaultPreemption" ? "p.NoPreemption = true" : `disable(p, ${quoted(name)})`)),
  ].filter(Boolean).map((change) => `\t${change}\n`).join("");
  const ifUsed = (word: string, code: string) => (changes.includes(word) ? code : "");
  const helpers = ifUsed("scorer(p, ", `
func scorer(p *schedule.Profile, name string) *schedule.Weighted {
\tif i := slices.IndexFunc(p.Scorers, func(w schedule.Weighted) bool { return w.Scorer.Name() == name }); i >= 0 {
\t\treturn &p.Scorers[i]
\t}
\treturn nil
}
`) + ifUsed("disable(p, ", `
func disable(p *schedule.Profile, name string) {
\tp.Predicates = slices.DeleteFunc(p.Predicates, func(rule schedule.Predicate) bool { return rule.Name() == name })
\tp.Scorers = slices.DeleteFunc(p.Scorers, func(w schedule.Weighted) bool { return w.Scorer.Name() == name })
}
`);
  const builtIn = ifUsed("builtIn(", `\tbuiltIn := func(name string) schedule.Predicate {
\t\treturn p.Predicates[slices.IndexFunc(p.Predicates, func(rule schedule.Predicate) bool { return rule.Name() == name })]
\t}
`);
  const libraries = ifUsed("*corev1.Pod", '\tcorev1 "k8s.io/api/core/v1"\n') + ifUsed("labels.Set(", '\t"k8s.io/apimachinery/pkg/labels"\n');
  return `// go run . cluster.yaml
package main

import (
\t"fmt"
\t"log"
\t"os"
${helpers + builtIn && '\t"slices"\n'}
${libraries && `${libraries}\n`}\t"github.com/podfit/podfit/schedule"
\t"github.com/podfit/podfit/schedule/load"
)

func change(p *schedule.Profile) {
${builtIn}${changes}}
${helpers}
func main() {
\tin, err := load.Files(os.Args[1:]...)
\tif err != nil {
\t\tlog.Fatal(err)
\t}
\tprofiles := in.Scheduler.Profiles()
\tfor i := range profiles {
\t\tchange(&profiles[i])
\t}
\tscheduler, err := schedule.New(profiles...)
\tif err != nil {
\t\tlog.Fatal(err)
\t}
\tdecisions, err := scheduler.ScheduleAll(in.Cluster)
\tif err != nil {
\t\tlog.Fatal(err)
\t}
\tfor _, d := range decisions {
\t\tfmt.Println(d.Pod.Namespace+"/"+d.Pod.Name, d.Outcome, d.Node)
\t}
}
`;
}

const javaScript: Dialect = {
  label(of, name, value) {
    const labels = `${of === "pod" ? "pod" : "node.object"}.metadata.labels`;
    return value ? `${labels}?.[${name}] === ${value}` : `Object.hasOwn(${labels} ?? {}, ${name})`;
  },
  allocatable: "node.allocatable",
  requested: "node.requested",
};

function scriptPredicate(name: string, test: Test): string {
  if (!hasPlugin(test)) return `{ name: ${name}, fits: (pod, node) => ${expression(test, javaScript)} }`;
  const parts = (test.kind === "plugin" ? [test] : test.tests).map((part) => (part.kind === "plugin" ? quoted(part.name) : scriptPredicate(name, part))).join(", ");
  const group = `{ name: ${name}, ${test.kind === "any" || test.kind === "not" ? "any" : "all"}: [${parts}] }`;
  return test.kind === "not" ? `{ name: ${name}, not: ${group} }` : group;
}

export function asJavaScript(rules: Rules): string {
  const option = (key: string, items: string[]) => (items.length > 0 ? `  ${key}: [\n${items.map((item) => `    ${item},\n`).join("")}  ],\n` : "");
  const scorers = rules.scorers.map(({ name, weight, parts }) => {
    const blend = parts.map(({ weight, test }) =>
      test.kind === "plugin" ? `{ name: ${quoted(test.name)}, weight: ${weight} }` : `{ name: ${quoted(name)}, weight: ${weight}, score: (pod, node) => (${expression(test, javaScript)} ? 100 : 0) }`,
    );
    return `{ name: ${quoted(name)}, weight: ${weight}, blend: [${blend.join(", ")}] }`;
  });
  const configuration = rules.strategy && asConfiguration({ ...rules, disabled: [], weights: {}, predicates: [], scorers: [] });
  return `// node rules.mjs cluster.yaml
import { readFileSync } from "node:fs";

import { createCluster } from "podfit";

const files = process.argv.slice(2).map((name) => ({ name, text: readFileSync(name, "utf8") }));
${configuration ? `files.push({ name: "strategy", text: \`\n${configuration}\` });\n` : ""}const cluster = await createCluster(files, {
${option("disable", rules.disabled.map(quoted))}${option("predicates", rules.predicates.map(({ name, test }) => scriptPredicate(quoted(name), test)))}${option("scorers", [...weightsOf(rules).map(([name, weight]) => `{ name: ${quoted(name)}, weight: ${weight} }`), ...scorers])}});
for (const { pod, outcome, node = "" } of await cluster.scheduleAll()) console.log(pod, outcome, node);
`;
}
