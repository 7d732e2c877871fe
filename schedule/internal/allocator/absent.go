//go:build podfit_noallocator

package allocator

import (
	"errors"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
)

// Check notes that the allocator was missed.
func Check(string, bool, *field.Path) *field.Error {
	kube.AllocatorMissed.Store(true)
	return nil
}

// Allocate notes that the allocator was missed.
func (*Search) Allocate(...*resourcev1.ResourceClaim) ([]resourcev1.AllocationResult, error) {
	kube.AllocatorMissed.Store(true)
	return nil, errors.New("this build has no device allocator")
}

// Selects is asked only after Allocate has found nothing.
func (*Search) Selects([]resourcev1.DeviceSelector, string, *resourcev1.Device) bool { return false }

// Reaches is asked only after Allocate has found nothing.
func (*Search) Reaches(*resourcev1.ResourceSliceSpec, *resourcev1.Device) bool { return false }
