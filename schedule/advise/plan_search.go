package advise

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const (
	// mostRepairs bounds the rounds in which nodes are added to a mix that fails.
	mostRepairs = 16
	// mostReplacements is how many slots are tried in place of another.
	mostReplacements = 12
)

// solve looks for the best mix until so much work is done, or for as long as it takes to find a first. from, unless nil, is the best for fewer wishes.
// If it finds none it returns why.
func (p *planner) solve(from mix, until int) (stuck *failure) {
	fractions := p.solveRelaxation()
	if from == nil {
		if stuck = p.misfits(); stuck != nil {
			return stuck
		}
		p.forget()
		// The first test alone finds roughly where to look.
		rounded := p.bare()
		for i, n := range fractions {
			rounded[i] += int(n)
		}
		for _, start := range []mix{rounded, p.asIs(), p.bare()} {
			if from != nil && p.work > until/5 || p.work > until || !p.allowed(start) {
				continue
			}
			if m, f := p.repair(start, p.packed); f != nil {
				stuck = cmp.Or(stuck, f)
			} else if from == nil || p.cost(m) < p.cost(from) {
				from = m
			}
		}
		if from != nil {
			from = p.descend(from, p.packed, until*2/5)
		}
	}
	if from != nil {
		_, stuck = p.repair(from, p.proved)
	}
	// The nodes as they are need no drain, so they may do where nothing near the cheapest does.
	if asIs := p.asIs(); p.best == nil || p.cost(asIs) <= p.cost(p.best) && p.plausible(asIs) {
		if p.repair(asIs, p.proved); p.best != nil && p.cost(asIs) == p.cost(p.best) && !p.fails[asIs.key()] && p.packs[asIs.key()] {
			p.best = asIs
		}
	}
	if p.best != nil {
		p.descend(p.best, p.proved, until)
	}
	if p.best != nil || stuck != nil && (len(stuck.pods) > 0 || stuck.node != "") { // else no choice of nodes mends it
		p.tryCheapest(until)
	}
	if p.best != nil {
		p.shed(until + p.budget/10)
	}
	return stuck
}

// shed tries to do without each of the input's nodes in particular, where the search has only taken the last of a slot. It notes why it cannot.
func (p *planner) shed(until int) {
	p.needed = map[string]string{}
	for i, s := range p.slots {
		for at := min(p.best[i], len(s.nodes)) - 1; at >= s.least && s.price > 0 && !p.mustStop(until); at-- {
			fewer, last, name := slices.Clone(p.best), min(p.best[i], len(s.nodes))-1, s.nodes[at].Name()
			if fewer[i]--; !p.plausible(fewer) && !p.isCramped(fewer) {
				continue
			}
			s.nodes[at], s.nodes[last] = s.nodes[last], s.nodes[at]
			p.forget()
			if f := p.proved(fewer); f != nil {
				s.nodes[at], s.nodes[last], p.needed[name] = s.nodes[last], s.nodes[at], "without it: "+f.reason
			} else {
				p.best = fewer
			}
			p.forget()
		}
	}
}

func (p *planner) forget() { p.packs, p.fails = map[string]bool{}, map[string]bool{} }

// misfits returns the pods that are too large for any node that their rules allow, if there are some.
func (p *planner) misfits() *failure {
	f := &failure{cluster: p.cluster}
	for _, d := range p.demands {
		if !slices.Contains(d.fits, true) {
			f.pods = append(f.pods, d.Pods...)
		}
	}
	if f.pods == nil {
		return nil
	}
	f.grower = p.growerFor(p.asIs(), f)
	return f
}

func (p *planner) mustStop(until int) bool {
	p.err = cmp.Or(p.err, p.call.Err())
	p.outOfEffort = p.outOfEffort || p.work >= until && until >= p.budget
	return p.err != nil || p.work >= until
}

// repair adds nodes to a mix until it passes. If it cannot, it returns the last failure.
func (p *planner) repair(m mix, test func(mix) *failure) (mix, *failure) {
	failed := m
	for round := 0; ; round++ {
		m = p.suffice(m)
		f := test(m)
		if f == nil {
			return p.narrow(failed, m, test), nil
		} else if p.err != nil {
			return nil, f
		}
		more := p.remedy(m, f)
		if slices.Equal(more, m) || round == mostRepairs {
			return nil, f
		}
		// A scheduler that spreads gives the new room to other pods first, so each round that fails is bolder.
		failed, m = m, more
		hundredth := max(1, int(p.cost(failed)/100/max(1, p.cost(more)-p.cost(failed))))
		for times := max(1<<round, hundredth<<(round/2)); times > 1; times = times * 3 / 4 {
			if bolder := p.along(failed, more, times, 1); p.allowed(bolder) {
				m = bolder
				break
			}
		}
	}
}

// along returns the mix that lies so many parts of the way from one to another, as far as each slot goes.
func (p *planner) along(from, to mix, parts, of int) mix {
	m := slices.Clone(from)
	for i, s := range p.slots {
		m[i] = min(s.most, m[i]+(to[i]-from[i])*parts/of)
	}
	return m
}

// narrow halves the way from a mix that fails to one that passes, until a fiftieth of the cost or a few nodes are left to gain.
func (p *planner) narrow(fails, passes mix, test func(mix) *failure) mix {
	for p.cost(passes)-p.cost(fails) > p.cost(passes)/50 && p.err == nil {
		middle := p.along(passes, fails, 1, 2)
		if slices.Equal(middle, passes) {
			break
		} else if p.isWorthTrying(middle) && test(middle) == nil {
			passes = middle
		} else {
			fails = middle
		}
	}
	return passes
}

