package sim

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// ownershipChanged queues adoption and garbage collection. Either object may be nil.
func (s *Simulator) ownershipChanged(old, obj kube.Object) {
	if obj == nil {
		s.ownerRemoved(old)
		return
	}
	kind := kube.KindOf(obj)
	if kind == kube.Pod || kind == kube.ReplicaSet {
		orphaned := metav1.GetControllerOfNoCopy(obj) == nil && (old == nil || metav1.GetControllerOfNoCopy(old) != nil)
		if orphaned || old != nil && !maps.Equal(old.GetLabels(), obj.GetLabels()) {
			s.enqueue(on(adopt, obj))
		}
	}
	if old == nil && adopts(obj) {
		selector := kube.Selector(obj)
		for _, orphan := range indexed[kube.Object](s, orphansIn(obj.GetNamespace())) {
			if selects(selector, orphan) {
				s.enqueue(on(adopt, orphan))
			}
		}
	}
}

func (s *Simulator) ownerRemoved(obj kube.Object) {
	for _, dependent := range s.dependents(obj) {
		s.enqueue(on(collectGarbage, dependent))
	}
	// Those that may have been waiting for it to go.
	waiting := []kube.Key{kube.Namespace.Key("", obj.GetNamespace())}
	for _, ref := range obj.GetOwnerReferences() {
		waiting = append(waiting, ownerKey(obj, ref))
	}
	for _, key := range waiting {
		if w := s.find(key); w != nil && w.GetDeletionTimestamp() != nil {
			s.enqueue(on(finalize, w))
		}
	}
	if ns, ok := obj.(*corev1.Namespace); ok {
		for _, e := range s.listEvents(ns.Name) {
			s.remove(kube.KeyOf(e))
		}
	}
}

// collectGarbage deletes an object that has lost an owner, unless it has another.
func (s *Simulator) collectGarbage(obj kube.Object) {
	var lost []types.UID
	foreground := false
	for _, ref := range obj.GetOwnerReferences() {
		if kube.KindNamed(ref.Kind) == nil {
			continue // an owner of a kind that is not stored is taken to exist
		}
		owner := s.find(ownerKey(obj, ref))
		if present := owner != nil && owner.GetUID() == ref.UID; !present || inForeground(owner) {
			lost, foreground = append(lost, ref.UID), foreground || present
		}
	}
	switch {
	case len(lost) == 0:
	case len(lost) < len(obj.GetOwnerReferences()):
		s.disown(obj, lost...)
	case foreground:
		s.deleteInForeground(s.releaseFromJob(obj), nil)
	default:
		s.delete(s.releaseFromJob(obj), nil)
	}
}

// disown drops the references to the given owners.
func (s *Simulator) disown(obj kube.Object, owners ...types.UID) {
	obj = kube.ShallowCopy(s.releaseFromJob(obj))
	obj.SetOwnerReferences(without(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		if slices.Contains(owners, ref.UID) {
			s.enqueue(task{action: finalize, key: ownerKey(obj, ref)})
			return true
		}
		return false
	}))
	s.put(obj)
}

// adopt frees a pod or ReplicaSet that its controller no longer selects, and
// gives one without a controller to the first that does.
func (s *Simulator) adopt(obj kube.Object) {
	if obj.GetDeletionTimestamp() != nil {
		return
	}
	if metav1.GetControllerOfNoCopy(obj) != nil {
		owner := s.find(kube.Controller(obj))
		if owner != nil && hasGeneration(owner) && controls(owner, obj) && !selects(kube.Selector(owner), obj) {
			s.disown(obj, owner.GetUID())
		}
		return
	}
	for _, key := range s.adopters.matching(obj) {
		if owner := s.find(key); mayAdopt(owner, obj) {
			obj = kube.ShallowCopy(obj)
			obj.SetOwnerReferences(append(slices.Clip(obj.GetOwnerReferences()), workload.ControlledBy(owner)...))
			s.put(obj)
			return
		}
	}
}

// adopts reports whether obj is a workload that takes in the orphans that it selects.
func adopts(obj kube.Object) bool {
	return kube.Replicas(obj) != nil || kube.KindOf(obj) == kube.DaemonSet
}

func mayAdopt(owner, obj kube.Object) bool {
	pod, isPod := obj.(*corev1.Pod)
	if owner.GetDeletionTimestamp() != nil || isPod == (kube.KindOf(owner) == kube.Deployment) {
		return false
	}
	if set, ok := owner.(*appsv1.StatefulSet); ok {
		_, member := workload.Ordinal(set, pod)
		return member
	}
	return true
}
