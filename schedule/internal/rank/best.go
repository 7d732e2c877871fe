package rank

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/podfit/podfit/schedule/internal/index"
)

// fewNodes are rated sooner than they are sorted into classes.
const fewNodes = 16

// A contest finds the highest total, page by page.
type contest struct {
	*Totals
	// ceiling is the most that the raters which were put off can give.
	ceiling int64
	// answers is nil unless the classes can answer what is asked.
	asked   question
	answers []answer

	best int64
	tied index.Bits
}

// Best returns the nodes with the highest total. It stops rating a node once the most that it could still be given
// would leave it below the best total so far. Such a node can neither win nor tie, so the answer is that of rating all.
func (t *Totals) Best() index.Bits {
	c := contest{Totals: t, best: math.MinInt64 / 2, tied: t.mem.NoNodes()}
	for i := range t.putOff {
		c.ceiling += t.putOff[i].weight * maxScore
	}
	if q, ok := t.question(); ok && (len(t.nodes) > 1 || bits.OnesCount64(t.nodes[0]) > fewNodes) {
		c.asked, c.answers = q, t.classes.prepare(&q, len(t.nodes))
	}
	// The sooner a high total is met, the more nodes it rules out.
	slices.SortFunc(t.tiers, func(a, b tier) int { return cmp.Compare(b.amount, a.amount) })
	for _, tier := range t.tiers {
		for page, word := range tier.nodes {
			singled := word & t.singled[page]
			if word &^= singled; word != 0 && c.slack(tier.amount) >= 0 {
				c.rateAlike(page, word, tier.amount)
			}
			if singled != 0 {
				c.rateSingled(page, singled, tier.amount)
			}
		}
	}
	return c.tied
}

// slack returns how much of the ceiling a node with this amount can miss, and tie.
func (c *contest) slack(amount int64) int64 { return amount + c.ceiling - c.best }

func (c *contest) offer(page int, nodes uint64, total int64) {
	if nodes == 0 || total < c.best {
		return
	}
	if total > c.best {
		c.best = total
		clear(c.tied)
	}
	c.tied[page] |= nodes
}

// rateAlike rates some nodes of a page that have the same amount so far.
func (c *contest) rateAlike(page int, word uint64, amount int64) {
	if c.answers != nil {
		a := &c.answers[page]
		a.update(c.classes.page(page, &c.asked), &c.asked, c.classes.tariff, word, c.best-amount)
		c.offer(page, a.best&word, amount+a.highest)
		word &= a.rest
	} else {
		for i := range c.putOff {
			if r, slack := &c.putOff[i], c.slack(amount); r.Bound != nil && slack < r.weight*maxScore {
				word = r.mayReach(page, word, maxScore-slack/r.weight)
			}
		}
	}
	if word != 0 {
		c.sums = index.NumberPage{}
		c.rate(page, word, index.Lanes(&c.lanes, word), amount)
	}
}

// rateSingled rates some nodes of a page that have numbers of their own.
func (c *contest) rateSingled(page int, word uint64, amount int64) {
	own := c.own.Page(page)
	if lanes := keepAtLeast(index.Lanes(&c.lanes, word), own, -c.slack(amount)); len(lanes) > 0 {
		c.sums = *own
		c.rate(page, word, lanes, amount)
	}
}

// rate adds the ratings to the sums of some lanes, all of which are in word.
func (c *contest) rate(page int, word uint64, lanes []uint8, amount int64) {
	// needed is what a node must have by now, if it is to tie with full marks from the raters to come.
	needed := -c.slack(amount)
	for i := range c.putOff {
		r := &c.putOff[i]
		if i > 0 {
			lanes = keepAtLeast(lanes, &c.sums, needed)
		}
		r.add(&c.sums, page, word, lanes)
		needed += r.weight * maxScore
	}
	highest, nodes := highestOf(lanes, &c.sums, needed)
	c.offer(page, nodes, amount+highest)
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
