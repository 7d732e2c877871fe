package lessons

import (
	"cmp"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

// A view answers the questions that goals ask. What does not exist is returned empty, never nil.
// Names may be given as "namespace/name".
type view struct {
	Attempt
	// start is the cluster as the lesson began. bornBound has the pods that were created with a node.
	start     *sim.Simulator
	endings   []ending
	bornBound map[types.UID]bool
}

func find[T runtime.Object](v view, kind *kube.Kind, name string) T {
	namespace, name := path.Split(name)
	if obj, err := v.Sim.Get(kind.Name, strings.TrimSuffix(namespace, "/"), name); err == nil {
		return obj.(T)
	}
	return kind.New().(T)
}

func (v view) pod(name string) *corev1.Pod   { return find[*corev1.Pod](v, kube.Pod, name) }
func (v view) node(name string) *corev1.Node { return find[*corev1.Node](v, kube.Node, name) }

func (v view) class(name string) *schedulingv1.PriorityClass {
	return find[*schedulingv1.PriorityClass](v, kube.PriorityClass, name)
}

func (v view) deployment(name string) *appsv1.Deployment {
	return find[*appsv1.Deployment](v, kube.Deployment, name)
}

// template returns a pod like those that a Deployment makes.
func (v view) template(name string) *corev1.Pod {
	t := v.deployment(name).Spec.Template
	t.Namespace = v.deployment(name).Namespace
	return &corev1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
}

func isRunning(pod *corev1.Pod) bool { return kube.Active(pod) && kube.Ready(pod) }

func (v view) runs(name string) bool { return isRunning(v.pod(name)) }
func (v view) runsOn(name, node string) bool {
	return v.runs(name) && v.pod(name).Spec.NodeName == node
}
func (v view) gone(name string) bool  { return v.pod(name).Name == "" }
func (v view) waits(name string) bool { return v.pod(name).Status.Phase == corev1.PodPending }

// replicas returns the running pods of a Deployment.
func (v view) replicas(name string) (pods []*corev1.Pod) {
	for _, rs := range v.Sim.Owned(v.deployment(name)) {
		for _, obj := range v.Sim.Owned(rs) {
			if pod, ok := obj.(*corev1.Pod); ok && isRunning(pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// runsWithin reports whether a Deployment runs n replicas, all on the given nodes.
func (v view) runsWithin(name string, n int, nodes ...string) bool {
	pods := v.replicas(name)
	return len(pods) == n &&
		!slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !slices.Contains(nodes, pod.Spec.NodeName) })
}

// runsApart reports whether a Deployment runs n replicas, on nodes that all differ in a label.
func (v view) runsApart(name string, n int, label string) bool {
	pods, places := v.replicas(name), map[string]bool{}
	for _, pod := range pods {
		places[v.node(pod.Spec.NodeName).Labels[label]] = true
	}
	return len(pods) == n && len(places) == n
}

// nodesWhere returns the names of the nodes that pass a test, in order and joined by spaces.
func (v view) nodesWhere(test func(*corev1.Node) bool) string {
	var names []string
	for _, obj := range v.Sim.List(kube.Node.Name, "") {
		if node := obj.(*corev1.Node); test(node) {
			names = append(names, node.Name)
		}
	}
	return strings.Join(names, " ")
}

func (v view) labelled(key, value string) string {
	return v.nodesWhere(func(node *corev1.Node) bool { return node.Labels[key] == value })
}

// selected returns the nodes that a pod's node selection accepts.
func (v view) selected(pod *corev1.Pod) string {
	rules, err := affinity.ForNodes(pod)
	return v.nodesWhere(func(node *corev1.Node) bool { return err == nil && rules.Match(node) })
}

func (v view) accepts(pod *corev1.Pod, node string) bool {
	return slices.Contains(strings.Fields(v.selected(pod)), node)
}

// taints returns a node's taints as kubectl takes them, joined by spaces.
func (v view) taints(node string) string {
	var all []string
	for _, taint := range v.node(node).Spec.Taints {
		all = append(all, taint.ToString())
	}
	return strings.Join(all, " ")
}

// wantsTaint is met by such a taint, and tells of one with the right key and another effect.
func (v view) wantsTaint(node, key string, effect corev1.TaintEffect, besides bool, mistakes ...string) result {
	has := func(right bool) bool {
		return slices.ContainsFunc(v.node(node).Spec.Taints, func(t corev1.Taint) bool { return t.Key == key && (t.Effect == effect) == right })
	}
	return is(has(true) && besides, when(has(false), "wrong-effect"), cmp.Or(mistakes...))
}

// preempted returns the names of the pods that the scheduler has preempted.
func (v view) preempted() (names []string) {
	for _, e := range v.Sim.Events() {
		if e.Reason == "Preempted" {
			names = append(names, e.InvolvedObject.Name)
		}
	}
	return names
}

func (v view) file(name string) string {
	if v.ReadFile == nil {
		return ""
	}
	text, _ := v.ReadFile(name) // a missing file is an empty answer
	return strings.TrimSpace(string(text))
}

// nodeTerms returns the required and the preferred terms of a pod's node affinity.
func nodeTerms(pod *corev1.Pod) (required, preferred []corev1.NodeSelectorTerm) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil, nil
	}
	a := pod.Spec.Affinity.NodeAffinity
	if a.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		required = a.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	for _, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		preferred = append(preferred, term.Preference)
	}
	return required, preferred
}

