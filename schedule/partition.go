package schedule

import (
	"math"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A partition sorts nodes into groups that a scorer cannot tell apart, such as a zone's nodes that hold
// none of the pods it counts. Rating one member of a group is then exactly rating them all.
type partition struct {
	cy     *cycle
	groups []index.Bits // none is empty at first, though isolate may empty some
	// singles are rated one by one, where that is cheaper than more groups.
	singles index.Bits
}

// maxGroups keeps the cost of splitting, a pass over a bitset per group, below that of rating every node.
const maxGroups = 64

func (cy *cycle) newPartition(nodes index.Bits) partition {
	return partition{cy, append(cy.Sets(2*maxGroups), cy.CopyOf(nodes)), cy.NoNodes()}
}

// split parts the nodes in a set from those outside it.
func (p *partition) split(by index.Bits) {
	if len(p.groups) > maxGroups {
		p.isolate(by)
		return
	}
	for _, group := range p.groups {
		if inside, outside := group.Sides(by); inside && outside {
			part := p.cy.CopyOf(group)
			part.And(by)
			group.AndNot(by)
			p.groups = append(p.groups, part)
		}
	}
}

// splitSet is split for a stored set.
func (p *partition) splitSet(by cow.Set) {
	nodes := p.cy.NoNodes()
	nodes.AddSet(by)
	p.split(nodes)
}

// isolate has each of these nodes rated on its own.
func (p *partition) isolate(nodes index.Bits) {
	for _, group := range p.groups {
		for i, word := range nodes {
			p.singles[i] |= group[i] & word
			group[i] &^= word
		}
	}
}

// splitDomains parts the nodes by their domain's count. All the domains that were never added to have the same.
func (p *partition) splitDomains(d *index.DomainCounts) {
	// A domain is worth a group only if it has about as many nodes as a bitset has words.
	if d.Topology.Limit() <= maxGroups && len(p.groups)*len(d.Occupied) <= maxGroups {
		for _, domain := range d.Occupied {
			p.splitSet(d.Topology.Members(domain))
		}
		return
	}
	nodes := p.cy.NoNodes()
	d.AddAbove(nodes, math.MinInt64)
	p.isolate(nodes)
}

// addRated scores the partition's nodes. rate gives a node's raw value, and scale turns that into
// a score, knowing the least and the most among them.
func (sh *sheet) addRated(p *partition, rate func(node int32) int64, scale func(raw, least, most int64) int64) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	raws := make([]int64, 0, len(p.groups)+p.singles.Len())
	note := func(node int32) {
		raw := rate(node)
		raws, least, most = append(raws, raw), min(least, raw), max(most, raw)
	}
	groups, largest, largestSize, size := p.groups[:0], -1, 0, p.singles.Len()
	for _, group := range p.groups {
		if n := group.Len(); n > 0 {
			if size += n; n > largestSize {
				largest, largestSize = len(groups), n
			}
			groups = append(groups, group)
			note(group.First())
		}
	}
	for id := range p.singles.All() {
		note(id)
	}
	// If the partition covers the sheet, its largest group's score goes into the base, and the rest get the difference.
	var base int64
	if largest >= 0 && size == sh.nodes.Len() {
		base = sh.weight * scale(raws[largest], least, most)
		sh.base += base
	}
	for i, group := range groups {
		sh.addToEach(group, sh.weight*scale(raws[i], least, most)-base)
	}
	raws = raws[len(groups):]
	var lastRaw, last int64
	i := 0
	for id := range p.singles.All() {
		if raw := raws[i]; i == 0 || raw != lastRaw {
			lastRaw, last = raw, sh.weight*scale(raw, least, most)-base
		}
		sh.addTo(id, last)
		i++
	}
}
