package admit

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

func (b *batch) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	if e := b.find(kube.StorageClass.Key("", volumes.ClaimClass(claim))); e != nil {
		return e.obj.(*storagev1.StorageClass)
	}
	return nil
}

// provideClaims does for the new claims what the volume controller and the provisioners would.
func (b *batch) provideClaims() {
	all := func(yield func(*corev1.PersistentVolume) bool) {
		for _, volume := range each[*corev1.PersistentVolume](b) {
			if !yield(volume) {
				return
			}
		}
	}
	for e, claim := range each[*corev1.PersistentVolumeClaim](b) {
		if e.Exported || e.previous != nil || claim.Annotations[volumes.Assumed] != "" {
			continue
		}
		class := b.classOf(claim)
		var volume *corev1.PersistentVolume
		switch named := b.find(kube.PersistentVolume.Key("", claim.Spec.VolumeName)); {
		case class != nil && e.written() && b.find(kube.KeyOf(class)).written():
			// Someone who writes both a claim and its class describes the storage as it stands, bound or not.
			if !volumes.Waits(class) && claim.Annotations[volumes.BindCompleted] == "" {
				b.warn(e, "", "taken as it stands, unbound; it is bound only in time, as check and run show")
			}
		case named == nil:
			e.obj, volume = volumes.Provide(claim, class, all)
		case mayTake(claim, named.obj.(*corev1.PersistentVolume)):
			e.obj, volume = volumes.Bind(claim, named.obj.(*corev1.PersistentVolume))
		}
		if volume == nil {
			continue
		}
		if old := b.find(kube.KeyOf(volume)); old != nil {
			old.obj = volume
		} else {
			b.derive(e, volume)
		}
	}
}

// mayTake reports whether a volume that a claim names is not another's.
func mayTake(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) bool {
	ref := volume.Spec.ClaimRef
	return ref == nil || kube.PersistentVolumeClaim.Key(ref.Namespace, ref.Name) == kube.KeyOf(claim)
}
