package schedule

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A Reason is one thing that keeps a pod off a node.
type Reason struct {
	// Predicate names the rule. A [Filter] may leave it empty.
	Predicate string
	// Message is what the FailedScheduling text counts nodes by, such as "Insufficient cpu".
	// A [Filter] may leave it empty.
	Message string
	// Unresolvable means that evicting pods cannot help, so preemption skips the node.
	Unresolvable bool
	// Cause has the particulars, or is nil.
	Cause Cause
	// Uncounted means that kube-scheduler would have stopped at an earlier reason of the same filter.
	// Explanations show this one, but neither the message nor preemption heeds it.
	Uncounted bool
}

// A Cause is the data behind a [Reason], worded only when it is read. Those of the built-in predicates are
// [UntoleratedTaint], [UnmetRequirement], [UnusableTerm], [PortInUse], [Shortage], [VolumeProblem], [DeviceProblem],
// [MissingTopology], [Skew], [MissingCompanion] and [Repelled].
type Cause interface {
	String() string
}

// A Curable is a [Cause] that knows what might remove it. Package advise tries its remedies as it does its own: alone
// and with other changes, on the whole workload, and it offers those that work.
type Curable interface {
	Cause
	Remedies() []Remedy
}

// A Remedy is one change. It sets at least one of Pod, Node and Objects.
type Remedy struct {
	// Summary says what to do, in lower case: "raise the quota of team-a to 8".
	Summary string
	// Pod edits a copy of the pod's spec, or of its workload's template.
	Pod func(*corev1.PodSpec)
	// Node edits a copy of the node that the reason is about.
	Node func(*corev1.Node)
	// Objects are added, or replace their namesakes. For the fix's command to work, each needs its apiVersion and kind.
	Objects []runtime.Object
}

// Detail words the cause, or returns the message if there is none.
func (r Reason) Detail() string {
	if r.Cause == nil {
		return r.Message
	}
	return r.Cause.String()
}

func resolvable(message string, cause Cause) Reason { return Reason{Message: message, Cause: cause} }

func unresolvable(message string, cause Cause) Reason {
	return Reason{Message: message, Unresolvable: true, Cause: cause}
}

// firstCounts marks the reasons of a plugin that upstream stops at its first.
func firstCounts(reasons []Reason) []Reason {
	for i := range reasons {
		reasons[i].Uncounted = i > 0
	}
	return reasons
}

// curable reports whether evicting pods might remove the reasons.
func curable(reasons []Reason) bool {
	return !slices.ContainsFunc(reasons, func(r Reason) bool { return r.Unresolvable && !r.Uncounted })
}

// sign fills in what a filter's reasons left empty.
func sign(reasons []Reason, predicate string) []Reason {
	for i := range reasons {
		r := &reasons[i]
		r.Predicate, r.Uncounted = cmp.Or(r.Predicate, predicate), r.Uncounted && i > 0
		if r.Message == "" {
			r.Message = unsatisfied(r.Predicate).Message
		}
	}
	return reasons
}

// A remark is a cause with no data of its own.
type remark string

func (r remark) String() string { return string(r) }

// UntoleratedTaint is a taint of the node that the pod does not tolerate.
type UntoleratedTaint struct {
	Taint corev1.Taint
}

func (c UntoleratedTaint) String() string {
	return words.Say("taint %s is not tolerated", c.Taint.ToString())
}

// A Source is where a demand on a node's labels comes from.
type Source string

// The sources of an [UnmetRequirement] or an [UnusableTerm].
const (
	FromNodeSelector Source = "nodeSelector"
	FromNodeAffinity Source = "node affinity"
	FromProfile      Source = "the profile's node affinity"
)

// UnmetRequirement is a test of a label, or of the name, that the node fails.
type UnmetRequirement struct {
	Source Source
	// Term and Index place the requirement in [affinity.NodeRules]. In a nodeSelector, Term is 0.
	Term, Index int
	Requirement affinity.Requirement
	// Value is the node's, if Present.
	Value   string
	Present bool
}

func (c UnmetRequirement) String() string {
	where := any(c.Source)
	if c.Source != FromNodeSelector {
		where = words.Say("%s term %d", c.Source, c.Term+1)
	}
	if c.Present {
		return words.Say("%s needs %v, and the node has %s=%s", where, c.Requirement, c.Requirement.Key, c.Value)
	}
	return words.Say("%s needs %v, and the node has no such label", where, c.Requirement)
}

// UnusableTerm is a required node affinity term that can match no node.
type UnusableTerm struct {
	Source Source
	Term   int
	// Err is why it does not parse, or nil if it is empty.
	Err error
}

func (c UnusableTerm) String() string {
	if c.Err == nil {
		return words.Say("%s term %d is empty, so it matches no node", c.Source, c.Term+1)
	}
	return words.Say("%s term %d does not parse, so it matches no node: %v", c.Source, c.Term+1, c.Err)
}

