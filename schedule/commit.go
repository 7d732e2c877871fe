package schedule

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// Commit carries a decision out at once, without checking that the pod still fits. For a placed pod it
// removes the victims, binds the claims, provisioning a volume for each that takes none, and adds a copy of the
// pod that is bound to its node. Budgets count that pod as healthy, and the victims no longer.
// Nominations that the decision ends are cleared. If it fails, nothing has changed.
func (c *Cluster) Commit(d *Decision) error {
	if d == nil || d.Pod == nil {
		return errors.New("the decision has no pod")
	}
	s := stored(c)
	if !d.Placed() {
		held := s.Pods.Unbound.At(store.NameIn(d.Pod.Namespace, d.Pod.Name))
		if held != nil && d.Outcome == Pending && !d.KeepsNomination {
			return c.Add(withoutNomination(held.Object)...)
		}
		return nil
	}
	node, err := nodeID(s, d.Node)
	if err != nil {
		return kube.ErrorIn(d.Pod, err)
	}
	target := s.Nodes.Objects.At(node)
	bound := s.Rules.Bound(d.Pod, target)
	changed := budgetsAfter(s, bound, d.Victims)
	if d.Outcome == Preempts {
		for p := range s.Pods.Nominated.At(d.Node).All() {
			if p.Rank.Priority < priority.Of(d.Pod) {
				changed = append(changed, withoutNomination(p.Object)...)
			}
		}
	}
	for _, b := range d.Bindings {
		if b.Claim == nil {
			return kube.ErrorIn(d.Pod, errors.New("a binding has no claim"))
		}
		if b.Volume == nil {
			b.Volume = volumes.Provision(b.Claim, s.Objects.ClassOf(b.Claim), target)
			b.Claim = new(*b.Claim)
			b.Claim.Annotations = labels.Merge(b.Claim.Annotations, labels.Set{volumes.SelectedNode: d.Node})
		}
		claim, volume := volumes.Bind(b.Claim, b.Volume)
		changed = append(changed, claim, volume)
	}
	if err := c.Add(append(changed, bound)...); err != nil {
		return err
	}
	for _, victim := range d.Victims {
		c.Remove(victim)
	}
	return nil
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

// budgetsAfter returns the budgets that change when the pod is bound and the victims go.
func budgetsAfter(c *store.Store, bound *corev1.Pod, victims []*corev1.Pod) (budgets []runtime.Object) {
	if c.Objects.Budgets.Empty() {
		return nil
	}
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
	count(c.Pods.Find(bound.Namespace, bound.Name), -1)
	count(bound, +1)
	for _, victim := range victims {
		if victim != nil {
			count(c.Pods.Find(victim.Namespace, victim.Name), -1)
		}
	}
	for r, change := range changes {
		budgets = append(budgets, workload.Recounted(store.Lookup[*policyv1.PodDisruptionBudget](r), change))
	}
	return budgets
}
