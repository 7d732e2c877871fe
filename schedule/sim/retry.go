package sim

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// changeOf says what a write means to the pods that wait, whose decisions name the changes
// that could help them. Either object may be nil. A write of status alone mostly means nothing.
func changeOf(old, obj kube.Object) schedule.Change {
	switch o := either(obj, old).(type) {
	case *corev1.Pod:
		return podChange(as[*corev1.Pod](old), as[*corev1.Pod](obj))
	case *corev1.Node:
		if obj != nil && (old == nil || opensUp(old.(*corev1.Node), o)) {
			return schedule.NodeAdded | schedule.NodeChanged
		}
		return schedule.NodeChanged
	default:
		if hasGeneration(o) && !specChanged(old, obj) {
			return 0
		}
		return schedule.ObjectChanged
	}
}

func podChange(old, pod *corev1.Pod) (change schedule.Change) {
	if held := roomOf(old); held != "" && held != roomOf(pod) {
		change = schedule.PodRemoved
	}
	switch {
	case pod != nil && (kube.Finished(pod) || !edited(old, pod)):
	case pod != nil && pod.Spec.NodeName != "":
		change |= schedule.PodPlaced
	case cmp.Or(pod, old).Spec.NodeName == "":
		change |= schedule.ObjectChanged
	}
	return change
}

// roomOf returns the node on which a pod, which may be nil, holds room by binding or by nomination.
func roomOf(pod *corev1.Pod) string {
	if pod == nil || kube.Finished(pod) {
		return ""
	}
	return cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)
}

// edited reports whether a pod is new, or has changed in more than its status and annotations.
func edited(old, pod *corev1.Pod) bool {
	return old == nil || old.Generation != pod.Generation || old.Spec.NodeName != pod.Spec.NodeName || relabelled(old, pod)
}

func relabelled(old, obj kube.Object) bool { return !maps.Equal(old.GetLabels(), obj.GetLabels()) }

// opensUp reports whether a change may let in a pod that the node refused.
func opensUp(old, node *corev1.Node) bool {
	for _, was := range old.Spec.Taints {
		if !hasTaint(node, func(t corev1.Taint) bool { return t.MatchTaint(&was) && t.Value == was.Value }) {
			return true
		}
	}
	return old.Spec.Unschedulable && !node.Spec.Unschedulable || !maps.Equal(old.Labels, node.Labels) ||
		!equality.Semantic.DeepEqual(old.Status.Allocatable, node.Status.Allocatable)
}
