package index

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/podfit/podfit/schedule/internal/cow"
)

// A Resource holds one resource's figures for every node, in columns.
type Resource struct {
	pages cow.Pages[ResourcePage]
}

// A ResourcePage holds the figures of one page of nodes.
type ResourcePage struct {
	// The fields up to smallest sum up the page. They lie together because a decision reads nothing else of most pages.

	// Ordinary marks the nodes for which Percent works: those that offer the resource, in less than an absurd amount.
	Ordinary            uint64
	leastFree, mostFree int64
	// No Ordinary node's Allocatable is below smallest.
	smallest int64

	*Sizes
	Requested [cow.PageSize]int64
	// ScoredFree is what is left of Allocatable as the NodeResourcesFit score counts requests.
	ScoredFree [cow.PageSize]int64
}

// Sizes are the figures that no pod changes. They are apart so that placing a pod in a fork does not copy them.
type Sizes struct {
	owner       cow.Owner
	Allocatable [cow.PageSize]int64
	// Size is Allocatable again, to spare the scorers a conversion.
	Size           [cow.PageSize]float64
	percentPerUnit [cow.PageSize]float64
}

const absurd = 1 << 43 // 8 TiB

// MostRequested bounds what a node's pods request together. It leaves room to add an [OrdinaryRequest].
const MostRequested = math.MaxInt64 - absurd

// OrdinaryRequest cuts a request down to one that is no different to any Ordinary node.
func OrdinaryRequest(request int64) int64 { return min(request, absurd) }

// Percent returns part x 100 / Allocatable, rounded down, for an Ordinary node and 0 <= part <= Allocatable.
//
// It multiplies by a reciprocal that is raised by 2⁻⁵¹, so the product is never below the true quotient, and
// above it by less than 100 x 2⁻⁵⁰. A quotient that is not whole is at least 2⁻⁴³, which is more, from the next integer.
func (p *Sizes) Percent(lane uint8, part int64) int64 {
	return int64(p.Percentage(int32(lane), part))
}

// Percentage is Percent before it is rounded.
func (p *Sizes) Percentage(lane int32, part int64) float64 {
	return float64(part) * p.percentPerUnit[lane&63]
}

func (p *ResourcePage) resize(o cow.Owner, i int32, allocatable int64) {
	if p.owner != o {
		p.Sizes = new(*p.Sizes)
		p.owner = o
	}
	p.Allocatable[i], p.Size[i] = allocatable, float64(allocatable)
	p.Ordinary &^= 1 << i
	if 0 < allocatable && allocatable < absurd {
		p.smallest = min(cmp.Or(p.smallest, allocatable), allocatable)
		p.Ordinary |= 1 << i
		p.percentPerUnit[i] = 100 / p.Size[i] * (1 + 0x1p-51)
	}
}

var noResource = ResourcePage{Sizes: &Sizes{}}

// Page returns the figures of one page of nodes, for reading.
func (r *Resource) Page(i int) *ResourcePage {
	if p := r.pages.At(i); p != nil {
		return p
	}
	return &noResource
}

// Of returns one node's figures.
func (r *Resource) Of(node int32) (allocatable, requested int64) {
	p := r.Page(int(node >> 6))
	return p.Allocatable[node&63], p.Requested[node&63]
}

// Scored returns one node's figures as the NodeResourcesFit score counts requests.
func (r *Resource) Scored(node int32) (allocatable, requested int64) {
	p := r.Page(int(node >> 6))
	return p.Allocatable[node&63], p.Allocatable[node&63] - p.ScoredFree[node&63]
}

// Add changes one node's figures by these amounts.
func (r *Resource) Add(o cow.Owner, node int32, allocatable, requested, scored int64) {
	if allocatable == 0 && requested == 0 && scored == 0 {
		return
	}
	p, i := r.pages.Edit(o, int(node>>6)), node&63
	if p.Sizes == nil {
		p.Sizes = noResource.Sizes
	}
	before := p.Free(i)
	if allocatable != 0 {
		p.resize(o, i, p.Allocatable[i]+allocatable)
	}
	p.Requested[i] += requested
	p.ScoredFree[i] += allocatable - scored
	free := p.Free(i)
	least, most := min(p.leastFree, free), max(p.mostFree, free)
	if before == least && free > least || before == most && free < most {
		least, most = free, free
		for j := range int32(cow.PageSize) {
			least, most = min(least, p.Free(j)), max(most, p.Free(j))
		}
	}
	p.leastFree, p.mostFree = least, most
}

// Free returns what a node has left.
func (p *ResourcePage) Free(lane int32) int64 { return p.Allocatable[lane&63] - p.Requested[lane&63] }

// Short returns, as a word of a bitset, the nodes that have less than amount free.
func (p *ResourcePage) Short(amount int64) (nodes uint64) {
	switch {
	case amount <= p.leastFree:
		return 0
	case amount > p.mostFree:
		return math.MaxUint64
	}
	allocatable := &p.Allocatable
	for i := cow.PageSize - 1; i >= 0; i-- {
		nodes = nodes<<1 | Bit(allocatable[i]-p.Requested[i] < amount)
	}
	return nodes
}

// A Shortfall is [ResourcePage.Short] for one resource with a memory. Pod after pod asks about the same nodes of an unchanged
// page, and the least and the most that those have free often settle it, where those of the whole page do not.
type Shortfall struct {
	pages []freeRange
}

type freeRange struct {
	stamp       Stamp
	nodes       uint64
	least, most int64
}

// Short returns those of some nodes of a page that have less than amount free.
func (s *Shortfall) Short(r *Resource, h *History, page int, among uint64, amount int64) uint64 {
	if page >= len(s.pages) {
		s.pages = append(s.pages, make([]freeRange, page+1-len(s.pages))...)
	}
	known := &s.pages[page]
	if stamp := h.Stamp(page); known.stamp != stamp || among&^known.nodes != 0 {
		if known.stamp != stamp {
			known.nodes = 0
		}
		*known = freeRange{stamp, known.nodes | among, math.MaxInt64, math.MinInt64}
		for p, rest := r.Page(page), known.nodes; rest != 0; rest &= rest - 1 {
			free := p.Free(int32(bits.TrailingZeros64(rest)))
			known.least, known.most = min(known.least, free), max(known.most, free)
		}
	}
	switch {
	case amount <= known.least:
		return 0
	case amount > known.most:
		return among
	}
	return among & r.Page(page).Short(amount)
}

// TooSmall returns those of some nodes that have less than amount even when empty.
func (p *ResourcePage) TooSmall(among uint64, amount int64) (nodes uint64) {
	if among&^p.Ordinary == 0 && amount <= p.smallest {
		return 0
	}
	for i := cow.PageSize - 1; i >= 0; i-- {
		nodes = nodes<<1 | Bit(p.Allocatable[i] < amount)
	}
	return nodes & among
}

// Bit returns 1 for true. It compiles to a flag read, not a branch.
func Bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
