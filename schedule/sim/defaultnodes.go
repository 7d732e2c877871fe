package sim

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

// DefaultNodes returns the nodes of a small kubeadm-like cluster: cka-cp1, tainted as a
// control plane, cka-worker1 and cka-worker2. Each has 2 CPUs and 1400Mi allocatable.
func DefaultNodes() []runtime.Object {
	const controlPlane = "node-role.kubernetes.io/control-plane"
	var nodes []runtime.Object
	for i, name := range []string{"cka-cp1", "cka-worker1", "cka-worker2"} {
		node := kube.Node.New().(*corev1.Node)
		node.Name = name
		node.Labels = map[string]string{
			"beta.kubernetes.io/arch": "amd64", "beta.kubernetes.io/os": "linux",
			corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux", corev1.LabelHostname: name,
		}
		if i == 0 {
			node.Labels[controlPlane], node.Labels[corev1.LabelNodeExcludeBalancers] = "", ""
			node.Spec.Taints = []corev1.Taint{{Key: controlPlane, Effect: corev1.TaintEffectNoSchedule}}
		}
		node.Status = corev1.NodeStatus{
			Capacity:    nodeResources("1500Mi", "20Gi"),
			Allocatable: nodeResources("1400Mi", "18Gi"),
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: "192.0.2." + strconv.Itoa(10+i)},
				{Type: corev1.NodeHostName, Address: name},
			},
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.34.3", OperatingSystem: "linux", Architecture: "amd64"},
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func nodeResources(memory, disk string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse(memory),
		corev1.ResourceEphemeralStorage: resource.MustParse(disk), corev1.ResourcePods: resource.MustParse("110"),
	}
}
