package schedule

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
)

// NodePorts is the predicate that keeps a pod off nodes where one of its host ports is taken.
type NodePorts struct{}

// Name returns "NodePorts".
func (NodePorts) Name() string { return "NodePorts" }

// Prepare implements [Predicate].
func (p NodePorts) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

func (NodePorts) rule(cy *cycle) (rule, error) {
	if len(cy.demand.ports) == 0 {
		return nil, nil
	}
	return portRule{cy: cy}, nil
}

const (
	portMessage = "node(s) didn't have free ports for the requested pod ports"
	anyIP       = "0.0.0.0"
)

type portNumber struct {
	protocol corev1.Protocol
	number   int32
}

type hostPort struct {
	portNumber
	ip string
}

func (p hostPort) conflicts(other hostPort) bool {
	return p.portNumber == other.portNumber && (p.ip == other.ip || p.ip == anyIP || other.ip == anyIP)
}

func hostPorts(pod *corev1.Pod, accounting kube.Accounting) (ports []hostPort) {
	collect := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if p.HostPort > 0 {
				ports = append(ports, hostPort{portNumber{cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort}, cmp.Or(p.HostIP, anyIP)})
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

type portRule struct {
	onPods
	cy *cycle
}

func (r portRule) sift(nodes index.Bits, why *failures) {
	taken := r.cy.noNodes()
	for _, want := range r.cy.demand.ports {
		for ip, holders := range r.cy.c.pods.ports.At(want.portNumber).All() {
			if want.conflicts(hostPort{want.portNumber, ip}) {
				for _, holder := range r.cy.listed(holders) {
					taken.Add(holder.ID)
				}
			}
		}
	}
	why.drop(nodes, taken, portMessage)
}

// portHolder returns the first pod on the node that holds a port in conflict with want, or nil.
func portHolder(n nodeView, want hostPort) *podInfo {
	for _, p := range n.residents() {
		for _, held := range p.ports {
			if want.conflicts(held) && (n.trial == nil || !n.trial.portIsFreed(held, p)) {
				return p
			}
		}
	}
	return nil
}

func (r portRule) passes(n nodeView) bool {
	for _, want := range r.cy.demand.ports {
		if portHolder(n, want) != nil {
			return false
		}
	}
	return true
}

func (r portRule) reasons(n nodeView) (reasons []Reason) {
	for _, want := range r.cy.demand.ports {
		if p := portHolder(n, want); p != nil {
			reasons = append(reasons, Reason{NodePorts{}.Name(), portMessage, false, PortInUse{want.number, want.protocol, p.pod}})
		}
	}
	return reasons
}
