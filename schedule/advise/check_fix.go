package advise

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

const (
	// mostOtherCases bounds the further cases that are played for a fix which moves pods.
	mostOtherCases = 3
	// mostReplayed bounds the pods that the trials of one check's fixes displace, all together.
	// Past a quarter of it, the search for a further error is not begun.
	mostReplayed = 20_000
	// waitersPerPod pods that go on waiting cost a trial about as much as one that it displaces.
	waitersPerPod = 100
)

// A cure seeks the fixes for one error of a check.
type cure struct {
	*checker
	check Check
	tests suite
	name  string
	owner kube.Key
	// lacking counts the workload's pods that do not run in the case, and known has the outcomes without a fix.
	lacking int
	known   map[string]*outcome
	// last is the outcome of the latest replay of the case with a fix.
	last *outcome
	// isOther is set if the checker is not that of the draw that failed.
	isOther bool
}

// canAdvise reports whether a check has work left to spend on one more error.
func (c *checker) canAdvise(t *tally) bool {
	return !c.unadvised && !c.SkipFixes && t.advised < mostAdvised && c.replayed[t.Check] <= mostReplayed/4
}

// advise gives the counterexample of an error a decision and fixes. It plays the case again, unless its outcome is still whole.
func (c *checker) advise(t *tally, tests suite, o *outcome, x *Counterexample, owner kube.Key, cause string) (err error) {
	check := t.Check
	if last := &c.replayedCase; o.cluster == nil {
		if last.check != check || last.name != x.Case { // a case's errors come together
			if last.outcome, err = tests.try(c.settled.Fork(), x.Case); err != nil {
				return err
			}
			last.check, last.name = check, x.Case
		}
		o = last.outcome
	}
	f := o.fault(SeverityError, cause, owner)
	u := &cure{checker: c, check: check, tests: tests, name: x.Case, owner: owner, known: map[string]*outcome{x.Case: o}}
	if f.missing || f.pending != nil {
		u.lacking = len(f.stuck)
	}
	affordable := u.displaced(c.settled) <= mostReplayed/4 || check == Fits || check == Rollout
	if affordable {
		x.Fixes = u.reconfigure(f)
	} else if t.tooLarge == "" {
		t.tooLarge = x.Case
	}
	if f.pending == nil {
		return nil
	}
	after := c.after(o)
	if x.Decision, err = after.explain(f.pending); err == nil && len(x.Fixes) == 0 && affordable {
		x.Fixes = u.place(after, f.pending, nil)
	}
	return err
}

// after returns the Advisor for the state that a case leaves.
func (c *checker) after(o *outcome) *Advisor {
	after := c.about(o.cluster)
	after.lost = sets.New(o.lost...)
	return after
}

// reconfigure returns the first change to a strategy or to budgets that ends the fault. If
// the mildest only leaves a pod without a node instead, it returns that with the ways to place the pod.
func (u *cure) reconfigure(f *fault) []Fix {
	pods := podsUnder(u.settled, u.owner)
	if len(pods) == 0 {
		return nil
	}
	p := u.newPatient(pods[0])
	var options []plan
	switch {
	case u.check == Rollout, u.check == Fits && u.updated[u.owner]:
		for _, strategy := range p.strategies(len(pods) - ready(slices.Clone(pods))) {
			options = append(options, plan{strategy})
		}
		if _, ok := p.holder.(*appsv1.Deployment); ok && f.cause == causeVolume {
			options = append(options, plan{stopAllFirst()})
		}
	case (u.check == Drain || u.check == Upgrade) && f.pending == nil && len(f.stuck) > 0 && f.cause != causeAvailability:
		options = u.budgetPlans(f.stuck[0].Pod)
	}
	var partial plan
	var left *outcome
	for _, steps := range options {
		if t := u.try(p, steps); t.verdict == sound {
			return []Fix{p.fixOf(p.apply(steps), t)}
		} else if u.check == Drain && left == nil && u.pendingIn(u.last) != nil {
			partial, left = steps, u.last
		}
	}
	if left == nil {
		return nil
	}
	u.lacking = 1
	return u.place(u.after(left), u.pendingIn(left), partial)
}

