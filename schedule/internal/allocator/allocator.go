// Package allocator is the one place that calls upstream's device allocator and its CEL. They
// weigh more than all the rest of podfit, so the build tag podfit_noallocator leaves them out.
package allocator

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

// MostSteps bounds the search on one node. kube-scheduler bounds it by time, which would make no two runs alike.
const MostSteps = 100_000

// ErrUnknown means that the search was given up.
var ErrUnknown = errors.New("the search for devices was given up")

// A NodeError rules out the node, where any other error ends the scheduling cycle.
type NodeError struct{ error }

// A Search is for devices on one node.
type Search struct {
	// Advanced is that of kube.DeviceGates.
	Advanced bool
	Node     *corev1.Node
	Classes  []*resourcev1.DeviceClass
	Slices   []*resourcev1.ResourceSlice
	// Holders are the claims that have devices already.
	Holders []*resourcev1.ResourceClaim
}
