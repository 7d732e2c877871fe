package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

// Delete deletes an object, and its dependents unless opts.PropagationPolicy orphans
// them. A pod on a node stays Terminating for its grace period, or for
// opts.GracePeriodSeconds. Other options are ignored.
func (s *Simulator) Delete(kind, namespace, name string, opts metav1.DeleteOptions) error {
	return s.Batch(func() error {
		obj, err := s.lookUp(kind, namespace, name)
		if err != nil {
			return err
		}
		if err := protected(obj); err != nil {
			return apierrors.NewForbidden(kube.KindOf(obj).GroupResource(), name, err)
		}
		switch policy := ptr.Deref(opts.PropagationPolicy, metav1.DeletePropagationBackground); policy {
		case metav1.DeletePropagationBackground:
			s.delete(obj, opts.GracePeriodSeconds)
		case metav1.DeletePropagationOrphan:
			for _, dependent := range s.dependents(obj) {
				s.disown(dependent, obj.GetUID())
			}
			s.delete(obj, opts.GracePeriodSeconds)
		case metav1.DeletePropagationForeground:
			s.deleteInForeground(obj, opts.GracePeriodSeconds)
		default:
			return apierrors.NewBadRequest(fmt.Sprintf("propagationPolicy %q is not Background, Foreground or Orphan", policy))
		}
		return nil
	})
}

func protected(obj kube.Object) error {
	switch o := obj.(type) {
	case *corev1.Namespace:
		if o.Name == metav1.NamespaceDefault || o.Name == metav1.NamespaceSystem || o.Name == metav1.NamespacePublic {
			return errors.New("this namespace may not be deleted")
		}
	case *schedulingv1.PriorityClass:
		if strings.HasPrefix(o.Name, "system-") {
			return errors.New("this is a system priority class and cannot be deleted")
		}
	}
	return nil
}

// delete removes obj, or marks it if something holds it. obj may be an edited copy of the stored object.
func (s *Simulator) delete(obj kube.Object, grace *int64) {
	if pod, ok := obj.(*corev1.Pod); ok {
		s.deletePod(pod, grace)
		return
	}
	if obj.GetDeletionTimestamp() != nil {
		return
	}
	if !s.held(obj) {
		s.remove(kube.KeyOf(obj))
		return
	}
	obj = kube.ShallowCopy(obj)
	obj.SetDeletionTimestamp(new(s.stamp()))
	obj.SetDeletionGracePeriodSeconds(new(int64(0)))
	ns, isNamespace := obj.(*corev1.Namespace)
	if isNamespace {
		ns.Status.Phase = corev1.NamespaceTerminating
	}
	s.put(obj)
	if isNamespace {
		s.emptyNamespace(ns)
	}
}

func (s *Simulator) deletePod(pod *corev1.Pod, grace *int64) {
	period := ptr.Deref(grace, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	switch {
	case pod.Spec.NodeName == "" || kube.Finished(pod):
		period = 0
	case period < 0:
		period = 1
	}
	again, since := pod.DeletionTimestamp != nil, s.now
	if again {
		// A second deletion can only shorten the first.
		granted := ptr.Deref(pod.DeletionGracePeriodSeconds, 0)
		if period > 0 && (grace == nil || period >= granted) {
			return
		}
		since = pod.DeletionTimestamp.Add(-seconds(granted))
	} else if pod.Status.Phase == corev1.PodRunning && s.kubeletUp(pod.Spec.NodeName) {
		s.reportKilling(pod)
	}
	if period == 0 && !s.hasFinalizers(pod) {
		s.remove(kube.KeyOf(pod))
		return
	}
	end := since.Add(seconds(period))
	pod = edit(pod)
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(end).Rfc3339Copy()), &period
	pod.Generation++
	s.put(pod)
	s.stopWaiting(pod)
	s.cancel(on(taintEvict, pod))
	s.setTimer(on(stopPod, pod), s.stopsAt(pod, end))
}

// hasFinalizers reports whether a finalizer holds obj. Those that an object was exported
// with belong to controllers that are not simulated, and are taken to be removed at once.
func (s *Simulator) hasFinalizers(obj kube.Object) bool {
	finalizers := obj.GetFinalizers()
	if len(finalizers) == 0 || !s.imported.At(kube.KeyOf(obj)) {
		return len(finalizers) > 0
	}
	return inForeground(obj) || slices.Contains(finalizers, batchv1.JobTrackingFinalizer) && s.find(kube.Controller(obj)) != nil
}

