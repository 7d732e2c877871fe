package schedule

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
	"github.com/podfit/podfit/schedule/internal/store"
)

// InterPodAffinity is the predicate that enforces required pod affinity and anti-affinity:
// the pod's own, and the anti-affinity of the pods already running.
// Its fields are the plugin's arguments, and concern its [InterPodAffinity.Scorer].
type InterPodAffinity struct {
	// HardPodAffinityWeight, from 0 to 100 and 1 if nil, is what a running pod's required affinity to this one adds.
	HardPodAffinityWeight *int32
	// IgnorePreferredTermsOfExistingPods skips scoring for a pod that has no preferred terms itself.
	IgnorePreferredTermsOfExistingPods bool
}

const (
	affinityMessage          = "node(s) didn't match pod affinity rules"
	antiAffinityMessage      = "node(s) didn't match pod anti-affinity rules"
	theirAntiAffinityMessage = "node(s) didn't satisfy existing pods anti-affinity rules"
)

// Name returns "InterPodAffinity".
func (InterPodAffinity) Name() string { return "InterPodAffinity" }

// Validate reports what is wrong with the arguments.
func (p InterPodAffinity) Validate() error {
	if w := p.HardPodAffinityWeight; w != nil && (*w < 0 || *w > 100) {
		return fmt.Errorf("HardPodAffinityWeight is %d: it must be from 0 to 100", *w)
	}
	return nil
}

// Prepare implements [Predicate].
func (p InterPodAffinity) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil {
		return nil, err
	}
	var theirs countsByKey
	var repelling int64
	for _, term := range cy.termsOverPod() {
		if term.Value.Kind == store.RequiredAntiAffinity {
			repelling += theirs.of(cy, term.Value.TopologyKey).AddPods(cy.holdersOf(term), 1, nil)
		}
	}
	own := &cy.podRules
	if repelling == 0 && len(own.Affinity)+len(own.AntiAffinity) == 0 {
		return cy.passAll(p.Name(), cy.namespaceCaveats), nil
	}
	r := &podAffinityRule{cy: cy, theirs: theirs}
	if len(own.Affinity) > 0 {
		wanted := cy.countPods(r.wanted())
		for _, term := range own.Affinity {
			counts := cy.newDomainCounts(term.TopologyKey)
			r.companions += counts.AddPods(wanted, 1, nil)
			r.near = append(r.near, counts)
		}
		r.wantsItself = cy.store.Selects(r.wanted(), &cy.traits)
	}
	for i, term := range own.AntiAffinity {
		counts := cy.newDomainCounts(term.TopologyKey)
		counts.AddPods(cy.countPods(r.shunned(i)), 1, nil)
		r.away = append(r.away, counts)
	}
	return cy.newFilter(p.Name(), r, Abilities{Caveats: cy.namespaceCaveats}), nil
}

type podAffinityRule struct {
	cy *cycle
	// near counts, for each affinity term, the pods that match them all, and companions is its grand total.
	near        []index.DomainCounts
	companions  int64
	wantsItself bool
	// away counts the pods that each anti-affinity term matches.
	away []index.DomainCounts
	// theirs counts the running pods' anti-affinity terms that match this pod.
	theirs countsByKey
	// culprits remembers a pod to name for each term and domain.
	culprits map[culpritKey]Repelled
}

func (r *podAffinityRule) wanted() index.Query { return index.Query{Terms: r.cy.podRules.Affinity} }

func (r *podAffinityRule) shunned(i int) index.Query {
	return index.Query{Terms: r.cy.podRules.AntiAffinity[i : i+1]}
}

// isFirst reports whether the pod is the first of a group that wants to be together, which may start anywhere.
func (r *podAffinityRule) isFirst() bool { return r.companions == 0 && r.wantsItself }

func (r *podAffinityRule) isNear(i int, node int32) bool {
	return r.near[i].At(node) > 0 || r.isFirst() && r.near[i].Topology.DomainOf(node) != 0
}

func (r *podAffinityRule) passes(n nodeView) bool {
	for i := range r.near {
		if !r.isNear(i, n.id) {
			return false
		}
	}
	for _, list := range [...][]index.DomainCounts{r.away, r.theirs} {
		for i := range list {
			if list[i].At(n.id) > 0 {
				return false
			}
		}
	}
	return true
}

