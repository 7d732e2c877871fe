package sim

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// claimsOf returns the keys of the claims that a pod mounts.
func claimsOf(pod *corev1.Pod) (keys []kube.Key) {
	for claim := range store.ClaimsOf(pod) {
		keys = append(keys, kube.PersistentVolumeClaim.Key(pod.Namespace, claim.Name))
	}
	return keys
}

func (s *Simulator) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return get[*storagev1.StorageClass](s, kube.StorageClass, "", volumes.ClaimClass(claim))
}

// storageChanged reacts to a claim, a volume or a class. Either object may be nil.
func (s *Simulator) storageChanged(old, obj kube.Object) {
	switch o := either(obj, old).(type) {
	case *corev1.PersistentVolumeClaim:
		if obj == nil {
			s.enqueue(task{action: reconcile, key: kube.PersistentVolume.Key("", o.Spec.VolumeName)})
			s.unblock(o.Namespace)
			for _, pod := range indexed[*corev1.Pod](s, byClaim(kube.KeyOf(o))) {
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
	for _, claim := range indexed[kube.Object](s, unboundClaims) {
		s.enqueue(on(reconcile, claim))
	}
}

func (s *Simulator) createEphemeralClaims(pod *corev1.Pod) {
	for _, claim := range workload.EphemeralClaims(pod) {
		if s.find(kube.KeyOf(claim)) != nil || !kube.Active(pod) {
			continue
		}
		if _, err := s.createFor(on(reconcile, pod), claim, s.admitter.Create, len(pod.Spec.Volumes)); err != nil {
			s.warn("ephemeral_volume", pod, "FailedBinding", "ephemeral volume %s: create PVC %s: %v", strings.TrimPrefix(claim.Name, pod.Name+"-"), claim.Name, err)
		}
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
	waits := volumes.Waits(class)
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
func (s *Simulator) volumeFor(claim *corev1.PersistentVolumeClaim, reservedOnly bool) *corev1.PersistentVolume {
	free := indexed[*corev1.PersistentVolume](s, freeVolumes)
	if name := claim.Spec.VolumeName; name != "" {
		free = nil
		if named := get[*corev1.PersistentVolume](s, kube.PersistentVolume, "", name); named != nil {
			free = append(free, named)
		}
	} else if reservedOnly {
		free = slices.DeleteFunc(free, func(volume *corev1.PersistentVolume) bool { return volume.Spec.ClaimRef == nil })
	}
	return volumes.Choose(claim, slices.Values(free))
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
	claim, volume = volumes.Bind(claim, volume)
	volume.Status.LastPhaseTransitionTime = new(s.stamp())
	s.put(volume)
	s.put(claim)
}

// provision makes a volume for a claim. node, which may be nil, is where its first pod goes.
func (s *Simulator) provision(claim *corev1.PersistentVolumeClaim, node *corev1.Node) {
	volume := volumes.Provision(claim, s.classOf(claim), node)
	volume.UID, volume.CreationTimestamp = s.newUID(volume.Name), s.stamp()
	s.bindClaim(claim, volume)
	s.note(volume.Spec.CSI.Driver, claim, "ProvisioningSucceeded", "Successfully provisioned volume %s", volume.Name)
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
