package rank

import (
	"math"

	"github.com/podfit/podfit/schedule/internal/index"
)

// A question is what the two resource scorers are asked, in the usual case that [Classes] can answer.
type question struct {
	history        *index.History
	cpus, memories *index.Resource
	wording
}

// A wording is all that the ratings depend on besides the nodes.
type wording struct {
	// The pod's requests as the mean counts them, and as the balance does.
	scoredCPU, scoredMemory, cpu, memory float64
	formulas
}

type formulas struct {
	meanWeight, balanceWeight int64
	used, change              bool
}

// question returns false unless the raters that were put off go by cpu and memory alone, and are at most one of each sort.
func (t *Totals) question() (q question, ok bool) {
	var mean, balance *Pair
	for i := range t.putOff {
		r := &t.putOff[i]
		isMean := r.Pair.Formula == LeastAllocated || r.Pair.Formula == MostAllocated
		switch {
		case r.Pair.Formula == 0 || r.Pair.History == nil || r.Pair.History != t.putOff[0].Pair.History:
			return q, false
		case isMean && mean == nil:
			mean, q.meanWeight, q.used = &r.Pair, r.weight, r.Pair.Formula == MostAllocated
		case !isMean && balance == nil:
			balance, q.balanceWeight, q.change = &r.Pair, r.weight, r.Pair.Formula == BalanceChange
		default:
			return q, false
		}
	}
	if mean == nil {
		mean = balance
	} else if balance == nil {
		balance = mean
	}
	if mean == nil {
		return q, false
	}
	q.history, q.cpus, q.memories = mean.History, mean.A, mean.B
	q.scoredCPU, q.scoredMemory, q.cpu, q.memory = float64(mean.RequestA), float64(mean.RequestB), float64(balance.RequestA), float64(balance.RequestB)
	// Then no share passes 1 before a free amount has passed 0.
	return q, q.cpu <= q.scoredCPU && q.memory <= q.scoredMemory
}

// leastFree returns the sum of the two free percentages, in fixed point, below which no node's ratings add up to so much.
func (q *question) leastFree(needed int64) int32 {
	rest := needed - q.balanceWeight*maxScore
	if q.used || q.meanWeight == 0 || rest <= 0 {
		return math.MinInt32 / 2
	}
	if q.meanWeight > 1 {
		rest = (rest + q.meanWeight - 1) / q.meanWeight
	}
	return int32(min(rest, maxScore+1))*2*percent - 2*margin
}
