package schedule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/taints"
)

// NodeUnschedulable is the predicate that keeps pods off cordoned nodes, unless they tolerate the cordon's taint.
type NodeUnschedulable struct{}

// Name returns "NodeUnschedulable".
func (NodeUnschedulable) Name() string { return "NodeUnschedulable" }

// Prepare implements [Predicate].
func (p NodeUnschedulable) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if err != nil || cy.store.Nodes.Cordoned.Empty() || taints.Tolerates(pod.Spec.Tolerations, cordon) {
		return nil, err
	}
	return cy.newFilter(p.Name(), cordonRule{cy}, nodeOnly), nil
}

const cordonMessage = "node(s) were unschedulable"

type cordonRule struct{ cy *cycle }

func (cordonRule) reasons(n nodeView) []Reason {
	if !n.Object().Spec.Unschedulable {
		return nil
	}
	return []Reason{unresolvable(cordonMessage, remark("the node is cordoned"))}
}

func (r cordonRule) narrow(nodes index.Bits, why *diagnosis) {
	why.add(cordonMessage, nodes.RemoveSet(r.cy.store.Nodes.Cordoned))
}
