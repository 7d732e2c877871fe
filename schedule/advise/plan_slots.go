package advise

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/pools"
)

// A planner searches among mixes. Its Advisor has the input without the pools, so that none grows in a trial.
type planner struct {
	*Advisor
	PlanOptions
	fleet *pools.Fleet
	slots []*slot
	// census counts the input's nodes, held says why one can never be given up, and needed why the best mix cannot do without it.
	census       *pools.Census
	held, needed map[string]string

	// The relaxation: see plan_bound.go.
	demands   []*demand
	resources []corev1.ResourceName
	cuts      []cut
	bound     pools.Price

	// checks are those that a mix must pass at present, and seeds their draws, the last to fail first.
	checks []Check
	seeds  []int
	// packs remembers the first test of each mix, and fails those that did not pass the second.
	packs, fails map[string]bool

	best    mix
	caveats []string

	work, budget int
	outOfEffort  bool
	err          error
}

// A slot is the nodes of one pool in one zone, or else some that can only stay or go.
type slot struct {
	pool *pools.Pool
	// model is nil unless nodes can be added.
	model *pools.Model
	// nodes are those of the input, the first to be given up last.
	nodes       []schedule.Node
	least, most int
	price       pools.Price
	// size is the most that any of its nodes offers of each resource, and room what its DaemonSets leave of that.
	size, room []int64
	// markup is its price, in thousandths of what the relaxation finds a node worth.
	markup float64
}

// A mix is how many nodes each slot has: the first of its own, and then new ones.
type mix []int

func (m mix) key() string { return fmt.Sprint([]int(m)) }

// workPerEffort is the search's budget. A unit of work is about what it takes to place a pod.
const workPerEffort = 500_000

func (a *Advisor) newPlanner(options PlanOptions) (*planner, error) {
	fleet, cluster := pools.Of(a.cluster), a.cluster.Fork()
	priced := false
	for _, pool := range fleet.Pools {
		if priced = priced || pool.Price != nil; pool.Grows && pool.Price == nil {
			return nil, fmt.Errorf("pool %s has a maximum and no price, which a plan needs: add price= to its --nodes", pool.Name)
		}
	}
	if !priced {
		return nil, errors.New("no pool has a price: give --nodes with max= and price=, or --instance-types for the nodes of a dump and Karpenter's NodePools")
	}
	if set := pools.Declared(cluster); set != nil {
		cluster.Remove(set)
	}
	objects := slices.DeleteFunc(slices.Clone(a.objects), func(obj runtime.Object) bool {
		_, declares := obj.(*pools.Set)
		return declares
	})
	p := &planner{PlanOptions: options, fleet: fleet, census: pools.CensusOf(a.nodes()), seeds: CheckOptions{Draws: options.Draws}.seeds()}
	p.Advisor, p.budget = a.trial(cluster, objects), int(cmp.Or(options.Effort, 1)*workPerEffort)
	if err := p.findHolds(); err != nil {
		return nil, err
	}
	p.makeSlots()
	return p, p.relax()
}

// trial returns an Advisor that only judges, under a's context.
func (a *Advisor) trial(cluster *schedule.Cluster, objects []runtime.Object) *Advisor {
	b := New(a.scheduler, cluster, objects...)
	b.loaded, b.call, b.unadvised = a.loaded, a.call, true
	return b
}

func (p *planner) makeSlots() {
	type place struct {
		pool *pools.Pool
		zone string
		open bool
	}
	byPlace := map[place]*slot{}
	at := func(where place) *slot {
		if byPlace[where] == nil {
			byPlace[where] = &slot{pool: where.pool, price: ptr.Deref(where.pool.Price, 0)}
			p.slots = append(p.slots, byPlace[where])
		}
		return byPlace[where]
	}
	for _, m := range p.fleet.Models {
		if m.Price != nil {
			at(place{m.Pool, m.Zone, true}).model = m
		}
	}
	for _, node := range p.keepingOrder() {
		obj := node.Object()
		s := at(place{p.fleet.PoolOf(obj), pools.ZoneOf(obj), !obj.Spec.Unschedulable})
		if s.nodes = append(s.nodes, node); !p.mayGo(node) {
			s.least++
		}
	}
	bare := p.censusOf(p.bare())
	for _, s := range p.slots {
		if s.most = len(s.nodes); s.model != nil {
			room, _ := bare.Room(s.model)
			s.most = max(s.most, s.least+room)
		}
	}
}

func (p *planner) each(count func(*slot) int) (m mix) {
	for _, s := range p.slots {
		m = append(m, count(s))
	}
	return m
}

// bare has only the nodes that must stay.
func (p *planner) bare() mix { return p.each(func(s *slot) int { return s.least }) }

func (p *planner) asIs() mix { return p.each(func(s *slot) int { return len(s.nodes) }) }

func (p *planner) cost(m mix) (sum pools.Price) {
	for i, s := range p.slots {
		sum += pools.Price(m[i]) * s.price
	}
	return sum
}

// censusOf counts the nodes of a mix, without naming the new ones.
func (p *planner) censusOf(m mix) *pools.Census {
	census := p.census.Clone()
	for i, s := range p.slots {
		if m[i] > len(s.nodes) {
			census.Count(s.pool.Group, s.model.Node, m[i]-len(s.nodes))
		}
		for _, node := range s.nodes[min(m[i], len(s.nodes)):] {
			census.Count(s.pool.Group, node.Object(), -1)
		}
	}
	return census
}

// allowed reports whether the mix ends within the limits of each group that it adds to.
func (p *planner) allowed(m mix) bool {
	var census *pools.Census
	for i, s := range p.slots {
		if m[i] < s.least || m[i] > s.most {
			return false
		}
		if m[i] > len(s.nodes) {
			if census == nil {
				census = p.censusOf(m)
			}
			census.Count(s.pool.Group, s.model.Node, -1)
			room, _ := census.Room(s.model)
			if census.Count(s.pool.Group, s.model.Node, 1); room == 0 {
				return false
			}
		}
	}
	return true
}

// A change is what it takes to get from the input to a mix.
type change struct {
	added []pools.Addition
	// dropped have no pod to move, and drained are in the order of their drains.
	dropped, drained []string
	census           *pools.Census
}

func (p *planner) changeOf(m mix) (ch change) {
	ch.census = p.census.Clone()
	// A pool's new nodes are dealt out over its zones, as those of --nodes are.
	for n, more := 0, true; more; n++ {
		more = false
		for i, s := range p.slots {
			if len(s.nodes)+n < m[i] {
				ch.added, more = append(ch.added, ch.census.Take(ch.census.Next(s.model))), true
			}
		}
	}
	for i, s := range p.slots {
		for _, node := range slices.Backward(s.nodes[min(m[i], len(s.nodes)):]) {
			if ch.census.Count(s.pool.Group, node.Object(), -1); len(node.Movable()) == 0 {
				ch.dropped = append(ch.dropped, node.Name())
			} else {
				ch.drained = append(ch.drained, node.Name())
			}
		}
	}
	return ch
}
