package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// What the NodeResourcesFit score assumes of a container that requests nothing.
var (
	assumedCPU    = *resource.NewMilliQuantity(100, resource.DecimalSI)
	assumedMemory = *resource.NewQuantity(200<<20, resource.BinarySI)
)

// Requests returns the pod's effective requests: containers, init containers and
// sidecars combined, any resize in progress, pod-level requests and overhead.
func Requests(pod *corev1.Pod, rules Accounting) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, name := range append(OtherResources(pod), corev1.ResourceCPU, corev1.ResourceMemory) {
		if q, set := (query{pod: pod, name: name, rules: rules}).total(); set {
			list[name] = q
		}
	}
	return list
}

// Request returns one effective request in the scheduler's units.
func Request(pod *corev1.Pod, name corev1.ResourceName, rules Accounting) int64 {
	q, _ := query{pod: pod, name: name, rules: rules}.total()
	return Units(name, q)
}

// RequestAndScored returns [Request], and the request that the NodeResourcesFit score counts for a pod that is on a node.
func RequestAndScored(pod *corev1.Pod, name corev1.ResourceName, rules Accounting) (amount, scored int64) {
	var omitted bool
	q := query{pod: pod, name: name, rules: rules, omitted: &omitted}
	total, set := q.total()
	amount = Units(name, total)
	asInit := rules.SidecarsScoredAsInit && len(pod.Spec.InitContainers) > 0
	if !omitted && !asInit || set && rules.PodLevelResources && hasPodLevelRequests(pod) {
		return amount, amount
	}
	switch name {
	case corev1.ResourceCPU:
		q.assumed = &assumedCPU
	case corev1.ResourceMemory:
		q.assumed = &assumedMemory
	}
	if asInit {
		total, _ = q.sidecarsAsInit()
	} else {
		total, _ = q.total()
	}
	return amount, Units(name, total)
}

// ScoredIncoming returns what that score counts for the pod being placed, whose pod-level requests it overlooks.
func ScoredIncoming(pod *corev1.Pod, name corev1.ResourceName, rules Accounting) int64 {
	rules.PodLevelResources, rules.SidecarsScoredAsInit = false, false
	_, scored := RequestAndScored(pod, name, rules)
	return scored
}

// OverContainers combines one resource over the containers of spec, as written.
// list picks a container's requests or its limits.
func OverContainers(spec *corev1.PodSpec, name corev1.ResourceName, list func(*corev1.Container) corev1.ResourceList) (total resource.Quantity, set bool) {
	return combine(spec, func(c *corev1.Container, _ bool) (resource.Quantity, bool) {
		q, ok := list(c)[name]
		return q, ok
	})
}

// IsPodLevel reports whether a pod may set this resource in spec.resources.
func IsPodLevel(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// IsExtended reports whether a resource is a vendor's, such as nvidia.com/gpu.
func IsExtended(name corev1.ResourceName) bool {
	text := string(name)
	return strings.Contains(text, "/") && !strings.Contains(text, corev1.ResourceDefaultNamespacePrefix)
}

// IsSidecar reports whether an init container keeps running beside the others.
func IsSidecar(init *corev1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// OtherResources lists, sorted, the resources besides cpu and memory that the pod mentions.
func OtherResources(pod *corev1.Pod) []corev1.ResourceName {
	var names []corev1.ResourceName
	collect := func(list corev1.ResourceList) {
		for name := range list {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for c := range Containers(&pod.Spec) {
		collect(c.Resources.Requests)
	}
	if pod.Spec.Resources != nil {
		collect(pod.Spec.Resources.Requests)
	}
	collect(pod.Spec.Overhead)
	slices.Sort(names)
	return names
}

func hasPodLevelRequests(pod *corev1.Pod) bool {
	if pod.Spec.Resources != nil {
		for name := range pod.Spec.Resources.Requests {
			if IsPodLevel(name) {
				return true
			}
		}
	}
	return false
}

// combine is the peak over a pod's life: each init container runs beside the
// sidecars declared before it, and the containers beside all sidecars.
func combine(spec *corev1.PodSpec, get func(c *corev1.Container, init bool) (resource.Quantity, bool)) (total resource.Quantity, set bool) {
	var peak resource.Quantity
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		q, ok := get(c, true)
		set = set || ok
		if IsSidecar(c) {
			total.Add(q)
			continue
		}
		during := total.DeepCopy()
		during.Add(q)
		if during.Cmp(peak) > 0 {
			peak = during
		}
	}
	for i := range spec.Containers {
		if q, ok := get(&spec.Containers[i], false); ok {
			total.Add(q)
			set = true
		}
	}
	if peak.Sign() > 0 && peak.Cmp(total) > 0 { // a negative total must show, to be refused
		return peak, set
	}
	return total, set
}
