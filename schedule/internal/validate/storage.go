package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) claimSpec(spec *corev1.PersistentVolumeClaimSpec, p *field.Path) {
	if len(spec.AccessModes) == 0 {
		c.required(p.Child("accessModes"), "at least 1 access mode is required")
	}
	c.selector(spec.Selector, p.Child("selector"))
	c.accessModes(spec.AccessModes, p.Child("accessModes"))
	at := p.Child("resources").Key(string(corev1.ResourceStorage))
	if size, ok := spec.Resources.Requests[corev1.ResourceStorage]; !ok {
		c.required(at, "")
	} else if size.Sign() <= 0 {
		c.invalid(at, size.String(), positive)
	}
	optional(c.dnsName, ptr.Deref(spec.StorageClassName, ""), p, "storageClassName")
	oneOf(c, *spec.VolumeMode, p.Child("volumeMode"), corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
}

func (c *checker) accessModes(modes []corev1.PersistentVolumeAccessMode, p *field.Path) {
	shared := []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce}
	hasShared := false
	for _, mode := range modes {
		oneOf(c, mode, p, append(shared, corev1.ReadWriteOncePod)...)
		hasShared = hasShared || slices.Contains(shared, mode)
	}
	if hasShared && slices.Contains(modes, corev1.ReadWriteOncePod) {
		c.forbidden(p, "may not use ReadWriteOncePod with other access modes")
	}
}

func (c *checker) volumeSpec(spec *corev1.PersistentVolumeSpec) {
	if len(spec.AccessModes) == 0 {
		c.required(specPath.Child("accessModes"), "")
	}
	c.accessModes(spec.AccessModes, specPath.Child("accessModes"))
	p := specPath.Child("capacity")
	if len(spec.Capacity) == 0 {
		c.required(p, "")
	}
	if size, ok := spec.Capacity[corev1.ResourceStorage]; !ok || len(spec.Capacity) > 1 {
		c.add(field.NotSupported(p, spec.Capacity, []corev1.ResourceName{corev1.ResourceStorage}))
	} else if size.Sign() <= 0 {
		c.invalid(p.Key(string(corev1.ResourceStorage)), size.String(), positive)
	}
	oneOf(c, spec.PersistentVolumeReclaimPolicy, specPath.Child("persistentVolumeReclaimPolicy"),
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)

	p = specPath.Child("nodeAffinity")
	switch {
	case spec.NodeAffinity == nil && spec.Local != nil:
		c.required(p, "Local volume requires node affinity")
	case spec.NodeAffinity == nil:
	case spec.NodeAffinity.Required == nil:
		c.required(p.Child("required"), "must specify required node constraints")
	default:
		c.nodeSelector(spec.NodeAffinity.Required, p.Child("required"))
	}
	if spec.CSI != nil {
		c.given(spec.CSI.Driver, specPath.Child("csi", "driver"))
		c.given(spec.CSI.VolumeHandle, specPath.Child("csi", "volumeHandle"))
	}
	if spec.PersistentVolumeSource == (corev1.PersistentVolumeSource{}) {
		c.required(specPath, "must specify a volume type")
	}
	optional(c.dnsName, spec.StorageClassName, specPath, "storageClassName")
	oneOf(c, *spec.VolumeMode, specPath.Child("volumeMode"), corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
}

func (c *checker) storageClass(class *storagev1.StorageClass) {
	if p := field.NewPath("provisioner"); c.given(class.Provisioner, p) {
		c.invalid(p, class.Provisioner, validation.IsQualifiedName(strings.ToLower(class.Provisioner))...)
	}
	if *class.ReclaimPolicy != "" {
		oneOf(c, *class.ReclaimPolicy, field.NewPath("reclaimPolicy"), corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)
	}
	oneOf(c, *class.VolumeBindingMode, field.NewPath("volumeBindingMode"), storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
	for i, term := range class.AllowedTopologies {
		for j, r := range term.MatchLabelExpressions {
			at := field.NewPath("allowedTopologies").Index(i).Child("matchLabelExpressions").Index(j)
			if len(r.Values) == 0 {
				c.required(at.Child("values"), "")
			}
			c.labelKey(r.Key, at.Child("key"))
		}
	}
}

func (c *checker) csiNode(spec *storagev1.CSINodeSpec) {
	names := seen[string]{}
	for i, driver := range spec.Drivers {
		at := specPath.Child("drivers").Index(i)
		c.given(driver.Name, at.Child("name"))
		c.given(driver.NodeID, at.Child("nodeID"))
		if driver.Allocatable != nil {
			nonNegative(c, driver.Allocatable.Count, at.Child("allocatable", "count"))
		}
		c.unique(names, driver.Name, at.Child("name"))
	}
}
