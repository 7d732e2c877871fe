package advise

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/nodes"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/schedule/sim"
)

// A mix is put to two tests. The first places the pods once, and is quick. The second is what the plan
// promises: the input with the mix's nodes is admitted, simulated in every draw, drained and checked.

// What trials cost besides the pods and nodes that they handle, and how much dearer those are in the simulator.
const (
	workPerTrial = 150
	workPerCase  = 40
	simulated    = 4
)

// placing is the work of deciding on some pods among some nodes.
func placing(pods, nodes int) int { return pods + pods*nodes/2000 }

// A failure is why a mix will not do.
type failure struct {
	reason string
	// pods find no node in cluster, where the zone lostZone is down.
	pods     []*corev1.Pod
	cluster  *schedule.Cluster
	lostZone string
	// node, if set, could not be drained.
	node string
	// grower is set once it has been tried for the pods.
	grower *pools.Grower
}

func (p *planner) spend(work int) {
	if p.work += work; p.Progress != nil {
		cost := -1.0
		if p.best != nil {
			cost = p.cost(p.best).Float()
		}
		p.Progress(min(1, float64(p.work)/float64(max(p.budget, 1))), cost)
	}
}

// pack returns the cluster in which the scheduler has placed what it can on a mix, and the pods that are left.
func (p *planner) pack(m mix) (*schedule.Cluster, []*corev1.Pod, error) {
	ch, cluster := p.changeOf(m), p.cluster.Fork()
	gone := slices.Concat(ch.dropped, ch.drained)
	for _, a := range ch.added { // first, while their models still show which DaemonSets want them
		if err := a.Join(cluster); err != nil {
			return nil, nil, err
		}
	}
	for _, pod := range cluster.Queue() {
		if isDaemon(pod) && slices.Contains(gone, workload.DaemonNode(pod)) {
			cluster.Remove(pod)
		}
	}
	takeAway(cluster, gone...)
	p.spend(workPerTrial + len(ch.added) + len(gone) + placing(len(cluster.Queue()), cluster.NodeSet().Len()))
	decisions, err := p.scheduler.ScheduleAllContext(p.call, cluster)
	evicted := false
	for _, d := range decisions {
		for _, victim := range d.Victims {
			if cluster.Pod(victim.Namespace, victim.Name) == nil && kube.Active(victim) {
				evicted, err = true, errors.Join(err, cluster.Add(kube.Unbound(victim)))
			}
		}
	}
	if evicted && err == nil {
		_, err = p.scheduler.ScheduleAllContext(p.call, cluster)
	}
	return cluster, slices.DeleteFunc(cluster.Queue(), func(pod *corev1.Pod) bool { return !mustRun(pod) }), err
}

func mustRun(pod *corev1.Pod) bool { return kube.Active(pod) && len(pod.Spec.SchedulingGates) == 0 }

// packed is the first test. An error fails it, and ends the search.
func (p *planner) packed(m mix) *failure {
	if p.isCramped(m) {
		return &failure{reason: "there is less headroom than was asked for"}
	}
	if p.packs[m.key()] {
		return nil
	}
	cluster, left, err := p.pack(m)
	if p.err = cmp.Or(p.err, err); err != nil || len(left) > 0 {
		p.fails[m.key()] = true
		return &failure{reason: podsThat(len(left), "stays Pending%s", "stay Pending%s", ""), pods: left, cluster: cluster}
	}
	p.packs[m.key()] = true
	return nil
}

