package affinity

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// PodRules is what a pod asks of the pods around it. The rules also work
// backwards: a running pod's anti-affinity keeps the pods that it matches away,
// and its affinity and preferences change their scores.
type PodRules struct {
	// Affinity holds the required affinity terms. See [PodRules.Attracts].
	Affinity []PodTerm
	// AntiAffinity holds the required anti-affinity terms. Each forbids its domains on its own.
	AntiAffinity []PodTerm
	// Preferred holds preferred affinity, with positive weights, then preferred anti-affinity, with negative ones.
	Preferred []PodTerm
}

// A PodTerm selects pods, and names the node label whose values say what is near them.
type PodTerm struct {
	TopologyKey string
	Selector    Selector
	// Namespaces and NamespaceSelector each add namespaces to look in.
	// A term that was written with neither has its own pod's namespace here.
	Namespaces        []string
	NamespaceSelector Selector
	// Weight is set for preferred terms.
	Weight int32
}

// ForPods compiles the pod's affinity and anti-affinity to other pods.
// Like the scheduler it ignores matchLabelKeys, which [MergeLabelKeys] has dealt with by then.
func ForPods(pod *corev1.Pod) (rules PodRules, err error) {
	a := pod.Spec.Affinity
	if a == nil {
		return rules, nil
	}
	if rules.Affinity, err = rules.compile(pod, a.PodAffinity, 1); err != nil {
		return PodRules{}, under(err, "spec.affinity.podAffinity")
	}
	if rules.AntiAffinity, err = rules.compile(pod, (*corev1.PodAffinity)(a.PodAntiAffinity), -1); err != nil {
		return PodRules{}, under(err, "spec.affinity.podAntiAffinity")
	}
	return rules, nil
}

// compile returns the required terms, and adds the preferred ones to r with this sign.
func (r *PodRules) compile(pod *corev1.Pod, a *corev1.PodAffinity, sign int32) (terms []PodTerm, _ error) {
	if a == nil {
		return nil, nil
	}
	for i, required := range a.RequiredDuringSchedulingIgnoredDuringExecution {
		term, err := compilePodTerm(pod, &required)
		if err != nil {
			return nil, under(err, "requiredDuringSchedulingIgnoredDuringExecution[%d]", i)
		}
		terms = append(terms, term)
	}
	for i, preferred := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		if preferred.Weight < 0 {
			return nil, under(badWeight(preferred.Weight), "preferredDuringSchedulingIgnoredDuringExecution[%d]", i)
		}
		term, err := compilePodTerm(pod, &preferred.PodAffinityTerm)
		if err != nil {
			return nil, under(err, "preferredDuringSchedulingIgnoredDuringExecution[%d].podAffinityTerm", i)
		}
		term.Weight = sign * preferred.Weight
		r.Preferred = append(r.Preferred, term)
	}
	return terms, nil
}

func compilePodTerm(pod *corev1.Pod, source *corev1.PodAffinityTerm) (term PodTerm, err error) {
	term = PodTerm{TopologyKey: source.TopologyKey, Namespaces: source.Namespaces}
	if term.TopologyKey == "" {
		return term, field.Required(field.NewPath("topologyKey"), "can not be empty")
	}
	if term.Selector, err = CompileSelector(source.LabelSelector); err != nil {
		return term, under(err, "labelSelector")
	}
	if term.NamespaceSelector, err = CompileSelector(source.NamespaceSelector); err != nil {
		return term, under(err, "namespaceSelector")
	}
	if len(term.Namespaces) == 0 && term.NamespaceSelector.None {
		term.Namespaces = []string{namespaceOf(pod)}
	}
	return term, nil
}

func namespaceOf(pod *corev1.Pod) string { return cmp.Or(pod.Namespace, metav1.NamespaceDefault) }

// Covers reports whether the term looks in this namespace. The labels may be nil; the
// one that holds the namespace's name, which every namespace has, need not be among them.
func (t PodTerm) Covers(namespace string, labels map[string]string) bool {
	if slices.Contains(t.Namespaces, namespace) {
		return true
	}
	for _, r := range t.NamespaceSelector.Requirements {
		value, present := labels[r.Key]
		if r.Key == corev1.LabelMetadataName {
			value, present = namespace, true
		}
		if !r.Match(value, present) {
			return false
		}
	}
	return !t.NamespaceSelector.None
}

// Match reports whether the term selects the pod, given the labels of that pod's namespace.
func (t PodTerm) Match(pod *corev1.Pod, namespaceLabels map[string]string) bool {
	return t.Covers(namespaceOf(pod), namespaceLabels) && t.Selector.Match(pod.Labels)
}

// Attracts reports whether the pod satisfies the required affinity. One pod must
// match all the terms: two pods that match one each do not count.
func (r PodRules) Attracts(pod *corev1.Pod, namespaceLabels map[string]string) bool {
	for _, t := range r.Affinity {
		if !t.Match(pod, namespaceLabels) {
			return false
		}
	}
	return len(r.Affinity) > 0
}

// MergeLabelKeys returns the selector as the API server stores it when a pod is created: with
// "key In (value)" added for each of matchKeys and "key NotIn (value)" for each of mismatchKeys,
// the values being the pod's. Keys that the pod lacks are skipped, and a nil selector stays nil.
func MergeLabelKeys(selector *metav1.LabelSelector, matchKeys, mismatchKeys []string, podLabels map[string]string) *metav1.LabelSelector {
	if selector == nil || len(matchKeys)+len(mismatchKeys) == 0 {
		return selector
	}
	merged := selector.DeepCopy()
	merge := func(keys []string, op metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := podLabels[key]; ok {
				merged.MatchExpressions = append(merged.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: op, Values: []string{value}})
			}
		}
	}
	merge(matchKeys, metav1.LabelSelectorOpIn)
	merge(mismatchKeys, metav1.LabelSelectorOpNotIn)
	return merged
}
