package schedule

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
)

// NodeAffinity is the predicate that holds a pod to its nodeSelector and required node affinity.
type NodeAffinity struct {
	// Added applies to every pod, besides its own: the plugin's addedAffinity.
	Added *corev1.NodeAffinity
}

const (
	nodeAffinityMessage  = "node(s) didn't match Pod's node affinity/selector"
	addedAffinityMessage = "node(s) didn't match scheduler-enforced node affinity"
)

// Name returns "NodeAffinity".
func (NodeAffinity) Name() string { return "NodeAffinity" }

// Validate reports what is wrong with the arguments.
func (p NodeAffinity) Validate() error {
	added, err := affinity.CompileNodeAffinity(p.Added)
	for _, term := range slices.Concat(added.Required, added.Preferred) {
		err = cmp.Or(err, term.Err)
	}
	return err
}

// Prepare implements [Predicate].
func (p NodeAffinity) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	added, err := affinity.CompileNodeAffinity(p.Added)
	if err != nil || added.Required == nil && cy.nodeRules.Required == nil && cy.nodeRules.Selector.Empty() {
		return nil, err
	}
	abilities := nodeOnly
	if names, pinned := cy.nodeRules.Names(); pinned {
		if len(names) == 0 {
			const cause = remark("each node affinity term asks for two different node names")
			return cy.refuse(p.Name(), "pod affinity terms conflict", cause), nil
		}
		abilities.Pinned = names
	}
	return cy.newFilter(p.Name(), &nodeAffinityRule{cy, added}, abilities), nil
}

type nodeAffinityRule struct {
	cy    *cycle
	added affinity.NodeRules
}

func (r *nodeAffinityRule) reasons(n nodeView) (reasons []Reason) {
	node, own := n.Object(), r.cy.nodeRules
	blame := func(message string, causes []Cause) {
		for _, cause := range causes {
			reasons = append(reasons, unresolvable(message, cause))
		}
	}
	blame(addedAffinityMessage, unmetTerms(FromProfile, r.added.Required, node))
	blame(nodeAffinityMessage, unmet(FromNodeSelector, 0, own.Selector.Requirements, node))
	blame(nodeAffinityMessage, unmetTerms(FromNodeAffinity, own.Required, node))
	return firstCounts(reasons)
}

// unmetTerms says what is wrong with each of the alternatives, unless one matches.
func unmetTerms(source Source, terms []affinity.NodeTerm, node *corev1.Node) (causes []Cause) {
	if (affinity.NodeRules{Required: terms}).Match(node) {
		return nil
	}
	for i, term := range terms {
		if term.Usable() {
			causes = append(causes, unmet(source, i, term.Requirements, node)...)
		} else {
			causes = append(causes, UnusableTerm{source, i, term.Err})
		}
	}
	return causes
}

func unmet(source Source, term int, requirements []affinity.Requirement, node *corev1.Node) (causes []Cause) {
	for i, r := range requirements {
		if value, present := r.ValueOn(node); !r.Match(value, present) {
			causes = append(causes, UnmetRequirement{source, term, i, r, value, present})
		}
	}
	return causes
}

func (r *nodeAffinityRule) passes(n nodeView) bool {
	return r.added.Match(n.Object()) && r.cy.nodeRules.Match(n.Object())
}

func (r *nodeAffinityRule) narrow(nodes index.Bits, why *diagnosis) {
	if r.added.Required != nil {
		why.keep(nodes, r.cy.keepMatching(r.cy.CopyOf(nodes), r.added), addedAffinityMessage)
	}
	why.keep(nodes, r.cy.selectedNodes(), nodeAffinityMessage)
}

// selectedNodes returns the nodes that the pod's own nodeSelector and required node affinity allow, for reading.
func (cy *cycle) selectedNodes() index.Bits {
	if cy.selected == nil {
		cy.selected = cy.keepMatching(cy.allNodes(), cy.nodeRules)
	}
	return cy.selected
}

// Scorer prefers the nodes that match the most weight of preferred terms:
//
//	100 x weight / the most that a feasible node has
func (p NodeAffinity) Scorer() Scorer { return pluginScorer{p} }

func (p NodeAffinity) score(cy *cycle, feasible index.Bits) (Ranking, error) {
	added, err := affinity.CompileNodeAffinity(p.Added)
	if err != nil || len(added.Preferred)+len(cy.nodeRules.Preferred) == 0 {
		return nil, err
	}
	if err := cy.nodeRules.ScoreErr(); err != nil {
		return nil, SchedulerError{fmt.Sprintf("running PreScore plugin %q: %v", p.Name(), err)}
	}
	terms := slices.Concat(added.Preferred, cy.nodeRules.Preferred)
	alike, matching, spare := rank.NewPartition(&cy.Scratch, feasible), cy.Sets(len(terms))[:len(terms)], cy.NoNodes()
	for i, term := range terms {
		matching[i] = cy.CopyOf(feasible)
		cy.store.Nodes.KeepTerm(matching[i], term, spare)
		alike.Split(matching[i])
	}
	weight := func(node int32) (sum int64) {
		for i := range terms {
			if matching[i].Has(node) {
				sum += int64(terms[i].Weight)
			}
		}
		return sum
	}
	_, most := alike.Range(weight)
	return cy.newRanking(alike.Groups(), func(node int32) int64 { return percent(weight(node), max(most, 1)) }), nil
}
