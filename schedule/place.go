package schedule

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
)

// Place puts the pod on the named node, which must exist, if it passes every predicate there, and binds its claims as they
// would be bound there. It commits the decision, and returns it. A pod that is bound already is moved. It neither preempts nor waits for a gang.
//
// If the pod does not fit, the decision is Pending, its Nodes has that node's verdict alone, and nothing has changed.
func (s *Scheduler) Place(c *Cluster, pod *corev1.Pod, node string) (*Decision, error) {
	without := c
	if c != nil && pod != nil {
		if pod = stored(c).Named(pod); pod.Spec.NodeName != "" {
			pod = kube.Unbound(pod)
		}
		if held := c.Pod(pod.Namespace, pod.Name); held != nil && held.Spec.NodeName != "" {
			without = c.Fork()
			without.Remove(held)
		}
	}
	d, err := ask(s, without, pod, func(cy *cycle) (*Decision, error) {
		id, err := nodeID(cy.store, node)
		if err != nil {
			return nil, err
		}
		return cy.decide(func(d *Decision) { cy.attemptOn(d, id) }), nil
	})
	if err == nil && d.Placed() {
		err = c.Commit(d)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// attemptOn is attempt for one node.
func (cy *cycle) attemptOn(d *Decision, id int32) {
	if cy.isGated(d) || cy.err != nil {
		return
	}
	if cy.fits(id) {
		chosen := cy.NoNodes()
		chosen.Add(id)
		cy.reserve(d, cy.node(cy.choose(d, Scheduled, chosen)))
		return
	}
	cy.retryOn, d.KeepsNomination = AnyChange, true
	verdict := Verdict{Node: cy.node(id).Name(), Reasons: cy.trial.allReasons()}
	details := make([]string, len(verdict.Reasons))
	for i, r := range verdict.Reasons {
		details[i] = r.Detail()
	}
	d.Nodes, d.Message = []Verdict{verdict}, fmt.Sprintf("it does not fit node %s: %s", verdict.Node, strings.Join(details, "; "))
}
