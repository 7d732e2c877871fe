package schedule

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
)

// NodeResourcesFit is the predicate that keeps a pod off nodes without room for its requests.
// Its fields are the plugin's arguments; all but the last two concern its [NodeResourcesFit.Scorer].
type NodeResourcesFit struct {
	// Strategy is LeastAllocated if empty.
	Strategy Strategy
	// Resources are those that are scored: cpu and memory, with weight 1 each, if empty.
	Resources []ResourceWeight
	// Shape is the curve of RequestedToCapacityRatio.
	Shape []ShapePoint
	// IgnoredResources names extended resources that are not checked, and IgnoredResourceGroups their domains.
	IgnoredResources, IgnoredResourceGroups []string
}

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

// Name returns "NodeResourcesFit".
func (NodeResourcesFit) Name() string { return "NodeResourcesFit" }

// Validate reports what is wrong with the arguments.
func (p NodeResourcesFit) Validate() error {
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
	return fmt.Errorf("strategy %q is not one of %s, %s and %s",
		p.Strategy, LeastAllocated, MostAllocated, RequestedToCapacityRatio)
}

// Prepare implements [Predicate].
func (p NodeResourcesFit) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	r := &resourceRule{cy: cy, trialNode: -1}
	r.needs = r.buffer[:0]
	need := func(name corev1.ResourceName, request int64) {
		if request > 0 && !p.ignores(name) {
			column, change := cy.store.Nodes.Resource(name), cy.trial.runningTotal(name)
			r.needs = append(r.needs, resourceNeed{name: name, request: request, column: column, change: change})
		}
	}
	need(corev1.ResourcePods, 1)
	if need(corev1.ResourceCPU, cy.demand.CPU); cy.demand.CPU > 0 {
		r.needs[1].memory = &cy.shortfall
	}
	need(corev1.ResourceMemory, cy.demand.Memory)
	for _, a := range cy.demand.Others {
		if cy.isBacked(a) && !p.ignores(a.Name) {
			r.backed = append(r.backed, resourceNeed{name: a.Name, request: a.Value})
		} else {
			need(a.Name, a.Value)
		}
	}
	if r.backed != nil {
		return cy.newFilter(p.Name(), ruleFunc(r.reasons), Abilities{RetryOn: PodRemoved | ObjectChanged}), nil
	}
	return cy.newFilter(p.Name(), r, Abilities{RetryOn: PodRemoved}), nil
}

func (p *NodeResourcesFit) ignores(name corev1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	listed := slices.Contains(p.IgnoredResources, string(name)) || slices.Contains(p.IgnoredResourceGroups, group)
	return listed && kube.IsExtended(name)
}

type resourceRule struct {
	cy     *cycle
	needs  []resourceNeed
	buffer [4]resourceNeed
	// backed are needed only of a node that offers them. On any other, devices stand in.
	backed []resourceNeed
	// trialNode is the node whose figures the needs hold: a trial asks about the same one many times.
	trialNode int32
}

type resourceNeed struct {
	name    corev1.ResourceName
	request int64
	column  *index.Resource
	// spare is what trialNode would have left, and change the trial's running total if it keeps one.
	spare  int64
	change *int64
	// crowded, unless nil, has nodes that are short for their nominees' sake.
	crowded index.Bits
	// memory is nil but for cpu.
	memory *index.Shortfall
}

// short returns those of some nodes of a page that lack the resource.
func (r *resourceRule) short(n *resourceNeed, page int, among uint64) (nodes uint64) {
	if n.crowded != nil {
		nodes = among & n.crowded[page]
	}
	if n.memory == nil || r.cy.store.Nodes.Count < 2*cow.PageSize {
		return nodes | among&n.column.Page(page).Short(n.request)
	}
	return nodes | n.memory.Short(n.column, &r.cy.store.Nodes.History, page, among, n.request)
}

// reasons has every resource that is short: upstream counts the node under each.
func (r *resourceRule) reasons(n nodeView) (reasons []Reason) {
	needs := append(slices.Clip(r.needs), r.backed...)
	for i := range needs {
		need := &needs[i]
		allocatable, requested := n.amounts(need.name)
		if free := allocatable - requested; need.request > free && (i < len(r.needs) || allocatable > 0) {
			reasons = append(reasons, Reason{
				Message:      need.message(),
				Unresolvable: r.sizeIsFinal(need) && need.request > allocatable,
				Cause:        Shortage{need.name, need.request, free, allocatable},
			})
		}
	}
	return reasons
}

func (n *resourceNeed) message() string {
	if n.name == corev1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(n.name)
}

// sizeIsFinal reports whether preemption skips a node that would be too small even if it were empty.
func (r *resourceRule) sizeIsFinal(need *resourceNeed) bool {
	return r.cy.store.Rules.OversizeUnresolvable && need.name != corev1.ResourcePods
}

