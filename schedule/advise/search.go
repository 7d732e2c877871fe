package advise

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const (
	mostTargets       = 12 // existing nodes
	mostModels        = 3  // nodes to model a new one on
	triesPerTarget    = 40 // judgements of one node
	mostPreemptions   = 40 // whole scheduling cycles
	mostPlansCompared = 8
)

// A search takes one node at a time, and removes what keeps the pod off it, reason by reason.
// The remedies are only guesses: the scheduler judges each, and says what is still in the way.
type search struct {
	*patient
	found []plan
	best  int // the lowest cost among found

	tries, preemptions int
	// preempted holds the plans, by summary, with which preemption has been tried. That covers every node.
	preempted map[string]bool
}

// search finds plans for a pod with this explained decision.
func (p *patient) search(d *schedule.Decision) *search {
	s := &search{patient: p, preempted: map[string]bool{}}
	if d.Failed {
		s.keep(nil)
	}
	groups := groupByCause(d.Nodes, p.isSlip)
	if isDaemon(p.pod) { // it is of no use on any other node
		s.aimAt(workload.DaemonNode(p.pod), nil)
		return s
	}
	for _, g := range groups[:min(len(groups), mostTargets)] {
		s.aimAt(g.Nodes[0], nil)
	}
	// A new node starts empty, so only what no eviction cures counts against its model.
	lasting := func(g Group) (distance float64) {
		for _, r := range g.Reasons {
			if r.Unresolvable {
				distance += weigh(r)
			}
		}
		return distance
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(lasting(a), lasting(b)) })
	var models []string
	for _, g := range groups[:min(len(groups), mostModels)] {
		models = append(models, g.Nodes[0])
	}
	// A node that a check has taken away may be the only one of its sort.
	for _, model := range append(models, sets.List(p.lost)[:min(len(p.lost), 1)]...) {
		add := p.addNode(model)
		s.aimAt(add.name, plan{add})
	}
	return s
}

func (s *search) aimAt(node string, steps plan) {
	s.tries = 0
	s.extend(node, steps, 1)
}

// extend looks for plans that start with steps, and reports whether there is one. It follows the
// cheapest remedy that leads anywhere and, so many more times on the way, also the dearer ones.
func (s *search) extend(node string, steps plan, detours int) (solved bool) {
	if s.tries++; s.tries > triesPerTarget || len(s.found) > 0 && steps.cost() > s.best+costSpread {
		return false
	}
	w := s.apply(steps)
	if w == nil {
		return false
	}
	reasons, err := s.scheduler.Reasons(w.cluster, w.pod, node)
	if err != nil {
		return false
	}
	if len(reasons) == 0 {
		s.keep(steps)
		return true
	}
	// What no eviction cures goes first, so that preemption may do the rest.
	next := slices.IndexFunc(reasons, func(r schedule.Reason) bool { return r.Unresolvable })
	if next < 0 {
		next = 0
		s.preempt(w, node, steps)
	}
	if len(steps) == mostChanges {
		return false
	}
	remedies := s.remediesFor(w, node, reasons[next:])
	slices.SortStableFunc(remedies, func(a, b step) int { return cmp.Compare(a.cost, b.cost) })
	for _, remedy := range remedies {
		switch {
		case slices.ContainsFunc(steps, func(made step) bool { return made.Change == remedy.Change }): // it did not help
		case !solved:
			solved = s.extend(node, steps.with(remedy), detours)
		case detours > 0:
			s.extend(node, steps.with(remedy), detours-1)
		}
	}
	return solved
}

func (s *search) keep(steps plan) {
	if drop, needed := dropUnparsablePreferences(s.pod); needed {
		steps = steps.with(drop)
	}
	if len(steps) == 0 {
		return
	}
	if len(s.found) == 0 || steps.cost() < s.best {
		s.best = steps.cost()
	}
	s.found = append(s.found, steps)
}

