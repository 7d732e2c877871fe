package validate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/defaults"
)

const positive = "must be greater than zero"

var (
	containerResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	computeQuotas      = []corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
	}
	storageQuotas = []corev1.ResourceName{
		corev1.ResourceEphemeralStorage, corev1.ResourceRequestsEphemeralStorage, corev1.ResourceLimitsEphemeralStorage, corev1.ResourceRequestsStorage,
	}
	objectCounts = []corev1.ResourceName{
		corev1.ResourcePods, corev1.ResourceQuotas, corev1.ResourceServices, corev1.ResourceReplicationControllers, corev1.ResourceSecrets,
		corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims, corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers,
	}
	quotaResources = slices.Concat(computeQuotas, storageQuotas, objectCounts)
)

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// pageSize returns the bytes that a hugepages resource names, or 0 if that is not a whole number.
func pageSize(name corev1.ResourceName) int64 {
	text := strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix)
	if e := strings.IndexAny(text, "eE"); e >= 0 && len(text)-e > len("e+18") {
		return 0 // parsing a vast exponent would take for ever
	}
	size, err := resource.ParseQuantity(text)
	if err != nil || !whole(size) || kube.OutOfRange(name, size) != "" {
		return 0
	}
	return size.Value()
}

// whole reports whether q has no thousandths, or is too large to be counted in them.
func whole(q resource.Quantity) bool {
	millis := kube.Millis(q)
	return millis%1000 == 0 || millis == math.MaxInt64
}

func prefixed(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

func native(name corev1.ResourceName) bool {
	return !prefixed(name) || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// extended reports whether name is a vendor's resource, which a quota must also be able to name.
func extended(name corev1.ResourceName) bool {
	return !native(name) && !strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix) &&
		len(validation.IsQualifiedName(corev1.DefaultResourceRequestsPrefix+string(name))) == 0
}

func overcommittable(name corev1.ResourceName) bool { return native(name) && !hugePages(name) }

func quotaResource(name corev1.ResourceName) bool {
	return slices.Contains(quotaResources, name) || hugePages(name) || strings.HasPrefix(string(name), corev1.ResourceRequestsHugePagesPrefix)
}

func (c *checker) resourceName(name corev1.ResourceName, p *field.Path) {
	if faults := validation.IsQualifiedName(string(name)); len(faults) > 0 {
		c.invalid(p, name, faults...)
	} else if !prefixed(name) && !quotaResource(name) && name != corev1.ResourceStorage {
		c.invalid(p, name, "must be a standard resource type or fully qualified")
	}
}

func (c *checker) containerResourceName(name corev1.ResourceName, p *field.Path) {
	if slices.Contains(containerResources, name) {
		return
	}
	c.resourceName(name, p)
	if !prefixed(name) && !hugePages(name) {
		c.invalid(p, name, "must be a standard resource for containers")
	} else if !native(name) && !extended(name) {
		c.invalid(p, name, "doesn't follow extended resource name standard")
	}
}

func (c *checker) podResourceName(name corev1.ResourceName, p *field.Path) {
	before := len(c.errs)
	if c.resourceName(name, p); len(c.errs) == before && !kube.IsPodLevel(name) {
		oneOf(c, name, p, corev1.ResourceCPU, corev1.ResourceHugePagesPrefix, corev1.ResourceMemory)
	}
}

func (c *checker) quantity(name corev1.ResourceName, q resource.Quantity, p *field.Path) {
	if q.Sign() < 0 {
		c.invalid(p, q.String(), apivalidation.IsNegativeErrorMsg)
	} else if why := kube.OutOfRange(name, q); why != "" {
		c.invalid(p, q.String(), why)
	}
	if (slices.Contains(objectCounts, name) || extended(name)) && !whole(q) {
		c.invalid(p, q.String(), "must be an integer")
	}
}

func (c *checker) requirements(r *corev1.ResourceRequirements, checkName func(corev1.ResourceName, *field.Path), p *field.Path) {
	var hasHugePages, hasCPUOrMemory bool
	check := func(name corev1.ResourceName, q resource.Quantity, at *field.Path) {
		checkName(name, at)
		c.quantity(name, q, at)
		hasCPUOrMemory = hasCPUOrMemory || name == corev1.ResourceCPU || name == corev1.ResourceMemory
		if hugePages(name) {
			hasHugePages = true
			if size := pageSize(name); size <= 0 || q.Value()%size != 0 {
				c.invalid(at, q.String(), fmt.Sprintf("%s is not positive integer multiple of %s", q.String(), name))
			}
		}
	}
	for _, name := range sortedNames(r.Limits) {
		check(name, r.Limits[name], p.Child("limits").Key(string(name)))
	}
	for _, name := range sortedNames(r.Requests) {
		request, at := r.Requests[name], p.Child("requests")
		check(name, request, at.Key(string(name)))
		limit, limited := r.Limits[name]
		switch {
		case !limited && !overcommittable(name):
			c.required(p.Child("limits"), "Limit must be set for non overcommitable resources")
		case limited && !overcommittable(name) && request.Cmp(limit) != 0:
			c.invalid(at, request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, limit.String()))
		case limited && request.Cmp(limit) > 0:
			c.invalid(at, request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String()))
		}
	}
	if hasHugePages && !hasCPUOrMemory {
		c.forbidden(p, "HugePages require cpu or memory")
	}
}

// podResources checks spec.resources, alone and against the containers.
func (c *checker) podResources(spec *corev1.PodSpec, p *field.Path) {
	own := spec.Resources
	if own.Claims != nil {
		c.forbidden(p.Child("claims"), "claims may not be set for Resources at pod-level")
	}
	c.requirements(own, c.podResourceName, p)

	covers := func(what string, pod, containers corev1.ResourceList, applies func(corev1.ResourceName) bool) {
		for _, name := range sortedNames(pod) {
			if q, sum := pod[name], containers[name]; applies(name) && sum.Sign() > 0 && sum.Cmp(q) > 0 {
				c.invalid(p.Child(what).Key(string(name)), q.String(), fmt.Sprintf("must be greater than or equal to aggregate container %s of %s", what, sum.String()))
			}
		}
	}
	covers("requests", own.Requests, defaults.ContainerRequests(spec), func(corev1.ResourceName) bool { return true })
	covers("limits", own.Limits, defaults.ContainerLimits(spec), hugePages)

	for i := range spec.Containers {
		limits := spec.Containers[i].Resources.Limits
		for _, name := range sortedNames(limits) {
			limit := limits[name]
			if most, ok := own.Limits[name]; ok && limit.Cmp(most) > 0 {
				c.invalid(p.Child("containers").Index(i).Key(string(name)).Child("limits"), limit.String(), "must be less than or equal to pod limits of "+most.String())
			}
		}
	}
}
