package index

import (
	"cmp"
	"math"

	"github.com/podfit/podfit/schedule/internal/cow"
)

// A Resource holds one resource's figures for every node, in columns.
type Resource struct {
	pages cow.Pages[ResourcePage]
}

// A ResourcePage holds the figures of one page of nodes.
type ResourcePage struct {
	// The fields up to vacant sum up the page. They lie together because a decision reads nothing else of most pages.

	// Ordinary marks the nodes for which Percent works: those that offer the resource, in less than an absurd amount.
	Ordinary  uint64
	leastFree int64
	// No Ordinary node's Allocatable is outside smallest and largest.
	smallest, largest int64
	// vacant is ScoredFree as a Percent.
	vacant percents

	*sizes
	Requested [cow.PageSize]int64
	// ScoredFree is what is left of Allocatable as the NodeResourcesFit score counts requests.
	ScoredFree [cow.PageSize]int64
}

// sizes are the figures that no pod changes. They are apart so that placing a pod in a fork does not copy them.
type sizes struct {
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
func (p *ResourcePage) Percent(lane uint8, part int64) int64 {
	return int64(float64(part) * p.percentPerUnit[lane%cow.PageSize])
}

func (p *ResourcePage) resize(o cow.Owner, i int32, allocatable int64) {
	if p.owner != o {
		p.sizes = new(*p.sizes)
		p.owner = o
	}
	p.Allocatable[i], p.Size[i] = allocatable, float64(allocatable)
	p.Ordinary &^= 1 << i
	if 0 < allocatable && allocatable < absurd {
		p.smallest, p.largest = min(cmp.Or(p.smallest, allocatable), allocatable), max(p.largest, allocatable)
		p.Ordinary |= 1 << i
		p.percentPerUnit[i] = 100 / p.Size[i] * (1 + 0x1p-51)
	}
}

var noResource = ResourcePage{sizes: &sizes{}}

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
	if p.sizes == nil {
		p.sizes = noResource.sizes
	}
	before := p.Allocatable[i] - p.Requested[i]
	if allocatable != 0 {
		p.resize(o, i, p.Allocatable[i]+allocatable)
	}
	p.Requested[i] += requested
	p.ScoredFree[i] += allocatable - scored
	if p.Ordinary&(1<<i) != 0 {
		p.vacant.set(i, p.Percent(uint8(i), min(max(p.ScoredFree[i], 0), p.Allocatable[i])))
	}
	if free := p.Allocatable[i] - p.Requested[i]; free <= p.leastFree {
		p.leastFree = free
	} else if before == p.leastFree {
		for j := range cow.PageSize {
			free = min(free, p.Allocatable[j]-p.Requested[j])
		}
		p.leastFree = free
	}
}

// Short returns, as a word of a bitset, the nodes that have less than amount free.
func (p *ResourcePage) Short(amount int64) (nodes uint64) {
	if amount <= p.leastFree {
		return 0
	}
	for i := cow.PageSize - 1; i >= 0; i-- {
		nodes = nodes<<1 | Bit(p.Allocatable[i]-p.Requested[i] < amount)
	}
	return nodes
}

// TooSmall returns, as a word of a bitset, the nodes that have less than amount even when empty.
func (p *ResourcePage) TooSmall(amount int64) (nodes uint64) {
	for i := cow.PageSize - 1; i >= 0; i-- {
		nodes = nodes<<1 | Bit(p.Allocatable[i] < amount)
	}
	return nodes
}

// Bit returns 1 for true. It compiles to a flag read, not a branch.
func Bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
