package schedule

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// An Outcome is how a scheduling cycle ends.
type Outcome string

const (
	// Scheduled means that the pod fits a node as things are.
	Scheduled Outcome = "Scheduled"
	// Preempts means that it fits a node once some pods of lower priority are evicted.
	Preempts Outcome = "Preempts"
	// Pending means that it fits no node, or that the scheduler gave up with an error.
	Pending Outcome = "Pending"
	// Gated means that it has scheduling gates, and is not attempted.
	Gated Outcome = "Gated"
)

// A Decision is the scheduler's answer for one pod. It stays valid when the cluster changes.
type Decision struct {
	Pod     *corev1.Pod
	Outcome Outcome
	// Node is the node chosen or, for Preempts, nominated.
	Node string
	// Victims are the pods to evict, the most deserving first.
	Victims []*corev1.Pod
	// Message is kube-scheduler's text for every outcome but Scheduled,
	// with the DynamicResources plugin's remarks only for a pod that claims devices.
	Message string
	// Caveats say what the answer depends on that is not modelled.
	Caveats []string
	// Failed marks a Pending pod whose cycle ended in a scheduler error, which is the Message.
	Failed bool
	// KeepsNomination marks a Pending pod that was not eligible to preempt.
	// Any other Pending pod loses its status.nominatedNodeName.
	KeepsNomination bool
	// RetryOn has the changes after which a pod that is Pending, or waits for its victims, is worth another try.
	RetryOn Change
	// Bindings say what becomes of the pod's WaitForFirstConsumer claims on Node.
	Bindings []Binding
	// Devices has the ResourceClaims that the decision changes, as they will be: allocated on Node and reserved for
	// the pod or, for a Pending one, rid of devices that are of no use to it.
	Devices []*resourcev1.ResourceClaim
	// Gang has the decisions for the other waiting pods that stand or fall with this one: see [Profile.Gang].
	Gang []*Decision

	// Nodes has a verdict for every node, by name. Only [Scheduler.Explain] fills it.
	Nodes []Verdict
	// Candidates has every node where preemption would work, the best first. Only [Scheduler.Explain] fills it.
	Candidates []priority.Candidate

	// Thousands of nodes may tie, so they are named only when asked for.
	tied  index.Bits
	names index.Names
	// reservedOn is the node that Victims and Bindings are for, and held has those objects of the bindings that the cluster had.
	reservedOn string
	held       []kube.Key
	// allocator is the predicate that gave Devices, or nil.
	allocator Predicate
	// stock is the state of the cluster's devices at that time.
	stock *store.Stock
}

// Placed reports whether the pod gets a node, with or without preemption.
func (d *Decision) Placed() bool { return d.Outcome == Scheduled || d.Outcome == Preempts }

// Tied returns, sorted, the nodes that are as good as Node, which is the first of them
// unless the scheduler is [Scheduler.Seeded]. kube-scheduler may pick any.
func (d *Decision) Tied() []string { return d.names.Sorted(d.tied) }

// A Verdict is what the scheduler makes of one node.
type Verdict struct {
	Node     string
	Feasible bool
	// Reasons has everything that keeps the pod off the node, in the order of the
	// predicates. kube-scheduler stops at the first predicate that fails.
	Reasons []Reason
	// Scores has the weighted score of each scorer that had an opinion, and Total their sum. There are
	// none if the node is not feasible, or if there was no choice to make: one feasible node, or a nominated one.
	Scores map[string]int64
	Total  int64
}

// A Binding is the fate of a claim that waited for its first pod.
type Binding struct {
	Claim *corev1.PersistentVolumeClaim
	// Volume is the one that the claim takes, or nil if one is to be provisioned.
	Volume *corev1.PersistentVolume
}
