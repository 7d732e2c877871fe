package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// completeWrittenStorage does for written pods and claims what controllers and provisioners would.
func (b *batch) completeWrittenStorage() {
	for e, pod := range each[*corev1.Pod](b) {
		if e.exported || !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
			continue
		}
		ensureUID(pod)
		for _, claim := range workload.EphemeralClaims(pod) {
			if b.find(kube.KeyOf(claim)) != nil {
				continue
			}
			if err := b.admitter.create(claim); err != nil {
				b.refusedEphemeral(e, err)
				continue
			}
			b.derive(e, claim)
		}
	}

	for e, claim := range each[*corev1.PersistentVolumeClaim](b) {
		if !e.exported && e.previous == nil && claim.Annotations[schedule.AssumedAnnotation] == "" {
			b.provide(e, claim)
		}
	}
}

// provide binds a new claim or assumes that it is provisioned, unless that is left to the scheduler.
func (b *batch) provide(e *entry, claim *corev1.PersistentVolumeClaim) {
	provisioned := false
	if c := b.find(kube.StorageClass.Key("", volumes.ClaimClass(claim))); c != nil {
		class := c.obj.(*storagev1.StorageClass)
		waits := ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer && claim.Spec.VolumeName == ""
		// Someone who writes both a claim and its class describes the storage as it stands, bound or not.
		if waits || c.written() && e.written() {
			return
		}
		provisioned = class.Provisioner != volumes.NoProvisioner && claim.Spec.VolumeName == ""
	}

	caveat := workload.ClassCaveat(claim, b.hasStorageClass)
	switch named := b.find(kube.PersistentVolume.Key("", claim.Spec.VolumeName)); {
	case named != nil:
		bind(claim, named)
	case caveat != "":
		assume(e, claim, caveat)
	case claim.Spec.VolumeName == "" && bind(claim, b.volumeFor(claim)):
	case provisioned:
		assume(e, claim, "claim "+claim.Name+" is provisioned before its pod is placed, and its volume is taken to fit every node")
	}
}

// volumeFor returns the volume that the claim would get, or nil.
func (b *batch) volumeFor(claim *corev1.PersistentVolumeClaim) (best *entry) {
	for e, volume := range each[*corev1.PersistentVolume](b) {
		if volumes.Reserved(volume, claim) {
			return e
		}
		if volumes.Available(volume, claim) && (best == nil || volumes.Compare(volume, best.obj.(*corev1.PersistentVolume)) < 0) {
			best = e
		}
	}
	return best
}

// bind ties a claim and a volume together, unless the volume is nil or another's.
func bind(claim *corev1.PersistentVolumeClaim, e *entry) bool {
	if e == nil {
		return false
	}
	volume := e.obj.(*corev1.PersistentVolume)
	if ref := volume.Spec.ClaimRef; ref != nil && kube.PersistentVolumeClaim.Key(ref.Namespace, ref.Name) != kube.KeyOf(claim) {
		return false
	}
	volume = edit(e, volume)
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: claim.APIVersion, Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	volume.Status.Phase, claim.Spec.VolumeName = corev1.VolumeBound, volume.Name
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumes.BindCompleted, "yes")
	if claim.Status.Phase == corev1.ClaimPending {
		claim.Status.Phase = corev1.ClaimBound
	}
	return true
}

// refusedEphemeral blames the object of the input that a pod with a refused claim comes from.
func (b *batch) refusedEphemeral(pod *entry, err error) {
	i, _ := slices.BinarySearchFunc(b.entries, pod.Index, func(e *entry, index int) int {
		if e.Derived {
			return 1
		}
		return e.Index - index
	})
	source, path := b.entries[i], "spec.volumes"
	if _, under := kube.Template(source.obj); under != "" {
		path = under + "." + path
	}
	if !source.refused {
		source.refused = true
		b.errors = append(b.errors, source.problem(path, err.Error()))
	}
}
