package schedtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

// The laws in this file put a predicate into a scheduler, which shows it nodes with other pods than they have.

// afresh is a predicate without its shortcuts, so that the scheduler prepares it again for each state that it tries.
type afresh struct{ schedule.Predicate }

type checkOnly struct{ filter schedule.Filter }

func (a afresh) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	filter, err := a.Predicate.Prepare(c, pod)
	if filter == nil {
		return nil, err
	}
	return checkOnly{filter}, err
}

func (f checkOnly) Check(node schedule.Node) []schedule.Reason { return f.filter.Check(node) }

// schedulers returns one with the predicate as it is, and one with it prepared afresh.
func (l *predicateLaws) schedulers(beside schedule.Predicate) (own, plain *schedule.Scheduler) {
	with := func(p schedule.Predicate) *schedule.Scheduler {
		s, _ := schedule.New(schedule.Profile{Predicates: []schedule.Predicate{p, schedule.All("not "+p.Name(), beside)}, IgnoreGates: true}) // CheckPredicate has tried p
		return s
	}
	return with(l.p), with(afresh{l.p})
}

// upstreamSlips reports whether this is a state in which kube-scheduler's own shortcuts disagree with a fresh look. The built-in
// rules follow it there, so a rule that is made of them is not to blame. Upstream frees a host port or a ReadWriteOncePod claim
// when one of two holders goes, and may miss a nominee's anti-affinity. A spread counts no terminating pod, and none at all
// for an empty selector, but does count them as they come and go.
func upstreamSlips(c *schedule.Cluster, pod *corev1.Pod) bool {
	type holding struct {
		place, claim string
		port         int32
	}
	holders, shared := map[holding]*corev1.Pod{}, false
	hold := func(what holding, pod *corev1.Pod) {
		shared, holders[what] = shared || holders[what] != nil && holders[what] != pod, pod
	}
	for _, other := range running(c) {
		for container := range kube.Containers(&other.Spec) {
			for _, p := range container.Ports {
				if p.HostPort > 0 {
					hold(holding{place: other.Spec.NodeName, port: p.HostPort}, other)
				}
			}
		}
		for _, v := range slices.DeleteFunc(slices.Clone(other.Spec.Volumes), func(v corev1.Volume) bool { return !isClaim(v) }) {
			claim, _ := c.Get(kube.PersistentVolumeClaim.Name, other.Namespace, v.PersistentVolumeClaim.ClaimName).(*corev1.PersistentVolumeClaim)
			if claim != nil && slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
				hold(holding{place: claim.Namespace, claim: claim.Name}, other)
			}
		}
	}
	spread, _ := affinity.ForSpread(pod) // a cycle tells of invalid rules
	terminating := slices.ContainsFunc(running(c), func(other *corev1.Pod) bool { return other.DeletionTimestamp != nil })
	return shared || slices.ContainsFunc(spread.Hard, func(c affinity.Constraint) bool { return terminating || c.Selector.Empty() }) ||
		slices.ContainsFunc(c.Queue(), func(other *corev1.Pod) bool {
			rules, _ := affinity.ForPods(other)
			return other.Status.NominatedNodeName != "" && len(rules.AntiAffinity) > 0
		})
}

// urgent returns the pod with a priority above all others, free to preempt.
func urgent(pod *corev1.Pod) *corev1.Pod {
	pod = new(*pod)
	pod.Spec.Priority, pod.Spec.PreemptionPolicy, pod.Status.NominatedNodeName = new(int32(math.MaxInt32)), nil, ""
	return pod
}

// countsNominees has each running pod wait for its node instead, which must hold its room all the same.
func (l *predicateLaws) countsNominees(at situation) (proof, error) {
	own, plain := l.schedulers(schedule.NodeName{})
	p := untested
	for _, other := range running(at.c) {
		c, nominee := at.c.Fork(), urgent(kube.Unbound(other))
		nominee.Status.NominatedNodeName = other.Spec.NodeName
		if lift(c, other); c.Add(nominee) != nil || upstreamSlips(c, at.pod) {
			continue
		}
		p = tested
		got, err := own.Fits(c, at.pod, other.Spec.NodeName)
		want, failure := plain.Fits(c, at.pod, other.Spec.NodeName)
		if err = cmp.Or(err, failure); err != nil {
			return tested, err
		}
		if got != want {
			return tested, fmt.Errorf("if %s is only nominated to node %s, and so has no nodeName yet, the pod fits there: %t; but with the predicate prepared afresh: %t", nameOf(other), other.Spec.NodeName, got, want)
		}
	}
	return p, nil
}