func (r *podAffinityRule) reasons(n nodeView) (reasons []Reason) {
	own := &r.cy.podRules
	for i, term := range own.Affinity {
		if r.isNear(i, n.id) {
			continue
		}
		var cause Cause = MissingTopology{term.TopologyKey}
		if value, keyed := n.Object().Labels[term.TopologyKey]; keyed {
			cause = MissingCompanion{i, len(own.Affinity), term, value}
		}
		reasons = append(reasons, unresolvable(affinityMessage, cause))
	}
	for i := range r.away {
		if r.away[i].At(n.id) > 0 {
			reasons = append(reasons, resolvable(antiAffinityMessage, r.culprit(n, &r.away[i], i)))
		}
	}
	for i := range r.theirs {
		if r.theirs[i].At(n.id) > 0 {
			reasons = append(reasons, resolvable(theirAntiAffinityMessage, r.culprit(n, &r.theirs[i], theirTerm)))
		}
	}
	return firstCounts(reasons)
}

func (r *podAffinityRule) narrow(nodes index.Bits, why *diagnosis) {
	for i := range r.near {
		near := r.cy.NoNodes()
		if r.isFirst() {
			near.AddSet(r.near[i].Topology.Nodes())
		} else {
			r.near[i].AddAbove(near, 0)
		}
		why.keep(nodes, near, affinityMessage)
	}
	repel := func(list []index.DomainCounts, message string) {
		repelled := r.cy.NoNodes()
		for i := range list {
			list[i].AddAbove(repelled, 0)
		}
		why.drop(nodes, repelled, message)
	}
	repel(r.away, antiAffinityMessage)
	repel(r.theirs, theirAntiAffinityMessage)
}

func (r *podAffinityRule) track(p *store.Pod, n nodeView, sign int64) {
	c, traits := r.cy.store, p.Traits()
	if len(r.near) > 0 && c.Selects(r.wanted(), traits) {
		for i := range r.near {
			if r.near[i].Shift(n.id, sign) {
				r.companions += sign
			}
		}
	}
	for i := range r.away {
		if c.Selects(r.shunned(i), traits) {
			r.away[i].Shift(n.id, sign)
		}
	}
	for _, term := range p.Terms {
		if r.cy.isRepelledBy(term) {
			r.theirs.of(r.cy, term.Value.TopologyKey).Shift(n.id, sign)
		}
	}
}

// Scorer prefers the nodes whose domains gather the most weight: from the pod's preferred terms,
// from running pods' preferred terms that select it, and from their required affinity to it.
// With the least and the most that a feasible node has, the score is
//
//	100 x (weight - least) / (most - least)
func (p InterPodAffinity) Scorer() Scorer { return pluginScorer{p} }

func (p InterPodAffinity) score(cy *cycle, feasible index.Bits) (Ranking, error) {
	preferred := cy.podRules.Preferred
	if len(preferred) == 0 && p.IgnorePreferredTermsOfExistingPods {
		return nil, nil
	}
	hardWeight := ptr.Deref(p.HardPodAffinityWeight, 1)
	var sums countsByKey
	var pods int64
	add := func(key string, weight int32, perNode []cow.Count) {
		pods += sums.of(cy, key).AddPods(perNode, int64(weight), nil)
	}
	for i, term := range preferred {
		add(term.TopologyKey, term.Weight, cy.countPods(index.Query{Terms: preferred[i : i+1]}))
	}
	for _, held := range cy.termsOverPod() {
		switch term := &held.Value; {
		case term.Kind == store.Preference:
			add(term.TopologyKey, term.Weight, cy.holdersOf(held))
		case term.Kind == store.RequiredAffinity && hardWeight > 0:
			add(term.TopologyKey, hardWeight, cy.holdersOf(held))
		}
	}
	if pods == 0 {
		return nil, nil
	}
	alike := rank.NewPartition(&cy.Scratch, feasible)
	for i := range sums {
		alike.SplitDomains(&sums[i])
	}
	weight := func(node int32) (sum int64) {
		for i := range sums {
			sum += sums[i].At(node)
		}
		return sum
	}
	least, most := alike.Range(weight)
	ranking := cy.newRanking(alike.Groups(), func(node int32) int64 {
		// Dividing first, in floating point, is upstream's order: 29 of 100 scores 28.
		return int64(MaxScore * (float64(weight(node)-least) / float64(max(most-least, 1))))
	})
	ranking.caveats = cy.namespaceCaveats
	return ranking, nil
}

