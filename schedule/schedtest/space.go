package schedtest

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

// Features is a set of the parts of Kubernetes that generated objects may use.
type Features uint32

// The features. Every node has labels and resources, and every pod labels and plain requests.
const (
	// Plain alone asks for none of the others.
	Plain Features = 1 << iota
	// Resources adds init containers, sidecars, limits, overhead, pod-level requests,
	// extended resources, hugepages, a LimitRange and resizes in progress.
	Resources
	// NodeAffinity adds node selectors and required and preferred node affinity.
	NodeAffinity
	// Taints adds taints, cordons and tolerations.
	Taints
	// PodAffinity adds required and preferred pod affinity and anti-affinity.
	PodAffinity
	// Spread adds spread constraints, and the Services and controllers behind the default ones.
	Spread
	// Ports adds host ports and the host's network.
	Ports
	// Images adds images that nodes already hold.
	Images
	// Priorities adds priority classes and disruption budgets.
	Priorities
	// Volumes adds claims, volumes, storage classes, attach limits and inline disks.
	Volumes
	// Lifecycle adds terminating, finished and nominated pods.
	Lifecycle
	// Gates adds scheduling gates.
	Gates
	// Devices adds device classes, slices and claims, and goes only into scenarios. Their scheduler needs
	// package devices' plugin, as one from package load has, so it is not among AllFeatures.
	Devices

	// AllFeatures is every feature that the default profile knows.
	AllFeatures = Gates<<1 - 1
)

// A Space says what to generate. Its vocabularies are small, so that rules collide.
// The zero Space is ready to use: each field left zero takes the default given.
type Space struct {
	// Features are all used. If zero, each value draws its own subset of [AllFeatures].
	Features Features
	// MinNodes and MaxNodes bound a scenario's nodes: 1 and 8. Here and below, -1 means 0.
	MinNodes, MaxNodes int
	// MinPodsPerNode and MaxPodsPerNode bound the pods that already run on a node: 0 and 4.
	MinPodsPerNode, MaxPodsPerNode int
	// MinPending and MaxPending bound a scenario's pods to place: 1 and 4.
	MinPending, MaxPending int
	// NodeLabels and PodLabels list the values of each label key. Nodes also get a hostname label.
	NodeLabels, PodLabels map[string][]string
	// NodeTaints are the taints that nodes may have and pods may tolerate.
	NodeTaints []corev1.Taint
	// NodeSizes are the allocatable resources that nodes may have.
	NodeSizes []corev1.ResourceList
	// NodeNames are the nodes that rules and disruptions may name: those of a scenario.
	NodeNames []string
	// Namespaces are where pods live, mostly in the first: default, team-a and team-b.
	Namespaces []string
}

