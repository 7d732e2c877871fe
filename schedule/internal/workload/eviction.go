package workload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
)

const statusInternalError = 500

// CheckEviction returns the eviction API's refusal of a pod that these budgets select, or nil.
func CheckEviction(pod *corev1.Pod, budgets ...*policyv1.PodDisruptionBudget) error {
	switch {
	case len(budgets) == 0 || !IsGuarded(pod):
		return nil
	case len(budgets) > 1:
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: statusInternalError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	spec, status := &budgets[0].Spec, &budgets[0].Status
	if status.DisruptionsAllowed > 0 || !Healthy(pod) && (ptr.Deref(spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy) {
		return nil
	}
	return Overdrawn(budgets[0], status.CurrentHealthy)
}

// IsGuarded reports whether budgets bear on the pod's eviction. They do not on one that has ended, or is known not to have started.
func IsGuarded(pod *corev1.Pod) bool {
	return kube.Active(pod) && pod.Spec.NodeName != "" && (pod.Status.Phase != corev1.PodPending || Healthy(pod))
}

// Overdrawn returns the refusal by a budget that has so many healthy pods.
func Overdrawn(budget *policyv1.PodDisruptionBudget, healthy int32) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, budget.Status.DesiredHealthy, healthy),
	}}
	return err
}
