package priority

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A Budget is a PodDisruptionBudget as preemption sees it.
type Budget struct {
	source   *policyv1.PodDisruptionBudget
	selector labels.Selector // nil if it protects no pod
}

// NewBudget compiles pdb, which must not change afterwards. Only its selector and its status count.
func NewBudget(pdb *policyv1.PodDisruptionBudget) *Budget {
	b := &Budget{source: pdb}
	if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil && !selector.Empty() {
		b.selector = selector
	}
	return b
}

// Protects reports whether the budget selects the pod. Unlike the eviction API,
// preemption before Kubernetes 1.38 takes an empty selector to select no pod, and a pod without labels to be in no budget.
func (b *Budget) Protects(pod *corev1.Pod) bool {
	return b.selector != nil && len(pod.Labels) > 0 &&
		cmp.Or(pod.Namespace, metav1.NamespaceDefault) == cmp.Or(b.source.Namespace, metav1.NamespaceDefault) &&
		b.selector.Matches(labels.Set(pod.Labels))
}

// A Ledger tracks what the pods of one node would take from their budgets. The zero Ledger is ready to use.
type Ledger struct {
	// StopAtViolation charges a pod to no further budget once one is overdrawn, as Kubernetes does from 1.37.
	StopAtViolation bool

	charges []*Budget
}

// Charge takes one disruption from each of the budgets, which are those that protect the pod, and reports whether
// any is now overdrawn. Charge a node's pods in the order of [Rank.Compare], whether or not they end up evicted.
func (l *Ledger) Charge(pod *corev1.Pod, budgets []*Budget) (violating bool) {
	for _, b := range budgets {
		if disrupted := b.source.Status.DisruptedPods; len(disrupted) > 0 {
			if _, alreadyCounted := disrupted[pod.Name]; alreadyCounted {
				continue
			}
		}
		l.charges = append(l.charges, b)
		left := b.source.Status.DisruptionsAllowed
		for _, charged := range l.charges {
			if charged == b {
				left--
			}
		}
		if violating = violating || left < 0; violating && l.StopAtViolation {
			break
		}
	}
	return violating
}

// Reset forgets all charges, for the next node.
func (l *Ledger) Reset() { l.charges = l.charges[:0] }
