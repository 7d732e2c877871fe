package schedule

import "github.com/podfit/podfit/schedule/internal/store"

// A resourceTrial stands in for a [trial] in the usual case, where room is all that pods bear on: no ports,
// volumes, affinity or nominees, and no resource beyond cpu and memory. It has three sums to keep, and nothing to undo.
type resourceTrial struct {
	pods []*store.Pod
	// What the node would have left after the incoming pod.
	cpu, memory, slots int64
}

// onlyRoom returns the resource rule if a resourceTrial can stand in for t, or else nil.
func (t *trial) onlyRoom() *resourceRule {
	if len(t.podFilters) != 1 || len(t.nominees) > 0 || len(t.cy.demand.Others) > 0 {
		return nil
	}
	r, _ := t.podFilters[0].rule.(*resourceRule)
	return r
}

func (r *resourceTrial) begin(t *trial, rule *resourceRule, pods []*store.Pod) {
	r.pods, r.cpu, r.memory = pods, 0, 0 // enough of a resource that the pod does not ask for, as no more is restored than was removed
	for i := range rule.needs {
		switch need := &rule.needs[i]; need.change {
		case &t.cpu:
			r.cpu = need.spareOn(t.id)
		case &t.memory:
			r.memory = need.spareOn(t.id)
		case &t.count:
			r.slots = need.spareOn(t.id)
		}
	}
}

func (r *resourceTrial) Remove(i int) {
	p := r.pods[i]
	r.cpu, r.memory, r.slots = r.cpu+p.CPU, r.memory+p.Memory, r.slots+1
}

func (r *resourceTrial) Restore(i int) {
	p := r.pods[i]
	r.cpu, r.memory, r.slots = r.cpu-p.CPU, r.memory-p.Memory, r.slots-1
}

func (r *resourceTrial) Fits() bool { return r.cpu|r.memory|r.slots >= 0 }
