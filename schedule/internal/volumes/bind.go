package volumes

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

// Provide returns a new claim as it stands before any pod is placed, and the volume that it has by then, or nil.
// Its class is nil if that is unknown.
func Provide(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, free iter.Seq[*corev1.PersistentVolume]) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	if caveat := ClassCaveat(claim, class); caveat != "" {
		return Assume(claim, caveat), nil
	}
	if Waits(class) || claim.Spec.VolumeName != "" {
		return claim, nil
	}
	switch volume := Choose(claim, free); {
	case volume != nil:
		return Bind(claim, volume)
	case class == nil || class.Provisioner == NoProvisioner:
		return claim, nil
	case len(class.AllowedTopologies) > 0:
		return Bind(claim, Provision(claim, class, nil))
	}
	return Assume(claim, "claim "+claim.Name+" is provisioned before its pod is placed, and its volume is taken to fit every node"), nil
}

// Choose returns the volume that is reserved for the claim, else the best that is available, else nil.
func Choose(claim *corev1.PersistentVolumeClaim, among iter.Seq[*corev1.PersistentVolume]) (best *corev1.PersistentVolume) {
	for volume := range among {
		if Reserved(volume, claim) {
			return volume
		}
		if Available(volume, claim) && (best == nil || Compare(volume, best) < 0) {
			best = volume
		}
	}
	return best
}

// Bind returns shallow copies of a claim and a volume that are bound to each other.
func Bind(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim, volume = new(*claim), new(*volume)
	key := kube.KeyOf(claim)
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: claim.UID}
	volume.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}
	claim.Annotations = labels.Merge(claim.Annotations, labels.Set{BindCompleted: "yes"})
	claim.Spec.VolumeName = volume.Name
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity}
	return claim, volume
}

// Provision returns the volume that a class makes for a claim, not yet bound. node is
// where the claim's first pod goes. It is nil if the class does not wait for one, and the class if it is unknown.
func Provision(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, node *corev1.Node) *corev1.PersistentVolume {
	class = cmp.Or(class, &storagev1.StorageClass{Provisioner: "podfit"})
	volume := kube.PersistentVolume.New().(*corev1.PersistentVolume)
	volume.Name = "pvc-" + string(cmp.Or(claim.UID, kube.UID(kube.KeyOf(claim).String())))
	volume.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": class.Provisioner}
	volume.Spec = corev1.PersistentVolumeSpec{
		Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
		AccessModes:                   claim.Spec.AccessModes,
		VolumeMode:                    claim.Spec.VolumeMode,
		StorageClassName:              ClaimClass(claim),
		PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
	}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: volume.Name}
	if required := reach(class, claim, node); required != nil {
		terms := []corev1.NodeSelectorTerm{{MatchExpressions: required}}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	return volume
}

// IsLocal reports whether a class's volumes are taken to lie on one node, going by the name of its provisioner.
func IsLocal(class *storagev1.StorageClass) bool {
	return slices.ContainsFunc([]string{"local", "hostpath", "lvm", NoProvisioner}, func(word string) bool { return strings.Contains(class.Provisioner, word) })
}

// reach returns where a new volume can be used. That is the driver's secret, so it goes by the common cases:
// a local driver's node, a cloud disk's zone, shared storage anywhere, and never beyond the class's topologies.
func reach(class *storagev1.StorageClass, claim *corev1.PersistentVolumeClaim, node *corev1.Node) (required []corev1.NodeSelectorRequirement) {
	require := func(key string, values ...string) {
		if !slices.ContainsFunc(required, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key }) {
			required = append(required, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values})
		}
	}
	modes := claim.Spec.AccessModes
	shared := slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
	switch {
	case node == nil:
	case IsLocal(class) && node.Labels[corev1.LabelHostname] != "":
		require(corev1.LabelHostname, node.Labels[corev1.LabelHostname])
	case !shared && node.Labels[corev1.LabelTopologyZone] != "":
		require(corev1.LabelTopologyZone, node.Labels[corev1.LabelTopologyZone])
	}
	excludesNode := func(r corev1.TopologySelectorLabelRequirement) bool {
		return node != nil && !slices.Contains(r.Values, node.Labels[r.Key])
	}
	for _, topology := range class.AllowedTopologies {
		if !slices.ContainsFunc(topology.MatchLabelExpressions, excludesNode) {
			for _, allowed := range topology.MatchLabelExpressions {
				require(allowed.Key, allowed.Values...)
			}
			break
		}
	}
	return required
}
