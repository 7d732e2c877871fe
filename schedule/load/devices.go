package load

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
)

// bearing drops the gaps about device kinds if nothing could ask for a device, so that a cluster without any needs no right to list them.
func (r *Result) bearing(gaps []admit.Gap) []admit.Gap {
	version := r.Admitted.Version.Nearest()
	byClass := kube.BehaviourOf(version.Minor(), version.Patch()).Devices.BackResources
	asks := func(obj runtime.Object) bool {
		pod, ok := obj.(*corev1.Pod)
		return ok && (len(pod.Spec.ResourceClaims) > 0 || byClass && slices.ContainsFunc(kube.OtherResources(pod), kube.IsExtended))
	}
	if len(gaps) == 0 || slices.ContainsFunc(r.Admitted.Objects, asks) {
		return gaps
	}
	return slices.DeleteFunc(slices.Clone(gaps), func(gap admit.Gap) bool {
		return slices.ContainsFunc(kube.Kinds(), func(kind *kube.Kind) bool { return kind.OfDevices() && gap.Cause == "unread-"+kind.Plural })
	})
}

// untainted tells of the rules that would taint devices, which are not read.
func (r *Result) untainted() []admit.Gap {
	if r.Skipped["DeviceTaintRule"] == 0 {
		return nil
	}
	const message = "DeviceTaintRules are not modelled, so the devices that they select are taken to be usable"
	return []admit.Gap{{Cause: "device-gates", Problem: admit.Problem{Index: -1, Message: message}}}
}
