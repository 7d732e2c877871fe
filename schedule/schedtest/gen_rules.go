package schedtest

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var namespaceLabels = vocabularyOf(map[string][]string{"env": {"prod", "dev"}})

func nodeName(id int) string { return "n" + strconv.Itoa(id) }

func (d *drawer) nodeName() string { return pick(d, d.NodeNames...) }

func (d *drawer) taint() corev1.Taint { return pick(d, d.NodeTaints...) }

func (d *drawer) toleration() corev1.Toleration {
	taint := d.taint()
	d.Maybe(10, func() {
		taint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	})
	t := corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
	t.Operator = pick(d, corev1.TolerationOpEqual, "")
	d.Maybe(40, func() {
		t.Operator, t.Value = corev1.TolerationOpExists, ""
		d.Maybe(20, func() { t.Key = "" })
	})
	d.Maybe(30, func() { t.Effect = "" })
	d.Maybe(50, func() {
		if seconds := pick[int64](d, 60, 0, 300, -1); t.Effect == corev1.TaintEffectNoExecute {
			t.TolerationSeconds = &seconds
		}
	})
	return t
}

func (d *drawer) nodeRequirement() corev1.NodeSelectorRequirement {
	key := pick(d, d.nodeLabels.keys...)
	r := corev1.NodeSelectorRequirement{Key: key, Values: some(d, 3, d.NodeLabels[key]...)}
	r.Operator = pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
	d.Maybe(25, func() {
		r.Operator, r.Values = pick(d, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist), nil
	})
	d.Maybe(40, func() {
		if !slices.ContainsFunc(d.NodeLabels[key], isInteger) {
			return
		}
		r.Operator, r.Values = pick(d, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), []string{pick(d, "4", "7", "16", "0")}
		d.Maybe(5, func() { r.Values = []string{"7.5"} }) // the API server accepts it, the scheduler cannot read it
	})
	return r
}

func isInteger(s string) bool {
	_, err := strconv.ParseInt(s, 10, 64)
	return err == nil
}

func (d *drawer) nodeTerm() (term corev1.NodeSelectorTerm) {
	d.Maybe(88, func() { term.MatchExpressions = several(d, 1, 2, d.nodeRequirement) })
	d.Maybe(15, func() { term.MatchFields = several(d, 1, 2, d.nameRequirement) })
	return term
}

func (d *drawer) nameRequirement() corev1.NodeSelectorRequirement {
	op := pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
	return corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: op, Values: []string{d.nodeName()}}
}

func (d *drawer) weight() int32 { return pick[int32](d, 1, 10, 29, 50, 71, 100) }

func (d *drawer) nodeAffinity() *corev1.NodeAffinity {
	a := &corev1.NodeAffinity{}
	d.Maybe(55, func() {
		terms := several(d, 1, 3, d.nodeTerm)
		a.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
	})
	a.PreferredDuringSchedulingIgnoredDuringExecution = several(d, 0, 3, func() corev1.PreferredSchedulingTerm {
		return corev1.PreferredSchedulingTerm{Weight: d.weight(), Preference: d.nodeTerm()}
	})
	return a
}

// selector draws a selector over v; now and then it is empty.
func (d *drawer) selector(v vocabulary) *metav1.LabelSelector {
	s := &metav1.LabelSelector{MatchLabels: d.label(v)}
	d.Maybe(35, func() {
		d.Maybe(75, func() { s.MatchLabels = nil })
		key := pick(d, v.keys...)
		r := metav1.LabelSelectorRequirement{Key: key, Values: some(d, 2, v.values[key]...)}
		r.Operator = pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
		d.Maybe(35, func() {
			r.Operator, r.Values = pick(d, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist), nil
		})
		s.MatchExpressions = append(s.MatchExpressions, r)
	})
	d.Maybe(6, func() { s = &metav1.LabelSelector{} })
	return s
}

// podSelector draws a selector of pods, which may be nil, and a label key that may go
// with it in matchLabelKeys: the API server refuses one that the selector names.
func (d *drawer) podSelector() (s *metav1.LabelSelector, labelKeys []string) {
	s = d.selector(d.podLabels)
	d.Maybe(20, func() {
		key := pick(d, d.podLabels.keys...)
		_, named := s.MatchLabels[key]
		if !named && !slices.ContainsFunc(s.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key }) {
			labelKeys = []string{key}
		}
	})
	d.Maybe(3, func() { s, labelKeys = nil, nil })
	return s, labelKeys
}

func (d *drawer) topologyKey() string {
	key := pick(d, corev1.LabelHostname, corev1.LabelTopologyZone)
	d.Maybe(25, func() { key = pick(d, d.nodeLabels.keys...) })
	return key
}

func (d *drawer) podTerm() corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: d.topologyKey()}
	term.LabelSelector, term.MatchLabelKeys = d.podSelector()
	d.Maybe(40, func() { term.MatchLabelKeys, term.MismatchLabelKeys = nil, term.MatchLabelKeys })
	d.Maybe(15, func() { term.Namespaces = some(d, 2, d.Namespaces...) })
	d.Maybe(20, func() {
		v := namespaceLabels
		d.Maybe(30, func() { v = vocabularyOf(map[string][]string{corev1.LabelMetadataName: d.Namespaces}) })
		term.NamespaceSelector = d.selector(v)
	})
	return term
}

// podTerms draws required terms with the given chance, and preferred ones.
func (d *drawer) podTerms(percent int) *corev1.PodAffinity {
	var required []corev1.PodAffinityTerm
	d.Maybe(percent, func() {
		required = append(required, d.podTerm())
		d.Maybe(25, func() { required = append(required, d.podTerm()) })
	})
	return &corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: required,
		PreferredDuringSchedulingIgnoredDuringExecution: several(d, 0, 2, func() corev1.WeightedPodAffinityTerm {
			return corev1.WeightedPodAffinityTerm{Weight: d.weight(), PodAffinityTerm: d.podTerm()}
		}),
	}
}

func (d *drawer) spreadConstraint() corev1.TopologySpreadConstraint {
	c := corev1.TopologySpreadConstraint{
		TopologyKey:       d.topologyKey(),
		MaxSkew:           pick[int32](d, 1, 1, 2, 3),
		WhenUnsatisfiable: pick(d, corev1.DoNotSchedule, corev1.ScheduleAnyway),
	}
	c.LabelSelector, c.MatchLabelKeys = d.podSelector()
	d.Maybe(20, func() {
		if domains := pick[int32](d, 2, 3, 5); c.WhenUnsatisfiable == corev1.DoNotSchedule {
			c.MinDomains = &domains
		}
	})
	d.Maybe(25, func() {
		c.NodeAffinityPolicy = new(pick(d, corev1.NodeInclusionPolicyIgnore, corev1.NodeInclusionPolicyHonor))
	})
	d.Maybe(30, func() {
		c.NodeTaintsPolicy = new(pick(d, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore))
	})
	return c
}

func (d *drawer) spreadConstraints() (all []corev1.TopologySpreadConstraint) {
	d.Repeat(1, 3, func(int) {
		c := d.spreadConstraint()
		repeated := slices.ContainsFunc(all, func(o corev1.TopologySpreadConstraint) bool {
			return o.TopologyKey == c.TopologyKey && o.WhenUnsatisfiable == c.WhenUnsatisfiable
		})
		if !repeated {
			all = append(all, c)
		}
	})
	return all
}
