package schedule

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

func (c *store) Commit(d *Decision) error {
	if d == nil || d.Pod == nil {
		return errors.New("the decision has no pod")
	}
	if !d.Placed() {
		if held := c.pods.unbound.At(nameIn(d.Pod.Namespace, d.Pod.Name)); held != nil && d.Outcome == Pending && !d.KeepsNomination {
			return c.Add(withoutNomination(held.pod)...)
		}
		return nil
	}
	node, err := c.idOf(d.Node)
	if err != nil {
		return kube.ErrorIn(d.Pod, err)
	}
	target := c.node(node).Object()
	bound := c.rules.Bound(d.Pod, target)
	changed := c.budgetsAfter(bound, d.Victims)
	if d.Outcome == Preempts {
		for p := range c.pods.nominated.At(d.Node).All() {
			if p.rank.Priority < priority.Of(d.Pod) {
				changed = append(changed, withoutNomination(p.pod)...)
			}
		}
	}
	for _, b := range d.Bindings {
		if b.Claim == nil {
			return kube.ErrorIn(d.Pod, errors.New("a binding has no claim"))
		}
		if b.Volume == nil {
			b.Volume = volumes.Provision(b.Claim, c.objects.classOf(b.Claim), target)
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
func (c *store) budgetsAfter(bound *corev1.Pod, victims []*corev1.Pod) (budgets []runtime.Object) {
	if c.objects.budgets.Empty() {
		return nil
	}
	changes := map[*record]int32{}
	count := func(pod *corev1.Pod, sign int32) {
		if pod == nil || !workload.Healthy(pod) {
			return
		}
		for _, r := range c.objects.budgets.Candidates(nil, namespaceOrDefault(pod.Namespace), pod.Labels) {
			_, writtenOff := lookup[*policyv1.PodDisruptionBudget](r).Status.DisruptedPods[pod.Name]
			if !writtenOff && r.selector.Match(pod.Labels) {
				changes[r] += sign
			}
		}
	}
	count(c.Pod(bound.Namespace, bound.Name), -1)
	count(bound, +1)
	for _, victim := range victims {
		if victim != nil {
			count(c.Pod(victim.Namespace, victim.Name), -1)
		}
	}
	for r, change := range changes {
		budgets = append(budgets, workload.Recounted(lookup[*policyv1.PodDisruptionBudget](r), change))
	}
	return budgets
}
