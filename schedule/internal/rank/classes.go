package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// Classes sorts each page's nodes by their size, and then by how full they are of cpu and memory. Nodes in one state are rated once,
// from a single word, and the emptiest come first. It is kept from one decision to the next, whichever cluster that
// is about, and mended where a page's stamp differs: a commit moves one node.
type Classes struct {
	pages  []classPage
	tariff *tariff
	// answers has the last for each page, since like pods ask again about pages that have not changed. kept counts them.
	answers map[wording][]answer
	kept    int
	spare   []answer
}

// mostKept bounds the answers to 3 MB, which is 800 sorts of pod on 5,000 nodes.
const mostKept = 1 << 16

// prepare returns the answers that were last given to a question, for so many pages.
func (c *Classes) prepare(q *question, pages int) []answer {
	c.pages = append(c.pages, make([]classPage, max(pages-len(c.pages), 0))...)
	if c.tariff == nil || c.tariff.formulas != q.formulas {
		c.tariff = newTariff(q.formulas)
	}
	answers := c.answers[q.wording]
	if len(answers) >= pages {
		return answers
	}
	if c.kept+pages > mostKept || c.answers == nil {
		c.answers, c.kept = map[wording][]answer{}, 0
	}
	if len(c.spare) < pages {
		c.spare = make([]answer, max(pages, c.kept/4))
	}
	answers, c.spare, c.kept = c.spare[:pages:pages], c.spare[pages:], c.kept+pages
	c.answers[q.wording] = answers
	return answers
}

type classPage struct {
	stamp index.Stamp
	// nodes are those that are in a class. The others have an extreme size, or more requested than they offer.
	nodes uint64
	sizes []size
	// changes counts the nodes that have been filed anew, and recent has the lanes of the last of them.
	changes uint64
	recent  [32]uint8
	// filed has what each node was filed by.
	filed *[cow.PageSize]filing
}

// changedSince returns at least the nodes that have changed since the page had seen so many changes.
func (p *classPage) changedSince(changes uint64) (nodes uint64) {
	if p.changes-changes > uint64(len(p.recent)) {
		return math.MaxUint64
	}
	for ; changes < p.changes; changes++ {
		nodes |= 1 << (p.recent[changes%uint64(len(p.recent))] & lastLane)
	}
	return nodes
}

type filing struct {
	cpu, memory int64
	state       state
	balance     uint8
}

// A size is the nodes of a page that offer the same.
type size struct {
	nodes uint64
	// What one unit of each resource is in a state's fields.
	perCPU, perMemory float64
	classes           []class // the emptiest first
	// No class has less free than least.
	leastCPU, leastMemory int32
	cpu, memory           int64
}

type class struct {
	state state
	nodes uint64
	// free is the sum of the state's first two fields, and balance the exact score of the nodes as they are.
	free    int32
	balance uint8
}

// A state has three percentages in fixed point: the cpu that is free, the memory that is free, and 64 more than half
// the difference between the shares in use. Each has a guard bit above it. To place a pod is one subtraction.
type state uint64

const (
	point     = 13 // bits after it
	fieldBits = point + 8
	fields    = 1 | 1<<fieldBits | 1<<(2*fieldBits)
	percent   = 1 << point
	fieldMask = 128*percent - 1
	guards    = 128 * percent * fields

	// A field that has had a request taken from it is less than margin from the truth. So unless it is
	// that near to a whole number it rounds down as the truth does, and as the plugins' floating point does.
	margin    = 4
	fractions = (percent - 2*margin) * fields
	carries   = percent * fields
)

func (s state) field(i int) int32 { return int32(s >> (i * fieldBits) & fieldMask) }

// stateOf packs three fields, of which the last may be negative.
func stateOf(cpu, memory, skew int64) state {
	return state(cpu + memory<<fieldBits + skew<<(2*fieldBits))
}

