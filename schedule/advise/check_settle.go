package advise

import (
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/haste"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/sim"
	"github.com/podfit/podfit/taints"
)

// A checker holds the state in which the input settles in one draw. No case changes it.
type checker struct {
	*Advisor
	CheckOptions
	seed    int
	settled *sim.Simulator
	// settling is how long that took.
	settling time.Duration
	// updated holds the workloads that the input gave a new template, and decided those of which a pod was tried.
	updated, decided map[kube.Key]bool
	// preemptions are the decisions that evicted pods on the way.
	preemptions []*schedule.Decision
	// waited holds the pods that had no node even then, and nominees those of them that were nominated.
	waited   map[types.UID]bool
	nominees []types.UID
	// paced are the StatefulSets that wait between one pod and the next.
	paced []kube.Key
	// policed holds the namespaces with a quota or a LimitRange.
	policed map[string]bool

	// replayedCase is the last that was played again to be explained.
	replayedCase struct {
		check   Check
		name    string
		outcome *outcome
	}

	serving     func() map[kube.Key]int
	assumptions func() []assumption
	customPods  func() map[kube.Key]int32
	budgets     func() *index.Selectors[*selectingBudget]
	foresight   func() *foresight
}

// A starter is [sim.Start], or what does the same.
type starter = func(sim.Options, *admit.Result) (*sim.Simulator, error)

// draw returns the checker for a seed. Those of a small cluster are kept for the call, since fixes are tried on them too.
func (a *Advisor) draw(start starter, options CheckOptions, seed int) (c *checker, err error) {
	if c = a.draws[seed]; c == nil {
		if c, err = a.settleBy(start, options, seed); err == nil && seed < defaultDraws && a.isSmall() {
			a.draws[seed] = c
		}
	}
	return c, err
}

func (a *Advisor) newChecker(options CheckOptions, seed int) (*checker, error) {
	return a.settleBy(sim.Start, options, seed)
}

func (a *Advisor) settleBy(begin starter, options CheckOptions, seed int) (*checker, error) {
	input, err := a.admitted()
	if err != nil {
		return nil, err
	}
	c := &checker{
		Advisor: a, CheckOptions: options, seed: seed,
		updated: map[kube.Key]bool{}, decided: map[kube.Key]bool{}, policed: map[string]bool{},
	}
	recording := true // the cases' forks report their decisions too
	c.settled, err = begin(sim.Options{Scheduler: a.scheduler, Seed: seed, Context: a.call, NoEvents: true, OnDecision: func(_ *schedule.Cluster, d *schedule.Decision) {
		if !recording {
			return
		}
		if c.decided[c.ownerOf(d.Pod)] = true; d.Outcome == schedule.Preempts {
			c.preemptions = append(c.preemptions, d)
		}
	}}, input)
	if err != nil {
		return nil, err
	}
	s, start := c.settled, c.settled.Now()
	for _, obj := range s.List(kube.StatefulSet.Name, "") {
		if obj.(*appsv1.StatefulSet).Spec.MinReadySeconds > 0 {
			c.paced = append(c.paced, kube.KeyOf(obj))
		}
	}
	for _, kind := range []*kube.Kind{kube.ResourceQuota, kube.LimitRange} {
		for _, obj := range s.List(kind.Name, "") {
			c.policed[kube.KeyOf(obj).Namespace] = true
		}
	}

	w := c.observe(s)
	defer w.stop()
	for _, pod := range s.Pods() {
		if isPreempting(pod) {
			w.preempting[pod.UID] = true
		}
		if pod.DeletionTimestamp != nil && !kube.Finished(pod) && !s.Failed(pod.Spec.NodeName) {
			w.leaving[pod.UID] = true
		}
	}
	_, updates, _ := input.Before() // Start has met any error
	for _, obj := range updates {
		c.updated[kube.KeyOf(obj)] = true
		if _, err := acts.RollOut(s, kube.KeyOf(obj)); err != nil {
			return nil, err
		}
	}
	if err := outwaitTolerations(s); err != nil {
		return nil, err
	}
	if _, err := w.calm(); err != nil {
		return nil, err
	}
	c.settling, recording = s.Now().Sub(start), false
	if c.startFrom(s); a.knownRules() {
		haste.Make(s)
	}
	return c, nil
}

// startFrom makes a state the one in which cases start.
func (c *checker) startFrom(s *sim.Simulator) {
	c.settled, c.waited, c.nominees = s, map[types.UID]bool{}, nil
	c.serving, c.assumptions = sync.OnceValue(c.countServing), sync.OnceValue(c.findAssumptions)
	c.customPods, c.budgets, c.foresight = sync.OnceValue(c.countCustomPods), sync.OnceValue(c.fileBudgets), sync.OnceValue(c.foresee)
	for _, pod := range s.Pending() {
		if c.waited[pod.UID] = true; isPreempting(pod) {
			c.nominees = append(c.nominees, pod.UID)
		}
	}
}

// outwaitTolerations moves the clock until the pods have been evicted that tolerate a taint of their node only for a while.
func outwaitTolerations(s *sim.Simulator) error {
	var doomed []*corev1.Pod
	for _, obj := range s.List(kube.Node.Name, "") {
		if node := obj.(*corev1.Node); len(node.Spec.Taints) > 0 {
			doomed = append(doomed, slices.DeleteFunc(acts.Movable(s, node.Name), func(pod *corev1.Pod) bool {
				delay, evicted := taints.EvictAfter(pod.Spec.Tolerations, node.Spec.Taints)
				return !evicted || delay > acts.Patience
			})...)
		}
	}
	_, err := acts.Await(s, func() bool {
		return !slices.ContainsFunc(doomed, func(was *corev1.Pod) bool {
			pod := s.Pod(was.Namespace, was.Name)
			return pod != nil && pod.UID == was.UID && kube.Active(pod)
		})
	})
	return err
}

// counts reports whether the pod can fail a check.
func (c *checker) counts(pod *corev1.Pod) bool { return c.covers(pod.Namespace, pod.Labels) }

// drewLots reports whether another seed could have settled otherwise.
func (c *checker) drewLots() bool { return len(c.decided)+len(c.updated) > 0 }
