// Package affinity says what a pod's placement rules mean: node selectors and
// node affinity ([ForNodes]), pod affinity and anti-affinity ([ForPods]), and
// topology spread ([ForSpread]).
//
// Compiling can fail, with the path of the field at fault; matching cannot.
// Compiled rules are plain data that share memory with the objects they came from.
// Treat them as read-only, and any number of goroutines may use them.
package affinity

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A Requirement is one test of one label.
type Requirement struct {
	Key      string
	Operator corev1.NodeSelectorOperator
	Values   []string
	// Field marks a matchFields requirement, which tests the node's name instead of a label.
	Field bool
}

// Match reports whether a label with this value, or an absent one, meets the requirement.
// An absent label meets only NotIn and DoesNotExist. Gt and Lt need integers on both sides.
func (r Requirement) Match(value string, present bool) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return present && slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return !present || !slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpExists:
		return present
	case corev1.NodeSelectorOpDoesNotExist:
		return !present
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if !present || len(r.Values) != 1 {
			return false
		}
		have, haveErr := strconv.ParseInt(value, 10, 64)
		bound, boundErr := strconv.ParseInt(r.Values[0], 10, 64)
		if haveErr != nil || boundErr != nil {
			return false
		}
		if r.Operator == corev1.NodeSelectorOpGt {
			return have > bound
		}
		return have < bound
	}
	return false
}

// String words the requirement as a label selector would: "disk=ssd", "zone in (a,b)", "!spot", "cores>8".
func (r Requirement) String() string {
	values := strings.Join(r.Values, ",")
	switch single := len(r.Values) == 1; {
	case r.Operator == corev1.NodeSelectorOpExists:
		return r.Key
	case r.Operator == corev1.NodeSelectorOpDoesNotExist:
		return "!" + r.Key
	case r.Operator == corev1.NodeSelectorOpGt:
		return r.Key + ">" + values
	case r.Operator == corev1.NodeSelectorOpLt:
		return r.Key + "<" + values
	case r.Operator == corev1.NodeSelectorOpIn && single:
		return r.Key + "=" + values
	case r.Operator == corev1.NodeSelectorOpNotIn && single:
		return r.Key + "!=" + values
	}
	return fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), values)
}

// check refuses a requirement that has no meaning. Paths are relative to the requirement.
func (r Requirement) check(forNodes bool) error {
	switch op := r.Operator; {
	case r.Field && r.Key != metav1.ObjectNameField:
		return field.Invalid(field.NewPath("key"), r.Key, "not a valid field selector key")
	case r.Field && op != corev1.NodeSelectorOpIn && op != corev1.NodeSelectorOpNotIn:
		return field.Invalid(field.NewPath("operator"), op, "not a valid selector operator")
	case r.Field && len(r.Values) != 1:
		return field.Required(field.NewPath("values"), "must be only one value when `operator` is 'In' or 'NotIn' for node field selector")
	case op == corev1.NodeSelectorOpIn || op == corev1.NodeSelectorOpNotIn:
		if len(r.Values) == 0 {
			return field.Required(field.NewPath("values"), "must be specified when `operator` is 'In' or 'NotIn'")
		}
	case op == corev1.NodeSelectorOpExists || op == corev1.NodeSelectorOpDoesNotExist:
		if len(r.Values) > 0 {
			return field.Forbidden(field.NewPath("values"), "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
		}
	case forNodes && (op == corev1.NodeSelectorOpGt || op == corev1.NodeSelectorOpLt):
		if len(r.Values) != 1 {
			return field.Required(field.NewPath("values"), "must be specified single value when `operator` is 'Lt' or 'Gt'")
		}
	default:
		return field.Invalid(field.NewPath("operator"), op, "not a valid selector operator")
	}
	return nil
}

// under moves err below a path. Paths are built on the way out so that valid input allocates none.
func under(err error, format string, args ...any) error {
	if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		fieldErr.Field = fmt.Sprintf(format, args...) + "." + fieldErr.Field
	}
	return err
}

// appendEquals appends one In requirement per label, sorted by key.
func appendEquals(list []Requirement, labels map[string]string) []Requirement {
	if len(labels) == 0 {
		return list
	}
	start, values := len(list), make([]string, 0, len(labels))
	list = slices.Grow(list, len(labels))
	for key, value := range labels {
		values = append(values, value)
		n := len(values)
		list = append(list, Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values[n-1 : n : n]})
	}
	slices.SortFunc(list[start:], func(a, b Requirement) int { return strings.Compare(a.Key, b.Key) })
	return list
}

// A Selector is a compiled label selector. The zero Selector matches everything.
type Selector struct {
	// Requirements must all be met.
	Requirements []Requirement
	// None marks a selector that was left out, which matches nothing.
	None bool
}

// SelectorOf returns the selector that asks for exactly these labels, as a Service's does.
func SelectorOf(labels map[string]string) Selector {
	return Selector{Requirements: appendEquals(nil, labels)}
}

// CompileSelector compiles s. A nil selector matches nothing and an empty one everything.
func CompileSelector(s *metav1.LabelSelector) (Selector, error) {
	if s == nil {
		return Selector{None: true}, nil
	}
	compiled := SelectorOf(s.MatchLabels)
	for i, e := range s.MatchExpressions {
		r := Requirement{Key: e.Key, Operator: corev1.NodeSelectorOperator(e.Operator), Values: e.Values}
		if err := r.check(false); err != nil {
			return Selector{}, under(err, "matchExpressions[%d]", i)
		}
		compiled.Requirements = append(compiled.Requirements, r)
	}
	return compiled, nil
}

// Match reports whether the labels meet every requirement.
func (s Selector) Match(labels map[string]string) bool {
	for i := range s.Requirements {
		r := &s.Requirements[i]
		if value, present := labels[r.Key]; !r.Match(value, present) {
			return false
		}
	}
	return !s.None
}

// Empty reports whether the selector matches everything by asking for nothing.
func (s Selector) Empty() bool { return !s.None && len(s.Requirements) == 0 }

// String words the selector as kubectl's -l flag takes it, or as "<nothing>" or "<everything>".
func (s Selector) String() string {
	switch {
	case s.None:
		return "<nothing>"
	case s.Empty():
		return "<everything>"
	}
	words := make([]string, len(s.Requirements))
	for i, r := range s.Requirements {
		words[i] = r.String()
	}
	return strings.Join(words, ",")
}
