package schedule

import (
	"errors"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/rank"
	"github.com/podfit/podfit/schedule/internal/store"
)

// PodTopologySpread is the predicate that enforces a pod's DoNotSchedule spread constraints. A node passes if
//
//	the matching pods in its domain, with this one - those in the emptiest domain <= maxSkew
//
// A pod with no constraints of its own gets default ones, over the pods of its Services and its
// ReplicaSet, StatefulSet or ReplicationController: [affinity.SystemSpread], unless ListDefaults is set.
type PodTopologySpread struct {
	// ListDefaults makes DefaultConstraints the defaults, even if there are none: the plugin's "defaultingType: List".
	ListDefaults       bool
	DefaultConstraints []corev1.TopologySpreadConstraint
}

const (
	skewMessage            = "node(s) didn't match pod topology spread constraints"
	missingTopologyMessage = skewMessage + " (missing required label)"
)

// Name returns "PodTopologySpread".
func (PodTopologySpread) Name() string { return "PodTopologySpread" }

// Validate reports what is wrong with the arguments.
func (p PodTopologySpread) Validate() error {
	if !p.ListDefaults && len(p.DefaultConstraints) > 0 {
		return errors.New("DefaultConstraints need ListDefaults")
	}
	_, err := affinity.DefaultSpread(p.DefaultConstraints, affinity.Selector{})
	return err
}

// Prepare implements [Predicate].
func (p PodTopologySpread) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	cy, err := cycleOf(c, pod)
	if err != nil || !p.ListDefaults && len(cy.spread.Hard) == 0 { // the system defaults are soft
		return nil, err
	}
	rules, err := p.constraints(cy)
	if len(rules.Hard) == 0 || err != nil {
		return nil, err
	}
	r := &spreadRule{cy: cy, limits: make([]spreadLimit, len(rules.Hard))}
	keyed := cy.withKeys(cy.allNodes(), rules.Hard)
	for i, c := range rules.Hard {
		l := &r.limits[i]
		l.Constraint, l.DomainCounts, l.nodes = c, cy.newDomainCounts(c.TopologyKey), cy.eligible(keyed, &c)
		l.AddPods(cy.countPods(cy.spreadQuery(&c)), 1, l.nodes)
		l.domains, l.slack = l.Topology.CountDomains(l.nodes), c.Ceiling(0, cy.traits.Labels)
		if l.domains > 0 && len(l.Occupied) == l.domains {
			l.fewest = math.MaxInt64
			for _, domain := range l.Occupied {
				l.fewest = min(l.fewest, l.Counts.At(domain))
			}
		}
	}
	return cy.newFilter(p.Name(), r, Abilities{}), nil
}

type spreadRule struct {
	cy     *cycle
	limits []spreadLimit
}

// A spreadLimit is one hard constraint, counted.
type spreadLimit struct {
	affinity.Constraint
	index.DomainCounts
	// nodes are the eligible ones, and domains the number of their domains.
	nodes   index.Bits
	domains int
	// fewest is the least count among those domains, and slack how far above the floor one may be.
	fewest, slack int64
	// domainsAt says how many domains have each count, which keeps fewest right as pods move. It is built on need.
	domainsAt map[int64]int
	// selected tells if the pod that was last tracked counts. Preemption moves like pods again and again.
	tracked  *index.Traits
	selected bool
}

func (l *spreadLimit) floor() int64 { return l.Floor(l.fewest, l.domains) }

func (l *spreadLimit) allows(node int32) bool {
	domain := l.Topology.DomainOf(node)
	return domain != 0 && l.Counts.At(domain) <= l.floor()+l.slack
}

func (r *spreadRule) reasons(n nodeView) (reasons []Reason) {
	for i := range r.limits {
		l := &r.limits[i]
		if l.allows(n.id) {
			continue
		}
		if value, keyed := n.Object().Labels[l.TopologyKey]; keyed {
			skew := Skew{l.Constraint, value, l.At(n.id), l.floor(), l.domains}
			reasons = append(reasons, resolvable(skewMessage, skew))
		} else {
			reasons = append(reasons, unresolvable(missingTopologyMessage, MissingTopology{l.TopologyKey}))
		}
	}
	return firstCounts(reasons)
}

func (r *spreadRule) passes(n nodeView) bool {
	for i := range r.limits {
		if !r.limits[i].allows(n.id) {
			return false
		}
	}
	return true
}

