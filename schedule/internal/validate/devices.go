package validate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule/internal/allocator"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// podClaims checks a pod's device claims, and its containers' use of them.
func (c *checker) podClaims(spec *corev1.PodSpec, p *field.Path) {
	names := seen[string]{}
	for i, claim := range spec.ResourceClaims {
		at := p.Child("resourceClaims").Index(i)
		c.requiredLabel(claim.Name, at.Child("name"))
		c.unique(names, claim.Name, at.Child("name"))
		switch name, template := claim.ResourceClaimName, claim.ResourceClaimTemplateName; {
		case name != nil && template != nil:
			c.invalid(at, claim, "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified")
		case name != nil:
			c.dnsName(*name, at.Child("resourceClaimName"))
		case template != nil:
			c.dnsName(*template, at.Child("resourceClaimTemplateName"))
		default:
			c.invalid(at, claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`")
		}
	}
	check := func(containers []corev1.Container, list string) {
		for i := range containers {
			for j, claim := range containers[i].Resources.Claims {
				if at := p.Child(list).Index(i).Child("resources", "claims").Index(j); c.given(claim.Name, at) && !names[claim.Name] {
					err := field.NotFound(at, claim.Name)
					if err.Detail = "must be one of the names in pod.spec.resourceClaims"; len(names) == 0 {
						err.Detail += " which is empty"
					} else {
						err.Detail += ": " + strings.Join(slices.Sorted(maps.Keys(names)), ", ")
					}
					c.add(err)
				}
			}
		}
	}
	check(spec.Containers, "containers")
	check(spec.InitContainers, "initContainers")
}

func (c *checker) atMost(n, most int, p *field.Path) bool {
	if n > most {
		c.add(field.TooMany(p, n, most))
	}
	return n <= most
}

func (c *checker) deviceSelectors(selectors []resourcev1.DeviceSelector, p *field.Path) {
	if !c.atMost(len(selectors), resourcev1.DeviceSelectorsMaxSize, p) {
		return
	}
	for i, selector := range selectors {
		if at := p.Index(i).Child("cel"); selector.CEL == nil {
			c.required(at, "")
		} else if err := allocator.Check(selector.CEL.Expression, c.Devices.Advanced, at.Child("expression")); err != nil {
			c.add(err)
		}
	}
}

func (c *checker) deviceClaim(claim *resourcev1.DeviceClaim, p *field.Path) {
	if !c.atMost(len(claim.Requests), resourcev1.DeviceRequestsMaxSize, p.Child("requests")) {
		return
	}
	names := seen[string]{}
	for i, r := range claim.Requests {
		at := p.Child("requests").Index(i)
		c.requiredLabel(r.Name, at.Child("name"))
		c.unique(names, r.Name, at)
		switch {
		case r.Exactly == nil && len(r.FirstAvailable) == 0:
			c.required(at, "exactly one of `exactly` or `firstAvailable` is required")
		case r.Exactly != nil && len(r.FirstAvailable) > 0:
			c.invalid(at, nil, "exactly one of `exactly` or `firstAvailable` is required, but multiple fields are set")
		case r.Exactly != nil:
			c.deviceRequest(claims.Alternatives(&r)[0], at.Child("exactly"))
		case c.atMost(len(r.FirstAvailable), resourcev1.FirstAvailableDeviceRequestMaxSize, at.Child("firstAvailable")):
			for j, way := range r.FirstAvailable {
				at := at.Child("firstAvailable").Index(j)
				c.requiredLabel(way.Name, at.Child("name"))
				c.unique(names, r.Name+"/"+way.Name, at)
				c.deviceRequest(way, at)
			}
		}
	}
	for i, constraint := range claim.Constraints {
		at := p.Child("constraints").Index(i)
		for j, name := range constraint.Requests {
			if !names[name] {
				c.invalid(at.Child("requests").Index(j), name, "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'")
			}
		}
		switch match := constraint.MatchAttribute; {
		case match == nil && constraint.DistinctAttribute == nil:
			c.required(at.Child("matchAttribute"), "")
		case match != nil && !strings.Contains(string(*match), "/"):
			c.invalid(at.Child("matchAttribute"), *match, "must include a domain")
		}
	}
}

func (c *checker) deviceRequest(r resourcev1.DeviceSubRequest, p *field.Path) {
	if c.given(r.DeviceClassName, p.Child("deviceClassName")) {
		c.dnsName(r.DeviceClassName, p.Child("deviceClassName"))
	}
	c.deviceSelectors(r.Selectors, p.Child("selectors"))
	oneOf(c, r.AllocationMode, p.Child("allocationMode"), resourcev1.DeviceAllocationModeAll, resourcev1.DeviceAllocationModeExactCount)
	if r.AllocationMode == resourcev1.DeviceAllocationModeAll && r.Count != 0 {
		c.invalid(p.Child("count"), r.Count, "must not be specified when allocationMode is 'All'")
	} else if r.Count < 0 {
		c.invalid(p.Child("count"), r.Count, "must be greater than zero")
	}
}

func (c *checker) deviceSlice(spec *resourcev1.ResourceSliceSpec) {
	c.given(spec.Driver, specPath.Child("driver"))
	c.given(spec.Pool.Name, specPath.Child("pool", "name"))
	if spec.Pool.ResourceSliceCount <= 0 {
		c.invalid(specPath.Child("pool", "resourceSliceCount"), spec.Pool.ResourceSliceCount, "must be greater than zero")
	}
	nonNegative(c, &spec.Pool.Generation, specPath.Child("pool", "generation"))
	const exactlyOne = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required"
	switch countTrue(spec.NodeName != nil, spec.NodeSelector != nil, ptr.Deref(spec.AllNodes, false), ptr.Deref(spec.PerDeviceNodeSelection, false)) {
	case 0:
		c.required(specPath, exactlyOne)
	case 1:
	default:
		c.invalid(specPath, nil, exactlyOne+", but multiple fields are set")
	}
	if s := spec.NodeSelector; s != nil && len(s.NodeSelectorTerms) != 1 {
		c.invalid(specPath.Child("nodeSelector", "nodeSelectorTerms"), s.NodeSelectorTerms, "must have exactly one node selector term")
	}
	if !c.atMost(len(spec.Devices), resourcev1.ResourceSliceMaxDevices, specPath.Child("devices")) {
		return
	}
	names := seen[string]{}
	for i, device := range spec.Devices {
		at := specPath.Child("devices").Index(i)
		c.requiredLabel(device.Name, at.Child("name"))
		c.unique(names, device.Name, at)
		for _, name := range slices.Sorted(maps.Keys(device.Attributes)) {
			a := device.Attributes[name]
			switch at := at.Child("attributes").Key(string(name)); countTrue(a.IntValue != nil, a.BoolValue != nil, a.StringValue != nil, a.VersionValue != nil) {
			case 0:
				c.required(at, "exactly one value must be specified")
			case 1:
			default:
				c.invalid(at, a, "exactly one value must be specified")
			}
		}
	}
}

func countTrue(all ...bool) int { return len(slices.DeleteFunc(all, func(b bool) bool { return !b })) }
