package load

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/manifest"
)

// A declaration is a pool with a maximum or a price, and the line that gave it.
type declaration struct {
	*pools.Pool
	source Source
}

// declarePools adds to the documents the pools of the lines and of Karpenter's NodePools, and the table's prices.
func (r *Result) declarePools(lines []declaration, table Source) (problems manifest.Problems) {
	var types []instanceType
	if table.Open != nil {
		types, problems = r.readTypes(table)
	}
	var groups, zones []string
	for _, document := range r.Documents {
		node, ok := document.Value.(*corev1.Node)
		if !ok || node == nil {
			continue
		}
		if text, priced := node.Annotations[pools.PriceAnnotation]; priced {
			if _, err := pools.ParsePrice(text); err != nil {
				const field = "metadata.annotations[" + pools.PriceAnnotation + "]"
				problems = append(problems, manifest.Problem{Position: document.Locate(field), Object: kube.KeyOf(node).String(), Field: field, Message: err.Error()})
			}
		}
		if len(lines)+len(types) > 0 {
			group, _ := pools.GroupOf(node)
			groups, zones = append(groups, group), append(zones, pools.ZoneOf(node))
		}
	}
	zones = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(zones))), func(zone string) bool { return zone == "" })

	var declared []*pools.Pool
	if types != nil {
		for o := range custom.All(r.Objects()) {
			if o.Kind != karpenterPool {
				continue
			}
			r.unskip(o.Kind.Kind)
			made, field, err := poolsOf(o, types, zones)
			if err != nil {
				problems = append(problems, manifest.Problem{Position: r.Documents[o.Index].Locate(field), Object: o.Kind.Kind + " " + o.GetName(), Field: field, Message: err.Error()})
			}
			declared, groups = append(declared, made...), append(groups, o.GetName())
		}
	}
	for _, line := range lines {
		if declared = append(declared, line.Pool); line.Templates == nil && !slices.Contains(groups, line.Name) {
			known := cmp.Or(words.Some(slices.Compact(slices.Sorted(slices.Values(groups))), 10), "none")
			problems = append(problems, line.source.problems(fmt.Errorf("a pool needs cpu and memory, or the name of one of the input's node groups: %s", known))...)
		}
	}
	var offers []pools.Offer
	for _, t := range types {
		offers = append(offers, t.Offer)
	}
	if slices.ContainsFunc(declared, func(p *pools.Pool) bool { return p.Devices != nil }) {
		r.Documents = append(r.Documents, manifest.Object{Value: noDevicesYet()})
	}
	if declared != nil || offers != nil {
		r.Documents = append(r.Documents, manifest.Object{Value: pools.NewSet(declared, offers)})
	}
	return problems
}

// noDevicesYet returns a slice without devices. An input with no slice at all is taken not to know its devices, and a pool may have no node yet.
func noDevicesYet() *resourcev1.ResourceSlice {
	slice := kube.ResourceSlice.New().(*resourcev1.ResourceSlice)
	slice.Name = "pools.podfit"
	slice.Spec = resourcev1.ResourceSliceSpec{Driver: slice.Name, AllNodes: new(true), Pool: resourcev1.ResourcePool{Name: slice.Name, Generation: 1, ResourceSliceCount: 1}}
	return slice
}
