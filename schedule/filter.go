package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A rule is the verdict of a prepared predicate, in the engine's own terms. The three interfaces
// after it are optional. Two add speed alone, and never give another answer.
type rule interface {
	// reasons is empty if the node passes. The one that kube-scheduler would stop at comes first.
	reasons(n nodeView) []Reason
}

// A quickRule can tell that a node fails without saying why.
type quickRule interface {
	passes(n nodeView) bool
}

// A bulkRule removes the nodes that fail from a set, and counts them in a diagnosis that may be nil.
type bulkRule interface {
	narrow(nodes index.Bits, why *diagnosis)
}

// A trackingRule has counts of its own, which must follow the pods that come (+1) and go (-1).
type trackingRule interface {
	track(p *store.Pod, n nodeView, sign int64)
}

// A filter is a rule with its abilities. It is what the engine runs, and what a built-in predicate prepares.
type filter struct {
	cy        *cycle
	name      string
	rule      rule
	quick     quickRule // the rule again, or nil
	abilities Abilities
	// updated says that it was told of a pod through its public methods, so that the indexes may not show its state.
	updated bool
	// review is its last, in this cycle.
	review Review
}

func (cy *cycle) newFilter(name string, r rule, abilities Abilities) *filter {
	cy.lent++
	quick, _ := r.(quickRule)
	return &filter{cy: cy, name: name, rule: r, quick: quick, abilities: abilities}
}

func (f *filter) Abilities() Abilities { return f.abilities }

func (f *filter) Check(node Node) []Reason { return f.reasons(viewOf(node)) }

func (f *filter) Narrow(nodes NodeSet) {
	if f.updated {
		narrowEach(nodes.store.(*store.Store), f.rule, nodes.bits, nil)
		return
	}
	f.narrow(nodes.bits, nil)
}

func (f *filter) PodAdded(pod *corev1.Pod, node Node)   { f.update(pod, viewOf(node), +1) }
func (f *filter) PodRemoved(pod *corev1.Pod, node Node) { f.update(pod, viewOf(node), -1) }

func (f *filter) update(pod *corev1.Pod, n nodeView, sign int64) {
	f.updated = true
	if r, ok := f.rule.(trackingRule); ok {
		// A pod that does not compile cannot be on a node, so there is nothing to follow.
		if p, err := store.NewPod(pod, n.store.Rules.Accounting); err == nil {
			r.track(p, n, sign)
		}
	}
}

func (f *filter) reasons(n nodeView) []Reason { return sign(f.rule.reasons(n), f.name) }

func (f *filter) passes(n nodeView) bool {
	if f.quick != nil {
		return f.quick.passes(n)
	}
	return len(f.rule.reasons(n)) == 0
}

func (f *filter) narrow(nodes index.Bits, why *diagnosis) {
	if bulk, ok := f.rule.(bulkRule); ok {
		bulk.narrow(nodes, why)
		return
	}
	narrowEach(f.cy.store, f.rule, nodes, why)
}

// narrowEach asks about one node after another.
func narrowEach(s *store.Store, r rule, nodes index.Bits, why *diagnosis) {
	for id := range nodes.All() {
		if reasons := r.reasons(nodeView{store: s, id: id}); len(reasons) > 0 {
			nodes.Remove(id)
			why.addNode(id, reasons)
		}
	}
}

// fixedReasons is a rule that says the same of every node.
type fixedReasons []Reason

func (r fixedReasons) reasons(nodeView) []Reason { return slices.Clone(r) }

// refuse returns a filter that fails every node, for a reason that lies in the pod and its objects.
func (cy *cycle) refuse(name, message string, cause Cause) *filter {
	r := sign([]Reason{unresolvable(message, cause)}, name)
	return cy.newFilter(name, fixedReasons(r), Abilities{Refusal: &r[0], IgnoresPods: true, RetryOn: ObjectChanged})
}

// passAll returns a filter for the caveats of a predicate that has nothing to check, or nil if it has none.
func (cy *cycle) passAll(name string, caveats []string) Filter {
	if caveats == nil {
		return nil
	}
	return cy.newFilter(name, fixedReasons(nil), Abilities{Caveats: caveats, IgnoresPods: true, RetryOn: NodeAdded})
}

// nodeOnly is the abilities of a filter that looks at nothing but the node's own object.
var nodeOnly = Abilities{IgnoresPods: true, RetryOn: NodeAdded}

// A ruleFunc is a rule that needs no more than a function.
type ruleFunc func(n nodeView) []Reason

func (f ruleFunc) reasons(n nodeView) []Reason { return f(n) }
