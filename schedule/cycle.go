package schedule

import (
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// A cycle is one pod, compiled, being tried against one cluster.
type cycle struct {
	c       *store
	pod     *corev1.Pod
	profile *Profile

	traits    index.Traits
	priority  int32
	demand    footprint
	nodeRules affinity.NodeRules
	podRules  affinity.PodRules
	spread    affinity.SpreadRules

	// Worked out on first use.
	selected, tolerated index.Bits
	heldTerms           []*heldTerm
	owners              affinity.Selector
	knowsHeldTerms      bool
	knowsOwners         bool

	// refusal is the first reason that holds for every node alike, as a failed PreFilter does upstream.
	refusal *Reason
	// pinned holds the only nodes that are tried, if the pod names them.
	pinned  index.Bits
	volumes *volumeBindingRule
	caveats []string

	scratch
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
	cy.c, cy.pod, cy.trial.cy = c, pod, cy
	cy.traits, cy.priority, cy.demand = traitsOf(pod), priority.Of(pod), measure(pod, c.rules.Accounting)
	var nodeErr, podErr, spreadErr error
	cy.nodeRules, nodeErr = affinity.ForNodes(pod)
	cy.podRules, podErr = affinity.ForPods(pod)
	cy.spread, spreadErr = affinity.ForSpread(pod)
	if err := errors.Join(cy.demand.check(pod), nodeErr, podErr, spreadErr); err != nil {
		return kube.ErrorIn(pod, err)
	}
	cy.resolveNamespaceSelectors()
	return nil
}

func (cy *cycle) recycle() {
	*cy = cycle{scratch: cy.emptied()}
	cycles.Put(cy)
}

func (cy *cycle) caveat(text string) {
	if !slices.Contains(cy.caveats, text) {
		cy.caveats = append(cy.caveats, text)
	}
}

func (cy *cycle) noNodes() index.Bits { return cy.words.take(cy.c.nodes.pages()) }

func (cy *cycle) allNodes() index.Bits {
	all := cy.noNodes()
	all.AddSet(cy.c.nodes.present)
	return all
}

func (cy *cycle) copyOf(nodes index.Bits) index.Bits {
	twin := cy.noNodes()
	copy(twin, nodes)
	return twin
}

// perNode returns a zero for every node id.
func (cy *cycle) perNode() numbers { return cy.newNumbers(cy.c.nodes.pages() * cow.PageSize) }

// census is [Cluster.census] in a buffer that the next call overwrites.
func (cy *cycle) census(q index.Query) []cow.Count {
	cy.counts = cy.c.census(cy.counts[:0], q)
	return cy.counts
}

// listed returns counts as a list, in the buffer of census.
func (cy *cycle) listed(counts cow.Counts) []cow.Count {
	cy.counts = counts.AppendTo(cy.counts[:0])
	return cy.counts
}
