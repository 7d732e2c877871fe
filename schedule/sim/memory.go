package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/nodes"
)

const (
	// pressureLinger is how long a node reports memory pressure after the shortage.
	pressureLinger = 5 * time.Minute
	// evictionThreshold is the kubelet's reserve, which allocatable already leaves out.
	evictionThreshold = 100 << 20
	// maxUsage keeps the sum over a node's pods in range.
	maxUsage = 1 << 45
)

// SetMemoryUsage sets what a running pod uses; until then it uses nothing. Above its
// limit it is OOM-killed. If a node's pods together use more than is allocatable, the
// kubelet evicts in the order of [priority.RankForMemoryPressure] until they do not.
func (s *Simulator) SetMemoryUsage(namespace, name string, usage resource.Quantity) error {
	if usage.Sign() < 0 || usage.CmpInt64(maxUsage) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("memory usage %s is not between 0 and %s", &usage, bytes(maxUsage)))
	}
	return s.Batch(func() error {
		pod, err := s.runningPod(namespace, name)
		if err != nil {
			return err
		}
		if limit, limited := memoryLimit(pod); limited && usage.Cmp(limit) > 0 {
			s.exit(pod, exitKilled, "OOMKilled")
			return nil
		}
		s.memory.Set(s.own, kube.KeyOf(pod), usage.Value())
		s.relieveMemory(pod.Spec.NodeName)
		return nil
	})
}

// MemoryUsage returns what [Simulator.SetMemoryUsage] set, while the pod's containers last.
func (s *Simulator) MemoryUsage(namespace, pod string) (resource.Quantity, bool) {
	used, set := s.memory.Get(kube.Pod.Key(namespace, pod))
	return *bytes(used), set
}

func bytes(n int64) *resource.Quantity { return resource.NewQuantity(n, resource.BinarySI) }

func limitsOf(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits }

// memoryLimit returns the cap on the whole pod, which it lacks if any container has none.
func memoryLimit(pod *corev1.Pod) (resource.Quantity, bool) {
	if r := pod.Spec.Resources; r != nil && !r.Limits.Memory().IsZero() {
		return *r.Limits.Memory(), true
	}
	limit, _ := kube.OverContainers(&pod.Spec, corev1.ResourceMemory, limitsOf)
	return limit, !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Resources.Limits.Memory().IsZero() })
}

func (s *Simulator) relieveMemory(name string) {
	usage := func(pod *corev1.Pod) int64 {
		used, _ := s.memory.Get(kube.KeyOf(pod))
		return used
	}
	pods := without(s.PodsOn(name), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
	node := s.Node(name)
	free := node.Status.Allocatable.Memory().Value()
	for _, pod := range pods {
		free -= usage(pod)
	}
	if free >= 0 {
		return
	}
	s.warn(kubelet, node, "EvictionThresholdMet", "Attempting to reclaim memory")
	if nodes.Condition(node, corev1.NodeMemoryPressure) != corev1.ConditionTrue {
		s.note(kubelet, node, "NodeHasInsufficientMemory", "Node %s status is now: NodeHasInsufficientMemory", name)
		s.setNodeConditions(node, corev1.NodeCondition{
			Type: corev1.NodeMemoryPressure, Status: corev1.ConditionTrue,
			Reason: "KubeletHasInsufficientMemory", Message: "kubelet has insufficient memory available",
		})
	}
	s.setTimer(on(endPressure, node), s.now.Add(pressureLinger))
	for _, pod := range priority.RankForMemoryPressure(pods, usage) {
		if free >= 0 {
			break
		}
		used := usage(pod)
		s.evictForMemory(pod, used, max(0, free+evictionThreshold))
		free += used
	}
}

func (s *Simulator) evictForMemory(pod *corev1.Pod, used, available int64) {
	message := fmt.Sprintf("The node was low on resource: memory. Threshold quantity: %s, available: %s. ", bytes(evictionThreshold), bytes(available))
	if all := s.cluster.Requests(pod); len(pod.Spec.Containers) == 1 && used > all.Memory().Value() {
		message += fmt.Sprintf("Container %s was using %s, request is %s, has larger consumption of memory. ", pod.Spec.Containers[0].Name, bytes(used), all.Memory())
	}
	s.warn(kubelet, pod, "Evicted", "%s", message)
	s.reportKilling(pod)
	pod = edit(pod)
	s.setPodConditions(pod, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet, Message: message})
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = nil, nil // the kubelet reclaims the containers too
	s.failPod(pod, "Evicted", message)
}

func (s *Simulator) endPressure(node *corev1.Node) {
	if nodes.Condition(node, corev1.NodeMemoryPressure) == corev1.ConditionTrue && !s.down.At(node.Name) {
		s.note(kubelet, node, "NodeHasSufficientMemory", "Node %s status is now: NodeHasSufficientMemory", node.Name)
		s.setNodeConditions(node, healthy[0])
	}
}
