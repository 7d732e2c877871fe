package schedule

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A cycle is one pod, compiled, being tried against one cluster.
type cycle struct {
	// cluster is what the rules are given. It leads back here, so that the built-in ones compile the pod once.
	cluster *Cluster
	store   *store.Store
	pod     *corev1.Pod
	profile *Profile
	seed    int

	traits    index.Traits
	priority  int32
	demand    store.Footprint
	nodeRules affinity.NodeRules
	podRules  affinity.PodRules
	spread    affinity.SpreadRules
	// namespaceCaveats say where podRules are in doubt.
	namespaceCaveats []string

	// What several rules need, worked out on first use.
	selected, tolerated index.Bits
	heldTerms           []*store.Term
	owners              affinity.Selector
	waiting             waitingClaims
	knowsHeldTerms      bool
	knowsOwners         bool

	filters []*filter
	// allocate is that of the first filter which has one, and allocator is its predicate.
	allocator Predicate
	allocate  func(Node) []*resourcev1.ResourceClaim
	caveats   []string
	retryOn   Change
	// err is the first error of a rule. The cycle runs on, and its answer is dropped.
	err error
	// lent counts the built-in filters and rankings that others hold. While any does, the cycle is not reused.
	lent int

	// These keep their memory for the next cycle.
	index.Scratch
	trial     trial
	counts    []cow.Count
	scores    scores
	classes   rank.Classes
	shortfall index.Shortfall
}

var cycles = sync.Pool{New: func() any { return new(cycle) }}

// cycleOf returns the cycle that is asking a rule about this pod, or else a new one, outside the pool.
func cycleOf(c *Cluster, pod *corev1.Pod) (*cycle, error) {
	if c != nil {
		if cy, ok := c.cycle.(*cycle); ok && cy.pod == pod {
			return cy, nil
		}
	}
	cy := &cycle{}
	return cy, cy.start(c, pod)
}

func (cy *cycle) start(cluster *Cluster, pod *corev1.Pod) error {
	if cluster == nil {
		return errNilCluster
	}
	c := stored(cluster)
	if pod == nil {
		return errors.New("the pod is nil")
	}
	cy.cluster, cy.store, cy.pod, cy.trial.cy = &Cluster{c, cy}, c, pod, cy
	cy.Reset(c.Nodes.Pages())
	cy.traits, cy.priority, cy.demand = store.TraitsOf(pod), priority.Of(pod), store.Measure(pod, c.Rules.Accounting)
	var nodeErr, podErr, spreadErr error
	cy.nodeRules, nodeErr = affinity.ForNodes(pod)
	cy.podRules, podErr = affinity.ForPods(pod)
	cy.spread, spreadErr = affinity.ForSpread(pod)
	if err := errors.Join(cy.demand.Check(pod), nodeErr, podErr, spreadErr); err != nil {
		return kube.ErrorIn(pod, invalidRules{err})
	}
	cy.resolveNamespaceSelectors()
	return nil
}

func (cy *cycle) recycle() {
	if cy.cluster != nil {
		cy.cluster.cycle = nil
	}
	if cy.lent == 0 {
		clear(cy.filters) // or they would keep the cluster alive
		*cy = cycle{Scratch: cy.Scratch, filters: cy.filters[:0], trial: cy.trial.emptied(), counts: cy.counts, classes: cy.classes, shortfall: cy.shortfall}
		cycles.Put(cy)
	}
}

func (cy *cycle) fail(rule string, err error) {
	if cy.err == nil {
		cy.err = fmt.Errorf("%s: %w", rule, err)
	}
}

func (cy *cycle) caveat(texts ...string) { cy.caveats = addCaveats(cy.caveats, texts...) }

func addCaveats(caveats []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(caveats, text) {
			caveats = append(caveats, text)
		}
	}
	return caveats
}

func (cy *cycle) allNodes() index.Bits { return cy.SetOf(cy.store.Nodes.Present) }

// keepMatching narrows nodes to those that the rules match, and returns them.
func (cy *cycle) keepMatching(nodes index.Bits, rules affinity.NodeRules) index.Bits {
	cy.store.Nodes.KeepMatching(&cy.Scratch, nodes, rules)
	return nodes
}

func (cy *cycle) newDomainCounts(key string) index.DomainCounts {
	return cy.store.Nodes.Labels.NewCounts(&cy.Scratch, key)
}

// countPods returns how many pods the query selects on each node, in a buffer that the next call overwrites.
func (cy *cycle) countPods(q index.Query) []cow.Count {
	cy.counts = cy.store.CountPods(cy.counts[:0], q)
	return cy.counts
}

// listed returns counts as a list, in the buffer of countPods.
func (cy *cycle) listed(counts cow.Counts) []cow.Count {
	cy.counts = counts.AppendTo(cy.counts[:0])
	return cy.counts
}

func (cy *cycle) node(id int32) nodeView { return nodeView{store: cy.store, id: id} }
