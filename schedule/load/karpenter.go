package load

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/pools"
)

var karpenterPool = schema.GroupKind{Group: "karpenter.sh", Kind: "NodePool"}

const awsLabels = "karpenter.k8s.aws/instance-"

// awsType matches a name such as m7gd.2xlarge: its family, with that its category and generation, and its size.
var awsType = regexp.MustCompile(`^(([a-z]+)(\d+)[a-z0-9-]*)\.([a-z0-9-]+)$`)

// poolsOf returns a pool for each instance type that a NodePool may buy. zones are those of the input's nodes.
func poolsOf(o custom.Object, types []instanceType, zones []string) (all []*pools.Pool, field string, _ error) {
	var spec struct {
		labels       map[string]string
		requirements []corev1.NodeSelectorRequirement
		taints       []corev1.Taint
		limits       corev1.ResourceList
	}
	const requirements = "spec.template.spec.requirements"
	for _, part := range []struct {
		path string
		into any
	}{{"spec.template.metadata.labels", &spec.labels}, {requirements, &spec.requirements}, {"spec.template.spec.taints", &spec.taints}, {"spec.limits", &spec.limits}} {
		if !o.At(part.path).Into(part.into) {
			return nil, part.path, errors.New("it does not have the form that Karpenter gives it")
		}
	}
	own := labels.Merge(spec.labels, labels.Set{pools.KarpenterGroup: o.GetName()})
	capacityGiven := false
	for i, r := range spec.requirements {
		if n, err := strconv.Atoi(strings.Join(r.Values, ",")); err == nil && (r.Operator == "Gte" || r.Operator == "Lte") { // Karpenter's own
			spec.requirements[i].Operator, spec.requirements[i].Values = r.Operator[:2], []string{strconv.Itoa(n + map[bool]int{true: -1, false: 1}[r.Operator == "Gte"])}
		}
		known := func(t instanceType) bool { return labelsOf(t).Has(r.Key) }
		switch {
		case r.Key == pools.KarpenterCapacity:
			capacityGiven = true
		case r.Key == corev1.LabelTopologyZone && r.Operator == corev1.NodeSelectorOpIn:
			zones = r.Values
		case r.Key == corev1.LabelTopologyZone || own.Has(r.Key) || slices.ContainsFunc(types, known):
		case strings.HasPrefix(r.Key, "karpenter.") || r.Operator != corev1.NodeSelectorOpIn || len(r.Values) != 1:
			return nil, fmt.Sprintf("%s[%d]", requirements, i), fmt.Errorf("the table does not say which instance types meet this: add the column label:%s", r.Key)
		default:
			own[r.Key] = r.Values[0]
		}
	}
	if !capacityGiven {
		spec.requirements = append(spec.requirements, corev1.NodeSelectorRequirement{Key: pools.KarpenterCapacity, Operator: corev1.NodeSelectorOpIn, Values: []string{"on-demand"}})
	}
	rules, err := affinity.CompileNodeAffinity(&corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: spec.requirements}},
	}})
	if err != nil {
		return nil, requirements, err
	}
	for _, t := range types {
		like := *t.like
		like.model = like.model.DeepCopy()
		like.model.Labels, like.model.Spec.Taints = labels.Merge(labelsOf(t), own), spec.taints
		if like.zones == nil {
			like.zones = zones
		}
		p := &pools.Pool{
			Name: path.Join(o.GetName(), t.Type, t.Capacity), Key: pools.Key{Group: o.GetName(), Type: t.Type, Capacity: t.Capacity},
			Price: &t.Price, Limits: spec.limits, Grows: true, Delay: pools.DefaultDelay,
		}
		like.describe(p)
		if p.Templates = slices.DeleteFunc(p.Templates, func(node *corev1.Node) bool { return !rules.Match(node) }); len(p.Templates) == 0 {
			continue
		}
		if err := like.validate(); err != nil {
			return nil, "spec.template", err
		}
		all = append(all, p)
	}
	if all == nil {
		return nil, requirements, errors.New("no instance type of the table meets them")
	}
	return all, "", nil
}

// labelsOf returns those that Karpenter gives a node of the type.
func labelsOf(t instanceType) labels.Set {
	set := labels.Set{pools.KarpenterCapacity: cmp.Or(t.Capacity, "on-demand")}
	if parts := awsType.FindStringSubmatch(t.Type); parts != nil {
		for i, name := range []string{"family", "category", "generation", "size"} {
			set[awsLabels+name] = parts[i+1]
		}
	}
	return labels.Merge(set, t.like.model.Labels)
}
