package schedule_test

// The engine's arguments and decisions, in the reference scheduler's types.

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
)

func (v variant) args() reference.Args {
	shape := func(points []schedule.ShapePoint) (converted []reference.ShapePoint) {
		for _, p := range points {
			converted = append(converted, reference.ShapePoint(p))
		}
		return converted
	}
	args := reference.Args{
		AddedAffinity:                      v.Affinity.Added,
		IgnoredResources:                   v.Fit.IgnoredResources,
		IgnoredResourceGroups:              v.Fit.IgnoredResourceGroups,
		FitStrategy:                        string(v.Fit.Strategy),
		FitShape:                           shape(v.Fit.Shape),
		BalancedResources:                  v.Balance.Resources,
		StorageShape:                       shape(v.Binding.Shape),
		ListDefaults:                       v.Spread.ListDefaults,
		DefaultConstraints:                 v.Spread.DefaultConstraints,
		HardPodAffinityWeight:              v.PodAffinity.HardPodAffinityWeight,
		IgnorePreferredTermsOfExistingPods: v.PodAffinity.IgnorePreferredTermsOfExistingPods,
	}
	for _, r := range v.Fit.Resources {
		args.FitResources = append(args.FitResources, reference.ResourceWeight(r))
	}
	return args
}

// An answer is all that the engine and the reference scheduler must agree on.
type answer = reference.Result

func answerOf(d *schedule.Decision) answer {
	a := answer{
		Outcome: string(d.Outcome), Node: d.Node, Message: d.Message, Victims: names(d.Victims),
		Failed: d.Failed, KeepsNomination: d.KeepsNomination,
	}
	a.Tied = append(a.Tied, d.Tied()...)
	if d.Failed {
		a.Message = "" // a parser's words, which a table test has
	}
	for _, b := range d.Bindings {
		a.Bindings = append(a.Bindings, b.Claim.Name+"="+cmp.Or(b.Volume, &corev1.PersistentVolume{}).Name)
	}
	slices.Sort(a.Bindings)
	for _, c := range d.Candidates {
		a.Candidates = append(a.Candidates, reference.Candidate{
			Node: c.Node, Victims: names(c.Victims), Violations: c.Cost.Violations,
		})
	}
	for _, verdict := range d.Nodes {
		if verdict.Feasible && d.Outcome != schedule.Gated {
			a.Feasible = append(a.Feasible, verdict.Node)
		}
		for plugin, score := range verdict.Scores {
			if score == 0 {
				continue
			}
			if a.Scores == nil {
				a.Scores = map[string]map[string]int64{}
			}
			if a.Scores[verdict.Node] == nil {
				a.Scores[verdict.Node] = map[string]int64{}
			}
			a.Scores[verdict.Node][plugin] = score
		}
	}
	return a
}
