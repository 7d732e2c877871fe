package index

import (
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/cow"
)

// Traits is all that a selector can tell about a pod.
type Traits struct {
	Namespace   string
	Labels      map[string]string
	Terminating bool
}

// NewCohort returns a cohort that is in no index yet.
func NewCohort(t Traits) *Cohort {
	type pair struct{ key, value string }
	pairs := make([]pair, 0, 16)
	for key, value := range t.Labels {
		pairs = append(pairs, pair{key, value})
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.key, b.key) })
	k := make(Key, 0, 512).Text(t.Namespace).Bool(t.Terminating)
	for _, p := range pairs {
		k = k.Text(p.key).Text(p.value)
	}
	return NewEntry(k, t)
}

// A Cohort is the pods that share their traits, such as the replicas of a Deployment.
// A selector is tested once for all of them.
type Cohort = Entry[Traits]

// Cohorts indexes the pods on nodes by namespace and label.
type Cohorts struct {
	table       Table[Traits]
	byLabel     Groups[label, *Cohort]
	byNamespace Groups[string, *Cohort]
}

// Add counts a pod on a node. It returns the index's own cohort for it, and whether it is the first of its namespace.
func (c *Cohorts) Add(o cow.Owner, like *Cohort, node int32) (_ *Cohort, first bool) {
	cohort, isNew := c.table.Add(o, like, node)
	if isNew {
		first = !c.Inhabit(cohort.Value.Namespace)
		cohort.Value.Labels = maps.Clone(cohort.Value.Labels) // it outlives its first pod, which may then be changed
		c.file(o, cohort, true)
	}
	return cohort, first
}

// Remove undoes one Add, and reports whether the pod was the last of its namespace.
func (c *Cohorts) Remove(o cow.Owner, cohort *Cohort, node int32) (last bool) {
	if !c.table.Remove(o, cohort, node) {
		return false
	}
	c.file(o, cohort, false)
	return !c.Inhabit(cohort.Value.Namespace)
}

func (c *Cohorts) file(o cow.Owner, cohort *Cohort, member bool) {
	namespace := cohort.Value.Namespace
	c.byNamespace.Put(o, namespace, cohort, member)
	for key, value := range cohort.Value.Labels {
		c.byLabel.Put(o, label{namespace, key, value}, cohort, member)
	}
}

// Inhabit reports whether a namespace has pods on nodes.
func (c *Cohorts) Inhabit(namespace string) bool { return c.byNamespace.Peek(namespace) != nil }

// Namespaces returns, in no order, all that have.
func (c *Cohorts) Namespaces() []string { return c.byNamespace.AppendKeys(nil) }

// A Query selects the pods that match all of its terms, of which it has at least one.
type Query struct {
	Terms           []affinity.PodTerm
	SkipTerminating bool
}

// NamespaceLabels returns the labels of a namespace.
type NamespaceLabels func(namespace string) map[string]string

// Match reports whether the query selects pods with these traits.
func (q Query) Match(t *Traits, labelsOf NamespaceLabels) bool {
	return q.selects(t) && q.covers(t.Namespace, labelsOf)
}

func (q Query) selects(t *Traits) bool {
	for i := range q.Terms {
		if !q.Terms[i].Selector.Match(t.Labels) {
			return false
		}
	}
	return !q.SkipTerminating || !t.Terminating
}

func (q Query) covers(namespace string, labelsOf NamespaceLabels) bool {
	for i := range q.Terms {
		var labels map[string]string
		if len(q.Terms[i].NamespaceSelector.Requirements) > 0 {
			labels = labelsOf(namespace)
		}
		if !q.Terms[i].Covers(namespace, labels) {
			return false
		}
	}
	return true
}

// Key identifies the query.
func (q Query) Key() string {
	k := make(Key, 0, 256).Bool(q.SkipTerminating)
	for _, term := range q.Terms {
		term.TopologyKey, term.Weight = "", 0 // neither changes which pods are selected
		k = k.Term(&term)
	}
	return string(k)
}

// Count appends to counts how many pods the query selects on each node, in some distinct namespaces. A node may come
// several times, and the order is not fixed. visits is the number of namespaces and cohorts that it looked at.
func (c *Cohorts) Count(counts []cow.Count, q Query, namespaces []string, labelsOf NamespaceLabels) (_ []cow.Count, visits int) {
	if slices.ContainsFunc(q.Terms, func(t affinity.PodTerm) bool { return t.Selector.None }) {
		return counts, 0
	}
	gather := func(cohorts cow.Map[*Cohort, struct{}]) {
		for cohort := range cohorts.All() {
			if visits++; q.selects(&cohort.Value) {
				counts = c.table.Nodes(cohort).AppendTo(counts)
			}
		}
	}
	search := func(namespace string) {
		if visits++; !q.covers(namespace, labelsOf) {
			return
		}
		all := c.byNamespace.At(namespace)
		var anchor *affinity.Requirement
		fewest := all.Len()
		for i := range q.Terms {
			if r, n := rarest(&c.byLabel, namespace, q.Terms[i].Selector.Requirements); n < fewest {
				anchor, fewest = r, n
			}
		}
		if anchor == nil {
			gather(all)
			return
		}
		for i, value := range anchor.Values {
			if !slices.Contains(anchor.Values[:i], value) {
				gather(c.byLabel.At(label{namespace, anchor.Key, value}))
			}
		}
	}
	for _, namespace := range namespaces {
		search(namespace)
	}
	return counts, visits
}

// Clone returns a query that shares no memory with the pod that q was compiled from.
func (q Query) Clone() Query {
	q.Terms = slices.Clone(q.Terms)
	for i, term := range q.Terms {
		q.Terms[i] = CloneTerm(term)
	}
	return q
}

// CloneTerm is [Query.Clone] for one term.
func CloneTerm(t affinity.PodTerm) affinity.PodTerm {
	t.Namespaces, t.Selector, t.NamespaceSelector = slices.Clone(t.Namespaces), CloneSelector(t.Selector), CloneSelector(t.NamespaceSelector)
	return t
}

// CloneSelector is [Query.Clone] for one selector.
func CloneSelector(s affinity.Selector) affinity.Selector {
	s.Requirements = slices.Clone(s.Requirements)
	for i := range s.Requirements {
		s.Requirements[i].Values = slices.Clone(s.Requirements[i].Values)
	}
	return s
}
