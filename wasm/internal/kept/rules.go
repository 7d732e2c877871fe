package kept

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
)

// Rules change every profile of an input.
type Rules struct {
	Predicates []Rule `json:"predicates"`
	Scorers    []Rule `json:"scorers"`
	// Disable names built-in plugins, each of which goes as a predicate and as a scorer.
	Disable []string `json:"disable"`
	// Strategy, if set, is that of NodeResourcesFit's scorer.
	Strategy schedule.Strategy `json:"-"`
}

// A Rule is a predicate or a scorer. With a name alone it is the built-in one.
type Rule struct {
	Name string `json:"name"`
	// Function is its place among those that the script holds.
	Function    *int   `json:"function"`
	IgnoresPods bool   `json:"ignoresPods"`
	Weight      *int64 `json:"weight"`
	All         []Rule `json:"all"`
	Any         []Rule `json:"any"`
	Not         *Rule  `json:"not"`
	Blend       []Rule `json:"blend"`
	// Test is a function of the playground's own. As a scorer it gives full marks or none.
	Test func(*corev1.Pod, schedule.Node) bool `json:"-"`
}

// preemption is the plugin that is neither a predicate nor a scorer.
const preemption = "DefaultPreemption"

// AddTo returns a scheduler with the rules. Only those that are written in JavaScript need ask.
func (r Rules) AddTo(scheduler *schedule.Scheduler, ask Asker) (*schedule.Scheduler, error) {
	script, profiles := &script{ask: ask}, scheduler.Profiles()
	var err error
	for i := range profiles {
		p, standard := &profiles[i], schedule.DefaultProfile()
		for j, w := range p.Scorers {
			if fit := (schedule.NodeResourcesFit{Strategy: r.Strategy}); r.Strategy != "" && w.Scorer.Name() == fit.Name() {
				p.Scorers[j].Scorer = fit.Scorer()
			}
		}
		b := builder{script: script, predicates: slices.Concat(p.Predicates, standard.Predicates), scorers: slices.Concat(p.Scorers, standard.Scorers)}
		for _, name := range r.Disable {
			if !slices.Contains(b.names(), name) {
				b.fail("disable: there is no plugin %q: they are %s", name, strings.Join(b.names(), ", "))
			}
			p.Predicates = slices.DeleteFunc(p.Predicates, func(p schedule.Predicate) bool { return p.Name() == name })
			p.Scorers = slices.DeleteFunc(p.Scorers, func(w schedule.Weighted) bool { return w.Scorer.Name() == name })
			p.NoPreemption = p.NoPreemption || name == preemption
		}
		p.Predicates = append(p.Predicates, each(r.Predicates, b.predicate)...)
		for _, rule := range r.Scorers {
			// Naming a built-in one gives it another weight.
			if rule.Function == nil && rule.Blend == nil && rule.Test == nil {
				p.Scorers = slices.DeleteFunc(p.Scorers, func(w schedule.Weighted) bool { return w.Scorer.Name() == rule.Name })
			}
			p.Scorers = append(p.Scorers, b.scorer(rule))
		}
		err = cmp.Or(err, b.err)
	}
	if err == nil {
		script.scheduler, err = schedule.New(profiles...)
	}
	return script.scheduler, err
}

// A builder makes the rules of one profile. The built-in ones have that profile's arguments.
type builder struct {
	script     *script
	predicates []schedule.Predicate
	scorers    []schedule.Weighted
	err        error
}

func (b *builder) fail(format string, args ...any) {
	b.err = errors.Join(b.err, fmt.Errorf(format, args...))
}

func (b *builder) names() []string {
	names := slices.Concat(each(b.predicates, schedule.Predicate.Name), each(b.scorers, func(w schedule.Weighted) string { return w.Scorer.Name() }), []string{preemption})
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *builder) predicate(r Rule) schedule.Predicate {
	switch i := slices.IndexFunc(b.predicates, func(p schedule.Predicate) bool { return p.Name() == r.Name }); {
	case r.Name == "":
		b.fail("a predicate has no name")
	case r.Function != nil:
		return scripted{b.script, r}
	case r.Test != nil:
		return schedule.PredicateFunc(r.Name, r.Test)
	case r.All != nil:
		return schedule.All(r.Name, each(r.All, b.predicate)...)
	case r.Any != nil:
		return schedule.Any(r.Name, each(r.Any, b.predicate)...)
	case r.Not != nil:
		return schedule.Not(r.Name, b.predicate(*r.Not))
	case i >= 0:
		return b.predicates[i]
	default:
		b.fail("predicate %s has none of fits, all, any and not, and is no built-in one", r.Name)
	}
	return nil
}

func (b *builder) scorer(r Rule) schedule.Weighted {
	w := schedule.Weighted{Weight: 1}
	switch i := slices.IndexFunc(b.scorers, func(w schedule.Weighted) bool { return w.Scorer.Name() == r.Name }); {
	case r.Name == "":
		b.fail("a scorer has no name")
	case r.Function != nil:
		w.Scorer = scriptedScorer{b.script, r}
	case r.Test != nil:
		w.Scorer = schedule.ScorerFunc(r.Name, func(pod *corev1.Pod, node schedule.Node) int64 {
			if r.Test(pod, node) {
				return schedule.MaxScore
			}
			return 0
		})
	case r.Blend != nil:
		w.Scorer = schedule.Blend(r.Name, each(r.Blend, b.scorer)...)
	case i >= 0:
		w = b.scorers[i]
	default:
		b.fail("scorer %s has neither score nor blend, and is no built-in one", r.Name)
	}
	if r.Weight != nil {
		w.Weight = *r.Weight
	}
	return w
}

func each[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, value := range values {
		results[i] = f(value)
	}
	return results
}
