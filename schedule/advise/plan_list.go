package advise

import (
	"cmp"
	"math"
	"slices"

	"github.com/podfit/podfit/schedule/internal/pools"
)

const (
	// mostListed is how many of the cheapest mixes are kept to be tried in turn, and mostVisits bounds the sums that finding them takes.
	mostListed = 2000
	mostVisits = 20_000_000
)

// tryCheapest goes through the mixes that arithmetic cannot rule out, from the cheapest up: first those
// that share each pool evenly among its zones, and then all. If it can list them all, it has a better bound too.
func (p *planner) tryCheapest(until int) {
	for _, even := range []bool{true, false} {
		l := lister{planner: p, even: even, ceiling: math.MaxInt64}
		if p.best != nil {
			l.ceiling = p.cost(p.best)
		}
		complete := l.list()
		if complete && !even && len(l.found) > 0 {
			p.bound = max(p.bound, p.cost(l.found[0]))
		} else if complete && !even && p.best != nil {
			p.bound = p.cost(p.best)
		}
		for _, m := range l.found {
			if !complete && p.best != nil && len(p.pods()) > mostListed || p.mustStop(until) || p.isWorthTrying(m) && p.proved(m) == nil {
				break
			}
		}
	}
}

// A lister finds the cheapest plausible mixes below a ceiling, by branch and bound.
type lister struct {
	*planner
	even    bool
	ceiling pools.Price
	found   []mix
	visits  int
	// cheapest has, for each slot and cut, the least price of a unit from that slot on.
	cheapest [][]float64
}

// list reports whether it has seen every mix.
func (l *lister) list() bool {
	l.cheapest = make([][]float64, len(l.slots)+1)
	l.cheapest[len(l.slots)] = slices.Repeat([]float64{math.Inf(1)}, len(l.cuts))
	for i, s := range slices.Backward(l.slots) {
		l.cheapest[i] = slices.Clone(l.cheapest[i+1])
		for k, c := range l.cuts {
			if c.gives[i] > 0 && s.most > s.least {
				l.cheapest[i][k] = min(l.cheapest[i][k], float64(s.price)/c.gives[i])
			}
		}
	}
	m, short := l.bare(), make([]float64, len(l.cuts))
	for k, c := range l.cuts {
		short[k] = c.short(m)
	}
	l.visit(m, 0, l.cost(m), short)
	l.trim()
	return l.visits <= mostVisits
}

func (l *lister) visit(m mix, i int, cost pools.Price, short []float64) {
	l.visits += 10 + len(short)
	for k, lack := range short {
		if lack > 0 && float64(cost)+float64(lack*l.cheapest[i][k]) >= float64(l.ceiling) {
			return
		}
	}
	if i == len(l.slots) {
		if l.visits += 100 * len(m); l.allowed(m) {
			l.found = append(l.found, slices.Clone(m))
		}
		if len(l.found) >= 2*mostListed {
			l.trim()
		}
		return
	}
	s, short := l.slots[i], slices.Clone(short)
	for ; m[i] <= s.most && cost < l.ceiling && l.visits <= mostVisits; m[i]++ {
		if !l.even || l.isEven(m, i) {
			l.visit(m, i+1, cost, short)
		}
		cost += s.price
		for k, c := range l.cuts {
			short[k] -= c.gives[i]
		}
		l.visits += len(short)
	}
	m[i] = s.least
}

// isEven reports whether a slot has as many nodes as the one before it in its pool, or is the first to have one fewer.
func (l *lister) isEven(m mix, i int) bool {
	first := slices.IndexFunc(l.slots, func(s *slot) bool { return s.pool == l.slots[i].pool })
	return first == i || l.slots[i].model == nil || m[i] == l.slots[i].least || m[i] <= m[i-1] && m[i] >= m[first]-1
}

func (l *lister) trim() {
	slices.SortStableFunc(l.found, func(a, b mix) int { return cmp.Compare(l.cost(a), l.cost(b)) })
	if len(l.found) > mostListed {
		l.found, l.ceiling = l.found[:mostListed], l.cost(l.found[mostListed])
	}
}
