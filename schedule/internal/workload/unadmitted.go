package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// Unadmitted returns an unbound pod like an admitted one, less what admission
// works out for itself and may refuse to be given. Its spec is its own.
func Unadmitted(pod *corev1.Pod) *corev1.Pod {
	again := kube.Unbound(pod)
	again.Spec = *again.Spec.DeepCopy()
	spec := &again.Spec
	spec.Priority, spec.PreemptionPolicy, spec.Overhead = nil, nil, nil
	UnmergeLabelKeys(spec)
	return again
}

// UnmergeLabelKeys takes out of selectors what admission has put there for matchLabelKeys, and would refuse to see again.
func UnmergeLabelKeys(spec *corev1.PodSpec) {
	unmerge := func(selector *metav1.LabelSelector, keys ...string) {
		if selector != nil && len(keys) > 0 {
			selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return slices.Contains(keys, e.Key) })
		}
	}
	for _, term := range kube.PodTerms(spec.Affinity) {
		unmerge(term.LabelSelector, slices.Concat(term.MatchLabelKeys, term.MismatchLabelKeys)...)
	}
	for _, c := range spec.TopologySpreadConstraints {
		unmerge(c.LabelSelector, c.MatchLabelKeys...)
	}
}
