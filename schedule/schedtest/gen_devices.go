package schedtest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/claims"
)

const (
	gpuDriver  = "gpu.example.com"
	nicDriver  = "nic.example.com"
	linkDriver = "link.example.com" // its devices serve a whole zone
	busName    = "resource.kubernetes.io/pcieRoot"
)

func selectors(expressions ...string) (all []resourcev1.DeviceSelector) {
	for _, expression := range expressions {
		all = append(all, resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: expression}})
	}
	return all
}

func deviceClass(name, expression string) runtime.Object {
	return named("", name, &resourcev1.DeviceClass{Spec: resourcev1.DeviceClassSpec{Selectors: selectors(expression)}})
}

// devices draws the nodes' slices, gives some of the running pods a device, and has most of the pending pods claim some.
func (d *drawer) devices(cluster []runtime.Object, running, pending []*corev1.Pod) []runtime.Object {
	links := d.slice(linkDriver, "fabric", "link", 2)
	d.Maybe(70, func() {
		inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{d.zone()}}
		links.Spec.NodeSelector = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}}}
	})
	if links.Spec.NodeSelector == nil {
		links.Spec.AllNodes = new(true)
	}
	objects := []runtime.Object{
		deviceClass("gpu", `device.driver == "gpu.example.com"`),
		deviceClass("big-gpu", `device.driver == "gpu.example.com" && device.attributes["gpu.example.com"].model == "big"`),
		deviceClass("nic", `device.driver == "nic.example.com"`),
		deviceClass("link", `device.driver == "link.example.com"`),
		links,
	}
	var held []*resourcev1.ResourceClaim
	for _, obj := range cluster {
		node, ok := obj.(*corev1.Node)
		if !ok {
			continue
		}
		d.Maybe(50, func() { objects = append(objects, local(node, d.slice(nicDriver, node.Name, "nic", 2))) })
		d.Maybe(85, func() {
			gpus := local(node, d.slice(gpuDriver, node.Name, "gpu", 6))
			objects = append(objects, gpus)
			d.Maybe(20, func() {
				stale := local(node, d.slice(gpuDriver, node.Name, "old-gpu", 2))
				stale.Spec.Pool.Generation--
				objects = append(objects, stale)
			})
			residents := slices.DeleteFunc(slices.Clone(running), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node.Name || kube.Finished(pod) })
			for i, device := range gpus.Spec.Devices {
				d.Maybe(35, func() { held = append(held, d.heldClaim(gpus, device.Name, residents[min(i, len(residents)):])) })
			}
		})
	}
	for _, claim := range held {
		objects = append(objects, claim)
	}
	for _, pod := range pending {
		d.Maybe(90, func() {
			d.Repeat(1, 2, func(id int) { objects = append(objects, d.podClaim(pod, id, held)...) })
		})
	}
	return objects
}

func local(node *corev1.Node, slice *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
	slice.Spec.NodeName = &node.Name
	return slice
}

func (d *drawer) slice(driver, pool, prefix string, most int) *resourcev1.ResourceSlice {
	slice := named("", pool+"-"+prefix, &resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{
		Driver: driver, Pool: resourcev1.ResourcePool{Name: pool, Generation: 2, ResourceSliceCount: 1},
	}})
	d.Repeat(1, most, func(id int) {
		device := resourcev1.Device{Name: fmt.Sprintf("%s-%d", prefix, id), Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
			"serial": {StringValue: new(fmt.Sprintf("%s-%s-%d", pool, prefix, id))},
		}}
		d.Maybe(90, func() {
			device.Attributes[busName] = resourcev1.DeviceAttribute{StringValue: new(pick(d, "pci0", "pci1"))}
		})
		if driver == gpuDriver {
			device.Attributes["model"] = resourcev1.DeviceAttribute{StringValue: new(pick(d, "small", "big"))}
			device.Attributes["index"] = resourcev1.DeviceAttribute{IntValue: new(int64(id))}
			device.Attributes["driverVersion"] = resourcev1.DeviceAttribute{VersionValue: new(pick(d, "1.2.0", "1.10.1"))}
			device.Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: d.quantity("24Gi", "8Gi", "80Gi")}}
			d.Maybe(60, func() { device.Attributes["ecc"] = resourcev1.DeviceAttribute{BoolValue: new(d.Chance(70))} })
		}
		slice.Spec.Devices = append(slice.Spec.Devices, device)
	})
	return slice
}

