package benchload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const driver = "gpu.example.com"

func claimsGPUs(pod *corev1.Pod, _, _ int) {
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpus", ResourceClaimName: &pod.Name}}
}

// deviceObjects returns a class, a slice for each node and a claim for each pod. As with real drivers, no two
// devices are alike, since each has a serial number. The claims ask for one to four, of one of three least sizes.
func (w Workload) deviceObjects(nodes []*corev1.Node, pods []*corev1.Pod) []runtime.Object {
	selecting := func(format string, args ...any) []resourcev1.DeviceSelector {
		return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf(format, args...)}}}
	}
	gibibytes := []int64{24, 40, 80}
	objects := []runtime.Object{&resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: resourcev1.DeviceClassSpec{Selectors: selecting("device.driver == %q", driver)},
	}}
	for i, node := range nodes {
		slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, NodeName: &node.Name, Pool: resourcev1.ResourcePool{Name: node.Name, Generation: 1, ResourceSliceCount: 1},
		}}
		for j := range w.gpus {
			slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
				Name:       fmt.Sprint("gpu-", j),
				Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"serial": {StringValue: new(fmt.Sprintf("%05d-%d", i, j))}},
				Capacity:   map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: *resource.NewQuantity(gibibytes[i%len(gibibytes)]<<30, resource.BinarySI)}},
			})
		}
		objects = append(objects, slice)
	}
	for i, pod := range pods {
		claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpus", Exactly: &resourcev1.ExactDeviceRequest{
			DeviceClassName: driver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: int64(1 + i%4),
			Selectors: selecting("device.capacity[%q].memory.compareTo(quantity('%dGi')) >= 0", driver, gibibytes[i%len(gibibytes)]),
		}}}
		objects = append(objects, claim)
	}
	return objects
}
