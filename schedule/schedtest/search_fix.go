package schedtest

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
)

// An edit is a change to a copy of the workload. It returns any objects that come with it, and whether it applies.
type edit struct {
	summary string
	apply   func(workload kube.Object, spec *corev1.PodSpec) (more []runtime.Object, applies bool)
}

func editSpec(summary string, apply func(*corev1.PodSpec) bool) edit {
	return edit{summary, func(_ kube.Object, spec *corev1.PodSpec) ([]runtime.Object, bool) { return nil, apply(spec) }}
}

// then is both edits, if both apply.
func (e edit) then(next edit) edit {
	return edit{e.summary + ", and " + next.summary, func(workload kube.Object, spec *corev1.PodSpec) ([]runtime.Object, bool) {
		first, applies := e.apply(workload, spec)
		second, too := next.apply(workload, spec)
		return append(first, second...), applies && too
	}}
}

// fix returns the first of the expectation's own edits and of the advisor's fixes with which all the hunts come back empty.
func (h *hunt) fix(held []*hunt) *Fix {
	l, input := h.landscape, h.Input.Objects()
	var candidates []Fix
	var edits []edit
	if h.edits != nil && kube.Spec(l.objects[0]) != nil {
		edits = h.edits(l)
	}
	for _, e := range edits {
		workload := l.objects[0].DeepCopyObject().(kube.Object)
		if more, applies := e.apply(workload, kube.Spec(workload)); applies {
			candidates = append(candidates, Fix{Summary: words.Sentence(e.summary), Objects: append([]runtime.Object{workload}, more...)})
		}
	}
	if h.found.fixes != nil {
		for _, fix := range h.found.fixes() {
			if !slices.ContainsFunc(fix.Objects, func(obj runtime.Object) bool { return kube.KindOf(obj) == kube.Node || namespaceOf(obj) == strangers }) {
				candidates = append(candidates, Fix{Summary: fix.Summary, Objects: fix.Objects})
			}
		}
	}
	// A workload that finds no node breaks no rule about where it goes.
	runs := &hunt{Search: h.Search, expectation: schedules(), ctx: h.ctx, given: h.given}
	if runs.Runs, runs.Seed = 1, 1; runs.holds(input) {
		held = append([]*hunt{runs}, held...)
	}
	before := Scenario{Objects: input}.with(l.objects...).Objects
	for _, fix := range candidates {
		after := slices.Clone(before)
		for _, obj := range fix.Objects {
			if i := slices.IndexFunc(input, func(old runtime.Object) bool { return keyOf(old) == keyOf(obj) }); i >= 0 {
				after = slices.Insert(slices.DeleteFunc(after, func(old runtime.Object) bool { return keyOf(old) == keyOf(obj) }), min(i, len(after)-1), obj)
			} else {
				after = append(after, obj)
			}
		}
		if !slices.ContainsFunc(held, func(other *hunt) bool { return !other.holds(after) }) {
			return fix.against(before)
		}
	}
	return nil
}

func (h *hunt) holds(objects []runtime.Object) bool {
	r, err := h.run(objects, false)
	return err == nil && r.Status != advise.StatusFailed
}

// against completes a fix with what it changes, and drops the objects in which that is nothing.
func (f Fix) against(before []runtime.Object) *Fix {
	var patches []string
	var changed []runtime.Object
	for _, obj := range f.Objects {
		old := []byte("{}")
		if i := slices.IndexFunc(before, func(o runtime.Object) bool { return keyOf(o) == keyOf(obj) }); i >= 0 {
			old, _ = json.Marshal(terse(typed(before[i]))) // API objects always encode
		}
		now, _ := json.Marshal(terse(typed(obj)))
		difference, _ := jsonpatch.CreateMergePatch(old, now)
		var patch map[string]any
		if utiljson.Unmarshal(difference, &patch) == nil && len(patch) > 0 {
			changed, patches = append(changed, typed(obj)), append(patches, "# "+keyOf(obj).String()+"\n"+folded(patch))
		}
	}
	f.Objects, f.Patch = changed, strings.Join(patches, "---\n")
	return &f
}

