package cow

import "slices"

// PageSize is how many ids share a page: one word of a bitset.
const PageSize = 64

// Pages is an array of pages of type P, each copied on its first write. It
// spans only the pages written, so a table about one node is small wherever that node's id lies.
type Pages[P any] struct {
	first int
	table List[*page[P]]
}

type page[P any] struct {
	data  P
	owner Owner
}

// At returns page i for reading, or nil if it was never written.
func (p *Pages[P]) At(i int) *P {
	if i -= p.first; uint(i) < uint(len(p.table.items)) {
		if pg := p.table.items[i]; pg != nil {
			return &pg.data
		}
	}
	return nil
}

// Edit returns page i for writing.
func (p *Pages[P]) Edit(o Owner, i int) *P {
	table := p.table.Edit(o)
	switch end := p.first + len(*table); {
	case len(*table) == 0:
		p.first, *table = i, append(*table, nil)
	case i < p.first:
		p.first, *table = i, slices.Insert(*table, 0, make([]*page[P], p.first-i)...)
	case i >= end:
		*table = append(*table, make([]*page[P], i+1-end)...)
	}
	return editPage(o, &(*table)[i-p.first])
}

// editPage makes *slot a page that o may write to.
func editPage[P any](o Owner, slot **page[P]) *P {
	switch old := *slot; {
	case old == nil:
		*slot = &page[P]{owner: o}
	case old.owner != o:
		*slot = new(*old)
		(*slot).owner = o
	}
	return &(*slot).data
}

// A Column holds one T for each id.
type Column[T any] struct {
	pages Pages[[PageSize]T]
}

// At returns the value for id.
func (c *Column[T]) At(id int32) (value T) {
	if p := c.pages.At(int(id >> 6)); p != nil {
		return p[id&(PageSize-1)]
	}
	return value
}

// Page returns the values of one page for reading, or nil if it was never written.
func (c *Column[T]) Page(i int) *[PageSize]T { return c.pages.At(i) }

// Edit returns the value for id, for writing.
func (c *Column[T]) Edit(o Owner, id int32) *T {
	return &c.pages.Edit(o, int(id>>6))[id&(PageSize-1)]
}

// Rows is a Column for large values that change often. A write after a fork copies a few of them, not a page.
type Rows[T any] struct {
	groups Pages[[PageSize / rowsInGroup]*page[[rowsInGroup]T]]
}

const rowsInGroup = 8

// At returns the value for id.
func (r *Rows[T]) At(id int32) (value T) {
	if groups := r.groups.At(int(id >> 6)); groups != nil {
		if group := groups[uint32(id)%PageSize/rowsInGroup]; group != nil {
			return group.data[uint32(id)%rowsInGroup]
		}
	}
	return value
}

// Edit returns the value for id, for writing.
func (r *Rows[T]) Edit(o Owner, id int32) *T {
	return &editPage(o, &r.groups.Edit(o, int(id>>6))[id%PageSize/rowsInGroup])[id%rowsInGroup]
}
