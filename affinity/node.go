package affinity

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// NodeRules is what a pod asks of a node's labels and name. The zero value accepts every node.
type NodeRules struct {
	// Selector is the nodeSelector.
	Selector Selector
	// Required holds the alternatives, one of which a node must match. Nil asks for nothing.
	Required []NodeTerm
	// Preferred holds the terms that add their weight to a node that matches.
	Preferred []NodeTerm
}

// A NodeTerm is a set of requirements that a node must meet together.
// A term without requirements matches no node.
type NodeTerm struct {
	// Requirements holds the matchExpressions, then the matchFields.
	Requirements []Requirement
	// Weight is set for preferred terms.
	Weight int32
	// Err marks a term that an API server may hold but the scheduler cannot parse, such as
	// Gt "7.5". Such a term matches no node; if it is preferred, scoring fails with this error.
	Err error
}

// ForNodes compiles the pod's nodeSelector and node affinity.
func ForNodes(pod *corev1.Pod) (NodeRules, error) {
	var nodeAffinity *corev1.NodeAffinity
	if pod.Spec.Affinity != nil {
		nodeAffinity = pod.Spec.Affinity.NodeAffinity
	}
	rules, err := CompileNodeAffinity(nodeAffinity)
	if err != nil {
		return NodeRules{}, under(err, "spec.affinity.nodeAffinity")
	}
	rules.Selector = SelectorOf(pod.Spec.NodeSelector)
	return rules, nil
}

// CompileNodeAffinity compiles node affinity that is not a pod's, such as a profile's or a volume's. It may be nil.
func CompileNodeAffinity(a *corev1.NodeAffinity) (rules NodeRules, err error) {
	if a == nil {
		return rules, nil
	}
	if required := a.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		// With no terms nothing matches, which one empty term says too.
		rules.Required = make([]NodeTerm, max(1, len(required.NodeSelectorTerms)))
		for i, term := range required.NodeSelectorTerms {
			if rules.Required[i], err = compileNodeTerm(term, i); err != nil {
				return NodeRules{}, under(err, "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[%d]", i)
			}
		}
	}
	for i, preferred := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		term, err := compileNodeTerm(preferred.Preference, i)
		if err != nil {
			return NodeRules{}, under(err, "preferredDuringSchedulingIgnoredDuringExecution[%d].preference", i)
		}
		if term.Weight = preferred.Weight; term.Weight < 0 {
			return NodeRules{}, under(badWeight(term.Weight), "preferredDuringSchedulingIgnoredDuringExecution[%d]", i)
		}
		rules.Preferred = append(rules.Preferred, term)
	}
	return rules, nil
}

func badWeight(weight int32) error {
	return field.Invalid(field.NewPath("weight"), weight, "must be in the range 1-100")
}

func compileNodeTerm(source corev1.NodeSelectorTerm, index int) (NodeTerm, error) {
	term := NodeTerm{Requirements: make([]Requirement, 0, len(source.MatchExpressions)+len(source.MatchFields))}
	var unparsable []error
	for i, e := range source.MatchExpressions {
		r := Requirement{Key: e.Key, Operator: e.Operator, Values: e.Values}
		if err := r.check(true); err != nil {
			return term, under(err, "matchExpressions[%d]", i)
		}
		if !r.parses() {
			// The scheduler quotes this function's error, so it supplies the words.
			var root *field.Path
			_, err := labels.NewRequirement(r.Key, selectionOperators[r.Operator], slices.Clone(r.Values),
				field.WithPath(root.Index(index).Child("matchExpressions").Index(i)))
			unparsable = append(unparsable, err)
		}
		term.Requirements = append(term.Requirements, r)
	}
	for i, e := range source.MatchFields {
		r := Requirement{Key: e.Key, Operator: e.Operator, Values: e.Values, Field: true}
		if err := r.check(true); err != nil {
			return term, under(err, "matchFields[%d]", i)
		}
		term.Requirements = append(term.Requirements, r)
	}
	term.Err = flatten(unparsable)
	return term, nil
}

func flatten(errs []error) error {
	if all := utilerrors.Flatten(utilerrors.NewAggregate(errs)); all != nil {
		return all
	}
	return nil
}

var selectionOperators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn:    selection.In,
	corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpGt:    selection.GreaterThan,
	corev1.NodeSelectorOpLt:    selection.LessThan,
}

// parses reports whether every value is a label value, and an integer where one is needed.
// So a negative bound does not parse: a label value cannot start with a dash.
func (r Requirement) parses() bool {
	for _, value := range r.Values {
		if !isLabelValue(value) {
			return false
		}
		if r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt {
			if _, err := strconv.ParseInt(value, 10, 64); err != nil {
				return false
			}
		}
	}
	return true
}

// isLabelValue is validation.IsValidLabelValue without its regular expression,
// which would cost more than the rest of compiling.
func isLabelValue(s string) bool {
	for i := range len(s) {
		c := s[i]
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		inside := 0 < i && i < len(s)-1
		if !alphanumeric && (!inside || c != '-' && c != '_' && c != '.') {
			return false
		}
	}
	return len(s) <= validation.LabelValueMaxLength
}

// Usable reports whether the term could match at all: it has requirements, and they parse.
func (t NodeTerm) Usable() bool { return t.Err == nil && len(t.Requirements) > 0 }

// Match reports whether the node meets every requirement of the term.
func (t NodeTerm) Match(node *corev1.Node) bool {
	for _, r := range t.Requirements {
		if !r.Match(r.ValueOn(node)) {
			return false
		}
	}
	return t.Usable()
}

// ValueOn returns what the requirement looks at on this node: a label, or the name.
func (r Requirement) ValueOn(node *corev1.Node) (value string, present bool) {
	if r.Field {
		return node.Name, true
	}
	value, present = node.Labels[r.Key]
	return value, present
}

// Match reports whether the node matches the nodeSelector and, if there are any, one of the required terms.
func (r NodeRules) Match(node *corev1.Node) bool {
	return r.Selector.Match(node.Labels) &&
		(r.Required == nil || slices.ContainsFunc(r.Required, func(t NodeTerm) bool { return t.Match(node) }))
}

// Score returns the sum of the weights of the preferred terms that the node matches.
func (r NodeRules) Score(node *corev1.Node) int64 {
	var sum int64
	for _, t := range r.Preferred {
		if t.Match(node) {
			sum += int64(t.Weight)
		}
	}
	return sum
}

// ScoreErr returns the error with which the scheduler gives up scoring this pod, or nil: see [NodeTerm.Err].
func (r NodeRules) ScoreErr() error {
	var errs []error
	for _, t := range r.Preferred {
		if t.Err != nil && t.Weight != 0 {
			errs = append(errs, t.Err)
		}
	}
	return flatten(errs)
}

// Names returns the only nodes that the required terms can match, if each term
// names its node with matchFields, as a DaemonSet pod's does. Otherwise pinned is false.
func (r NodeRules) Names() (names []string, pinned bool) {
	for _, t := range r.Required {
		var name string
		named, agreed := false, true
		for _, req := range t.Requirements {
			if req.Field && req.Operator == corev1.NodeSelectorOpIn {
				agreed = agreed && (!named || name == req.Values[0])
				name, named = req.Values[0], true
			}
		}
		if !named {
			return nil, false
		}
		if agreed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, r.Required != nil
}