func requiredTerms(spec *corev1.PodSpec) *[]corev1.NodeSelectorTerm {
	return &ensure(&ensure(&ensure(&spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms
}

var nodeOperators = map[selection.Operator]corev1.NodeSelectorOperator{
	selection.Equals: corev1.NodeSelectorOpIn, selection.DoubleEquals: corev1.NodeSelectorOpIn, selection.In: corev1.NodeSelectorOpIn,
	selection.NotEquals: corev1.NodeSelectorOpNotIn, selection.NotIn: corev1.NodeSelectorOpNotIn, selection.Exists: corev1.NodeSelectorOpExists,
	selection.DoesNotExist: corev1.NodeSelectorOpDoesNotExist, selection.GreaterThan: corev1.NodeSelectorOpGt, selection.LessThan: corev1.NodeSelectorOpLt,
}

func confine(wanted labels.Selector) []edit {
	requirements, _ := wanted.Requirements()
	return []edit{
		editSpec("put the expressions of all its nodeSelectorTerms into one term", func(spec *corev1.PodSpec) bool {
			terms, merged := requiredTerms(spec), corev1.NodeSelectorTerm{}
			for _, term := range *terms {
				merged.MatchExpressions, merged.MatchFields = append(merged.MatchExpressions, term.MatchExpressions...), append(merged.MatchFields, term.MatchFields...)
			}
			several := len(*terms) > 1
			*terms = []corev1.NodeSelectorTerm{merged}
			return several
		}),
		editSpec(words.Say("select the nodes with %s", wanted), func(spec *corev1.PodSpec) bool {
			selector, err := labels.ConvertSelectorToLabelsMap(wanted.String())
			spec.NodeSelector = labels.Merge(spec.NodeSelector, selector)
			return err == nil
		}),
		editSpec(words.Say("require %s in each term of its node affinity", wanted), func(spec *corev1.PodSpec) bool {
			terms := requiredTerms(spec)
			if len(*terms) == 0 {
				*terms = make([]corev1.NodeSelectorTerm, 1)
			}
			for i := range *terms {
				for _, r := range requirements {
					(*terms)[i].MatchExpressions = append((*terms)[i].MatchExpressions, corev1.NodeSelectorRequirement{Key: r.Key(), Operator: nodeOperators[r.Operator()], Values: r.ValuesUnsorted()})
				}
			}
			return true
		}),
	}
}

func repel(unwanted labels.Selector, key string, namespaces []string) []edit {
	return []edit{editSpec(words.Say("add a required anti-affinity to %s over %s", unwanted, key), func(spec *corev1.PodSpec) bool {
		selector, err := metav1.ParseToLabelSelector(unwanted.String())
		term, terms := corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: key}, &ensure(&ensure(&spec.Affinity).PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
		if len(namespaces) > 1 {
			term.Namespaces = namespaces
		}
		*terms = append(*terms, term)
		return err == nil
	})}
}

func spreadHard(key string) edit {
	return edit{words.Say("spread it over %s with a maxSkew of 1 and DoNotSchedule", key), func(workload kube.Object, spec *corev1.PodSpec) ([]runtime.Object, bool) {
		spec.TopologySpreadConstraints = append(slices.DeleteFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key }), corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor), LabelSelector: kube.LabelSelector(workload),
		})
		return nil, kube.LabelSelector(workload) != nil
	}}
}

func outrank(rivals []runtime.Object) []edit {
	class := kube.Spec(rivals[0]).PriorityClassName
	return []edit{editSpec(words.Say("give it the priority class %s too", class), func(spec *corev1.PodSpec) bool {
		spec.PriorityClassName, spec.Priority = class, nil
		return class != ""
	})}
}

func tolerateFor(taint corev1.Taint, within time.Duration) []edit {
	return []edit{editSpec(words.Say("tolerate %s for only %v, ahead of its other tolerations", taint.ToString(), within), func(spec *corev1.PodSpec) bool {
		first := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect, TolerationSeconds: new(int64(within.Seconds()))}
		spec.Tolerations = slices.Insert(slices.DeleteFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == first.Key && t.Effect == first.Effect }), 0, first)
		return taint.Effect == corev1.TaintEffectNoExecute
	})}
}

// keepUp returns every combination of the three things that keep replicas ready, the fewest first.
func keepUp(n int) []edit {
	apart := edit{"keep its replicas on separate nodes", func(workload kube.Object, spec *corev1.PodSpec) ([]runtime.Object, bool) {
		return repel(kube.Selector(workload), corev1.LabelHostname, nil)[0].apply(workload, spec)
	}}
	gentle := edit{"roll one replica at a time", func(workload kube.Object, _ *corev1.PodSpec) ([]runtime.Object, bool) {
		d, ok := workload.(*appsv1.Deployment)
		if ok {
			d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1))}}
		}
		return nil, ok
	}}
	spare := edit{"run " + words.Count(n+1, "replica"), func(workload kube.Object, _ *corev1.PodSpec) ([]runtime.Object, bool) {
		replicas := kube.Replicas(workload)
		if replicas == nil || ptr.Deref(*replicas, 1) > int32(n) {
			return nil, false
		}
		*replicas = new(int32(n + 1))
		return nil, true
	}}
	return []edit{gentle, apart, spare, apart.then(gentle), spare.then(gentle), spare.then(apart), spare.then(apart).then(gentle)}
}
