package validate

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *checker) affinity(a *corev1.Affinity, p *field.Path) {
	if n := a.NodeAffinity; n != nil {
		at := p.Child("nodeAffinity")
		if n.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			c.nodeSelector(n.RequiredDuringSchedulingIgnoredDuringExecution, at.Child(requiredField))
		}
		for i := range n.PreferredDuringSchedulingIgnoredDuringExecution {
			term, at := &n.PreferredDuringSchedulingIgnoredDuringExecution[i], at.Child(preferredField).Index(i)
			c.weight(term.Weight, at)
			c.nodeTerm(&term.Preference, false, at.Child("preference"))
		}
	}
	if a := a.PodAffinity; a != nil {
		c.podTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, p.Child("podAffinity"))
	}
	if a := a.PodAntiAffinity; a != nil {
		c.podTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, p.Child("podAntiAffinity"))
	}
}

func (c *checker) weight(weight int32, term *field.Path) {
	if weight < 1 || weight > 100 {
		c.invalid(term.Child("weight"), weight, "must be in the range 1-100")
	}
}

func (c *checker) nodeSelector(s *corev1.NodeSelector, p *field.Path) {
	p = p.Child("nodeSelectorTerms")
	if len(s.NodeSelectorTerms) == 0 {
		c.required(p, "must have at least one node selector term")
	}
	for i := range s.NodeSelectorTerms {
		c.nodeTerm(&s.NodeSelectorTerms[i], true, p.Index(i))
	}
}

func (c *checker) nodeTerm(term *corev1.NodeSelectorTerm, checkValues bool, p *field.Path) {
	for i, r := range term.MatchExpressions {
		at := p.Child("matchExpressions").Index(i)
		switch r.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			if len(r.Values) == 0 {
				c.required(at.Child("values"), "must be specified when `operator` is 'In' or 'NotIn'")
			}
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			if len(r.Values) > 0 {
				c.forbidden(at.Child("values"), "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
			}
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			if len(r.Values) != 1 {
				c.required(at.Child("values"), "must be specified single value when `operator` is 'Lt' or 'Gt'")
			}
		default:
			c.invalid(at.Child("operator"), r.Operator, "not a valid selector operator")
		}
		c.labelKey(r.Key, at.Child("key"))
		for j, value := range r.Values {
			if checkValues && c.NodeValuesValidated && !plainLabelValue(value) {
				c.invalid(at.Child("values").Index(j), value, validation.IsValidLabelValue(value)...)
			}
		}
	}
	for i, r := range term.MatchFields {
		at := p.Child("matchFields").Index(i)
		if r.Operator != corev1.NodeSelectorOpIn && r.Operator != corev1.NodeSelectorOpNotIn {
			c.invalid(at.Child("operator"), r.Operator, "not a valid selector operator")
		} else if len(r.Values) != 1 {
			c.required(at.Child("values"), "must be only one value when `operator` is 'In' or 'NotIn' for node field selector")
		}
		if r.Key != metav1.ObjectNameField {
			c.invalid(at.Child("key"), r.Key, "not a valid field selector key")
			continue
		}
		for j, name := range r.Values {
			c.dnsName(name, at.Child("values").Index(j))
		}
	}
}

func (c *checker) podTerms(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, p *field.Path) {
	for i := range required {
		c.podTerm(&required[i], p.Child(requiredField).Index(i))
	}
	for i := range preferred {
		at := p.Child(preferredField).Index(i)
		c.weight(preferred[i].Weight, at)
		c.podTerm(&preferred[i].PodAffinityTerm, at.Child("podAffinityTerm"))
	}
}

func (c *checker) podTerm(term *corev1.PodAffinityTerm, p *field.Path) {
	c.selector(term.LabelSelector, p.Child("labelSelector"))
	c.selector(term.NamespaceSelector, p.Child("namespaceSelector"))
	for _, namespace := range term.Namespaces {
		c.dnsLabel(namespace, p.Child("namespace"))
	}
	c.labelKeys(term.MatchLabelKeys, term.LabelSelector, p.Child("matchLabelKeys"))
	c.labelKeys(term.MismatchLabelKeys, term.LabelSelector, p.Child("mismatchLabelKeys"))
	c.keysSelectedTwice(term.MatchLabelKeys, term.LabelSelector, p)
	for i, key := range term.MatchLabelKeys {
		if slices.Contains(term.MismatchLabelKeys, key) {
			c.invalid(p.Child("matchLabelKeys").Index(i), key, "exists in both matchLabelKeys and mismatchLabelKeys")
		}
	}
	if term.TopologyKey == "" {
		c.required(p.Child("topologyKey"), "can not be empty")
	}
	c.labelKey(term.TopologyKey, p.Child("topologyKey"))
}

// labelKeys checks the keys that are to be merged into a selector.
func (c *checker) labelKeys(keys []string, selector *metav1.LabelSelector, p *field.Path) {
	if len(keys) > 0 && selector == nil {
		c.forbidden(p, "must not be specified when labelSelector is not set")
		return
	}
	for i, key := range keys {
		c.labelKey(key, p.Index(i))
	}
}

