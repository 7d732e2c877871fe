package workload

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// EphemeralClaims returns the claims for a pod's generic ephemeral volumes, owned by it and not yet admitted.
func EphemeralClaims(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			t := v.Ephemeral.VolumeClaimTemplate
			claim := newClaim(pod.Namespace, pod.Name+"-"+v.Name, &t.ObjectMeta, &t.Spec)
			claim.OwnerReferences = ControlledBy(pod)
			claims = append(claims, claim)
		}
	}
	return claims
}

func newClaim(namespace, name string, meta *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec) *corev1.PersistentVolumeClaim {
	claim := kube.PersistentVolumeClaim.New().(*corev1.PersistentVolumeClaim)
	claim.ObjectMeta = metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: maps.Clone(meta.Labels), Annotations: maps.Clone(meta.Annotations)}
	spec.DeepCopyInto(&claim.Spec)
	return claim
}
