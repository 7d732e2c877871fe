package reference

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// requestsOf returns what a pod takes of its node, in millicores of cpu and whole units of anything else.
func (c *cycle) requestsOf(p *corev1.Pod) amounts {
	if c.requests[p] == nil {
		c.requests[p] = c.podTotal(p, nil, true).units()
	}
	return c.requests[p]
}

func (c *cycle) requested(pods []*corev1.Pod, name corev1.ResourceName) (sum int64) {
	for _, p := range pods {
		sum += c.requestsOf(p)[name]
	}
	return sum
}

// nonZeroRequests is what a pod counts as in the NodeResourcesFit score, where no container is free.
// Upstream reads pod-level requests there only of the pods that are already on the node.
func (c *cycle) nonZeroRequests(p *corev1.Pod) amounts {
	defaults := corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("200Mi")}
	if p != c.pod && c.minor < 32 {
		return sidecarsAsInit(p, defaults).units()
	}
	if p != c.pod && c.hasPodLevel(p) {
		for name := range c.requestsOf(p) {
			delete(defaults, name)
		}
	}
	return c.podTotal(p, defaults, p != c.pod).units()
}

func allocatable(n *corev1.Node, name corev1.ResourceName) int64 {
	q := n.Status.Allocatable[name]
	if name == "cpu" {
		return q.MilliValue()
	}
	return q.Value()
}

// sidecarsAsInit is nonZeroRequests for a running pod in 1.31, which never adds the sidecars to the containers.
func sidecarsAsInit(p *corev1.Pod, defaults corev1.ResourceList) amounts {
	total, sidecars := amounts{}, amounts{}
	for _, container := range p.Spec.Containers {
		total = total.plus(largestOf(container.Resources.Requests).or(defaults))
	}
	for _, container := range p.Spec.InitContainers {
		during := sidecars.plus(largestOf(container.Resources.Requests))
		if isSidecar(&container) {
			sidecars = during.plus(nil)
		}
		total.raiseTo(during.or(defaults))
	}
	return total.plus(largestOf(p.Spec.Overhead))
}

// podTotal is the containers' requests, or the pod's own where it has them, plus its overhead.
// During a resize the largest size counts, but for one that the kubelet has refused.
func (c *cycle) podTotal(p *corev1.Pod, defaults corev1.ResourceList, podLevel bool) amounts {
	infeasible := slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == "PodResizePending" && c.Reason == "Infeasible"
	})
	unlessRefused := func(spec corev1.ResourceList) corev1.ResourceList {
		if infeasible {
			return nil
		}
		return spec
	}
	// What the status says of the whole pod. From 1.38 that includes the overhead.
	reported := largestOf(p.Status.AllocatedResources, orZero(p.Status.Resources).Requests)
	for name, q := range p.Spec.Overhead {
		if _, ok := reported[name]; ok && c.minor >= 38 {
			reported[name] = max(reported[name]-q.MilliValue(), 0)
		}
	}
	total := containerTotal(p, defaults, func(spec corev1.ResourceList, s corev1.ContainerStatus, plainInit bool) amounts {
		if s.Resources == nil || plainInit || c.minor < 33 {
			return largestOf(spec)
		}
		return largestOf(unlessRefused(spec), s.AllocatedResources, s.Resources.Requests)
	})
	if c.minor >= 37 { // the largest of three sums, no longer the sum of the largest
		sum := func(pick func(spec corev1.ResourceList, s corev1.ContainerStatus) []corev1.ResourceList) amounts {
			return containerTotal(p, defaults, func(spec corev1.ResourceList, s corev1.ContainerStatus, _ bool) amounts {
				lists := append(slices.DeleteFunc(pick(spec, s), func(list corev1.ResourceList) bool { return list == nil }), nil)
				return largestOf(lists[0])
			})
		}
		if total = reported.plus(nil); p.Status.AllocatedResources == nil || orZero(p.Status.Resources).Requests == nil {
			total = sum(func(spec corev1.ResourceList, s corev1.ContainerStatus) []corev1.ResourceList {
				return []corev1.ResourceList{s.AllocatedResources, unlessRefused(spec)}
			})
			total.raiseTo(sum(func(spec corev1.ResourceList, s corev1.ContainerStatus) []corev1.ResourceList {
				return []corev1.ResourceList{orZero(s.Resources).Requests, s.AllocatedResources, unlessRefused(spec)}
			}))
		}
		if !infeasible {
			total.raiseTo(sum(func(spec corev1.ResourceList, _ corev1.ContainerStatus) []corev1.ResourceList {
				return []corev1.ResourceList{spec}
			}))
		}
	}
	if podLevel && c.hasPodLevel(p) {
		own := largestOf(p.Spec.Resources.Requests)
		if c.minor >= 36 && p.Status.Resources != nil || c.minor >= 38 && p.Status.AllocatedResources != nil {
			own = reported
			own.raiseTo(largestOf(unlessRefused(p.Spec.Resources.Requests)))
		}
		names := own
		if c.minor < 37 {
			names = largestOf(p.Spec.Resources.Requests)
		}
		for name := range names {
			if name == "cpu" || name == "memory" || strings.HasPrefix(string(name), "hugepages-") {
				total[name] = own[name]
			}
		}
	}
	return total.plus(largestOf(p.Spec.Overhead))
}

