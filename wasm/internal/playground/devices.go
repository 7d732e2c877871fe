package playground

import (
	"cmp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule"
)

// A pool is the devices of one driver that a node can have.
type pool struct {
	Driver string `json:"driver"`
	Count  int    `json:"count"`
	// Holders has, for each device that is taken, the workload of the pod that has it, or "" if no pod does.
	Holders []string `json:"holders,omitempty"`
}

func (p *Playground) drawDevices(cluster *schedule.Cluster, n schedule.Node) (pools []pool) {
	for from := range n.DevicePools() {
		newest := slices.MaxFunc(from.Slices, func(a, b *resourcev1.ResourceSlice) int {
			return cmp.Compare(a.Spec.Pool.Generation, b.Spec.Pool.Generation)
		})
		holders := map[string]string{}
		for _, claim := range from.Claims {
			workload := ""
			if users := claim.Status.ReservedFor; len(users) > 0 && cluster.Pod(claim.Namespace, users[0].Name) != nil {
				workload = p.workloadOf(cluster.Pod(claim.Namespace, users[0].Name))
			}
			for _, device := range claim.Status.Allocation.Devices.Results {
				if device.Driver == from.Driver && device.Pool == from.Name && !ptr.Deref(device.AdminAccess, false) {
					holders[device.Device] = workload
				}
			}
		}
		drawn := pool{Driver: from.Driver}
		for _, slice := range from.Slices {
			if slice.Spec.Pool.Generation < newest.Spec.Pool.Generation || ptr.Deref(slice.Spec.NodeName, n.Name()) != n.Name() {
				continue
			}
			drawn.Count += len(slice.Spec.Devices)
			for _, device := range slice.Spec.Devices {
				if workload, taken := holders[device.Name]; taken {
					drawn.Holders = append(drawn.Holders, workload)
				}
			}
		}
		if drawn.Count > 0 {
			pools = append(pools, drawn)
		}
	}
	return pools
}
