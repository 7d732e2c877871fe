package schedule

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
)

// NodeResourcesBalancedAllocation is the scorer that prefers nodes whose resources would be evenly used.
// From Kubernetes 1.36 it scores how much the pod improves that balance.
type NodeResourcesBalancedAllocation struct {
	// Resources are those to balance: cpu and memory if empty.
	Resources []corev1.ResourceName
}

// Name returns "NodeResourcesBalancedAllocation".
func (NodeResourcesBalancedAllocation) Name() string { return "NodeResourcesBalancedAllocation" }

// Prepare implements [Scorer].
func (s NodeResourcesBalancedAllocation) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	return builtinScorer{s}.Prepare(c, pod, feasible)
}

var defaultBalanced = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

func (s NodeResourcesBalancedAllocation) score(cy *cycle, sh *sheet) (bool, error) {
	names := s.Resources
	if len(names) == 0 {
		names = defaultBalanced
	}
	b := &balanceRater{}
	b.with = b.buffer[:0]
	for _, name := range names {
		if request := cy.demand.Of(name); isScored(name, request) {
			b.with = append(b.with, scoredResource{column: cy.store.Nodes.Resource(name), request: request})
		}
	}
	if !slices.ContainsFunc(b.with, func(r scoredResource) bool { return r.request > 0 }) {
		return false, nil
	}
	if cy.store.Rules.BalanceScoresChange {
		b.without = slices.Clone(b.with)
		for i := range b.without {
			b.without[i].request = 0
		}
	}
	sh.addRater(b)
	return true, nil
}

// A balanceRater rates the balance that nodes would have with one pod, or the change from without if that is not nil.
type balanceRater struct {
	with, without []scoredResource
	buffer        [2]scoredResource
}

func (*balanceRater) mayReach(int, int64) uint64 { return everyLane }

func (b *balanceRater) add(totals *index.NumberPage, weight int64, at pageNodes) {
	if b.without == nil {
		addBalance(totals, weight, at, b.with)
		return
	}
	var change index.NumberPage
	addBalance(&change, +1, at, b.with)
	addBalance(&change, -1, at, b.without)
	for _, lane := range at.lanes {
		const half = MaxScore / 2
		totals[lane&lastLane] += weight * (half + (half+change[lane&lastLane])/2)
	}
}

// addBalance adds weight times each node's balance.
func addBalance(totals *index.NumberPage, weight int64, at pageNodes, resources []scoredResource) {
	if len(resources) == 2 {
		// The usual case has a loop of its own: two resources, on nodes that offer both.
		if a, b, ordinary := at.pair(resources); ordinary {
			addPairBalance(totals, weight, at.lanes, a, b, resources[0].request, resources[1].request)
			return
		}
	}
	for _, lane := range at.lanes {
		totals[lane&lastLane] += weight * balance(deviation(at.page, lane, resources))
	}
}

//go:noinline
func addPairBalance(totals *index.NumberPage, weight int64, lanes []uint8, a, b *index.ResourcePage, requestA, requestB int64) {
	_, _, _ = totals[0], a.Ordinary, b.Ordinary // nil checks, once
	for _, lane := range lanes {
		totals[lane&lastLane] += weight * balance(halfGap(share(a, lane, requestA), share(b, lane, requestB)))
	}
}

// share is the fraction of a resource that would be in use, at most 1.
func share(figures *index.ResourcePage, lane uint8, request int64) float64 {
	if s := float64(figures.Requested[lane&lastLane]+request) / figures.Size[lane&lastLane]; s < 1 {
		return s
	}
	return 1
}

func halfGap(a, b float64) float64 { return math.Abs((a - b) / 2) }

func balance(deviation float64) int64 { return int64((1 - deviation) * MaxScore) }

// deviation is the standard deviation of a node's shares, over the resources that it offers.
func deviation(page int, lane uint8, resources []scoredResource) float64 {
	shares, sum := make([]float64, 0, 8), 0.0
	for _, r := range resources {
		if figures := r.column.Page(page); figures.Allocatable[lane&lastLane] > 0 {
			s := share(figures, lane, r.request)
			shares, sum = append(shares, s), sum+s
		}
	}
	switch len(shares) {
	case 0, 1:
		return 0
	case 2:
		return halfGap(shares[0], shares[1])
	}
	mean, squares := sum/float64(len(shares)), 0.0
	for _, s := range shares {
		squares += float64((s - mean) * (s - mean)) // the conversion forbids a fused multiply-add
	}
	return math.Sqrt(squares / float64(len(shares)))
}
