package index

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// Names maps node ids to names, and finds the first name of a set without comparing them all.
// A copy is a snapshot even without a fork, as long as no owner writes both before and after it is taken.
type Names struct {
	pages cow.Pages[namePage]
	end   int32 // of the ids that have had a name
	order *order
}

type namePage struct {
	names  [cow.PageSize]string
	tokens [cow.PageSize]kube.Token
	sorted []uint8 // the offsets in use, by name
}

// Set names a node; an empty name frees the id.
func (n *Names) Set(o cow.Owner, id int32, name string) {
	p, offset := n.pages.Edit(o, int(id>>6)), uint8(id&63)
	p.names[offset], p.tokens[offset] = name, kube.TokenOf(name)
	p.sorted = slices.DeleteFunc(append(make([]uint8, 0, len(p.sorted)+1), p.sorted...), func(o uint8) bool { return o == offset })
	if name != "" {
		i, _ := slices.BinarySearchFunc(p.sorted, name, func(o uint8, name string) int { return strings.Compare(p.names[o], name) })
		p.sorted = slices.Insert(p.sorted, i, offset)
	}
	n.end = max(n.end, id+1)
	n.order = new(order)
}

// An order has the ids by name. It is worked out once it pays, by whichever copy asks.
type order struct {
	asked atomic.Int64
	once  sync.Once
	ids   []int32
	// places has each id's place in ids, and firsts the least of each page.
	places, firsts []int32
}

// asksPerSort is how often the first name is found by comparing names, before that has cost as much as sorting them.
const asksPerSort = 100

func (n *Names) sorted() *order {
	o := n.order
	o.once.Do(func() {
		o.ids, o.places = make([]int32, n.end), make([]int32, n.end)
		for id := range n.end {
			o.ids[id] = id
		}
		slices.SortFunc(o.ids, func(a, b int32) int { return strings.Compare(n.At(a), n.At(b)) })
		o.firsts = make([]int32, (n.end+cow.PageSize-1)/cow.PageSize)
		for place, id := range slices.Backward(o.ids) {
			o.places[id], o.firsts[id>>6] = int32(place), int32(place)
		}
	})
	return o
}

// Token returns that of a node's name.
func (n *Names) Token(id int32) kube.Token { return n.pages.At(int(id >> 6)).tokens[id&63] }

// At returns the name of a node that has one.
func (n *Names) At(id int32) string { return n.pages.At(int(id >> 6)).names[id&63] }

// First returns the member with the first name, or -1 if there is none.
func (n *Names) First(nodes Bits) int32 {
	var o *order
	if len(nodes) > 1 && n.order != nil && (n.order.asked.Load() > asksPerSort || n.order.asked.Add(1) > asksPerSort) {
		o = n.sorted()
	}
	first := int32(-1)
	for i, word := range nodes {
		if word == 0 || o != nil && first >= 0 && o.firsts[i] > o.places[first] {
			continue
		}
		p := n.pages.At(i)
		for _, offset := range p.sorted {
			if word&(1<<offset) != 0 {
				if first < 0 || p.names[offset] < n.At(first) {
					first = int32(i<<6) + int32(offset)
				}
				break
			}
		}
	}
	return first
}

// Sorted returns the names of the members.
func (n *Names) Sorted(nodes Bits) []string {
	size := nodes.Len()
	names := slices.Grow([]string(nil), size)
	if size > 4*len(nodes) { // a sixteenth of all, or more: a walk over all costs less than a sort
		for _, id := range n.sorted().ids {
			if int(id>>6) < len(nodes) && nodes.Has(id) {
				names = append(names, n.At(id))
			}
		}
		return names
	}
	for id := range nodes.All() {
		names = append(names, n.At(id))
	}
	slices.Sort(names)
	return names
}