func (c *cycle) hasPodLevel(p *corev1.Pod) bool {
	return c.minor >= 34 && p.Spec.Resources != nil && len(p.Spec.Resources.Requests) > 0
}

// containerTotal is the most that runs at once: an init container beside the sidecars
// started before it, or the containers beside every sidecar.
func containerTotal(p *corev1.Pod, defaults corev1.ResourceList, size func(corev1.ResourceList, corev1.ContainerStatus, bool) amounts) amounts {
	of := func(container *corev1.Container, statuses []corev1.ContainerStatus, plainInit bool) amounts {
		var own corev1.ContainerStatus
		for _, status := range statuses {
			if status.Name == container.Name {
				own = status
			}
		}
		return size(container.Resources.Requests, own, plainInit).or(defaults)
	}
	running, peak := amounts{}, amounts{}
	for i := range p.Spec.InitContainers {
		if container := &p.Spec.InitContainers[i]; isSidecar(container) {
			running = running.plus(of(container, p.Status.InitContainerStatuses, false))
		} else {
			peak.raiseTo(running.plus(of(container, p.Status.InitContainerStatuses, true)))
		}
	}
	for i := range p.Spec.Containers {
		running = running.plus(of(&p.Spec.Containers[i], p.Status.ContainerStatuses, false))
	}
	running.raiseTo(peak)
	return running
}

func isSidecar(initContainer *corev1.Container) bool {
	return orZero(initContainer.RestartPolicy) == "Always"
}

// amounts are added up in thousandths, to which the API server rounds every quantity up.
type amounts map[corev1.ResourceName]int64

func largestOf(lists ...corev1.ResourceList) amounts {
	most := amounts{}
	for _, resources := range lists {
		for name, q := range resources {
			most[name] = max(most[name], q.MilliValue())
		}
	}
	return most
}

func (a amounts) plus(b amounts) amounts {
	sum := amounts{}
	for _, addend := range []amounts{a, b} {
		for name, amount := range addend {
			sum[name] += amount
		}
	}
	return sum
}

// or fills in what is missing.
func (a amounts) or(defaults corev1.ResourceList) amounts {
	for name, q := range defaults {
		if _, ok := a[name]; !ok {
			a[name] = q.MilliValue()
		}
	}
	return a
}

func (a amounts) raiseTo(b amounts) {
	for name, amount := range b {
		a[name] = max(a[name], amount)
	}
}

// units rounds everything but cpu up to whole units.
func (a amounts) units() amounts {
	for name, amount := range a {
		if name != "cpu" {
			a[name] = (amount + 999) / 1000
		}
	}
	return a
}
