package schedtest

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/defaults"
)

const (
	gpu       corev1.ResourceName = "example.com/gpu"
	hugepages corev1.ResourceName = "hugepages-2Mi"

	// limitedNamespace holds a LimitRange, and is kept apart so that other pods are as written.
	limitedNamespace = "limited"
)

// parsed holds the quantities that this package spells out, by their text.
var parsed sync.Map

func (d *drawer) quantity(values ...string) resource.Quantity {
	text := pick(d, values...)
	q, known := parsed.Load(text)
	if !known {
		q, _ = parsed.LoadOrStore(text, resource.MustParse(text))
	}
	return q.(resource.Quantity).DeepCopy()
}

func (d *drawer) requests() corev1.ResourceList {
	list := corev1.ResourceList{}
	d.Maybe(80, func() { list[corev1.ResourceCPU] = d.quantity("100m", "250m", "500m", "1", "1500m", "2", "0", "333m") })
	d.Maybe(70, func() { list[corev1.ResourceMemory] = d.quantity("128Mi", "512Mi", "1Gi", "1500M", "3Gi", "0") })
	return list
}

func (d *drawer) container(name string) corev1.Container {
	c := corev1.Container{Name: name, Image: "app"}
	requests, limits := d.requests(), corev1.ResourceList(nil)
	d.with(Resources, 5, func() { requests[corev1.ResourceCPU] = d.quantity("0.0004", "1.0005", "9") })
	d.with(Resources, 15, func() { requests[corev1.ResourceEphemeralStorage] = d.quantity("1Gi", "6Gi") })
	d.with(Resources, 15, func() { limits, requests = requests, corev1.ResourceList{} })
	d.with(Resources, 12, func() {
		set(&limits, gpu, d.quantity("1", "2", "0"))
		requests[gpu] = limits[gpu]
	})
	d.with(Resources, 6, func() {
		set(&limits, hugepages, d.quantity("64Mi", "256Mi"))
		limits[corev1.ResourceMemory] = resource.MustParse("128Mi")
		requests[hugepages], requests[corev1.ResourceMemory] = limits[hugepages], limits[corev1.ResourceMemory]
	})
	if len(requests) > 0 {
		c.Resources.Requests = requests
	}
	if len(limits) > 0 {
		c.Resources.Limits = limits
	}
	return c
}

func (d *drawer) containers(pod *corev1.Pod) {
	spec := &pod.Spec
	spec.Containers[0] = d.container("main")
	d.Maybe(15, func() { spec.Containers = append(spec.Containers, d.container("second")) })
	d.with(Resources, 30, func() {
		d.Repeat(1, 3, func(id int) {
			c := d.container(fmt.Sprintf("init-%d", id))
			d.Maybe(45, func() { c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways) })
			spec.InitContainers = append(spec.InitContainers, c)
		})
	})
	d.with(Resources, 12, func() {
		class := sandbox()
		spec.RuntimeClassName, spec.Overhead = &class.Name, class.Overhead.PodFixed
	})
	d.with(Resources, 15, func() { spec.Resources = d.podLevel(pod) })
	d.with(Resources, 6, func() { pod.Namespace, spec.Resources = limitedNamespace, nil })
}

// podLevel draws pod-level resources, no smaller than all the containers' together.
func (d *drawer) podLevel(pod *corev1.Pod) *corev1.ResourceRequirements {
	// The API server refuses a pod whose containers, rounded one by one, exceed their rounded sum.
	for c := range kube.Containers(&pod.Spec) {
		defaults.Round(c.Resources.Requests, c.Resources.Limits)
	}
	above := func(name corev1.ResourceName, margins ...string) resource.Quantity {
		sum := d.quantity(margins...)
		for c := range kube.Containers(&pod.Spec) {
			sum.Add(c.Resources.Requests[name])
			sum.Add(c.Resources.Limits[name])
		}
		return sum
	}
	list := corev1.ResourceList{}
	which := d.Intn(3)
	if cpu := above(corev1.ResourceCPU, "100m", "1"); which != 1 {
		list[corev1.ResourceCPU] = cpu
	}
	if memory := above(corev1.ResourceMemory, "64Mi", "1Gi"); which != 0 {
		list[corev1.ResourceMemory] = memory
	}
	return pick(d,
		&corev1.ResourceRequirements{Requests: list},
		&corev1.ResourceRequirements{Limits: list},
		&corev1.ResourceRequirements{Requests: list, Limits: list.DeepCopy()})
}

// resize gives a running pod the status of an in-place resize that has not finished.
func (d *drawer) resize(pod *corev1.Pod) {
	statuses := func(containers []corev1.Container) (all []corev1.ContainerStatus) {
		for _, c := range containers {
			status := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
			d.Maybe(85, func() { status.Resources = &corev1.ResourceRequirements{Requests: d.requests()} })
			d.Maybe(60, func() { status.AllocatedResources = d.requests() })
			all = append(all, status)
		}
		return all
	}
	pod.Status.ContainerStatuses = statuses(pod.Spec.Containers)
	pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers)
	d.Maybe(50, func() {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type: corev1.PodResizePending, Status: corev1.ConditionTrue,
			Reason: pick(d, corev1.PodReasonInfeasible, corev1.PodReasonDeferred),
		})
	})
}

func (d *drawer) allocatable() corev1.ResourceList {
	if len(d.NodeSizes) > 0 {
		return pick(d, d.NodeSizes...).DeepCopy()
	}
	list := corev1.ResourceList{
		corev1.ResourceCPU:    d.quantity("4", "2", "3900m", "8"),
		corev1.ResourceMemory: d.quantity("8Gi", "4Gi", "7812500Ki", "16G"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	d.Maybe(12, func() { list[corev1.ResourcePods] = d.quantity("3", "2", "4") })
	d.with(Resources, 80, func() { list[corev1.ResourceEphemeralStorage] = d.quantity("20Gi", "8Gi") })
	d.with(Resources, 55, func() { list[gpu] = d.quantity("2", "4", "1", "0") })
	d.with(Resources, 50, func() { list[hugepages] = d.quantity("512Mi", "128Mi") })
	d.with(Resources, 4, func() { delete(list, pick(d, corev1.ResourceMemory, corev1.ResourceCPU)) })
	return list
}

func sandbox() *nodev1.RuntimeClass {
	return named("", "sandbox", &nodev1.RuntimeClass{
		Handler: "sandbox",
		Overhead: &nodev1.Overhead{PodFixed: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("120Mi"),
		}},
	})
}

func limitRange() *corev1.LimitRange {
	return named(limitedNamespace, "defaults", &corev1.LimitRange{
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
			Type:           corev1.LimitTypeContainer,
			DefaultRequest: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("700m")},
			Default:        corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("3Gi")},
		}}},
	})
}
