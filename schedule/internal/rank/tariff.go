package rank

// A tariff has the weighted ratings for the whole percentages in a state.
type tariff struct {
	formulas
	mean [256]int64 // by the sum of the first two
	// balance is by the last, with its guard bit. If the change is what counts it has a row for each balance before.
	balance [256]*[256]int64
}

func newTariff(f formulas) *tariff {
	t := &tariff{formulas: f}
	for sum := range int64(2*maxScore + 1) {
		if t.mean[sum] = f.meanWeight * (sum >> 1); f.used {
			t.mean[sum] = f.meanWeight * ((2*(maxScore-1) - sum) >> 1)
		}
	}
	for before := range maxScore + 1 {
		if t.balance[before] = t.balance[0]; before > 0 && !f.change {
			continue
		}
		t.balance[before] = new([256]int64)
		for skew := int64(-64); skew < 64; skew++ {
			even := maxScore - 1 - (skew ^ skew>>63)
			if f.change {
				even = balanceChange(even - int64(before))
			}
			t.balance[before][192+skew] = f.balanceWeight * even
		}
	}
	return t
}

// of returns the rating of a node that had this balance, once a request has left it in this state.
func (t *tariff) of(before uint8, left state) int64 {
	return t.mean[uint8(left>>point+left>>(fieldBits+point))] + t.balance[before][uint8(left>>(2*fieldBits+point))]
}

// isSure reports whether a state that a request has left has nothing negative, and nothing near a whole percentage.
func (s state) isSure() bool {
	return (s&(fractions|guards)+fractions)&(carries|guards) == carries|guards
}

// sift returns the nodes of the classes, down to those with least free, that rate at least floor,
// and those that rate more or that it cannot be sure of. It also returns the classes that it has not come to.
//
//go:noinline
func (t *tariff) sift(classes []class, request state, floor int64, least int32) (reaching, others uint64, _ []class) {
	for i := range classes {
		c := &classes[i]
		if c.free < least {
			return reaching, others, classes[i:]
		}
		left := c.state - request
		if !left.isSure() {
			others |= c.nodes
			continue
		}
		lead := t.of(c.balance, left) - floor
		reaching |= c.nodes &^ uint64(lead>>63)
		others |= c.nodes & uint64(-lead>>63)
	}
	return reaching, others, nil
}

// siftEven returns the nodes of the classes, down to those with least free, that a request may leave in perfect balance.
//
//go:noinline
func siftEven(classes []class, request state, least int32) (nodes uint64) {
	const skew = 2 * fieldBits
	for i := 0; i < len(classes) && classes[i].free >= least; i++ {
		if uint32((classes[i].state-request)>>skew)-192*percent < 2*margin {
			nodes |= classes[i].nodes
		}
	}
	return nodes
}
