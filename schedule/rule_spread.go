package schedule

import (
	"errors"
	"math"
	"slices"

	"github.com/podfit/podfit/schedule/internal/store"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/schedule/internal/index"
)

// PodTopologySpread is the predicate that enforces a pod's DoNotSchedule spread constraints.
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

// Prepare implements [Predicate].
func (p PodTopologySpread) Prepare(c *Cluster, pod *corev1.Pod) (Filter, error) {
	return prepareAlone(p, c, pod)
}

func (p PodTopologySpread) check() error {
	if !p.ListDefaults && len(p.DefaultConstraints) > 0 {
		return errors.New("DefaultConstraints need ListDefaults")
	}
	_, err := affinity.DefaultSpread(p.DefaultConstraints, affinity.Selector{})
	return err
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
	cy.knowsOwners = true
	objects, all := &cy.store.Objects, &cy.owners.Requirements
	services := objects.Services.Candidates(nil, cy.traits.Namespace, cy.traits.Labels)
	slices.SortFunc(services, store.ByName)
	for _, service := range services {
		if service.Selector.Match(cy.traits.Labels) {
			*all = append(*all, service.Selector.Requirements...)
		}
	}
	if ref := metav1.GetControllerOfNoCopy(cy.pod); ref != nil {
		apps := ref.APIVersion == "apps/v1" && (ref.Kind == store.KindReplicaSet || ref.Kind == store.KindStatefulSet)
		if apps || ref.APIVersion == "v1" && ref.Kind == store.KindController {
			if owner := objects.Find(ref.Kind, cy.traits.Namespace, ref.Name); owner != nil {
				if ref.Kind == store.KindController { // its labels replace the Services' rather than join them
					*all = slices.DeleteFunc(*all, func(r affinity.Requirement) bool {
						return slices.ContainsFunc(owner.Selector.Requirements, func(own affinity.Requirement) bool { return own.Key == r.Key })
					})
				}
				*all = append(*all, owner.Selector.Requirements...)
			}
		}
	}
	return cy.owners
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
	term := affinity.PodTerm{Selector: c.Counted(), Namespaces: []string{cy.traits.Namespace}, NamespaceSelector: affinity.Selector{None: true}}
	return index.Query{Terms: []affinity.PodTerm{term}, SkipTerminating: true}
}

func (p PodTopologySpread) rule(cy *cycle) (rule, error) {
	if !p.ListDefaults && len(cy.spread.Hard) == 0 { // the system defaults are soft
		return nil, nil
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
		l.AddPods(cy.census(cy.spreadQuery(&c)), 1, l.nodes)
		l.domains, l.slack = l.Topology.CountDomains(l.nodes), c.Ceiling(0, cy.traits.Labels)
		if l.domains > 0 && len(l.Occupied) == l.domains {
			l.fewest = math.MaxInt64
			for _, domain := range l.Occupied {
				l.fewest = min(l.fewest, l.Counts.At(domain))
			}
		}
	}
	return r, nil
}

type spreadRule struct {
	onPods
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
	// domainsAt says how many domains have each count, which keeps fewest right as pods move. It is built on first need.
	domainsAt map[int64]int
}

func (l *spreadLimit) floor() int64 { return l.Floor(l.fewest, l.domains) }

func (l *spreadLimit) allows(node int32) bool {
	domain := l.Topology.DomainOf(node)
	return domain != 0 && l.Counts.At(domain) <= l.floor()+l.slack
}

func (r *spreadRule) sift(nodes index.Bits, why *failures) {
	for i := range r.limits {
		l, keyed, skewed := &r.limits[i], r.cy.NoNodes(), r.cy.NoNodes()
		keyed.AddSet(l.Topology.Nodes())
		why.keep(nodes, keyed, missingTopologyMessage)
		l.AddAbove(skewed, l.floor()+l.slack)
		why.drop(nodes, skewed, skewMessage)
	}
}

func (r *spreadRule) passes(n nodeView) bool {
	for i := range r.limits {
		if !r.limits[i].allows(n.id) {
			return false
		}
	}
	return true
}

func (r *spreadRule) reasons(n nodeView) (reasons []Reason) {
	name := PodTopologySpread{}.Name()
	for i := range r.limits {
		l := &r.limits[i]
		if l.allows(n.id) {
			continue
		}
		if value, keyed := n.Object().Labels[l.TopologyKey]; keyed {
			reasons = append(reasons, Reason{name, skewMessage, false, Skew{l.Constraint, value, l.At(n.id), l.floor(), l.domains}})
		} else {
			reasons = append(reasons, Reason{name, missingTopologyMessage, true, MissingTopology{l.TopologyKey}})
		}
	}
	return reasons
}

// track follows upstream in making neither of the exceptions of the first count: it
// moves the count for a terminating pod too, and for every pod under an empty selector.
func (r *spreadRule) track(p *store.Pod, n nodeView, sign int64) {
	traits := p.Traits()
	if traits.Namespace != r.cy.traits.Namespace {
		return
	}
	for i := range r.limits {
		if l := &r.limits[i]; l.nodes.Has(n.id) && l.Selector.Match(traits.Labels) {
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
