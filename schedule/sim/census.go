package sim

// A pass over a large workload's pods for each change to one would cost the square of their number.
// So what is counted of such a set is kept, and follows each write.

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// largeSet is how many pods make a count worth keeping.
const largeSet = 32

// A census counts the pods of a set of replicas.
type census struct {
	// owner is the set as it was when they were first counted.
	owner kube.Object
	// wanted are the labels of its template.
	wanted                                 labels.ValidatedSetSelector
	replicas, labelled, ready, terminating int32
}

func (c *census) add(pod *corev1.Pod, sign int32) {
	if !kube.Active(pod) {
		c.terminating += sign * count(!kube.Finished(pod))
		return
	}
	c.replicas += sign
	c.labelled += sign * count(len(c.wanted) == 0 || c.wanted.Matches(labels.Set(pod.Labels)))
	c.ready += sign * count(kube.Ready(pod))
}

func (c census) unfinished() int32 { return c.replicas + c.terminating }

func (s *Simulator) censusOf(owner kube.Object) census {
	c := s.emptyCensus(owner)
	known, kept := s.censuses.Get(kube.KeyOf(owner))
	if kept && known.owner.GetUID() == owner.GetUID() && maps.Equal(known.wanted, c.wanted) {
		return known
	}
	pods := controlled[*corev1.Pod](s, owner)
	for _, pod := range pods {
		c.add(pod, +1)
	}
	if kept || len(pods) >= largeSet {
		s.censuses.Set(s.own, kube.KeyOf(owner), c)
	}
	return c
}

func (s *Simulator) emptyCensus(owner kube.Object) census {
	if template, _ := kube.Template(owner); template != nil && !s.hasty { // only people read fullyLabeledReplicas
		return census{owner: owner, wanted: template.Labels}
	}
	return census{owner: owner}
}

// guardedBy counts the pods of a budget.
func (s *Simulator) guardedBy(budget kube.Key) workload.Guarded {
	guarded, kept := s.guarded.Get(budget)
	if kept {
		return guarded
	}
	for _, pod := range indexed[*corev1.Pod](s, byBudget(budget)) {
		guarded.Add(pod, +1)
	}
	if int(guarded.Pods) >= largeSet {
		s.guarded.Set(s.own, budget, guarded)
	}
	return guarded
}

// keepCounts adds a stored pod to the counts that are kept, or takes it out.
func (s *Simulator) keepCounts(e *entry, sign int32) {
	pod, isPod := e.obj.(*corev1.Pod)
	if !isPod || s.censuses.Len()+s.guarded.Len() == 0 {
		return
	}
	if owner := kube.Controller(pod); s.censuses.Peek(owner) != nil && controls(s.censuses.Peek(owner).owner, pod) {
		s.censuses.Edit(s.own, owner).add(pod, sign)
	}
	for _, at := range e.indexes {
		if at.holds == holdsBudgeted && s.guarded.Peek(at.of) != nil {
			guarded := s.guarded.At(at.of).Clone()
			guarded.Add(pod, sign)
			s.guarded.Set(s.own, at.of, guarded)
		}
	}
}
