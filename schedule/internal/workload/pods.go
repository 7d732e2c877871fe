package workload

import (
	"cmp"
	"strconv"

	"github.com/podfit/podfit/internal/kube"

	corev1 "k8s.io/api/core/v1"
)

// CompareForDeletion orders pods as a ReplicaSet gives them up when it shrinks:
// by [CompareWorth], then newest first. The name settles what is left.
func CompareForDeletion(a, b *corev1.Pod) int {
	return cmp.Or(
		CompareWorth(a, b),
		b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
		cmp.Compare(a.Name, b.Name),
	)
}

// CompareWorth puts first the pod that is the smaller loss: unbound, then not running,
// then not ready, then of lower deletion cost.
func CompareWorth(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(progress(a), progress(b)), cmp.Compare(deletionCost(a), deletionCost(b)))
}

func progress(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case pod.Status.Phase != corev1.PodRunning:
		return 1
	case !kube.Ready(pod):
		return 2
	}
	return 3
}

func deletionCost(pod *corev1.Pod) int {
	cost, _ := strconv.Atoi(cmp.Or(pod.Annotations[corev1.PodDeletionCost], "0")) // malformed is 0 too
	return cost
}
