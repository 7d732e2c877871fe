package schedule

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// NodePorts is the predicate that keeps a pod off nodes where one of its host ports is taken.
type NodePorts struct{}

const portMessage = "node(s) didn't have free ports for the requested pod ports"

// Name returns "NodePorts".
func (NodePorts) Name() string { return "NodePorts" }

// Prepare implements [Predicate].
func (p NodePorts) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil || len(cy.demand.Ports) == 0 {
		return nil, err
	}
	return cy.newFilter(p.Name(), portRule{cy}, Abilities{RetryOn: PodRemoved}), nil
}

type portRule struct{ cy *cycle }

func (r portRule) reasons(n nodeView) (reasons []Reason) {
	for _, want := range r.cy.demand.Ports {
		if p := portHolder(n, want); p != nil {
			reasons = append(reasons, resolvable(portMessage, PortInUse{want.Number, want.Protocol, p.Object}))
		}
	}
	return firstCounts(reasons)
}

// portHolder returns the first pod on the node that holds a port in conflict with want, or nil.
func portHolder(n nodeView, want store.HostPort) *store.Pod {
	for _, p := range n.residents() {
		for _, held := range p.Ports {
			if want.Conflicts(held) && (n.trial == nil || !n.trial.portIsFreed(held, p)) {
				return p
			}
		}
	}
	return nil
}

func (r portRule) passes(n nodeView) bool {
	for _, want := range r.cy.demand.Ports {
		if portHolder(n, want) != nil {
			return false
		}
	}
	return true
}

func (r portRule) narrow(nodes index.Bits, why *diagnosis) {
	taken := r.cy.NoNodes()
	for _, want := range r.cy.demand.Ports {
		for ip, holders := range r.cy.store.Pods.Ports.At(want.PortNumber).All() {
			if want.Conflicts(store.HostPort{PortNumber: want.PortNumber, IP: ip}) {
				for _, holder := range r.cy.listed(holders) {
					taken.Add(holder.ID)
				}
			}
		}
	}
	why.drop(nodes, taken, portMessage)
}
