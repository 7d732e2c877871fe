package schedule

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// prepare has each of the profile's predicates make its filter, as kube-scheduler's PreFilter does.
func (cy *cycle) prepare() {
	for _, p := range cy.profile.Predicates {
		prepared, err := p.Prepare(cy.cluster, cy.pod)
		if err != nil {
			cy.fail(p.Name(), err)
			return
		}
		if prepared == nil {
			continue
		}
		f, native := prepared.(*filter)
		if !native || f.cy != cy || f.updated {
			f = cy.adapt(p, prepared)
		}
		cy.lent--
		cy.filters = append(cy.filters, f)
		cy.caveat(f.abilities.Caveats...)
	}
}

// blame notes that a filter keeps the pod waiting.
func (cy *cycle) blame(f *filter) { cy.retryOn |= cmp.Or(f.abilities.RetryOn, AnyChange) }

// An adapter makes a rule of any [Filter].
type adapter struct {
	cy        *cycle
	predicate Predicate
	filter    Filter
	// current says that the filter stays right during a trial.
	current bool
}

func (cy *cycle) adapt(p Predicate, prepared Filter) *filter {
	abilities := abilitiesOf(prepared)
	_, updatable := prepared.(UpdatableFilter)
	a := &adapter{cy, p, prepared, updatable || abilities.IgnoresPods}
	if abilities.Reserve != nil && !a.current {
		abilities.Reserve = a.reserve
	}
	if abilities.Allocate != nil && cy.allocator == nil {
		cy.allocator, cy.allocate = p, abilities.Allocate
	}
	return cy.newFilter(p.Name(), a, abilities)
}

// on returns a filter that is right about the node, and the node to ask it about. The filter is nil if that passes.
func (a *adapter) on(n nodeView) (Filter, Node) {
	if a.current || n.trial == nil || !n.trial.differs() {
		return a.filter, n.public()
	}
	fork := n.trial.realise()
	prepared, err := a.predicate.Prepare(fork, a.cy.pod)
	if err != nil {
		a.cy.fail(a.predicate.Name(), err)
		return nil, Node{}
	}
	return prepared, Node{fork.store, n.id}
}

func (a *adapter) passes(n nodeView) bool { return len(check(a.on(n))) == 0 }

func (a *adapter) reasons(n nodeView) []Reason {
	return sign(slices.Clone(check(a.on(n))), a.predicate.Name())
}

func (a *adapter) narrow(nodes index.Bits, why *diagnosis) {
	if why != nil {
		narrowEach(a.cy.store, a, nodes, why)
		return
	}
	narrowBy(a.filter, NodeSet{a.cy.store, nodes})
}

func (a *adapter) track(p *store.Pod, n nodeView, sign int64) {
	tell(a.filter, p.Object, n.public(), sign)
}

func (a *adapter) reserve(node Node) []Binding {
	prepared, node := a.on(viewOf(node))
	if reserve := abilitiesOf(prepared).Reserve; reserve != nil {
		return reserve(node)
	}
	return nil
}

// check, narrowBy and tell make the most of a filter, which may be nil.

func check(f Filter, node Node) []Reason {
	if f == nil {
		return nil
	}
	return f.Check(node)
}

func narrowBy(f Filter, nodes NodeSet) {
	if bulk, ok := f.(BulkFilter); ok {
		bulk.Narrow(nodes)
		return
	}
	for node := range nodes.All() {
		if len(check(f, node)) > 0 {
			nodes.Remove(node)
		}
	}
}

func tell(f Filter, pod *corev1.Pod, node Node, sign int64) {
	switch f, updatable := f.(UpdatableFilter); {
	case updatable && sign > 0:
		f.PodAdded(pod, node)
	case updatable:
		f.PodRemoved(pod, node)
	}
}
