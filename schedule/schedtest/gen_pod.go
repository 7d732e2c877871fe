package schedtest

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// The priority classes that generated pods use.
var (
	preemptingClasses = []*schedulingv1.PriorityClass{
		newClass("low", 100, corev1.PreemptLowerPriority),
		newClass("mid", 1000, corev1.PreemptLowerPriority),
		newClass("high", 1000000, corev1.PreemptLowerPriority),
		newClass("scavenger", -10, corev1.PreemptLowerPriority),
	}
	patientClasses = []*schedulingv1.PriorityClass{
		newClass("patient-mid", 1000, corev1.PreemptNever),
		newClass("patient-top", 2000000, corev1.PreemptNever),
		newClass("patient-zero", 0, corev1.PreemptNever),
	}
)

func newClass(name string, value int32, policy corev1.PreemptionPolicy) *schedulingv1.PriorityClass {
	return named("", name, &schedulingv1.PriorityClass{Value: value, PreemptionPolicy: &policy})
}

// assign writes out what admission would, so that the pod means the same admitted or not.
func assign(spec *corev1.PodSpec, c *schedulingv1.PriorityClass) {
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = c.Name, new(c.Value), new(*c.PreemptionPolicy)
}

func (d *drawer) priorityClass() *schedulingv1.PriorityClass {
	name, value := fmt.Sprintf("class-%d", d.Intn(6)), pick[int32](d, 0, 100, 1000, -10, 1000000000)
	c := newClass(name, value, pick(d, corev1.PreemptLowerPriority, corev1.PreemptNever))
	c.GlobalDefault = d.Chance(15)
	return c
}

// images are in the forms that ImageLocality tells apart. A size belongs to the name,
// because kube-scheduler keeps whichever size it sees first.
var images = []corev1.ContainerImage{
	{Names: []string{"app:latest"}, SizeBytes: 310 << 20},
	{Names: []string{"registry.example:5000/db:latest", "db:2"}, SizeBytes: 1700 << 20},
	{Names: []string{"docker.io/library/nginx:latest"}, SizeBytes: 190_000_001},
	{Names: []string{"tool:1"}, SizeBytes: 40 << 20},
}

// pod draws an unbound pod. One that is to run already gets fewer rules than one to place.
func (d *drawer) pod(name string, pending bool) *corev1.Pod {
	pod := newPod(d.namespace(), name)
	pod.Labels = d.labels(d.podLabels, 80)
	spec := &pod.Spec
	often := func(percent int) int {
		if pending {
			return percent
		}
		return percent / 3
	}
	d.containers(pod)
	d.with(Images, often(80), func() {
		for c := range kube.Containers(spec) {
			c.Image = pick(d, "app", "app:latest", "registry.example:5000/db", "db:2", "nginx", "tool:1")
		}
	})
	d.with(Ports, 45, func() { d.ports(pod) })
	d.with(Taints, often(65), func() { spec.Tolerations = several(d, 1, 4, d.toleration) })

	var a corev1.Affinity
	d.with(NodeAffinity, often(15), func() { spec.NodeSelector = d.label(d.nodeLabels) })
	d.with(NodeAffinity, often(60), func() { a.NodeAffinity = d.nodeAffinity() })
	d.with(PodAffinity, often(45), func() { a.PodAffinity = d.podTerms(40) })
	d.with(PodAffinity, often(45), func() { a.PodAntiAffinity = (*corev1.PodAntiAffinity)(d.podTerms(45)) })
	if a != (corev1.Affinity{}) {
		spec.Affinity = &a
	}

	d.with(Spread, often(55), func() { spec.TopologySpreadConstraints = d.spreadConstraints() })
	d.with(Spread, often(40), func() {
		owner := pick(d, controllerKinds...)
		pod.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: owner.APIVersion(), Kind: owner.Name, Name: controllerName, UID: "owner",
			Controller: new(!d.Chance(10)),
		}}
	})
	d.with(Priorities, 80, func() {
		c := pick(d, preemptingClasses...)
		d.Maybe(often(45), func() { c = preemptingClasses[2] })
		d.Maybe(6, func() { c = pick(d, patientClasses...) })
		assign(spec, c)
	})
	d.with(Volumes, 55, func() { d.volumes(pod) })
	d.with(Gates, often(5), func() {
		if pending {
			spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
		}
	})
	return pod
}

func (d *drawer) ports(pod *corev1.Pod) {
	pod.Spec.HostNetwork = d.Chance(15)
	var used []corev1.ContainerPort // the API server refuses a pod that repeats one
	d.Repeat(1, 2, func(int) {
		c, number := pick(d, slices.Collect(kube.Containers(&pod.Spec))...), pick[int32](d, 80, 443)
		port := corev1.ContainerPort{
			ContainerPort: number,
			Protocol:      pick(d, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolUDP),
			HostIP:        pick(d, "", "0.0.0.0", "10.0.0.1", "10.0.0.2"),
		}
		onHost := !d.Chance(15)
		if slices.Contains(used, port) {
			return
		}
		used = append(used, port)
		if onHost {
			port.HostPort = number
		}
		c.Ports = append(c.Ports, port)
	})
}

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// runningPod draws a pod on node. No two start in the same second: among such pods
// kube-scheduler's choice of victim is unspecified.
func (d *drawer) runningPod(name, node string) *corev1.Pod {
	pod := d.pod(name, false)
	pod.Spec.NodeName = node
	d.started++
	start := epoch.Add(time.Duration(d.Intn(9))*30*24*time.Hour + time.Duration(d.started)*time.Second)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &metav1.Time{Time: start}}
	d.with(Resources, 20, func() { d.resize(pod) })
	d.with(Lifecycle, 20, func() {
		pod.DeletionTimestamp = &metav1.Time{Time: epoch.AddDate(1, 0, 0)}
		d.Maybe(50, func() {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
				Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
				Reason: pick(d, corev1.PodReasonPreemptionByScheduler, corev1.PodReasonPreemptionByScheduler, "EvictionByEvictionAPI"),
			})
		})
	})
	d.with(Lifecycle, 6, func() {
		pod.Status.Phase, pod.DeletionTimestamp = pick(d, corev1.PodSucceeded, corev1.PodFailed), nil
	})
	return pod
}

// nominatedPod draws a pod that waits for node. It fits nowhere and may not preempt,
// so a scheduler that tries it leaves its nomination as it is.
func (d *drawer) nominatedPod(name, node string) *corev1.Pod {
	pod := d.pod(name, true)
	assign(&pod.Spec, pick(d, patientClasses...))
	pod.Spec.NodeSelector, pod.Spec.SchedulingGates = map[string]string{"example.com/absent": "true"}, nil
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, NominatedNodeName: node}
	return pod
}
