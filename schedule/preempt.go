package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/room"
	"github.com/podfit/podfit/schedule/internal/store"
)

// preempt completes the decision for a pod that fits no node.
func (cy *cycle) preempt(d *Decision, explain bool) {
	total, why := cy.store.Nodes.Count, cy.newDiagnosis()
	if f := cy.refuser(); f != nil {
		cy.blame(f)
		d.Message = unavailable(total, cmp.Or(f.abilities.Refusal.Message, unsatisfied(f.name).Message))
	} else {
		cy.filter(why)
		d.Message = why.message(total)
	}
	remarks, ok := cy.remarks(d)
	conclude := func(more ...string) {
		if all := append(remarks, more...); len(all) > 0 {
			d.Message += " " + strings.Join(all, ", ")
		}
	}
	if cy.profile.NoPreemption || !ok {
		conclude()
		d.KeepsNomination = !ok
		return
	}
	if excuse := cy.ineligible(why.curable); excuse != "" {
		conclude("preemption: not eligible due to " + excuse + ".")
		d.KeepsNomination = true
		return
	}
	search := victimSearch{cy: cy}
	search.ledger.StopAtViolation = cy.store.Rules.BudgetChargeStopsAtViolation
	tied, candidates := search.best(why.curable, explain)
	if tied.Len() == 0 {
		conclude("preemption: " + cy.whyNoVictims(why.curable).message(total))
		return
	}
	search.try(cy.choose(d, Preempts, tied), priority.Cost{})
	d.Victims, d.Candidates = search.candidate(priority.Cost{}).Victims, candidates
	for _, i := range search.victims {
		cy.trial.Remove(i)
	}
	cy.reserve(d, cy.trial.node())
	cy.trial.reset()
	cy.retryOn |= PodRemoved
	if why.curable.Len() > sampleSize {
		cy.caveat(kube.SampledVictims)
	}
	if cy.store.Rules.PreemptionInMessage {
		const found = " preemption: found a potential placement for pod on node %s, preempting %d victims"
		d.Message += fmt.Sprintf(found, d.Node, len(d.Victims))
	}
}

// remarks returns what the filters' reviews add to the message, and gives the decision the claims that they release. It is not
// ok if an earlier filter refused the pod outright: in kube-scheduler the later one is then never prepared, and its review fails.
func (cy *cycle) remarks(d *Decision) (remarks []string, ok bool) {
	refuser := cy.refuser()
	for i, f := range cy.filters {
		switch {
		case f.abilities.Review == nil:
			continue
		case refuser != nil && slices.Index(cy.filters, refuser) < i:
			return []string{"not found"}, false
		case refuser != nil:
			cy.review(f, cy.NoNodes())
		}
		if d.Devices = append(d.Devices, f.review.Released...); f.review.Remark != "" {
			remarks = append(remarks, f.review.Remark)
		}
	}
	return remarks, true
}

// ineligible returns why the pod may evict no one, or "".
func (cy *cycle) ineligible(curable index.Bits) string {
	if !priority.MayPreempt(cy.pod) {
		return "preemptionPolicy=Never"
	}
	if id, ok := cy.nominatedNode(); ok && curable.Has(id) {
		for _, p := range cy.store.Nodes.Residents(id) {
			if p.Rank.Priority < cy.priority && priority.IsLeaving(p.Object) {
				cy.retryOn |= PodRemoved
				return "a terminating pod on the nominated node"
			}
		}
	}
	return ""
}

// whyNoVictims counts the nodes by why preemption failed on them.
func (cy *cycle) whyNoVictims(curable index.Bits) *diagnosis {
	why, t, noneLower := cy.newDiagnosis(), &cy.trial, curable.Len()
	for id := range cy.withLower(curable).All() {
		t.begin(id)
		lower := t.findLower()
		if len(lower) == 0 {
			continue
		}
		noneLower--
		for i := range lower {
			t.Remove(i)
		}
		why.addNode(id, t.firstFailure())
		t.reset()
	}
	why.add("No preemption victims found for incoming pod", noneLower)
	why.add("Preemption is not helpful for scheduling", cy.store.Nodes.Count-curable.Len())
	return why
}

// withLower returns a copy of some nodes, less some that have no pod of a lower priority.
func (cy *cycle) withLower(nodes index.Bits) index.Bits {
	if !cy.store.Pods.AnyBelow(cy.priority) {
		return cy.NoNodes()
	}
	return cy.CopyOf(nodes)
}

// A victimSearch tries nodes one after another.
type victimSearch struct {
	cy      *cycle
	ledger  priority.Ledger
	budgets map[*index.Cohort][]*priority.Budget

	// Of the node last tried.
	lower     []*store.Pod
	violating []bool
	victims   []int
}