// proved is both tests. A mix that passes becomes the best, unless that is cheaper.
func (p *planner) proved(m mix) *failure {
	if f := p.packed(m); f != nil {
		return f
	}
	ch := p.changeOf(m)
	together := p.trial(p.cluster, p.objectsAfter(ch, ch.added))
	before := sync.OnceValue(func() *Advisor { return p.trial(p.cluster, p.objectsAfter(ch, nil)) })
	caveats := sets.New[string]()
	for i, seed := range p.seeds {
		trial, late := together, p.stragglers(ch, seed)
		if late != nil {
			trial = before()
		}
		c, err := trial.newChecker(CheckOptions{}, seed)
		var f *failure
		if p.spend(workPerTrial + simulated*(len(p.pods())+len(ch.added)+len(p.nodes()))); err == nil {
			f, err = p.playDraw(c, late, ch.drained, caveats)
		}
		if p.err = cmp.Or(p.err, err); err != nil || f != nil {
			p.seeds, p.fails[m.key()] = slices.Concat(p.seeds[i:i+1], p.seeds[:i], p.seeds[i+1:]), true
			return cmp.Or(f, &failure{})
		}
	}
	if p.best == nil || p.cost(m) < p.cost(p.best) {
		p.best, p.caveats = m, sets.List(caveats)
	}
	return nil
}

// stragglers returns a change's new nodes in the order in which they join in a draw, or nil if they are there from the start.
// Pods that already wait in a real cluster take the first node to come.
func (p *planner) stragglers(ch change, seed int) []pools.Addition {
	if seed%4 == 0 || len(ch.added) < 2 || !slices.ContainsFunc(p.queue(), func(pod *corev1.Pod) bool { return kube.Exported(pod) }) {
		return nil
	}
	order, lot := slices.Clone(ch.added), kube.Lot(seed)
	switch seed {
	case 1:
	case 2:
		slices.Reverse(order)
	default:
		slices.SortFunc(order, func(a, b pools.Addition) int { return cmp.Compare(lot.For(a.Name), lot.For(b.Name)) })
	}
	return order
}

// mostWaves bounds in how many batches they join, since each has every waiting pod tried again.
const mostWaves = 8

// joinInTurn adds nodes cordoned, so that they get their DaemonSets' pods, and opens one after another.
func (p *planner) joinInTurn(s *sim.Simulator, late []pools.Addition) error {
	for wave := range slices.Chunk(late, len(late)/mostWaves+1) {
		p.spend(workPerCase + len(s.Pending()))
		for _, cordoned := range []bool{true, false} {
			var objects []runtime.Object
			for _, a := range wave {
				more := a.Objects()
				more[0].(*corev1.Node).Spec.Unschedulable, objects = cordoned, append(objects, more...)
			}
			if err := s.Apply(objects...); err != nil {
				return err
			}
		}
	}
	return nil
}

// objectsAfter returns the input with new nodes, without those that a change drops, and with those that it drains cordoned.
func (p *planner) objectsAfter(ch change, added []pools.Addition) []runtime.Object {
	dropped, drained := sets.New(ch.dropped...), sets.New(ch.drained...)
	objects := make([]runtime.Object, 0, len(p.objects)+len(added))
	for _, obj := range p.objects {
		switch o := obj.(type) {
		case *corev1.Pod:
			if dropped.Has(o.Spec.NodeName) || isDaemon(o) && dropped.Has(workload.DaemonNode(o)) {
				continue
			}
		case *corev1.Node:
			if dropped.Has(o.Name) {
				continue
			} else if drained.Has(o.Name) {
				cordoned := new(*o)
				cordoned.Spec.Unschedulable = true
				nodes.DeriveTaints(o, cordoned, nil)
				obj = cordoned
			}
		}
		objects = append(objects, obj)
	}
	for _, a := range added {
		objects = append(objects, a.Objects()...)
	}
	return objects
}

// carryOut adds the nodes that come late and drains the old ones. It returns the checker for the state that this leaves.
func (p *planner) carryOut(c *checker, late []pools.Addition, drained []string, caveats sets.Set[string]) (*checker, *failure, error) {
	s, o, last := c.settled.Fork(), &outcome{lead: "As the nodes change, "}, ""
	w := c.observe(s)
	defer w.stop()
	if err := p.joinInTurn(s, late); err != nil {
		return nil, nil, err
	}
	for _, last = range drained {
		p.spend(workPerCase + simulated*len(s.PodsOn(last)))
		if denials, err := w.retire(o, last); err != nil {
			return nil, nil, err
		} else if denials != nil {
			reason := "node " + last + " cannot be drained: " + wordRefusal(denials[0].err)
			return nil, &failure{reason: reason, node: last, cluster: s.Cluster(), pods: s.Pending()}, nil
		}
	}
	if _, err := w.calm(); err != nil {
		return nil, nil, err
	}
	if err := w.judge(o, SeverityError, noExcuse); err != nil {
		return nil, nil, err
	}
	f := failureOf(Drain, s, o)
	noteUnjudged(caveats, o)
	if bare := w.gone[kube.Key{}]; bare != nil {
		f = &failure{reason: "the bare pod " + podName(bare[0]) + " would be evicted", cluster: s.Cluster(), pods: []*corev1.Pod{kube.Unbound(bare[0])}}
	}
	if f != nil {
		f.node = last
	}
	return c.at(s), f, nil
}