// heldClaim draws a claim that has one device. The first of the pods, if there is any, uses it.
func (d *drawer) heldClaim(slice *resourcev1.ResourceSlice, device string, pods []*corev1.Pod) *resourcev1.ResourceClaim {
	node := *slice.Spec.NodeName
	claim := named(d.Namespaces[0], node+"-"+device, &resourcev1.ResourceClaim{})
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "r0", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu"}}}
	isNode := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	claim.Status.Allocation = &resourcev1.AllocationResult{
		Devices:      resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{{Request: "r0", Driver: gpuDriver, Pool: node, Device: device}}},
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{isNode}}}},
	}
	if len(pods) == 0 {
		return claim
	}
	claim.Namespace = pods[0].Namespace
	pods[0].Spec.ResourceClaims = append(pods[0].Spec.ResourceClaims, corev1.PodResourceClaim{Name: device, ResourceClaimName: &claim.Name})
	return claims.Reserved(claim, pods[0])
}

// podClaim gives a pod one more claim, and returns what that needs.
func (d *drawer) podClaim(pod *corev1.Pod, id int, held []*resourcev1.ResourceClaim) (objects []runtime.Object) {
	claim := named(pod.Namespace, fmt.Sprintf("%s-wish-%d", pod.Name, id), &resourcev1.ResourceClaim{Spec: d.deviceClaim()})
	own := corev1.PodResourceClaim{Name: fmt.Sprintf("claim-%d", id), ResourceClaimName: &claim.Name}
	objects = []runtime.Object{claim}
	d.Maybe(15, func() {
		// Of two claims that are in its way, kube-scheduler would take back either.
		if shared := pick(d, held...); shared != nil && shared.Namespace == pod.Namespace && len(pod.Spec.ResourceClaims) == 0 {
			own.ResourceClaimName, objects = &shared.Name, nil
		}
	})
	d.Maybe(2, func() { own.ResourceClaimName, objects = new("missing"), nil })
	d.Maybe(2, func() { own.ResourceClaimName, own.ResourceClaimTemplateName, objects = nil, new("missing"), nil })
	d.with(Lifecycle, 2, func() {
		claim.DeletionTimestamp, claim.Finalizers = &metav1.Time{Time: epoch}, []string{resourcev1.Finalizer}
	})
	pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, own)
	return objects
}

func (d *drawer) deviceClaim() (spec resourcev1.ResourceClaimSpec) {
	all := false
	d.Repeat(1, 2, func(id int) {
		way := d.deviceRequest()
		request := resourcev1.DeviceRequest{Name: fmt.Sprintf("r%d", id), Exactly: &resourcev1.ExactDeviceRequest{
			DeviceClassName: way.DeviceClassName, Selectors: way.Selectors, Count: way.Count,
		}}
		d.Maybe(10, func() {
			request.Exactly.AllocationMode, request.Exactly.Count, all = resourcev1.DeviceAllocationModeAll, 0, true
		})
		d.Maybe(20, func() {
			request.Exactly = nil
			d.Repeat(1, 3, func(id int) {
				way := d.deviceRequest()
				way.Name = fmt.Sprintf("s%d", id)
				request.FirstAvailable = append(request.FirstAvailable, way)
			})
		})
		spec.Devices.Requests = append(spec.Devices.Requests, request)
	})
	d.Maybe(25, func() {
		// With every device asked for, a constraint that fails is an error that names the device of whichever node came first.
		if match := new(pick[resourcev1.FullyQualifiedName](d, busName, gpuDriver+"/model")); !all {
			spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: match}}
		}
	})
	return spec
}

func (d *drawer) deviceRequest() resourcev1.DeviceSubRequest {
	r := resourcev1.DeviceSubRequest{DeviceClassName: pick(d, "gpu", "gpu", "gpu", "gpu", "big-gpu", "nic", "link"), Count: pick[int64](d, 1, 1, 1, 1, 2, 3)}
	d.Maybe(1, func() { r.DeviceClassName = "absent" })
	d.Maybe(35, func() {
		expression := pick(d,
			`device.attributes["gpu.example.com"].model == "small"`,
			`device.attributes["gpu.example.com"].index % 2 == 0`,
			`device.capacity["gpu.example.com"].memory.compareTo(quantity("24Gi")) >= 0`,
			`device.attributes["gpu.example.com"].driverVersion.isGreaterThan(semver("1.9.0"))`,
			`has(device.attributes["gpu.example.com"].ecc) && device.attributes["gpu.example.com"].ecc`,
			`cel.bind(a, device.attributes["gpu.example.com"], a.serial.endsWith("1") || a.model == "big")`,
			`device.attributes["gpu.example.com"].exists(name, name == "ecc")`,
		)
		if r.DeviceClassName == "gpu" {
			r.Selectors = selectors(expression)
		}
	})
	return r
}