// best returns the nodes that tie for the lowest cost and, if asked, every candidate.
func (s *victimSearch) best(curable index.Bits, listAll bool) (tied index.Bits, all []priority.Candidate) {
	cy := s.cy
	// A node that failed on its pods may also fail a later rule that no eviction changes.
	nodes := cy.withLower(curable)
	if nodes.First() < 0 {
		return nodes, nil
	}
	for _, f := range cy.filters {
		if f.abilities.IgnoresPods {
			f.narrow(nodes, nil)
		}
	}
	if cy.seed != 0 && curable.Len() > sampleSize {
		nodes = s.withVictims(nodes)
		cy.drawSample(nodes, candidatesToFind(curable.Len()))
	}
	if listAll || cy.profile.CompareCandidates != nil {
		tied, all = s.rankAll(nodes)
		if !listAll {
			all = nil
		}
		return tied, all
	}
	tied = cy.NoNodes()
	var lowest priority.Cost
	if cy.needsOnlyRoom() {
		table, undecided := room.Of(cy.store), cy.NoNodes()
		lowest, nodes = table.Cheapest(nodes, cy.ask(), cy.reprieveLot(), tied, undecided), undecided
		table.Release()
	}
	for id := range nodes.All() {
		cost := s.try(id, lowest)
		if cost.Victims == 0 {
			continue
		}
		switch order := cost.Compare(lowest); {
		case order < 0 || lowest.Victims == 0:
			lowest = cost
			clear(tied)
			tied.Add(id)
		case order == 0:
			tied.Add(id)
		}
	}
	return tied, nil
}

// withVictims returns those of the nodes where evictions make room.
func (s *victimSearch) withVictims(nodes index.Bits) index.Bits {
	found := s.cy.NoNodes()
	if s.cy.needsOnlyRoom() {
		table := room.Of(s.cy.store)
		defer table.Release()
		table.Curable(nodes, s.cy.ask(), found)
		return found
	}
	for id := range nodes.All() {
		if s.try(id, priority.Cost{}).Victims > 0 {
			found.Add(id)
		}
	}
	return found
}

// rankAll is best without the bound, which holds only for the default order.
func (s *victimSearch) rankAll(nodes index.Bits) (tied index.Bits, all []priority.Candidate) {
	cy := s.cy
	for id := range nodes.All() {
		if cost := s.try(id, priority.Cost{}); cost.Victims > 0 {
			all = append(all, s.candidate(cost))
		}
	}
	compare := func(a, b priority.Candidate) (order int) {
		if own := cy.profile.CompareCandidates; own != nil {
			order = own(cy.cluster, a, b)
		}
		return cmp.Or(order, a.Cost.Compare(b.Cost))
	}
	slices.SortFunc(all, func(a, b priority.Candidate) int { return cmp.Or(compare(a, b), cmp.Compare(a.Node, b.Node)) })
	tied = cy.NoNodes()
	for i := 0; i < len(all) && (i == 0 || compare(all[0], all[i]) == 0); i++ {
		tied.Add(cy.store.Nodes.IDs.At(all[i].Node))
	}
	return tied, all
}

// try returns the cost of making room on a node. It is zero if there is no way, or none that could match toBeat, unless that is zero.
func (s *victimSearch) try(id int32, toBeat priority.Cost) (cost priority.Cost) {
	t := &s.cy.trial
	if toBeat.Victims > 0 && toBeat.Violations == 0 {
		// No set of victims costs less, on any of the criteria in turn, than the least deserving pod alone.
		var least priority.Cost
		if pods := s.cy.store.Nodes.Residents(id); len(pods) > 0 {
			least.Add(pods[len(pods)-1].Rank, false)
		}
		if least.Compare(toBeat) > 0 {
			return cost
		}
	}
	t.begin(id)
	s.lower = t.findLower()
	if len(s.lower) == 0 {
		return cost
	}
	s.ledger.Reset()
	s.violating = s.violating[:0]
	budgeted := !s.cy.store.Objects.Budgets.Empty()
	for _, p := range s.lower {
		s.violating = append(s.violating, budgeted && s.ledger.Charge(p.Object, s.budgetsOver(p)))
	}
	s.victims = priority.SelectVictims(s.victims[:0], t, s.violating)
	t.reset()
	for _, i := range s.victims {
		cost.Add(s.lower[i].Rank, s.violating[i])
	}
	return cost
}

// candidate describes the node last tried.
func (s *victimSearch) candidate(cost priority.Cost) priority.Candidate {
	c := priority.Candidate{Node: s.cy.trial.node().Name(), Cost: cost}
	for _, i := range s.victims {
		c.Victims = append(c.Victims, s.lower[i].Object)
	}
	return c
}

// budgetsOver returns the budgets that protect a pod, which it looks up once for each cohort.
func (s *victimSearch) budgetsOver(p *store.Pod) []*priority.Budget {
	budgets, known := s.budgets[p.Cohort]
	if known {
		return budgets
	}
	for _, r := range s.cy.store.BudgetsOver(p) {
		budgets = append(budgets, r.Budget)
	}
	if s.budgets == nil {
		s.budgets = map[*index.Cohort][]*priority.Budget{}
	}
	s.budgets[p.Cohort] = budgets
	return budgets
}
