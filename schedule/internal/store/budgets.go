package store

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// replaceBudget gives a budget its slot, and notes what it allows. Either record may be nil.
func (s *Objects) replaceBudget(o cow.Owner, old, r *Record) {
	if old == nil || r == nil || !index.SameSelector(old.Selector, r.Selector) {
		s.BudgetStamp = s.BudgetStamp.Next(o)
	}
	switch {
	case r == nil && old != nil:
		s.slots.Release(old.Slot)
		return
	case r == nil:
		return
	case old == nil:
		r.Slot = s.slots.Take()
	default:
		r.Slot = old.Slot
	}
	status := &Lookup[*policyv1.PodDisruptionBudget](r).Status
	allowed := s.allowed.Edit(o, r.Slot)
	if *allowed = max(status.DisruptionsAllowed, 0); len(status.DisruptedPods) > 0 {
		*allowed = -1
	}
}

// AppendAllowed appends for each slot its budget's disruptionsAllowed, or -1 if that lists disrupted pods.
func (s *Objects) AppendAllowed(list []int32) []int32 {
	for page := 0; page*cow.PageSize < s.slots.Limit(); page++ {
		list = append(list, s.allowed.Page(page)[:]...)
	}
	return list
}

// BudgetsOver returns, by name, the budgets that protect a pod from preemption. They are the same for its whole cohort.
func (c *Store) BudgetsOver(p *Pod) []*Record {
	return slices.DeleteFunc(Selecting(&c.Objects.Budgets, p.Traits()), func(r *Record) bool {
		return !c.Rules.EmptyBudgetProtectsAll && !r.Budget.Protects(p.Object)
	})
}
