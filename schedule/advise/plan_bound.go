package advise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/pools"
)

// The relaxation is a list of cuts: sums that every packing of the pods satisfies. They rule
// out most mixes without a trial, and the cheapest fractions of nodes that meet them all are the lower bound.

// A cut holds if the nodes of a mix give at least what is needed.
type cut struct {
	gives      []float64 // by slot
	needed     float64
	ofHeadroom bool
}

// tolerance keeps rounding from ever making a cut too strict.
const tolerance = 1e-9

func (c cut) short(m mix) float64 {
	short := float64(c.needed * (1 - tolerance))
	for i, n := range m {
		short -= float64(float64(n) * c.gives[i])
	}
	return short
}

func (p *planner) plausible(m mix) bool {
	return !slices.ContainsFunc(p.cuts, func(c cut) bool { return c.short(m) > 0 })
}

func (p *planner) isCramped(m mix) bool {
	return slices.ContainsFunc(p.cuts, func(c cut) bool { return c.ofHeadroom && c.short(m) > 0 })
}

// A demand knows the slots in which its pods could be.
type demand struct {
	*pools.Demand
	fits []bool
}

const (
	// mostConfinements bounds the sets of slots that get cuts of their own.
	mostConfinements = 48
	// mostParts: a pod that takes more than a node's (k+1)th part counts as a kth, for each k up to this.
	mostParts = 4
)

// relax works out each slot's room, each demand's slots, and the cuts.
func (p *planner) relax() error {
	all, resources := pools.DemandsOf(p.cluster, slices.DeleteFunc(slices.Clone(p.pods()), func(pod *corev1.Pod) bool { return !mustRun(pod) || kube.OfNode(pod) }))
	p.resources, p.demands, p.cuts = resources, nil, nil
	slotOf, admits := map[string]int{}, map[*pools.Rules][]bool{}
	for _, d := range all {
		admits[d.Rules] = make([]bool, len(p.slots))
	}
	for i, s := range p.slots {
		members, err := p.measure(s)
		if err != nil {
			return err
		}
		for _, node := range s.nodes {
			slotOf[node.Name()] = i
		}
		for rules, by := range admits {
			by[i] = slices.ContainsFunc(members, rules.Admit) || !p.applies("NodeAffinity", "TaintToleration")
		}
	}
	sized := p.applies("NodeResourcesFit")
	for _, d := range all {
		fits := slices.Clone(admits[d.Rules])
		for i, s := range p.slots {
			fits[i] = fits[i] && s.most > 0 && (d.Times(s.room) > 0 || !sized)
		}
		for _, pod := range d.Pods {
			if i, bound := slotOf[pod.Spec.NodeName]; bound { // it may stay, whatever its rules say now
				fits[i] = true
			}
		}
		p.demands = append(p.demands, &demand{d, fits})
	}
	if sized {
		p.cutByRoom()
	}
	if p.applies("InterPodAffinity", "NodePorts") {
		p.cutByHosts()
	}
	floor := p.bare()
	p.cuts = slices.DeleteFunc(p.cuts, func(c cut) bool { return c.short(floor) <= 0 })
	return nil
}

// applies reports whether every profile has these rules of kube-scheduler's, in full.
func (p *planner) applies(names ...string) bool {
	return !slices.ContainsFunc(p.scheduler.Profiles(), func(profile schedule.Profile) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return !slices.ContainsFunc(profile.Predicates, func(rule schedule.Predicate) bool {
				fit, _ := rule.(schedule.NodeResourcesFit)
				return rule.Name() == name && len(fit.IgnoredResources)+len(fit.IgnoredResourceGroups) == 0
			})
		})
	})
}

