package printers

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

func (r row) pod(o *corev1.Pod) {
	total, counted := len(o.Spec.Containers), slices.Clone(o.Status.ContainerStatuses)
	for i := range o.Spec.InitContainers {
		if kube.IsSidecar(&o.Spec.InitContainers[i]) {
			if total++; i < len(o.Status.InitContainerStatuses) {
				counted = append(counted, o.Status.InitContainerStatuses[i])
			}
		}
	}
	var ready, restarts int32
	var lastRestart metav1.Time
	for _, s := range counted {
		if restarts += s.RestartCount; s.Ready && s.State.Running != nil {
			ready++
		}
		if last := s.LastTerminationState.Terminated; last != nil && lastRestart.Before(&last.FinishedAt) {
			lastRestart = last.FinishedAt
		}
	}
	restarted := fmt.Sprint(restarts)
	if restarts > 0 && !lastRestart.IsZero() {
		restarted += " (" + Age(lastRestart, r.now) + " ago)"
	}
	gates := none
	if n := len(o.Spec.ReadinessGates); n > 0 {
		open := slices.DeleteFunc(slices.Clone(o.Spec.ReadinessGates), func(g corev1.PodReadinessGate) bool {
			return kube.Condition(o, g.ConditionType).Status != corev1.ConditionTrue
		})
		gates = fmt.Sprintf("%d/%d", len(open), n)
	}
	r.add("READY", fmt.Sprintf("%d/%d", ready, total))
	r.add("STATUS", PodStatus(o))
	r.add("RESTARTS", restarted)
	r.age()
	r.wide("IP", cmp.Or(o.Status.PodIP, none))
	r.wide("NODE", cmp.Or(o.Spec.NodeName, none))
	r.wide("NOMINATED NODE", cmp.Or(o.Status.NominatedNodeName, none))
	r.wide("READINESS GATES", gates)
}

// PodStatus returns the STATUS column: the most telling of the pod's and its containers' states.
func PodStatus(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil && pod.Status.Reason == "NodeLost":
		return "Unknown"
	case pod.DeletionTimestamp != nil && !kube.Finished(pod):
		return "Terminating"
	case kube.Condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated:
		return corev1.PodReasonSchedulingGated
	}
	if kube.Condition(pod, corev1.PodInitialized).Status != corev1.ConditionTrue {
		for i, s := range pod.Status.InitContainerStatuses {
			if done := s.State.Terminated; done != nil && done.ExitCode == 0 || s.Ready {
				continue
			}
			if reason := containerReason(s); reason != "" && reason != "PodInitializing" {
				return "Init:" + reason
			}
			return fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
		}
	}
	running := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Ready && s.State.Running != nil })
	for _, s := range pod.Status.ContainerStatuses {
		switch reason := containerReason(s); {
		case reason == "Completed" && running && kube.Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue:
			return "Running"
		case reason == "Completed" && running:
			return "NotReady"
		case reason != "":
			return reason
		}
	}
	return cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
}

// containerReason says why a container is not running, if it is not.
func containerReason(s corev1.ContainerStatus) string {
	switch done := s.State.Terminated; {
	case s.State.Waiting != nil:
		return s.State.Waiting.Reason
	case done == nil:
		return ""
	case done.Signal != 0:
		return cmp.Or(done.Reason, fmt.Sprintf("Signal:%d", done.Signal))
	default:
		return cmp.Or(done.Reason, fmt.Sprintf("ExitCode:%d", done.ExitCode))
	}
}
