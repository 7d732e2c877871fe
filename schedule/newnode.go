package schedule

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// FitsNewNode reports whether the pod would fit a node that is not in the cluster yet.
//
// daemons holds one pod of each DaemonSet, such as a running one. Those that select the new node
// and tolerate its taints take their room on it first, whichever node they are now tied to. That tie hides
// the DaemonSet's own node affinity, which counts only if the cluster holds the DaemonSet.
func (s *Scheduler) FitsNewNode(c *Cluster, pod *corev1.Pod, node *corev1.Node, daemons ...*corev1.Pod) (bool, error) {
	st, err := storeOf(c)
	if err != nil {
		return false, err
	}
	if slices.Contains(daemons, nil) {
		return false, errors.New("a daemon pod is nil")
	}
	fork := c.Fork()
	if err := fork.Add(node); err != nil {
		return false, err
	}
	if _, exists := c.Node(node.Name); exists {
		return false, fmt.Errorf("the cluster already has a node %q", node.Name)
	}
	prepared := make([]*workload.Daemon, len(daemons))
	for i, daemon := range daemons {
		set := store.Lookup[*appsv1.DaemonSet](st.Objects.Find(kube.Controller(daemon)))
		prepared[i], err = workload.DaemonOf(daemon, set)
		if err != nil {
			return false, err
		}
	}
	if err := fork.Add(workload.Residents(node, prepared)...); err != nil {
		return false, err
	}
	return s.Fits(fork, pod, node.Name)
}
