package store

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

const anyIP = "0.0.0.0"

// A PortNumber is a port on any address.
type PortNumber struct {
	Protocol corev1.Protocol
	Number   int32
}

// A HostPort is a port that a pod holds on one of its node's addresses, or on all.
type HostPort struct {
	PortNumber
	IP string
}

// Conflicts reports whether two pods on one node cannot hold these ports.
func (p HostPort) Conflicts(other HostPort) bool {
	return p.PortNumber == other.PortNumber && (p.IP == other.IP || p.IP == anyIP || other.IP == anyIP)
}

func hostPorts(pod *corev1.Pod, accounting kube.Accounting) (ports []HostPort) {
	collect := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if p.HostPort > 0 {
				ports = append(ports, HostPort{PortNumber{cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort}, cmp.Or(p.HostIP, anyIP)})
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; accounting.SidecarHostPorts && kube.IsSidecar(c) {
			collect(c)
		}
	}
	for i := range pod.Spec.Containers {
		collect(&pod.Spec.Containers[i])
	}
	return ports
}
