package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const provisionedByAnnotation = "pv.kubernetes.io/provisioned-by"

// claimsOf returns the keys of the claims that a pod mounts.
func claimsOf(pod *corev1.Pod) []kube.Key {
	var keys []kube.Key
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			keys = append(keys, kube.PersistentVolumeClaim.Key(pod.Namespace, v.PersistentVolumeClaim.ClaimName))
		case v.Ephemeral != nil:
			keys = append(keys, kube.PersistentVolumeClaim.Key(pod.Namespace, pod.Name+"-"+v.Name))
		}
	}
	return keys
}

func (s *Simulator) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return get[*storagev1.StorageClass](s, kube.StorageClass, "", volumes.ClaimClass(claim))
}

// storageChanged reacts to a claim, a volume or a class. Either object may be nil.
func (s *Simulator) storageChanged(old, obj kube.Object) {
	s.retry(retryAll)
	switch o := either(obj, old).(type) {
	case *corev1.PersistentVolumeClaim:
		if obj == nil {
			s.enqueue(task{action: reconcile, key: kube.PersistentVolume.Key("", o.Spec.VolumeName)})
			s.unblock(o.Namespace)
			for _, pod := range shelved[*corev1.Pod](s, claimShelf(kube.KeyOf(o))) {
				s.enqueue(on(reconcile, pod))
				s.wakeController(pod)
			}
		} else if o.Status.Phase != corev1.ClaimBound {
			s.enqueue(on(reconcile, o))
		}
		return
	case *corev1.PersistentVolume:
		if obj == nil || o.Status.Phase == corev1.VolumeBound {
			return
		}
		s.enqueue(on(reconcile, o))
	}
	for _, claim := range shelved[kube.Object](s, unboundClaimShelf) {
		s.enqueue(on(reconcile, claim))
	}
}

func (s *Simulator) createEphemeralClaims(pod *corev1.Pod) {
	for _, claim := range workload.EphemeralClaims(pod) {
		if s.find(kube.KeyOf(claim)) != nil || !kube.Active(pod) {
			continue
		}
		if _, err := s.createWith(on(reconcile, pod), len(pod.Spec.Volumes), func() (kube.Object, error) { return s.create(claim) }); err != nil {
			s.warn("ephemeral_volume", pod, "FailedBinding", "ephemeral volume %s: create PVC %s: %v", strings.TrimPrefix(claim.Name, pod.Name+"-"), claim.Name, err)
		}
	}
}

// prepareClaim lets a new claim whose class is unknown fit every node, as everywhere in podfit.
func (s *Simulator) prepareClaim(claim *corev1.PersistentVolumeClaim) {
	exists := func(class string) bool { return s.find(kube.StorageClass.Key("", class)) != nil }
	if caveat := workload.ClassCaveat(claim, exists); caveat != "" && claim.Spec.VolumeName == "" {
		claim.Annotations = with(claim.Annotations, schedule.AssumedAnnotation, caveat)
	}
}

func isAssumed(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[schedule.AssumedAnnotation] != ""
}

func unassumed(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim = edit(claim)
	claim.Annotations = maps.Clone(claim.Annotations)
	delete(claim.Annotations, schedule.AssumedAnnotation)
	return claim
}