// suffice adds to a mix, if it can, what the headroom asks for.
func (p *planner) suffice(m mix) mix {
	m = slices.Clone(m)
	for _, c := range p.cuts {
		for c.ofHeadroom && c.short(m) > 0 {
			best := -1
			for i, s := range p.slots {
				if m[i]++; c.gives[i] > 0 && (best < 0 || c.gives[i]*float64(p.slots[best].price) > c.gives[best]*float64(s.price)) && p.allowed(m) {
					best = i
				}
				m[i]--
			}
			if best < 0 {
				return m
			}
			m[best]++
		}
	}
	return m
}

func (p *planner) growerFor(m mix, f *failure) *pools.Grower {
	g := &pools.Grower{Scheduler: p.scheduler, Cluster: f.cluster.Fork(), Census: p.changeOf(m).census, Context: p.call}
	for _, s := range p.slots {
		if s.model != nil && (f.lostZone == "" || s.model.Zone != f.lostZone) {
			g.Models = append(g.Models, s.model)
		}
	}
	return g
}

// remedy returns the mix with the nodes that an autoscaler would add for a failure's pods.
func (p *planner) remedy(m mix, f *failure) mix {
	more := slices.Clone(m)
	if f.cluster != nil {
		f.grower = p.growerFor(m, f)
		added, err := f.grower.Grow(f.pods)
		p.err = cmp.Or(p.err, err)
		p.spend(len(f.pods) + len(added))
		for _, a := range added {
			more[slices.IndexFunc(p.slots, func(s *slot) bool { return s.model == a.Model })]++
		}
		f.pods = slices.DeleteFunc(f.pods, func(pod *corev1.Pod) bool {
			now := f.grower.Cluster.Pod(pod.Namespace, pod.Name)
			return len(added) > 0 && now != nil && now.Spec.NodeName != ""
		})
	}
	if !slices.Equal(more, m) {
		return more
	}
	// Otherwise a node that was to go stays, or a DaemonSet's pod gets its room because there is one more like its node.
	for i, s := range p.slots {
		crowds := func(pod *corev1.Pod) bool {
			node, exists := f.cluster.Node(workload.DaemonNode(pod))
			return isDaemon(pod) && exists && s.model != nil && p.fleet.PoolOf(node.Object()) == s.pool && s.model.Zone == pools.ZoneOf(node.Object())
		}
		if at := slices.IndexFunc(s.nodes, func(n schedule.Node) bool { return n.Name() == f.node }); at >= m[i] {
			more[i] = at + 1
		} else if len(f.pods) > 0 && m[i] < len(s.nodes) || slices.ContainsFunc(f.pods, crowds) {
			if more[i]++; !p.allowed(more) {
				more[i]--
			}
		}
	}
	return more
}

// A move takes step nodes from one slot and, unless to is -1, gives another as many as cost less.
type move struct{ from, to, step int }

// descend makes a mix that passes cheaper by one move after another, the boldest first. A move that fails is tried at half its size.
func (p *planner) descend(m mix, test func(mix) *failure, until int) mix {
	for improved := true; improved; {
		improved = false
		for moves := p.movesFrom(m); len(moves) > 0; {
			if p.mustStop(until) {
				return m
			}
			at := 0
			for i := range moves {
				if p.promise(moves[i]) > p.promise(moves[at]) {
					at = i
				}
			}
			v, next := &moves[at], slices.Clone(m)
			v.step = min(v.step, m[v.from]-p.slots[v.from].least)
			if next[v.from] -= v.step; v.to >= 0 && v.step > 0 {
				to := p.slots[v.to]
				next[v.to] = min(to.most, next[v.to]+int((pools.Price(v.step)*p.slots[v.from].price-1)/max(to.price, 1)))
			}
			if v.step > 0 && (v.to < 0 || next[v.to] > m[v.to]) && p.isWorthTrying(next) && test(next) == nil {
				m, improved = next, true
			} else if v.step /= 2; v.step == 0 {
				moves = slices.Delete(moves, at, at+1)
			}
		}
	}
	return m
}

// promise is roughly what a move could save.
func (p *planner) promise(v move) pools.Price {
	if v.to >= 0 {
		return pools.Price(v.step) * p.slots[v.from].price / 32
	}
	return pools.Price(v.step) * p.slots[v.from].price
}

func (p *planner) movesFrom(m mix) (moves []move) {
	targets := p.targets(m)
	for from, s := range p.slots {
		spare := m[from] - s.least
		if spare == 0 || s.price == 0 {
			continue
		}
		step := max(min(spare, 4), spare/4)
		moves = append(moves, move{from, -1, step})
		for _, to := range targets {
			if p.slots[to].pool != s.pool {
				moves = append(moves, move{from, to, step})
			}
		}
	}
	return moves
}

// targets returns the slots that are most worth adding to: those in use, and those whose price the relaxation finds the fairest.
func (p *planner) targets(m mix) (targets []int) {
	for i, s := range p.slots {
		if s.most > s.least {
			targets = append(targets, i)
		}
	}
	unused := func(i int) int { return 1 - min(1, m[i]-p.slots[i].least) }
	slices.SortStableFunc(targets, func(i, j int) int {
		return cmp.Or(cmp.Compare(p.slots[i].markup, p.slots[j].markup), cmp.Compare(unused(i), unused(j)))
	})
	return targets[:min(len(targets), mostReplacements)]
}

func (p *planner) isWorthTrying(m mix) bool {
	return p.plausible(m) && !p.fails[m.key()] && p.allowed(m)
}
