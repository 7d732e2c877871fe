package schedule

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/index"
)

// NodeAffinity is the predicate that holds a pod to its nodeSelector and required node affinity.
type NodeAffinity struct {
	// Added applies to every pod, besides its own: the plugin's addedAffinity.
	Added *corev1.NodeAffinity
}

const (
	nodeAffinityName     = "NodeAffinity"
	nodeAffinityMessage  = "node(s) didn't match Pod's node affinity/selector"
	addedAffinityMessage = "node(s) didn't match scheduler-enforced node affinity"
)

// Name returns "NodeAffinity".
func (NodeAffinity) Name() string { return nodeAffinityName }

// Prepare implements [Predicate].
func (p NodeAffinity) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

// Scorer prefers the nodes that match the most weight of preferred terms.
func (p NodeAffinity) Scorer() Scorer { return builtinScorer{p} }

func (p NodeAffinity) check() error {
	added, err := affinity.CompileNodeAffinity(p.Added)
	for _, term := range slices.Concat(added.Required, added.Preferred) {
		if err == nil {
			err = term.Err
		}
	}
	return err
}

func (p NodeAffinity) rule(cy *cycle) (rule, error) {
	added, err := affinity.CompileNodeAffinity(p.Added)
	if err != nil || added.Required == nil && cy.nodeRules.Required == nil && cy.nodeRules.Selector.Empty() {
		return nil, err
	}
	if names, pinned := cy.nodeRules.Names(); pinned {
		if len(names) == 0 {
			return refuse(nodeAffinityName, "pod affinity terms conflict", remark("each node affinity term asks for two different node names")), nil
		}
		cy.pinned = cy.NoNodes()
		cy.store.Nodes.SetNamed(cy.pinned, names)
	}
	return &nodeAffinityRule{cy, added}, nil
}

type nodeAffinityRule struct {
	cy    *cycle
	added affinity.NodeRules
}

func (r *nodeAffinityRule) sift(nodes index.Bits, why *failures) {
	if r.added.Required != nil {
		allowed := r.cy.CopyOf(nodes)
		r.cy.keepMatching(allowed, r.added)
		why.keep(nodes, allowed, addedAffinityMessage)
	}
	why.keep(nodes, r.cy.selectedNodes(), nodeAffinityMessage)
}

func (r *nodeAffinityRule) passes(n nodeView) bool {
	return r.added.Match(n.Object()) && r.cy.nodeRules.Match(n.Object())
}

func (r *nodeAffinityRule) reasons(n nodeView) (reasons []Reason) {
	node, own := n.Object(), r.cy.nodeRules
	blame := func(message string, causes []Cause) {
		for _, cause := range causes {
			reasons = append(reasons, Reason{nodeAffinityName, message, true, cause})
		}
	}
	blame(addedAffinityMessage, unmetTerms(FromProfile, r.added.Required, node))
	blame(nodeAffinityMessage, unmet(FromNodeSelector, 0, own.Selector.Requirements, node))
	blame(nodeAffinityMessage, unmetTerms(FromNodeAffinity, own.Required, node))
	return reasons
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

func (p NodeAffinity) score(cy *cycle, sh *sheet) (bool, error) {
	added, err := affinity.CompileNodeAffinity(p.Added)
	if err != nil || len(added.Preferred)+len(cy.nodeRules.Preferred) == 0 {
		return false, err
	}
	if err := cy.nodeRules.ScoreErr(); err != nil {
		return false, schedulerError{fmt.Sprintf("running PreScore plugin %q: %v", nodeAffinityName, err)}
	}
	terms := slices.Concat(added.Preferred, cy.nodeRules.Preferred)
	alike, matching, spare := cy.newPartition(sh.nodes), cy.Sets(len(terms))[:len(terms)], cy.NoNodes()
	for i, term := range terms {
		matching[i] = cy.CopyOf(sh.nodes)
		cy.store.Nodes.KeepTerm(matching[i], term, spare)
		alike.split(matching[i])
	}
	sh.addRated(&alike, func(node int32) (weight int64) {
		for i := range terms {
			if matching[i].Has(node) {
				weight += int64(terms[i].Weight)
			}
		}
		return weight
	}, func(weight, _, most int64) int64 { return MaxScore * weight / max(most, 1) })
	return true, nil
}

// selectedNodes returns the nodes that the pod's own nodeSelector and required node affinity allow, for reading.
func (cy *cycle) selectedNodes() index.Bits {
	if cy.selected == nil {
		cy.selected = cy.allNodes()
		cy.keepMatching(cy.selected, cy.nodeRules)
	}
	return cy.selected
}
