package admit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/nodes"
)

// admissionKinds are those that an [Admitter] knows.
var admissionKinds = []*kube.Kind{kube.PriorityClass, kube.RuntimeClass, kube.StorageClass, kube.LimitRange, kube.Namespace}

// knowClasses tells the admitter of all that bears on admission. One that is refused later stays, so that its users are not blamed too.
func (b *batch) knowClasses() {
	var context []runtime.Object
	for _, kind := range admissionKinds {
		for _, e := range b.byKind[kind] {
			if !e.dropped {
				context = append(context, e.obj)
			}
		}
	}
	b.admitter = b.admitter.With(context...)
}

func (b *batch) admitWritten() {
	b.knowClasses()
	for _, e := range b.entries {
		if e.dropped || !e.written() {
			continue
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