// playDraw carries out a change and then runs the checks. It adds to caveats what could not be judged.
func (p *planner) playDraw(c *checker, late []pools.Addition, drained []string, caveats sets.Set[string]) (f *failure, err error) {
	if len(late)+len(drained) > 0 {
		if c, f, err = p.carryOut(c, late, drained, caveats); f != nil || err != nil {
			return f, err
		}
	}
	for _, check := range p.checks {
		tests := c.suite(check)
		outcomes, err := c.play(p.call, &tally{Result: Result{Check: check}}, tests)
		if err != nil {
			return nil, err
		}
		if noteUnjudged(caveats, outcomes...); check == Fits {
			if f := failureOf(Fits, c.settled, outcomes...); f != nil {
				return f, nil
			}
			continue
		}
		p.spend(workPerCase * len(outcomes))
		// Outcomes are kept without their clusters, so the one that fails is played again.
		if i := slices.IndexFunc(outcomes, func(o *outcome) bool { return failureOf(check, c.settled, o) != nil }); i >= 0 {
			s := c.settled.Fork()
			o, err := tests.try(s, tests.cases[i])
			if err != nil {
				return nil, err
			}
			return failureOf(check, s, o), nil
		}
	}
	if c.seed == 0 {
		caveats.Insert(c.doubts(p.checks, drained)...)
	}
	return nil, nil
}

func noteUnjudged(caveats sets.Set[string], outcomes ...*outcome) {
	for _, o := range outcomes {
		for _, f := range o.faults {
			if f.severity == SeverityUnjudged {
				caveats.Insert(o.summary(f))
			}
		}
	}
}

// failureOf gathers the errors of cases that ended in s. For everything to run, no bare pod may be evicted either.
func failureOf(check Check, s *sim.Simulator, outcomes ...*outcome) (f *failure) {
	for _, o := range outcomes {
		for _, fault := range o.faults {
			if fault.severity != SeverityError && (check != Fits || fault.cause != causeLost) {
				continue
			}
			if f == nil {
				f = &failure{reason: o.summary(fault), cluster: s.Cluster(), lostZone: o.lostZone}
			}
			for _, stuck := range fault.pods() {
				if pod := stuck.Pod; fault.cause == causePending || fault.cause == causeLost {
					f.pods = append(f.pods, kube.Unbound(pod))
				}
			}
			if fault.cause != causePending && fault.pending != nil {
				f.pods = append(f.pods, fault.pending)
			}
		}
	}
	return f
}

// at returns a checker whose cases start from s, a later state of c's.
func (c *checker) at(s *sim.Simulator) *checker {
	later := *c
	later.startFrom(s)
	return &later
}

// doubts words what the checks' verdicts rest on that was guessed, or could not be read.
func (c *checker) doubts(checks []Check, drained []string) (all []string) {
	if drained != nil {
		checks = append(slices.Clip(checks), Drain)
	}
	for _, check := range checks {
		tests := c.suite(check)
		if check == Drain && drained != nil {
			tests.moves = isReplaced
		}
		for _, f := range c.unjudged(check, tests) {
			all = append(all, strings.TrimPrefix(f.Workload+": "+f.Summary, ": "))
		}
	}
	if n := len(slices.DeleteFunc(c.settled.Pending(), func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) == 0 })); n > 0 {
		all = append(all, podsThat(n, "is %s", "are %s", "held back by a scheduling gate, and not planned for"))
	}
	return all
}
