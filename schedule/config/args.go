package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/json"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/validate"
)

// configure replaces the rules of the plugins that are given arguments.
func (r rules) configure(configs []PluginConfig, p *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, pc := range configs {
		if slices.ContainsFunc(configs[:i], func(earlier PluginConfig) bool { return earlier.Name == pc.Name }) {
			errs = append(errs, field.Duplicate(p.Index(i), pc.Name))
			continue
		}
		read := readers[pc.Name]
		if read == nil || len(pc.Args.Raw) == 0 {
			continue
		}
		a := &args{raw: pc.Args.Raw, path: p.Index(i).Child("args")}
		rule := read(a)
		errs = append(errs, a.errs...)
		if predicate, ok := rule.(schedule.Predicate); ok {
			r.predicates[pc.Name] = predicate
		}
		switch s := rule.(type) {
		case schedule.Scorer:
			r.scorers[pc.Name] = s
		case interface{ Scorer() schedule.Scorer }:
			r.scorers[pc.Name] = s.Scorer()
		}
	}
	return errs
}

// readers turn a plugin's arguments into its built-in rule, or into nil if it has none.
var readers = map[string]func(*args) any{
	"NodeResourcesFit":                (*args).fit,
	"NodeResourcesBalancedAllocation": (*args).balance,
	"NodeAffinity":                    (*args).nodeAffinity,
	"InterPodAffinity":                (*args).podAffinity,
	"PodTopologySpread":               (*args).spread,
	"VolumeBinding":                   (*args).volumeBinding,
	preemption:                        (*args).preemption,
}

// args is one plugin's arguments, and what is wrong with them.
type args struct {
	raw  []byte
	path *field.Path
	errs field.ErrorList
}

func (a *args) add(err *field.Error) { a.errs = append(a.errs, err) }

// decode is strict, as kube-scheduler is: a misspelt argument would silently change every decision.
func (a *args) decode(into any) {
	unknown, err := json.UnmarshalStrict(a.raw, into)
	if err != nil {
		unknown = []error{err}
	}
	for _, err := range unknown {
		a.add(field.Invalid(a.path, field.OmitValueType{}, err.Error()))
	}
}

func (a *args) inRange(p *field.Path, value, least, most int64) {
	if value < least || value > most {
		a.add(field.Invalid(p, value, fmt.Sprintf("not in valid range [%d, %d]", least, most)))
	}
}

type resourceSpec struct {
	Name   corev1.ResourceName `json:"name"`
	Weight int64               `json:"weight"`
}

type shapePoint struct {
	Utilization int64 `json:"utilization"`
	Score       int64 `json:"score"`
}

func (a *args) shape(points []shapePoint, p *field.Path) (shape []schedule.ShapePoint) {
	if len(points) == 0 {
		a.add(field.Required(p, "at least one point must be specified"))
	}
	for i, point := range points {
		if i > 0 && point.Utilization <= points[i-1].Utilization {
			a.add(field.Invalid(p.Index(i).Child("utilization"), point.Utilization, "values must be sorted in increasing order"))
		}
		a.inRange(p.Index(i).Child("utilization"), point.Utilization, 0, 100)
		a.inRange(p.Index(i).Child("score"), point.Score, 0, 10)
		shape = append(shape, schedule.ShapePoint{Utilization: point.Utilization, Score: point.Score})
	}
	return shape
}

func (a *args) fit() any {
	var w struct {
		metav1.TypeMeta       `json:",inline"`
		IgnoredResources      []string `json:"ignoredResources"`
		IgnoredResourceGroups []string `json:"ignoredResourceGroups"`
		ScoringStrategy       *struct {
			Type      string         `json:"type"`
			Resources []resourceSpec `json:"resources"`
			Ratio     *struct {
				Shape []shapePoint `json:"shape"`
			} `json:"requestedToCapacityRatio"`
		} `json:"scoringStrategy"`
	}
	a.decode(&w)
	for i, name := range w.IgnoredResources {
		a.qualifiedName(name, a.path.Child("ignoredResources").Index(i))
	}
	for i, group := range w.IgnoredResourceGroups {
		p := a.path.Child("ignoredResourceGroups").Index(i)
		if strings.Contains(group, "/") {
			a.add(field.Invalid(p, group, "resource group name can't contain '/'"))
		}
		a.qualifiedName(group, p)
	}
	fit := schedule.NodeResourcesFit{IgnoredResources: w.IgnoredResources, IgnoredResourceGroups: w.IgnoredResourceGroups}
	s, p := w.ScoringStrategy, a.path.Child("scoringStrategy")
	if s == nil {
		return fit
	}
	for i, r := range s.Resources {
		weight := cmp.Or(r.Weight, 1)
		if weight < 0 || weight > 100 {
			a.add(field.Invalid(p.Child("resources").Index(i).Child("weight"), weight, fmt.Sprintf("resource weight of %s not in valid range (0, 100]", r.Name)))
		}
		fit.Resources = append(fit.Resources, schedule.ResourceWeight{Name: r.Name, Weight: weight})
	}
	if s.Ratio != nil {
		fit.Shape = a.shape(s.Ratio.Shape, p.Child("requestedToCapacityRatio", "shape"))
	}
	switch s.Type {
	case "LeastAllocated":
		fit.Strategy, fit.Shape = schedule.LeastAllocated, nil
	case "MostAllocated":
		fit.Strategy, fit.Shape = schedule.MostAllocated, nil
	case "RequestedToCapacityRatio":
		fit.Strategy = schedule.RequestedToCapacityRatio
		if s.Ratio == nil {
			a.add(field.Required(p.Child("requestedToCapacityRatio"), "must be specified when type is RequestedToCapacityRatio"))
		}
	default:
		a.add(field.NotSupported(p.Child("type"), s.Type, []string{"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"}))
	}
	return fit
}

