package schedule

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
)

// NodeResourcesBalancedAllocation is the scorer that prefers nodes whose resources would be evenly used:
//
//	100 x (1 - the standard deviation of requested / allocatable, over the resources)
//
// From Kubernetes 1.36 it scores how much the pod improves that balance:
//
//	50 + (50 + the balance with the pod - the balance without) / 2
type NodeResourcesBalancedAllocation struct {
	// Resources are those to balance: cpu and memory if empty.
	Resources []corev1.ResourceName
}

// Name returns "NodeResourcesBalancedAllocation".
func (NodeResourcesBalancedAllocation) Name() string { return "NodeResourcesBalancedAllocation" }

// Prepare implements [Scorer].
func (s NodeResourcesBalancedAllocation) Prepare(c *Cluster, pod *corev1.Pod, feasible NodeSet) (Ranking, error) {
	return pluginScorer{s}.Prepare(c, pod, feasible)
}

var defaultBalanced = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

func (s NodeResourcesBalancedAllocation) score(cy *cycle, _ index.Bits) (Ranking, error) {
	names := s.Resources
	if len(names) == 0 {
		names = defaultBalanced
	}
	resources := make([]scoredResource, 0, len(names))
	for _, name := range names {
		if request := cy.demand.Of(name); isScored(name, request) {
			resources = append(resources, scoredResource{column: cy.store.Nodes.Resource(name), request: request})
		}
	}
	if cy.store.Rules.BalanceSkipsRequestless && !slices.ContainsFunc(resources, func(r scoredResource) bool { return r.request > 0 }) {
		return nil, nil
	}
	formula := rank.Balance
	if cy.store.Rules.BalanceScoresChange {
		formula = rank.BalanceChange
	}
	return cy.newResourceRanking(func(node int32) int64 {
		const half = MaxScore / 2
		with := balance(node, resources, 1)
		if formula == rank.Balance {
			return with
		}
		return half + (half+with-balance(node, resources, 0))/2
	}, formula, resources), nil
}

// balance rates a node, over the resources that it offers, with so many of the incoming pod on it.
func balance(node int32, resources []scoredResource, pods int64) int64 {
	shares := make([]float64, 0, 8)
	for _, r := range resources {
		if allocatable, requested := r.column.Of(node); allocatable > 0 {
			shares = append(shares, min(float64(kube.Plus(requested, pods*r.request))/float64(allocatable), 1))
		}
	}
	return int64((1 - deviation(shares)) * MaxScore)
}

// deviation is the standard deviation, in upstream's order of operations.
func deviation(shares []float64) float64 {
	switch len(shares) {
	case 0, 1:
		return 0
	case 2:
		return math.Abs((shares[0] - shares[1]) / 2)
	}
	var sum, squares float64
	for _, s := range shares {
		sum += s
	}
	mean := sum / float64(len(shares))
	for _, s := range shares {
		squares += float64((s - mean) * (s - mean)) // the conversion forbids a fused multiply-add
	}
	return math.Sqrt(squares / float64(len(shares)))
}
