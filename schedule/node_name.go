package schedule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube/words"
)

// NodeName is the predicate that holds a pod with a spec.nodeName to that node.
type NodeName struct{}

// Name returns "NodeName".
func (NodeName) Name() string { return "NodeName" }

// Prepare implements [Predicate].
func (p NodeName) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil || pod.Spec.NodeName == "" {
		return nil, err
	}
	var cause Cause = remark(words.Say("spec.nodeName is %s", pod.Spec.NodeName))
	return cy.newFilter(p.Name(), ruleFunc(func(n nodeView) []Reason {
		if n.Name() == pod.Spec.NodeName {
			return nil
		}
		return []Reason{unresolvable("node(s) didn't match the requested node name", cause)}
	}), nodeOnly), nil
}
