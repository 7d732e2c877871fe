package schedule

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// Commit carries a decision out at once, without checking that the pod still fits: [Scheduler.Place] does. For a placed pod it
// removes the victims, binds the claims, provisioning a volume for each that takes none, allocates the devices, and adds a copy of the
// pod that is bound to its node. Budgets count that pod as healthy, and the victims no longer.
// Nominations that the decision ends are cleared, and the decisions of its Gang are committed with it.
//
// Node may have been changed, as to another of [Decision.Tied]: the claims are then bound as they would be there. It is an error
// if a namesake has since taken the place of the pod or of a victim, or if a volume is no longer free. Devices are
// allocated afresh if any have changed since, so two pods never get one; it is an error if too few are left. If it fails, nothing has changed.
func (c *Cluster) Commit(d *Decision) error {
	if d == nil || len(d.Gang) == 0 {
		return c.commit(d)
	}
	return c.atomically(func(work *Cluster) error {
		err := work.commit(d)
		for i := 0; i < len(d.Gang) && err == nil; i++ {
			err = work.commit(d.Gang[i])
		}
		return err
	})
}

// atomically makes a change on a fork, and takes that over if it succeeds.
func (c *Cluster) atomically(change func(work *Cluster) error) error {
	s, err := writable(c)
	if err != nil {
		return err
	}
	work := c.Fork()
	if err := change(work); err != nil {
		return err
	}
	s.Adopt(stored(work))
	return nil
}

func (c *Cluster) commit(d *Decision) error {
	if d == nil || d.Pod == nil {
		return errors.New("the decision has no pod")
	}
	s, err := writable(c)
	if err != nil {
		return err
	}
	held := s.Pods.Find(d.Pod.Namespace, d.Pod.Name)
	switch {
	case !d.Placed() && d.Outcome != Pending && d.Outcome != Gated:
		return kube.ErrorIn(d.Pod, fmt.Errorf("the decision's outcome is %q, and must be Scheduled, Preempts, Pending or Gated", d.Outcome))
	case held != nil && isAnother(held, d.Pod):
		return kube.ErrorIn(d.Pod, errors.New("the decision is stale: the cluster's pod of this name has another UID"))
	case d.Outcome == Pending:
		changed := c.stillUnused(d)
		if !d.KeepsNomination && held != nil && held.Spec.NodeName == "" {
			changed = append(changed, withoutNomination(held)...)
		}
		return c.Add(changed...)
	case !d.Placed():
		return nil
	}
	changed, victims, err := c.effectsOf(d, held)
	if err != nil {
		return kube.ErrorIn(d.Pod, err)
	}
	if err := c.Add(changed...); err != nil {
		return err
	}
	for _, victim := range victims {
		c.Remove(victim)
	}
	return nil
}

// effectsOf returns what placing a pod adds and removes. held is its namesake, or nil.
func (c *Cluster) effectsOf(d *Decision, held *corev1.Pod) (changed []runtime.Object, victims []*corev1.Pod, err error) {
	s := stored(c)
	node, err := nodeID(s, d.Node)
	if err != nil {
		return nil, nil, err
	}
	if victims, err = victimsOf(s, d); err != nil {
		return nil, nil, err
	}
	if changed, err = c.bindClaims(d, Node{s, node}); err != nil {
		return nil, nil, err
	}
	if d.Outcome == Preempts {
		for p := range s.Pods.Nominated.At(d.Node).All() {
			if p.Rank.Priority < priority.Of(d.Pod) {
				changed = append(changed, withoutNomination(p.Object)...)
			}
		}
	}
	bound := s.Rules.Bound(d.Pod, s.Nodes.Objects.At(node))
	devices, err := c.devicesOf(d, held, Node{s, node})
	if err != nil {
		return nil, nil, err
	}
	for _, claim := range devices {
		changed = append(changed, claim)
		claims.Record(bound, claim)
	}
	if !s.Objects.Budgets.Empty() {
		changed = append(changed, recounted(s, bound, append([]*corev1.Pod{held}, victims...))...)
	}
	return append(changed, bound), victims, nil
}

// victimsOf returns the decision's victims as the cluster has them. One that has gone by itself is left out.
func victimsOf(s *store.Store, d *Decision) (victims []*corev1.Pod, _ error) {
	for _, victim := range d.Victims {
		if victim == nil {
			continue
		}
		switch held := s.Pods.Find(victim.Namespace, victim.Name); {
		case held == nil:
		case isAnother(held, victim):
			return nil, fmt.Errorf("the decision is stale: the cluster's pod %s is not its victim, and has another UID", podName(victim))
		case held.Spec.NodeName != cmp.Or(victim.Spec.NodeName, held.Spec.NodeName):
			return nil, fmt.Errorf("the decision is stale: its victim %s has left node %s", podName(victim), victim.Spec.NodeName)
		case d.reservedOn != "" && d.reservedOn != d.Node && held.Spec.NodeName == d.reservedOn:
			return nil, fmt.Errorf("its victims make room on node %s, and not on %s: take those of a Candidate too", d.reservedOn, d.Node)
		default:
			victims = append(victims, held)
		}
	}
	return victims, nil
}

// isAnother reports whether two namesakes are known not to be one object.
func isAnother(a, b kube.Object) bool {
	return a.GetUID() != b.GetUID() && a.GetUID() != "" && b.GetUID() != ""
}

// withoutNomination returns the pod's replacement, if it needs one.
func withoutNomination(pod *corev1.Pod) []runtime.Object {
	if pod.Status.NominatedNodeName == "" {
		return nil
	}
	cleared := *pod
	cleared.Status.NominatedNodeName = ""
	return []runtime.Object{&cleared}
}

// recounted returns the budgets that change when a pod comes and others go. Any may be nil.
func recounted(c *store.Store, comes *corev1.Pod, gone []*corev1.Pod) (budgets []runtime.Object) {
	changes := map[*store.Record]int32{}
	count := func(pod *corev1.Pod, sign int32) {
		if pod == nil || !workload.Healthy(pod) {
			return
		}
		for _, r := range store.Selecting(&c.Objects.Budgets, new(store.TraitsOf(pod))) {
			_, writtenOff := store.Lookup[*policyv1.PodDisruptionBudget](r).Status.DisruptedPods[pod.Name]
			if !writtenOff {
				changes[r] += sign
			}
		}
	}
	count(comes, +1)
	for _, pod := range gone {
		count(pod, -1)
	}
	for r, change := range changes {
		budgets = append(budgets, workload.Recounted(store.Lookup[*policyv1.PodDisruptionBudget](r), change))
	}
	return budgets
}
