package schedule

// In the usual case room is all that pods bear on: there are no ports, volumes or affinity, and no resource beyond cpu
// and memory. Package room then does for all nodes at once what a [trial] does for one.

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/room"
)

// roomRule returns the filter's rule if package room can stand in for it, or else nil.
func (f *filter) roomRule() *resourceRule {
	if r, ok := f.rule.(*resourceRule); ok && len(f.cy.demand.Others) == 0 {
		return r
	}
	return nil
}

// needsOnlyRoom reports whether package room can find the victims.
func (cy *cycle) needsOnlyRoom() bool {
	isRoom := func(f *filter) bool { return f.roomRule() != nil }
	isOther := func(f *filter) bool { return !f.abilities.IgnoresPods && !isRoom(f) }
	return cy.profile.MayEvict == nil && slices.ContainsFunc(cy.filters, isRoom) && !slices.ContainsFunc(cy.filters, isOther)
}

func (cy *cycle) ask() room.Ask {
	amounts := room.Amounts{CPU: cy.demand.CPU, Memory: cy.demand.Memory, Slots: 1}
	return room.Ask{Amounts: amounts, Priority: cy.priority, Self: cy.store.Pods.Stored(cy.pod.Namespace, cy.pod.Name)}
}

// narrowBesideNominees is narrow, with the room that nodes keep for nominated pods taken.
func (r *resourceRule) narrowBesideNominees(nodes index.Bits, why *diagnosis) {
	cy, table := r.cy, room.Of(r.cy.store)
	defer table.Release()
	cpu, memory, slots := cy.NoNodes(), cy.NoNodes(), cy.NoNodes()
	table.Crowded(nodes, cy.ask(), cpu, memory, slots)
	beside := resourceRule{cy: cy}
	for _, need := range r.needs {
		switch need.crowded = slots; need.name {
		case corev1.ResourceCPU:
			need.crowded = cpu
		case corev1.ResourceMemory:
			need.crowded = memory
		}
		beside.needs = append(beside.needs, need)
	}
	beside.narrow(nodes, why)
}
