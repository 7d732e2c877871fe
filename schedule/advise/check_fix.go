package advise

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
)

// advise plays a case again, and gives the counterexample of one of its errors a decision and fixes.
func (c *checker) advise(check Check, tests suite, x *Counterexample, owner kube.Key, cause string) error {
	o, err := tests.try(c.settled.Fork(), x.Case)
	if err != nil {
		return err
	}
	f := o.fault(SeverityError, cause, owner)
	switch {
	case check == Rollout:
		x.Fixes = c.retireFirst(owner)
	case check == Drain && f.pending == nil && len(f.stuck) > 0:
		x.Fixes = c.loosenBudget(x.Case, owner, budgetOver(c.settled, f.stuck[0].Pod))
	}
	return c.explainPending(x, o, f.pending)
}

// explainPending adds the decision for a pod, which may be nil, and fixes for it if there are none yet.
func (c *checker) explainPending(x *Counterexample, o *outcome, pod *corev1.Pod) (err error) {
	if pod == nil {
		return nil
	}
	after := New(c.scheduler, o.cluster, c.objects...)
	after.input, after.lost = c.input, sets.New(o.lost...)
	if x.Decision, err = after.explain(pod); err != nil || len(x.Fixes) > 0 {
		return err
	}
	x.Fixes, err = after.Fixes(pod)
	return err
}

// spares returns a test of whether a case ends with no error for the workload.
func spares(owner kube.Key) func(*outcome, error) bool {
	return func(o *outcome, err error) bool {
		return err == nil && !slices.ContainsFunc(o.faults, func(f *fault) bool { return f.owner == owner && f.severity == SeverityError })
	}
}

// loosenBudget returns the fix of letting one pod go at a time, if the node then drains.
func (c *checker) loosenBudget(node string, owner kube.Key, budget *policyv1.PodDisruptionBudget) []Fix {
	if budget == nil {
		return nil
	}
	loosen := func(b *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
		b = b.DeepCopy()
		b.Spec.MinAvailable, b.Spec.MaxUnavailable = nil, new(intstr.FromInt32(1))
		return b
	}
	s, given := c.settled.Fork(), find[*policyv1.PodDisruptionBudget](c.input(), budget.Namespace, budget.Name)
	if _, err := s.Update(loosen(budget)); err != nil || given == nil || !spares(owner)(c.drainNode(s.Fork(), node)) {
		return nil
	}
	// A budget in an input keeps the status that it is given, so it needs the new one.
	fixed := loosen(given)
	if updated, err := s.Get(kube.PodDisruptionBudget.Name, budget.Namespace, budget.Name); err == nil {
		fixed.Status = updated.(*policyv1.PodDisruptionBudget).Status
	}
	return patchFix(Change{ChangeBudget, "set maxUnavailable: 1 in PodDisruptionBudget " + budget.Name}, fixed, object{"minAvailable": nil, "maxUnavailable": 1})
}

// retireFirst returns the fix of taking an old pod away before adding a new one, if the rollout then finishes.
func (c *checker) retireFirst(key kube.Key) []Fix {
	change := func(d *appsv1.Deployment) *appsv1.Deployment {
		d = d.DeepCopy()
		d.Spec.Strategy = appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))},
		}
		return d
	}
	s, given := c.settled.Fork(), find[*appsv1.Deployment](c.input(), key.Namespace, key.Name)
	running, ok := objectIn(s, key).(*appsv1.Deployment)
	if !ok || given == nil {
		return nil
	}
	if _, err := s.Update(change(running)); err != nil || !spares(key)(c.roll(s, key)) {
		return nil
	}
	fixed := change(given)
	return patchFix(Change{ChangeStrategy, "set maxSurge: 0 and maxUnavailable: 1, so that an old pod makes way for each new one"}, fixed,
		object{"strategy": fixed.Spec.Strategy})
}

// patchFix returns the fix that makes one change to one object's spec.
func patchFix(change Change, fixed kube.Object, spec object) []Fix {
	return []Fix{{
		Summary: summarise(change), Changes: []Change{change}, Objects: whole(fixed),
		Commands: []string{kubectl("patch", kube.KeyOf(fixed), "-p", encode(object{"spec": spec}))},
	}}
}
