package playground

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/wasm/internal/kept"
)

// Rules are what the rules pane changes in every profile. They are data, so a link that holds some runs nobody's code.
type Rules struct {
	Disabled   []string          `json:"disabled"`
	Weights    map[string]int64  `json:"weights"`
	Strategy   schedule.Strategy `json:"strategy"`
	Predicates []struct {
		Name string `json:"name"`
		Test test   `json:"test"`
	} `json:"predicates"`
	Scorers []struct {
		Name   string `json:"name"`
		Weight int64  `json:"weight"`
		// A scorer is the mean of its parts. Each is a built-in scorer, or a test without built-in predicates.
		Parts []struct {
			Weight int64 `json:"weight"`
			Test   test  `json:"test"`
		} `json:"parts"`
	} `json:"scorers"`
}

// A test is one of playground/rules.ts, which says what each kind means and exports it as code.
type test struct {
	Kind  string `json:"kind"`
	Tests []test `json:"tests"`
	// Name is that of a plugin, a label or a resource.
	Name  string `json:"name"`
	Value string `json:"value"`
	Least int64  `json:"least"`
}

func (r Rules) none() bool {
	return len(r.Disabled)+len(r.Weights)+len(r.Strategy)+len(r.Predicates)+len(r.Scorers) == 0
}

func (r Rules) addTo(scheduler *schedule.Scheduler) (*schedule.Scheduler, error) {
	if r.none() {
		return scheduler, nil
	}
	rules := kept.Rules{Disable: r.Disabled, Strategy: r.Strategy}
	for _, name := range slices.Sorted(maps.Keys(r.Weights)) {
		if !slices.Contains(r.Disabled, name) {
			rules.Scorers = append(rules.Scorers, kept.Rule{Name: name, Weight: new(r.Weights[name])})
		}
	}
	for _, own := range r.Predicates {
		rules.Predicates = append(rules.Predicates, own.Test.rule(own.Name))
	}
	for _, own := range r.Scorers {
		blend := kept.Rule{Name: own.Name, Weight: &own.Weight, Blend: []kept.Rule{}}
		for _, part := range own.Parts {
			rule := kept.Rule{Name: part.Test.Name, Weight: &part.Weight}
			if part.Test.Kind != "plugin" {
				rule.Name, rule.Test = own.Name, part.Test.holds
			}
			blend.Blend = append(blend.Blend, rule)
		}
		rules.Scorers = append(rules.Scorers, blend)
	}
	return rules.AddTo(scheduler, nil)
}

// rule returns the test as a predicate. All its parts but the built-in ones have its name, which is what a refusal shows.
func (t test) rule(name string) kept.Rule {
	parts := []kept.Rule{}
	for _, part := range t.Tests {
		parts = append(parts, part.rule(name))
	}
	switch {
	case !t.hasPlugin():
		return kept.Rule{Name: name, Test: t.holds}
	case t.Kind == "plugin":
		return kept.Rule{Name: name, All: []kept.Rule{{Name: t.Name}}}
	case t.Kind == "all":
		return kept.Rule{Name: name, All: parts}
	case t.Kind == "any":
		return kept.Rule{Name: name, Any: parts}
	}
	return kept.Rule{Name: name, Not: &kept.Rule{Name: name, Any: parts}}
}

func (t test) hasPlugin() bool {
	return t.Kind == "plugin" || slices.ContainsFunc(t.Tests, test.hasPlugin)
}

func (t test) holds(pod *corev1.Pod, node schedule.Node) bool {
	has := func(labels map[string]string) bool {
		value, present := labels[t.Name]
		return present && (t.Value == "" || value == t.Value)
	}
	some := func(outcome bool) bool {
		return slices.ContainsFunc(t.Tests, func(part test) bool { return part.holds(pod, node) == outcome })
	}
	switch resource := corev1.ResourceName(t.Name); t.Kind {
	case "all":
		return !some(false)
	case "any":
		return some(true)
	case "not":
		return !some(true)
	case "nodeLabel":
		return has(node.Object().Labels)
	case "podLabel":
		return has(pod.Labels)
	case "free":
		return node.Allocatable(resource)-node.Requested(resource) >= t.Least
	case "allocatable":
		return node.Allocatable(resource) >= t.Least
	}
	return false
}

// A plugin is one of the manifest's first profile, as it is without the rules.
type plugin struct {
	Name    string `json:"name"`
	Filters bool   `json:"filters,omitempty"`
	Weight  int64  `json:"weight,omitempty"`
}

func (p *Playground) plugins() (all []plugin) {
	profile := cmp.Or(p.origin.input.Scheduler, p.session.Sim().Scheduler()).Profiles()[0]
	for _, predicate := range profile.Predicates {
		all = append(all, plugin{Name: predicate.Name(), Filters: true})
	}
	for _, w := range profile.Scorers {
		i := slices.IndexFunc(all, func(known plugin) bool { return known.Name == w.Scorer.Name() })
		if i < 0 {
			i, all = len(all), append(all, plugin{Name: w.Scorer.Name()})
		}
		all[i].Weight = w.Weight
	}
	if !profile.NoPreemption {
		all = append(all, plugin{Name: "DefaultPreemption"})
	}
	return all
}

// A move is a pod that would be elsewhere without the rules. No node is "".
type move struct {
	Pod  string `json:"pod"`
	From string `json:"from"`
	To   string `json:"to"`
}

func (p *Playground) moveOf(pod *corev1.Pod) *move {
	if p.plain == nil {
		return nil
	}
	was := p.plain.session.Sim().Pod(pod.Namespace, pod.Name)
	if was == nil || was.Spec.NodeName == pod.Spec.NodeName {
		return nil
	}
	return &move{podName(pod), was.Spec.NodeName, pod.Spec.NodeName}
}