func (r *spreadRule) narrow(nodes index.Bits, why *diagnosis) {
	for i := range r.limits {
		l, skewed := &r.limits[i], r.cy.NoNodes()
		why.keep(nodes, r.cy.SetOf(l.Topology.Nodes()), missingTopologyMessage)
		l.AddAbove(skewed, l.floor()+l.slack)
		why.drop(nodes, skewed, skewMessage)
	}
}

// track follows upstream in making neither of the exceptions of the first count: it
// moves the count for a terminating pod too, and for every pod under an empty selector.
func (r *spreadRule) track(p *store.Pod, n nodeView, sign int64) {
	traits := p.Traits()
	if traits.Namespace != r.cy.traits.Namespace {
		return
	}
	for i := range r.limits {
		l := &r.limits[i]
		if l.tracked != traits {
			l.tracked, l.selected = traits, l.Selector.Match(traits.Labels)
		}
		if l.selected && l.nodes.Has(n.id) {
			l.move(n.id, sign)
		}
	}
}

// move changes a domain's count by one.
func (l *spreadLimit) move(node int32, sign int64) {
	if l.domainsAt == nil {
		l.domainsAt = map[int64]int{0: l.domains - len(l.Occupied)}
		for _, domain := range l.Occupied {
			l.domainsAt[l.Counts.At(domain)]++
		}
	}
	before := l.At(node)
	l.Shift(node, sign)
	l.domainsAt[before]--
	l.domainsAt[before+sign]++
	if before+sign < l.fewest || l.domainsAt[l.fewest] == 0 {
		l.fewest = before + sign
	}
}

// Scorer prefers the nodes whose domains hold the fewest pods, under the ScheduleAnyway constraints.
// A node's penalty is the sum, over them, of
//
//	the matching pods in its domain x ln(domains + 2) + maxSkew - 1
//
// and with the least and the most that a feasible node has, its score is
//
//	100 x (most + least - penalty) / most
func (p PodTopologySpread) Scorer() Scorer { return pluginScorer{p} }

func (p PodTopologySpread) score(cy *cycle, feasible index.Bits) (Ranking, error) {
	rules, err := p.constraints(cy)
	if len(rules.Soft) == 0 || err != nil {
		return nil, err
	}
	// Under any but the system defaults, a node that lacks a key scores 0 and counts for nothing.
	scored, counted := cy.CopyOf(feasible), cy.allNodes()
	if p.ListDefaults || len(cy.pod.Spec.TopologySpreadConstraints) > 0 {
		scored.And(cy.withKeys(counted, rules.Soft))
	}
	alike, penalties := rank.NewPartition(&cy.Scratch, scored), make([]spreadPenalty, len(rules.Soft))
	var perNode []cow.Count
	for i := range rules.Soft {
		c := &rules.Soft[i]
		// The default constraints share one selector, and so do most others.
		if i == 0 || !index.SameSelector(c.Selector, rules.Soft[i-1].Selector) {
			perNode = cy.countPods(cy.spreadQuery(c))
		}
		if c.TopologyKey == corev1.LabelHostname {
			penalties[i].countOnNodes(cy, c, perNode, scored)
			alike.SplitCounts(perNode, penalties[i].Counts)
		} else {
			penalties[i].countInDomains(cy, c, perNode, scored, counted)
			alike.SplitDomains(&penalties[i].DomainCounts)
		}
		alike.Split(cy.SetOf(penalties[i].Topology.Nodes()))
	}
	penalty := func(node int32) int64 {
		sum := 0.0
		for i := range penalties {
			sum += penalties[i].of(node)
		}
		return int64(math.Round(sum))
	}
	least, most := alike.Range(penalty)
	return cy.newRanking(alike.Groups(), func(node int32) int64 {
		switch {
		case !scored.Has(node):
			return 0
		case most == 0:
			return MaxScore
		}
		return percent(most+least-penalty(node), most)
	}), nil
}

// A spreadPenalty is one soft constraint, counted.
type spreadPenalty struct {
	index.DomainCounts
	// byNode says that the counts are the nodes', not the domains': so it is for the hostname key.
	byNode       bool
	perPod, base float64
}

func (p *spreadPenalty) of(node int32) float64 {
	domain := p.Topology.DomainOf(node)
	if domain == 0 {
		return 0
	}
	if p.byNode {
		domain = node
	}
	return float64(float64(p.Counts.At(domain))*p.perPod) + p.base // the conversion forbids a fused multiply-add
}

