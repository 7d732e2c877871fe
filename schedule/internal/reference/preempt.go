package reference

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// preempt is DefaultPreemption: of the nodes where evicting pods of lower priority
// would make room, it nominates the one where that does the least harm.
func (c *cycle) preempt(message string, refusals map[string]*refusal) Result {
	if why := c.ineligible(refusals); why != "" {
		message += " preemption: not eligible due to " + why + "."
		return Result{Outcome: "Pending", Message: message, KeepsNomination: true}
	}
	var evictions []eviction
	hopeless := map[string]*refusal{}
	for _, n := range c.nodes {
		if refusals[n.Name].unresolvable {
			hopeless[n.Name] = unresolvable("Preemption is not helpful for scheduling")
		} else if e, r := c.selectVictims(n); r != nil {
			hopeless[n.Name] = r
		} else {
			evictions = append(evictions, e)
		}
	}
	if len(evictions) == 0 {
		return Result{Outcome: "Pending", Message: message + " preemption: " + summarize(hopeless)}
	}

	slices.SortStableFunc(evictions, func(a, b eviction) int { return slices.Compare(a.harm(), b.harm()) })
	best := evictions[0]
	if c.minor >= 37 {
		const found = " preemption: found a potential placement for pod on node %s, preempting %d victims"
		message += fmt.Sprintf(found, best.node, len(best.victims))
	}
	r := Result{Outcome: "Preempts", Node: best.node, Victims: names(best.victims), Message: message}
	r.Bindings = c.reserveVolumes(best.node)
	for _, e := range evictions {
		r.Candidates = append(r.Candidates, Candidate{e.node, names(e.victims), e.violations})
		if slices.Equal(e.harm(), best.harm()) {
			r.Tied = append(r.Tied, e.node)
		}
	}
	return r
}

// ineligible returns why the pod may not preempt: it never does, or its last victims are still leaving.
func (c *cycle) ineligible(refusals map[string]*refusal) string {
	if orZero(c.pod.Spec.PreemptionPolicy) == corev1.PreemptNever {
		return "preemptionPolicy=Never"
	}
	nominated := c.pod.Status.NominatedNodeName
	if r := refusals[nominated]; r == nil || r.unresolvable {
		return ""
	}
	for _, p := range c.bound[nominated] {
		if priority(p) < priority(c.pod) && p.DeletionTimestamp != nil && wasPreempted(p) {
			return "a terminating pod on the nominated node"
		}
	}
	return ""
}

func wasPreempted(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == "DisruptionTarget" && c.Status == "True" && c.Reason == "PreemptionByScheduler"
	})
}

// An eviction is the price of one node.
type eviction struct {
	node       string
	victims    []*corev1.Pod // the most important first
	violations int           // of disruption budgets
}

// harm lists the criteria for choosing a node, in order. Less is better.
func (e eviction) harm() []int64 {
	var sum int64
	for _, p := range e.victims {
		sum += priority(p) + 1<<31 // never negative, so that one more victim is never an improvement
	}
	first := e.victims[0]
	return []int64{int64(e.violations), priority(first), sum, int64(len(e.victims)), -startTime(first)}
}

// selectVictims takes every pod of lower priority off the node, then reprieves each that the pod still fits beside.
func (c *cycle) selectVictims(node *corev1.Node) (eviction, *refusal) {
	e, n := eviction{node: node.Name}, c.nodeInfo(node)
	var lower []*corev1.Pod
	for _, p := range c.bound[node.Name] {
		if priority(p) < priority(c.pod) {
			lower = append(lower, p)
			c.removePod(n, p)
		}
	}
	if len(lower) == 0 {
		return e, unschedulable("No preemption victims found for incoming pod")
	}
	if r := c.filter(n); r != nil {
		return e, r
	}

	// Kubernetes leaves ties open; podfit settles them by namespace and name, the order that lower is in.
	slices.SortStableFunc(lower, func(a, b *corev1.Pod) int {
		order := cmp.Or(cmp.Compare(priority(b), priority(a)), cmp.Compare(startTime(a), startTime(b)))
		if c.minor >= 38 {
			return cmp.Or(order, cmp.Compare(a.UID, b.UID))
		}
		return order
	})
	reprieve := func(p *corev1.Pod) bool {
		c.addPod(n, p)
		fits := c.filter(n) == nil
		if !fits {
			c.removePod(n, p)
		}
		return fits
	}
	// Pods that a budget protects get the first chance to stay.
	protected := c.overBudget(lower)
	for _, p := range lower {
		if protected[p] && !reprieve(p) {
			e.violations++
		}
	}
	for _, p := range lower {
		if !protected[p] {
			reprieve(p)
		}
	}
	e.victims = slices.DeleteFunc(lower, func(p *corev1.Pod) bool { return slices.Contains(n.pods, p) })
	return e, nil
}

// overBudget returns the pods that would overdraw a disruption budget if all were evicted in this order.
func (c *cycle) overBudget(pods []*corev1.Pod) map[*corev1.Pod]bool {
	over, spent := map[*corev1.Pod]bool{}, map[*policyv1.PodDisruptionBudget]int32{}
	budgets := list[*policyv1.PodDisruptionBudget](c.cluster)
	for _, p := range pods {
		for _, b := range budgets {
			if !c.charges(b, p) {
				continue
			}
			spent[b]++
			if spent[b] > b.Status.DisruptionsAllowed {
				over[p] = true
				if c.minor >= 37 {
					break
				}
			}
		}
	}
	return over
}

// charges reports whether evicting the pod draws on the budget. Before 1.38 an empty selector selects nothing here.
func (c *cycle) charges(b *policyv1.PodDisruptionBudget, p *corev1.Pod) bool {
	_, alreadyCharged := b.Status.DisruptedPods[p.Name]
	return b.Namespace == p.Namespace && !alreadyCharged &&
		(c.minor >= 38 || len(p.Labels) > 0 && !isEmpty(b.Spec.Selector)) && matches(b.Spec.Selector, p.Labels)
}

func priority(p *corev1.Pod) int64 { return int64(orZero(p.Spec.Priority)) }

// startTime takes a pod that has not started for the youngest.
func startTime(p *corev1.Pod) int64 {
	if p.Status.StartTime == nil {
		return math.MaxInt64
	}
	return p.Status.StartTime.Unix()
}