func mentions(terms []corev1.NodeSelectorTerm, key string) bool {
	return slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		hasKey := func(r corev1.NodeSelectorRequirement) bool { return r.Key == key }
		return slices.ContainsFunc(term.MatchExpressions, hasKey)
	})
}

// podRules returns a pod's terms about other pods, or none if they do not compile.
func podRules(pod *corev1.Pod) affinity.PodRules {
	rules, _ := affinity.ForPods(pod)
	return rules
}

// targets reports whether one of the terms selects the pod, and has this topology key unless that is "".
func (v view) targets(terms []affinity.PodTerm, key string, pod *corev1.Pod) bool {
	namespace := find[*corev1.Namespace](v, kube.Namespace, pod.Namespace)
	return slices.ContainsFunc(terms, func(term affinity.PodTerm) bool {
		return (key == "" || term.TopologyKey == key) && term.Match(pod, namespace.Labels)
	})
}

func (v view) repelsItself(pod *corev1.Pod, key string) bool {
	return v.targets(podRules(pod).AntiAffinity, key, pod)
}

// insistsOn reports whether a pod's required node affinity accepts only nodes that meet the requirement.
func insistsOn(pod *corev1.Pod, key string, operator corev1.NodeSelectorOperator, values ...string) bool {
	rules, _ := affinity.ForNodes(pod)
	wanted := affinity.Selector{Requirements: []affinity.Requirement{{Key: key, Operator: operator, Values: values}}}
	_, implied := affinity.NodeRules{Required: rules.Required}.Implies(affinity.NodeRules{Selector: wanted})
	return implied
}

func neverPreempts(class *schedulingv1.PriorityClass) bool {
	return class.PreemptionPolicy != nil && *class.PreemptionPolicy == corev1.PreemptNever
}

// requested returns a pod's effective request for a resource, in thousandths.
func (v view) requested(name string, resource corev1.ResourceName) int64 {
	amount := v.Sim.Cluster().Requests(v.pod(name))[resource]
	return amount.MilliValue()
}

// devices returns those that a pod has to itself.
func (v view) devices(pod *corev1.Pod) (all []resourcev1.DeviceRequestAllocationResult) {
	for _, obj := range v.Sim.List(kube.ResourceClaim.Name, pod.Namespace) {
		if status := obj.(*resourcev1.ResourceClaim).Status; status.Allocation != nil && len(status.ReservedFor) == 1 && status.ReservedFor[0].UID == pod.UID {
			all = append(all, status.Allocation.Devices.Results...)
		}
	}
	return all
}
