package schedule

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// Movable returns the pods that must run elsewhere if the node goes: all but those of DaemonSets, static ones and terminating ones.
func (n Node) Movable() []*corev1.Pod { return slices.DeleteFunc(n.Pods(), isImmovable) }

func isImmovable(pod *corev1.Pod) bool { return !kube.Active(pod) || kube.OfNode(pod) }

// Unbind takes pods off their nodes and puts them in the queue, as c.Unbind(node.Movable()...) does for a whole node.
// Each stands for its own replacement: it keeps its name, its UID and its claims, and [Cluster.Pod] returns it.
// Budgets no longer count it as healthy, but do not forbid it. If it fails, nothing has changed.
func (c *Cluster) Unbind(pods ...*corev1.Pod) error {
	var changed []runtime.Object
	var bound []*corev1.Pod
	seen := map[*corev1.Pod]bool{}
	for _, pod := range pods {
		held, err := c.own(pod)
		if err != nil {
			return err
		}
		if held.Spec.NodeName != "" && !seen[held] {
			seen[held], bound, changed = true, append(bound, held), append(changed, kube.Unbound(held))
		}
	}
	return c.Add(append(changed, recounted(stored(c), nil, bound)...)...)
}

// own returns the cluster's version of a pod.
func (c *Cluster) own(pod *corev1.Pod) (*corev1.Pod, error) {
	if pod == nil {
		return nil, errors.New("the pod is nil")
	}
	switch held := c.Pod(pod.Namespace, pod.Name); {
	case held == nil:
		return nil, kube.ErrorIn(pod, errors.New("it is not in the cluster"))
	case isAnother(held, pod):
		return nil, kube.ErrorIn(pod, errors.New("the cluster's pod of this name has another UID"))
	default:
		return held, nil
	}
}

// Evict is [Cluster.Unbind] under the rules of the eviction API, which kubectl drain and autoscalers use. There, unlike
// in preemption, a budget that allows no disruption forbids it, and so do two budgets over one pod. A pod that is not ready
// may go if its budget is met without it, or says AlwaysAllow. A budget recovers when one of its pods is placed.
//
// A refusal wraps the API server's own error: k8s.io/apimachinery/pkg/api/errors.IsTooManyRequests
// holds for a budget that is used up, and IsInternalError for two budgets.
func (c *Cluster) Evict(pod *corev1.Pod) error {
	held, err := c.own(pod)
	if err != nil {
		return err
	}
	if err := workload.CheckEviction(held, c.Budgets(held)...); err != nil {
		return kube.ErrorIn(held, err)
	}
	return c.Unbind(held)
}

// FailNode leaves the cluster as an outage of the nodes does. Each stays, unreachable and out of service, and so still counts
// as a topology domain. Their pods go, unless they tolerate that. Those that were [Node.Movable] are unbound instead, and it
// returns them. A cluster has no controllers, so bare pods are among them: remove those that nothing would create again.
func (c *Cluster) FailNode(names ...string) (queued []*corev1.Pod, _ error) {
	var changed []runtime.Object
	var gone []*corev1.Pod
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		id, err := nodeID(stored(c), name)
		if err != nil {
			return nil, err
		}
		node := Node{stored(c), id}
		changed, gone = append(changed, nodes.Lost(node.Object())), append(gone, slices.DeleteFunc(node.Pods(), nodes.StaysOnLost)...)
	}
	for _, pod := range gone {
		if !isImmovable(pod) {
			queued = append(queued, kube.Unbound(pod))
			changed = append(changed, queued[len(queued)-1])
		}
	}
	if err := c.Add(append(changed, recounted(stored(c), nil, gone)...)...); err != nil {
		return nil, err
	}
	for _, pod := range gone {
		if isImmovable(pod) {
			c.Remove(pod)
		}
	}
	return queued, nil
}

// FailZone is [Cluster.FailNode] for the nodes of one topology.kubernetes.io/zone, of which there must be some.
func (c *Cluster) FailZone(zone string) (queued []*corev1.Pod, _ error) {
	var names []string
	for node := range c.NodeSet().All() {
		if value, zoned := node.Object().Labels[corev1.LabelTopologyZone]; zoned && value == zone {
			names = append(names, node.Name())
		}
	}
	if names == nil {
		return nil, fmt.Errorf("the cluster has no node in zone %q", zone)
	}
	return c.FailNode(names...)
}
