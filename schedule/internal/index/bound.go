package index

import "github.com/podfit/podfit/schedule/internal/cow"

// percents has a number from 0 to 100 for each node of a page, a byte for each. No byte uses its
// top bit, so a word's eight numbers can be added or subtracted at once without a carry between them.
type percents [cow.PageSize / 8]uint64

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
	gather   = 0x0102040810204080 // as a factor, it moves each byte's lowest bit into the top byte
)

func (p *percents) set(lane int32, percent int64) {
	word, shift := &p[lane/8], lane%8*8
	*word = *word&^(0xff<<shift) | uint64(percent)<<shift
}

// less subtracts byte from byte, and stops at 0.
func less(word, taken uint64) uint64 {
	rest := (word | topBits) - taken
	kept := rest & topBits // a byte that had to borrow has lost its top bit
	return rest & (kept - kept>>7)
}

// taken returns, in each byte of a word, the Percent that a request takes of the largest node, or for used of the smallest.
//
// Let a node have f percent free, and the request take r. What is left is ⌊f - r⌋, at most ⌊f⌋ - ⌊r⌋, and r is
// least on the largest node. What is in use is 100 - ⌈f - r⌉, at most 100 - (⌊f⌋ - ⌊r⌋), and r is most on the smallest.
func (p *ResourcePage) taken(request int64, used bool) uint64 {
	size := p.largest
	if used {
		size = p.smallest
	}
	return uint64(min(request, size)*100/max(size, 1)) * eachByte
}

// MeanMayReach rules out nodes of a page, eight at a time. Think of the Percent of ScoredFree that a request leaves
// of each resource, or else the Percent that is then in use. The word that it returns has every node on which
// the mean of the two is at least floor, which is from 0 to 100, and every node that is not Ordinary. It may have more.
func MeanMayReach(a, b *ResourcePage, requestA, requestB int64, used bool, floor int64) (nodes uint64) {
	takenA, takenB, floors := a.taken(requestA, used), b.taken(requestB, used), uint64(floor)*eachByte
	for i := range a.vacant {
		sum := less(a.vacant[i], takenA) + less(b.vacant[i], takenB)
		if used {
			sum = 200*eachByte - sum
		}
		reached := ((sum>>1 | topBits) - floors) & topBits
		nodes = nodes>>8 | (reached>>7*gather)&(0xff<<56)
	}
	return nodes | ^(a.Ordinary & b.Ordinary)
}
