package advise

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
)

// A Group is the nodes that refuse a pod for the same causes, though perhaps by different amounts.
type Group struct {
	// Nodes has the nearest miss first.
	Nodes []string
	// Reasons are those of the first node.
	Reasons []schedule.Reason
}

// A slip reports whether a reason would vanish from the node if a misspelling were corrected.
type slip func(cause schedule.Cause, node string) bool

// groupByCause groups the nodes that are not feasible, the nearest miss first.
func groupByCause(verdicts []schedule.Verdict, isSlip slip) []Group {
	type miss struct {
		*schedule.Verdict
		cause    string
		distance float64
	}
	var misses []miss
	var cause []byte
	causes := map[string]string{} // so that thousands of nodes share a few strings
	for i := range verdicts {
		v := &verdicts[i]
		if v.Feasible {
			continue
		}
		m, terms := miss{Verdict: v}, map[alternative]float64{}
		cause = cause[:0]
		for _, r := range v.Reasons {
			weight := weigh(r)
			if cause = appendCause(cause, r); isSlip(r.Cause, v.Node) {
				cause, weight = append(cause, '~'), 0.1
			}
			if term, ok := alternativeOf(r); ok {
				terms[term] += weight
			} else {
				m.distance += weight
			}
		}
		m.distance += nearest(terms, schedule.FromNodeAffinity) + nearest(terms, schedule.FromProfile)
		if m.cause = causes[string(cause)]; m.cause == "" {
			m.cause = string(cause)
			causes[m.cause] = m.cause
		}
		misses = append(misses, m)
	}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(a.distance, b.distance) })

	var groups []Group
	index := map[string]int{}
	for _, m := range misses {
		i, known := index[m.cause]
		if !known {
			i, index[m.cause], groups = len(groups), len(groups), append(groups, Group{Reasons: m.Reasons})
		}
		groups[i].Nodes = append(groups[i].Nodes, m.Node)
	}
	return groups
}

// An alternative is one of several terms, of which a node need match only one.
type alternative struct {
	source schedule.Source
	term   int
}

func alternativeOf(r schedule.Reason) (alternative, bool) {
	switch c := r.Cause.(type) {
	case schedule.UnmetRequirement:
		return alternative{c.Source, c.Term}, c.Source != schedule.FromNodeSelector
	case schedule.UnusableTerm:
		return alternative{c.Source, c.Term}, true
	}
	return alternative{}, false
}

// nearest returns the least distance among the terms of one source, or 0 if there are none.
func nearest(terms map[alternative]float64, source schedule.Source) (least float64) {
	for term, distance := range terms {
		if term.source == source && (least == 0 || distance < least) {
			least = distance
		}
	}
	return least
}

// weigh says how far one reason puts a node from fitting. A full node is nearer
// than a wrong one, and of full nodes the one that lacks least is the nearest.
func weigh(r schedule.Reason) float64 {
	switch c := r.Cause.(type) {
	case schedule.Shortage:
		if c.Requested > 0 && c.Requested <= c.Allocatable {
			return 0.5 + min((float64(c.Requested)-float64(c.Free))/float64(c.Requested), 1)/2
		}
		return 1.5 + float64(c.Requested-c.Allocatable)/float64(max(c.Requested, 1))
	case schedule.UntoleratedTaint:
		if isControlPlane(c.Taint.Key) {
			return 5
		} else if c.Taint.Key == corev1.TaintNodeUnschedulable {
			return 0 // the cordon is a reason of its own
		}
	case schedule.DeviceProblem:
		if len(c.Holders) > 0 {
			return 1
		}
	case schedule.UnusableTerm:
		return 10
	}
	if r.Unresolvable {
		return 1.5
	}
	return 1
}

// appendCause appends what a reason has in common with those of other nodes.
func appendCause(b []byte, r schedule.Reason) []byte {
	b = append(append(append(b, 0), r.Predicate...), r.Message...)
	number := func(n int) { b = strconv.AppendInt(append(b, ' '), int64(n), 10) }
	switch c := r.Cause.(type) {
	case schedule.UntoleratedTaint:
		b = append(b, c.Taint.ToString()...)
	case schedule.UnmetRequirement:
		b = append(b, c.Source...)
		number(c.Term)
		number(c.Index)
	case schedule.Shortage:
		b = strconv.AppendBool(b, c.Requested > c.Allocatable)
	case schedule.PortInUse:
		number(int(c.Port))
	case schedule.VolumeProblem:
		b = append(b, c.Claim...)
	case schedule.DeviceProblem:
		b = append(b, c.Kind+" "+c.Claim+" "+c.Request...)
	case schedule.MissingTopology:
		b = append(b, c.TopologyKey...)
	case schedule.Skew:
		number(c.Constraint.Index)
	case schedule.MissingCompanion:
		number(c.Index)
	case schedule.Repelled:
		b = append(b, c.Term.TopologyKey...)
	}
	return b
}
