package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/room"
	"github.com/podfit/podfit/schedule/internal/store"
)

// sampleSize is how many nodes a default kube-scheduler always looks at, in scoring and in preemption.
const sampleSize = 100

// decide makes a decision of what an attempt finds.
func (cy *cycle) decide(attempt func(*Decision)) *Decision {
	d := &Decision{Pod: cy.pod, Outcome: Pending}
	cy.generalCaveats()
	attempt(d)
	if d.Outcome == Pending || d.Outcome == Preempts {
		d.RetryOn = cy.retryOn | NodeAdded
	}
	if failure, ok := errors.AsType[SchedulerError](cy.err); ok {
		cy.err = nil
		if d.Outcome != Gated {
			*d = Decision{Pod: d.Pod, Outcome: Pending, Message: failure.Message, Failed: true, Nodes: d.Nodes}
			d.RetryOn = AnyChange
		}
	}
	for _, f := range cy.filters {
		if a, ok := f.rule.(*adapter); ok {
			cy.caveat(abilitiesOf(a.filter).Caveats...)
		}
	}
	d.Caveats = cy.caveats
	return d
}

// isGated reports whether the pod is not attempted, and then says so in the decision.
func (cy *cycle) isGated(d *Decision) bool {
	gates := cy.pod.Spec.SchedulingGates
	if len(gates) == 0 || cy.profile.IgnoreGates {
		return false
	}
	names := make([]string, len(gates))
	for i, gate := range gates {
		names[i] = gate.Name
	}
	d.Outcome, d.Message = Gated, fmt.Sprintf("waiting for scheduling gates: %v", names)
	return true
}

// attempt runs the cycle: gates, filters, then scores or else preemption.
func (cy *cycle) attempt(d *Decision, explain bool) {
	if explain && cy.err == nil {
		d.Nodes = cy.verdicts()
	}
	if cy.isGated(d) || cy.err != nil {
		return
	}
	if cy.store.Nodes.Count == 0 {
		d.Message = "no nodes available to schedule pods"
		return
	}
	var best index.Bits
	if nominated, ok := cy.nominatedNode(); ok && cy.fits(nominated) {
		best = cy.NoNodes()
		best.Add(nominated)
	} else {
		best = cy.filter(nil)
	}
	feasible := best.Len()
	if cy.err != nil {
		return
	}
	if feasible == 0 {
		cy.preempt(d, explain)
		return
	}
	if feasible > sampleSize && !cy.profile.ScoresEveryNode {
		cy.caveat(kube.SampledNodes)
		cy.drawSample(best, nodesToScore(cy.store.Nodes.Count))
	}
	if feasible > 1 {
		best = cy.score(best, d.Nodes)
	}
	if cy.err == nil {
		cy.reserve(d, cy.node(cy.choose(d, Scheduled, best)))
	}
}

// choose settles on one of the nodes that tie, and returns it.
func (cy *cycle) choose(d *Decision, outcome Outcome, tied index.Bits) int32 {
	names := &cy.store.Nodes.Names
	id := cy.drawOne(tied)
	d.Outcome, d.Node, d.tied, d.names = outcome, names.At(id), slices.Clone(tied), *names
	return id
}

// reserve asks the filters what the pod takes on its node.
func (cy *cycle) reserve(d *Decision, n nodeView) {
	for _, f := range cy.filters {
		if reserve := f.abilities.Reserve; reserve != nil {
			d.Bindings = addBindings(d.Bindings, reserve(n.public()))
		}
	}
	if cy.allocate != nil {
		d.Devices, d.allocator, d.stock = cy.allocate(n.public()), cy.allocator, cy.store.Stock()
	}
	d.reservedOn = d.Node
	d.noteHeld(cy.store)
}

