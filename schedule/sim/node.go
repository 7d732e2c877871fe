package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/nodes"
)

const (
	// detectionDelay is how long a node may stay silent before it counts as unreachable.
	detectionDelay = 50 * time.Second
	// strayDelay is how long pods are kept after their node is deleted.
	strayDelay = 40 * time.Second
)

// FailNode has the kubelets of these nodes stop answering. After 50 seconds each
// node is unreachable and tainted. Its pods are deleted as their tolerations run
// out, and stay Terminating while it is away.
func (s *Simulator) FailNode(names ...string) error {
	return s.eachNode(names, func(node *corev1.Node) {
		if !s.down.At(node.Name) {
			s.down.Set(s.own, node.Name, true)
			s.setTimer(on(noticeSilence, node), s.now.Add(detectionDelay))
		}
	})
}

// RecoverNode brings failed nodes back, with those of their pods that were not deleted meanwhile.
func (s *Simulator) RecoverNode(names ...string) error {
	return s.eachNode(names, func(node *corev1.Node) {
		if !s.down.At(node.Name) {
			return
		}
		s.down.Delete(s.own, node.Name)
		if noticed := !s.cancel(on(noticeSilence, node)); noticed {
			s.setNodeConditions(node, healthy...)
			s.note(kubelet, node, "NodeReady", "Node %s status is now: NodeReady", node.Name)
		} else if _, lingering := s.timerOf(on(endPressure, node)); !lingering {
			s.endPressure(node)
		}
		s.resumeKubelet(node.Name)
	})
}

// FailZone is [Simulator.FailNode] for the nodes with this topology.kubernetes.io/zone. No pool grows there until it recovers.
func (s *Simulator) FailZone(zone string) error { return s.inZone(zone, true, s.FailNode) }

// RecoverZone is [Simulator.RecoverNode] for the nodes of a zone.
func (s *Simulator) RecoverZone(zone string) error { return s.inZone(zone, false, s.RecoverNode) }

// Failed reports whether a node's kubelet is away, even if nobody has noticed yet.
func (s *Simulator) Failed(node string) bool { return s.down.At(node) }

func (s *Simulator) eachNode(names []string, do func(*corev1.Node)) error {
	return s.Batch(func() error {
		for _, name := range names {
			node, err := s.lookUp(kube.Node.Name, "", name)
			if err != nil {
				return err
			}
			do(node.(*corev1.Node))
		}
		return nil
	})
}

func (s *Simulator) inZone(zone string, down bool, do func(...string) error) error {
	var names []string
	for _, node := range s.nodes() {
		if value, ok := node.GetLabels()[corev1.LabelTopologyZone]; ok && value == zone {
			names = append(names, node.GetName())
		}
	}
	if len(names) == 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("no node has the label %s=%s", corev1.LabelTopologyZone, zone))
	}
	return s.Batch(func() error {
		s.zonesDown.Set(s.own, zone, down)
		s.coming = slices.DeleteFunc(slices.Clone(s.coming), func(n newcomer) bool { return down && n.Zone == zone })
		return do(names...)
	})
}

// healthy is what a kubelet with nothing to complain about reports.
var healthy = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
}

func (s *Simulator) noticeSilence(node *corev1.Node) {
	silent := slices.Clone(healthy)
	for i := range silent {
		silent[i].Status, silent[i].Reason, silent[i].Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	s.note(nodeController, node, "NodeNotReady", "Node %s status is now: NodeNotReady", node.Name)
	for _, pod := range s.PodsOn(node.Name) {
		if !kube.Finished(pod) && kube.Ready(pod) {
			s.setReady(pod, corev1.ConditionFalse)
			s.warn(nodeController, pod, "NodeNotReady", "Node is not ready")
		}
	}
	s.setNodeConditions(node, silent...)
}

// setNodeConditions stores the node with these conditions, and with the taints that follow.
func (s *Simulator) setNodeConditions(old *corev1.Node, conditions ...corev1.NodeCondition) {
	node := edit(old)
	s.mergeConditions(node, conditions)
	nodes.DeriveTaints(old, node, new(s.stamp()))
	s.put(node)
}

func (s *Simulator) mergeConditions(node *corev1.Node, conditions []corev1.NodeCondition) {
	all := slices.Clone(node.Status.Conditions)
	for _, c := range conditions {
		c.LastHeartbeatTime, c.LastTransitionTime = s.stamp(), s.stamp()
		if i := slices.IndexFunc(all, func(was corev1.NodeCondition) bool { return was.Type == c.Type }); i < 0 {
			all = append(all, c)
		} else if all[i].Status != c.Status {
			all[i] = c
		}
	}
	node.Status.Conditions = all
}

func hasTaint(node *corev1.Node, match func(corev1.Taint) bool) bool {
	return slices.ContainsFunc(node.Spec.Taints, match)
}

// prepareNode completes a written node. old is nil for a new one.
func (s *Simulator) prepareNode(old, node *corev1.Node) {
	if old == nil {
		s.mergeConditions(node, without(healthy, func(c corev1.NodeCondition) bool { return nodes.Condition(node, c.Type) != "" }))
		s.followReadiness(node)
	}
	nodes.DeriveTaints(old, node, new(s.stamp()))
}

// followReadiness takes the kubelet of a node that is said not to be ready to be away.
func (s *Simulator) followReadiness(node *corev1.Node) {
	if nodes.KubeletAway(node) {
		s.down.Set(s.own, node.Name, true)
	}
}

// mergeNodeStatus lets an update do what only a kubelet could: resize a node.
func mergeNodeStatus(node, old *corev1.Node, written *corev1.NodeStatus) {
	node.Status = old.Status
	if len(written.Capacity) > 0 {
		node.Status.Capacity, node.Status.Allocatable = written.Capacity, written.Capacity
	}
	if len(written.Allocatable) > 0 {
		node.Status.Allocatable = written.Allocatable
	}
}

func (s *Simulator) reportCordon(old, node *corev1.Node) {
	if old.Spec.Unschedulable == node.Spec.Unschedulable || s.down.At(node.Name) {
		return
	}
	reason := "NodeSchedulable"
	if node.Spec.Unschedulable {
		reason = "NodeNotSchedulable"
	}
	s.note(kubelet, node, reason, "Node %s status is now: %s", node.Name, reason)
}

func nodeAddress(node *corev1.Node) string {
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			return a.Address
		}
	}
	return ""
}

// dropStray removes a pod whose node does not exist.
func (s *Simulator) dropStray(pod *corev1.Pod) {
	if s.Node(pod.Spec.NodeName) == nil {
		s.collectPod(pod, "PodGC: node no longer exists")
	}
}

// dropIfOutOfService removes a Terminating pod from a failed node that has been declared off.
func (s *Simulator) dropIfOutOfService(pod *corev1.Pod) {
	if s.isOutOfService(pod.Spec.NodeName) {
		s.collectPod(pod, "PodGC: node is out of service")
	}
}

func (s *Simulator) isOutOfService(name string) bool {
	node := s.Node(name)
	return node != nil && nodes.Condition(node, corev1.NodeReady) != corev1.ConditionTrue &&
		hasTaint(node, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// collectPod does a lost kubelet's part in removing a pod.
func (s *Simulator) collectPod(pod *corev1.Pod, message string) {
	if s.hasFinalizers(pod) && !kube.Finished(pod) {
		pod = edit(pod)
		pod.Status.Phase = corev1.PodFailed
		s.put(pod)
	}
	s.disrupt(pod, "DeletionByPodGC", message, new(int64(0)))
}
