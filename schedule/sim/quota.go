package sim

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/quota"
)

func (s *Simulator) quotasOver(obj kube.Object) []*corev1.ResourceQuota {
	if obj.GetNamespace() == "" {
		return nil
	}
	return indexed[*corev1.ResourceQuota](s, quotasIn(obj.GetNamespace()))
}

// charged returns obj, which may be nil, as quotas see it: an overdue pod counts as finished.
func (s *Simulator) charged(obj kube.Object) kube.Object {
	if pod, ok := obj.(*corev1.Pod); ok && s.overdue.At(kube.KeyOf(pod)) {
		pod = edit(pod)
		pod.Status.Phase = corev1.PodFailed
		return pod
	}
	return obj
}

// checkQuotas refuses a write that would take a quota over its limit. old is nil for a new object.
func (s *Simulator) checkQuotas(old, obj kube.Object) error {
	return quota.Check(s.quotasOver(obj), s.charged(old), s.charged(obj), s.rules.Accounting)
}

// recount gives a quota that is being written its status. A new one is charged to itself as it is stored.
func (s *Simulator) recount(q *corev1.ResourceQuota) {
	q.Status = quota.Unused(q)
	for _, kind := range kube.Kinds() {
		if kind.Namespaced {
			for _, obj := range list[kube.Object](s, kind, q.Namespace) {
				quota.Add(q, quota.Charge(q, s.charged(obj), s.rules.Accounting))
			}
		}
	}
	s.unblock(q.Namespace)
}

// recharge moves the quotas' usage along with a change, in which either object may be nil, and reports whether any fell.
func (s *Simulator) recharge(old, obj kube.Object) (freed bool) {
	for _, q := range s.quotasOver(either(obj, old)) {
		change := quota.Change(q, old, obj, s.rules.Accounting)
		for _, amount := range change {
			freed = freed || amount.Sign() < 0
		}
		if len(change) > 0 {
			q = edit(q)
			quota.Add(q, change)
			s.put(q)
		}
	}
	return freed
}

// markOverdue stops charging for a pod that is past its grace period on a lost node,
// so that the node's loss does not block its replacement.
func (s *Simulator) markOverdue(pod *corev1.Pod) {
	before := s.charged(pod)
	s.overdue.Set(s.own, kube.KeyOf(pod), true)
	if s.recharge(before, s.charged(pod)) {
		s.unblock(pod.Namespace)
	}
}
