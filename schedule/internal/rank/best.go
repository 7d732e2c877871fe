package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Best returns the nodes with the highest total. It stops rating a node once the most that it could still be given
// would leave it below the best total so far. Such a node can neither win nor tie, so the answer is that of rating all.
func (t *Totals) Best() index.Bits {
	var ceiling int64
	for _, r := range t.putOff {
		ceiling += r.weight * maxScore
	}
	// The sooner a high total is met, the more nodes it rules out.
	slices.SortFunc(t.tiers, func(a, b tier) int { return cmp.Compare(b.amount, a.amount) })
	tied, best := t.mem.NoNodes(), int64(math.MinInt64/2)
	totals, buffer := new(index.NumberPage), new([cow.PageSize]uint8)
	for _, tier := range t.tiers {
		for page, word := range tier.nodes {
			// slack is how much of the ceiling a node can miss, and tie.
			slack := tier.amount + ceiling - best
			word = t.contenders(page, word, slack)
			if word == 0 {
				continue
			}
			if own := t.own.Page(page); own != nil {
				*totals = *own
			} else {
				*totals = index.NumberPage{}
			}
			// needed is what a node must have by now, if it is to tie with full marks from the raters to come.
			lanes, needed := index.Lanes(buffer, word), -slack
			for i := range t.putOff {
				r := &t.putOff[i]
				if i > 0 {
					lanes = keepAtLeast(lanes, totals, needed)
				}
				r.add(totals, page, word, lanes)
				needed += r.weight * maxScore
			}
			highest, nodes := highestOf(lanes, totals, needed)
			if highest > needed {
				best = tier.amount + highest
				clear(tied)
			}
			tied[page] |= nodes
		}
	}
	return tied
}

// contenders returns the nodes of a page less some that are sure to miss the ceiling by more than the slack.
func (t *Totals) contenders(page int, word uint64, slack int64) uint64 {
	raised := word & t.raised[page] // their own numbers may make up for anything
	word &^= raised
	if slack < 0 || word == 0 {
		return raised
	}
	for i := range t.putOff {
		if r := &t.putOff[i]; slack < r.weight*maxScore {
			word &= r.mayReach(page, word, maxScore-slack/r.weight)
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
