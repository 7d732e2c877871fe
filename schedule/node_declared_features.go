package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube/words"
)

// NodeDeclaredFeatures is the predicate that, from Kubernetes 1.36, keeps a pod
// with a RestartAllContainers rule off nodes whose kubelet does not declare that feature.
type NodeDeclaredFeatures struct{}

// Name returns "NodeDeclaredFeatures".
func (NodeDeclaredFeatures) Name() string { return "NodeDeclaredFeatures" }

// Prepare implements [Predicate].
func (p NodeDeclaredFeatures) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil || !cy.store.Rules.DeclaredFeatures {
		return nil, err
	}
	if !restartsAll(pod.Spec.Containers) && !restartsAll(pod.Spec.InitContainers) {
		return nil, nil
	}
	return cy.newFilter(p.Name(), ruleFunc(func(n nodeView) []Reason {
		const feature = "RestartAllContainersOnContainerExits"
		if slices.Contains(n.Object().Status.DeclaredFeatures, feature) {
			return nil
		}
		cause := remark(words.Say("the node does not declare %s", feature))
		return []Reason{unresolvable("node(s) didn't match Pod's required features", cause)}
	}), nodeOnly), nil
}

func restartsAll(containers []corev1.Container) bool {
	for i := range containers {
		for _, r := range containers[i].RestartPolicyRules {
			if r.Action == corev1.ContainerRestartRuleActionRestartAllContainers {
				return true
			}
		}
	}
	return false
}
