// Package nodes says what the node controller makes of a node's state, and what a lost node and a new node are.
// The simulator gets there over time; admission, the advice and the testing toolkit go at once.
package nodes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/taints"
)

// conditionTaints are the taints that the node controller derives from a node's state.
var conditionTaints = []struct {
	key     string
	applies func(*corev1.Node) bool
	evicts  bool
}{
	{corev1.TaintNodeUnschedulable, func(n *corev1.Node) bool { return n.Spec.Unschedulable }, false},
	{corev1.TaintNodeUnreachable, conditionIs(corev1.NodeReady, corev1.ConditionUnknown), true},
	{corev1.TaintNodeNotReady, conditionIs(corev1.NodeReady, corev1.ConditionFalse), true},
	{corev1.TaintNodeMemoryPressure, conditionIs(corev1.NodeMemoryPressure, corev1.ConditionTrue), false},
	{corev1.TaintNodeDiskPressure, conditionIs(corev1.NodeDiskPressure, corev1.ConditionTrue), false},
	{corev1.TaintNodePIDPressure, conditionIs(corev1.NodePIDPressure, corev1.ConditionTrue), false},
	{corev1.TaintNodeNetworkUnavailable, conditionIs(corev1.NodeNetworkUnavailable, corev1.ConditionTrue), false},
}

func conditionIs(kind corev1.NodeConditionType, status corev1.ConditionStatus) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return Condition(node, kind) == status }
}

// Condition returns the status of one of a node's conditions, or "".
func Condition(node *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == kind {
			return node.Status.Conditions[i].Status
		}
	}
	return ""
}

// KubeletAway reports whether a node is said not to be ready.
func KubeletAway(node *corev1.Node) bool {
	ready := Condition(node, corev1.NodeReady)
	return ready == corev1.ConditionUnknown || ready == corev1.ConditionFalse
}

// DeriveTaints gives a node the taints of its state, in a new slice, and lifts
// those of the state that it has left. old and now may be nil.
func DeriveTaints(old, node *corev1.Node, now *metav1.Time) {
	for _, rule := range conditionTaints {
		switch {
		case rule.applies(node):
			addTaint(node, corev1.Taint{Key: rule.key, Effect: corev1.TaintEffectNoSchedule, TimeAdded: now})
			if rule.evicts {
				addTaint(node, corev1.Taint{Key: rule.key, Effect: corev1.TaintEffectNoExecute, TimeAdded: now})
			}
		case old != nil && rule.applies(old):
			node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == rule.key })
		}
	}
}

func addTaint(node *corev1.Node, taint corev1.Taint) {
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
		node.Spec.Taints = append(slices.Clip(node.Spec.Taints), taint)
	}
}

// IsCondition reports whether Kubernetes itself sets the taint, to mirror a node's state.
func IsCondition(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/")
}

// OutOfService is how an operator declares a node dead. Without it, a
// StatefulSet's pods would stay Terminating there, and never be replaced.
var OutOfService = corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}

// DeclaredDead returns a shallow copy of the node that has the [OutOfService] taint.
func DeclaredDead(node *corev1.Node) *corev1.Node {
	node = new(*node)
	addTaint(node, OutOfService)
	return node
}

// Lost returns a shallow copy of the node as an outage leaves it: unreachable, and declared dead.
func Lost(node *corev1.Node) *corev1.Node {
	lost := new(*node)
	lost.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	DeriveTaints(node, lost, nil)
	return DeclaredDead(lost)
}

// StaysOnLost reports whether a pod is left on a node that is declared dead.
func StaysOnLost(pod *corev1.Pod) bool { return taints.Tolerates(pod.Spec.Tolerations, OutOfService) }

// Like returns a healthy node of the same make as model. Package workload gives it its DaemonSets' pods.
func Like(model *corev1.Node, name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	_, isReal := model.Labels[corev1.LabelHostname] // a template may be named for its pool or its type
	for key, value := range model.Labels {
		if key == corev1.LabelHostname || value == model.Name && isReal {
			value = name
		}
		node.Labels[key] = value
	}
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(model.Spec.Taints), IsCondition)
	node.Status.Capacity, node.Status.Allocatable = model.Status.Capacity.DeepCopy(), model.Status.Allocatable.DeepCopy()
	node.Status.NodeInfo.KubeletVersion, node.Status.DeclaredFeatures = model.Status.NodeInfo.KubeletVersion, model.Status.DeclaredFeatures
	return node
}

// LimitsLike returns the CSINode of a new node whose model has this one.
func LimitsLike(model *storagev1.CSINode, name string) *storagev1.CSINode {
	limits := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: model.Annotations}, Spec: *model.Spec.DeepCopy()}
	for i := range limits.Spec.Drivers {
		limits.Spec.Drivers[i].NodeID = name
	}
	return limits
}

// DevicesLike returns the ResourceSlices of a new node: a copy, in a pool of its own, of each of those given that names the model.
func DevicesLike(given []*resourcev1.ResourceSlice, model, name string) (copies []runtime.Object) {
	rename := func(s string) string {
		if strings.Contains(s, model) {
			return strings.Replace(s, model, name, 1)
		}
		return name + "-" + s
	}
	for _, slice := range given {
		if ptr.Deref(slice.Spec.NodeName, "") == model {
			like := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: rename(slice.Name)}, Spec: slice.Spec}
			like.Spec.NodeName, like.Spec.Pool.Name = &name, rename(slice.Spec.Pool.Name)
			copies = append(copies, like)
		}
	}
	return copies
}
