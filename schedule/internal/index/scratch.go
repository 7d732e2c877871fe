package index

import "github.com/podfit/podfit/schedule/internal/cow"

// Scratch is the memory that one decision hands on to the next, so that each allocates little.
type Scratch struct {
	width     int
	words     slab[uint64]
	ids       slab[int32]
	sets      slab[Bits]
	pages     slab[NumberPage]
	pageLists slab[*NumberPage]
}

// Reset takes back all that was handed out, and makes sets of so many pages from now on.
func (s *Scratch) Reset(pages int) {
	s.width = pages
	s.words.used, s.ids.used, s.sets.used, s.pages.used, s.pageLists.used = 0, 0, 0, 0, 0
}

// NoNodes returns an empty set.
func (s *Scratch) NoNodes() Bits { return s.words.take(s.width) }

// CopyOf returns a copy of a set.
func (s *Scratch) CopyOf(nodes Bits) Bits { return append(s.words.reserve(len(nodes)), nodes...) }

// SetOf returns a copy of a stored set.
func (s *Scratch) SetOf(nodes cow.Set) Bits {
	set := s.NoNodes()
	set.AddSet(nodes)
	return set
}

// Sets returns an empty list with room for n sets.
func (s *Scratch) Sets(n int) []Bits { return s.sets.reserve(n) }

// Mark returns a place to Rewind to.
func (s *Scratch) Mark() int { return s.words.used }

// Rewind takes back the sets that were handed out since the mark.
func (s *Scratch) Rewind(mark int) { s.words.used = mark }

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

// A NumberPage has a number for each id of one page.
type NumberPage = [cow.PageSize]int64

// Numbers has a number for each id, 0 at first. Only the pages that are written to take
// memory, so that counting a few pods in a large cluster does not have to clear a number for every node.
type Numbers struct {
	pages  []*NumberPage
	memory *slab[NumberPage]
}

// PerNode returns a zero for every node id.
func (s *Scratch) PerNode() Numbers { return Numbers{s.pageLists.take(s.width), &s.pages} }

// At returns the number for id.
func (n Numbers) At(id int32) int64 {
	if page := n.pages[id>>6]; page != nil {
		return page[id&63]
	}
	return 0
}

// Add changes the number for id.
func (n Numbers) Add(id int32, amount int64) { n.EditPage(int(id >> 6))[id&63] += amount }

// Page returns one page for reading, or nil if it was never written.
func (n Numbers) Page(page int) *NumberPage { return n.pages[page] }

// EditPage returns one page for writing.
func (n Numbers) EditPage(page int) *NumberPage {
	if n.pages[page] == nil {
		n.pages[page] = &n.memory.take(1)[0]
	}
	return n.pages[page]
}
