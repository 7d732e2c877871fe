package schedule

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A gang is the pods of one namespace that have some labels, and how many of them must have nodes.
type gang struct {
	namespace string
	selector  affinity.Selector
	size      int
}

// gangOf returns the pod's gang, if that has yet to reach its size.
func (s *Scheduler) gangOf(c *Cluster, pod *corev1.Pod) (g gang, short bool) {
	profile, _ := s.profileFor(pod.Spec.SchedulerName)
	if profile.Gang == nil {
		return g, false
	}
	members, size := profile.Gang(c, pod)
	g = gang{kube.KeyOf(pod).Namespace, affinity.SelectorOf(members), size}
	return g, len(members) > 0 && g.placed(c) < size
}

// placed counts the members that have a node.
func (g gang) placed(c *Cluster) (n int) {
	term := affinity.PodTerm{Namespaces: []string{g.namespace}, NamespaceSelector: affinity.Selector{None: true}, Selector: g.selector}
	for _, count := range stored(c).CountPods(nil, index.Query{Terms: []affinity.PodTerm{term}, SkipTerminating: true}) {
		if stored(c).Nodes.Objects.At(count.ID) != nil {
			n += int(count.N)
		}
	}
	return n
}

// withGang completes a pod's decision with those of the members that must be placed with it, or takes it back.
func (s *Scheduler) withGang(c *Cluster, d *Decision) (*Decision, error) {
	g, short := s.gangOf(c, d.Pod)
	if !short || d.Outcome == Gated {
		return d, nil
	}
	work, self := c.Fork(), store.NameIn(d.Pod.Namespace, d.Pod.Name)
	if err := work.Commit(d); err != nil {
		return nil, err
	}
	waiting := s.sorted(c, podsOf(stored(c).Pods.Queue(func(p *store.Pod) bool {
		return p.Traits().Namespace == g.namespace && g.selector.Match(p.Object.Labels) && p.Name() != self && awaited(c, p.Object) == ""
	})))
	for i := 0; i < len(waiting) && g.placed(work) < g.size; i++ {
		next, err := s.decideAlone(work, work.Pod(waiting[i].Namespace, waiting[i].Name), false)
		if next, err = failIfInvalid(waiting[i], next, err); err == nil {
			err = work.Commit(next)
		}
		if err != nil {
			return nil, err
		}
		d.Gang = append(d.Gang, next)
	}
	if placed := g.placed(work); placed < g.size {
		g.refuse(append([]*Decision{d}, d.Gang...), placed)
	}
	return d, nil
}

// refuse leaves all the members Pending.
func (g gang) refuse(members []*Decision, placed int) {
	message := fmt.Sprintf("its gang %v needs nodes for %s at once, and ", g.selector, words.Count(g.size, "pod"))
	if i := slices.IndexFunc(members, func(d *Decision) bool { return !d.Placed() }); i >= 0 {
		message += fmt.Sprintf("only %d would have one. %s has none: %s", placed, members[i].Pod.Name, members[i].Message)
	} else {
		message += fmt.Sprintf("has only %d", placed)
	}
	// While the victims of one member stop, the others hold on to their room.
	holds := slices.ContainsFunc(members, func(d *Decision) bool { return d.KeepsNomination && priority.MayPreempt(d.Pod) })
	for _, d := range members {
		if d.Outcome != Gated && !d.Failed {
			*d = Decision{Pod: d.Pod, Outcome: Pending, Message: message, Caveats: d.Caveats, KeepsNomination: d.KeepsNomination || holds, RetryOn: AnyChange, Nodes: d.Nodes, Gang: d.Gang}
		}
	}
}