// pendingIn returns a pod of the workload that an outcome, which may be nil, leaves without a node.
func (u *cure) pendingIn(o *outcome) *corev1.Pod {
	if o == nil {
		return nil
	}
	for _, f := range o.faults {
		if f.owner == u.owner && f.pending != nil {
			return f.pending
		}
	}
	return nil
}

// place returns the fixes that find room for a pod in the state that the case leaves, and that end the fault together with the steps also.
func (u *cure) place(after *Advisor, pod *corev1.Pod, also plan) []Fix {
	d, err := after.explain(pod)
	if err != nil {
		return nil
	}
	p := after.newPatient(pod)
	return p.prove(p.search(d).choose(func(steps plan) trial {
		return p.complete(slices.Concat(steps, also), func(steps plan) trial { return u.try(p, steps) })
	}))
}

// try holds the steps to the case in the draw that failed, and then in others: a fix that needs luck is none.
func (u *cure) try(p *patient, steps plan) trial {
	if steps.editsPod() && !p.isPlayable(steps) {
		return u.reckon(p, steps)
	}
	t, draws := u.tryIn(u.seed, p, steps), min(len(u.seeds()), defaultDraws)
	if draws <= 1 {
		return t
	}
	for seed := range max(draws, drawsFor(t.replaced+len(t.Evicted))) {
		if t.verdict != sound || seed == u.seed || u.replayed[u.check] > mostReplayed/8 { // the rest is for other errors
			continue
		}
		other := u.settledBy(seed%defaultDraws).tryIn(seed, p, steps)
		t.verdict = other.verdict
		u.addVictims(&t.Effect, other.Evicted)
	}
	return t
}

// settledBy returns the cure for the state in which another draw settles, where that is cheap to have.
func (u *cure) settledBy(seed int) *cure {
	if seed == u.seed || !u.drewLots() || !u.isSmall() {
		return u
	}
	c, err := u.draw(sim.Start, u.CheckOptions, seed)
	if err != nil || !slices.Contains(c.suite(u.check).cases, u.name) {
		return u // the check itself meets any error
	}
	other := *u
	other.checker, other.isOther = c, true
	return &other
}

// tryIn applies the steps to the settled cluster, lets them roll out, and plays the case again, all in one draw.
// How other workloads fare in the case without a fix is known for the draw that failed, so only there are they compared.
func (u *cure) tryIn(seed int, p *patient, steps plan) trial {
	w, s, isFirst := p.apply(steps), u.settled.Redrawn(seed), seed == u.seed && !u.isOther
	if w == nil || p.endsWork(steps, runningUnder(s, p.target())) || p.unsettles(w) || u.replayed[u.check] > mostReplayed {
		return trial{verdict: harmful}
	}
	s.Watch(func(change sim.Change) { // the waiting pods that a fix lets in are work too
		if pod, ok := change.Object.(*corev1.Pod); ok && u.waited[pod.UID] {
			u.replayed[u.check]++
		}
	})
	u.replayed[u.check] += len(u.waited) / waitersPerPod
	t := p.rollOut(s, w, steps)
	if t.steps = steps; t.verdict != sound {
		return t
	}
	if u.leavesOthersWaiting(s, w) {
		return trial{verdict: harmful}
	}
	fixed := u.from(s)
	tests, replay := fixed.suite(u.check), s.Fork()
	victims := watchVictims(replay)
	o, err := u.replay(tests, replay, u.name)
	if u.last = o; err != nil {
		return trial{verdict: harmful}
	}
	ownFault := func(f *fault) bool { return f.owner == u.owner && isGrave(f) }
	if slices.ContainsFunc(o.faults, ownFault) || isFirst && u.isWorse(u.name, o) {
		if t.verdict = futile; steps.has(AddNode) {
			t.verdict = outrun
		} else if u.check == Rollout || u.check == Fits {
			t.verdict = stalled
		}
		return t
	}
	for _, name := range u.otherCases(s, steps) {
		if !isFirst {
			break
		}
		if o, err := u.replay(tests, s.Fork(), name); err != nil || u.isWorse(name, o) {
			return trial{verdict: harmful}
		}
	}
	if slices.ContainsFunc(*victims, p.isSibling) {
		return trial{verdict: harmful}
	}
	if t.Evicted = append(t.Evicted, *victims...); u.check == Fits {
		return t
	}
	t.Waiting, t.Placed, t.nodes = u.lacking, u.lacking, nil
	for _, pod := range runningUnder(replay, u.owner) {
		if was := s.Pod(pod.Namespace, pod.Name); was == nil || was.UID != pod.UID {
			t.seatOn(pod, pod.Spec.NodeName)
		}
	}
	if _, d := p.decide(steps); len(t.nodes[seat(p.pod)]) == 0 && d != nil { // the case passes without being played, or spares the pod
		t.seatOn(p.pod, d.Node)
	}
	return t
}

