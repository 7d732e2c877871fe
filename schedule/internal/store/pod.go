package store

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

// Pod is what the engine needs of a pod, worked out once. It does not change after it is stored.
type Pod struct {
	Rank priority.Rank
	Footprint
	Object *corev1.Pod
	// The cohort and the terms are the pod's own until it is bound, and then the interned ones.
	Cohort *index.Cohort
	Terms  []*Term
	node   int32
	bound  bool
	// arrival orders the pods that the queue cannot otherwise tell apart.
	arrival uint64
	filed   *filing
}

// A filing has the further places where a pod is filed. Most pods have none.
type filing struct {
	nominated string
	claims    []ClaimRef
	disks     int32 // inline, of a cloud
	daemonSet kube.Key
}

var unfiled filing

func filingOf(pod *corev1.Pod) *filing {
	f := filing{nominated: pod.Status.NominatedNodeName}
	for claim := range ClaimsOf(pod) {
		f.claims = append(f.claims, claim)
	}
	for i := range pod.Spec.Volumes {
		if volumes.IsCloudDisk(&pod.Spec.Volumes[i]) {
			f.disks++
		}
	}
	if owner := kube.Controller(pod); owner.Kind == kube.DaemonSet.Name {
		f.daemonSet = owner
	}
	if f.nominated == "" && f.claims == nil && f.disks == 0 && f.daemonSet.Name == "" {
		return &unfiled
	}
	return new(f)
}

// A Footprint is what a pod takes from its node.
type Footprint struct {
	CPU, Memory             int64
	Ports                   []HostPort
	Others                  []Amount // by name, none of them zero
	ScoredCPU, ScoredMemory int64
	outOfRange              bool // an amount stopped at the most that 64 bits hold
}

// An Amount is so much of one resource.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// A Term is a pod's affinity term as it bears on later pods.
type Term = index.Entry[termRole]

type termRole struct {
	affinity.PodTerm
	Kind termKind
}

type termKind int

// The roles of a [Term], in the order in which NewPod lists them.
const (
	RequiredAffinity termKind = iota
	RequiredAntiAffinity
	Preference
)

// NewPod compiles a pod.
func NewPod(pod *corev1.Pod, accounting kube.Accounting) (*Pod, error) {
	p := &Pod{Object: pod, Rank: priority.RankOf(pod), Footprint: Measure(pod, accounting), bound: pod.Spec.NodeName != "", filed: filingOf(pod)}
	if err := p.Check(pod); err != nil {
		return nil, err
	}
	// Only bound pods are interned, so the others are spared their keys.
	if p.bound {
		p.Cohort = index.NewCohort(TraitsOf(pod))
	} else {
		p.Cohort = index.NewEntry(nil, TraitsOf(pod))
	}
	rules, err := affinity.ForPods(pod)
	for kind, terms := range [...][]affinity.PodTerm{rules.Affinity, rules.AntiAffinity, rules.Preferred} {
		for _, term := range terms {
			key := make(index.Key, 0, 256)
			if p.bound {
				key = key.Int(kind).Term(&term)
			}
			p.Terms = append(p.Terms, index.NewEntry(key, termRole{term, termKind(kind)}))
		}
	}
	return p, err
}

// Measure works out a pod's footprint.
func Measure(pod *corev1.Pod, accounting kube.Accounting) Footprint {
	f := Footprint{Ports: hostPorts(pod, accounting)}
	f.CPU, f.ScoredCPU = kube.RequestAndScored(pod, corev1.ResourceCPU, accounting)
	f.Memory, f.ScoredMemory = kube.RequestAndScored(pod, corev1.ResourceMemory, accounting)
	for _, name := range kube.OtherResources(pod) {
		if value := kube.Request(pod, name, accounting); value != 0 && name != corev1.ResourcePods {
			f.Others = append(f.Others, Amount{name, value})
		}
	}
	if f.largest() == math.MaxInt64 {
		for name, q := range kube.Requests(pod, accounting) {
			f.outOfRange = f.outOfRange || kube.OutOfRange(name, q) != ""
		}
	}
	return f
}

// Check refuses a negative total, which would hand resources to the node, or one past 64 bits, and finds the field to blame.
func (f *Footprint) Check(pod *corev1.Pod) error {
	if !f.outOfRange && f.CPU >= 0 && f.Memory >= 0 && !slices.ContainsFunc(f.Others, func(a Amount) bool { return a.Value < 0 }) {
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
			q, at := lists[path][name], field.NewPath(path).Key(string(name))
			if q.Sign() < 0 {
				return field.Invalid(at, q.String(), "must be greater than or equal to 0")
			}
			if why := kube.OutOfRange(name, q); why != "" {
				return field.Invalid(at, q.String(), why)
			}
		}
	}
	return field.Forbidden(field.NewPath("spec", "containers"), "the requests add up to more than 64 bits can hold")
}

// Of returns the pod's request for one resource.
func (f *Footprint) Of(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return f.CPU
	case corev1.ResourceMemory:
		return f.Memory
	case corev1.ResourcePods:
		return 1
	}
	for _, a := range f.Others {
		if a.Name == name {
			return a.Value
		}
	}
	return 0
}

// Name returns the pod's.
func (p *Pod) Name() ObjectName { return NameIn(p.Object.Namespace, p.Object.Name) }

// Traits returns what a selector can tell about the pod.
func (p *Pod) Traits() *index.Traits { return &p.Cohort.Value }

// TraitsOf returns what a selector can tell about a pod that is not compiled.
func TraitsOf(pod *corev1.Pod) index.Traits {
	namespace := cmp.Or(pod.Namespace, corev1.NamespaceDefault)
	return index.Traits{Namespace: namespace, Labels: pod.Labels, Terminating: pod.DeletionTimestamp != nil}
}

// Compare is the order of reprieve. Upstream leaves equal ranks unordered; names settle them here.
func Compare(a, b *Pod) int {
	if byRank := a.Rank.Compare(b.Rank); byRank != 0 {
		return byRank
	}
	return a.Name().compare(b.Name())
}

// An ObjectName identifies a pod or a claim among those of its kind.
type ObjectName struct {
	namespace, Name string
}

// NameIn names an object. An empty namespace means the default one.
func NameIn(namespace, name string) ObjectName {
	return ObjectName{cmp.Or(namespace, corev1.NamespaceDefault), name}
}

func (n ObjectName) compare(other ObjectName) int {
	if n.namespace != other.namespace {
		return cmp.Compare(n.namespace, other.namespace)
	}
	return cmp.Compare(n.Name, other.Name)
}

func (n ObjectName) String() string { return n.namespace + "/" + n.Name }

const anyIP = "0.0.0.0"

// A PortNumber is a port on any address.
type PortNumber struct {
	Protocol corev1.Protocol
	Number   int32
}

// A HostPort is a port that a pod holds on one of its node's addresses, or on all.
type HostPort struct {
	PortNumber
	IP string
}

// Conflicts reports whether two pods on one node cannot hold these ports.
func (p HostPort) Conflicts(other HostPort) bool {
	return p.PortNumber == other.PortNumber && (p.IP == other.IP || p.IP == anyIP || other.IP == anyIP)
}

func hostPorts(pod *corev1.Pod, accounting kube.Accounting) (ports []HostPort) {
	collect := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if p.HostPort > 0 {
				number := PortNumber{cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort}
				ports = append(ports, HostPort{number, cmp.Or(p.HostIP, anyIP)})
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; accounting.SidecarHostPorts && kube.IsSidecar(c) {
			collect(c)
		}
	}
	for i := range pod.Spec.Containers {
		collect(&pod.Spec.Containers[i])
	}
	return ports
}
