package sim

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// react stands in for the controllers' watches: it queues the work that one change
// calls for. old is nil for a new object, and obj for a removed one.
func (s *Simulator) react(old, obj kube.Object) {
	subject := either(obj, old)
	if _, isEvent := subject.(*corev1.Event); isEvent {
		return
	}
	if s.recharge(s.charged(old), s.charged(obj)) {
		s.unblock(subject.GetNamespace())
	}
	s.wakeFor(old, obj)
}

// wakeFor is react, less the quotas' part.
func (s *Simulator) wakeFor(old, obj kube.Object) {
	s.ownershipChanged(old, obj)
	change := changeOf(old, obj)
	s.work.happened |= change
	s.noteEasing(old, obj, change)
	switch o := either(obj, old).(type) {
	case *corev1.Pod:
		s.podChanged(as[*corev1.Pod](old), as[*corev1.Pod](obj))
	case *corev1.Node:
		s.nodeChanged(as[*corev1.Node](old), as[*corev1.Node](obj))
	case *appsv1.DaemonSet:
		if obj != nil && specChanged(old, obj) {
			s.daemonSetChanged(o)
		}
	case *policyv1.PodDisruptionBudget:
		if specChanged(old, obj) {
			s.work.budgets = append(s.work.budgets, kube.KeyOf(o))
		}
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume, *storagev1.StorageClass:
		s.storageChanged(old, obj)
	case *resourcev1.ResourceClaimTemplate:
		s.templateChanged(o)
	case *corev1.Namespace:
		s.unblock(o.Name)
	case *schedulingv1.PriorityClass, *nodev1.RuntimeClass, *corev1.LimitRange:
		s.unblock(o.GetNamespace())
	case *corev1.ResourceQuota:
		if obj == nil {
			s.unblock(o.Namespace)
		}
	default:
		if kube.KindOf(o).TemplatePath != "" && specChanged(old, obj) {
			s.enqueue(on(reconcile, o))
		}
	}
	if old != nil && specChanged(old, obj) && kube.KindOf(old).TemplatePath != "" {
		s.forgetRefusals(kube.KeyOf(old)) // it is about to try afresh
	}
	if old != nil && (obj == nil || kube.Controller(old) != kube.Controller(obj)) {
		s.wakeController(old)
	}
	if obj != nil {
		s.wakeController(obj)
	} else {
		s.forget(old)
	}
}

func (s *Simulator) wakeController(obj kube.Object) {
	switch owner := kube.Controller(obj); {
	case owner.Kind == "":
	case owner.Kind == kube.DaemonSet.Name && kube.KindOf(obj) == kube.Pod:
		s.enqueue(task{reconcileNode, owner, workload.DaemonNode(obj.(*corev1.Pod))})
	case kube.KindOf(obj) == kube.Pod || kube.KindOf(obj) == kube.ReplicaSet:
		s.enqueue(task{action: reconcile, key: owner})
	}
}

// forget drops all that was noted about a removed object, so that a namesake starts afresh.
func (s *Simulator) forget(obj kube.Object) {
	key := kube.KeyOf(obj)
	for a := reconcile; a <= endPressure; a++ {
		t := task{action: a, key: key}
		if s.cancel(t); a >= checkTaints && s.work.actions&(1<<a) != 0 {
			delete(s.work.queued, t) // a timer that fired at this very instant
		}
	}
	s.imported.Delete(s.own, key)
	s.forgetRefusals(key)
	switch obj.(type) {
	case *corev1.Pod:
		s.overdue.Delete(s.own, key)
	case *corev1.Node:
		s.down.Delete(s.own, key.Name)
	default:
		s.revisions.Delete(s.own, key)
		s.censuses.Delete(s.own, key)
		s.daemons.Delete(s.own, key)
		s.tallies.dropUnder(s.own, path(key)+"/")
	}
}

// podChanged takes either pod as nil.
func (s *Simulator) podChanged(old, pod *corev1.Pod) {
	if old != nil && !kube.Finished(old) && (pod == nil || kube.Finished(pod)) {
		s.podEnded(old)
	}
	if pod == nil {
		return
	}
	s.wakeBudgets(s.objects.At(kube.KeyOf(pod)).indexes)
	if kube.Finished(pod) {
		return
	}
	switch {
	case !edited(old, pod):
	case pod.Spec.NodeName == "":
		s.awaitScheduling(pod)
	default:
		s.watchPlaced(pod)
	}
}

// watchPlaced sets going the timers of a pod that has a node.
func (s *Simulator) watchPlaced(pod *corev1.Pod) {
	s.stopWaiting(pod)
	if pod.DeletionTimestamp != nil {
		return
	}
	if node := s.Node(pod.Spec.NodeName); node != nil && len(node.Spec.Taints) > 0 {
		s.enqueue(on(checkTaints, pod))
	}
	if limit := pod.Spec.ActiveDeadlineSeconds; limit != nil && pod.Status.StartTime != nil {
		s.setTimer(on(expirePod, pod), pod.Status.StartTime.Add(seconds(*limit)))
	}
}

// podEnded tells those who wait for a pod to be finished or gone.
func (s *Simulator) podEnded(pod *corev1.Pod) {
	s.wakeRejected(pod.Spec.NodeName)
	s.detach(pod)
	s.releaseDevices(pod)
	s.stopWaiting(pod)
	s.memory.Delete(s.own, kube.KeyOf(pod))
	for _, a := range []action{taintEvict, exitPod, expirePod} {
		s.cancel(on(a, pod))
	}
	for _, claim := range claimsOf(pod) {
		s.enqueue(task{action: finalize, key: claim})
	}
	// A Recreate rollout waits for terminating pods, which no ReplicaSet's status counts.
	if rs, ok := s.find(kube.Controller(pod)).(*appsv1.ReplicaSet); ok && pod.DeletionTimestamp != nil {
		s.wakeController(rs)
	}
}

// nodeChanged takes either node as nil.
func (s *Simulator) nodeChanged(old, node *corev1.Node) {
	s.wakeRejected(cmp.Or(node, old).Name)
	if node == nil {
		s.wakeDaemons(old.Name)
		for _, pod := range s.PodsOn(old.Name) {
			s.cancel(on(taintEvict, pod))
			s.setTimer(on(dropStray, pod), s.now.Add(strayDelay))
		}
		return
	}
	retainted := old == nil || !equality.Semantic.DeepEqual(old.Spec.Taints, node.Spec.Taints)
	if retainted || !maps.Equal(old.Labels, node.Labels) {
		s.wakeDaemons(node.Name)
	}
	if old == nil {
		s.resumeKubelet(node.Name)
	}
	if retainted {
		for _, pod := range s.PodsOn(node.Name) {
			s.enqueue(on(checkTaints, pod))
		}
	}
}
