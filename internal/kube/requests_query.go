package kube

import (
	"slices"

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
		total, set = q.largestTotal(views)
	default:
		total, set = combine(&q.pod.Spec, func(c *corev1.Container, init bool) (resource.Quantity, bool) {
			if s := q.status(c, init); s != nil && s.Resources != nil && (!init || IsSidecar(c)) {
				return q.orAssumed(q.pick(views, c.Resources.Requests, s.AllocatedResources, s.Resources.Requests))
			}
			return q.orAssumed(q.in(c.Resources.Requests))
		})
	}
	return q.withOverhead(total, set)
}

func (q query) withOverhead(total resource.Quantity, set bool) (resource.Quantity, bool) {
	overhead, ok := q.in(q.pod.Spec.Overhead)
	if ok {
		total = total.DeepCopy() // Add writes through to a large quantity's digits
		total.Add(overhead)
	}
	return total, set || ok
}

func (q query) in(list corev1.ResourceList) (resource.Quantity, bool) {
	amount, ok := list[q.name]
	return amount, ok
}

func (q query) podLevel(views view) (resource.Quantity, bool) {
	spec, status := q.pod.Spec.Resources, &q.pod.Status
	if spec == nil || !q.rules.PodLevelResources || !IsPodLevel(q.name) || !hasPodLevelRequests(q.pod) {
		return resource.Quantity{}, false
	}
	request, ok := q.in(spec.Requests)
	if !q.rules.PodLevelResize || status.Resources == nil && (status.AllocatedResources == nil || !q.rules.StatusHoldsOverhead) {
		return request, ok
	}
	most := q.reported()
	if views&desired != 0 {
		most.offer(request, ok)
	}
	if !q.rules.ResizeByPodTotals {
		return most.value, ok
	}
	return most.value, most.set
}

// reported returns the larger of what the pod's status says that the whole pod was given, and has.
func (q query) reported() (most largest) {
	status := &q.pod.Status
	most.offer(q.in(status.AllocatedResources))
	if status.Resources != nil {
		most.offer(q.in(status.Resources.Requests))
	}
	if overhead, ok := q.in(q.pod.Spec.Overhead); ok && most.set && q.rules.StatusHoldsOverhead {
		most.value = most.value.DeepCopy()
		if most.value.Sub(overhead); most.value.Sign() < 0 {
			most.value.Set(0)
		}
	}
	return most
}

// largestTotal returns the largest of the pod's totals, one for each view.
func (q query) largestTotal(views view) (resource.Quantity, bool) {
	var most largest
	feasible := views&desired != 0
	if status := &q.pod.Status; status.AllocatedResources != nil && status.Resources != nil && status.Resources.Requests != nil {
		most, views = q.reported(), views&desired
	}
	for _, v := range [...]view{desired, allocated, actual} {
		if views&v == 0 {
			continue
		}
		// What a status leaves out is taken from the view before.
		of := func(c *corev1.Container, s *corev1.ContainerStatus) (resource.Quantity, bool) {
			switch {
			case s != nil && v == actual && s.Resources != nil && s.Resources.Requests != nil:
				return q.in(s.Resources.Requests)
			case s != nil && v != desired && s.AllocatedResources != nil:
				return q.in(s.AllocatedResources)
			case c == nil || !feasible:
				return resource.Quantity{}, false
			}
			return q.in(c.Resources.Requests)
		}
		most.offer(q.withDeparted(of))
	}
	return most.value, most.set
}

// withDeparted combines the containers and, where those count, the ones that have left the spec but still run.
func (q query) withDeparted(of func(*corev1.Container, *corev1.ContainerStatus) (resource.Quantity, bool)) (resource.Quantity, bool) {
	spec, departed := &q.pod.Spec, map[*corev1.Container]*corev1.ContainerStatus(nil)
	if q.rules.DepartedContainersCount {
		add := func(containers []corev1.Container, statuses []corev1.ContainerStatus) []corev1.Container {
			own := len(containers)
			for i := range statuses {
				if s := &statuses[i]; s.State.Running != nil && !slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == s.Name }) {
					containers = append(slices.Clip(containers), corev1.Container{Name: s.Name})
				}
			}
			for i := own; i < len(containers); i++ {
				if departed == nil {
					departed = map[*corev1.Container]*corev1.ContainerStatus{}
				}
				departed[&containers[i]] = statusNamed(statuses, containers[i].Name)
			}
			return containers
		}
		spec = &corev1.PodSpec{
			Containers:     add(spec.Containers, q.pod.Status.ContainerStatuses),
			InitContainers: add(spec.InitContainers, q.pod.Status.InitContainerStatuses),
		}
	}
	return combine(spec, func(c *corev1.Container, init bool) (resource.Quantity, bool) {
		if s := departed[c]; s != nil {
			return of(nil, s)
		}
		return q.orAssumed(of(c, q.status(c, init)))
	})
}

func (q query) orAssumed(request resource.Quantity, ok bool) (resource.Quantity, bool) {
	if !ok && q.omitted != nil {
		*q.omitted = true
	}
	if !ok && q.assumed != nil {
		return *q.assumed, true
	}
	return request, ok
}

// sidecarsAsInit is the total by which 1.31 scores a running pod: its containers' sum or its greediest moment
// of initialisation, whichever is more. That moment counts as free only if no sidecar so far asks for the resource either.
func (q query) sidecarsAsInit() (resource.Quantity, bool) {
	var most largest
	var sidecars resource.Quantity
	asked := false
	for i := range q.pod.Spec.InitContainers {
		c := &q.pod.Spec.InitContainers[i]
		during := sidecars.DeepCopy()
		own, ok := q.in(c.Resources.Requests)
		during.Add(own)
		if most.offer(q.orAssumed(during, ok || asked)); IsSidecar(c) {
			sidecars, asked = during, ok || asked
		}
	}
	most.offer(combine(&corev1.PodSpec{Containers: q.pod.Spec.Containers}, func(c *corev1.Container, _ bool) (resource.Quantity, bool) {
		return q.orAssumed(q.in(c.Resources.Requests))
	}))
	return q.withOverhead(most.value, most.set)
}

// status returns that of a container, or nil if it has none or it does not count.
func (q query) status(c *corev1.Container, init bool) *corev1.ContainerStatus {
	switch {
	case !q.rules.Resize:
		return nil
	case init:
		return statusNamed(q.pod.Status.InitContainerStatuses, c.Name)
	}
	return statusNamed(q.pod.Status.ContainerStatuses, c.Name)
}

func statusNamed(statuses []corev1.ContainerStatus, name string) *corev1.ContainerStatus {
	for i := range statuses {
		if statuses[i].Name == name {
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
			most.offer(q.in(list))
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