func (a *args) qualifiedName(name string, p *field.Path) {
	for _, fault := range validation.IsQualifiedName(name) {
		a.add(field.Invalid(p, name, fault))
	}
}

func (a *args) balance() any {
	var w struct {
		metav1.TypeMeta `json:",inline"`
		Resources       []resourceSpec `json:"resources"`
	}
	a.decode(&w)
	var names []corev1.ResourceName
	for i, r := range w.Resources {
		p := a.path.Child("resources").Index(i)
		if slices.Contains(names, r.Name) {
			a.add(field.Duplicate(p.Child("name"), r.Name))
		}
		if cmp.Or(r.Weight, 1) != 1 {
			a.add(field.Invalid(p.Child("weight"), r.Weight, "must be 1"))
		}
		names = append(names, r.Name)
	}
	return schedule.NodeResourcesBalancedAllocation{Resources: names}
}

func (a *args) nodeAffinity() any {
	var w struct {
		metav1.TypeMeta `json:",inline"`
		Added           *corev1.NodeAffinity `json:"addedAffinity"`
	}
	a.decode(&w)
	a.errs = append(a.errs, validate.AddedAffinity(w.Added, a.path.Child("addedAffinity"))...)
	return schedule.NodeAffinity{Added: w.Added}
}

func (a *args) podAffinity() any {
	var w struct {
		metav1.TypeMeta `json:",inline"`
		Weight          *int32 `json:"hardPodAffinityWeight"`
		IgnorePreferred bool   `json:"ignorePreferredTermsOfExistingPods"`
	}
	a.decode(&w)
	a.inRange(a.path.Child("hardPodAffinityWeight"), int64(ptr.Deref(w.Weight, 1)), 0, 100)
	return schedule.InterPodAffinity{HardPodAffinityWeight: w.Weight, IgnorePreferredTermsOfExistingPods: w.IgnorePreferred}
}

func (a *args) spread() any {
	var w struct {
		metav1.TypeMeta `json:",inline"`
		Constraints     []corev1.TopologySpreadConstraint `json:"defaultConstraints"`
		Type            string                            `json:"defaultingType"`
	}
	a.decode(&w)
	switch p, defaulting := a.path.Child("defaultingType"), cmp.Or(w.Type, "System"); {
	case defaulting != "System" && defaulting != "List":
		a.add(field.NotSupported(p, defaulting, []string{"System", "List"}))
	case defaulting == "System" && len(w.Constraints) > 0:
		a.add(field.Invalid(p, defaulting, "when .defaultConstraints are not empty"))
	}
	for i, c := range w.Constraints {
		p := a.path.Child("defaultConstraints").Index(i)
		if c.MaxSkew <= 0 {
			a.add(field.Invalid(p.Child("maxSkew"), c.MaxSkew, "not in valid range (0, inf)"))
		}
		if c.TopologyKey == "" {
			a.add(field.Required(p.Child("topologyKey"), "can not be empty"))
		} else {
			a.qualifiedName(c.TopologyKey, p.Child("topologyKey"))
		}
		if actions := []corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway}; !slices.Contains(actions, c.WhenUnsatisfiable) {
			a.add(field.NotSupported(p.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, actions))
		}
		if c.LabelSelector != nil {
			a.add(field.Forbidden(p.Child("labelSelector"), "constraint must not define a selector, as they deduced for each pod"))
		}
		if slices.ContainsFunc(w.Constraints[:i], func(earlier corev1.TopologySpreadConstraint) bool {
			return earlier.TopologyKey == c.TopologyKey && earlier.WhenUnsatisfiable == c.WhenUnsatisfiable
		}) {
			a.add(field.Duplicate(p, fmt.Sprintf("{%s, %s}", c.TopologyKey, c.WhenUnsatisfiable)))
		}
	}
	return schedule.PodTopologySpread{ListDefaults: w.Type == "List", DefaultConstraints: w.Constraints}
}

func (a *args) volumeBinding() any {
	var w struct {
		metav1.TypeMeta `json:",inline"`
		Timeout         int64        `json:"bindTimeoutSeconds"`
		Shape           []shapePoint `json:"shape"`
	}
	a.decode(&w)
	if w.Timeout < 0 {
		a.add(field.Invalid(a.path.Child("bindTimeoutSeconds"), w.Timeout, "invalid BindTimeoutSeconds, should not be a negative value"))
	}
	if len(w.Shape) == 0 {
		return nil
	}
	return schedule.VolumeBinding{Shape: a.shape(w.Shape, a.path.Child("shape"))}
}

// preemption only checks the arguments: they size kube-scheduler's sample of nodes, and podfit tries them all.
func (a *args) preemption() any {
	var w struct {
		metav1.TypeMeta `json:",inline"`
		Percentage      *int64 `json:"minCandidateNodesPercentage"`
		Absolute        *int64 `json:"minCandidateNodesAbsolute"`
	}
	a.decode(&w)
	percentage, absolute := ptr.Deref(w.Percentage, 10), ptr.Deref(w.Absolute, 100)
	a.inRange(a.path.Child("minCandidateNodesPercentage"), percentage, 0, 100)
	if p := a.path.Child("minCandidateNodesAbsolute"); absolute < 0 {
		a.add(field.Invalid(p, absolute, "not in valid range [0, inf)"))
	} else if absolute == 0 && percentage == 0 {
		a.add(field.Invalid(p, absolute, "cannot be zero at the same time as minCandidateNodesPercentage"))
	}
	return nil
}