const keyInSelector = "exists in both matchLabelKeys and labelSelector"

// keysSelectedTwice runs after the merge, so a key that was also written in the selector is there twice.
func (c *checker) keysSelectedTwice(keys []string, selector *metav1.LabelSelector, p *field.Path) {
	if len(keys) == 0 || selector == nil {
		return
	}
	selected := seen[string]{}
	for key := range selector.MatchLabels {
		selected[key] = true
	}
	position := map[string]int{}
	for i, key := range keys {
		position[key] = i
	}
	for _, r := range selector.MatchExpressions {
		if i, merged := position[r.Key]; selected.again(r.Key) && merged {
			c.invalid(p.Index(i), r.Key, keyInSelector)
		}
	}
}

func (c *checker) spread(constraints []corev1.TopologySpreadConstraint, p *field.Path) {
	for i := range constraints {
		s, at := &constraints[i], p.Index(i)
		if s.MaxSkew < 1 {
			c.invalid(at.Child("maxSkew"), s.MaxSkew, positive)
		}
		if s.TopologyKey == "" {
			c.required(at.Child("topologyKey"), "can not be empty")
		}
		oneOf(c, s.WhenUnsatisfiable, at.Child("whenUnsatisfiable"), corev1.DoNotSchedule, corev1.ScheduleAnyway)
		if slices.ContainsFunc(constraints[i+1:], func(later corev1.TopologySpreadConstraint) bool {
			return later.TopologyKey == s.TopologyKey && later.WhenUnsatisfiable == s.WhenUnsatisfiable
		}) {
			c.add(field.Duplicate(at.Child("{topologyKey, whenUnsatisfiable}"), fmt.Sprintf("{%s, %s}", s.TopologyKey, s.WhenUnsatisfiable)))
		}
		if s.MinDomains != nil && *s.MinDomains < 1 {
			c.invalid(at.Child("minDomains"), *s.MinDomains, positive)
		}
		if s.MinDomains != nil && s.WhenUnsatisfiable != corev1.DoNotSchedule {
			c.invalid(at.Child("minDomains"), *s.MinDomains, "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not "+string(s.WhenUnsatisfiable))
		}
		c.inclusionPolicy(s.NodeAffinityPolicy, at.Child("nodeAffinityPolicy"))
		c.inclusionPolicy(s.NodeTaintsPolicy, at.Child("nodeTaintsPolicy"))
		c.spreadKeys(s, at)
		c.selector(s.LabelSelector, at.Child("labelSelector"))
	}
}

func (c *checker) inclusionPolicy(policy *corev1.NodeInclusionPolicy, p *field.Path) {
	if policy != nil {
		oneOf(c, *policy, p, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	}
}

func (c *checker) spreadKeys(s *corev1.TopologySpreadConstraint, p *field.Path) {
	c.labelKeys(s.MatchLabelKeys, s.LabelSelector, p.Child("matchLabelKeys"))
	if c.SpreadKeysMergedOnCreate {
		c.keysSelectedTwice(s.MatchLabelKeys, s.LabelSelector, p)
		return
	}
	if s.LabelSelector == nil {
		return
	}
	for i, key := range s.MatchLabelKeys {
		_, selected := s.LabelSelector.MatchLabels[key]
		if selected || slices.ContainsFunc(s.LabelSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key }) {
			c.invalid(p.Child("matchLabelKeys").Index(i), key, keyInSelector)
		}
	}
}

// AddedAffinity returns what is wrong with a scheduler profile's node affinity, which
// may be nil. Its terms are parsed as selectors, so the rules are not quite a pod's.
func AddedAffinity(a *corev1.NodeAffinity, p *field.Path) field.ErrorList {
	var c checker
	check := func(term corev1.NodeSelectorTerm, p *field.Path) {
		c.nodeTerm(&corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions}, true, p)
		for i, r := range term.MatchExpressions {
			if r.Operator != corev1.NodeSelectorOpGt && r.Operator != corev1.NodeSelectorOpLt || len(r.Values) != 1 {
				continue
			}
			if _, err := strconv.ParseInt(r.Values[0], 10, 64); err != nil {
				c.invalid(p.Child("matchExpressions").Index(i).Child("values").Index(0), r.Values[0], "for 'Gt', 'Lt' operators, the value must be an integer")
			}
		}
		c.nodeTerm(&corev1.NodeSelectorTerm{MatchFields: term.MatchFields}, true, p)
	}
	if a == nil {
		return nil
	}
	if required := a.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for i, term := range required.NodeSelectorTerms {
			check(term, p.Child(requiredField, "nodeSelectorTerms").Index(i))
		}
	}
	for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		check(term.Preference, p.Child(preferredField).Index(i).Child("preference"))
	}
	return c.errs
}
