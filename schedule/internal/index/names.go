package index

import (
	"slices"
	"strings"

	"github.com/podfit/podfit/schedule/internal/cow"
)

// Names maps node ids to names, and finds the first name of a set without comparing them all.
// It never writes in place, so a copy is a snapshot even without a fork.
type Names struct {
	pages cow.Pages[namePage]
}

type namePage struct {
	names  [cow.PageSize]string
	sorted []uint8 // the offsets in use, by name
}

// Set names a node; an empty name frees the id.
func (n *Names) Set(id int32, name string) {
	p, offset := n.pages.Edit(cow.NewOwner(), int(id>>6)), uint8(id&63)
	p.names[offset] = name
	p.sorted = slices.DeleteFunc(slices.Clone(p.sorted), func(o uint8) bool { return o == offset })
	if name != "" {
		i, _ := slices.BinarySearchFunc(p.sorted, name, func(o uint8, name string) int { return strings.Compare(p.names[o], name) })
		p.sorted = slices.Insert(p.sorted, i, offset)
	}
}

// At returns the name of a node that has one.
func (n *Names) At(id int32) string { return n.pages.At(int(id >> 6)).names[id&63] }

// First returns the member with the first name, or -1 if there is none.
func (n *Names) First(nodes Bits) int32 {
	first, firstName := int32(-1), ""
	for i, word := range nodes {
		if word == 0 {
			continue
		}
		p := n.pages.At(i)
		for _, offset := range p.sorted {
			if word&(1<<offset) != 0 {
				if name := p.names[offset]; first < 0 || name < firstName {
					first, firstName = int32(i<<6)+int32(offset), name
				}
				break
			}
		}
	}
	return first
}

// Sorted returns the names of the members.
func (n *Names) Sorted(nodes Bits) []string {
	var names []string
	for id := range nodes.All() {
		names = append(names, n.At(id))
	}
	slices.Sort(names)
	return names
}
