package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/podfit/podfit/schedule/internal/index"
)

// top returns the nodes with the highest total. It stops rating a node once the most that it could still be given
// would leave it below the best total so far. Such a node can neither win nor tie, so the answer is that of rating all.
func (sh *sheet) top() index.Bits {
	var ceiling int64
	for _, r := range sh.putOff {
		ceiling += r.weight * MaxScore
	}
	// The sooner a high total is met, the more nodes it rules out.
	slices.SortFunc(sh.tiers, func(a, b tier) int { return cmp.Compare(b.amount, a.amount) })
	tied, best, totals := sh.cy.NoNodes(), int64(math.MinInt64/2), new(index.NumberPage)
	for _, t := range sh.tiers {
		for page, word := range t.nodes {
			// slack is how much of the ceiling a node can miss, and tie.
			slack := t.amount + ceiling - best
			if word = sh.contenders(page, word, slack); word == 0 {
				continue
			}
			if own := sh.own.Page(page); own != nil {
				*totals = *own
			} else {
				*totals = index.NumberPage{}
			}
			// needed is what a node must have by now, if it is to tie with full marks from the raters to come.
			at, needed := pageNodes{page, word, index.Lanes(&sh.laneBuffer, word)}, -slack
			for i, r := range sh.putOff {
				if i > 0 {
					at.lanes = keepAtLeast(at.lanes, totals, needed)
				}
				r.add(totals, r.weight, at)
				needed += r.weight * MaxScore
			}
			highest, lanes := highestOf(at.lanes, totals, needed)
			if highest > needed {
				best = t.amount + highest
				clear(tied)
			}
			tied[page] |= lanes
		}
	}
	return tied
}

// contenders returns the nodes of a page less some that are sure to miss the ceiling by more than the slack.
func (sh *sheet) contenders(page int, word uint64, slack int64) uint64 {
	raised := word & sh.raised[page] // their own numbers may make up for anything
	if word &^= raised; slack < 0 || word == 0 {
		return raised
	}
	for _, r := range sh.putOff {
		if slack < r.weight*MaxScore {
			word &= r.mayReach(page, MaxScore-slack/r.weight)
		}
	}
	return word | raised
}

// keepAtLeast drops the lanes whose total is below floor. It has no branch to mispredict.
//
//go:noinline
func keepAtLeast(lanes []uint8, totals *index.NumberPage, floor int64) []uint8 {
	kept := uint64(0)
	for _, lane := range lanes {
		lanes[kept] = lane
		kept += index.Bit(totals[lane&lastLane] >= floor)
	}
	return lanes[:kept]
}

// highestOf returns the highest of floor and the lanes' totals, and as a word of a bitset the lanes that have it.
//
//go:noinline
func highestOf(lanes []uint8, totals *index.NumberPage, floor int64) (highest int64, word uint64) {
	for _, lane := range lanes {
		total := totals[lane&lastLane]
		if total > floor {
			floor, word = total, 0
		}
		word |= index.Bit(total == floor) << (lane & lastLane)
	}
	return floor, word
}
