package advise

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/sim"
)

// A guard is a disruption budget, and the pods that it selects.
type guard struct {
	*policyv1.PodDisruptionBudget
	pods []*corev1.Pod
}

// guardsOf returns the budgets over a pod, the narrowest first.
func (c *checker) guardsOf(pod *corev1.Pod) (guards []guard) {
	for _, obj := range c.settled.List(kube.PodDisruptionBudget.Name, pod.Namespace) {
		selector := kube.Selector(obj)
		if !selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		g := guard{PodDisruptionBudget: obj.(*policyv1.PodDisruptionBudget)}
		for _, obj := range c.settled.List(kube.Pod.Name, pod.Namespace) {
			if other := obj.(*corev1.Pod); kube.Active(other) && selector.Matches(labels.Set(other.Labels)) {
				g.pods = append(g.pods, other)
			}
		}
		guards = append(guards, g)
	}
	slices.SortStableFunc(guards, func(a, b guard) int { return cmp.Compare(len(a.pods), len(b.pods)) })
	return guards
}

// budgetPlans returns the changes that might let a pod be evicted, those that give up the least protection first.
func (c *checker) budgetPlans(pod *corev1.Pod) (plans []plan) {
	guards := c.guardsOf(pod)
	var loosened []plan
	for i, kept := range guards {
		alone, ok := c.leaveTo(kept, slices.Delete(slices.Clone(guards), i, i+1), pod)
		if !ok {
			continue
		}
		if len(alone) > 0 {
			plans = append(plans, alone)
		}
		for _, l := range loosenings(kept) {
			loosened = append(loosened, alone.with(c.budgetStep(kept, l)))
		}
	}
	return append(plans, loosened...)
}

// A budgetChange is a change to a budget's spec.
type budgetChange struct {
	summary string
	edit    func(*policyv1.PodDisruptionBudgetSpec)
}

// loosenings returns the ways to have a budget let a crashing pod go, or one healthy pod at a time.
func loosenings(g guard) (all []budgetChange) {
	healthy := ready(slices.Clone(g.pods))
	unhealthy := max(len(g.pods), int(g.Status.ExpectedPods)) - healthy
	limit := func(field string, n int) budgetChange {
		return budgetChange{words.Say("set %s: %d", field, n), func(spec *policyv1.PodDisruptionBudgetSpec) {
			if spec.MinAvailable, spec.MaxUnavailable = nil, new(intstr.FromInt(n)); field == "minAvailable" {
				spec.MinAvailable, spec.MaxUnavailable = spec.MaxUnavailable, nil
			}
		}}
	}
	limits := []budgetChange{limit("maxUnavailable", 1)}
	if unhealthy > 0 {
		limits = append(limits, limit("maxUnavailable", unhealthy+1))
	}
	// Pods that nothing scales can be guarded only by a number to keep.
	limits = append(limits, limit("minAvailable", max(healthy-1, 0)))
	if policy := g.Spec.UnhealthyPodEvictionPolicy; healthy == len(g.pods) || policy != nil && *policy == policyv1.AlwaysAllow {
		return limits
	}
	allow := budgetChange{"set unhealthyPodEvictionPolicy: AlwaysAllow", func(spec *policyv1.PodDisruptionBudgetSpec) {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}}
	all = append(all, allow)
	for _, l := range limits {
		all = append(all, l, budgetChange{words.Say("%s and unhealthyPodEvictionPolicy: AlwaysAllow", l.summary), func(spec *policyv1.PodDisruptionBudgetSpec) {
			l.edit(spec)
			allow.edit(spec)
		}})
	}
	return all
}

// leaveTo returns the steps that take a pod out of every budget but one, if that can be done without leaving any pod unguarded.
func (c *checker) leaveTo(kept guard, others []guard, pod *corev1.Pod) (steps plan, ok bool) {
	selector := kube.Selector(kept.PodDisruptionBudget)
	for _, g := range others {
		onlyHere := slices.DeleteFunc(slices.Clone(g.pods), func(other *corev1.Pod) bool { return selector.Matches(labels.Set(other.Labels)) })
		if len(onlyHere) == 0 {
			steps = steps.with(c.deleteBudget(g, kept.Name))
			continue
		}
		// Only a label that the kept budget asks for is sure to be on later pods too.
		own := kept.Spec.Selector.MatchLabels
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(own)), func(key string) bool {
			return slices.ContainsFunc(onlyHere, func(other *corev1.Pod) bool { return other.Labels[key] == own[key] })
		})
		if len(keys) == 0 {
			return nil, false
		}
		key, value := keys[0], pod.Labels[keys[0]]
		steps = steps.with(c.budgetStep(g, budgetChange{words.Say("stop selecting %s=%s", key, value), func(spec *policyv1.PodDisruptionBudgetSpec) {
			spec.Selector.MatchExpressions = append(spec.Selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{value}})
		}}))
	}
	return steps, true
}

func (c *checker) budgetStep(g guard, change budgetChange) step {
	key := kube.KeyOf(g.PodDisruptionBudget)
	fixed := cmp.Or(find[*policyv1.PodDisruptionBudget](c.input(), key.Namespace, key.Name), g.PodDisruptionBudget).DeepCopy()
	change.edit(&fixed.Spec)
	play := func(s *sim.Simulator) error {
		return amend(s, key, func(obj kube.Object) { change.edit(&obj.(*policyv1.PodDisruptionBudget).Spec) })
	}
	// A budget in an input keeps the status that it is given, so it needs the new one.
	if s := c.settled.Fork(); play(s) == nil {
		fixed.Status = acts.ObjectIn(s, key).(*policyv1.PodDisruptionBudget).Status
	}
	patch := difference(decode(g.Spec), decode(fixed.Spec))
	if patch["selector"] != nil { // a patch replaces it whole
		patch["selector"] = fixed.Spec.Selector
	}
	return step{
		Change: Change{ChangeBudget, words.Say("%s in PodDisruptionBudget %s", change.summary, key.Name)}, cost: costStrategy, play: play, objects: []runtime.Object{fixed},
		commands: []string{cmp.Or(editAtSource(fixed), kubectl("patch", key, "-p", encode(object{"spec": patch})))},
	}
}

// deleteBudget has an input keep the budget, but with no selector, which selects nothing.
func (c *checker) deleteBudget(g guard, kept string) step {
	s, key := c.budgetStep(g, budgetChange{edit: func(spec *policyv1.PodDisruptionBudgetSpec) { spec.Selector = nil }}), kube.KeyOf(g.PodDisruptionBudget)
	s.Summary = words.Say("delete PodDisruptionBudget %s, all of whose pods %s guards", g.Name, kept)
	s.commands = []string{cmp.Or(editAtSource(g.PodDisruptionBudget), kubectl("delete", key))}
	s.play = func(s *sim.Simulator) error { return remove(s, key) }
	return s
}