func (p *spreadPenalty) countOnNodes(cy *cycle, c *affinity.Constraint, pods []cow.Count, nodes index.Bits) {
	p.Topology, p.Counts, p.byNode = cy.store.Nodes.Labels.Key(c.TopologyKey), cy.PerNode(), true
	for _, count := range pods {
		p.Counts.Add(count.ID, int64(count.N))
	}
	p.perPod, p.base = c.Penalty(nodes.Len())
}

func (p *spreadPenalty) countInDomains(cy *cycle, c *affinity.Constraint, pods []cow.Count, scored, all index.Bits) {
	p.DomainCounts = cy.newDomainCounts(c.TopologyKey)
	eligible := cy.eligible(all, c)
	p.AddPods(pods, 1, eligible)
	// Upstream files the nodes that lack the key under the empty value, as one more domain.
	empty, domains := p.Topology.Domain(""), p.Topology.CountDomains(scored)
	if cy.CopyOf(scored).RemoveSet(p.Topology.Nodes()) < scored.Len() && !scored.Meets(p.Topology.Members(empty)) {
		domains++
	}
	if empty != 0 {
		eligible.RemoveSet(p.Topology.Nodes())
		for _, count := range pods {
			if eligible.Has(count.ID) {
				p.Add(empty, int64(count.N))
			}
		}
	}
	p.perPod, p.base = c.Penalty(domains)
}

var systemSpread = affinity.SystemSpread()

// constraints returns the pod's own, or else the defaults.
func (p PodTopologySpread) constraints(cy *cycle) (affinity.SpreadRules, error) {
	defaults := systemSpread
	if p.ListDefaults {
		defaults = p.DefaultConstraints
	}
	if len(cy.pod.Spec.TopologySpreadConstraints) > 0 || len(defaults) == 0 || cy.ownerSelector().Empty() {
		return cy.spread, nil
	}
	return affinity.DefaultSpread(defaults, cy.ownerSelector())
}

// ownerSelector selects the pods that share all of the pod's Services, and its controller.
func (cy *cycle) ownerSelector() affinity.Selector {
	if cy.knowsOwners {
		return cy.owners
	}
	var all []affinity.Requirement
	for _, service := range store.Selecting(&cy.store.Objects.Services, &cy.traits) {
		all = append(all, service.Selector.Requirements...)
	}
	if kind, owner := cy.spreadingOwner(); owner != nil {
		for _, own := range owner.Selector.Requirements {
			if kind == kube.ReplicationController.Name { // its labels replace the Services' rather than join them
				all = slices.DeleteFunc(all, func(r affinity.Requirement) bool { return r.Key == own.Key })
			}
			all = append(all, own)
		}
	}
	cy.knowsOwners, cy.owners.Requirements = true, all
	return cy.owners
}

// spreadingOwner returns the pod's controller, if that is of a kind whose pods are spread by default.
func (cy *cycle) spreadingOwner() (kind string, owner *store.Record) {
	switch ref := metav1.GetControllerOfNoCopy(cy.pod); {
	case ref == nil:
	case ref.APIVersion == "apps/v1" && (ref.Kind == kube.ReplicaSet.Name || ref.Kind == kube.StatefulSet.Name),
		ref.APIVersion == "v1" && ref.Kind == kube.ReplicationController.Name:
		return ref.Kind, cy.store.Objects.Find(kube.Key{Kind: ref.Kind, Namespace: cy.traits.Namespace, Name: ref.Name})
	}
	return "", nil
}

// withKeys narrows nodes to those that have every constraint's topology key.
func (cy *cycle) withKeys(nodes index.Bits, constraints []affinity.Constraint) index.Bits {
	for _, c := range constraints {
		nodes.KeepSet(cy.store.Nodes.Labels.Key(c.TopologyKey).Nodes())
	}
	return nodes
}

// eligible returns those of the nodes that pass a constraint's policies.
func (cy *cycle) eligible(nodes index.Bits, c *affinity.Constraint) index.Bits {
	nodes = cy.CopyOf(nodes)
	if c.HonorAffinity {
		nodes.And(cy.selectedNodes())
	}
	if c.HonorTaints {
		nodes.And(cy.toleratedNodes())
	}
	return nodes
}

func (cy *cycle) spreadQuery(c *affinity.Constraint) index.Query {
	term := affinity.PodTerm{Selector: c.Counted(), Namespaces: []string{cy.traits.Namespace}}
	if term.NamespaceSelector.None = true; cy.store.Rules.EmptySpreadSelectorCountsAll {
		term.Selector = c.Selector
	}
	return index.Query{Terms: []affinity.PodTerm{term}, SkipTerminating: true}
}