// SpaceOf returns a space whose vocabularies are those of objects: their nodes' names, labels,
// taints and sizes, and their pods' labels and namespaces, templates included.
func SpaceOf(objects ...runtime.Object) Space {
	sp := Space{NodeLabels: map[string][]string{}, PodLabels: map[string][]string{}}
	learn := func(vocabulary map[string][]string, labels map[string]string) {
		for key, value := range labels {
			vocabulary[key] = appendNew(vocabulary[key], value)
		}
	}
	for _, object := range objects {
		key := kube.KeyOf(object)
		if key == (kube.Key{}) {
			continue
		}
		switch o := object.(type) {
		case *corev1.Node:
			sp.NodeNames = appendNew(sp.NodeNames, o.Name)
			learn(sp.NodeLabels, o.Labels)
			for _, t := range o.Spec.Taints {
				sp.NodeTaints = appendNew(sp.NodeTaints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
			}
			if len(o.Status.Allocatable) > 0 {
				sp.NodeSizes = append(sp.NodeSizes, o.Status.Allocatable)
			}
		case *corev1.Pod:
			sp.Namespaces = appendNew(sp.Namespaces, key.Namespace)
			learn(sp.PodLabels, o.Labels)
		default:
			if template, _ := kube.Template(object); template != nil {
				sp.Namespaces = appendNew(sp.Namespaces, key.Namespace)
				learn(sp.PodLabels, template.Labels)
			}
		}
	}
	delete(sp.NodeLabels, corev1.LabelHostname)
	return sp
}

func appendNew[T comparable](values []T, v T) []T {
	if slices.Contains(values, v) {
		return values
	}
	return append(values, v)
}

// Labels generates the labels of a node.
func (sp Space) Labels() Generator[map[string]string] {
	return generate(sp, func(d *drawer) map[string]string { return d.labels(d.nodeLabels, 80) })
}

// NodeSelectorTerms generates a term of node affinity.
func (sp Space) NodeSelectorTerms() Generator[corev1.NodeSelectorTerm] {
	return generate(sp, (*drawer).nodeTerm)
}

// PodAffinityTerms generates a term of pod affinity or anti-affinity.
func (sp Space) PodAffinityTerms() Generator[corev1.PodAffinityTerm] {
	return generate(sp, (*drawer).podTerm)
}

// SpreadConstraints generates a topology spread constraint.
func (sp Space) SpreadConstraints() Generator[corev1.TopologySpreadConstraint] {
	return generate(sp, (*drawer).spreadConstraint)
}

// Taints generates a taint.
func (sp Space) Taints() Generator[corev1.Taint] { return generate(sp, (*drawer).taint) }

// Tolerations generates a toleration, likely to match some of the space's taints.
func (sp Space) Tolerations() Generator[corev1.Toleration] {
	return generate(sp, (*drawer).toleration)
}

// PriorityClasses generates a class, which may be negative, a global default or unable to preempt.
func (sp Space) PriorityClasses() Generator[*schedulingv1.PriorityClass] {
	return generate(sp, (*drawer).priorityClass)
}

// Nodes generates a node, with one of the names that a scenario's nodes have.
func (sp Space) Nodes() Generator[*corev1.Node] {
	return generate(sp, func(d *drawer) *corev1.Node { return d.node(d.nodeName()) })
}

// Pods generates an unbound pod. It claims no volume, and its priority is written out,
// so it can be scheduled on any cluster.
func (sp Space) Pods() Generator[*corev1.Pod] {
	return generate(sp, func(d *drawer) *corev1.Pod { return d.pod("pod", true) })
}

// Scenarios generates a whole cluster and pods to place on it. The running pods are
// put down without asking a scheduler, so, as in a cluster whose nodes have changed,
// they may break their own rules or overfill their node.
func (sp Space) Scenarios() Generator[Scenario] {
	g := generate(sp, (*drawer).scenario)
	g.generated = g.draw
	return g
}

// Around generates variations on a given cluster: it with further nodes, and with other people's
// pods waiting for room. Unlike in [Space.Scenarios], there may be none of either.
// The further nodes have the sizes of the cluster's, unless NodeSizes is set.
func (sp Space) Around(cluster ...runtime.Object) Generator[Scenario] {
	sp.MinNodes, sp.MinPending = cmp.Or(sp.MinNodes, -1), cmp.Or(sp.MinPending, -1)
	if len(sp.NodeSizes) == 0 {
		sp.NodeSizes = SpaceOf(cluster...).NodeSizes
	}
	scenarios := sp.Scenarios()
	g := Map(scenarios, func(s Scenario) Scenario { return s.with(cluster...) })
	g.generated, g.around = scenarios.draw, cluster
	return g
}

func (sp Space) withDefaults() Space {
	sp.MinNodes = max(cmp.Or(sp.MinNodes, min(sp.MaxNodes, 1), 1), 0)
	sp.MaxNodes = max(cmp.Or(sp.MaxNodes, 8), sp.MinNodes)
	if len(sp.NodeNames) == 0 {
		for id := range max(sp.MaxNodes, 1) {
			sp.NodeNames = append(sp.NodeNames, nodeName(id))
		}
	}
	sp.MinPodsPerNode = max(sp.MinPodsPerNode, 0)
	sp.MaxPodsPerNode = max(cmp.Or(sp.MaxPodsPerNode, 4), sp.MinPodsPerNode)
	sp.MinPending = max(cmp.Or(sp.MinPending, min(sp.MaxPending, 1), 1), 0)
	sp.MaxPending = max(cmp.Or(sp.MaxPending, 4), sp.MinPending)
	sp.NodeLabels = usable(sp.NodeLabels, defaultNodeLabels)
	sp.PodLabels = usable(sp.PodLabels, defaultPodLabels)
	if len(sp.NodeTaints) == 0 {
		sp.NodeTaints = defaultTaints
	}
	if len(sp.Namespaces) == 0 {
		sp.Namespaces = []string{"default", "team-a", "team-b"}
	}
	return sp
}

// usable returns the keys of vocabulary that have values, or fallback if none has.
func usable(vocabulary, fallback map[string][]string) map[string][]string {
	kept := maps.Clone(vocabulary)
	maps.DeleteFunc(kept, func(_ string, values []string) bool { return len(values) == 0 })
	if len(kept) == 0 {
		return fallback
	}
	return kept
}

var (
	defaultNodeLabels = map[string][]string{
		corev1.LabelTopologyZone: {"z1", "z2", "z3"},
		"example.com/rack":       {"r1", "r2", "r3", ""},
		"disk":                   {"ssd", "hdd"},
		"cores":                  {"4", "16", "007", "many"},
	}
	defaultPodLabels = map[string][]string{
		"app":  {"web", "db", "cache"},
		"tier": {"front", "back"},
	}
	defaultTaints = []corev1.Taint{
		{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule},
		{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule},
		{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: "slow", Value: "disk", Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: "spot", Effect: corev1.TaintEffectNoExecute},
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
	}
)