func (cy *cycle) generalCaveats() {
	cy.caveat(cy.profile.Caveats...)
	if len(cy.profile.Predicates) == 0 {
		cy.caveat(words.Say("profile %s has no predicates, so any pod fits any node: start from DefaultProfile", cy.profile.Name))
	}
	if v := (Version{cy.store.Version}); v != v.Nearest() {
		cy.caveat(words.Say("Kubernetes %v is not modelled, so this is the answer of %v", v, v.Nearest()))
	}
	if cy.allocator == nil && (len(cy.pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(cy.demand.Others, cy.isBacked)) {
		cy.caveat("the pod's device claims are not modelled: they are taken to fit on every node")
	}
}

// isBacked reports whether devices can stand in for a resource, on a node that does not offer it.
func (cy *cycle) isBacked(a store.Amount) bool {
	return cy.store.Rules.Devices.BackResources && cy.store.Objects.Count(kube.DeviceClass.Name) > 0 &&
		claims.Backing(cy.store.Objects.OfKind(kube.DeviceClass.Name, ""), a.Name) != nil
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
	return cy.trial.passes(cy.filters)
}

// refuser returns the first filter that refuses the pod outright, or nil.
func (cy *cycle) refuser() *filter {
	for _, f := range cy.filters {
		if f.abilities.Refusal != nil {
			return f
		}
	}
	return nil
}

// filter returns the feasible nodes, and counts the others in a diagnosis that may be nil.
func (cy *cycle) filter(why *diagnosis) index.Bits {
	if cy.refuser() != nil {
		return cy.NoNodes()
	}
	nodes := cy.allNodes()
	cy.keepPinned(nodes, why)
	var beside besideNominees
	nominated := cy.store.Pods.Nominated.Len() > 0
	for _, f := range cy.filters {
		narrow := f.narrow
		if r := f.roomRule(); nominated && r != nil {
			narrow = r.narrowBesideNominees
		} else if nominated && (!f.abilities.IgnoresPods || f.abilities.Review != nil) {
			beside, nominated = cy.judgeNominated(nodes, why), false
		}
		switch {
		case why != nil:
			before := nodes.Len()
			if narrow(nodes, why); nodes.Len() < before {
				cy.blame(f)
			}
		case f.abilities.Review != nil:
			refused := cy.CopyOf(nodes)
			narrow(nodes, nil)
			refused.AndNot(nodes)
			for _, id := range beside.refused[f] {
				refused.Add(id)
			}
			cy.review(f, refused)
		default:
			narrow(nodes, nil)
		}
	}
	for _, id := range beside.fit {
		nodes.Add(id)
	}
	return nodes
}

// besideNominees has the verdicts on nodes that have nominated pods. Only a filter with a Review is told whom it refused.
type besideNominees struct {
	fit     []int32
	refused map[*filter][]int32
}

// judgeNominated takes such nodes out of a set, and judges them one by one, since the indexes do not show nominated pods.
func (cy *cycle) judgeNominated(nodes index.Bits, why *diagnosis) (beside besideNominees) {
	nominated, table := cy.CopyOf(nodes), room.Of(cy.store)
	table.Nominated(nominated)
	table.Release()
	nodes.AndNot(nominated)
	for id := range nominated.All() {
		if cy.fits(id) {
			beside.fit = append(beside.fit, id)
			continue
		}
		if f := cy.trial.refuser; f.abilities.Review != nil {
			if beside.refused == nil {
				beside.refused = map[*filter][]int32{}
			}
			beside.refused[f] = append(beside.refused[f], id)
		}
		if why != nil {
			why.addNode(id, cy.trial.firstFailure())
		}
	}
	return beside
}

func (cy *cycle) review(f *filter, refused index.Bits) {
	if f.review = f.abilities.Review(NodeSet{cy.store, refused}); f.review.Err != nil {
		cy.fail(f.name, f.review.Err)
	}
}

// keepPinned narrows the nodes to those that every filter which pins the pod names.
func (cy *cycle) keepPinned(nodes index.Bits, why *diagnosis) {
	var pinned index.Bits
	var blamed []string
	for _, f := range cy.filters {
		if f.abilities.Pinned == nil {
			continue
		}
		named := cy.NoNodes()
		cy.store.Nodes.SetNamed(named, f.abilities.Pinned)
		if pinned != nil {
			named.And(pinned)
		}
		pinned, blamed = named, append(blamed, f.name)
		cy.blame(f)
	}
	if pinned == nil {
		return
	}
	if id, ok := cy.nominatedNode(); ok {
		// It is filtered before the others are ruled out. It keeps its reason, and they share the blame.
		pinned.Add(id)
		cy.trial.begin(id)
		for _, reason := range cy.trial.firstFailure() {
			blamed = append(blamed, reason.Predicate)
		}
	}
	if !cy.store.Rules.UnpinnedNodesCounted {
		nodes.And(pinned)
		return
	}
	slices.Sort(blamed)
	why.keep(nodes, pinned, unsatisfied(strings.Join(slices.Compact(blamed), " ")).Message)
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