func (r *resourceRule) passes(n nodeView) bool {
	if n.trial != &r.cy.trial {
		return len(r.reasons(n)) == 0
	}
	if r.trialNode != n.id {
		r.trialNode = n.id
		for i := range r.needs {
			r.needs[i].spare = r.needs[i].spareOn(n.id)
		}
	}
	for i := range r.needs {
		need := &r.needs[i]
		if need.change != nil && *need.change > need.spare ||
			need.change == nil && n.trial.change(need.name) > need.spare {
			return false
		}
	}
	return true
}

func (n *resourceNeed) spareOn(node int32) int64 {
	allocatable, requested := n.column.Of(node)
	return max(allocatable-n.request, -1) - requested // a deeper lack is no more curable, and could wrap round
}

// narrow counts a node under every resource that it is short of.
func (r *resourceRule) narrow(nodes index.Bits, why *diagnosis) {
	short, tooSmall := r.cy.NoNodes(), r.cy.NoNodes()
	for i := range r.needs {
		need, count := &r.needs[i], 0
		if need.crowded == nil && r.cy.store.Nodes.AllHave(need.column, need.request) {
			continue
		}
		for page, word := range nodes {
			if why == nil {
				word &^= short[page]
			}
			if word != 0 {
				word = r.short(need, page, word)
			}
			if short[page] |= word; word != 0 && why != nil {
				if count += bits.OnesCount64(word); r.sizeIsFinal(need) {
					tooSmall[page] |= need.column.Page(page).TooSmall(word, need.request)
				}
			}
		}
		if count > 0 {
			why.add(need.message(), count)
		}
	}
	if nodes.AndNot(short); why != nil {
		short.AndNot(tooSmall)
		why.curable.Or(short)
	}
}

// Scorer rates nodes by how full they would be with the pod. It takes the weighted mean, over the resources, of
//
//	LeastAllocated            100 x (allocatable - requested) / allocatable
//	MostAllocated             100 x requested / allocatable
//	RequestedToCapacityRatio  the Shape's score at 100 x requested / allocatable
func (p NodeResourcesFit) Scorer() Scorer { return pluginScorer{p} }

func (p NodeResourcesFit) score(cy *cycle, _ index.Bits) (Ranking, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	resources, strategy, formula := p.scoredResources(cy), p.Strategy, rank.LeastAllocated
	var shape *[101]int64
	switch strategy {
	case MostAllocated:
		formula = rank.MostAllocated
	case RequestedToCapacityRatio:
		formula, shape = 0, new(curve(p.Shape))
	}
	score := func(node int32) int64 { return allocationScore(node, resources, strategy, shape) }
	return cy.newResourceRanking(score, formula, resources), nil
}

// allocationScore is the formula of [NodeResourcesFit.Scorer]. shape is nil unless the strategy has one.
func allocationScore(node int32, resources []scoredResource, strategy Strategy, shape *[101]int64) int64 {
	var sum, weights int64
	for _, r := range resources {
		allocatable, requested := r.column.Scored(node)
		if allocatable <= 0 {
			continue // a resource that the node does not offer is left out, weight and all
		}
		requested = min(kube.Plus(requested, r.request), allocatable)
		var score int64
		switch strategy {
		case MostAllocated:
			score = percent(requested, allocatable)
		case RequestedToCapacityRatio:
			score = shape[percent(requested, allocatable)]
			if score == 0 {
				continue // and so is one that the curve scores 0
			}
		default:
			score = percent(allocatable-requested, allocatable)
		}
		sum, weights = sum+r.weight*score, weights+r.weight
	}
	if strategy == RequestedToCapacityRatio {
		sum += weights / 2 // this mean alone is rounded to the nearest
	}
	return sum / max(weights, 1)
}

// A scoredResource is one resource of a score, with the incoming pod's request.
type scoredResource struct {
	column          *index.Resource
	request, weight int64
}

// isScored reports whether a resource takes part in a score.
// One beyond the basic three does only if the pod asks for it.
func isScored(name corev1.ResourceName, request int64) bool {
	switch name {
	case corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return true
	}
	return request > 0 && name != corev1.ResourcePods
}

var defaultResourceWeights = []ResourceWeight{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}}

func (p *NodeResourcesFit) scoredResources(cy *cycle) []scoredResource {
	weights := p.Resources
	if len(weights) == 0 {
		weights = defaultResourceWeights
	}
	list := make([]scoredResource, 0, len(weights))
	for _, r := range weights {
		if request := cy.scoredRequest(r.Name); isScored(r.Name, request) {
			list = append(list, scoredResource{cy.store.Nodes.Resource(r.Name), request, max(r.Weight, 1)})
		}
	}
	return list
}

// scoredRequest returns what the pod asks for, as the score counts it.
// Without pod-level resources, its footprint has cpu and memory so.
func (cy *cycle) scoredRequest(name corev1.ResourceName) int64 {
	switch plain := cy.pod.Spec.Resources == nil && !cy.store.Rules.SidecarsScoredAsInit; {
	case plain && name == corev1.ResourceCPU:
		return cy.demand.ScoredCPU
	case plain && name == corev1.ResourceMemory:
		return cy.demand.ScoredMemory
	}
	return kube.ScoredIncoming(cy.pod, name, cy.store.Rules.Accounting)
}
