package admit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

func (b *batch) admitWritten() {
	var context []runtime.Object
	for _, kind := range []*kube.Kind{kube.PriorityClass, kube.RuntimeClass, kube.StorageClass, kube.LimitRange} {
		for _, e := range b.byKind[kind] {
			if !e.dropped {
				context = append(context, e.obj)
			}
		}
	}
	// One that is refused below stays in the context, so that its users are not blamed too.
	b.admitter = b.admitter.With(context...)

	for _, e := range b.entries {
		if e.dropped || !e.written() {
			continue
		}
		if isRecreated(e.previous, e.obj) {
			e.previous = nil
		}
		if e.previous != nil {
			carryOver(e.previous, e.obj)
		}
		if replicas := kube.Replicas(e.obj); replicas != nil {
			e.autoscaled = *replicas == nil
		}
		settle(e.obj)
		if err := b.admitter.create(e.obj); err != nil {
			b.refused(e, "", err)
		}
	}
}

// settle gives an object the phase, if it has none, or the taints that it would soon have in a cluster.
func settle(obj kube.Object) {
	switch o := obj.(type) {
	case *corev1.Pod:
		if o.Spec.NodeName != "" {
			o.Status.Phase = cmp.Or(o.Status.Phase, corev1.PodRunning)
		}
	case *corev1.PersistentVolume:
		o.Status.Phase = cmp.Or(o.Status.Phase, corev1.VolumeAvailable)
	case *corev1.Node:
		cordoned := o.Spec.Unschedulable // which the scheduler reads for itself
		o.Spec.Unschedulable = false
		nodes.DeriveTaints(nil, o, nil)
		o.Spec.Unschedulable = cordoned
	}
}

// isRecreated reports whether a manifest can replace an exported claim, which may be nil, only as a new one: a class cannot change.
func isRecreated(old, obj kube.Object) bool {
	before, isClaim := old.(*corev1.PersistentVolumeClaim)
	claim, _ := obj.(*corev1.PersistentVolumeClaim)
	return isClaim && before.Spec.VolumeName == "" && volumes.NamesClass(claim) && volumes.ClaimClass(claim) != volumes.ClaimClass(before)
}

// carryOver keeps what kubectl apply would keep of an exported object that a manifest replaces.
func carryOver(old, obj kube.Object) {
	obj.SetUID(cmp.Or(obj.GetUID(), old.GetUID()))
	if replicas := kube.Replicas(obj); replicas != nil {
		*replicas = cmp.Or(*replicas, *kube.Replicas(old)) // left to an autoscaler
	}
	switch o := obj.(type) {
	case *corev1.Namespace:
		o.Labels = labels.Merge(old.GetLabels(), o.Labels)
	case *corev1.Node:
		if before := old.(*corev1.Node); o.Status.Capacity == nil && o.Status.Allocatable == nil {
			// Without resources it is a patch, not a whole node.
			o.Labels, o.Status = labels.Merge(before.Labels, o.Labels), *before.Status.DeepCopy()
			o.Spec.Unschedulable = o.Spec.Unschedulable || before.Spec.Unschedulable
			if o.Spec.Taints == nil {
				o.Spec.Taints = before.Spec.Taints
			}
		}
	case *corev1.PersistentVolumeClaim:
		before := old.(*corev1.PersistentVolumeClaim)
		o.Annotations, o.Status = labels.Merge(before.Annotations, o.Annotations), before.Status
		o.Spec.VolumeName = cmp.Or(o.Spec.VolumeName, before.Spec.VolumeName)
		o.Spec.StorageClassName = cmp.Or(o.Spec.StorageClassName, before.Spec.StorageClassName)
	case *corev1.PersistentVolume:
		before := old.(*corev1.PersistentVolume)
		o.Spec.ClaimRef, o.Status = cmp.Or(o.Spec.ClaimRef, before.Spec.ClaimRef), before.Status
	}
}
