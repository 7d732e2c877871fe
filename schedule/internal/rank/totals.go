// Package rank adds up scores and finds the best nodes, while visiting as few nodes as it can.
// The formulas are the plugins'. Nothing here changes an answer.
package rank

import (
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// maxScore is the most that a scorer gives.
const maxScore = 100

// Totals sums weighted scores for the feasible nodes. A node's total is the base, plus its tier's amount, plus its
// own number, plus what the raters that were put off would give it. So a score that many nodes share visits none.
type Totals struct {
	mem      *index.Scratch
	nodes    index.Bits
	bestOnly bool

	base int64
	// Each of the nodes is in one tier.
	tiers []tier
	own   index.Numbers
	// singled holds every node whose own number may not be 0.
	singled index.Bits
	putOff  []weightedRater
	classes *Classes

	tierBuffer  [maxTiers]tier
	raterBuffer [2]weightedRater
	sums        index.NumberPage
	lanes       [cow.PageSize]uint8
}

type tier struct {
	nodes  index.Bits
	amount int64
}

// maxTiers bounds the passes over a bitset that adding to a set of nodes takes.
const maxTiers = 8

// Reset starts the nodes from 0. bestOnly says that nothing but [Totals.Best] will be asked for.
func (t *Totals) Reset(mem *index.Scratch, classes *Classes, nodes index.Bits, bestOnly bool) {
	t.mem, t.classes, t.nodes, t.bestOnly = mem, classes, nodes, bestOnly
	t.base, t.own, t.singled = 0, mem.PerNode(), mem.NoNodes()
	t.tiers, t.putOff = append(t.tierBuffer[:0], tier{nodes: mem.CopyOf(nodes)}), t.raterBuffer[:0]
}

// Nodes returns the nodes, for reading.
func (t *Totals) Nodes() index.Bits { return t.nodes }

// Of returns a node's total, unless only the best were wanted.
func (t *Totals) Of(id int32) int64 {
	total := t.base + t.own.At(id)
	for _, tier := range t.tiers {
		if tier.nodes.Has(id) {
			total += tier.amount
		}
	}
	return total
}

// Add adds weight times each node's score. It asks about one node of each group, and about each that is in none.
func (t *Totals) Add(weight int64, groups []index.Bits, score func(node int32) int64) {
	rest, part := t.mem.CopyOf(t.nodes), t.mem.NoNodes()
	// The first group's score goes into the base, and the other nodes get the difference.
	var base int64
	for i, group := range groups {
		if len(group) != len(rest) || !rest.Move(group, part) {
			continue
		}
		if amount := weight * score(part.First()); i == 0 {
			base = amount
		} else if amount != base {
			t.addToSet(part, amount-base)
		}
	}
	t.base += base
	for id := range rest.All() {
		if amount := weight*score(id) - base; amount != 0 {
			t.own.Add(id, amount)
			t.singled.Add(id)
		}
	}
}

// AddLast is Add for a rater. If only the best nodes are wanted, it is put off until they are.
func (t *Totals) AddLast(weight int64, r Rater) {
	if t.bestOnly {
		t.putOff = append(t.putOff, weightedRater{r, weight})
	} else {
		t.Add(weight, nil, r.Score)
	}
}

func (t *Totals) addToSet(nodes index.Bits, amount int64) {
	for i := range t.tiers {
		old := &t.tiers[i]
		switch inside, outside := old.nodes.Sides(nodes); {
		case inside && !outside:
			old.amount += amount
		case inside && len(t.tiers) < maxTiers:
			part := t.mem.NoNodes()
			old.nodes.Move(nodes, part)
			t.tiers = append(t.tiers, tier{part, old.amount + amount})
		case inside:
			for page, word := range old.nodes {
				t.addInPage(page, word&nodes[page], amount)
			}
		}
	}
}

func (t *Totals) addInPage(page int, word uint64, amount int64) {
	if word == 0 {
		return
	}
	own := t.own.EditPage(page)
	for _, lane := range index.Lanes(&t.lanes, word) {
		own[lane&lastLane] += amount
	}
	t.singled[page] |= word
}
