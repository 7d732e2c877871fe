package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A query asks for one resource of one pod.
type query struct {
	pod     *corev1.Pod
	name    corev1.ResourceName
	rules   Accounting
	assumed *resource.Quantity // for a container that does not mention the resource
	omitted *bool              // if not nil, set when there is such a container
}

// During an in-place resize a request has three values; a view is a choice among them.
type view uint8

const (
	desired view = 1 << iota
	allocated
	actual
)

func (q query) total() (resource.Quantity, bool) {
	views := desired | allocated | actual
	if resizeInfeasible(q.pod) {
		views &^= desired
	}
	total, set := q.podLevel(views)
	switch {
	case set:
	case q.rules.ResizeByPodTotals:
		var most largest
		for _, v := range []view{desired, allocated, actual} {
			if views&v != 0 {
				most.offer(q.containers(v))
			}
		}
		total, set = most.value, most.set
	default:
		total, set = q.containers(views)
	}
	if overhead, ok := q.pod.Spec.Overhead[q.name]; ok {
		total = total.DeepCopy() // Add writes through to a large quantity's digits
		total.Add(overhead)
		set = true
	}
	return total, set
}

func (q query) podLevel(views view) (resource.Quantity, bool) {
	spec, status := q.pod.Spec.Resources, &q.pod.Status
	if spec == nil || !q.rules.PodLevelResources || !IsPodLevel(q.name) {
		return resource.Quantity{}, false
	}
	request, ok := spec.Requests[q.name]
	if ok && q.rules.PodLevelResize && status.Resources != nil {
		return q.pick(views, spec.Requests, status.AllocatedResources, status.Resources.Requests)
	}
	return request, ok
}

func (q query) containers(views view) (resource.Quantity, bool) {
	return combine(&q.pod.Spec, func(c *corev1.Container, init bool) (resource.Quantity, bool) {
		request, ok := c.Resources.Requests[q.name]
		if s := q.status(c, init); s != nil && s.Resources != nil {
			request, ok = q.pick(views, c.Resources.Requests, s.AllocatedResources, s.Resources.Requests)
		}
		if !ok && q.omitted != nil {
			*q.omitted = true
		}
		if !ok && q.assumed != nil {
			return *q.assumed, true
		}
		return request, ok
	})
}

// status returns the status of a container that can be resized, or nil.
func (q query) status(c *corev1.Container, init bool) *corev1.ContainerStatus {
	statuses := q.pod.Status.ContainerStatuses
	if init {
		if !IsSidecar(c) && !q.rules.PodLevelResize {
			return nil
		}
		statuses = q.pod.Status.InitContainerStatuses
	}
	for i := range statuses {
		if statuses[i].Name == c.Name {
			return &statuses[i]
		}
	}
	return nil
}

// pick returns the largest of the chosen views; lists are in the order of the view constants.
func (q query) pick(views view, lists ...corev1.ResourceList) (resource.Quantity, bool) {
	var most largest
	for i, list := range lists {
		if views&(1<<i) != 0 {
			value, ok := list[q.name]
			most.offer(value, ok)
		}
	}
	return most.value, most.set
}

type largest struct {
	value resource.Quantity
	set   bool
}

func (l *largest) offer(value resource.Quantity, ok bool) {
	if ok && (!l.set || value.Cmp(l.value) > 0) {
		l.value, l.set = value, true
	}
}

func resizeInfeasible(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodResizePending).Reason == corev1.PodReasonInfeasible
}
