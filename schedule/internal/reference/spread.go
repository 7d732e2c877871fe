package reference

import (
	"cmp"
	"maps"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A constraint spreads the pods that it selects over domains: the sets of nodes with one value of its topology key.
type constraint = corev1.TopologySpreadConstraint

// preFilterSpread counts the selected pods in each domain. Its filter requires, of each DoNotSchedule constraint,
//
//	pods in the node's domain + this pod - pods in the emptiest domain <= maxSkew
func (c *cycle) preFilterSpread() filterFunc {
	hard, _ := c.constraints("DoNotSchedule")
	eligible := func(n *corev1.Node, s constraint) bool { return hasTopologyKeys(n, hard) && c.passesPolicies(n, s) }
	before := make([]map[string]int64, len(hard))
	for i, s := range hard {
		before[i] = map[string]int64{}
		for _, n := range c.nodes {
			if eligible(n, s) {
				before[i][n.Labels[s.TopologyKey]] += c.countSelected(n, s)
			}
		}
	}
	return func(n *nodeInfo) *refusal {
		for i, s := range hard {
			domain, ok := n.Labels[s.TopologyKey]
			if !ok {
				return unresolvable("node(s) didn't match pod topology spread constraints (missing required label)")
			}
			counts := maps.Clone(before[i])
			for p, change := range n.changes {
				// Upstream adjusts even for a pod that countSelected passed over.
				if p.Namespace == c.pod.Namespace && matches(s.LabelSelector, p.Labels) && eligible(n.Node, s) {
					counts[domain] += change
				}
			}
			skew := counts[domain]
			if matches(s.LabelSelector, c.pod.Labels) {
				skew++
			}
			if len(counts) >= max(int(orZero(s.MinDomains)), 1) { // with fewer, the emptiest is one yet to come
				skew -= slices.Min(slices.Collect(maps.Values(counts)))
			}
			if skew > int64(s.MaxSkew) {
				return unschedulable("node(s) didn't match pod topology spread constraints")
			}
		}
		return nil
	}
}

// scoreSpread favours the node with the least penalty, which each ScheduleAnyway constraint raises by
//
//	pods in the node's domain * ln(domains + 2) + maxSkew - 1
func (c *cycle) scoreSpread(feasible []*corev1.Node) []int64 {
	soft, system := c.constraints("ScheduleAnyway")
	ignored := func(n *corev1.Node) bool { return !system && !hasTopologyKeys(n, soft) }
	ranked := slices.DeleteFunc(slices.Clone(feasible), ignored)
	if len(soft) == 0 || len(ranked) == 0 {
		return nil
	}
	penalties := map[*corev1.Node]float64{}
	for _, s := range soft {
		domains, counts := map[string]bool{}, map[string]int64{}
		for _, n := range ranked {
			domains[n.Labels[s.TopologyKey]] = true
		}
		for _, n := range c.nodes {
			if !ignored(n) && c.passesPolicies(n, s) {
				counts[n.Labels[s.TopologyKey]] += c.countSelected(n, s)
			}
		}
		for _, n := range ranked {
			domain, ok := n.Labels[s.TopologyKey]
			if !ok {
				continue
			}
			count, size := counts[domain], len(domains)
			if s.TopologyKey == "kubernetes.io/hostname" { // each node is a domain, whatever its label says
				count, size = c.countSelected(n, s), len(ranked)
			}
			penalties[n] += float64(float64(count)*math.Log(float64(size+2))) + float64(s.MaxSkew-1)
		}
	}
	penalty := func(n *corev1.Node) int64 { return int64(math.Round(penalties[n])) }
	least, most := slices.Min(each(ranked, penalty)), slices.Max(each(ranked, penalty))
	return each(feasible, func(n *corev1.Node) int64 {
		switch {
		case ignored(n):
			return 0
		case most == 0:
			return maxNodeScore
		}
		return maxNodeScore * (most + least - penalty(n)) / most
	})
}

// countSelected counts the node's pods that the constraint selects, but for those that are leaving.
func (c *cycle) countSelected(n *corev1.Node, s constraint) (count int64) {
	if isEmpty(s.LabelSelector) && c.minor < 38 {
		return 0
	}
	for _, p := range c.bound[n.Name] {
		if p.Namespace == c.pod.Namespace && p.DeletionTimestamp == nil && matches(s.LabelSelector, p.Labels) {
			count++
		}
	}
	return count
}

func hasTopologyKeys(n *corev1.Node, constraints []constraint) bool {
	return all(constraints, func(s constraint) bool { return metav1.HasLabel(n.ObjectMeta, s.TopologyKey) })
}

// passesPolicies reports whether a node's pods count: by default, if the pod selects the node, however it is tainted.
func (c *cycle) passesPolicies(n *corev1.Node, s constraint) bool {
	return (orZero(s.NodeAffinityPolicy) == "Ignore" || c.selectsNode(n)) &&
		(orZero(s.NodeTaintsPolicy) != "Honor" || c.filterTaints(&nodeInfo{Node: n}) == nil)
}

var systemDefaults = []constraint{
	{TopologyKey: "kubernetes.io/hostname", MaxSkew: 3, WhenUnsatisfiable: "ScheduleAnyway"},
	{TopologyKey: "topology.kubernetes.io/zone", MaxSkew: 5, WhenUnsatisfiable: "ScheduleAnyway"},
}

// constraints returns the pod's constraints of one kind, each with its whole selector.
// A pod that has none gets the profile's defaults, or the system's.
func (c *cycle) constraints(when corev1.UnsatisfiableConstraintAction) (found []constraint, system bool) {
	given := c.pod.Spec.TopologySpreadConstraints
	var siblings *metav1.LabelSelector
	if len(given) == 0 {
		siblings = c.siblingSelector()
		if isEmpty(siblings) {
			return nil, false
		}
		given, system = c.args.DefaultConstraints, !c.args.ListDefaults
		if system {
			given = systemDefaults
		}
	}
	for _, s := range given {
		s.LabelSelector = cmp.Or(siblings, s.LabelSelector).DeepCopy()
		for _, key := range s.MatchLabelKeys {
			if value, ok := c.pod.Labels[key]; ok && s.LabelSelector != nil {
				require(s.LabelSelector, key, value)
			}
		}
		if s.WhenUnsatisfiable == when {
			found = append(found, s)
		}
	}
	return found, system
}

// siblingSelector selects the pods that share this one's Services and its controller.
func (c *cycle) siblingSelector() *metav1.LabelSelector {
	s, labels := &metav1.LabelSelector{}, map[string]string{}
	for _, service := range list[*corev1.Service](c.cluster) {
		if service.Namespace == c.pod.Namespace && hasLabels(c.pod.Labels, service.Spec.Selector) {
			maps.Copy(labels, service.Spec.Selector)
		}
	}
	switch owner := orZero(metav1.GetControllerOf(c.pod)); owner.APIVersion + " " + owner.Kind {
	case "v1 ReplicationController":
		if o := get[*corev1.ReplicationController](c.cluster, c.pod.Namespace, owner.Name); o != nil {
			maps.Copy(labels, o.Spec.Selector)
		}
	case "apps/v1 ReplicaSet":
		if o := get[*appsv1.ReplicaSet](c.cluster, c.pod.Namespace, owner.Name); o != nil {
			s = o.Spec.Selector.DeepCopy()
		}
	case "apps/v1 StatefulSet":
		if o := get[*appsv1.StatefulSet](c.cluster, c.pod.Namespace, owner.Name); o != nil {
			s = o.Spec.Selector.DeepCopy()
		}
	}
	for key, value := range labels {
		require(s, key, value)
	}
	return s
}
