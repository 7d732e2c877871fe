package schedule

import (
	"errors"
	"slices"
	"sync"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A cycle is one pod, compiled, being tried against one cluster.
type cycle struct {
	cluster *Cluster
	store   *store.Store
	pod     *corev1.Pod
	profile *Profile

	traits    index.Traits
	priority  int32
	demand    store.Footprint
	nodeRules affinity.NodeRules
	podRules  affinity.PodRules
	spread    affinity.SpreadRules

	// Worked out on first use.
	selected, tolerated index.Bits
	heldTerms           []*store.Term
	owners              affinity.Selector
	knowsHeldTerms      bool
	knowsOwners         bool

	// refusal is the first reason that holds for every node alike, as a failed PreFilter does upstream.
	refusal *Reason
	// pinned holds the only nodes that are tried, if the pod names them.
	pinned  index.Bits
	volumes *volumeBindingRule
	caveats []string

	// These keep their memory for the next cycle.
	index.Scratch
	steps  []step
	trial  trial
	counts []cow.Count
}

var cycles = sync.Pool{New: func() any { return new(cycle) }}

// newCycle returns a cycle outside the pool, for a rule that is used alone.
func newCycle(c *Cluster, pod *corev1.Pod) (*cycle, error) {
	cy := &cycle{}
	return cy, cy.start(c, pod)
}

func (cy *cycle) start(cluster *Cluster, pod *corev1.Pod) error {
	c, err := storeOf(cluster)
	if err != nil {
		return err
	}
	if pod == nil {
		return errors.New("the pod is nil")
	}
	cy.cluster, cy.store, cy.pod, cy.trial.cy = cluster, c, pod, cy
	cy.Reset(c.Nodes.Pages())
	cy.traits, cy.priority, cy.demand = store.TraitsOf(pod), priority.Of(pod), store.Measure(pod, c.Rules.Accounting)
	var nodeErr, podErr, spreadErr error
	cy.nodeRules, nodeErr = affinity.ForNodes(pod)
	cy.podRules, podErr = affinity.ForPods(pod)
	cy.spread, spreadErr = affinity.ForSpread(pod)
	if err := errors.Join(cy.demand.Check(pod), nodeErr, podErr, spreadErr); err != nil {
		return kube.ErrorIn(pod, err)
	}
	cy.resolveNamespaceSelectors()
	return nil
}

func (cy *cycle) recycle() {
	clear(cy.steps) // or they would keep the cluster alive
	*cy = cycle{Scratch: cy.Scratch, steps: cy.steps[:0], trial: cy.trial.emptied(), counts: cy.counts}
	cycles.Put(cy)
}

func (cy *cycle) caveat(text string) {
	if !slices.Contains(cy.caveats, text) {
		cy.caveats = append(cy.caveats, text)
	}
}

func (cy *cycle) allNodes() index.Bits { return cy.SetOf(cy.store.Nodes.Present) }

func (cy *cycle) keepMatching(nodes index.Bits, rules affinity.NodeRules) {
	cy.store.Nodes.KeepMatching(&cy.Scratch, nodes, rules)
}

func (cy *cycle) newDomainCounts(key string) index.DomainCounts {
	return cy.store.Nodes.Labels.NewCounts(&cy.Scratch, key)
}

// census is [Cluster.census] in a buffer that the next call overwrites.
func (cy *cycle) census(q index.Query) []cow.Count {
	cy.counts = cy.store.CountPods(cy.counts[:0], q)
	return cy.counts
}

// listed returns counts as a list, in the buffer of census.
func (cy *cycle) listed(counts cow.Counts) []cow.Count {
	cy.counts = counts.AppendTo(cy.counts[:0])
	return cy.counts
}

func (cy *cycle) node(id int32) nodeView { return nodeView{store: cy.store, id: id} }