// measure sets the most that any node of a slot has for pods other than its DaemonSets', and returns those nodes and a new one.
func (p *planner) measure(s *slot) (members []*corev1.Node, _ error) {
	s.room, s.size = make([]int64, len(p.resources)), make([]int64, len(p.resources))
	all := s.nodes
	if s.model != nil {
		cluster, next := p.cluster.Fork(), p.census.Next(s.model)
		if err := next.Join(cluster); err != nil {
			return nil, err
		}
		node, _ := cluster.Node(next.Name)
		if all = append(slices.Clip(all), node); slices.Min(pools.Free(node, p.resources)) < 0 {
			s.most = len(s.nodes) // it could not even run its DaemonSets
		}
	}
	for _, node := range all {
		room := pools.Free(node, p.resources)
		for r := range room {
			room[r] = max(room[r], 0)
		}
		for _, pod := range node.Pods() {
			if kube.OfNode(pod) && kube.Active(pod) {
				continue
			}
			for r, need := range pools.NeedsOf(p.cluster, pod, p.resources) {
				room[r] += need
			}
		}
		for r, name := range p.resources {
			s.room[r], s.size[r] = max(s.room[r], room[r]), max(s.size[r], node.Allocatable(name))
		}
		members = append(members, node.Object())
	}
	return members, nil
}

// confinements returns the sets of slots that some pods cannot leave, and that of all which any can use.
func (p *planner) confinements() [][]bool {
	usable, seen := make([]bool, len(p.slots)), map[string]bool{}
	var all [][]bool
	byPods := slices.Clone(p.demands)
	slices.SortStableFunc(byPods, func(a, b *demand) int { return cmp.Compare(len(b.Pods), len(a.Pods)) })
	for _, d := range byPods {
		for i, fits := range d.fits {
			usable[i] = usable[i] || fits
		}
		if key := fmt.Sprint(d.fits); !seen[key] && len(all) < mostConfinements {
			seen[key], all = true, append(all, d.fits)
		}
	}
	if !seen[fmt.Sprint(usable)] {
		all = append(all, usable)
	}
	return all
}

// cutOf sets what the slots of a set give against what the pods that are confined to it need.
func (p *planner) cutOf(set []bool, gives func(*slot) float64, needs func(d int) float64) cut {
	c := cut{gives: make([]float64, len(p.slots))}
	for i, s := range p.slots {
		if set[i] {
			c.gives[i] = gives(s)
		}
	}
next:
	for k, d := range p.demands {
		for i, fits := range d.fits {
			if fits && !set[i] {
				continue next
			}
		}
		c.needed += float64(float64(len(d.Pods)) * needs(k))
	}
	return c
}

// cutByRoom adds up each resource: as it is, and rounded by the dual feasible functions of Fekete and Schepers, which see that large pods waste room.
func (p *planner) cutByRoom() {
	confined := p.confinements()
	for r := range p.resources {
		for parts := range int64(mostParts + 1) {
			takes := make([]float64, len(p.demands))
			for k, d := range p.demands {
				takes[k] = math.Inf(1)
				for i, s := range p.slots {
					need, room := d.Needs[r], s.room[r]
					switch {
					case !d.fits[i]:
					case parts == 0 || room == 0 || need > math.MaxInt64/(parts+1) || (parts+1)*need%room == 0:
						takes[k] = min(takes[k], float64(need))
					default:
						takes[k] = min(takes[k], float64((parts+1)*need/room)/float64(parts)*float64(room))
					}
				}
				if math.IsInf(takes[k], 1) { // no plan exists, as the search will say
					takes[k] = 0
				}
			}
			for _, set := range confined {
				p.cuts = append(p.cuts, p.cutOf(set, func(s *slot) float64 { return float64(s.room[r]) }, func(k int) float64 { return takes[k] }))
			}
		}
	}
}

// cutByHosts counts a node for each of the pods that keep apart.
func (p *planner) cutByHosts() {
	cuts, hosts := map[string]cut{}, map[[2]string]bool{}
	for _, d := range p.demands {
		if d.Apart == "" {
			continue
		}
		c, known := cuts[d.Apart]
		if !known {
			c.gives = make([]float64, len(p.slots))
		}
		for i, fits := range d.fits {
			if fits {
				c.gives[i] = 1
			}
		}
		for _, pod := range d.Pods {
			if host := [2]string{d.Apart, pod.Spec.NodeName}; pod.Spec.NodeName == "" || !hosts[host] { // those that share one may go on doing so
				hosts[host], c.needed = true, c.needed+1
			}
		}
		cuts[d.Apart] = c
	}
	strongest := map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(cuts)) {
		c := cuts[key]
		if i, known := strongest[fmt.Sprint(c.gives)]; known {
			p.cuts[i].needed = max(p.cuts[i].needed, c.needed)
		} else {
			strongest[fmt.Sprint(c.gives)], p.cuts = len(p.cuts), append(p.cuts, c)
		}
	}
}

