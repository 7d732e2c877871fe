package advise

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// budgetOver returns the first budget of the settled state that selects the pod, or nil.
func (c *checker) budgetOver(pod *corev1.Pod) *policyv1.PodDisruptionBudget {
	if budgets := c.budgetsOver(pod); len(budgets) > 0 {
		return budgets[0]
	}
	return nil
}

// budgetsOver returns all of them, by name.
func (c *checker) budgetsOver(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	budgets := slices.DeleteFunc(c.budgets().Candidates(nil, pod.Namespace, pod.Labels), func(b *selectingBudget) bool { return !b.selector.Match(pod.Labels) })
	slices.SortFunc(budgets, func(a, b *selectingBudget) int { return cmp.Compare(a.Name, b.Name) })
	all := make([]*policyv1.PodDisruptionBudget, len(budgets))
	for i, b := range budgets {
		all[i] = b.PodDisruptionBudget
	}
	return all
}

type selectingBudget struct {
	*policyv1.PodDisruptionBudget
	selector affinity.Selector
}

func (c *checker) fileBudgets() *index.Selectors[*selectingBudget] {
	filed, owner := new(index.Selectors[*selectingBudget]), cow.NewOwner()
	for _, obj := range c.settled.List(kube.PodDisruptionBudget.Name, "") {
		budget := obj.(*policyv1.PodDisruptionBudget)
		if selector, err := affinity.CompileSelector(budget.Spec.Selector); err == nil {
			filed.Put(owner, &selectingBudget{budget, selector}, []string{budget.Namespace}, selector, true)
		}
	}
	return filed
}
