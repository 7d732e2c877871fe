// Package volumes says which PersistentVolume may serve which claim, and what binding and
// provisioning make of the two, for admission, the scheduler and the simulator alike.
package volumes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
)

// The annotations that record a claim's progress, and the provisioner of a class that makes no volumes.
const (
	BindCompleted = "pv.kubernetes.io/bind-completed"
	SelectedNode  = "volume.kubernetes.io/selected-node"
	NoProvisioner = "kubernetes.io/no-provisioner"
	// Assumed holds the caveat of a claim that is taken to fit every node.
	Assumed = "podfit/assumed"
)

// ClaimClass returns the name of a claim's StorageClass, or "".
func ClaimClass(claim *corev1.PersistentVolumeClaim) string {
	if name, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return name
	}
	return ptr.Deref(claim.Spec.StorageClassName, "")
}

// VolumeClass returns the name of a volume's StorageClass, or "".
func VolumeClass(pv *corev1.PersistentVolume) string {
	if name, ok := pv.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return name
	}
	return pv.Spec.StorageClassName
}

// Compare puts first the volume that a claim prefers: the smaller, then by name.
func Compare(a, b *corev1.PersistentVolume) int {
	return cmp.Or(a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
}

// Reserved reports whether the volume is set aside for the claim, and can hold it. A claim takes no other.
func Reserved(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := pv.Spec.ClaimRef
	return ref != nil && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID) &&
		cmp.Or(ref.Namespace, corev1.NamespaceDefault) == cmp.Or(claim.Namespace, corev1.NamespaceDefault) && holds(pv, claim)
}

// Available reports whether the volume is free and is what the claim asks for. Node affinity is not looked at.
func Available(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	lacks := func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(pv.Spec.AccessModes, mode) }
	if pv.Spec.ClaimRef != nil || pv.Status.Phase != corev1.VolumeAvailable || VolumeClass(pv) != ClaimClass(claim) ||
		!holds(pv, claim) || slices.ContainsFunc(claim.Spec.AccessModes, lacks) {
		return false
	}
	selector, err := affinity.CompileSelector(claim.Spec.Selector)
	return err == nil && (selector.None || selector.Match(pv.Labels))
}

func holds(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	return pv.DeletionTimestamp == nil && pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 &&
		ptr.Deref(pv.Spec.VolumeMode, corev1.PersistentVolumeFilesystem) == ptr.Deref(claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem) &&
		ptr.Deref(pv.Spec.VolumeAttributesClassName, "") == ptr.Deref(claim.Spec.VolumeAttributesClassName, "")
}

// IsCloudDisk reports whether a pod's volume is an in-tree one that a CSI driver now attaches.
func IsCloudDisk(v *corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
}

// NamesClass reports whether a claim names a class at all. The empty name means no class.
func NamesClass(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.StorageClassName != nil || metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation)
}

// Waits reports whether a class, which may be nil, binds a claim only with its first pod.
func Waits(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// ClassCaveat returns the caveat under which an unbound claim is taken to fit
// every node because its class is unknown, and so nil, or "" if it is not.
func ClassCaveat(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) string {
	const assumed = ", so it is taken to be provisionable on any node"
	switch name := ClaimClass(claim); {
	case !NamesClass(claim):
		return "claim " + claim.Name + " names no StorageClass and the input has no default one" + assumed
	case name != "" && class == nil:
		return "claim " + claim.Name + " needs StorageClass " + name + ", which is not in the input" + assumed
	}
	return ""
}

// Assume returns a shallow copy of the claim that fits every node, with this caveat.
func Assume(claim *corev1.PersistentVolumeClaim, caveat string) *corev1.PersistentVolumeClaim {
	claim = new(*claim)
	claim.Annotations = labels.Merge(claim.Annotations, labels.Set{Assumed: caveat})
	return claim
}

// AttachesToOneNode reports whether a claim's volume is a disk that one node at a time can have. The volume is nil if
// the input lacks it, and the driver likewise. Kubernetes takes a CSI driver to attach its volumes unless it says otherwise.
func AttachesToOneNode(claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume, driver func(name string) *storagev1.CSIDriver) bool {
	modes := claim.Spec.AccessModes
	if pv != nil {
		modes = pv.Spec.AccessModes
	}
	switch {
	case len(modes) == 0 || slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany):
		return false
	case pv == nil:
		return true
	case pv.Spec.CSI != nil:
		known := driver(pv.Spec.CSI.Driver)
		return known == nil || ptr.Deref(known.Spec.AttachRequired, true)
	}
	s := &pv.Spec
	return s.AWSElasticBlockStore != nil || s.GCEPersistentDisk != nil || s.AzureDisk != nil || s.Cinder != nil ||
		s.VsphereVolume != nil || s.ISCSI != nil || s.FC != nil
}
