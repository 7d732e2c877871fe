package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
)

func (c *checker) node(node *corev1.Node) {
	taints := seen[[2]string]{}
	for i, t := range node.Spec.Taints {
		at := metaPath.Child("taints").Index(i) // where the API server reports them
		c.labelKey(t.Key, at.Child("key"))
		c.joinedLabelValue(t.Value, at.Child("value"))
		if c.given(string(t.Effect), at.Child("effect")) {
			oneOf(c, t.Effect, at.Child("effect"), taintEffects...)
		}
		if taints.again([2]string{t.Key, string(t.Effect)}) {
			err := field.Duplicate(at, t)
			err.Detail = "taints must be unique by key and effect pair"
			c.add(err)
		}
	}
	check := func(what string, list corev1.ResourceList) {
		for _, name := range sortedNames(list) {
			c.quantity(name, list[name], field.NewPath("status", what, string(name)))
		}
	}
	check("capacity", node.Status.Capacity)
	check("allocatable", node.Status.Allocatable)
}

func (c *checker) runtimeClass(class *nodev1.RuntimeClass) {
	c.dnsLabel(class.Handler, field.NewPath("handler"))
	if class.Overhead != nil {
		c.requirements(&corev1.ResourceRequirements{Limits: class.Overhead.PodFixed}, c.containerResourceName, field.NewPath("overhead"))
	}
	if s := class.Scheduling; s != nil {
		c.labels(s.NodeSelector, field.NewPath("scheduling", "nodeSelector"))
		c.tolerations(s.Tolerations, field.NewPath("scheduling", "tolerations", "tolerations")) // sic
	}
}

