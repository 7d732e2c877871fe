package store

// A term with a namespaceSelector is found by a label that its namespaces must have, and finds them by it.

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
)

// scope stands for the namespaces with a label. Their name is one, and then the scope is the namespace itself.
func scope(key, value string) string {
	if key == corev1.LabelMetadataName {
		return value
	}
	return "\x00" + key + "=" + value
}

// scopesOf returns scopes that hold all of a term's namespaces between them, and false if there are no such.
func scopesOf(term *affinity.PodTerm) ([]string, bool) {
	if term.NamespaceSelector.None {
		return term.Namespaces, true
	}
	for _, r := range term.NamespaceSelector.Requirements {
		if r.Operator == corev1.NodeSelectorOpIn {
			scopes := slices.Clone(term.Namespaces)
			for _, value := range r.Values {
				scopes = append(scopes, scope(r.Key, value))
			}
			return scopes, true
		}
	}
	return nil, false
}

func (s *Objects) namespace(name string) *Record { return s.Find(kube.Namespace.Key("", name)) }

func (s *Objects) namespaceLabels(name string) map[string]string {
	if r := s.namespace(name); r != nil {
		return r.labels
	}
	return nil
}

func (c *Store) fileNamespace(o cow.Owner, r *Record, sign int32) {
	c.tallies = cow.List[tally]{} // its labels may change what a query selects
	for key, value := range r.labels {
		if key != corev1.LabelMetadataName {
			c.Objects.scopes.Put(o, scope(key, value), r.key.Name, sign > 0)
		}
	}
	if c.Pods.Cohorts.Inhabit(r.key.Name) && r.key.Name != corev1.NamespaceDefault {
		c.undeclared -= sign
	}
}

// notePopulation follows a namespace that has got its first bound pod, or lost its last.
func (c *Store) notePopulation(namespace string, sign int32) {
	if namespace != corev1.NamespaceDefault && c.Objects.namespace(namespace) == nil {
		c.undeclared += sign
	}
}

// LacksNamespaces reports whether a bound pod's Namespace, other than the default one, is not among the objects.
func (c *Store) LacksNamespaces() bool { return c.undeclared > 0 }

// namespacesOf returns once each namespace that a term may cover and that may have pods.
func (c *Store) namespacesOf(term *affinity.PodTerm) []string {
	scopes, bounded := scopesOf(term)
	if !bounded {
		return c.Pods.Cohorts.Namespaces()
	}
	if len(scopes) == 1 && term.NamespaceSelector.None {
		return scopes
	}
	names := slices.Clone(scopes) // no pod is in one that stands for a label
	for _, scope := range scopes {
		names = c.Objects.scopes.At(scope).AppendKeys(names)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// TermsOver returns, once each and in no order, the bound pods' terms that select pods with these traits.
func (c *Store) TermsOver(pod *index.Traits) []*Term {
	filed := &c.Pods.termsOver
	if filed.Empty() {
		return nil
	}
	terms := filed.Candidates(nil, pod.Namespace, pod.Labels)
	for key, value := range c.Objects.namespaceLabels(pod.Namespace) {
		if key == corev1.LabelMetadataName {
			continue
		}
		for _, term := range filed.Within(nil, scope(key, value), pod.Labels) {
			if !slices.Contains(term.Value.Namespaces, pod.Namespace) { // or it has been found by name
				terms = append(terms, term)
			}
		}
	}
	return slices.DeleteFunc(terms, func(term *Term) bool { return !c.IsOver(term, pod) })
}

// IsOver reports whether a term selects pods with these traits.
func (c *Store) IsOver(term *Term, pod *index.Traits) bool {
	return c.Selects(index.Query{Terms: []affinity.PodTerm{term.Value.PodTerm}}, pod)
}
