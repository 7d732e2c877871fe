package quota

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

const ofClass = ".storageclass.storage.k8s.io/"

// limitable are the resources whose limits a quota can bound.
var limitable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// tracked reports whether Kubernetes counts anything under a name. It accepts a quota on
// nvidia.com/gpu or limits.nvidia.com/gpu, and then ignores it: only requests.nvidia.com/gpu holds.
func tracked(name corev1.ResourceName) bool {
	text := string(name)
	if counted, ok := strings.CutPrefix(text, "count/"); ok {
		return counted != kube.Event.Plural && counted != "events.events.k8s.io"
	}
	if requested, ok := strings.CutPrefix(text, corev1.DefaultResourceRequestsPrefix); ok {
		return !strings.Contains(requested, corev1.ResourceDefaultNamespacePrefix)
	}
	return !strings.Contains(text, "/") || strings.Contains(text, ofClass) || strings.Contains(text, corev1.ResourceClaimsPerClass)
}

// Charge returns what obj, which may be nil, uses of the resources that a quota limits.
func Charge(quota *corev1.ResourceQuota, obj kube.Object, rules kube.Accounting) corev1.ResourceList {
	charged := corev1.ResourceList{}
	if obj == nil || !inScope(quota, obj) {
		return charged
	}
	add := func(name corev1.ResourceName, amount resource.Quantity) {
		if _, limited := quota.Spec.Hard[name]; limited && tracked(name) {
			charged[name] = amount
		}
	}
	kind := kube.KindOf(obj)
	add(corev1.ResourceName("count/"+kind.GroupResource().String()), number(1))
	switch o := obj.(type) {
	case *corev1.Pod:
		if kube.Finished(o) {
			return charged
		}
		for name, amount := range kube.Requests(o, rules) {
			add(name, amount)
			add(corev1.DefaultResourceRequestsPrefix+name, amount)
		}
		for _, name := range limitable {
			add("limits."+name, podLimit(o, name))
		}
	case *corev1.PersistentVolumeClaim:
		class, size := corev1.ResourceName(volumes.ClaimClass(o)+ofClass), claimSize(o)
		add(corev1.ResourceRequestsStorage, size)
		add(class+corev1.ResourceRequestsStorage, size)
		add(class+corev1.ResourcePersistentVolumeClaims, number(1))
	case *resourcev1.ResourceClaim:
		for class, n := range devicesWanted(&o.Spec) {
			add(corev1.ResourceName(class+corev1.ResourceClaimsPerClass), number(n))
		}
	case *corev1.Service:
		add(corev1.ResourceServicesNodePorts, number(nodePorts(&o.Spec)))
		if o.Spec.Type == corev1.ServiceTypeLoadBalancer {
			add(corev1.ResourceServicesLoadBalancers, number(1))
		}
	}
	add(corev1.ResourceName(kind.Plural), number(1))
	return charged
}

func number(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

// claimSize returns what a claim requests, or has been allocated if that is more, in whole bytes.
func claimSize(claim *corev1.PersistentVolumeClaim) resource.Quantity {
	size := slices.MaxFunc([]*resource.Quantity{claim.Spec.Resources.Requests.Storage(), claim.Status.AllocatedResources.Storage()},
		func(a, b *resource.Quantity) int { return a.Cmp(*b) }).DeepCopy()
	size.RoundUp(0)
	return size
}

// devicesWanted returns, by class, the most devices that a claim may come to have.
func devicesWanted(spec *resourcev1.ResourceClaimSpec) map[string]int {
	total := map[string]int{}
	for _, request := range spec.Devices.Requests {
		most := map[string]int{}
		for _, way := range claims.Alternatives(&request) {
			n := int(max(way.Count, 1))
			if way.AllocationMode == resourcev1.DeviceAllocationModeAll {
				n = resourcev1.AllocationResultsMaxSize
			}
			most[way.DeviceClassName] = max(most[way.DeviceClassName], n)
		}
		for class, n := range most {
			total[class] += n
		}
	}
	return total
}

func nodePorts(spec *corev1.ServiceSpec) (n int) {
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	for _, port := range spec.Ports {
		if spec.Type == corev1.ServiceTypeNodePort || balanced && (port.NodePort != 0 || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)) {
			n++
		}
	}
	return n
}

func podLimit(pod *corev1.Pod, name corev1.ResourceName) resource.Quantity {
	limit, _ := kube.OverContainers(&pod.Spec, name, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits })
	if r := pod.Spec.Resources; r != nil {
		if own, set := r.Limits[name]; set {
			limit = own
		}
	}
	if limit.IsZero() {
		return limit
	}
	return plus(limit, pod.Spec.Overhead[name])
}