func (c *checker) service(spec *corev1.ServiceSpec) {
	headless := spec.ClusterIP == corev1.ClusterIPNone || slices.Contains(spec.ClusterIPs, corev1.ClusterIPNone)
	if len(spec.Ports) == 0 && !headless && spec.Type != corev1.ServiceTypeExternalName {
		c.required(specPath.Child("ports"), "")
	}
	names := seen[string]{}
	for i, port := range spec.Ports {
		at := specPath.Child("ports").Index(i)
		if len(spec.Ports) > 1 || port.Name != "" {
			c.requiredLabel(port.Name, at.Child("name"))
		}
		if port.Name != "" && names.again(port.Name) {
			c.add(field.Duplicate(at.Child("name"), port.Name))
		}
		c.port(port.Port, at.Child("port"))
		c.protocol(port.Protocol, at.Child("protocol"))
		if port.TargetPort.StrVal == "" {
			c.port(port.TargetPort.IntVal, at.Child("targetPort"))
		}
	}
	c.labels(spec.Selector, selectorPath)
	oneOf(c, spec.Type, specPath.Child("type"), corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
}

func (c *checker) limitRange(spec *corev1.LimitRangeSpec) {
	types := seen[corev1.LimitType]{}
	for i := range spec.Limits {
		item, at := &spec.Limits[i], specPath.Child("limits").Index(i)
		checkName := c.resourceName
		switch item.Type {
		case corev1.LimitTypeContainer, corev1.LimitTypePod:
			checkName = c.containerResourceName
		case corev1.LimitTypePersistentVolumeClaim:
		default:
			before := len(c.errs)
			if c.labelKey(string(item.Type), at.Child("type")); len(c.errs) == before && !prefixed(corev1.ResourceName(item.Type)) {
				c.invalid(at.Child("type"), item.Type, "must be a standard limit type or fully qualified")
			}
		}
		if types.again(item.Type) {
			c.add(field.Duplicate(at.Child("type"), item.Type))
		}
		c.limitRangeItem(*item, checkName, at)
	}
}

func (c *checker) limitRangeItem(item corev1.LimitRangeItem, checkName func(corev1.ResourceName, *field.Path), p *field.Path) {
	named := corev1.ResourceList{}
	names := func(what string, list corev1.ResourceList) {
		for _, name := range sortedNames(list) {
			checkName(name, p.Child(what).Key(string(name)))
			named[name] = list[name]
		}
	}
	names("max", item.Max)
	names("min", item.Min)
	if item.Type == corev1.LimitTypePod {
		if len(item.Default) > 0 {
			c.forbidden(p.Child("default"), "may not be specified when `type` is 'Pod'")
		}
		if len(item.DefaultRequest) > 0 {
			c.forbidden(p.Child("defaultRequest"), "may not be specified when `type` is 'Pod'")
		}
		item.Default, item.DefaultRequest = nil, nil
	}
	names("default", item.Default)
	names("defaultRequest", item.DefaultRequest)
	if item.Type == corev1.LimitTypePersistentVolumeClaim {
		_, hasMin := item.Min[corev1.ResourceStorage]
		if _, hasMax := item.Max[corev1.ResourceStorage]; !hasMin && !hasMax {
			c.required(p.Child("limits"), "either minimum or maximum storage value is required, but neither was provided")
		}
	}
	names("maxLimitRequestRatio", item.MaxLimitRequestRatio)

	for _, name := range sortedNames(named) {
		// ordered blames one of two lists if low's value is above high's.
		ordered := func(low, high corev1.ResourceList, blame string, blamed corev1.ResourceList, format string) {
			lo, hasLow := low[name]
			if hi, hasHigh := high[name]; hasLow && hasHigh && lo.Cmp(hi) > 0 {
				c.invalid(p.Child(blame).Key(string(name)), blamed[name], fmt.Sprintf(format, lo.String(), hi.String()))
			}
		}
		ordered(item.Min, item.Max, "min", item.Min, "min value %s is greater than max value %s")
		ordered(item.Min, item.DefaultRequest, "defaultRequest", item.DefaultRequest, "min value %s is greater than default request value %s")
		ordered(item.DefaultRequest, item.Max, "defaultRequest", item.DefaultRequest, "default request value %s is greater than max value %s")
		ordered(item.DefaultRequest, item.Default, "defaultRequest", item.DefaultRequest, "default request value %s is greater than default limit value %s")
		ordered(item.Min, item.Default, "default", item.Min, "min value %s is greater than default value %s")
		ordered(item.Default, item.Max, "default", item.Max, "default value %s is greater than max value %s")
		if ratio, ok := item.MaxLimitRequestRatio[name]; ok {
			c.ratio(ratio, item.Min[name], item.Max[name], p.Child("maxLimitRequestRatio").Key(string(name)))
		}
		limit, hasLimit := item.Default[name]
		if request, ok := item.DefaultRequest[name]; ok && hasLimit && !overcommittable(name) && request.Cmp(limit) != 0 {
			c.invalid(p.Child("defaultRequest").Key(string(name)), request,
				fmt.Sprintf("default value %s must equal to defaultRequest value %s in %s", limit.String(), request.String(), name))
		}
	}
}

// ratio checks that a ratio of limit to request can be reached between least and most, which are zero if not set.
func (c *checker) ratio(ratio, least, most resource.Quantity, p *field.Path) {
	if ratio.CmpInt64(1) < 0 {
		c.invalid(p, ratio, fmt.Sprintf("ratio %s is less than 1", ratio.String()))
	}
	if least.Sign() <= 0 || most.Sign() <= 0 {
		return
	}
	if span := kube.Ratio(most, least); float64(kube.Millis(ratio)) > span*1000 {
		c.invalid(p, ratio, fmt.Sprintf("ratio %s is greater than max/min = %f", ratio.String(), span))
	}
}

func (c *checker) quota(spec *corev1.ResourceQuotaSpec) {
	for _, name := range sortedNames(spec.Hard) {
		at := specPath.Child("hard").Key(string(name))
		c.resourceName(name, at)
		if !prefixed(name) && !quotaResource(name) {
			c.invalid(at, name, "must be a standard resource for quota")
		}
		c.quantity(name, spec.Hard[name], at)
	}
	for _, scope := range spec.Scopes {
		c.quotaScope(scope, spec.Hard, spec.Scopes, specPath.Child("scopes"), specPath.Child("scopes"))
	}
	c.conflictingScopes(spec.Scopes, spec.Scopes, specPath.Child("scopes"))
	if spec.ScopeSelector == nil {
		return
	}
	var scopes []corev1.ResourceQuotaScope
	p := specPath.Child("scopeSelector", "matchExpressions")
	for _, r := range spec.ScopeSelector.MatchExpressions {
		scopes = append(scopes, r.ScopeName)
		c.quotaScope(r.ScopeName, spec.Hard, spec.ScopeSelector, p.Child("scopeName"), p)
		if slices.Contains(valuelessScopes, r.ScopeName) && r.Operator != corev1.ScopeSelectorOpExists {
			c.invalid(p.Child("operator"), r.Operator, "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, "+
				"ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity")
		}
		switch r.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			if len(r.Values) == 0 {
				c.required(p.Child("values"), "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector")
			}
		case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
			if len(r.Values) > 0 {
				c.invalid(p.Child("values"), r.Values, "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector")
			}
		default:
			c.invalid(p.Child("operator"), r.Operator, "not a valid selector operator")
		}
	}
	c.conflictingScopes(scopes, spec.Scopes, p)
}

var valuelessScopes = []corev1.ResourceQuotaScope{
	corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeBestEffort,
	corev1.ResourceQuotaScopeNotBestEffort, corev1.ResourceQuotaScopeCrossNamespacePodAffinity,
}

// quotaScope checks that a scope exists and can count every standard resource in hard.
func (c *checker) quotaScope(scope corev1.ResourceQuotaScope, hard corev1.ResourceList, value any, scopePath, listPath *field.Path) {
	counted := []corev1.ResourceName{corev1.ResourcePods}
	switch {
	case scope == corev1.ResourceQuotaScopeBestEffort:
	case scope == corev1.ResourceQuotaScopeVolumeAttributesClass:
		counted = []corev1.ResourceName{corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage}
	case scope == corev1.ResourceQuotaScopePriorityClass || slices.Contains(valuelessScopes, scope):
		counted = append(counted, computeQuotas...)
	default:
		c.invalid(scopePath, value, "unsupported scope")
		return
	}
	for name := range hard {
		if quotaResource(name) && !slices.Contains(counted, name) {
			c.invalid(listPath, value, "unsupported scope applied to resource")
		}
	}
}

func (c *checker) conflictingScopes(scopes []corev1.ResourceQuotaScope, value any, p *field.Path) {
	for _, scope := range []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeTerminating} {
		if slices.Contains(scopes, scope) && slices.Contains(scopes, "Not"+scope) {
			c.invalid(p, value, "conflicting scopes")
		}
	}
}
