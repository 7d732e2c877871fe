package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// Evict is the eviction API, which kubectl drain uses: it deletes a pod unless its
// PodDisruptionBudget forbids that, which [k8s.io/apimachinery/pkg/api/errors.IsTooManyRequests] tells.
// Of opts only GracePeriodSeconds counts.
func (s *Simulator) Evict(namespace, name string, opts metav1.DeleteOptions) error {
	var refusal error // it does not fail the batch, since a budget notes that it was asked
	err := s.Batch(func() error {
		obj, err := s.lookUp(kube.Pod.Name, namespace, name)
		if err != nil {
			return err
		}
		pod := obj.(*corev1.Pod)
		if workload.IsGuarded(pod) {
			if refusal = s.checkBudget(pod); refusal != nil {
				return nil
			}
		}
		s.disrupt(pod, "EvictionByEvictionAPI", "Eviction API: evicting", opts.GracePeriodSeconds)
		return nil
	})
	return cmp.Or(err, refusal)
}

func (s *Simulator) checkBudget(pod *corev1.Pod) error {
	s.countBudgets() // after the earlier writes of a batch
	var budgets []*policyv1.PodDisruptionBudget
	for _, key := range s.budgets.matching(pod) {
		budgets = append(budgets, s.find(key).(*policyv1.PodDisruptionBudget))
	}
	err := workload.CheckEviction(pod, budgets...)
	if err == nil && len(budgets) == 1 && kube.Ready(pod) && s.awaitsTurn(pod, kube.KeyOf(budgets[0])) {
		return workload.Overdrawn(budgets[0], budgets[0].Status.DesiredHealthy)
	}
	return err
}

// wakeBudgets has the budgets among a pod's indexes count again.
func (s *Simulator) wakeBudgets(indexes []indexKey) {
	for _, at := range indexes {
		if at.holds == holdsBudgeted {
			s.work.budgets = append(s.work.budgets, at.of)
		}
	}
}

// countBudgets brings every budget's status up to date, and reports whether any was behind.
func (s *Simulator) countBudgets() bool {
	keys := s.work.budgets
	s.work.budgets = nil
	slices.SortFunc(keys, kube.Key.Compare)
	for _, key := range slices.Compact(keys) {
		if budget, ok := s.find(key).(*policyv1.PodDisruptionBudget); ok {
			s.syncBudget(budget)
		}
	}
	return len(keys) > 0
}

func (s *Simulator) syncBudget(budget *policyv1.PodDisruptionBudget) {
	guarded := s.guardedBy(kube.KeyOf(budget))
	status := guarded.Status(budget, func(key kube.Key) runtime.Object { return s.find(key) })
	if was := &budget.Status; len(was.Conditions) > 0 && was.ObservedGeneration == status.ObservedGeneration &&
		was.CurrentHealthy == status.CurrentHealthy && was.DesiredHealthy == status.DesiredHealthy &&
		was.ExpectedPods == status.ExpectedPods && was.DisruptionsAllowed == status.DisruptionsAllowed {
		return
	}
	if guarded.Pods == 0 {
		s.note(budgetController, budget, "NoPods", "No matching pods found")
	}
	allowed := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
		ObservedGeneration: budget.Generation, LastTransitionTime: s.stamp(),
	}
	if status.DisruptionsAllowed > 0 {
		allowed.Status, allowed.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
	}
	status.Conditions = slices.Clone(budget.Status.Conditions)
	meta.SetStatusCondition(&status.Conditions, allowed)
	budget = edit(budget)
	budget.Status = status
	s.put(budget)
}
