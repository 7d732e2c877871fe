package schedule

import (
	"fmt"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule/internal/index"
)

// A rule is a prepared predicate as the engine runs it. The three methods give one verdict in three forms.
type rule interface {
	// sift removes the nodes that fail, and tells why to a tally that may be nil.
	sift(nodes index.Bits, why *failures)
	passes(n nodeView) bool
	// reasons is empty if the node passes. The one that kube-scheduler would stop at comes first.
	reasons(n nodeView) []Reason
}

// A podRule is a rule whose verdict depends on pods, so that preemption must ask it again.
type podRule interface {
	rule
	dependsOnPods()
}

// A trackingRule is a podRule with counts of its own, which must follow the pods that come (+1) and go (-1).
type trackingRule interface {
	podRule
	track(p *store.Pod, n nodeView, sign int64)
}

// onPods is embedded to mark a podRule.
type onPods struct{}

func (onPods) dependsOnPods() {}

// A builtinPredicate prepares its rule inside the engine's cycle. The rule is nil if every node passes.
type builtinPredicate interface {
	Predicate
	rule(cy *cycle) (rule, error)
}

// A step is one of a cycle's rules.
type step struct {
	rule
	// reportsAll: the message counts each of the rule's reasons for a node, not just the first.
	reportsAll bool
}

// prepare turns the profile's predicates into steps.
func (cy *cycle) prepare() error {
	for _, p := range cy.profile.Predicates {
		s, err := cy.stepFor(p)
		if err != nil {
			return fmt.Errorf("%s: %w", p.Name(), err)
		}
		if s.rule == nil {
			continue
		}
		if r, ok := s.rule.(refusal); ok && cy.refusal == nil {
			cy.refusal = &r.Reason
		}
		cy.steps = append(cy.steps, s)
	}
	return nil
}

func (cy *cycle) stepFor(p Predicate) (s step, err error) {
	// Exact types, since one that embeds a built-in has its methods but may have another Prepare.
	switch p.(type) {
	case NodeResourcesFit, VolumeBinding:
		s.reportsAll = true
	case NodeUnschedulable, NodeName, TaintToleration, NodeAffinity, NodePorts, VolumeRestrictions,
		NodeVolumeLimits, VolumeZone, PodTopologySpread, InterPodAffinity, NodeDeclaredFeatures:
	default:
		filter, err := p.Prepare(cy.cluster, cy.pod)
		if filter == nil || err != nil {
			return s, err
		}
		return step{&openRule{cy: cy, predicate: p, filter: filter}, true}, nil
	}
	s.rule, err = p.(builtinPredicate).rule(cy)
	return s, err
}

// A refusal fails every node for a reason that lies in the pod alone.
type refusal struct{ Reason }

func refuse(predicate, message string, cause Cause) rule {
	return refusal{Reason{predicate, message, true, cause}}
}

func (refusal) sift(nodes index.Bits, _ *failures) { clear(nodes) }
func (refusal) passes(nodeView) bool               { return false }
func (r refusal) reasons(nodeView) []Reason        { return []Reason{r.Reason} }

// siftEach is sift for a rule that has no faster way than to ask about each node.
func siftEach(c *store.Store, s step, nodes index.Bits, why *failures) {
	for id := range nodes.All() {
		if n := (nodeView{store: c, id: id}); !s.passes(n) {
			nodes.Remove(id)
			if why != nil {
				why.addNode(id, s.reported(n))
			}
		}
	}
}

// reported returns the reasons that kube-scheduler would give for the node.
func (s step) reported(n nodeView) []Reason {
	reasons := s.reasons(n)
	if !s.reportsAll && len(reasons) > 1 {
		return reasons[:1]
	}
	return reasons
}

// An openRule runs a predicate that is not built in.
type openRule struct {
	onPods
	cy        *cycle
	predicate Predicate
	filter    Filter
}

func (r *openRule) sift(nodes index.Bits, why *failures) {
	if bulk, ok := r.filter.(BulkFilter); ok && why == nil {
		bulk.Narrow(NodeSet{r.cy.store, nodes})
		return
	}
	siftEach(r.cy.store, step{r, true}, nodes, why)
}

func (r *openRule) passes(n nodeView) bool { return len(r.check(n)) == 0 }

func (r *openRule) reasons(n nodeView) []Reason { return signed(r.check(n), r.predicate.Name()) }

func (r *openRule) check(n nodeView) []Reason {
	if _, updatable := r.filter.(UpdatableFilter); updatable || n.trial == nil || !n.trial.differs() {
		return r.filter.Check(n.public())
	}
	fork := n.trial.realise()
	filter, err := r.predicate.Prepare(fork, r.cy.pod)
	if err != nil {
		n.trial.err = fmt.Errorf("%s: %w", r.predicate.Name(), err)
	}
	if filter == nil || err != nil {
		return nil
	}
	return filter.Check(Node{fork.store, n.id})
}

func (r *openRule) track(p *store.Pod, n nodeView, sign int64) {
	switch f, updatable := r.filter.(UpdatableFilter); {
	case !updatable:
	case sign > 0:
		f.PodAdded(p.Object, n.public())
	default:
		f.PodRemoved(p.Object, n.public())
	}
}

// prepareAlone is the Prepare of every built-in predicate.
func prepareAlone(p builtinPredicate, c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := newCycle(c, pod)
	if err != nil {
		return nil, err
	}
	r, err := p.rule(cy)
	if r == nil || err != nil {
		return nil, err
	}
	return &builtinFilter{rule: r}, nil
}

// A builtinFilter gives a built-in rule the public interfaces.
type builtinFilter struct {
	rule    rule
	updated bool
}

func (f *builtinFilter) Check(node Node) []Reason { return f.rule.reasons(viewOf(node)) }

func (f *builtinFilter) Narrow(nodes NodeSet) {
	if f.updated { // sift reads the indexes of the cluster as it was
		siftEach(nodes.store.(*store.Store), step{rule: f.rule}, nodes.bits, nil)
		return
	}
	f.rule.sift(nodes.bits, nil)
}

func (f *builtinFilter) PodAdded(pod *corev1.Pod, node Node)   { f.update(pod, node, +1) }
func (f *builtinFilter) PodRemoved(pod *corev1.Pod, node Node) { f.update(pod, node, -1) }

func (f *builtinFilter) update(pod *corev1.Pod, node Node, sign int64) {
	f.updated = true
	if r, ok := f.rule.(trackingRule); ok {
		// A pod that does not compile cannot be on a node, so there is nothing to follow.
		if p, err := store.NewPod(pod, viewOf(node).store.Rules.Accounting); err == nil {
			r.track(p, viewOf(node), sign)
		}
	}
}
