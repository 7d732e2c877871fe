package index

import "github.com/podfit/podfit/schedule/internal/cow"

// A Stamp names one state of something that forks. No other state of it, in any cluster, has the same.
type Stamp struct {
	writer cow.Owner
	writes uint64
}

// Next returns the stamp after a write.
func (s Stamp) Next(o cow.Owner) Stamp { return Stamp{o, s.writes + 1} }

// A History has a stamp for each page of nodes, which tells what was worked out about it whether it still holds.
type History struct {
	stamps cow.Column[Stamp]
}

// Touch notes that a node has changed.
func (h *History) Touch(o cow.Owner, node int32) {
	stamp := h.stamps.Edit(o, node>>6)
	*stamp = stamp.Next(o)
}

// Stamp returns that of a page.
func (h *History) Stamp(page int) Stamp { return h.stamps.At(int32(page)) }
