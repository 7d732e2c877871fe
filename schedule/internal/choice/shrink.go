package choice

import (
	"iter"
	"slices"
)

// Simpler lists records that differ from r by one simplification, the boldest first:
// elements and optional parts go, outermost first, and then numbers fall.
func (r *Record) Simpler() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, edit := range []func(*Record) []*Record{cuts, reductions} {
			for depth := range r.height() {
				if !r.editAt(depth, edit, yield) {
					return
				}
			}
		}
	}
}

// Less reports whether r is strictly simpler than other. Shrinking accepts only
// such steps, and so ends.
func (r *Record) Less(other *Record) bool {
	a, b := r.weight(), other.weight()
	return slices.Compare(a[:], b[:]) < 0
}

// weight counts the parts that could be cut, and sums the numbers.
func (r *Record) weight() (w [2]int) {
	switch r.kind {
	case number:
		w[1] = r.value
	case optional:
		w[0] = r.value
	case element:
		w[0] = 1
	}
	for _, in := range r.inner {
		inner := in.weight()
		w[0], w[1] = w[0]+inner[0], w[1]+inner[1]
	}
	return w
}

func (r *Record) height() int {
	h := 0
	for _, in := range r.inner {
		h = max(h, in.height())
	}
	return h + 1
}

// editAt yields a copy of r for each edit of each record that lies depth levels down.
func (r *Record) editAt(depth int, edit func(*Record) []*Record, yield func(*Record) bool) bool {
	if depth == 0 {
		for _, edited := range edit(r) {
			if !yield(edited) {
				return false
			}
		}
		return true
	}
	for i, in := range r.inner {
		more := in.editAt(depth-1, edit, func(edited *Record) bool {
			inner := slices.Clone(r.inner)
			inner[i] = edited
			return yield(&Record{r.kind, r.value, inner})
		})
		if !more {
			return false
		}
	}
	return true
}

func cuts(r *Record) (edits []*Record) {
	if r.kind == optional && r.value == 1 {
		return []*Record{{kind: optional}}
	}
	if r.kind != list {
		return nil
	}
	for size := len(r.inner) - r.value; size > 0; size /= 2 {
		for from := 0; from+size <= len(r.inner); from += size {
			edits = append(edits, &Record{list, r.value, slices.Concat(r.inner[:from], r.inner[from+size:])})
		}
	}
	return edits
}

func reductions(r *Record) (edits []*Record) {
	if r.kind != number {
		return nil
	}
	for step := r.value; step > 0; step /= 2 {
		edits = append(edits, &Record{kind: number, value: r.value - step})
	}
	return edits
}
