package rank

import (
	"math"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A lane is a node's place in its page. Masking one with lastLane changes
// nothing, but lets the compiler drop the bounds checks of the scoring loops. The hottest of
// those loops are functions that are not inlined, which keeps their variables in registers.
const lastLane = cow.PageSize - 1

// A Rater scores a node from 0 to 100, without a look at any other.
type Rater struct {
	Score func(node int32) int64
	// Bound, unless nil, is never below Score.
	Bound func(node int32) int64
	// Pair, unless zero, says what Score comes to on nodes that offer an ordinary amount of both its resources.
	Pair Pair
}

// A Pair is the usual case of a resource score: two resources of equal weight.
type Pair struct {
	Formula            Formula
	A, B               *index.Resource
	RequestA, RequestB int64
	// History is set if A and B are cpu and memory.
	History *index.History
}

// A Formula is one that has a loop of its own.
type Formula int

// The formulas, as the plugins of package schedule state them.
const (
	LeastAllocated Formula = iota + 1
	MostAllocated
	Balance
	BalanceChange
)

type weightedRater struct {
	Rater
	weight int64
}

// mayReach returns some nodes of a page, less those whose bound is below a score.
func (r *weightedRater) mayReach(page int, nodes uint64, score int64) uint64 {
	for lane := range (index.Bits{nodes}).All() {
		nodes &^= index.Bit(r.Bound(int32(page<<6)+lane) < score) << lane
	}
	return nodes
}

// add adds the weighted scores of a page's lanes to their totals. All of them are in among, a word of a bitset.
func (r *weightedRater) add(totals *index.NumberPage, page int, among uint64, lanes []uint8) {
	p := &r.Pair
	if p.Formula != 0 {
		a, b := p.A.Page(page), p.B.Page(page)
		if among&^(a.Ordinary&b.Ordinary) == 0 {
			p.add(totals, r.weight, lanes, a, b)
			return
		}
	}
	for _, lane := range lanes {
		totals[lane&lastLane] += r.weight * r.Score(int32(page<<6)+int32(lane))
	}
}

func (p *Pair) add(totals *index.NumberPage, weight int64, lanes []uint8, a, b *index.ResourcePage) {
	switch p.Formula {
	case Balance:
		addBalance(totals, weight, lanes, a, b, p.RequestA, p.RequestB)
	case BalanceChange:
		var change index.NumberPage
		addBalance(&change, +1, lanes, a, b, p.RequestA, p.RequestB)
		addBalance(&change, -1, lanes, a, b, 0, 0)
		for _, lane := range lanes {
			totals[lane&lastLane] += weight * balanceChange(change[lane&lastLane])
		}
	default:
		addMean(totals, weight, lanes, a, b, p.RequestA, p.RequestB, p.Formula == MostAllocated)
	}
}

//go:noinline
func addMean(totals *index.NumberPage, weight int64, lanes []uint8, a, b *index.ResourcePage, x, y int64, used bool) {
	sizesA, sizesB := a.Sizes, b.Sizes
	_, _, _ = totals[0], sizesA.Size[0], sizesB.Size[0] // nil checks, once
	if used {
		for _, lane := range lanes {
			sum := sizesA.Percent(lane, sizesA.Allocatable[lane&lastLane]-left(a, lane, x)) +
				sizesB.Percent(lane, sizesB.Allocatable[lane&lastLane]-left(b, lane, y))
			totals[lane&lastLane] += weight * (sum >> 1)
		}
		return
	}
	for _, lane := range lanes {
		sum := sizesA.Percent(lane, left(a, lane, x)) + sizesB.Percent(lane, left(b, lane, y))
		totals[lane&lastLane] += weight * (sum >> 1)
	}
}

// left returns how much of a resource a request would leave free.
func left(figures *index.ResourcePage, lane uint8, request int64) int64 {
	return max(figures.ScoredFree[lane&lastLane]-request, 0)
}

//go:noinline
func addBalance(totals *index.NumberPage, weight int64, lanes []uint8, a, b *index.ResourcePage, x, y int64) {
	sizesA, sizesB := a.Sizes, b.Sizes
	_, _, _ = totals[0], sizesA.Size[0], sizesB.Size[0] // nil checks, once
	for _, lane := range lanes {
		lane &= lastLane
		totals[lane] += weight * balance(share(a.Requested[lane]+x, sizesA.Size[lane]), share(b.Requested[lane]+y, sizesB.Size[lane]))
	}
}

func balance(a, b float64) int64 { return int64((1 - math.Abs((a-b)/2)) * maxScore) }

func balanceChange(gain int64) int64 { return maxScore/2 + (maxScore/2+gain)/2 }

// share is the fraction of a resource that would be in use, at most 1.
func share(requested int64, size float64) float64 {
	if s := float64(requested) / size; s < 1 {
		return s
	}
	return 1
}
