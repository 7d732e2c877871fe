package schedule

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Scorer prefers the nodes whose domains hold the fewest pods, under the ScheduleAnyway constraints.
func (p PodTopologySpread) Scorer() Scorer { return builtinScorer{p} }

// A spreadPenalty is one soft constraint, counted.
type spreadPenalty struct {
	index.DomainCounts
	// byNode says that the counts are the nodes', not the domains': so it is for the hostname key, whatever its values.
	byNode       bool
	perPod, base float64
}

func (p *spreadPenalty) of(node int32) float64 {
	domain := p.Topology.DomainOf(node)
	if domain == 0 {
		return 0
	}
	if p.byNode {
		domain = node
	}
	return float64(float64(p.Counts.At(domain))*p.perPod) + p.base // the conversion forbids a fused multiply-add
}

func (p PodTopologySpread) score(cy *cycle, sh *sheet) (bool, error) {
	rules, err := p.constraints(cy)
	if len(rules.Soft) == 0 || err != nil {
		return false, err
	}
	// Under any but the system defaults, a node that lacks a key scores 0 and counts for nothing.
	scored, counted := cy.CopyOf(sh.nodes), cy.allNodes()
	if p.ListDefaults || len(cy.pod.Spec.TopologySpreadConstraints) > 0 {
		scored.And(cy.withKeys(counted, rules.Soft))
	}
	alike, penalties := cy.newPartition(scored), make([]spreadPenalty, 0, 4)
	var census []cow.Count
	for i := range rules.Soft {
		c := &rules.Soft[i]
		if i == 0 || !sameSelector(c.Selector, rules.Soft[i-1].Selector) { // the default constraints share one, and most others
			census = cy.census(cy.spreadQuery(c))
		}
		var penalty spreadPenalty
		if c.TopologyKey == corev1.LabelHostname {
			penalty = cy.countOnNodes(c, census, scored, &alike)
		} else {
			penalty = cy.countInDomains(c, census, scored, counted)
			alike.splitDomains(&penalty.DomainCounts)
		}
		alike.splitSet(penalty.Topology.Nodes())
		penalties = append(penalties, penalty)
	}
	sh.addRated(&alike, func(node int32) int64 {
		sum := 0.0
		for i := range penalties {
			sum += penalties[i].of(node)
		}
		return int64(math.Round(sum))
	}, func(penalty, least, most int64) int64 {
		if most == 0 {
			return MaxScore
		}
		return MaxScore * (most + least - penalty) / most
	})
	return true, nil
}

func sameSelector(a, b affinity.Selector) bool {
	return a.None == b.None && slices.EqualFunc(a.Requirements, b.Requirements, func(a, b affinity.Requirement) bool {
		return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
	})
}

func (cy *cycle) countOnNodes(c *affinity.Constraint, census []cow.Count, scored index.Bits, alike *partition) (p spreadPenalty) {
	p.Topology, p.Counts, p.byNode = cy.store.Nodes.Labels.Key(c.TopologyKey), cy.PerNode(), true
	occupied := cy.NoNodes()
	for _, count := range census {
		p.Counts.Add(count.ID, int64(count.N))
		occupied.Add(count.ID)
	}
	alike.isolate(occupied)
	p.perPod, p.base = c.Penalty(scored.Len())
	return p
}

func (cy *cycle) countInDomains(c *affinity.Constraint, census []cow.Count, scored, counted index.Bits) (p spreadPenalty) {
	p.DomainCounts = cy.newDomainCounts(c.TopologyKey)
	eligible := cy.eligible(counted, c)
	p.AddPods(census, 1, eligible)
	// Upstream files the nodes that lack the key under the empty value, as one more domain.
	empty, domains := p.Topology.Domain(""), p.Topology.CountDomains(scored)
	if cy.CopyOf(scored).RemoveSet(p.Topology.Nodes()) < scored.Len() && !scored.Meets(p.Topology.Members(empty)) {
		domains++
	}
	if empty != 0 {
		eligible.RemoveSet(p.Topology.Nodes())
		for _, count := range census {
			if eligible.Has(count.ID) {
				p.Add(empty, int64(count.N))
			}
		}
	}
	p.perPod, p.base = c.Penalty(domains)
	return p
}
