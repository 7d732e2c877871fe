package schedule

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/taints"
)

// TaintToleration is the predicate that keeps a pod off nodes with a NoSchedule or NoExecute taint that it does not tolerate.
type TaintToleration struct{}

// Name returns "TaintToleration".
func (TaintToleration) Name() string { return "TaintToleration" }

// Prepare implements [Predicate].
func (p TaintToleration) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

// Scorer prefers the nodes with the fewest PreferNoSchedule taints that the pod does not tolerate.
func (p TaintToleration) Scorer() Scorer { return builtinScorer{p} }

func (TaintToleration) rule(cy *cycle) (rule, error) {
	if cy.store.Nodes.Taints.Len() == 0 {
		return nil, nil
	}
	return taintRule{cy}, nil
}

type taintRule struct{ cy *cycle }

// toleratedNodes returns the nodes whose taints let the pod in, for reading.
func (cy *cycle) toleratedNodes() index.Bits {
	if cy.tolerated == nil {
		cy.tolerated = cy.allNodes()
		taintRule{cy}.sift(cy.tolerated, nil)
	}
	return cy.tolerated
}

func (r taintRule) sift(nodes index.Bits, why *failures) {
	tolerations := r.cy.pod.Spec.Tolerations
	for _, group := range r.cy.store.Nodes.Taints.All() {
		if taints.Allow(tolerations, group.Taints) {
			continue
		}
		if removed := nodes.RemoveSet(group.Nodes); why != nil {
			why.add(r.message(taints.Untolerated(tolerations, group.Taints)[0]), removed)
		}
	}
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

func (r taintRule) reasons(n nodeView) (reasons []Reason) {
	for _, taint := range taints.Untolerated(r.cy.pod.Spec.Tolerations, n.Object().Spec.Taints) {
		reasons = append(reasons, Reason{TaintToleration{}.Name(), r.message(taint), true, UntoleratedTaint{taint}})
	}
	return reasons
}

func (TaintToleration) score(cy *cycle, sh *sheet) (bool, error) {
	tolerations, most := cy.pod.Spec.Tolerations, 0
	for _, group := range cy.store.Nodes.Taints.All() {
		if count := taints.CountSoft(tolerations, group.Taints); count > most && sh.nodes.Meets(group.Nodes) {
			most = count
		}
	}
	// Every node starts from full marks, and only those with soft taints are visited.
	sh.base += sh.weight * MaxScore
	if most == 0 {
		return true, nil
	}
	for _, group := range cy.store.Nodes.Taints.All() {
		if loss := sh.weight * int64(MaxScore*taints.CountSoft(tolerations, group.Taints)/most); loss > 0 {
			for id := range sh.nodes.Common(group.Nodes) {
				sh.addTo(id, -loss)
			}
		}
	}
	return true, nil
}