// request returns what a pod takes from a state of this size, and its first two fields. It is not ok if it takes all of either resource.
func (s *size) request(q *question) (_ state, cpu, memory int32, ok bool) {
	a, b := q.scoredCPU*s.perCPU, q.scoredMemory*s.perMemory
	if a > 100*percent || b > 100*percent {
		return 0, 0, 0, false
	}
	return stateOf(int64(a), int64(b), -int64((q.cpu*s.perCPU-q.memory*s.perMemory)/2)) - margin*fields, int32(a), int32(b), true
}

// page returns one that is up to date.
func (c *Classes) page(i int, q *question) *classPage {
	p := &c.pages[i]
	if stamp := q.history.Stamp(i); p.stamp != stamp {
		p.stamp = stamp
		p.mend(q.cpus.Page(i), q.memories.Page(i))
	}
	return p
}

func (p *classPage) mend(a, b *index.ResourcePage) {
	if p.filed == nil {
		p.filed = new([cow.PageSize]filing)
	}
	for lane := range int32(cow.PageSize) {
		var now filing
		freeA, freeB := a.ScoredFree[lane], b.ScoredFree[lane]
		if a.Ordinary&b.Ordinary&(1<<lane) != 0 && 0 <= freeA && freeA <= a.Free(lane) && 0 <= freeB && freeB <= b.Free(lane) {
			shareA, shareB := share(a.Requested[lane], a.Size[lane]), share(b.Requested[lane], b.Size[lane])
			now = filing{a.Allocatable[lane], b.Allocatable[lane], guards + stateOf(
				int64(a.Percentage(lane, freeA)*percent), int64(b.Percentage(lane, freeB)*percent), int64((64+50*(shareA-shareB))*percent),
			), uint8(balance(shareA, shareB))}
		}
		if was := &p.filed[lane]; *was != now {
			p.unfile(1<<lane, was)
			p.file(1<<lane, &now)
			*was, p.recent[p.changes%uint64(len(p.recent))] = now, uint8(lane)
			p.changes++
		}
	}
}

func (p *classPage) unfile(node uint64, was *filing) {
	if was.state == 0 {
		return
	}
	at := slices.IndexFunc(p.sizes, func(s size) bool { return s.nodes&node != 0 })
	s := &p.sizes[at]
	i := slices.IndexFunc(s.classes, func(c class) bool { return c.nodes&node != 0 })
	if s.classes[i].nodes &^= node; s.classes[i].nodes == 0 {
		s.classes = slices.Delete(s.classes, i, i+1)
	}
	if p.nodes, s.nodes = p.nodes&^node, s.nodes&^node; s.nodes == 0 {
		p.sizes = slices.Delete(p.sizes, at, at+1)
	}
}

func (p *classPage) file(node uint64, now *filing) {
	if now.state == 0 {
		return
	}
	at := slices.IndexFunc(p.sizes, func(s size) bool { return s.cpu == now.cpu && s.memory == now.memory })
	if at < 0 {
		at, p.sizes = len(p.sizes), append(p.sizes, size{
			perCPU: 100 * percent / float64(now.cpu), perMemory: 100 * percent / float64(now.memory),
			leastCPU: fieldMask, leastMemory: fieldMask, cpu: now.cpu, memory: now.memory,
		})
	}
	s, own := &p.sizes[at], class{state: now.state, free: now.state.field(0) + now.state.field(1), balance: now.balance}
	i, found := slices.BinarySearchFunc(s.classes, own, func(a, b class) int {
		return cmp.Or(cmp.Compare(b.free, a.free), cmp.Compare(a.state, b.state), cmp.Compare(a.balance, b.balance))
	})
	if !found {
		s.classes = slices.Insert(s.classes, i, own)
	}
	s.leastCPU, s.leastMemory = min(s.leastCPU, now.state.field(0)), min(s.leastMemory, now.state.field(1))
	p.nodes, s.nodes, s.classes[i].nodes = p.nodes|node, s.nodes|node, s.classes[i].nodes|node
}
