package reference

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// preFilterPodAffinity counts, in each domain, the pods that this one must join, those that it must
// avoid, and those that must avoid it. Its filter wants some of the first, and none of the others.
func (c *cycle) preFilterPodAffinity() filterFunc {
	wanted := podAffinity(c.pod).RequiredDuringSchedulingIgnoredDuringExecution
	unwanted := podAntiAffinity(c.pod).RequiredDuringSchedulingIgnoredDuringExecution
	isWanted := func(p *corev1.Pod) bool { // one pod must meet every term
		return all(wanted, func(term corev1.PodAffinityTerm) bool { return c.termSelects(c.pod, term, p) })
	}
	affinity, antiAffinity, existingAntiAffinity := domainCounts{}, domainCounts{}, domainCounts{}
	count := func(n *corev1.Node, p *corev1.Pod, change int64) {
		for _, term := range wanted {
			if isWanted(p) {
				affinity.add(n, term.TopologyKey, change)
			}
		}
		for _, term := range unwanted {
			if c.termSelects(c.pod, term, p) {
				antiAffinity.add(n, term.TopologyKey, change)
			}
		}
		for _, term := range podAntiAffinity(p).RequiredDuringSchedulingIgnoredDuringExecution {
			if c.termSelects(p, term, c.pod) {
				existingAntiAffinity.add(n, term.TopologyKey, change)
			}
		}
	}
	for _, n := range c.nodes {
		for _, p := range c.bound[n.Name] {
			count(n, p, 1)
		}
	}
	if len(wanted)+len(unwanted)+len(existingAntiAffinity) == 0 {
		return skip // so a nominated pod's anti-affinity goes unnoticed, as it does upstream
	}
	return func(n *nodeInfo) *refusal {
		for p, change := range n.changes {
			count(n.Node, p, change)
			defer count(n.Node, p, -change)
		}
		// The first of a group that wants its own company may go anywhere, or none would ever start.
		first := len(affinity) == 0 && isWanted(c.pod)
		for _, term := range wanted {
			value, ok := n.Labels[term.TopologyKey]
			if !ok || !first && affinity[domain{term.TopologyKey, value}] <= 0 {
				return unresolvable("node(s) didn't match pod affinity rules")
			}
		}
		if antiAffinity.sum(n.Node) > 0 {
			return unschedulable("node(s) didn't match pod anti-affinity rules")
		}
		if existingAntiAffinity.sum(n.Node) > 0 {
			return unschedulable("node(s) didn't satisfy existing pods anti-affinity rules")
		}
		return nil
	}
}

// scorePodAffinity adds up, in each domain, the weights of this pod's preferences about the pods
// there and of theirs about it. The lowest sum scores 0 and the highest 100.
func (c *cycle) scorePodAffinity(feasible []*corev1.Node) []int64 {
	ownTerms := len(podAffinity(c.pod).PreferredDuringSchedulingIgnoredDuringExecution) +
		len(podAntiAffinity(c.pod).PreferredDuringSchedulingIgnoredDuringExecution)
	if c.args.IgnorePreferredTermsOfExistingPods && ownTerms == 0 {
		return nil
	}
	hardWeight := *cmp.Or(c.args.HardPodAffinityWeight, new(int32(1)))
	weights := domainCounts{}
	for _, n := range c.nodes {
		weigh := func(owner *corev1.Pod, term corev1.PodAffinityTerm, target *corev1.Pod, weight int32) {
			if c.termSelects(owner, term, target) {
				weights.add(n, term.TopologyKey, int64(weight))
			}
		}
		prefer := func(owner, target *corev1.Pod) {
			for _, term := range podAffinity(owner).PreferredDuringSchedulingIgnoredDuringExecution {
				weigh(owner, term.PodAffinityTerm, target, term.Weight)
			}
			for _, term := range podAntiAffinity(owner).PreferredDuringSchedulingIgnoredDuringExecution {
				weigh(owner, term.PodAffinityTerm, target, -term.Weight)
			}
		}
		for _, p := range c.bound[n.Name] {
			prefer(c.pod, p)
			prefer(p, c.pod)
			for _, term := range podAffinity(p).RequiredDuringSchedulingIgnoredDuringExecution {
				weigh(p, term, c.pod, hardWeight)
			}
		}
	}
	scores := each(feasible, weights.sum)
	least, most := slices.Min(scores), slices.Max(scores)
	if least == most {
		return nil
	}
	for i := range scores {
		scores[i] = int64(maxNodeScore * (float64(scores[i]-least) / float64(most-least)))
	}
	return scores
}

// termSelects reports whether a term of owner's selects target, by its labels and by its namespace.
func (c *cycle) termSelects(owner *corev1.Pod, term corev1.PodAffinityTerm, target *corev1.Pod) bool {
	switch {
	case !matches(term.LabelSelector, target.Labels):
		return false
	case slices.Contains(term.Namespaces, target.Namespace):
		return true
	case term.NamespaceSelector == nil:
		return len(term.Namespaces) == 0 && owner.Namespace == target.Namespace
	case owner == c.pod && c.minor >= 34 && matches(term.NamespaceSelector, nil):
		return true // upstream also tries the incoming pod's selector on no labels at all
	}
	labels := map[string]string{"kubernetes.io/metadata.name": target.Namespace}
	if namespace := get[*corev1.Namespace](c.cluster, "", target.Namespace); namespace != nil {
		maps.Copy(labels, namespace.Labels)
	}
	return matches(term.NamespaceSelector, labels)
}

func podAffinity(p *corev1.Pod) corev1.PodAffinity {
	return orZero(orZero(p.Spec.Affinity).PodAffinity)
}

func podAntiAffinity(p *corev1.Pod) corev1.PodAntiAffinity {
	return orZero(orZero(p.Spec.Affinity).PodAntiAffinity)
}

// A domain is the nodes that have one value of a topology key.
type domain struct{ key, value string }

// domainCounts holds no zeros.
type domainCounts map[domain]int64

func (counts domainCounts) add(n *corev1.Node, key string, amount int64) {
	if value, ok := n.Labels[key]; ok {
		d := domain{key, value}
		counts[d] += amount
		if counts[d] == 0 {
			delete(counts, d)
		}
	}
}

// sum adds up the counts of all the domains that the node is in.
func (counts domainCounts) sum(n *corev1.Node) (sum int64) {
	for key, value := range n.Labels {
		sum += counts[domain{key, value}]
	}
	return sum
}
