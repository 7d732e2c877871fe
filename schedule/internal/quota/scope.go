package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
)

// inScope reports whether a quota counts obj. A quota with scopes counts only pods, or only claims.
func inScope(quota *corev1.ResourceQuota, obj kube.Object) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if quota.Spec.ScopeSelector != nil {
		scopes = append(scopes, quota.Spec.ScopeSelector.MatchExpressions...)
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool {
		switch o := obj.(type) {
		case *corev1.Pod:
			return !podMeets(o, scope)
		case *corev1.PersistentVolumeClaim:
			return !claimMeets(o, scope)
		}
		return true
	})
}

func podMeets(pod *corev1.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return priority.QoS(pod) == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return priority.QoS(pod) != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		crosses := func(t *corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil }
		return slices.ContainsFunc(kube.PodTerms(pod.Spec.Affinity), crosses)
	case corev1.ResourceQuotaScopePriorityClass:
		return selects(scope, pod.Spec.PriorityClassName)
	}
	return false
}

// claimMeets goes by each attributes class that a claim asks for, has or is moving to.
func claimMeets(claim *corev1.PersistentVolumeClaim, scope corev1.ScopedResourceSelectorRequirement) bool {
	classes := slices.DeleteFunc([]string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}, func(class string) bool { return class == "" })
	if len(classes) == 0 {
		classes = []string{""}
	}
	return scope.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass &&
		slices.ContainsFunc(classes, func(class string) bool { return selects(scope, class) })
}

// selects matches the name of a class, which is empty if there is none.
func selects(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	listed := class != "" && slices.Contains(scope.Values, class)
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return listed
	case corev1.ScopeSelectorOpNotIn:
		return !listed
	}
	return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
}
