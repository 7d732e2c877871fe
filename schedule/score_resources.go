package schedule

import (
	"errors"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A Strategy is how [NodeResourcesFit] scores a node's use of one resource.
type Strategy string

const (
	// LeastAllocated prefers emptier nodes.
	LeastAllocated Strategy = "LeastAllocated"
	// MostAllocated prefers fuller nodes.
	MostAllocated Strategy = "MostAllocated"
	// RequestedToCapacityRatio follows a curve of [ShapePoint]s.
	RequestedToCapacityRatio Strategy = "RequestedToCapacityRatio"
)

// A ResourceWeight is how much a resource counts in a node's score: from 1 to 100, and 1 if zero.
type ResourceWeight struct {
	Name   corev1.ResourceName
	Weight int64
}

// A ShapePoint gives a Score from 0 to 10 at a Utilization from 0 to 100.
// A curve is straight between its points, which are in order of Utilization, and flat beyond them.
type ShapePoint struct {
	Utilization, Score int64
}

const maxShapeScore = 10

func checkShape(shape []ShapePoint) error {
	for i, p := range shape {
		switch {
		case p.Utilization < 0 || p.Utilization > 100 || p.Score < 0 || p.Score > maxShapeScore:
			return fmt.Errorf("point %d of Shape: Utilization must be from 0 to 100, and Score from 0 to %d", i, maxShapeScore)
		case i > 0 && p.Utilization <= shape[i-1].Utilization:
			return fmt.Errorf("point %d of Shape: Utilization must rise from point to point", i)
		}
	}
	return nil
}

// curve returns a shape's score, from 0 to MaxScore, at each utilization.
func curve(shape []ShapePoint) (scores [101]int64) {
	const scale = MaxScore / maxShapeScore
	next := 0
	for u := range int64(len(scores)) {
		if next < len(shape) && u > shape[next].Utilization {
			next++
		}
		if next == 0 || next == len(shape) {
			scores[u] = scale * shape[max(next-1, 0)].Score
			continue
		}
		a, b := shape[next-1], shape[next]
		scores[u] = scale*a.Score + scale*(b.Score-a.Score)*(u-a.Utilization)/(b.Utilization-a.Utilization)
	}
	return scores
}

// percent returns part x 100 / whole, rounded down, for 0 <= part <= whole and 0 < whole.
func percent(part, whole int64) int64 { return part * 100 / whole }

// Scorer rates nodes by how full they would be with the pod.
func (p NodeResourcesFit) Scorer() Scorer { return builtinScorer{p} }

func (p NodeResourcesFit) check() error {
	for _, r := range p.Resources {
		if r.Weight < 0 || r.Weight > 100 {
			return fmt.Errorf("resource %s has weight %d: it must be from 1 to 100", r.Name, r.Weight)
		}
	}
	switch p.Strategy {
	case "", LeastAllocated, MostAllocated:
		return nil
	case RequestedToCapacityRatio:
		if len(p.Shape) == 0 {
			return errors.New("RequestedToCapacityRatio needs a Shape")
		}
		return checkShape(p.Shape)
	}
	return fmt.Errorf("strategy %q is not one of %s, %s and %s", p.Strategy, LeastAllocated, MostAllocated, RequestedToCapacityRatio)
}

// A scoredResource is one resource of a score, with the incoming pod's request.
type scoredResource struct {
	column          *index.Resource
	request, weight int64
}

// isScored reports whether a resource takes part in a score. One beyond the basic three does only if the pod asks for it.
func isScored(name corev1.ResourceName, request int64) bool {
	switch name {
	case corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return true
	}
	return request > 0 && name != corev1.ResourcePods
}

var defaultResourceWeights = []ResourceWeight{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}}

// scoredRequest returns what the pod asks for, as the score counts it. Without pod-level resources, its footprint has cpu and memory so.
func (cy *cycle) scoredRequest(name corev1.ResourceName) int64 {
	switch plain := cy.pod.Spec.Resources == nil; {
	case plain && name == corev1.ResourceCPU:
		return cy.demand.ScoredCPU
	case plain && name == corev1.ResourceMemory:
		return cy.demand.ScoredMemory
	}
	return kube.ScoredIncoming(cy.pod, name, cy.store.Rules.Accounting)
}

func (p *NodeResourcesFit) scoredResources(cy *cycle, list []scoredResource) []scoredResource {
	weights := p.Resources
	if len(weights) == 0 {
		weights = defaultResourceWeights
	}
	for _, r := range weights {
		if request := cy.scoredRequest(r.Name); isScored(r.Name, request) {
			list = append(list, scoredResource{cy.store.Nodes.Resource(r.Name), request, max(r.Weight, 1)})
		}
	}
	return list
}