// headroomCuts keep a share of the CPU and the memory free.
func (p *planner) headroomCuts() (cuts []cut) {
	for _, set := range p.confinements() {
		for r := range 2 {
			c := p.cutOf(set, func(s *slot) float64 {
				if len(s.nodes) > 0 && s.nodes[0].Object().Spec.Unschedulable {
					return 0
				}
				return max(0, float64(s.room[r])-float64(p.Headroom*float64(s.size[r])))
			}, func(k int) float64 { return float64(p.demands[k].Needs[r]) })
			c.ofHeadroom = true
			cuts = append(cuts, c)
		}
	}
	return cuts
}

// solveRelaxation sets the bound and the slots' markups, and returns how many nodes above its least each slot has at that bound.
//
// It solves the dual by the simplex method: a price for a unit of each cut, such that no node gives more than it costs unless all of its
// slot is bought. Any such prices give a true bound, so that is worked out from them afresh, and does not depend on the method's rounding.
func (p *planner) solveRelaxation() []float64 {
	floor, rows, cuts := p.bare(), len(p.slots), len(p.cuts)
	short, table := make([]float64, cuts), make([][]float64, rows+1)
	for i := range table {
		table[i] = make([]float64, cuts+2*rows+1)
	}
	goal := table[rows]
	for k, c := range p.cuts {
		if short[k] = c.short(floor); short[k] > 0 {
			goal[k] = -1
			for i := range rows {
				table[i][k] = c.gives[i] / short[k]
			}
		}
	}
	basis := make([]int, rows)
	for i, s := range p.slots {
		basis[i] = cuts + rows + i
		table[i][cuts+i], table[i][basis[i]], table[i][len(goal)-1], goal[cuts+i] = -1, 1, float64(s.price), float64(s.most-s.least)
	}
	simplex(table, basis)

	bound, worth := float64(p.cost(floor)), make([]float64, rows)
	for row, k := range basis {
		if price := table[row][len(goal)-1]; k < cuts && price > 0 && short[k] > 0 {
			bound += price
			for i := range worth {
				worth[i] += float64(price * (p.cuts[k].gives[i] / short[k]))
			}
		}
	}
	for i, s := range p.slots {
		bound += float64(min(0, float64(s.price)-worth[i]) * float64(s.most-s.least))
		s.markup = math.Round(1000 * float64(s.price) / max(worth[i], 1))
	}
	// Every cost is a multiple of what the prices have in common.
	step := new(big.Int)
	for _, s := range p.slots {
		step.GCD(nil, nil, step, big.NewInt(int64(s.price)))
	}
	unit := max(1, pools.Price(step.Int64()))
	p.bound = max(p.cost(floor), (pools.Price(bound)+unit-1)/unit*unit)
	return goal[cuts+rows : cuts+2*rows]
}

// simplex pivots a table, whose last row is the goal and whose last column the limits, until nothing is gained.
func simplex(table [][]float64, basis []int) {
	goal := table[len(basis)]
	last := len(goal) - 1
	for range 200 + 2*min(len(basis), 200) {
		column, row := slices.Index(goal, slices.Min(goal[:last])), -1
		for i := range basis {
			if table[i][column] > tolerance && (row < 0 || table[i][last]/table[i][column] < table[row][last]/table[row][column]) {
				row = i
			}
		}
		if goal[column] > -tolerance || row < 0 {
			return
		}
		pivot, by := table[row], table[row][column]
		for j := range pivot {
			pivot[j] /= by
		}
		for i, other := range table {
			if times := other[column]; i != row && times != 0 {
				for j := range other {
					other[j] -= float64(times * pivot[j])
				}
			}
		}
		basis[row] = column
	}
}
