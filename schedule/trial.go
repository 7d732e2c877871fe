package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/store"
)

// A trial is one node as it would be without some of its pods, and with those that are nominated to it.
// It implements [priority.Trial]. The cluster is not touched: rules see the difference through [Node].
type trial struct {
	cy *cycle
	id int32

	// pods is the node's own. Those from lowest on have a lower priority than the incoming pod, and may be gone.
	pods   []*store.Pod
	lowest int
	gone   []bool

	// nominees are the pods whose room the node must keep. The first shown of them are on it for now.
	nominees []*store.Pod
	shown    int

	// What the pods that are gone or added come to.
	cpu, memory, count int64
	changes            int
	// freedPorts are no longer held by anyone. Upstream keeps a node's ports as a set, so
	// a pod that leaves frees its entries even if one that stays holds the very same.
	freedPorts []store.HostPort

	trackers   []trackingRule
	podFilters []*filter
	prepared   bool
	// refuser is the filter that last failed the node.
	refuser *filter
}

// emptied returns a trial that has nothing but t's buffers.
func (t *trial) emptied() trial {
	clear(t.trackers)
	clear(t.podFilters)
	return trial{gone: t.gone[:0], trackers: t.trackers[:0], podFilters: t.podFilters[:0]}
}

// begin turns to a node. The trial of the one before must have been reset.
func (t *trial) begin(id int32) {
	c := t.cy.store
	if !t.prepared {
		t.prepared = true
		for _, f := range t.cy.filters {
			if f.abilities.IgnoresPods {
				continue
			}
			t.podFilters = append(t.podFilters, f)
			if r, ok := f.rule.(trackingRule); ok {
				t.trackers = append(t.trackers, r)
			}
		}
	}
	t.id, t.pods = id, c.Nodes.Residents(id)
	t.lowest, t.gone = len(t.pods), t.gone[:0]
	self := store.NameIn(t.cy.pod.Namespace, t.cy.pod.Name)
	t.nominees = slices.DeleteFunc(c.Nominees(id), func(p *store.Pod) bool { return p.Rank.Priority < t.cy.priority || p.Name() == self })
	slices.SortFunc(t.nominees, store.Compare)
}

// findLower returns the node's pods that may be evicted, which are the ones that Remove and Restore number.
func (t *trial) findLower() []*store.Pod {
	for t.lowest > 0 && t.pods[t.lowest-1].Rank.Priority < t.cy.priority {
		t.lowest--
	}
	t.pods = t.cy.drawTies(t.pods, t.lowest)
	if mayEvict := t.cy.profile.MayEvict; mayEvict != nil {
		// Those that are spared move ahead of the others, in a copy.
		var evictable []*store.Pod
		t.pods = append(slices.Clone(t.pods[:t.lowest]), slices.DeleteFunc(slices.Clone(t.pods[t.lowest:]), func(p *store.Pod) bool {
			may := mayEvict(t.cy.cluster, t.cy.pod, p.Object)
			if may {
				evictable = append(evictable, p)
			}
			return may
		})...)
		t.lowest, t.pods = len(t.pods), append(t.pods, evictable...)
	}
	t.gone = append(t.gone, make([]bool, len(t.pods)-t.lowest)...)
	return t.pods[t.lowest:]
}

func (t *trial) node() nodeView { return nodeView{t.cy.store, t.id, t} }

func (t *trial) Remove(i int) {
	p := t.pods[t.lowest+i]
	t.gone[i] = true
	t.changes++
	if len(p.Ports) > 0 {
		t.freedPorts = append(t.freedPorts, p.Ports...)
	}
	t.account(p, -1)
}

func (t *trial) Restore(i int) {
	p := t.pods[t.lowest+i]
	t.gone[i] = false
	t.changes--
	if len(p.Ports) > 0 {
		held := func(port store.HostPort) bool { return slices.Contains(p.Ports, port) }
		t.freedPorts = slices.DeleteFunc(t.freedPorts, held)
	}
	t.account(p, +1)
}

// reset puts back every pod that is gone.
func (t *trial) reset() {
	for i, gone := range t.gone {
		if gone {
			t.Restore(i)
		}
	}
}

func (t *trial) account(p *store.Pod, sign int64) {
	t.cpu += sign * p.CPU
	t.memory += sign * p.Memory
	t.count += sign
	for _, r := range t.trackers {
		r.track(p, t.node(), sign)
	}
}

