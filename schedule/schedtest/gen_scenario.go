package schedtest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
)

func (d *drawer) scenario() Scenario {
	var (
		objects []runtime.Object
		pods    []*corev1.Pod // running and nominated
		pending []*corev1.Pod
	)
	namespaces := map[string]map[string]string{}
	for _, name := range d.Namespaces {
		d.with(PodAffinity, 75, func() { namespaces[name] = d.label(namespaceLabels) })
	}
	d.with(Volumes, 100, func() { objects = d.storage() })
	d.Repeat(d.MinNodes, d.MaxNodes, func(id int) {
		name := nodeName(id)
		objects = append(objects, d.node(name))
		d.with(Volumes, 60, func() { objects = append(objects, d.csiNode(name)) })
		d.Repeat(d.MinPodsPerNode, d.MaxPodsPerNode, func(id int) { pods = append(pods, d.runningPod(name+"-pod-"+strconv.Itoa(id), name)) })
		d.with(Lifecycle, 30, func() {
			d.Repeat(1, 2, func(id int) { pods = append(pods, d.nominatedPod(fmt.Sprintf("%s-nominee-%d", name, id), name)) })
		})
	})
	d.with(Spread, 100, func() { objects = append(objects, d.spreadOwners()...) })
	d.with(Priorities, 100, func() {
		d.Repeat(0, 4, func(id int) { objects = append(objects, d.budget(id, pods)) })
	})
	d.Repeat(d.MinPending, d.MaxPending, func(id int) {
		pod := d.pod("pending-"+strconv.Itoa(id), true)
		d.with(Volumes, 6, func() { objects = append(objects, d.ephemeralVolume(pod)) })
		d.with(Lifecycle, 20, func() {
			if node := d.nodeName(); len(pod.Spec.SchedulingGates) == 0 {
				pod.Status.NominatedNodeName = node
			}
		})
		pending = append(pending, pod)
	})
	if d.Features&Devices != 0 {
		objects = append(objects, d.devices(objects, pods, pending)...)
	}
	for _, pod := range pods {
		objects = append(objects, pod)
	}
	s := Scenario{Objects: objects, Pending: pending}
	s.Objects = append(prerequisites(namespaces, s.all()), objects...)
	return s
}

// prerequisites returns the namespaces and classes that must exist before objects can.
func prerequisites(namespaces map[string]map[string]string, objects []runtime.Object) (first []runtime.Object) {
	priorities, runtimes := map[string]bool{}, false
	for _, object := range objects {
		if name := object.(metav1.Object).GetNamespace(); name != "" && namespaces[name] == nil {
			namespaces[name] = nil
		}
		if pod, ok := object.(*corev1.Pod); ok {
			priorities[pod.Spec.PriorityClassName] = true
			runtimes = runtimes || pod.Spec.RuntimeClassName != nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: namespaces[name]}}
		first = append(first, named("", name, namespace))
		if name == limitedNamespace {
			first = append(first, limitRange())
		}
	}
	for _, c := range slices.Concat(preemptingClasses, patientClasses) {
		if priorities[c.Name] {
			first = append(first, c.DeepCopy())
		}
	}
	if runtimes {
		first = append(first, sandbox())
	}
	return first
}

func (d *drawer) node(name string) *corev1.Node {
	node := newNode(name)
	maps.Copy(node.Labels, d.labels(d.nodeLabels, 88))
	node.Status.Allocatable = d.allocatable()
	d.with(Taints, 45, func() {
		d.Repeat(1, 3, func(int) {
			if taint := d.taint(); !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		})
	})
	d.with(Taints, 8, func() { node.Spec.Unschedulable = true })
	d.with(Images, 70, func() {
		for _, i := range some(d, 3, 0, 1, 2, 3) {
			node.Status.Images = append(node.Status.Images, *images[i].DeepCopy())
		}
	})
	d.with(Volumes, 30, func() {
		node.Labels[pick(d, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion)] = pick(d, "east", "west")
	})
	d.with(Volumes, 10, func() { node.Labels[corev1.LabelFailureDomainBetaZone] = d.zone() })
	// Nothing makes the hostname label present or unique.
	d.with(Spread|PodAffinity, 4, func() { node.Labels[corev1.LabelHostname] = d.nodeName() })
	d.with(Spread|PodAffinity, 3, func() { delete(node.Labels, corev1.LabelHostname) })
	return node
}

const controllerName = "owner"

var controllerKinds = []*kube.Kind{kube.ReplicaSet, kube.StatefulSet, kube.ReplicationController}

// spreadOwners draws the objects from which default spread constraints take their selector.
// The controllers want no replicas, so that no tool adds pods for them.
func (d *drawer) spreadOwners() (objects []runtime.Object) {
	d.Repeat(0, 3, func(id int) {
		service := named(d.namespace(), fmt.Sprintf("service-%d", id), &corev1.Service{})
		service.Spec.ClusterIP = corev1.ClusterIPNone
		d.Maybe(90, func() { service.Spec.Selector = d.label(d.podLabels) })
		objects = append(objects, service)
	})
	for _, kind := range controllerKinds {
		d.Maybe(70, func() {
			controller, labels := named(d.Namespaces[0], controllerName, kind.New()), d.label(d.podLabels)
			if rc, ok := controller.(*corev1.ReplicationController); ok {
				rc.Spec.Selector, rc.Spec.Template = maps.Clone(labels), &corev1.PodTemplateSpec{}
			} else {
				*kube.SelectorField(controller).(**metav1.LabelSelector) = metav1.SetAsLabelSelector(labels)
			}
			template, _ := kube.Template(controller)
			template.Labels, template.Spec = labels, newPod("", "").Spec
			*kube.Replicas(controller) = new(int32(0))
			objects = append(objects, controller)
		})
	}
	return objects
}

func (d *drawer) budget(id int, pods []*corev1.Pod) *policyv1.PodDisruptionBudget {
	allowed := pick[int32](d, 0, 1, 2)
	b := named(d.namespace(), fmt.Sprintf("budget-%d", id), &policyv1.PodDisruptionBudget{
		Spec: policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(allowed))},
		// The generation marks the status as given, even where it allows nothing.
		Status: policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: allowed},
	})
	b.Spec.Selector, _ = d.podSelector()
	d.Maybe(20, func() {
		if pod := pick(d, pods...); pod != nil {
			b.Status.DisruptedPods = map[string]metav1.Time{pod.Name: {Time: epoch}}
		}
	})
	return b
}