// reckon judges a change to pods whose controller is not simulated. Only the settled state can be judged without one.
func (u *cure) reckon(p *patient, steps plan) trial {
	if u.check != Fits {
		return trial{verdict: harmful}
	}
	t := p.tryAsIs(steps)
	if t.verdict == sound && t.Placed < t.Waiting {
		t.verdict = futile
	}
	return t
}

// from returns the checker whose cases start from another state.
func (c *checker) from(s *sim.Simulator) *checker {
	next := c.at(s)
	next.foresight = func() *foresight { return nil } // it pays off only over many cases
	return next
}

func (u *cure) replay(tests suite, s *sim.Simulator, name string) (*outcome, error) {
	u.replayed[u.check] += u.displaced(s)
	return tests.try(s, name)
}

// displaced returns how many pods the case moves at least.
func (u *cure) displaced(s *sim.Simulator) (pods int) {
	if u.check == Rollout || u.check == Fits {
		pods = len(podsUnder(s, u.owner))
	}
	for _, node := range u.known[u.name].lost {
		pods += len(s.PodsOn(node))
	}
	return pods
}

// isGrave reports whether a fault fails its check, or leaves a workload short of pods.
func isGrave(f *fault) bool { return f.severity == SeverityError || f.missing }

// isWorse reports whether the outcome of a case has a grave fault for a workload that has none without the fix.
func (u *cure) isWorse(name string, o *outcome) bool {
	if !slices.ContainsFunc(o.faults, isGrave) {
		return false
	}
	if u.known[name] == nil {
		u.known[name] = new(outcome) // a node that the fix adds has no past
		if slices.Contains(u.tests.cases, name) {
			was, _ := u.replay(u.tests, u.settled.Fork(), name)
			u.known[name] = cmp.Or(was, u.known[name])
		}
	}
	return slices.ContainsFunc(o.faults, func(f *fault) bool {
		return isGrave(f) && !slices.ContainsFunc(u.known[name].faults, func(was *fault) bool {
			return was.owner == f.owner && isGrave(was) && was.severity.rank() <= f.severity.rank()
		})
	})
}

// leavesOthersWaiting reports whether another workload has more pods without a node than in the settled state.
func (u *cure) leavesOthersWaiting(s *sim.Simulator, w *world) bool {
	more := map[kube.Key]int{}
	for _, pod := range u.settled.Pending() {
		more[u.ownerOf(pod)]--
	}
	return slices.ContainsFunc(s.Pending(), func(pod *corev1.Pod) bool {
		owner := u.ownerOf(pod)
		if owner == u.owner || isDaemon(pod) && w.added != "" { // it has only lost the race for a new node
			return false
		}
		more[owner]++
		// An ordered StatefulSet that gets further has lost nothing.
		return more[owner] > 0 && len(runningUnder(s, owner)) <= len(runningUnder(u.settled, owner))
	})
}

// otherCases returns the nodes or zones to which a rollout has moved the workload. A fix that only moves the fault there is none.
func (u *cure) otherCases(s *sim.Simulator, steps plan) (names []string) {
	if !steps.editsPod() || u.check == Fits || u.check == Rollout {
		return nil
	}
	for _, pod := range runningUnder(s, u.owner) {
		name := pod.Spec.NodeName
		if u.check == ZoneLoss {
			name = s.Node(name).Labels[corev1.LabelTopologyZone]
		}
		if name != "" && name != u.name && !slices.Contains(names, name) && len(names) < mostOtherCases {
			names = append(names, name)
		}
	}
	return names
}
