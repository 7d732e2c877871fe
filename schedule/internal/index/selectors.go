package index

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// A label is a pod label within a namespace. An empty namespace or key stands for any.
type label struct {
	namespace, key, value string
}

// rarest returns the In requirement whose values have the fewest entries, or nil if there is no In.
// Whatever matches the requirements has one of that one's labels.
func rarest[V comparable](g *Groups[label, V], namespace string, requirements []affinity.Requirement) (best *affinity.Requirement, size int) {
	size = math.MaxInt
	for i := range requirements {
		r := &requirements[i]
		if r.Operator != corev1.NodeSelectorOpIn {
			continue
		}
		n := 0
		for _, value := range r.Values {
			n += g.At(label{namespace, r.Key, value}).Len()
		}
		if n < size {
			best, size = r, n
		}
	}
	return best, size
}

// Selectors finds, among many things that select pods, the few that may select a given pod.
// Each is filed under a label that all its pods must have.
type Selectors[V comparable] struct {
	filed Groups[label, V]
	// anywhere counts those that were filed under no namespace.
	anywhere int
}

// Put files v, or unfiles it given the same arguments. With no namespaces it may select in any.
func (s *Selectors[V]) Put(o cow.Owner, v V, namespaces []string, selector affinity.Selector, member bool) {
	if selector.None {
		return
	}
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	if slices.Contains(namespaces, "") {
		s.anywhere += 2*int(Bit(member)) - 1
	}
	for i, namespace := range namespaces {
		if slices.Contains(namespaces[:i], namespace) {
			continue
		}
		anchor, _ := rarest(&s.filed, namespace, selector.Requirements)
		if anchor == nil {
			s.filed.Put(o, label{namespace: namespace}, v, member)
			continue
		}
		for j := range selector.Requirements {
			// The rarest may since have become another, so unfiling tries them all.
			if r := &selector.Requirements[j]; r == anchor || !member {
				for _, value := range r.Values {
					s.filed.Put(o, label{namespace, r.Key, value}, v, member)
				}
			}
		}
	}
}

// Empty reports whether nothing is filed.
func (s *Selectors[V]) Empty() bool { return s.filed.Len() == 0 }

// Candidates appends to list, once each and in no order, all that select such a pod, and some that do not.
func (s *Selectors[V]) Candidates(list []V, namespace string, labels map[string]string) []V {
	return s.Within(s.Within(list, namespace, labels), "", labels)
}

// Within is [Selectors.Candidates] for those that were filed under this very namespace.
func (s *Selectors[V]) Within(list []V, namespace string, labels map[string]string) []V {
	if s.Empty() || namespace == "" && s.anywhere == 0 {
		return list
	}
	list = s.filed.At(label{namespace: namespace}).AppendKeys(list)
	for key, value := range labels {
		if key != "" {
			list = s.filed.At(label{namespace, key, value}).AppendKeys(list)
		}
	}
	return list
}

// SameSelector reports whether two selectors are written alike.
func SameSelector(a, b affinity.Selector) bool {
	return a.None == b.None && slices.EqualFunc(a.Requirements, b.Requirements, func(a, b affinity.Requirement) bool {
		return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
	})
}
