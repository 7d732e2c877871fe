package schedule

import (
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A lane is a node's place in its page. Masking one with lastLane changes
// nothing, but lets the compiler drop the bounds checks of the scoring loops. The hottest of
// those loops are functions that are not inlined, which keeps their variables in registers.
const (
	lastLane  = cow.PageSize - 1
	everyLane = ^uint64(0)
)

// A sheet sums weighted scores for the feasible nodes. A node's total is the base, plus its tier's amount, plus its
// own number, plus what the raters that were put off would give it. So a score that many nodes share visits none of them.
type sheet struct {
	cy    *cycle
	nodes index.Bits
	// weight is that of the scorer now writing.
	weight int64
	// topOnly says that nothing but top will be asked for.
	topOnly bool

	base int64
	// Each of the nodes is in one tier.
	tiers []tier
	own   index.Numbers
	// raised holds every node whose own number may be above 0.
	raised index.Bits
	putOff []weightedRater

	tierBuffer  [maxTiers]tier
	raterBuffer [2]weightedRater
	laneBuffer  [cow.PageSize]uint8
}

type tier struct {
	nodes  index.Bits
	amount int64
}

// maxTiers bounds the passes over a bitset that adding to a set of nodes takes.
const maxTiers = 8

// A rater is a scorer for one pod that rates a node without a look at any other, from 0 to MaxScore.
type rater interface {
	// add adds weight times each node's score to its total.
	add(totals *index.NumberPage, weight int64, at pageNodes)
	// mayReach returns the nodes of a page less some that are sure to rate below a score, which is from 1 to MaxScore.
	mayReach(page int, score int64) uint64
}

type weightedRater struct {
	rater
	weight int64
}

// pageNodes are some nodes of one page: the lanes. All of them are in among, a word of a bitset.
type pageNodes struct {
	page  int
	among uint64
	lanes []uint8
}

func (cy *cycle) newSheet(feasible index.Bits) *sheet {
	sh := new(sheet)
	sh.cy, sh.nodes, sh.own, sh.raised = cy, feasible, cy.PerNode(), cy.NoNodes()
	sh.tiers, sh.putOff = append(sh.tierBuffer[:0], tier{nodes: cy.CopyOf(feasible)}), sh.raterBuffer[:0]
	return sh
}

// total returns a node's total, on a sheet that is not topOnly.
func (sh *sheet) total(id int32) int64 {
	total := sh.base + sh.own.At(id)
	for _, t := range sh.tiers {
		if t.nodes.Has(id) {
			total += t.amount
		}
	}
	return total
}

func (sh *sheet) addTo(id int32, amount int64) {
	if amount != 0 {
		sh.own.Add(id, amount)
		sh.raised[id>>6] |= index.Bit(amount > 0) << (id & lastLane)
	}
}

// addToEach adds the same amount to each of the nodes.
func (sh *sheet) addToEach(nodes index.Bits, amount int64) {
	if amount == 0 {
		return
	}
	for i := range sh.tiers {
		t := &sh.tiers[i]
		switch inside, outside := t.nodes.Sides(nodes); {
		case inside && !outside:
			t.amount += amount
		case inside && len(sh.tiers) < maxTiers:
			part := sh.cy.CopyOf(t.nodes)
			part.And(nodes)
			t.nodes.AndNot(nodes)
			sh.tiers = append(sh.tiers, tier{part, t.amount + amount})
		case inside:
			for page, word := range t.nodes {
				sh.addInPage(page, word&nodes[page], amount)
			}
		}
	}
}

func (sh *sheet) addInPage(page int, word uint64, amount int64) {
	if word == 0 {
		return
	}
	own := sh.own.EditPage(page)
	for _, lane := range index.Lanes(&sh.laneBuffer, word) {
		own[lane&lastLane] += amount
	}
	if amount > 0 {
		sh.raised[page] |= word
	}
}

// addRater has every node rated: now, or by top if that is all that is wanted.
func (sh *sheet) addRater(r rater) {
	if sh.topOnly {
		sh.putOff = append(sh.putOff, weightedRater{r, sh.weight})
		return
	}
	for page, word := range sh.nodes {
		if word != 0 {
			r.add(sh.own.EditPage(page), sh.weight, pageNodes{page, word, index.Lanes(&sh.laneBuffer, word)})
			sh.raised[page] |= word
		}
	}
}
