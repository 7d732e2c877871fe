package schedule

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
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

// Name returns "NodeResourcesFit".
func (NodeResourcesFit) Name() string { return "NodeResourcesFit" }

// Prepare implements [Predicate].
func (p NodeResourcesFit) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

func (p NodeResourcesFit) rule(cy *cycle) (rule, error) {
	r := &resourceRule{cy: cy, trialNode: -1}
	r.needs = r.buffer[:0]
	need := func(name corev1.ResourceName, value int64) {
		if value > 0 && !p.ignores(name) {
			r.needs = append(r.needs, resourceNeed{Amount: store.Amount{name, value}, column: cy.store.Nodes.Resource(name), change: cy.trial.runningTotal(name)})
		}
	}
	need(corev1.ResourcePods, 1)
	need(corev1.ResourceCPU, cy.demand.CPU)
	need(corev1.ResourceMemory, cy.demand.Memory)
	for _, a := range cy.demand.Others {
		need(a.Name, a.Value)
	}
	return r, nil
}

func (p *NodeResourcesFit) ignores(name corev1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	return (slices.Contains(p.IgnoredResources, string(name)) || slices.Contains(p.IgnoredResourceGroups, group)) && isExtended(name)
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

type resourceRule struct {
	onPods
	cy     *cycle
	needs  []resourceNeed
	buffer [4]resourceNeed
	// trialNode is the node whose figures the needs hold: a trial asks about the same one many times.
	trialNode int32
}

type resourceNeed struct {
	store.Amount
	column *index.Resource
	// spare is what trialNode would have left, and change the trial's running total if it keeps one.
	spare  int64
	change *int64
}

func (n *resourceNeed) spareOn(node int32) int64 {
	allocatable, requested := n.column.Of(node)
	return allocatable - requested - n.Value
}

func (n *resourceNeed) message() string {
	if n.Name == corev1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(n.Name)
}

// sizeIsFinal reports whether preemption skips a node that would be too small even if it were empty.
func (r *resourceRule) sizeIsFinal(need *resourceNeed) bool {
	return r.cy.store.Rules.OversizeUnresolvable && need.Name != corev1.ResourcePods
}

func (r *resourceRule) sift(nodes index.Bits, why *failures) {
	if why != nil {
		r.count(nodes, why)
	}
	for i := range r.needs {
		need := &r.needs[i]
		for page, word := range nodes {
			if word != 0 {
				nodes[page] &^= need.column.Page(page).Short(need.Value)
			}
		}
	}
}

// count tallies a node under every resource that it is short of.
func (r *resourceRule) count(nodes index.Bits, why *failures) {
	short, tooSmall := r.cy.NoNodes(), r.cy.NoNodes()
	for i := range r.needs {
		need, count := &r.needs[i], 0
		for page, word := range nodes {
			figures := need.column.Page(page)
			if word &= figures.Short(need.Value); word == 0 {
				continue
			}
			count += bits.OnesCount64(word)
			if short[page] |= word; r.sizeIsFinal(need) {
				tooSmall[page] |= word & figures.TooSmall(need.Value)
			}
		}
		why.add(need.message(), count)
	}
	short.AndNot(tooSmall)
	why.curable.Or(short)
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
		if need := &r.needs[i]; need.change != nil && *need.change > need.spare || need.change == nil && n.trial.change(need.Name) > need.spare {
			return false
		}
	}
	return true
}

func (r *resourceRule) reasons(n nodeView) (reasons []Reason) {
	for i := range r.needs {
		need := &r.needs[i]
		allocatable, requested := n.amounts(need.Name)
		if free := allocatable - requested; need.Value > free {
			final := r.sizeIsFinal(need) && need.Value > allocatable
			reasons = append(reasons, Reason{NodeResourcesFit{}.Name(), need.message(), final, Shortage{need.Name, need.Value, free, allocatable}})
		}
	}
	return reasons
}
