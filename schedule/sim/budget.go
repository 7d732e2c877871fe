package sim

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const statusInternalError = 500

// Evict is the eviction API, which kubectl drain uses: it deletes a pod unless its
// PodDisruptionBudget forbids that, which [apierrors.IsTooManyRequests] tells.
// Of opts only GracePeriodSeconds counts.
func (s *Simulator) Evict(namespace, name string, opts metav1.DeleteOptions) error {
	var refusal error // it does not fail the batch, since a budget notes that it was asked
	err := s.Batch(func() error {
		obj, err := s.lookUp(kube.Pod.Name, namespace, name)
		if err != nil {
			return err
		}
		pod := obj.(*corev1.Pod)
		if kube.Active(pod) && pod.Status.Phase != corev1.PodPending {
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
	keys := s.budgets.matching(pod)
	if len(keys) == 0 {
		return nil
	}
	if len(keys) > 1 {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: statusInternalError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	s.countBudgets() // after the earlier writes of a batch
	budget := s.find(keys[0]).(*policyv1.PodDisruptionBudget)
	status := &budget.Status
	if !kube.Ready(pod) && (ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy) {
		return nil
	}
	healthy := status.CurrentHealthy
	if status.DisruptionsAllowed > 0 {
		if !s.awaitsTurn(pod, keys[0]) {
			return nil
		}
		healthy = status.DesiredHealthy
	}
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, healthy),
	}}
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
	pods := indexed[*corev1.Pod](s, byBudget(kube.KeyOf(budget)))
	s.call.steps += len(pods) / podsPerStep
	status := workload.BudgetStatus(budget, slices.Values(pods), func(key kube.Key) runtime.Object { return s.find(key) })
	if was := &budget.Status; len(was.Conditions) > 0 && was.ObservedGeneration == status.ObservedGeneration &&
		was.CurrentHealthy == status.CurrentHealthy && was.DesiredHealthy == status.DesiredHealthy &&
		was.ExpectedPods == status.ExpectedPods && was.DisruptionsAllowed == status.DisruptionsAllowed {
		return
	}
	if len(pods) == 0 {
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