// preempt looks for the lowest priority, the pod's own or an existing class's, at which evictions finish the plan.
func (s *search) preempt(w *world, nodeName string, steps plan) {
	node, _ := w.cluster.Node(nodeName)
	residents, id := node.Pods(), summarise(steps.changes()...)
	if len(residents) == 0 || s.preempted[id] {
		return
	}
	lowest, own := priority.Of(residents[len(residents)-1]), priority.Of(w.pod)
	var options []plan
	if len(steps) > 0 && own > lowest && priority.MayPreempt(w.pod) {
		evicting := slices.Clone(steps)
		evicting[0].cost += costEvict / 2
		options = append(options, evicting)
	}
	for _, class := range s.preemptingClasses() {
		if class.Value > lowest && (class.Value > own || class.Value == own && !priority.MayPreempt(w.pod)) {
			options = append(options, steps.with(usePriorityClass(class)))
		}
	}
	s.preempted[id] = len(options) > 0
	// A higher priority never has fewer pods to choose its victims from.
	i, _ := slices.BinarySearchFunc(options, 0, func(option plan, _ int) int {
		if s.preemptions++; s.preemptions <= mostPreemptions && s.works(option) {
			return 1
		}
		return -1
	})
	if i < len(options) {
		s.keep(options[i])
	}
}

// preemptingClasses returns the user's own classes whose pods may evict others, the lowest first.
func (a *Advisor) preemptingClasses() (classes []*schedulingv1.PriorityClass) {
	for _, class := range a.priorityClasses() {
		if class.Value <= priority.HighestUser && (class.PreemptionPolicy == nil || *class.PreemptionPolicy != corev1.PreemptNever) {
			classes = append(classes, class)
		}
	}
	slices.SortStableFunc(classes, func(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) })
	return classes
}

func (p *patient) works(steps plan) bool {
	_, d := p.decide(steps)
	return d != nil && d.Placed()
}

// choose returns the few cheapest plans that differ in approach, have no step to spare, and are sound when they are tried.
func (s *search) choose(try func(plan) trial) (chosen []trial) {
	byCost := func(a, b plan) int { return cmp.Compare(a.cost(), b.cost()) }
	slices.SortStableFunc(s.found, byCost)
	var proved []plan
	tried := map[string]bool{}
	for _, steps := range s.found {
		if approach := strings.Join(steps.approach(), " "); len(proved) < mostPlansCompared && !tried[approach] && s.works(steps) {
			tried[approach], proved = true, append(proved, s.pare(steps))
		}
	}
	slices.SortStableFunc(proved, byCost)

	trials := make([]trial, len(proved))
	isSound := func(i int) bool {
		if trials[i].verdict == untold {
			trials[i] = try(proved[i])
		}
		return trials[i].verdict == sound
	}
	misspelt := false
	for i, steps := range proved {
		misspelt = misspelt || steps.has(Correct) && isSound(i)
	}
	var taken []plan
	for i, steps := range proved {
		switch {
		case len(taken) == mostFixes, len(taken) > 0 && steps.cost() > taken[0].cost()+costSpread:
		case misspelt && !steps.has(Correct) && (steps.has(AddNode) || steps.cost() >= costLastResort):
		case misspelt && !steps.has(Correct) && len(steps) > 1 && len(taken) > 0 && taken[0].has(Correct): // a long way round a typo
		case !slices.ContainsFunc(taken, steps.includes) && isSound(i):
			taken, chosen = append(taken, steps), append(chosen, trials[i])
		}
	}
	slices.SortStableFunc(chosen, func(a, b trial) int { return byCost(a.steps, b.steps) })
	return chosen
}

// pare drops the steps that a plan works without, unless it would then evict pods.
func (s *search) pare(steps plan) plan {
	_, whole := s.decide(steps)
	for i := len(steps) - 1; i >= 0 && len(steps) > 1; i-- {
		fewer := slices.Delete(slices.Clone(steps), i, i+1)
		if _, d := s.decide(fewer); d != nil && d.Placed() && len(d.Victims) <= len(whole.Victims) {
			steps = fewer
		}
	}
	return steps
}
