package sim

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/taints"
)

// checkTaints starts, keeps or cancels the NoExecute timer of a bound pod.
func (s *Simulator) checkTaints(pod *corev1.Pod) {
	node := s.Node(pod.Spec.NodeName)
	if node == nil {
		return
	}
	if pod.DeletionTimestamp != nil {
		s.dropIfOutOfService(pod)
		return
	}
	eviction := on(taintEvict, pod)
	delay, evicted := taints.EvictAfter(pod.Spec.Tolerations, node.Spec.Taints)
	if !evicted {
		if s.cancel(eviction) {
			s.note(taintController, pod, "TaintManagerEviction", "Cancelling deletion of Pod %s/%s", pod.Namespace, pod.Name)
		}
		return
	}
	// A running timer is cut short only by a taint that the pod does not tolerate at all.
	_, running := s.timerOf(eviction)
	if !running || hasTaint(node, func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoExecute && !taints.Tolerates(pod.Spec.Tolerations, t)
	}) {
		s.setTimer(eviction, s.now.Add(delay))
	}
}

func (s *Simulator) taintEvict(pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil {
		return
	}
	if s.hasty && len(pod.Finalizers) == 0 && s.isOutOfService(pod.Spec.NodeName) {
		s.remove(kube.KeyOf(pod)) // it would be Terminating for no time at all
		return
	}
	s.note(taintController, pod, "TaintManagerEviction", "Marking for deletion Pod %s/%s", pod.Namespace, pod.Name)
	s.disrupt(pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint", nil)
	if pod = s.Pod(pod.Namespace, pod.Name); pod != nil && !kube.Finished(pod) {
		s.dropIfOutOfService(pod)
	}
}