// PortInUse is a host port that the pod asks for and another holds.
type PortInUse struct {
	Port     int32
	Protocol corev1.Protocol
	Holder   *corev1.Pod
}

func (c PortInUse) String() string {
	return words.Say("host port %d/%s is held by %s", c.Port, c.Protocol, podName(c.Holder))
}

// Shortage is a resource that the node has too little of. Amounts are in the units of [Node.Allocatable].
type Shortage struct {
	Resource corev1.ResourceName
	// Requested is the pod's request. Free is negative on a node that is overcommitted.
	Requested, Free, Allocatable int64
}

func (c Shortage) String() string {
	switch {
	case c.Resource == corev1.ResourcePods:
		return words.Say("the node holds %d pods and allows %d", c.Allocatable-c.Free, c.Allocatable)
	case c.Allocatable == 0:
		return words.Say("needs %s %s, and the node offers none", c.word(c.Requested), c.Resource)
	}
	return words.Say("needs %s %s, and %s of %s is free: %s short",
		c.word(c.Requested), c.Resource, c.word(max(c.Free, 0)), c.word(c.Allocatable), c.word(kube.Plus(c.Requested, -c.Free)))
}

func (c Shortage) word(n int64) string {
	switch {
	case c.Resource == corev1.ResourceCPU:
		return resource.NewMilliQuantity(n, resource.DecimalSI).String()
	case n%1024 == 0 && !kube.IsExtended(c.Resource):
		return resource.NewQuantity(n, resource.BinarySI).String()
	}
	return resource.NewQuantity(n, resource.DecimalSI).String()
}

// VolumeProblem is a volume of the pod that the node cannot have.
type VolumeProblem struct {
	// Claim and Volume name the PersistentVolumeClaim and the PersistentVolume, where one is to blame.
	Claim, Volume string
	// Problem says what is wrong, as a whole clause.
	Problem string
}

func (c VolumeProblem) String() string { return c.Problem }

// DeviceProblem is a device claim of the pod that cannot be met on the node.
type DeviceProblem struct {
	// Claim is the pod's own name for it, and Request names the one within it that fails, where one is to blame.
	Claim, Request string
	// Kind is "missing" for an object that is not there, "absent" if the node has too few such devices, "taken" if it has
	// enough and they are in use, "constraint" if they cannot be had together, and "elsewhere" if the claim has its devices already.
	Kind string
	// Holders are the claims that have the devices, if they are taken.
	Holders []*resourcev1.ResourceClaim
	// Problem says what is wrong, as a whole clause.
	Problem string
}

func (c DeviceProblem) String() string { return c.Problem }

// MissingTopology is a label that the node lacks, and that a spread constraint or a pod affinity term divides nodes by.
type MissingTopology struct {
	TopologyKey string
}

func (c MissingTopology) String() string { return words.Say("the node has no %s label", c.TopologyKey) }

// Skew is a hard spread constraint that the pod would break in the node's domain.
type Skew struct {
	Constraint affinity.Constraint
	Domain     string
	// Count is the matching pods in the domain, and Floor what it is measured from: see [affinity.Constraint.Floor].
	Count, Floor int64
	// Domains is the number of eligible domains.
	Domains int
}

func (c Skew) String() string {
	against := words.Say("the emptiest domain has %d", c.Floor)
	if c.Domains < int(c.Constraint.MinDomains) {
		against = words.Say("skew counts from 0 with %d of minDomains %d", c.Domains, c.Constraint.MinDomains)
	}
	return words.Say("%s=%s has %d matching pod(s) and %s: maxSkew %d allows no more",
		c.Constraint.TopologyKey, c.Domain, c.Count, against, c.Constraint.MaxSkew)
}

// MissingCompanion is a required pod affinity term with no suitable pod in the node's domain.
type MissingCompanion struct {
	// Index is the term's place among the pod's Terms required affinity terms.
	Index, Terms int
	Term         affinity.PodTerm
	Domain       string
}

func (c MissingCompanion) String() string {
	also := ""
	if c.Terms > 1 {
		also = " and the other affinity terms"
	}
	return words.Say("no pod matching %v%s runs in %s=%s", c.Term.Selector, also, c.Term.TopologyKey, c.Domain)
}

// Repelled is a pod in the node's domain that required anti-affinity keeps this one away from.
type Repelled struct {
	By     *corev1.Pod
	Term   affinity.PodTerm
	Domain string
	// Theirs means that the term is By's. Otherwise it is the pod's own, the one at Index.
	Theirs bool
	Index  int
}

func (c Repelled) String() string {
	if c.Theirs {
		return words.Say("%s runs in %s=%s and has anti-affinity to %v",
			podName(c.By), c.Term.TopologyKey, c.Domain, c.Term.Selector)
	}
	return words.Say("anti-affinity to %v, and %s runs in %s=%s",
		c.Term.Selector, podName(c.By), c.Term.TopologyKey, c.Domain)
}

func podName(pod *corev1.Pod) string { return store.NameIn(pod.Namespace, pod.Name).String() }
