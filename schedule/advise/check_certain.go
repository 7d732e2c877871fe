package advise

// Most cases of a healthy cluster need no simulation. If each pod that a case replaces fits more nodes than all the others
// could take, it gets one in whatever order they come and wherever they go. What follows says when that is all there is to a case.

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/taints"
)

// heirsOf returns those of all the pods, or false if one has none or they take too long.
func (f *foresight) heirsOf(pods []*corev1.Pod) (heirs []*heir, ok bool) {
	var delay time.Duration
	for _, pod := range pods {
		h := f.heirOf(pod)
		if h == nil {
			return nil, false
		}
		heirs, delay = append(heirs, h), delay+h.delay
	}
	return heirs, delay < acts.Patience
}

// allFit reports whether each heir is local, and fits so many nodes.
func allFit(heirs []*heir, nodes int) bool {
	return !slices.ContainsFunc(heirs, func(h *heir) bool { return !h.local || h.nodes < nodes })
}

// survives reports whether all of some nodes' pods that have a controller are sure to run again once the nodes are lost.
func (f *foresight) survives(lost []string, residents []*corev1.Pod) bool {
	if f == nil || len(residents) > f.cluster.NodeSet().Len() || slices.ContainsFunc(residents, nodes.StaysOnLost) {
		return false
	}
	replaced := slices.DeleteFunc(slices.Clone(residents), func(pod *corev1.Pod) bool { return isBare(pod) })
	heirs, ok := f.heirsOf(replaced)
	local := slices.DeleteFunc(slices.Clone(heirs), func(h *heir) bool { return !h.local })
	if !ok || !allFit(local, len(lost)+len(heirs)) || f.waiting && slices.ContainsFunc(residents, kube.RepelsBeyondHost) {
		return false
	}
	return len(local) == len(heirs) || len(lost) == 1 && !f.waiting && f.fitWithout(lost[0], residents, heirs)
}

// fitWithout judges the heirs that are not local in the state that a node's loss leaves.
func (f *foresight) fitWithout(lost string, residents []*corev1.Pod, heirs []*heir) bool {
	// One that goes before the others are declared dead finds them still in its way.
	silent := []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}
	if entangled(heirs) || slices.ContainsFunc(residents, func(pod *corev1.Pod) bool {
		delay, evicted := taints.EvictAfter(pod.Spec.Tolerations, silent)
		return evicted && delay <= acts.Pause || isBare(pod) && len(pod.Finalizers) > 0
	}) {
		return false
	}
	cluster := f.cluster.Fork()
	if _, err := cluster.FailNode(lost); err != nil {
		return false
	}
	return !slices.ContainsFunc(heirs, func(h *heir) bool {
		if h.local {
			return false
		}
		fitting, err := f.scheduler.FeasibleSet(cluster, h.pod)
		return err != nil || fitting.Len() < len(heirs)
	})
}

// drains reports whether a node is sure to be emptied, and its pods to run again.
func (f *foresight) drains(residents []*corev1.Pod) bool {
	if f == nil || f.waiting && slices.ContainsFunc(residents, kube.RepelsBeyondHost) {
		return false
	}
	heirs, ok := f.heirsOf(residents)
	if !ok || !allFit(heirs, 1+len(heirs)) {
		return false
	}
	// Each heir gives back what its pod took from a budget.
	for i, pod := range residents {
		budgets := f.budgetsOver(pod)
		if workload.CheckEviction(pod, budgets...) != nil || len(budgets) == 1 && (!f.hasSpare(budgets[0]) || !slices.Contains(f.budgetsOver(heirs[i].pod), budgets[0])) {
			return false
		}
	}
	return true
}

// hasSpare reports whether a budget allows an eviction once it is counted again.
func (f *foresight) hasSpare(budget *policyv1.PodDisruptionBudget) bool {
	return remembered(&f.spare, kube.KeyOf(budget), func() bool {
		counted := workload.BudgetStatus(budget, slices.Values(f.guarded[budget]), func(key kube.Key) runtime.Object { return acts.ObjectIn(f.settled, key) })
		return counted.DisruptionsAllowed > 0 && len(budget.Status.DisruptedPods) == 0
	})
}

// rolls reports whether a restart of a workload is sure to end, and to evict no one.
func (f *foresight) rolls(key kube.Key) bool {
	if f == nil || !f.isSteady(key) || f.updated[key] {
		return false
	}
	pods := podsUnder(f.settled, key)
	needed := len(pods)
	if f.waiting { // they may take the old pods' nodes
		needed *= 2
	}
	return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		h := f.heirOf(pod)
		return h == nil || !h.local || h.nodes < needed || 2*h.delay >= acts.Patience || kube.RepelsBeyondHost(pod) || f.shunning[key.Namespace] || f.shunning[""]
	})
}

// entangled reports whether the node that one of the heirs takes could close other nodes to another of them:
// by affinity, by spread, or by anti-affinity beyond one host. Namespaces are overlooked, which errs towards simulating.
func entangled(heirs []*heir) bool {
	for i, h := range heirs {
		pod := h.pod
		rules, podErr := affinity.ForPods(pod)
		spread, spreadErr := affinity.ForSpread(pod)
		if podErr != nil || spreadErr != nil {
			return true
		}
		var selectors []affinity.Selector
		for _, term := range rules.Affinity {
			selectors = append(selectors, term.Selector)
		}
		for _, term := range rules.AntiAffinity {
			if term.TopologyKey != corev1.LabelHostname {
				selectors = append(selectors, term.Selector)
			}
		}
		for _, constraint := range spread.Hard {
			selectors = append(selectors, constraint.Selector)
		}
		for _, selector := range selectors {
			for j, other := range heirs {
				if j != i && selector.Match(other.pod.Labels) {
					return true
				}
			}
		}
	}
	return false
}
