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

// A resize is the three sizes that a pod or container has while it is being resized in place.
type resize struct{ spec, allocated, actual corev1.ResourceList }

// podTotal is the containers' requests, or the pod's own where it has them, plus its overhead.
// During a resize the largest size counts, but for one that the kubelet has refused.
func (c *cycle) podTotal(p *corev1.Pod, defaults corev1.ResourceList, podLevel bool) amounts {
	infeasible := slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == "PodResizePending" && c.Reason == "Infeasible"
	})
	largest := func(r resize) amounts {
		if infeasible {
			return largestOf(r.allocated, r.actual)
		}
		return largestOf(r.spec, r.allocated, r.actual)
	}
	total := c.containerTotal(p, defaults, largest)
	if c.minor >= 37 { // the largest of three sums, no longer the sum of the largest
		total = c.containerTotal(p, defaults, func(r resize) amounts { return largestOf(r.allocated) })
		total.raiseTo(c.containerTotal(p, defaults, func(r resize) amounts { return largestOf(r.actual) }))
		if !infeasible {
			total.raiseTo(c.containerTotal(p, defaults, func(r resize) amounts { return largestOf(r.spec) }))
		}
	}
	if podLevel && c.hasPodLevel(p) {
		own := largestOf(p.Spec.Resources.Requests)
		if c.minor >= 36 && p.Status.Resources != nil {
			own = largest(resize{p.Spec.Resources.Requests, p.Status.AllocatedResources, p.Status.Resources.Requests})
		}
		for name := range p.Spec.Resources.Requests {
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
func (c *cycle) containerTotal(p *corev1.Pod, defaults corev1.ResourceList, pick func(resize) amounts) amounts {
	of := func(container *corev1.Container, statuses []corev1.ContainerStatus) amounts {
		own := largestOf(container.Resources.Requests)
		for _, status := range statuses {
			if status.Name == container.Name && status.Resources != nil {
				own = pick(resize{container.Resources.Requests, status.AllocatedResources, status.Resources.Requests})
			}
		}
		for name, q := range defaults {
			if _, ok := own[name]; !ok {
				own[name] = q.MilliValue()
			}
		}
		return own
	}
	running, peak := amounts{}, amounts{}
	for i := range p.Spec.InitContainers {
		switch container := &p.Spec.InitContainers[i]; {
		case isSidecar(container):
			running = running.plus(of(container, p.Status.InitContainerStatuses))
		case c.minor >= 36:
			peak.raiseTo(running.plus(of(container, p.Status.InitContainerStatuses)))
		default:
			peak.raiseTo(running.plus(of(container, nil)))
		}
	}
	for i := range p.Spec.Containers {
		running = running.plus(of(&p.Spec.Containers[i], p.Status.ContainerStatuses))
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
