package schedule

import (
	"fmt"

	"github.com/podfit/podfit/schedule/internal/store"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Scorer prefers the nodes whose domains gather the most weight: from the pod's preferred terms,
// from running pods' preferred terms that select it, and from their required affinity to it.
func (p InterPodAffinity) Scorer() Scorer { return builtinScorer{p} }

func (p InterPodAffinity) check() error {
	if w := p.HardPodAffinityWeight; w != nil && (*w < 0 || *w > 100) {
		return fmt.Errorf("HardPodAffinityWeight is %d: it must be from 0 to 100", *w)
	}
	return nil
}

func (p InterPodAffinity) score(cy *cycle, sh *sheet) (bool, error) {
	preferred := cy.podRules.Preferred
	if len(preferred) == 0 && p.IgnorePreferredTermsOfExistingPods {
		return false, nil
	}
	hardWeight := int32(1)
	if p.HardPodAffinityWeight != nil {
		hardWeight = *p.HardPodAffinityWeight
	}
	var sums countsByKey
	var pods int64
	add := func(key string, weight int32, census []cow.Count) {
		pods += sums.of(cy, key).AddPods(census, int64(weight), nil)
	}
	for i, term := range preferred {
		add(term.TopologyKey, term.Weight, cy.census(index.Query{Terms: preferred[i : i+1]}))
	}
	for _, held := range cy.termsOverPod() {
		switch term := &held.Value; {
		case term.Kind == store.Preference:
			add(term.TopologyKey, term.Weight, cy.listed(cy.store.Pods.Terms.Nodes(held)))
		case term.Kind == store.RequiredAffinity && hardWeight > 0:
			add(term.TopologyKey, hardWeight, cy.listed(cy.store.Pods.Terms.Nodes(held)))
		}
	}
	if pods == 0 {
		return false, nil
	}
	alike := cy.newPartition(sh.nodes)
	for i := range sums {
		alike.splitDomains(&sums[i])
	}
	sh.addRated(&alike, func(node int32) (weight int64) {
		for i := range sums {
			weight += sums[i].At(node)
		}
		return weight
	}, func(weight, least, most int64) int64 {
		// Dividing first, in floating point, is upstream's order: 29 of 100 scores 28.
		return int64(MaxScore * (float64(weight-least) / float64(max(most-least, 1))))
	})
	return true, nil
}