// preempts tries the pod as it is beside the nodes' resources, and then with a top priority on nodes that must each lose no pod, one or two.
func (l *predicateLaws) preempts(at situation) (proof, error) {
	if upstreamSlips(at.c, at.pod) {
		return untested, nil
	}
	p, err := l.preemptsBeside(schedule.NodeResourcesFit{}, at.c, at.pod)
	for lost := 0; lost < 3 && err == nil; lost++ {
		crowded := schedule.PredicateFunc("Crowded", func(_ *corev1.Pod, node schedule.Node) bool {
			was, _ := at.c.Node(node.Name())
			return len(node.Pods()) <= len(was.Pods())-lost
		})
		var more proof
		if more, err = l.preemptsBeside(crowded, at.c, urgent(at.pod)); err != nil {
			err = fmt.Errorf("with a top priority, where a node must lose %s: %w", words.Count(lost, "pod"), err)
		}
		p = max(p, more)
	}
	return p, err
}

func (l *predicateLaws) preemptsBeside(other schedule.Predicate, c *schedule.Cluster, pod *corev1.Pod) (proof, error) {
	own, plain := l.schedulers(other)
	got, err := own.Schedule(c, pod)
	want, failure := plain.Schedule(c, pod)
	if err = cmp.Or(err, failure); err != nil || got.Failed {
		return untested, err
	}
	if a, b := fate(got), fate(want); a != b {
		return tested, fmt.Errorf("it %s, but with the predicate prepared afresh for each try it %s", a, b)
	}
	switch {
	case got.Outcome == schedule.Preempts:
		return tested, preemptsSoundly(plain, c, got)
	case got.Outcome == schedule.Pending && pod.Status.NominatedNodeName == "" && ptr.Deref(pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever:
		hasChoice := slices.ContainsFunc(running(c), func(other *corev1.Pod) bool { return priority.Of(other) < priority.Of(pod) })
		return testedIf(hasChoice), couldNotPreempt(plain, c, pod)
	}
	return untested, nil
}

func fate(d *schedule.Decision) string {
	var victims []string
	for _, victim := range d.Victims {
		victims = append(victims, nameOf(victim))
	}
	switch {
	case victims != nil:
		return "evicts " + strings.Join(victims, " and ") + " from node " + d.Node
	case d.Placed():
		return "goes to node " + d.Node
	}
	return "stays Pending"
}

// couldNotPreempt is the law that preemption happens when it should.
func couldNotPreempt(s *schedule.Scheduler, c *schedule.Cluster, pod *corev1.Pod) error {
	for _, node := range c.Nodes() {
		lower := slices.DeleteFunc(node.Pods(), func(other *corev1.Pod) bool { return priority.Of(other) >= priority.Of(pod) })
		if fits, err := s.Fits(without(c, lower...), pod, node.Name()); err != nil || fits {
			return cmp.Or(err, fmt.Errorf("it stays Pending, although it fits node %s without the pods of lower priority", node.Name()))
		}
	}
	return nil
}

func preemptsSoundly(s *schedule.Scheduler, c *schedule.Cluster, d *schedule.Decision) error {
	if feasible, err := s.Feasible(c, d.Pod); err != nil || len(feasible) > 0 {
		return cmp.Or(err, fmt.Errorf("it preempts although it fits on %v", feasible))
	}
	if fits, err := s.Fits(without(c, d.Victims...), d.Pod, d.Node); err != nil || !fits {
		return cmp.Or(err, fmt.Errorf("it does not fit on %s once its victims are gone", d.Node))
	}
	for i, victim := range d.Victims {
		if victim.Spec.NodeName != d.Node || priority.Of(victim) >= priority.Of(d.Pod) {
			return fmt.Errorf("its victim %s is not a pod of lower priority on %s", nameOf(victim), d.Node)
		}
		others := slices.Concat(d.Victims[:i], d.Victims[i+1:])
		if fits, err := s.Fits(without(c, others...), d.Pod, d.Node); err != nil || fits {
			return cmp.Or(err, fmt.Errorf("its victim %s could be spared", nameOf(victim)))
		}
	}
	return nil
}
