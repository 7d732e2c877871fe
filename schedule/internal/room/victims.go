package room

import (
	"math"
	"math/bits"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
)

// isBeaten reports whether a cost is below any that has victims of this rank or more deserving ones.
func isBeaten(least priority.Rank, by *priority.Cost) bool {
	return by.Victims > 0 && by.Violations == 0 &&
		(least.Priority > by.Top.Priority || least.Priority == by.Top.Priority && by.Victims == 1 && least.Started < by.Top.Started)
}

// each calls try for the nodes that have a pod to evict, and where the pod fits once all such are gone, less some that cannot
// match a cost. It passes the place of those pods in the page, and the room that is then left.
func (t *Table) each(nodes index.Bits, ask *Ask, toBeat *priority.Cost, try func(p *residentPage, id, from, to int32, left Amounts)) {
	if budgets := t.store.Objects.BudgetStamp; t.budgets != budgets {
		t.budgets = budgets
		t.forgetResidents()
	}
	all, nominated := &t.store.Nodes, t.store.Pods.Nominated.Len() > 0
	cpus, memories, slots := all.Resource(corev1.ResourceCPU), all.Resource(corev1.ResourceMemory), all.Resource(corev1.ResourcePods)
	for page, word := range nodes {
		if word == 0 {
			continue
		}
		p, a, b, c := t.residentsOf(page), cpus.Page(page), memories.Page(page), slots.Page(page)
		if isBeaten(p.least, toBeat) {
			continue
		}
		for ; word != 0; word &= word - 1 {
			lane := int32(bits.TrailingZeros64(word)) & 63
			from, to := p.ends[lane], p.ends[lane+1]
			if from == to || isBeaten(p.pods[to-1].rank(), toBeat) {
				continue
			}
			left := Amounts{beyond(a.Allocatable[lane], ask.CPU), beyond(b.Allocatable[lane], ask.Memory), beyond(c.Allocatable[lane], ask.Slots)}
			if nominated {
				held := t.nomineesOf(page).held(lane, ask)
				left = Amounts{left.CPU - held.CPU, left.Memory - held.Memory, left.Slots - held.Slots}
			}
			for ; from < to && p.pods[from].priority >= ask.Priority; from++ {
				left = Amounts{left.CPU - p.pods[from].cpu, left.Memory - p.pods[from].memory, left.Slots - 1}
			}
			if from < to && left.CPU|left.Memory|left.Slots >= 0 {
				try(p, int32(page<<6)+lane, from, to, left)
			}
		}
	}
}

// beyond returns what a request leaves of an empty node. One for nothing always fits, and a deep lack must not wrap round.
func beyond(allocatable, request int64) int64 {
	if request == 0 {
		return math.MaxInt64
	}
	return max(allocatable-request, -1)
}

// Curable adds to a set those of the nodes where evictions make room. The pod must fit none of them as they are.
func (t *Table) Curable(nodes index.Bits, ask Ask, curable index.Bits) {
	t.each(nodes, &ask, &priority.Cost{}, func(_ *residentPage, id, _, _ int32, _ Amounts) { curable.Add(id) })
}

// Cheapest is [priority.SelectVictims] on each of the nodes. It adds to tied those with the lowest
// cost, which it returns, and to undecided those that it leaves to the caller. lot, unless it is nil, orders the pods that rank alike.
func (t *Table) Cheapest(nodes index.Bits, ask Ask, lot *kube.Lot, tied, undecided index.Bits) (lowest priority.Cost) {
	if lot != nil && !t.draws {
		t.draws = true
		t.forgetResidents()
	}
	t.allowed = t.store.Objects.AppendAllowed(t.allowed[:0])
	t.each(nodes, &ask, &lowest, func(p *residentPage, id, from, to int32, left Amounts) {
		pods, guards := p.pods[from:to], p.guards[from:to]
		if lot != nil {
			pods, guards = t.drawing.of(p, from, to, *lot)
		}
		var violating uint64
		if bit, ok := uint64(1)<<(id&63), false; p.guarded&bit != 0 {
			if violating, ok = t.charge(guards); !ok || p.tangled&bit != 0 {
				undecided.Add(id)
				return
			}
		}
		var cost priority.Cost
		reprieve(&cost, pods, violating, left)
		if cost.Victims == 0 {
			return
		}
		order := cost.Compare(lowest)
		if order < 0 || lowest.Victims == 0 {
			lowest, order = cost, 0
			clear(tied)
		}
		if order == 0 {
			tied.Add(id)
		}
	})
	return lowest
}

// reprieve puts back each pod that leaves room, those that would overdraw a budget first, and counts the others.
func reprieve(cost *priority.Cost, pods []resident, violating uint64, left Amounts) {
	for rest := violating; rest != 0; rest &= rest - 1 {
		if p := &pods[bits.TrailingZeros64(rest)]; !left.take(p) {
			cost.Add(p.rank(), true)
		}
	}
	for i := range pods {
		// One that is back already takes nothing more. A mask says so without a branch to mispredict.
		p, due := &pods[i], int64(violating&1)-1
		if after := (Amounts{left.CPU - p.cpu&due, left.Memory - p.memory&due, left.Slots + due}); after.CPU|after.Memory|after.Slots >= 0 {
			left = after
		} else {
			cost.Add(p.rank(), false)
		}
		violating >>= 1
	}
}

func (a *Amounts) take(p *resident) bool {
	if p.cpu > a.CPU || p.memory > a.Memory || a.Slots == 0 {
		return false
	}
	a.CPU, a.Memory, a.Slots = a.CPU-p.cpu, a.Memory-p.memory, a.Slots-1
	return true
}

// charge notes which of up to 64 pods would overdraw their budgets, and reports whether it can tell.
func (t *Table) charge(guards []guard) (violating uint64, ok bool) {
	for i, g := range guards {
		if g.slot >= 0 {
			allowed := t.allowed[g.slot]
			if allowed < 0 || i >= 64 {
				return 0, false
			}
			violating |= index.Bit(g.charged > allowed) << (i & 63)
		}
	}
	return violating, true
}
