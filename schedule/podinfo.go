package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
)

// podInfo is what the engine needs of a pod, worked out once. It does not change after it is stored.
type podInfo struct {
	rank priority.Rank
	footprint
	pod *corev1.Pod
	// The cohort and the terms are the pod's own until it is bound, and then the interned ones.
	cohort *index.Cohort
	terms  []*heldTerm
	node   int32
	// arrival orders the pods that the queue cannot otherwise tell apart.
	arrival uint64
}

// A footprint is what a pod takes from its node.
type footprint struct {
	cpu, memory             int64
	ports                   []hostPort
	others                  []amount // by name, none of them zero
	scoredCPU, scoredMemory int64
}

type amount struct {
	name  corev1.ResourceName
	value int64
}

// A heldTerm is a pod's affinity term as it bears on later pods.
type heldTerm = index.Entry[termRole]

type termRole struct {
	affinity.PodTerm
	kind termKind
}

type termKind int

const (
	requiredAffinity termKind = iota
	requiredAntiAffinity
	preference
)

func newPodInfo(pod *corev1.Pod, accounting kube.Accounting) (*podInfo, error) {
	p := &podInfo{pod: pod, rank: priority.RankOf(pod), footprint: measure(pod, accounting)}
	if err := p.check(pod); err != nil {
		return nil, err
	}
	// Only bound pods are interned, so the others are spared their keys.
	bound := pod.Spec.NodeName != ""
	if bound {
		p.cohort = index.NewCohort(traitsOf(pod))
	} else {
		p.cohort = index.NewEntry(nil, traitsOf(pod))
	}
	rules, err := affinity.ForPods(pod)
	for kind, terms := range [...][]affinity.PodTerm{requiredAffinity: rules.Affinity, requiredAntiAffinity: rules.AntiAffinity, preference: rules.Preferred} {
		for _, term := range terms {
			key := make(index.Key, 0, 256)
			if bound {
				key = key.Int(kind).Term(&term)
			}
			p.terms = append(p.terms, index.NewEntry(key, termRole{term, termKind(kind)}))
		}
	}
	return p, err
}

func measure(pod *corev1.Pod, accounting kube.Accounting) footprint {
	f := footprint{ports: hostPorts(pod, accounting)}
	f.cpu, f.scoredCPU = kube.RequestAndScored(pod, corev1.ResourceCPU, accounting)
	f.memory, f.scoredMemory = kube.RequestAndScored(pod, corev1.ResourceMemory, accounting)
	for _, name := range kube.OtherResources(pod) {
		if value := kube.Request(pod, name, accounting); value != 0 && name != corev1.ResourcePods {
			f.others = append(f.others, amount{name, value})
		}
	}
	return f
}

// check refuses a negative total, which would hand resources to the node, and finds the field to blame.
func (f *footprint) check(pod *corev1.Pod) error {
	if f.cpu >= 0 && f.memory >= 0 && !slices.ContainsFunc(f.others, func(a amount) bool { return a.value < 0 }) {
		return nil
	}
	lists := map[string]corev1.ResourceList{"spec.overhead": pod.Spec.Overhead}
	for i, c := range pod.Spec.Containers {
		lists[fmt.Sprintf("spec.containers[%d].resources.requests", i)] = c.Resources.Requests
	}
	for i, c := range pod.Spec.InitContainers {
		lists[fmt.Sprintf("spec.initContainers[%d].resources.requests", i)] = c.Resources.Requests
	}
	if pod.Spec.Resources != nil {
		lists["spec.resources.requests"] = pod.Spec.Resources.Requests
	}
	for _, path := range slices.Sorted(maps.Keys(lists)) {
		for _, name := range slices.Sorted(maps.Keys(lists[path])) {
			if q := lists[path][name]; q.Sign() < 0 {
				return field.Invalid(field.NewPath(path).Key(string(name)), q.String(), "must be greater than or equal to 0")
			}
		}
	}
	return field.Forbidden(field.NewPath("spec", "containers"), "the requests add up to more than 64 bits can hold")
}

// of returns the pod's request for one resource.
func (f *footprint) of(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return f.cpu
	case corev1.ResourceMemory:
		return f.memory
	case corev1.ResourcePods:
		return 1
	}
	for _, a := range f.others {
		if a.name == name {
			return a.value
		}
	}
	return 0
}

func (p *podInfo) name() objectName { return nameIn(p.pod.Namespace, p.pod.Name) }

func (p *podInfo) traits() *index.Traits { return &p.cohort.Value }

func traitsOf(pod *corev1.Pod) index.Traits {
	return index.Traits{Namespace: namespaceOrDefault(pod.Namespace), Labels: pod.Labels, Terminating: pod.DeletionTimestamp != nil}
}

// comparePods is the order of reprieve. Upstream leaves equal ranks unordered; names settle them here.
func comparePods(a, b *podInfo) int {
	if byRank := a.rank.Compare(b.rank); byRank != 0 {
		return byRank
	}
	return a.name().compare(b.name())
}

type objectName struct {
	namespace, name string
}

func nameIn(namespace, name string) objectName {
	return objectName{namespaceOrDefault(namespace), name}
}

func namespaceOrDefault(namespace string) string {
	if namespace == "" {
		return corev1.NamespaceDefault
	}
	return namespace
}

func (n objectName) compare(other objectName) int {
	if n.namespace != other.namespace {
		return cmp.Compare(n.namespace, other.namespace)
	}
	return cmp.Compare(n.name, other.name)
}

func (n objectName) String() string {
	if n.namespace == "" {
		return n.name
	}
	return n.namespace + "/" + n.name
}

func podName(pod *corev1.Pod) string { return nameIn(pod.Namespace, pod.Name).String() }