// resolveNamespaceSelectors makes the pod's own terms select what they would upstream, and notes doubts.
func (cy *cycle) resolveNamespaceSelectors() {
	rules := &cy.podRules
	for _, terms := range [...][]affinity.PodTerm{rules.Affinity, rules.AntiAffinity, rules.Preferred} {
		for i := range terms {
			selector := &terms[i].NamespaceSelector
			negative := len(selector.Requirements) > 0 && selector.Match(nil)
			if negative && cy.store.Rules.NegativeNamespaceSelectorMatchesAll {
				cy.namespaceCaveats = append(cy.namespaceCaveats, fmt.Sprintf(
					"the namespaceSelector %v selects every namespace, the excluded ones too: "+
						"a known bug of this Kubernetes version (issue 141526)", *selector))
				*selector = affinity.Selector{}
			}
			testsLabel := func(r affinity.Requirement) bool { return r.Key != corev1.LabelMetadataName }
			if slices.ContainsFunc(selector.Requirements, testsLabel) && cy.store.LacksNamespaces() {
				cy.namespaceCaveats = append(cy.namespaceCaveats,
					"a namespaceSelector tests labels, but some Namespaces are not in the input: "+
						"they are taken to have none")
			}
		}
	}
}

// termsOverPod returns the running pods' terms that select the incoming pod, in no order.
func (cy *cycle) termsOverPod() []*store.Term {
	if !cy.knowsHeldTerms {
		cy.knowsHeldTerms, cy.heldTerms = true, cy.store.TermsOver(&cy.traits)
	}
	return cy.heldTerms
}

func (cy *cycle) isRepelledBy(term *store.Term) bool {
	return term.Value.Kind == store.RequiredAntiAffinity && cy.store.IsOver(term, &cy.traits)
}

// holdersOf returns how many pods with the term each node has, in the buffer of countPods.
func (cy *cycle) holdersOf(term *store.Term) []cow.Count {
	return cy.listed(cy.store.Pods.Terms.Nodes(term))
}

// countsByKey has counts for each topology key that has come up.
// It is sorted, since the keys come up in no order, and reasons must have one.
type countsByKey []index.DomainCounts

// of returns the counts for a key, valid until the next call.
func (list *countsByKey) of(cy *cycle, key string) *index.DomainCounts {
	byKey := func(counts index.DomainCounts, key string) int { return strings.Compare(counts.Key, key) }
	i, found := slices.BinarySearchFunc(*list, key, byKey)
	if !found {
		*list = slices.Insert(*list, i, cy.newDomainCounts(key))
	}
	return &(*list)[i]
}

// theirTerm stands in for the index of one of the pod's own anti-affinity terms.
const theirTerm = -1

type culpritKey struct {
	term   int
	key    string
	domain int32
}

// culprit finds a pod to name for a domain that repels: one on the node itself, else the first by name.
// The cause is nil if there is none to find, as after an update with a pod that the cluster does not hold.
func (r *podAffinityRule) culprit(n nodeView, counts *index.DomainCounts, term int) Cause {
	repels := func(p *store.Pod) (Repelled, bool) {
		cause := Repelled{By: p.Object, Domain: n.Object().Labels[counts.Key]}
		if term != theirTerm {
			cause.Term, cause.Index = r.cy.podRules.AntiAffinity[term], term
			return cause, r.cy.store.Selects(r.shunned(term), p.Traits())
		}
		for _, held := range p.Terms {
			if held.Value.TopologyKey == counts.Key && r.cy.isRepelledBy(held) {
				cause.Term, cause.Theirs = held.Value.PodTerm, true
				return cause, true
			}
		}
		return cause, false
	}
	for _, p := range n.residents() {
		if cause, ok := repels(p); ok {
			return cause
		}
	}
	key := culpritKey{term, counts.Key, counts.Topology.DomainOf(n.id)}
	first, known := r.culprits[key]
	if !known {
		for id := range r.suspects(term).Common(counts.Topology.Members(key.domain)) {
			for _, p := range r.cy.store.Nodes.Residents(id) {
				if cause, ok := repels(p); ok && (first.By == nil || podName(cause.By) < podName(first.By)) {
					first = cause
				}
			}
		}
		if r.culprits == nil {
			r.culprits = map[culpritKey]Repelled{}
		}
		r.culprits[key] = first
	}
	if first.By == nil {
		return nil
	}
	return first
}

// suspects returns the nodes with a pod that the term matches or, for theirTerm, that repels this one.
func (r *podAffinityRule) suspects(term int) index.Bits {
	cy := r.cy
	nodes := make(index.Bits, cy.store.Nodes.Pages())
	mark := func(perNode []cow.Count) {
		for _, count := range perNode {
			nodes.Add(count.ID)
		}
	}
	if term != theirTerm {
		mark(cy.countPods(r.shunned(term)))
		return nodes
	}
	for _, held := range cy.termsOverPod() {
		if held.Value.Kind == store.RequiredAntiAffinity {
			mark(cy.holdersOf(held))
		}
	}
	return nodes
}
