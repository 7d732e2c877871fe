package schedule

import (
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podfit/podfit/schedule/internal/volumes"
)

// AssumedAnnotation marks a PersistentVolumeClaim about which too little is known, as when its
// class or its volume is not in the input. Such a claim fits every node, and the
// annotation's value becomes a caveat on the decisions that use it.
const AssumedAnnotation = "podfit/assumed"

// A claimRef is a pod's volume that stands for a claim.
type claimRef struct {
	objectName
	ephemeral bool
}

func claimsOf(pod *corev1.Pod) iter.Seq[claimRef] {
	return func(yield func(claimRef) bool) {
		for i := range pod.Spec.Volumes {
			switch v := &pod.Spec.Volumes[i]; {
			case v.PersistentVolumeClaim != nil && !yield(claimRef{nameIn(pod.Namespace, v.PersistentVolumeClaim.ClaimName), false}),
				v.Ephemeral != nil && !yield(claimRef{nameIn(pod.Namespace, pod.Name+"-"+v.Name), true}):
				return
			}
		}
	}
}

func (s *objectStore) claim(ref claimRef) *corev1.PersistentVolumeClaim {
	return lookup[*corev1.PersistentVolumeClaim](s.find(kindClaim, ref.namespace, ref.name))
}

func (s *objectStore) volume(name string) *corev1.PersistentVolume {
	return lookup[*corev1.PersistentVolume](s.find(kindVolume, "", name))
}

func (s *objectStore) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return lookup[*storagev1.StorageClass](s.find(kindClass, "", volumes.ClaimClass(claim)))
}

func (s *objectStore) driver(name string) *storagev1.CSIDriver {
	return lookup[*storagev1.CSIDriver](s.find(kindDriver, "", name))
}

func isAssumed(claim *corev1.PersistentVolumeClaim) bool {
	_, assumed := claim.Annotations[AssumedAnnotation]
	return assumed
}

func waitsForConsumer(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// refuseClaim fails every node over one claim. The format takes the claim's name.
func refuseClaim(predicate string, ref claimRef, format string) rule {
	message := fmt.Sprintf(format, ref.name)
	return refuse(predicate, message, VolumeProblem{Claim: ref.name, Problem: message})
}

const claimNotFound = "persistentvolumeclaim %q not found"
