package schedule

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
	"github.com/podfit/podfit/taints"
)

// TaintToleration is the predicate that keeps a pod off nodes
// with a NoSchedule or NoExecute taint that it does not tolerate.
type TaintToleration struct{}

// Name returns "TaintToleration".
func (TaintToleration) Name() string { return "TaintToleration" }

// Prepare implements [Predicate].
func (p TaintToleration) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil || cy.store.Nodes.Taints.Len() == 0 {
		return nil, err
	}
	return cy.newFilter(p.Name(), taintRule{cy}, nodeOnly), nil
}

type taintRule struct{ cy *cycle }

func (r taintRule) reasons(n nodeView) (reasons []Reason) {
	for _, taint := range taints.Untolerated(r.cy.pod.Spec.Tolerations, n.Object().Spec.Taints) {
		reasons = append(reasons, unresolvable(r.message(taint), UntoleratedTaint{taint}))
	}
	return firstCounts(reasons)
}

func (r taintRule) message(taint corev1.Taint) string {
	if r.cy.store.Rules.TaintNamedInReason {
		return fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
	}
	return "node(s) had untolerated taint(s)"
}

func (r taintRule) passes(n nodeView) bool {
	return taints.Allow(r.cy.pod.Spec.Tolerations, n.Object().Spec.Taints)
}

// narrow asks once for each distinct list of taints.
func (r taintRule) narrow(nodes index.Bits, why *diagnosis) {
	tolerations := r.cy.pod.Spec.Tolerations
	for _, group := range r.cy.store.Nodes.Taints.All() {
		if taints.Allow(tolerations, group.Taints) {
			continue
		}
		removed := nodes.RemoveSet(group.Nodes)
		if why != nil {
			why.add(r.message(taints.Untolerated(tolerations, group.Taints)[0]), removed)
		}
	}
}

// toleratedNodes returns the nodes whose taints let the pod in, for reading.
func (cy *cycle) toleratedNodes() index.Bits {
	if cy.tolerated == nil {
		cy.tolerated = cy.allNodes()
		taintRule{cy}.narrow(cy.tolerated, nil)
	}
	return cy.tolerated
}

// Scorer prefers the nodes with the fewest PreferNoSchedule taints that the pod does not tolerate:
//
//	100 - 100 x taints / the most that a feasible node has
func (p TaintToleration) Scorer() Scorer { return pluginScorer{p} }

func (TaintToleration) score(cy *cycle, feasible index.Bits) (Ranking, error) {
	nodes, tolerations := &cy.store.Nodes, cy.pod.Spec.Tolerations
	var having []index.Bits // the nodes with one such taint, with two, and so on
	for _, group := range nodes.Taints.All() {
		if count := taints.CountSoft(tolerations, group.Taints); count > 0 && feasible.Meets(group.Nodes) {
			for len(having) < count {
				having = append(having, cy.NoNodes())
			}
			having[count-1].AddSet(group.Nodes)
		}
	}
	most := int64(len(having))
	if most == 0 {
		return cy.evenRanking(feasible, func(int32) int64 { return MaxScore }), nil
	}
	alike := rank.NewPartition(&cy.Scratch, feasible)
	for _, set := range having {
		alike.Split(set)
	}
	return cy.newRanking(alike.Groups(), func(node int32) int64 {
		return MaxScore - percent(int64(taints.CountSoft(tolerations, nodes.Objects.At(node).Spec.Taints)), most)
	}), nil
}
