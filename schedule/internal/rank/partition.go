package rank

import (
	"math"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A Partition sorts nodes into groups that a scorer cannot tell apart, such as a zone's nodes that hold
// none of the pods it counts. Rating one member of a group is then exactly rating them all.
type Partition struct {
	mem    *index.Scratch
	groups []index.Bits // none is empty at first, though Isolate may empty some
	// singles are rated one by one, where that is cheaper than more groups.
	singles index.Bits
}

// maxGroups keeps the cost of splitting, a pass over a bitset per group, below that of rating every node.
const maxGroups = 64

// NewPartition starts with the nodes in one group.
func NewPartition(mem *index.Scratch, nodes index.Bits) Partition {
	return Partition{mem, append(mem.Sets(2*maxGroups), mem.CopyOf(nodes)), mem.NoNodes()}
}

// Split parts the nodes in a set from those outside it.
func (p *Partition) Split(by index.Bits) {
	if len(p.groups) > maxGroups {
		p.Isolate(by)
		return
	}
	for _, group := range p.groups {
		if inside, outside := group.Sides(by); inside && outside {
			part := p.mem.NoNodes()
			group.Move(by, part)
			p.groups = append(p.groups, part)
		}
	}
}

// Isolate has each of these nodes rated on its own.
func (p *Partition) Isolate(nodes index.Bits) {
	for _, group := range p.groups {
		for i, word := range nodes {
			p.singles[i] |= group[i] & word
			group[i] &^= word
		}
	}
}

// mostLevels is the highest count that is worth a group.
const mostLevels = 16

// SplitCounts parts the nodes by their own counts. Those that are not listed have 0.
func (p *Partition) SplitCounts(listed []cow.Count, counts index.Numbers) {
	// A group costs about as much as rating one node for each word of a bitset.
	grouped := len(listed) > 2*len(p.singles)
	var levels [mostLevels + 1]index.Bits // the first is for those that are rated one by one
	for _, count := range listed {
		level := counts.At(count.ID)
		if !grouped || level > mostLevels {
			level = 0
		}
		if levels[level] == nil {
			levels[level] = p.mem.NoNodes()
		}
		levels[level].Add(count.ID)
	}
	for _, nodes := range levels[1:] {
		if nodes != nil {
			p.Split(nodes)
		}
	}
	if levels[0] != nil {
		p.Isolate(levels[0])
	}
}

// SplitDomains parts the nodes by their domain's count. All the domains that were never added to have the same.
func (p *Partition) SplitDomains(d *index.DomainCounts) {
	// A domain is worth a group only if it has about as many nodes as a bitset has words.
	if d.Topology.Limit() <= maxGroups && len(p.groups)*len(d.Occupied) <= maxGroups {
		for _, domain := range d.Occupied {
			p.Split(p.mem.SetOf(d.Topology.Members(domain)))
		}
		return
	}
	nodes := p.mem.NoNodes()
	d.AddAbove(nodes, math.MinInt64)
	p.Isolate(nodes)
}

// Groups returns the groups that have nodes, the largest first.
func (p *Partition) Groups() []index.Bits {
	groups, largest := p.groups[:0], 0
	for _, group := range p.groups {
		size := group.Len()
		if size > 0 {
			groups = append(groups, group)
		}
		if size > largest {
			groups[0], groups[len(groups)-1], largest = group, groups[0], size
		}
	}
	p.groups = groups
	return groups
}

// Range returns the least and the most that rate gives any of the nodes.
func (p *Partition) Range(rate func(node int32) int64) (least, most int64) {
	least, most = math.MaxInt64, math.MinInt64
	note := func(node int32) {
		raw := rate(node)
		least, most = min(least, raw), max(most, raw)
	}
	for _, group := range p.groups {
		if node := group.First(); node >= 0 {
			note(node)
		}
	}
	for node := range p.singles.All() {
		note(node)
	}
	return least, most
}
