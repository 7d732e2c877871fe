package advise

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
)

// A vocabulary is the labels in use, against which misspelt ones are recognised.
type vocabulary struct {
	values map[string]map[string]bool
	// corrections spares each of thousands of nodes the search for the same one.
	corrections map[string]*affinity.Requirement
}

func newVocabulary() *vocabulary {
	return &vocabulary{map[string]map[string]bool{}, map[string]*affinity.Requirement{}}
}

func (v *vocabulary) add(key, value string) {
	if v.values[key] == nil {
		v.values[key] = map[string]bool{}
	}
	v.values[key][value] = true
}

func nodeVocabulary(nodes []schedule.Node) *vocabulary {
	v := newVocabulary()
	for _, node := range nodes {
		v.add(metav1.ObjectNameField, node.Name())
		for key, value := range node.Object().Labels {
			v.add(key, value)
		}
	}
	return v
}

func podVocabulary(pods []*corev1.Pod) *vocabulary {
	v := newVocabulary()
	for _, pod := range pods {
		for key, value := range pod.Labels {
			v.add(key, value)
		}
	}
	return v
}

func (v *vocabulary) hasKey(key string) bool { return v.values[key] != nil }

// correctKey returns the key in use that an unknown one most likely stands for, or "".
func (v *vocabulary) correctKey(key string) string {
	if v.hasKey(key) {
		return ""
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(v.values)), func(k string) bool { return k == metav1.ObjectNameField })
	if near := likeliest(key, keys, 2); near != "" {
		return near
	}
	// "zone" for "topology.kubernetes.io/zone". Of several, the shortest is the one that is not deprecated.
	keys = slices.DeleteFunc(keys, func(k string) bool { return !strings.HasSuffix(k, "/"+key) })
	if len(keys) == 0 {
		return ""
	}
	return slices.MinFunc(keys, func(a, b string) int { return len(a) - len(b) })
}

// correct returns the requirement as it was probably meant, if it names a key or value that is a slip away from one in use.
func (v *vocabulary) correct(r affinity.Requirement) (affinity.Requirement, bool) {
	id := r.String()
	meant, known := v.corrections[id]
	if !known {
		meant = v.search(r)
		v.corrections[id] = meant
	}
	if meant == nil {
		return r, false
	}
	return *meant, true
}

func (v *vocabulary) search(r affinity.Requirement) *affinity.Requirement {
	meant := r
	if key := v.correctKey(r.Key); key != "" {
		meant.Key = key
	}
	if r.Operator == corev1.NodeSelectorOpIn || r.Operator == corev1.NodeSelectorOpNotIn {
		inUse := v.values[meant.Key]
		meant.Values = slices.Clone(r.Values)
		for i, value := range r.Values {
			if inUse[value] {
				continue
			}
			if near := likeliest(value, slices.Sorted(maps.Keys(inUse)), 1); near != "" && !slices.Contains(meant.Values, near) {
				meant.Values[i] = near
			}
		}
		// A similar key with quite other values is another label.
		if !slices.ContainsFunc(meant.Values, func(value string) bool { return inUse[value] }) {
			return nil
		}
	}
	if meant.Key == r.Key && slices.Equal(meant.Values, r.Values) {
		return nil
	}
	return &meant
}

// likeliest returns the candidate, at most so many slips away, that word is a misspelling of, or "".
func likeliest(word string, candidates []string, slips int) string {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c string) bool { return c == "" || areSiblings(word, c) })
	// People seldom get the first letter wrong, which decides between "ssd" and "hdd" for "sdd".
	sameStart := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool { return word == "" || c[0] != word[0] })
	near := words.Nearest(word, append(sameStart, candidates...)...)
	if near == "" || words.Distance(strings.ToLower(word), strings.ToLower(near)) > slips {
		return ""
	}
	return near
}

// areSiblings reports whether two names differ as members of a series do, such as
// "rack-1" and "rack-2" or "us-east-1a" and "us-east-1b", rather than by a slip.
func areSiblings(a, b string) bool {
	stem := func(s string) string {
		if n := len(s); n > 1 && (s[n-2] == '-' || unicode.IsDigit(rune(s[n-2]))) {
			s = s[:n-1]
		}
		return strings.Map(func(r rune) rune {
			if unicode.IsDigit(r) {
				return -1
			}
			return r
		}, s)
	}
	return !strings.EqualFold(a, b) && (len(a) < 3 || stem(a) == stem(b))
}

// isSlip is the [slip] for node labels.
func (a *Advisor) isSlip(cause schedule.Cause, nodeName string) bool {
	unmet, ok := cause.(schedule.UnmetRequirement)
	if !ok || unmet.Source == schedule.FromProfile {
		return false
	}
	meant, misspelt := a.nodeLabels().correct(unmet.Requirement)
	if !misspelt {
		return false
	}
	node, ok := a.cluster.Node(nodeName)
	return ok && meant.Match(meant.ValueOn(node.Object()))
}
