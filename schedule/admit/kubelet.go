package admit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/taints"
)

// Kubelet returns the status.reason and the message with which a kubelet rejects a pod that names its node, and so
// skips the scheduler. The pod is not in the cluster yet. Both are empty if it may run, or if there is no such node.
func Kubelet(c *schedule.Cluster, pod *corev1.Pod) (reason, message string) {
	node, known := c.Node(pod.Spec.NodeName)
	if !known {
		return "", ""
	}
	for _, check := range []schedule.Predicate{schedule.NodeResourcesFit{}, schedule.NodeAffinity{}, schedule.NodePorts{}} {
		filter, err := check.Prepare(c, pod)
		if err != nil || filter == nil {
			continue
		}
		reasons := filter.Check(node)
		if len(reasons) == 0 {
			continue
		}
		if short, ok := reasons[0].Cause.(schedule.Shortage); ok {
			return "OutOf" + string(short.Resource), fmt.Sprintf("Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d",
				short.Resource, short.Requested, short.Allocatable-short.Free, short.Allocatable)
		}
		return check.Name(), fmt.Sprintf("Predicate %s failed: %s", check.Name(), reasons[0].Message)
	}
	evicts := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }
	if !kube.Mirror(pod) && slices.ContainsFunc(taints.Untolerated(pod.Spec.Tolerations, node.Object().Spec.Taints), evicts) {
		return "TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate"
	}
	return "", ""
}

// watchNodes keeps count of the pods on the named nodes, if a kubelet is there to reject one.
// What is malformed is left out: it is reported when the whole cluster is built.
func (b *batch) watchNodes(names map[string]bool) {
	b.pinned, _ = schedule.NewCluster()
	b.pinned.SetVersion(b.admitter.Version)
	for _, node := range each[*corev1.Node](b) {
		if names[node.Name] && !nodes.KubeletAway(node) {
			_ = b.pinned.Add(node)
		}
	}
	for _, pod := range each[*corev1.Pod](b) {
		if names[pod.Spec.NodeName] {
			_ = b.pinned.Add(pod)
		}
	}
}
