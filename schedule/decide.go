package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/schedule/internal/index"
)

// sampleSize is how many nodes a default kube-scheduler always looks at, in scoring and in preemption.
const sampleSize = 100

// A schedulerError is a cycle that kube-scheduler would give up on. It makes a decision, not an error.
type schedulerError struct{ text string }

func (e schedulerError) Error() string { return e.text }

// decide runs the cycle: gates, filters, then scores or else preemption.
func (cy *cycle) decide(explain bool) (*Decision, error) {
	d := &Decision{Pod: cy.pod, Outcome: Pending}
	cy.generalCaveats()
	if explain {
		d.Nodes = cy.verdicts()
	}
	err := cy.attempt(d, explain)
	if failure, ok := errors.AsType[schedulerError](err); ok {
		d.Message, d.Failed, err = failure.text, true, nil
	}
	d.Caveats = cy.caveats
	return d, err
}

func (cy *cycle) attempt(d *Decision, explain bool) error {
	if gates := cy.pod.Spec.SchedulingGates; len(gates) > 0 && !cy.profile.IgnoreGates {
		names := make([]string, len(gates))
		for i, gate := range gates {
			names[i] = gate.Name
		}
		d.Outcome, d.Message = Gated, fmt.Sprintf("waiting for scheduling gates: %v", names)
		return nil
	}
	if cy.store.Nodes.Count == 0 {
		d.Message = "no nodes available to schedule pods"
		return nil
	}
	var best index.Bits
	if nominated, ok := cy.nominatedNode(); ok && cy.fits(nominated) {
		best = cy.NoNodes()
		best.Add(nominated)
	} else {
		best = cy.filter(nil)
	}
	switch feasible := best.Len(); {
	case feasible == 0:
		cy.preempt(d, explain)
		return nil
	case feasible > 1:
		if feasible > sampleSize && !cy.profile.ScoresEveryNode {
			cy.caveat("more than 100 nodes fit: a default kube-scheduler scores a sample of them, and may pick another")
		}
		var err error
		if best, err = cy.rank(best, d.Nodes); err != nil {
			return err
		}
	}
	cy.choose(d, Scheduled, best)
	return nil
}

// choose settles on the first by name of the nodes that tie, and returns it.
func (cy *cycle) choose(d *Decision, outcome Outcome, tied index.Bits) int32 {
	names := &cy.store.Nodes.Names
	id := names.First(tied)
	d.Outcome, d.Node, d.tied, d.names = outcome, names.At(id), slices.Clone(tied), *names
	if cy.volumes != nil {
		d.Bindings = cy.volumes.bindings(id)
	}
	return id
}

func (cy *cycle) generalCaveats() {
	for _, text := range cy.profile.Caveats {
		cy.caveat(text)
	}
	if v := (Version{cy.store.Version}); v != v.Nearest() {
		cy.caveat(fmt.Sprintf("Kubernetes %v is not modelled, so this is the answer of %v", v, v.Nearest()))
	}
	if len(cy.pod.Spec.ResourceClaims) > 0 {
		cy.caveat("the pod's device claims are not modelled: they are taken to fit on every node")
	}
}

func (cy *cycle) nominatedNode() (id int32, ok bool) {
	if cy.pod.Status.NominatedNodeName == "" {
		return 0, false
	}
	return cy.store.Nodes.Find(cy.pod.Status.NominatedNodeName)
}

// fits judges one node.
func (cy *cycle) fits(id int32) bool {
	cy.trial.begin(id)
	return cy.trial.passes(cy.steps)
}

// filter returns the feasible nodes, and tells why the others are not to a tally that may be nil.
func (cy *cycle) filter(why *failures) index.Bits {
	nodes := cy.allNodes()
	if cy.refusal != nil {
		clear(nodes)
		return nodes
	}
	if cy.pinned != nil {
		blamed := []string{nodeAffinityName}
		if id, ok := cy.nominatedNode(); ok {
			// It is filtered before the others are ruled out. It keeps its reason, and they share the blame.
			cy.pinned.Add(id)
			cy.trial.begin(id)
			for _, reason := range cy.trial.reported() {
				blamed = append(blamed, reason.Predicate)
			}
			slices.Sort(blamed)
		}
		why.keep(nodes, cy.pinned, unsatisfied(strings.Join(slices.Compact(blamed), " ")).Message)
	}
	// The indexes do not show nominated pods, so their few nodes are judged one by one.
	var fitBesideNominees []int32
	for name := range cy.store.Pods.Nominated.All() {
		id, ok := cy.store.Nodes.Find(name)
		if !ok || !nodes.Has(id) {
			continue
		}
		nodes.Remove(id)
		if cy.fits(id) {
			fitBesideNominees = append(fitBesideNominees, id)
		} else if why != nil {
			why.addNode(id, cy.trial.reported())
		}
	}
	for _, s := range cy.steps {
		s.sift(nodes, why)
	}
	for _, id := range fitBesideNominees {
		nodes.Add(id)
	}
	return nodes
}

func (cy *cycle) verdicts() []Verdict {
	nodes := cy.cluster.Nodes()
	verdicts := make([]Verdict, len(nodes))
	for i, node := range nodes {
		cy.trial.begin(node.id)
		reasons := cy.trial.allReasons()
		verdicts[i] = Verdict{Node: node.Name(), Feasible: len(reasons) == 0, Reasons: reasons}
	}
	return verdicts
}