// Fits asks only the filters that pods bear on: preemption tries no node that fails another.
func (t *trial) Fits() bool {
	if len(t.nominees) == 0 {
		return t.passesNow(t.podFilters)
	}
	return t.passes(t.podFilters)
}

func (t *trial) passes(filters []*filter) bool {
	if len(t.nominees) > 0 {
		t.showNominees(true)
		ok := t.passesNow(filters)
		t.showNominees(false)
		if !ok {
			return false
		}
	}
	// A nominated pod may never arrive, so the pod must also fit without it.
	return t.passesNow(filters)
}

func (t *trial) passesNow(filters []*filter) bool {
	n := t.node()
	for _, f := range filters {
		if !f.passes(n) {
			t.refuser = f
			return false
		}
	}
	return true
}

// showNominees adds the nominees or takes them away, one by one so that each update shows its own change alone.
func (t *trial) showNominees(show bool) {
	for show && t.shown < len(t.nominees) {
		t.shown++
		t.account(t.nominees[t.shown-1], +1)
	}
	for !show && t.shown > 0 {
		t.shown--
		t.account(t.nominees[t.shown], -1)
	}
}

// firstFailure returns the reasons of the filter that kube-scheduler would stop at, and blames it.
func (t *trial) firstFailure() []Reason {
	return t.judge(func(n nodeView) []Reason {
		for _, f := range t.cy.filters {
			if !f.passes(n) {
				t.cy.blame(f)
				return f.reasons(n)
			}
		}
		return nil
	})
}

// allReasons returns the reasons of every filter that fails.
func (t *trial) allReasons() []Reason {
	return t.judge(func(n nodeView) (all []Reason) {
		for _, f := range t.cy.filters {
			all = append(all, f.reasons(n)...)
		}
		return all
	})
}

// judge is passes with reasons.
func (t *trial) judge(reasons func(nodeView) []Reason) []Reason {
	if len(t.nominees) > 0 {
		t.showNominees(true)
		found := reasons(t.node())
		t.showNominees(false)
		if len(found) > 0 {
			return found
		}
	}
	return reasons(t.node())
}

func (t *trial) differs() bool { return t.changes > 0 || t.shown > 0 }

func (t *trial) residents() []*store.Pod {
	if !t.differs() {
		return t.cy.store.Nodes.Residents(t.id)
	}
	residents := append(make([]*store.Pod, 0, len(t.pods)+t.shown), t.nominees[:t.shown]...)
	for i, p := range t.pods {
		if i < t.lowest || !t.gone[i-t.lowest] {
			residents = append(residents, p)
		}
	}
	if t.shown > 0 || t.cy.reordersTies() || t.cy.profile.MayEvict != nil {
		slices.SortFunc(residents, store.Compare)
	}
	return residents
}

// portIsFreed reports whether a port that one of the residents lists counts as free all the same.
func (t *trial) portIsFreed(port store.HostPort, holder *store.Pod) bool {
	return slices.Contains(t.freedPorts, port) && !slices.Contains(t.nominees, holder)
}

// runningTotal returns where the trial keeps the change in a resource's requests, or nil if it does not.
func (t *trial) runningTotal(name corev1.ResourceName) *int64 {
	switch name {
	case corev1.ResourceCPU:
		return &t.cpu
	case corev1.ResourceMemory:
		return &t.memory
	case corev1.ResourcePods:
		return &t.count
	}
	return nil
}

// change returns by how much the node's requests for a resource differ.
func (t *trial) change(name corev1.ResourceName) (change int64) {
	if total := t.runningTotal(name); total != nil {
		return *total
	}
	for i, gone := range t.gone {
		if gone {
			change -= t.pods[t.lowest+i].Of(name)
		}
	}
	for _, p := range t.nominees[:t.shown] {
		change += p.Of(name)
	}
	return change
}

// realise returns a fork that is in the trial's state.
func (t *trial) realise() *Cluster {
	fork := t.cy.cluster.Fork()
	for i, gone := range t.gone {
		if gone {
			stored(fork).Lift(t.pods[t.lowest+i]) // to preemption, a victim's devices stay taken
		}
	}
	for _, p := range t.nominees[:t.shown] {
		if err := fork.Add(t.cy.store.Rules.Bound(p.Object, t.node().Object())); err != nil {
			t.cy.fail("a nominated pod", err)
		}
	}
	return fork
}
