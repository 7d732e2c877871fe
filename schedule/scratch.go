package schedule

import (
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// scratch is the memory that a cycle hands on to the next, so that a decision allocates little.
type scratch struct {
	steps     []step
	trial     trial
	counts    []cow.Count
	words     slab[uint64]
	ints      slab[int64]
	ids       slab[int32]
	sets      slab[index.Bits]
	pages     slab[numberPage]
	pageLists slab[*numberPage]
	sheets    slab[sheet]
}

func (s scratch) emptied() scratch {
	// These would keep a cluster alive.
	clear(s.steps)
	clear(s.sheets.buffer[:s.sheets.used])
	s.steps, s.trial = s.steps[:0], s.trial.emptied()
	s.words.used, s.ints.used, s.ids.used, s.sets.used, s.pages.used, s.pageLists.used, s.sheets.used = 0, 0, 0, 0, 0, 0, 0
	return s
}

// A slab hands out slices, all of which are given back together.
type slab[T any] struct {
	buffer []T
	used   int
}

// reserve returns an empty slice with room for n items.
func (s *slab[T]) reserve(n int) []T {
	if s.used+n > len(s.buffer) {
		// Slices of the old buffer stay valid; the next cycle fits in the new one.
		s.buffer = make([]T, 2*(s.used+n))
	}
	s.used += n
	return s.buffer[s.used-n : s.used-n : s.used]
}

// take returns n zeros.
func (s *slab[T]) take(n int) []T {
	piece := s.reserve(n)[:n]
	clear(piece)
	return piece
}

// A numberPage has a number for each id of one page.
type numberPage = [cow.PageSize]int64

// numbers has a number for each id, 0 at first. Only the pages that are written to take
// memory, so that counting a few pods in a large cluster does not have to clear a number for every node.
type numbers struct {
	pages  []*numberPage
	memory *slab[numberPage]
}

// newNumbers has room for the ids below limit.
func (s *scratch) newNumbers(limit int) numbers {
	return numbers{s.pageLists.take((limit + cow.PageSize - 1) / cow.PageSize), &s.pages}
}

func (n numbers) at(id int32) int64 {
	if page := n.pages[id>>6]; page != nil {
		return page[id&lastLane]
	}
	return 0
}

func (n numbers) edit(id int32) *int64 { return &n.editPage(int(id >> 6))[id&lastLane] }

func (n numbers) editPage(page int) *numberPage {
	if n.pages[page] == nil {
		n.pages[page] = &n.memory.take(1)[0]
	}
	return n.pages[page]
}
