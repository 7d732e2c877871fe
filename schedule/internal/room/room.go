// Package room answers for many nodes at once what a trial answers for one, in the usual case where cpu, memory and
// pod slots are all that pods bear on. It lays a cluster's figures out flat, and keeps them from one decision to
// the next, whichever cluster that is about: a page is read again only if its stamp differs. Nothing here changes an answer.
package room

import (
	"sync"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// Amounts are so much of each resource.
type Amounts struct{ CPU, Memory, Slots int64 }

// An Ask is what an incoming pod needs.
type Ask struct {
	Amounts
	Priority int32
	// Self is the cluster's pod of the same name, whose nomination holds no room against it. It may be nil.
	Self *store.Pod
}

// A Table serves one decision at a time.
type Table struct {
	store     *store.Store
	nominees  []nomineePage
	residents []residentPage
	spare     residentPage
	allowed   []int32 // by a budget's slot

	// What the pages rest on besides their stamps.
	rules   *kube.Behaviour
	budgets index.Stamp
	guards  map[*index.Cohort]int32
	// draws is set once lots have been asked for.
	draws   bool
	drawing drawing
}

var tables = sync.Pool{New: func() any { return &Table{guards: map[*index.Cohort]int32{}} }}

// Of returns a table for a cluster, which must not change until [Table.Release].
func Of(c *store.Store) *Table {
	t := tables.Get().(*Table)
	if t.store = c; t.rules != c.Rules {
		t.rules = c.Rules
		clear(t.nominees)
		t.forgetResidents()
	}
	t.nominees, t.residents = resized(t.nominees, c.Nodes.Pages()), resized(t.residents, c.Nodes.Pages())
	return t
}

// Release hands the table on.
func (t *Table) Release() {
	t.store = nil
	tables.Put(t)
}

func resized[T any](pages []T, n int) []T {
	if n <= len(pages) {
		clear(pages[n:]) // or they would keep a larger cluster's pods alive
		return pages[:n]
	}
	return append(pages, make([]T, n-len(pages))...)
}
