package reference

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// meets reports whether the labels meet one requirement, of any kind of selector.
func meets(labels map[string]string, key, operator string, values []string) bool {
	value, present := labels[key]
	switch operator {
	case "In":
		return present && slices.Contains(values, value)
	case "NotIn":
		return !meets(labels, key, "In", values)
	case "Exists":
		return present
	case "DoesNotExist":
		return !present
	}
	have, err1 := strconv.ParseInt(value, 10, 64)
	bound, err2 := strconv.ParseInt(values[0], 10, 64)
	return err1 == nil && err2 == nil && (operator == "Gt" && have > bound || operator == "Lt" && have < bound)
}

func hasLabels(labels, wanted map[string]string) bool {
	for key, value := range wanted {
		if have, ok := labels[key]; !ok || have != value {
			return false
		}
	}
	return true
}

// matches reports whether the labels meet all of a selector. A nil one matches nothing, an empty one everything.
func matches(s *metav1.LabelSelector, labels map[string]string) bool {
	return s != nil && hasLabels(labels, s.MatchLabels) &&
		all(s.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
			return meets(labels, e.Key, string(e.Operator), e.Values)
		})
}

func isEmpty(s *metav1.LabelSelector) bool {
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0
}

// require narrows a selector to the objects that have a label.
func require(s *metav1.LabelSelector, key, value string) {
	in := metav1.LabelSelectorRequirement{Key: key, Operator: "In", Values: []string{value}}
	s.MatchExpressions = append(s.MatchExpressions, in)
}

// matchesNodeSelector reports whether a node matches any of the terms. A nil selector matches every node.
func matchesNodeSelector(s *corev1.NodeSelector, name string, labels map[string]string) bool {
	return s == nil || slices.ContainsFunc(s.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return matchesNodeTerm(term, name, labels)
	})
}

// matchesNodeTerm reports whether a node meets all of a term, of which an empty one matches nothing.
// It passes over matchFields for a node without a name, as a volume's affinity sees one.
func matchesNodeTerm(term corev1.NodeSelectorTerm, name string, labels map[string]string) bool {
	meetsAll := func(labels map[string]string, requirements []corev1.NodeSelectorRequirement) bool {
		return all(requirements, func(e corev1.NodeSelectorRequirement) bool {
			return meets(labels, e.Key, string(e.Operator), e.Values)
		})
	}
	return len(term.MatchExpressions)+len(term.MatchFields) > 0 &&
		meetsAll(labels, term.MatchExpressions) &&
		(name == "" || meetsAll(map[string]string{"metadata.name": name}, term.MatchFields))
}

func all[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
}

// orZero reads an optional field.
func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
