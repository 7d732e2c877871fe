package schedule

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
)

// A Predicate is a rule that a node must pass. It must be deterministic, must leave
// its input alone, and is shared by all the goroutines that use its [Scheduler].
//
// [PredicateFunc] is enough for a rule about one node and its pods. Implement the
// interface to prepare something per pod, to look at other nodes, or to give reasons.
// Either way the rule takes part in preemption and in explanations.
//
// If a predicate or a scorer has a method Validate() error, [New] calls it.
type Predicate interface {
	// Name is shown in reasons, and is unique within a profile.
	Name() string
	// Prepare does the work that depends on the pod but not on the node. It returns
	// a nil Filter if every node passes, and an error only for bad input or as a [SchedulerError].
	// The cluster shows the one that was asked about, but is not the same pointer.
	Prepare(c *Cluster, pod *corev1.Pod) (Filter, error)
}

// A Filter is a [Predicate] prepared for one pod. One goroutine uses it, until the cluster changes.
//
// During preemption, and for nominated pods, the scheduler asks about a node with other
// pods than it has. Unless the Filter is an [UpdatableFilter], the predicate is then
// prepared again on a fork that is in that state: slower, but never stale.
//
// A Filter may also be a [BulkFilter], and [Able].
type Filter interface {
	// Check returns why the pod does not fit the node, or nothing if it does.
	Check(node Node) []Reason
}

// A BulkFilter can also judge many nodes at once, which the scheduler then prefers.
type BulkFilter interface {
	Filter
	// Narrow removes from the set exactly the nodes that Check would refuse.
	Narrow(nodes NodeSet)
}

// An UpdatableFilter keeps itself right as pods come and go. The node that it is given already shows
// the change, so one that looks at nothing but that node has nothing to do in either method.
type UpdatableFilter interface {
	Filter
	PodAdded(pod *corev1.Pod, node Node)
	PodRemoved(pod *corev1.Pod, node Node)
}

// PredicateFunc makes a [Predicate] of a function that reports whether the pod fits the node.
// The answer must depend on its two arguments alone.
func PredicateFunc(name string, fits func(pod *corev1.Pod, node Node) bool) Predicate {
	return funcPredicate{name, fits}
}

type funcPredicate struct {
	name string
	fits func(*corev1.Pod, Node) bool
}

func (p funcPredicate) Name() string { return p.name }

var errNilFunction = errors.New("its function is nil")

func (p funcPredicate) Validate() error {
	if p.fits == nil {
		return errNilFunction
	}
	return nil
}

func (p funcPredicate) Prepare(_ *Cluster, pod *corev1.Pod) (Filter, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return funcFilter{p, pod}, nil
}

type funcFilter struct {
	funcPredicate
	pod *corev1.Pod
}

func (f funcFilter) Check(node Node) []Reason {
	if f.fits(f.pod, node) {
		return nil
	}
	return []Reason{unsatisfied(f.name)}
}

func (funcFilter) PodAdded(*corev1.Pod, Node)   {}
func (funcFilter) PodRemoved(*corev1.Pod, Node) {}

// unsatisfied is the reason of a predicate that has no words of its own.
func unsatisfied(name string) Reason {
	return Reason{Predicate: name, Message: "node(s) didn't satisfy plugin(s) [" + name + "]"}
}
