package schedule

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A Node is a read-only view of one node and its pods, valid until the cluster
// changes. One that is passed to a rule is valid for that call, and during
// preemption shows the node as it would be. The zero Node has no name, no object and no pods.
type Node struct {
	// place is a *store.Store or a *trial. It is unnamed, and the methods are not inlined, as in [Cluster].
	place any
	id    int32
}

// Name returns the node's name.
//
//go:noinline
func (n Node) Name() string {
	if n.place == nil {
		return ""
	}
	return viewOf(n).Name()
}

// Object returns the API object, which must not be changed.
//
//go:noinline
func (n Node) Object() *corev1.Node { return viewOf(n).Object() }

// Pods returns the pods on the node, those most deserving to stay first.
//
//go:noinline
func (n Node) Pods() []*corev1.Pod { return podsOf(viewOf(n).residents()) }

// Allocatable returns how much of a resource the node offers: cpu in millicores, anything else in whole units.
//
//go:noinline
func (n Node) Allocatable(name corev1.ResourceName) int64 {
	allocatable, _ := viewOf(n).amounts(name)
	return allocatable
}

// Requested returns how much of a resource the node's pods request, in the units of [Node.Allocatable].
// For "pods" that is their number.
//
//go:noinline
func (n Node) Requested(name corev1.ResourceName) int64 {
	_, requested := viewOf(n).amounts(name)
	return requested
}

// A nodeView is the inside of a [Node].
type nodeView struct {
	store *store.Store
	id    int32
	trial *trial // nil for the node as it is
}

func viewOf(n Node) nodeView {
	if t, ok := n.place.(*trial); ok {
		return nodeView{t.cy.store, n.id, t}
	}
	if n.place == nil {
		return nodeView{store: empty()}
	}
	return nodeView{store: n.place.(*store.Store), id: n.id}
}

func (n nodeView) public() Node {
	if n.trial != nil {
		return Node{n.trial, n.id}
	}
	return Node{n.store, n.id}
}

func (n nodeView) Name() string { return n.store.Nodes.Names.At(n.id) }

func (n nodeView) Object() *corev1.Node { return n.store.Nodes.Objects.At(n.id) }

func (n nodeView) residents() []*store.Pod {
	if n.trial != nil {
		return n.trial.residents()
	}
	return n.store.Nodes.Residents(n.id)
}

func (n nodeView) amounts(name corev1.ResourceName) (allocatable, requested int64) {
	allocatable, requested = n.store.Nodes.Resource(name).Of(n.id)
	if n.trial != nil {
		requested += n.trial.change(name)
	}
	return allocatable, requested
}

// A NodeSet is a set of one cluster's nodes, valid until the cluster changes. Copies share their members.
type NodeSet struct {
	store any // as in [Cluster]
	bits  index.Bits
}

// Len returns the number of nodes.
func (s NodeSet) Len() int { return s.bits.Len() }

// Has reports whether the node is in the set.
func (s NodeSet) Has(n Node) bool { return s.bits.Has(n.id) }

// Remove takes the node out of the set. It may be called on the node that [NodeSet.All] has just yielded.
func (s NodeSet) Remove(n Node) { s.bits.Remove(n.id) }

// Keep narrows the set to the nodes that the rules match, through the label index and without visiting nodes.
//
//go:noinline
func (s NodeSet) Keep(rules affinity.NodeRules) {
	if c, ok := s.store.(*store.Store); ok {
		var mem index.Scratch
		mem.Reset(len(s.bits))
		c.Nodes.KeepMatching(&mem, s.bits, rules)
	}
}

// All yields the nodes in an order that depends on how the cluster was built.
func (s NodeSet) All() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for id := range s.bits.All() {
			if !yield(Node{s.store, id}) {
				return
			}
		}
	}
}

func podsOf(stored []*store.Pod) []*corev1.Pod {
	pods := slices.Grow([]*corev1.Pod(nil), len(stored))
	for _, p := range stored {
		pods = append(pods, p.Object)
	}
	return pods
}
