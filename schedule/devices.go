package schedule

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A DevicePool is the devices that one driver publishes under one name, and who has them. It must not be changed, and
// never is: after any change the cluster has another in its place, so what is worked out about one stays true of it.
type DevicePool struct {
	Driver, Name string
	// Slices are all of the pool's, of any generation and for any node, by name.
	Slices []*resourcev1.ResourceSlice
	// Claims are those that have any of its devices, by namespace and name.
	Claims []*resourcev1.ResourceClaim
}

// DevicePools yields the pools with a ResourceSlice that may serve the node. During preemption the victims' devices stay taken.
func (n Node) DevicePools() iter.Seq[*DevicePool] {
	return func(yield func(*DevicePool) bool) { n.eachPool(yield) }
}

//go:noinline
func (n Node) eachPool(yield func(*DevicePool) bool) {
	viewOf(n).store.DevicePools(n.id, func(p *store.DevicePool) bool { return yield((*DevicePool)(p)) })
}

// devicesOf returns the claims that placing a pod changes. held is its namesake, or nil.
func (c *Cluster) devicesOf(d *Decision, held *corev1.Pod, node Node) ([]*resourcev1.ResourceClaim, error) {
	if slices.Contains(d.Devices, nil) {
		return nil, errors.New("one of its device claims is nil")
	}
	if d.allocator == nil || d.Node == d.reservedOn && d.stock == stored(c).Stock() {
		return d.Devices, nil
	}
	if held != nil && held.Spec.NodeName != "" {
		c = c.Fork()
		c.Remove(held)
		node.place = c.store
	}
	f, err := d.allocator.Prepare(c, d.Pod)
	if reasons := check(f, node); err == nil && len(reasons) > 0 {
		err = fmt.Errorf("the decision is stale, or was changed: on node %s, %s", node.Name(), reasons[0].Detail())
	}
	if allocate := abilitiesOf(f).Allocate; err == nil && allocate != nil {
		return allocate(node), nil
	}
	return nil, err
}

// stillUnused returns the claims that a Pending decision releases, less any that another pod has come to use.
func (c *Cluster) stillUnused(d *Decision) (released []runtime.Object) {
	for _, claim := range d.Devices {
		if now, ok := stored(c).Find(kube.KeyOf(claim)).(*resourcev1.ResourceClaim); ok && len(claims.Others(now, d.Pod)) == 0 {
			released = append(released, claims.Released(now, d.Pod))
		}
	}
	return released
}
