package schedule

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
)

// Able is a [Filter] or a [Ranking] that can do more than judge nodes. A type that wraps one keeps
// all of its abilities, those added later too, by forwarding this one method.
type Able interface {
	Abilities() Abilities
}

// Abilities are what a prepared rule can tell the scheduler besides its verdicts. The built-in rules have no
// others. The zero value says nothing, which is always safe. Of a [Ranking], only Caveats is read.
type Abilities struct {
	// Caveats join the decision's. A filter is asked again at the end, so Check may find more.
	Caveats []string
	// Refusal is why the pod can have no node at all, as when a claim is missing. It takes the place
	// of the counts in the message, and nothing is preempted. Check must refuse every node too.
	Refusal *Reason
	// Pinned, unless nil, names the only nodes that are worth trying. Check must refuse the others too.
	Pinned []string
	// IgnoresPods says that no pod's coming or going changes a verdict, so preemption need not ask again.
	IgnoresPods bool
	// RetryOn has the changes that could make the filter pass a node that it refuses. Zero means [AnyChange].
	RetryOn Change
	// Reserve returns what the pod takes on the chosen node, which is shown without the victims. That goes into
	// [Decision.Bindings]; it must change nothing itself. The first filter to bind a claim has it.
	Reserve func(node Node) []Binding
	// Allocate is Reserve for devices: it returns the pod's ResourceClaims as they are once it is on the node,
	// for [Decision.Devices]. The first filter that has it counts, and tells the scheduler that the pod's claims are seen to.
	Allocate func(node Node) []*resourcev1.ResourceClaim
	// Review is called once the filters have run, with the nodes that this one was the first to refuse.
	Review func(refused NodeSet) Review
}

// A Review is what a filter makes of the nodes that it has refused.
type Review struct {
	// Err ends the cycle, as an error of Prepare does.
	Err error
	// Remark and Released count only if no node is left. The remark joins the message, unless preemption
	// finds a node. Released are claims that give up their devices, so that the next attempt may choose again.
	Remark   string
	Released []*resourcev1.ResourceClaim
}

func abilitiesOf(prepared any) Abilities {
	if able, ok := prepared.(Able); ok {
		return able.Abilities()
	}
	return Abilities{}
}

// addBindings appends the bindings of claims that have none yet.
func addBindings(bindings, more []Binding) []Binding {
	earlier := bindings
	for _, b := range more {
		if !slices.ContainsFunc(earlier, func(other Binding) bool { return other.Claim == b.Claim }) {
			bindings = append(bindings, b)
		}
	}
	return bindings
}

// A Change is a set of the things that may happen to a cluster while a pod waits.
type Change uint32

const (
	// PodPlaced is a pod getting a node, or changing while it has one.
	PodPlaced Change = 1 << iota
	// PodRemoved is a pod giving up room: it goes, finishes or shrinks, or loses its nomination.
	PodRemoved
	// NodeAdded is a node coming, or changing so that it may take other pods: its labels,
	// its allocatable or its features differ, or it loses a taint or its cordon.
	NodeAdded
	// NodeChanged is a node coming, going or changing in any way.
	NodeChanged
	// ObjectChanged is anything else coming, going or being edited, a pod without a node included.
	ObjectChanged

	// AnyChange is all of these, and those that are added later.
	AnyChange = ^Change(0)
)

// A SchedulerError is a rule's failure on which kube-scheduler would give up the cycle. Returned by a Prepare,
// wrapped or not, it makes a Pending [Decision] that is Failed. A question that makes no decision returns it.
type SchedulerError struct {
	Message string
}

func (e SchedulerError) Error() string { return e.Message }
