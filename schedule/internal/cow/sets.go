package cow

import "slices"

// A Set of ids is a bitset that stores only its non-zero words: one word for a
// hostname's node, and twice a plain bitset at worst.
type Set struct {
	words List[Word]
}

// A Word holds the membership of ids Index*64 and up.
type Word struct {
	Index int32
	Bits  uint64
}

// Words returns the non-zero words in order, for reading.
func (s Set) Words() []Word { return s.words.items }

// Empty reports whether s has no member.
func (s Set) Empty() bool { return len(s.words.items) == 0 }

func (s *Set) search(id int32) (int, bool) {
	return slices.BinarySearchFunc(s.words.items, id>>6, func(w Word, index int32) int { return int(w.Index - index) })
}

// Put makes id a member, or not, and reports whether that is a change.
func (s *Set) Put(o Owner, id int32, member bool) (changed bool) {
	bit := uint64(1) << (id & 63)
	switch i, found := s.search(id); {
	case member == (found && s.words.items[i].Bits&bit != 0):
		return false
	case !found:
		s.words.Insert(o, i, Word{id >> 6, bit})
	case s.words.items[i].Bits == bit:
		s.words.Delete(o, i)
	default:
		(*s.words.Edit(o))[i].Bits ^= bit
	}
	return true
}

const runSize = 128

// Counts is a sparse multiset of ids, kept in sorted runs so that a write moves or copies one run at most.
type Counts struct {
	runs List[List[Count]]
}

// A Count says that ID is in a multiset N times.
type Count struct {
	ID, N int32
}

// Empty reports whether every count is zero.
func (c Counts) Empty() bool { return len(c.runs.items) == 0 }

// AppendTo appends the non-zero counts to list, by id.
func (c Counts) AppendTo(list []Count) []Count {
	for _, run := range c.runs.items {
		list = append(list, run.items...)
	}
	return list
}

// Add changes the count of id by delta, which must not be zero.
func (c *Counts) Add(o Owner, id, delta int32) {
	if c.Empty() {
		c.runs.Insert(o, 0, List[Count]{o, []Count{{id, delta}}})
		return
	}
	runs := *c.runs.Edit(o)
	// The first run that reaches id, or else the last.
	r, _ := slices.BinarySearchFunc(runs[:len(runs)-1], id, func(run List[Count], id int32) int {
		return int(run.items[len(run.items)-1].ID - id)
	})
	run := &runs[r]
	switch i, found := slices.BinarySearchFunc(run.items, id, func(c Count, id int32) int { return int(c.ID - id) }); {
	case !found:
		run.Insert(o, i, Count{id, delta})
		if len(run.items) > runSize {
			upper := slices.Clone(run.items[runSize/2:])
			run.items = run.items[:runSize/2]
			c.runs.Insert(o, r+1, List[Count]{o, upper})
		}
	case run.items[i].N+delta != 0:
		(*run.Edit(o))[i].N += delta
	case len(run.items) > 1:
		run.Delete(o, i)
	default:
		c.runs.Delete(o, r)
	}
}
