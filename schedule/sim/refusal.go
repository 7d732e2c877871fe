package sim

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// A refusal is a kubelet's reason not to run a pod that skipped the scheduler.
type refusal struct{ reason, message string }

// kubeletRefusal judges a pod that names its node and is not yet stored. It returns nil if the pod may run.
func (s *Simulator) kubeletRefusal(pod *corev1.Pod) *refusal {
	node, known := s.cluster.Node(pod.Spec.NodeName)
	if !known || !s.kubeletUp(pod.Spec.NodeName) {
		return nil
	}
	for _, check := range []schedule.Predicate{schedule.NodeResourcesFit{}, schedule.NodeAffinity{}, schedule.NodePorts{}} {
		filter, err := check.Prepare(s.cluster, pod)
		if err != nil || filter == nil {
			continue
		}
		reasons := filter.Check(node)
		if len(reasons) == 0 {
			continue
		}
		if _, isFit := check.(schedule.NodeResourcesFit); isFit {
			return s.shortage(pod, node)
		}
		return &refusal{check.Name(), fmt.Sprintf("Predicate %s failed: %s", check.Name(), reasons[0].Message)}
	}
	return nil
}

// shortage words the first resource that the node lacks.
func (s *Simulator) shortage(pod *corev1.Pod, node schedule.Node) *refusal {
	name, wanted, used := corev1.ResourcePods, int64(1), int64(len(node.Pods()))
	if used < node.Allocatable(name) {
		all := s.cluster.Requests(pod)
		for _, name = range slices.Sorted(maps.Keys(all)) {
			if wanted, used = kube.Units(name, all[name]), node.Requested(name); wanted > 0 && wanted > node.Allocatable(name)-used {
				break
			}
		}
	}
	return &refusal{"OutOf" + string(name), fmt.Sprintf(
		"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, wanted, used, node.Allocatable(name))}
}
