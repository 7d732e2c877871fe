package cow_test

import (
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/podfit/podfit/schedule/internal/cow"
)

// A holder keeps one multiset of ids in every kind of container, and in a plain map.
type holder struct {
	owner  cow.Owner
	plain  map[int32]int32
	trie   cow.Map[int32, int32]
	column cow.Column[int32]
	rows   cow.Rows[int32]
	set    cow.Set
	counts cow.Counts
}

func (h *holder) fork() *holder {
	twin := *h
	twin.plain, twin.owner, h.owner = maps.Clone(h.plain), cow.NewOwner(), cow.NewOwner()
	return &twin
}

func (h *holder) put(t *testing.T, id, n int32) {
	before := h.plain[id]
	if n != before {
		h.counts.Add(h.owner, id, n-before)
	}
	*h.column.Edit(h.owner, id), *h.rows.Edit(h.owner, id) = n, n
	if changed := h.set.Put(h.owner, id, n > 0); changed != (n > 0 != (before > 0)) {
		t.Fatalf("Put reported %v for a count that went from %d to %d", changed, before, n)
	}
	if n == 0 {
		delete(h.plain, id)
		h.trie.Delete(h.owner, id)
		return
	}
	h.plain[id] = n
	h.trie.Set(h.owner, id, n)
}

func (h *holder) check(t *testing.T, limit int32) {
	var ids, members []int32
	var counts []cow.Count
	for id := range limit {
		n, held := h.plain[id]
		if got, ok := h.trie.Get(id); got != n || ok != held || h.trie.At(id) != n || h.column.At(id) != n || h.rows.At(id) != n {
			t.Fatalf("id %d: the map has %d, the column %d and the rows %d, want %d", id, got, h.column.At(id), h.rows.At(id), n)
		}
		if held {
			ids, counts = append(ids, id), append(counts, cow.Count{ID: id, N: n})
		}
	}
	for _, word := range h.set.Words() {
		for rest := word.Bits; rest != 0; rest &= rest - 1 {
			members = append(members, word.Index*cow.PageSize+int32(bits.TrailingZeros64(rest)))
		}
	}
	switch empty := len(ids) == 0; {
	case !maps.Equal(maps.Collect(h.trie.All()), h.plain) || h.trie.Len() != len(ids):
		t.Fatal("the map lists other entries than it was given")
	case !slices.Equal(members, ids) || h.set.Empty() != empty:
		t.Fatalf("the set has %v, want %v", members, ids)
	case !slices.Equal(h.counts.AppendTo(nil), counts) || h.counts.Empty() != empty:
		t.Fatalf("the counts are %v, want %v", h.counts.AppendTo(nil), counts)
	}
}

func TestContainersAndTheirForksEqualPlainMaps(t *testing.T) {
	for _, limit := range []int32{10, 200, 2000} {
		random := rand.New(rand.NewPCG(uint64(limit), 0))
		family := []*holder{{owner: cow.NewOwner(), plain: map[int32]int32{}}}
		for range 40 {
			h := family[random.IntN(len(family))]
			if random.IntN(4) == 0 {
				family = append(family, h.fork())
			}
			for range random.Int32N(limit) {
				h.put(t, random.Int32N(limit), random.Int32N(3))
			}
			family[random.IntN(len(family))].check(t, limit)
		}
		for _, h := range family {
			h.check(t, limit)
			for id := range limit {
				h.put(t, id, 0)
			}
			h.check(t, limit)
		}
	}
}

func TestIDsAreReusedAndForkByValue(t *testing.T) {
	var pool cow.IDs
	first, second := pool.Take(), pool.Take()
	pool.Release(first)
	fork := pool
	got := []int32{first, second, pool.Take(), pool.Take(), fork.Take()}
	if want := []int32{0, 1, 0, 2, 0}; !slices.Equal(got, want) || pool.Limit() != 3 || fork.Limit() != 2 {
		t.Errorf("took %v with limits %d and %d, want %v with 3 and 2", got, pool.Limit(), fork.Limit(), want)
	}
}