// held reports whether something keeps a deleted object from going.
func (s *Simulator) held(obj kube.Object) bool {
	if s.hasFinalizers(obj) {
		return true
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		return ptr.Deref(o.DeletionGracePeriodSeconds, 0) > 0
	case *corev1.Namespace:
		return slices.ContainsFunc(kube.Kinds(), func(k *kube.Kind) bool {
			return k.Namespaced && s.listing.hasUnder(within(k, o.Name))
		})
	case *corev1.PersistentVolumeClaim:
		return slices.ContainsFunc(indexed[*corev1.Pod](s, byClaim(kube.KeyOf(o))), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" && !kube.Finished(pod)
		})
	case *resourcev1.ResourceClaim:
		return len(o.Status.ReservedFor) > 0
	case *corev1.PersistentVolume:
		return o.Status.Phase == corev1.VolumeBound
	}
	return false
}

// finalize removes a deleted object once nothing holds it.
func (s *Simulator) finalize(obj kube.Object) {
	if obj.GetDeletionTimestamp() == nil {
		return
	}
	if inForeground(obj) && len(s.dependents(obj)) == 0 {
		obj = s.dropFinalizer(obj, metav1.FinalizerDeleteDependents)
	}
	if !s.held(obj) {
		s.remove(kube.KeyOf(obj))
	}
}

// dropFinalizer stores and returns obj without the finalizer.
func (s *Simulator) dropFinalizer(obj kube.Object, name string) kube.Object {
	obj = kube.ShallowCopy(obj)
	obj.SetFinalizers(without(obj.GetFinalizers(), func(f string) bool { return f == name }))
	s.put(obj)
	if obj.GetDeletionTimestamp() != nil {
		s.enqueue(on(finalize, obj))
	}
	return obj
}

// without returns a copy of list that lacks the matching items, and nil in place of an empty one.
func without[T any](list []T, match func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if !match(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func inForeground(obj kube.Object) bool {
	return slices.Contains(obj.GetFinalizers(), metav1.FinalizerDeleteDependents)
}

// deleteInForeground keeps obj until its dependents are gone.
func (s *Simulator) deleteInForeground(obj kube.Object, grace *int64) {
	if inForeground(obj) && obj.GetDeletionTimestamp() != nil {
		return // also ends the walk round a circle of owners
	}
	dependents := s.dependents(obj)
	if len(dependents) > 0 && !inForeground(obj) {
		obj = kube.ShallowCopy(obj)
		obj.SetFinalizers(append(slices.Clip(obj.GetFinalizers()), metav1.FinalizerDeleteDependents))
		s.put(obj)
	}
	s.delete(obj, grace)
	for _, dependent := range dependents {
		s.enqueue(on(collectGarbage, dependent))
	}
}

func (s *Simulator) checkNamespace(obj kube.Object) error {
	kind := kube.KindOf(obj)
	if !kind.Namespaced {
		return nil
	}
	ns, err := s.lookUp(kube.Namespace.Name, "", obj.GetNamespace())
	if err != nil || ns.GetDeletionTimestamp() == nil {
		return err
	}
	return apierrors.NewForbidden(kind.GroupResource(), obj.GetName(),
		fmt.Errorf("unable to create new content in namespace %s because it is being terminated", ns.GetName()))
}

func (s *Simulator) emptyNamespace(ns *corev1.Namespace) {
	for _, kind := range kube.Kinds() {
		if !kind.Namespaced {
			continue
		}
		for _, obj := range list[kube.Object](s, kind, ns.Name) {
			s.delete(s.find(kube.KeyOf(obj)), nil) // a quota's status moves on as pods go
		}
	}
}

// releaseFromJob lets a pod go that no Job is left to count.
func (s *Simulator) releaseFromJob(obj kube.Object) kube.Object {
	if slices.Contains(obj.GetFinalizers(), batchv1.JobTrackingFinalizer) {
		return s.dropFinalizer(obj, batchv1.JobTrackingFinalizer)
	}
	return obj
}