func (p NodeResourcesFit) score(cy *cycle, sh *sheet) (bool, error) {
	if err := p.check(); err != nil {
		return false, err
	}
	r := &fitRater{used: p.Strategy == MostAllocated || p.Strategy == RequestedToCapacityRatio}
	r.resources = p.scoredResources(cy, r.buffer[:0])
	if p.Strategy == RequestedToCapacityRatio {
		r.shape = new(curve(p.Shape))
	}
	r.isPair = len(r.resources) == 2 && r.resources[0].weight == r.resources[1].weight && r.shape == nil
	sh.addRater(r)
	return true, nil
}

// A fitRater rates nodes for one pod under one [Strategy].
type fitRater struct {
	resources []scoredResource
	buffer    [2]scoredResource
	// used says that the part in use is scored, not the part left free. shape is nil unless there is a curve.
	used  bool
	shape *[101]int64
	// isPair is the usual case, which has a loop of its own and a bound: the plain mean of two resources.
	isPair bool
}

func (f *fitRater) mayReach(page int, score int64) uint64 {
	if !f.isPair {
		return everyLane
	}
	a, b := &f.resources[0], &f.resources[1]
	return index.MeanMayReach(a.column.Page(page), b.column.Page(page), a.request, b.request, f.used, score)
}

func (f *fitRater) add(totals *index.NumberPage, weight int64, at pageNodes) {
	if f.isPair {
		if a, b, ordinary := at.pair(f.resources); ordinary {
			addPairFit(totals, weight, at.lanes, a, b, f.resources[0].request, f.resources[1].request, f.used)
			return
		}
	}
	f.addMean(totals, weight, at.page, at.lanes)
}

// pair returns the figures of two resources, and whether all the nodes have an ordinary amount of both.
func (at pageNodes) pair(resources []scoredResource) (a, b *index.ResourcePage, ordinary bool) {
	a, b = resources[0].column.Page(at.page), resources[1].column.Page(at.page)
	return a, b, at.among&^(a.Ordinary&b.Ordinary) == 0
}

// measured returns the part of a node's resource that a strategy scores: what the pod would leave free, or else in use.
func measured(figures *index.ResourcePage, lane uint8, request int64, used bool) int64 {
	free := max(figures.ScoredFree[lane&lastLane]-request, 0)
	if used {
		return figures.Allocatable[lane&lastLane] - free
	}
	return free
}

//go:noinline
func addPairFit(totals *index.NumberPage, weight int64, lanes []uint8, a, b *index.ResourcePage, requestA, requestB int64, used bool) {
	_, _, _ = totals[0], a.Ordinary, b.Ordinary // nil checks, once
	if used {
		for _, lane := range lanes {
			sum := a.Percent(lane, measured(a, lane, requestA, true)) + b.Percent(lane, measured(b, lane, requestB, true))
			totals[lane&lastLane] += weight * (sum >> 1)
		}
		return
	}
	for _, lane := range lanes {
		sum := a.Percent(lane, measured(a, lane, requestA, false)) + b.Percent(lane, measured(b, lane, requestB, false))
		totals[lane&lastLane] += weight * (sum >> 1)
	}
}

// addMean adds weight times each node's weighted mean over the resources.
func (f *fitRater) addMean(totals *index.NumberPage, weight int64, page int, lanes []uint8) {
	shaped := f.shape != nil
	var sums, weights index.NumberPage
	for _, r := range f.resources {
		figures := r.column.Page(page)
		for _, lane := range lanes {
			lane &= lastLane
			var score int64
			switch part := measured(figures, lane, r.request, f.used); {
			case figures.Ordinary&(1<<lane) != 0:
				score = figures.Percent(lane, part)
			case figures.Allocatable[lane] > 0:
				score = percent(part, figures.Allocatable[lane])
			default:
				continue // a resource that the node does not offer is left out, weight and all
			}
			if shaped {
				// So is one that the curve scores 0. The bound is against overflow on an absurdly large node.
				if score = f.shape[min(uint64(score), 100)]; score == 0 {
					continue
				}
			}
			sums[lane] += r.weight * score
			weights[lane] += r.weight
		}
	}
	for _, lane := range lanes {
		if lane &= lastLane; weights[lane] > 0 {
			// Small integers divide exactly enough in floating point, and faster.
			mean := float64(sums[lane]) / float64(weights[lane])
			if shaped {
				mean = math.Round(mean)
			}
			totals[lane] += weight * int64(mean)
		}
	}
}
