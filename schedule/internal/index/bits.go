// Package index holds the lookup structures behind a Cluster. They know nodes only
// as dense ids, are built from the containers of package cow and so fork by
// assignment, and release whatever they intern once nothing uses it.
package index

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/podfit/podfit/schedule/internal/cow"
)

// Bits is a mutable set of node ids, one word a page. The sets of one operation have the same length.
type Bits []uint64

// Has reports whether id is a member.
func (b Bits) Has(id int32) bool { return b[id>>6]&(1<<(id&63)) != 0 }

// Add makes id a member.
func (b Bits) Add(id int32) { b[id>>6] |= 1 << (id & 63) }

// Remove takes id out.
func (b Bits) Remove(id int32) { b[id>>6] &^= 1 << (id & 63) }

// Len counts the members.
func (b Bits) Len() int {
	n := 0
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// And keeps what is also in other.
func (b Bits) And(other Bits) {
	for i := range b {
		b[i] &= other[i]
	}
}

// AndNot drops what is in other.
func (b Bits) AndNot(other Bits) {
	for i := range b {
		b[i] &^= other[i]
	}
}

// Or adds what is in other.
func (b Bits) Or(other Bits) {
	for i := range b {
		b[i] |= other[i]
	}
}

// Move takes out the members that are in other, makes them those of into, and reports whether there were any.
func (b Bits) Move(other, into Bits) bool {
	var moved uint64
	other, into = other[:len(b)], into[:len(b)]
	for i, word := range b {
		common := word & other[i]
		b[i], into[i], moved = word^common, common, moved|common
	}
	return moved != 0
}

// AddSet adds the members of s.
func (b Bits) AddSet(s cow.Set) {
	for _, w := range s.Words() {
		b[w.Index] |= w.Bits
	}
}

// RemoveSet drops the members of s, and returns how many that were.
func (b Bits) RemoveSet(s cow.Set) int {
	n := 0
	for _, w := range s.Words() {
		n += bits.OnesCount64(b[w.Index] & w.Bits)
		b[w.Index] &^= w.Bits
	}
	return n
}

// KeepSet keeps only the members of s.
func (b Bits) KeepSet(s cow.Set) {
	next := int32(0)
	for _, w := range s.Words() {
		clear(b[next:w.Index])
		b[w.Index] &= w.Bits
		next = w.Index + 1
	}
	clear(b[next:])
}

// Meets reports whether b and s share a member.
func (b Bits) Meets(s cow.Set) bool {
	for _, w := range s.Words() {
		if b[w.Index]&w.Bits != 0 {
			return true
		}
	}
	return false
}

// Sides reports whether b has members inside other, and outside it.
func (b Bits) Sides(other Bits) (inside, outside bool) {
	var in, out uint64
	for i, word := range b {
		in, out = in|word&other[i], out|word&^other[i]
	}
	return in != 0, out != 0
}

// First returns the lowest member, or -1.
func (b Bits) First() int32 {
	for id := range b.All() {
		return id
	}
	return -1
}

// setBits lists the positions of each byte's set bits, a byte for each.
var setBits = func() (table [256]uint64) {
	for b := range table {
		for position := 7; position >= 0; position-- {
			if b&(1<<position) != 0 {
				table[b] = table[b]<<8 | uint64(position)
			}
		}
	}
	return table
}()

// Lanes returns the positions of a word's set bits, in order, in the buffer.
// It goes a byte at a time, which is several times faster than a bit at a time.
func Lanes(buffer *[cow.PageSize]uint8, word uint64) []uint8 {
	n := 0
	for offsets := uint64(0); word != 0; word, offsets = word>>8, offsets+0x0808080808080808 {
		binary.LittleEndian.PutUint64(buffer[n:], setBits[uint8(word)]+offsets)
		n += bits.OnesCount8(uint8(word))
	}
	return buffer[:n]
}

// All yields the members in order. The one just yielded may be removed.
func (b Bits) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(int32(i<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Common yields, in order, the members that b shares with s.
func (b Bits) Common(s cow.Set) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, w := range s.Words() {
			for word := w.Bits & b[w.Index]; word != 0; word &= word - 1 {
				if !yield(w.Index<<6 + int32(bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
