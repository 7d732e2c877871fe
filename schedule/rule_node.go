package schedule

import (
	"slices"

	"github.com/podfit/podfit/schedule/internal/store"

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
	return prepareAlone(p, c, pod)
}

func (NodeUnschedulable) rule(cy *cycle) (rule, error) {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if cy.store.Nodes.Cordoned.Empty() || taints.Tolerates(cy.pod.Spec.Tolerations, cordon) {
		return nil, nil
	}
	return cordonRule{cy}, nil
}

const cordonMessage = "node(s) were unschedulable"

type cordonRule struct{ cy *cycle }

func (r cordonRule) sift(nodes index.Bits, why *failures) {
	why.add(cordonMessage, nodes.RemoveSet(r.cy.store.Nodes.Cordoned))
}

func (cordonRule) passes(n nodeView) bool { return !n.Object().Spec.Unschedulable }

func (r cordonRule) reasons(n nodeView) []Reason {
	if r.passes(n) {
		return nil
	}
	return []Reason{{NodeUnschedulable{}.Name(), cordonMessage, true, remark("the node is cordoned")}}
}

// A remark is a cause with no data of its own.
type remark string

func (r remark) String() string { return string(r) }

// A nodeTest is a rarely needed rule that looks at the node's object alone.
type nodeTest struct {
	store  *store.Store
	reason Reason
	test   func(*corev1.Node) bool
}

func (r *nodeTest) sift(nodes index.Bits, why *failures) {
	siftEach(r.store, step{rule: r}, nodes, why)
}

func (r *nodeTest) passes(n nodeView) bool { return r.test(n.Object()) }

func (r *nodeTest) reasons(n nodeView) []Reason {
	if r.passes(n) {
		return nil
	}
	return []Reason{r.reason}
}

// NodeName is the predicate that holds a pod with a spec.nodeName to that node.
type NodeName struct{}

// Name returns "NodeName".
func (NodeName) Name() string { return "NodeName" }

// Prepare implements [Predicate].
func (p NodeName) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

func (p NodeName) rule(cy *cycle) (rule, error) {
	name := cy.pod.Spec.NodeName
	if name == "" {
		return nil, nil
	}
	reason := Reason{p.Name(), "node(s) didn't match the requested node name", true, remark("spec.nodeName is " + name)}
	return &nodeTest{cy.store, reason, func(node *corev1.Node) bool { return node.Name == name }}, nil
}

// NodeDeclaredFeatures is the predicate that, from Kubernetes 1.36, keeps a pod
// with a RestartAllContainers rule off nodes whose kubelet does not declare that feature.
type NodeDeclaredFeatures struct{}

// Name returns "NodeDeclaredFeatures".
func (NodeDeclaredFeatures) Name() string { return "NodeDeclaredFeatures" }

// Prepare implements [Predicate].
func (p NodeDeclaredFeatures) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

func (p NodeDeclaredFeatures) rule(cy *cycle) (rule, error) {
	if !cy.store.Rules.DeclaredFeatures || !restartsAll(cy.pod.Spec.Containers) && !restartsAll(cy.pod.Spec.InitContainers) {
		return nil, nil
	}
	const feature = "RestartAllContainersOnContainerExits"
	reason := Reason{p.Name(), "node(s) didn't match Pod's required features", true, remark("the node does not declare " + feature)}
	return &nodeTest{cy.store, reason, func(node *corev1.Node) bool { return slices.Contains(node.Status.DeclaredFeatures, feature) }}, nil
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
