package schedule

import (
	"fmt"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// AssumedAnnotation marks a PersistentVolumeClaim about which too little is known, as when its
// class or its volume is not in the input. Such a claim fits every node, and the
// annotation's value becomes a caveat on the decisions that use it.
const AssumedAnnotation = "podfit/assumed"

func isAssumed(claim *corev1.PersistentVolumeClaim) bool {
	_, assumed := claim.Annotations[AssumedAnnotation]
	return assumed
}

func waitsForConsumer(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// refuseClaim fails every node over one claim. The format takes the claim's name.
func refuseClaim(predicate string, ref store.ClaimRef, format string) rule {
	message := fmt.Sprintf(format, ref.Name)
	return refuse(predicate, message, VolumeProblem{Claim: ref.Name, Problem: message})
}

const claimNotFound = "persistentvolumeclaim %q not found"
