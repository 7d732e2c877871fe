package affinity

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// SpreadRules is a pod's topology spread constraints, each kind in the order written.
type SpreadRules struct {
	// Hard holds the DoNotSchedule constraints, and Soft the ScheduleAnyway ones.
	Hard, Soft []Constraint
}

// A Constraint asks that the pods it selects, in the pod's own namespace, be spread evenly over the values of a node label.
type Constraint struct {
	// Index is the constraint's place in the list that it was written in.
	Index       int
	TopologyKey string
	// Selector includes what matchLabelKeys adds.
	Selector            Selector
	MaxSkew, MinDomains int32
	// HonorAffinity leaves out the nodes that the pod's nodeSelector and required node
	// affinity refuse, and HonorTaints those whose taints it does not tolerate.
	HonorAffinity, HonorTaints bool
}

// ForSpread compiles the pod's topology spread constraints.
func ForSpread(pod *corev1.Pod) (SpreadRules, error) {
	return compileSpread("spec.topologySpreadConstraints", pod.Spec.TopologySpreadConstraints, pod.Labels)
}

// DefaultSpread compiles a profile's default constraints for a pod that has none of its own.
// The selector, which takes the place of theirs, comes from the pod's Services and
// controller; if it is empty there is nothing to spread.
func DefaultSpread(constraints []corev1.TopologySpreadConstraint, selector Selector) (SpreadRules, error) {
	rules, err := compileSpread("", constraints, nil)
	if err != nil || selector.Empty() {
		return SpreadRules{}, err
	}
	for _, list := range [][]Constraint{rules.Hard, rules.Soft} {
		for i := range list {
			list[i].Selector = selector
		}
	}
	return rules, nil
}

// SystemSpread returns the default constraints of a profile that lists none.
func SystemSpread() []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{
		{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
	}
}

func compileSpread(path string, list []corev1.TopologySpreadConstraint, labels map[string]string) (SpreadRules, error) {
	var rules SpreadRules
	for i := range list {
		c, err := compileConstraint(&list[i], labels)
		if err != nil {
			return SpreadRules{}, under(err, "%s[%d]", path, i)
		}
		c.Index = i
		if list[i].WhenUnsatisfiable == corev1.DoNotSchedule {
			rules.Hard = append(rules.Hard, c)
		} else {
			rules.Soft = append(rules.Soft, c)
		}
	}
	return rules, nil
}

func compileConstraint(source *corev1.TopologySpreadConstraint, podLabels map[string]string) (c Constraint, err error) {
	c = Constraint{
		TopologyKey:   source.TopologyKey,
		MaxSkew:       source.MaxSkew,
		MinDomains:    ptr.Deref(source.MinDomains, 1),
		HonorAffinity: source.NodeAffinityPolicy == nil || *source.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		HonorTaints:   source.NodeTaintsPolicy != nil && *source.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	switch when := source.WhenUnsatisfiable; {
	case c.MaxSkew < 1:
		return c, field.Invalid(field.NewPath("maxSkew"), c.MaxSkew, "must be greater than zero")
	case c.MinDomains < 1:
		return c, field.Invalid(field.NewPath("minDomains"), c.MinDomains, "must be greater than zero")
	case c.TopologyKey == "":
		return c, field.Required(field.NewPath("topologyKey"), "can not be empty")
	case when != corev1.DoNotSchedule && when != corev1.ScheduleAnyway:
		return c, field.NotSupported(field.NewPath("whenUnsatisfiable"), when, []corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway})
	}
	if c.Selector, err = CompileSelector(MergeLabelKeys(source.LabelSelector, source.MatchLabelKeys, nil, podLabels)); err != nil {
		return c, under(err, "labelSelector")
	}
	return c, nil
}

// Counted returns the selector for the running pods that count towards a domain. It is the
// constraint's, except that an empty selector counts no pods, as it does before Kubernetes 1.38. Terminating pods never count.
func (c Constraint) Counted() Selector {
	if c.Selector.Empty() {
		return Selector{None: true}
	}
	return c.Selector
}

// Floor returns the count that a hard constraint measures skew from: the fewest
// pods in any eligible domain, or 0 while there are fewer such domains than MinDomains.
func (c Constraint) Floor(fewest int64, domains int) int64 {
	if domains < int(c.MinDomains) {
		return 0
	}
	return fewest
}

// Ceiling returns the most pods that a domain may hold before a pod with these labels
// joins it under a hard constraint. The pod counts itself if the selector matches it.
func (c Constraint) Ceiling(floor int64, podLabels map[string]string) int64 {
	if c.Selector.Match(podLabels) {
		return floor + int64(c.MaxSkew) - 1
	}
	return floor + int64(c.MaxSkew)
}

// Penalty returns what a soft constraint holds against a node: perPod for each pod
// counted in its domain, plus base. domains is their number among the nodes being scored.
// A node's penalties are summed and rounded, and the lowest sum scores best.
func (c Constraint) Penalty(domains int) (perPod, base float64) {
	return math.Log(float64(domains + 2)), float64(c.MaxSkew - 1)
}
