// Package cow has copy-on-write containers that can be snapshotted by assignment.
//
// Every piece of memory is stamped with the [Owner] that allocated it. A write
// goes in place where the stamp is the writer's, and to a copy elsewhere. So to
// fork, copy the container by value and give both sides a new Owner. The zero
// value of each container is empty and ready to use.
package cow

import (
	"slices"
	"sync/atomic"
)

// An Owner is the right to write in place.
type Owner uint64

var lastOwner atomic.Uint64

// NewOwner returns an Owner that owns nothing yet.
func NewOwner() Owner { return Owner(lastOwner.Add(1)) }

// A List is a slice that is copied whole on its first write.
type List[T any] struct {
	owner Owner
	items []T
}

// Items returns the elements, for reading.
func (l *List[T]) Items() []T { return l.items }

// Edit returns the slice itself, to be changed freely.
func (l *List[T]) Edit(o Owner) *[]T {
	if l.owner != o {
		// One spare slot, since most first writes are insertions.
		l.owner, l.items = o, append(make([]T, 0, len(l.items)+1), l.items...)
	}
	return &l.items
}

// Insert puts v at index i.
func (l *List[T]) Insert(o Owner, i int, v T) {
	items := l.Edit(o)
	*items = slices.Insert(*items, i, v)
}

// Delete removes the element at index i.
func (l *List[T]) Delete(o Owner, i int) {
	items := l.Edit(o)
	*items = slices.Delete(*items, i, i+1)
}

// IDs hands out small integers from 0 and reuses released ones, so that tables
// indexed by them stay dense. It shares nothing mutable, and needs no Owner.
type IDs struct {
	limit int32
	free  *freeID
}

type freeID struct {
	id   int32
	next *freeID
}

// Take returns an unused id.
func (p *IDs) Take() int32 {
	if f := p.free; f != nil {
		p.free = f.next
		return f.id
	}
	p.limit++
	return p.limit - 1
}

// Release makes id available again.
func (p *IDs) Release(id int32) { p.free = &freeID{id, p.free} }

// Limit is above every id in use.
func (p *IDs) Limit() int { return int(p.limit) }
