package rank

import "math/bits"

// An answer is what the classes make of some nodes of a page.
type answer struct {
	// Of the nodes that were asked about, none rates above highest, and best do rate that. The rest are left to the formulas.
	asked, best, rest uint64
	highest           int64
	// changes is how many the page had seen by then.
	changes uint64
}

// update makes the answer tell which of these nodes rate highest, if that is at least floor.
func (a *answer) update(p *classPage, q *question, t *tariff, nodes uint64, floor int64) {
	if a.changes != p.changes {
		changed := p.changedSince(a.changes)
		a.asked, a.best, a.rest, a.changes = a.asked&^changed, a.best&^changed, a.rest&^changed, p.changes
	}
	missing := nodes &^ a.asked
	if a.best&nodes == 0 && a.highest > floor || a.asked == 0 || bits.OnesCount64(missing) > fewNodes {
		*a, missing = answer{highest: floor, changes: p.changes}, nodes
	}
	a.asked, a.rest = a.asked|missing, a.rest|missing&^p.nodes
	for i := 0; i < len(p.sizes) && missing != 0; i++ {
		if s := &p.sizes[i]; missing&s.nodes != 0 {
			a.add(p, s, q, t, missing&s.nodes, missing == nodes)
		}
	}
}

// add rates some nodes of one size, which if they are many it first sifts by their classes.
func (a *answer) add(p *classPage, s *size, q *question, t *tariff, nodes uint64, many bool) {
	request, cpu, memory, ok := s.request(q)
	if !ok {
		a.rest |= nodes
		return
	}
	if many {
		taken, withoutFull := cpu+memory, a.highest+q.balanceWeight
		if cpu > s.leastCPU || memory > s.leastMemory { // a lack counts as nothing free, and no less
			taken, withoutFull = min(cpu, memory), a.highest
		} else if q.change {
			withoutFull = a.highest
		}
		// Few nodes get full marks for balance, so those that would need them are spared the rest of the sum.
		reaching, others, needy := t.sift(s.classes, request, a.highest, q.leastFree(withoutFull)+taken)
		a.best |= reaching & nodes &^ others
		nodes &= others | siftEven(needy, request, q.leastFree(a.highest)+taken)
	}
	for ; nodes != 0; nodes &= nodes - 1 {
		node, f := nodes&-nodes, &p.filed[bits.TrailingZeros64(nodes)]
		switch left := f.state - request; {
		case !left.isSure():
			a.rest |= node
		case t.of(f.balance, left) > a.highest:
			a.highest, a.best = t.of(f.balance, left), node
		case t.of(f.balance, left) == a.highest:
			a.best |= node
		}
	}
}
