package defaults

import resourcev1 "k8s.io/api/resource/v1"

// DeviceClaim fills in the defaults of a ResourceClaim's spec, or of a template's.
func DeviceClaim(spec *resourcev1.ResourceClaimSpec) {
	request := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		if zero(mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			zero(count, 1)
		}
		for i := range tolerations {
			zero(&tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	for _, r := range spec.Devices.Requests {
		if e := r.Exactly; e != nil {
			request(&e.AllocationMode, &e.Count, e.Tolerations)
		}
		for i := range r.FirstAvailable {
			way := &r.FirstAvailable[i]
			request(&way.AllocationMode, &way.Count, way.Tolerations)
		}
	}
}