// syncClaim binds a claim that does not wait for a pod.
func (s *Simulator) syncClaim(claim *corev1.PersistentVolumeClaim) {
	if claim.Status.Phase == corev1.ClaimBound || claim.Status.Phase == corev1.ClaimLost {
		return
	}
	class := s.classOf(claim)
	waits := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	switch volume := s.volumeFor(claim, waits); {
	case volume != nil:
		s.bindClaim(unassumed(claim), volume)
	case claim.Spec.VolumeName != "":
	case isAssumed(claim):
		if class != nil {
			s.put(unassumed(claim))
		}
	case waits:
		s.note(volumeController, claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
	case class != nil && class.Provisioner != volumes.NoProvisioner:
		s.provision(claim, nil)
	case class != nil:
		s.warn(volumeController, claim, "ProvisioningFailed", "no volume plugin matched name: %s", volumes.NoProvisioner)
	case volumes.ClaimClass(claim) != "":
		s.warn(volumeController, claim, "ProvisioningFailed", "storageclass.storage.k8s.io %q not found", volumes.ClaimClass(claim))
	default:
		s.note(volumeController, claim, "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
	}
}

// volumeFor returns the volume that a claim names or that is reserved for it, else the best free one.
func (s *Simulator) volumeFor(claim *corev1.PersistentVolumeClaim, reservedOnly bool) (best *corev1.PersistentVolume) {
	if claim.Spec.VolumeName != "" {
		volume := get[*corev1.PersistentVolume](s, kube.PersistentVolume, "", claim.Spec.VolumeName)
		if volume != nil && (volumes.Reserved(volume, claim) || volumes.Available(volume, claim)) {
			return volume
		}
		return nil
	}
	for _, volume := range shelved[*corev1.PersistentVolume](s, freeVolumeShelf) {
		if volumes.Reserved(volume, claim) {
			return volume
		}
		if !reservedOnly && volumes.Available(volume, claim) && (best == nil || volumes.Compare(volume, best) < 0) {
			best = volume
		}
	}
	return best
}

// bindClaims binds the claims that were waiting for this pod, their first user.
func (s *Simulator) bindClaims(pod *corev1.Pod, d *schedule.Decision) {
	for _, b := range d.Bindings {
		claim := s.find(kube.KeyOf(b.Claim)).(*corev1.PersistentVolumeClaim)
		switch {
		case claim.Status.Phase == corev1.ClaimBound || isAssumed(claim):
		case b.Volume != nil:
			s.bindClaim(claim, s.find(kube.KeyOf(b.Volume)).(*corev1.PersistentVolume))
		default:
			s.provision(claim, s.Node(d.Node))
		}
	}
	for _, key := range claimsOf(pod) {
		if claim, ok := s.find(key).(*corev1.PersistentVolumeClaim); ok && isAssumed(claim) && claim.Spec.VolumeName == "" {
			s.provision(claim, nil)
		}
	}
}

func (s *Simulator) bindClaim(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) {
	volume = edit(volume)
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: claim.APIVersion, Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	volume.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound, LastPhaseTransitionTime: new(s.stamp())}
	s.put(volume)
	claim = edit(claim)
	claim.Annotations = with(claim.Annotations, volumes.BindCompleted, "yes")
	claim.Spec.VolumeName = volume.Name
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity}
	s.put(claim)
}

// provision makes a volume for a claim. node, which may be nil, is where its first pod goes.
func (s *Simulator) provision(claim *corev1.PersistentVolumeClaim, node *corev1.Node) {
	class := cmp.Or(s.classOf(claim), &storagev1.StorageClass{Provisioner: "podfit"})
	volume := kube.PersistentVolume.New().(*corev1.PersistentVolume)
	volume.Name = "pvc-" + string(claim.UID)
	volume.UID, volume.CreationTimestamp = s.newUID(volume.Name), s.stamp()
	volume.Annotations = map[string]string{provisionedByAnnotation: class.Provisioner}
	volume.Spec = corev1.PersistentVolumeSpec{
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: volume.Name}},
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
		AccessModes:            claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: volumes.ClaimClass(claim),
		PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
		NodeAffinity:                  reach(class, claim, node),
	}
	s.bindClaim(claim, volume)
	s.note(class.Provisioner, claim, "ProvisioningSucceeded", "Successfully provisioned volume %s", volume.Name)
}

// reach returns where a new volume can be used. That is the driver's secret, so it
// goes by the common cases: a local driver's node, a cloud disk's zone, shared storage anywhere.
func reach(class *storagev1.StorageClass, claim *corev1.PersistentVolumeClaim, node *corev1.Node) *corev1.VolumeNodeAffinity {
	var required []corev1.NodeSelectorRequirement
	require := func(key string, values ...string) {
		required = append(required, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values})
	}
	local := slices.ContainsFunc([]string{"local", "hostpath", "lvm"}, func(word string) bool { return strings.Contains(class.Provisioner, word) })
	shared := slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
	switch {
	case node == nil && len(class.AllowedTopologies) > 0:
		for _, allowed := range class.AllowedTopologies[0].MatchLabelExpressions {
			require(allowed.Key, allowed.Values...)
		}
	case node == nil:
	case local && node.Labels[corev1.LabelHostname] != "":
		require(corev1.LabelHostname, node.Labels[corev1.LabelHostname])
	case !shared && node.Labels[corev1.LabelTopologyZone] != "":
		require(corev1.LabelTopologyZone, node.Labels[corev1.LabelTopologyZone])
	}
	if len(required) == 0 {
		return nil
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: required}}}}
}

// syncVolume keeps a volume's phase, and reclaims it once its claim is gone.
func (s *Simulator) syncVolume(volume *corev1.PersistentVolume) {
	phase := corev1.VolumeAvailable
	if ref := volume.Spec.ClaimRef; ref != nil && ref.UID != "" {
		if claim := s.find(kube.PersistentVolumeClaim.Key(ref.Namespace, ref.Name)); claim != nil && claim.GetUID() == ref.UID {
			return
		}
		phase = corev1.VolumeReleased
	}
	if volume.Status.Phase != phase {
		volume = edit(volume)
		volume.Status = corev1.PersistentVolumeStatus{Phase: phase, LastPhaseTransitionTime: new(s.stamp())}
		s.put(volume)
		s.enqueue(on(finalize, volume))
	}
	if phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		s.delete(volume, nil)
	}
}
