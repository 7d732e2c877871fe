package advise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/haste"
)

// A Check is a question about a cluster that passes or fails.
type Check string

const (
	// Fits passes if every pod gets a node.
	Fits Check = "fits"
	// NodeLoss passes if, whichever node fails, the pods that it displaces find another.
	NodeLoss Check = "node-loss"
	// ZoneLoss is NodeLoss for all the nodes of one topology.kubernetes.io/zone.
	ZoneLoss Check = "zone-loss"
	// Drain passes if every node can be emptied without overdrawing a disruption budget.
	Drain Check = "drain"
	// Rollout passes if every Deployment, StatefulSet and DaemonSet can replace its pods.
	Rollout Check = "rollout"
	// Upgrade passes if each pool's nodes can be replaced in turn, and every pod then runs again. It runs only if it is named.
	Upgrade Check = "upgrade"
)

// Checks lists the checks that run by default, in the order in which they run.
func Checks() []Check { return []Check{Fits, NodeLoss, ZoneLoss, Drain, Rollout} }

func allChecks() []Check { return append(Checks(), Upgrade) }

// CheckOptions narrow [Advisor.Check]. The zero value checks everything.
type CheckOptions struct {
	// Only names the checks to run. Empty means those of [Checks].
	Only []Check
	// Namespace and Selector, if set, choose the pods that can fail a check. All others still take their room.
	Namespace string
	Selector  labels.Selector
	// Draws is in how many ways Kubernetes' lots are drawn, with the seeds from 0 up: see [sim.Options].
	// Zero means 5, and 1 is the documented draw alone. Seed, if it is not 0, tries that one draw instead.
	Draws, Seed int
	// MinAvailable, if set, also fails a loss or a drain that at its worst moment
	// leaves a workload fewer ready replicas than this count or percentage.
	MinAvailable *intstr.IntOrString
	// SkipFixes saves the search for fixes, which is most of the work of a check that fails.
	SkipFixes bool
	// FewFixes saves most of it: of a check with over five errors, only the first with each cause gets any. In a [Gate] or a [Diff], that is the first that counts.
	FewFixes bool
	// Pool, if set, is the only one that [Upgrade] replaces. Surge is how many new nodes it adds ahead of their drains; nil means 1.
	Pool  string
	Surge *int
	// Progress, if set, is called after each case, by one goroutine at a time.
	Progress func(check Check, done, total int)

	// isExcused, if set, reports whether an error is sure not to count.
	isExcused func(Finding) bool
}

// A Result is the outcome of one check.
type Result struct {
	Check Check
	// Cases counts the workloads, nodes or zones that were tried.
	Cases int
	// Failing names the cases that fail, in any draw: those of the earliest first, and then those that strand the fewest pods.
	Failing []string
	// Counterexample tells the first of them. It is nil if the check passed.
	Counterexample *Counterexample
	// Notes list what is worth knowing, but does not fail the check.
	Notes []Note
	// Findings has each cause on its own, the errors first.
	Findings []Finding
	// Draws is in how many ways Kubernetes' lots were drawn.
	Draws int
	// Lows has the workloads that lose replicas for a while in an [Upgrade], the gravest first.
	Lows []Low
}

// Passed reports whether no case fails.
func (r Result) Passed() bool { return len(r.Failing) == 0 }

// A Counterexample is one case in which a check fails.
type Counterexample struct {
	Case    string
	Summary string
	// Stuck has the pods that find no node, or that cannot be evicted.
	Stuck []Stuck
	// Decision is the explained decision for the first pod that finds no node, or nil.
	// It has no verdicts for the nodes that were lost or drained.
	Decision *schedule.Decision
	// Fixes either make this case pass, if they change a budget or a strategy, or place the pod of Decision.
	Fixes []Fix
	// Script replays the case under "podfit run", given the same input and the finding's seed.
	Script string
}

// Stuck is a pod, and what the scheduler or the eviction API says about it.
type Stuck struct {
	Pod     *corev1.Pod
	Message string
}

// A Note is one remark, and the pods that it is about, if any.
type Note struct {
	Message string
	Pods    []*corev1.Pod
	// Assumes is set if the verdict rests on it, as on the cloud having a node that a pool asks for.
	Assumes bool
}

const (
	defaultDraws = acts.DefaultDraws
	mostDraws    = 1000
)

// Check runs checks on a simulation of the objects given to [New], with whatever its cluster has otherwise than they
// would make it, using every processor. Each case starts afresh from the state in which that settles, rollouts included.
// The error is that of a bad option or input, of a simulation that runs away, of a rule that panics, or of ctx.
func (a *Advisor) Check(ctx context.Context, options CheckOptions) ([]Result, error) {
	current, err := a.current()
	if err != nil {
		return nil, err
	}
	return current.check(ctx, options)
}

// check goes by the objects alone.
func (a *Advisor) check(ctx context.Context, options CheckOptions) ([]Result, error) {
	return under(ctx, a, func() (_ []Result, err error) {
		defer recoverInto(&err)
		return a.runChecks(ctx, options)
	})
}

func (a *Advisor) runChecks(ctx context.Context, options CheckOptions) ([]Result, error) {
	if err := cmp.Or(options.validate(), a.checkPool(options.Pool)); err != nil {
		return nil, err
	}
	clear(a.replayed) // or an earlier call would have spent this one's work
	defer clear(a.draws)
	defer a.admittedHeirs.Clear()
	seeds := options.seeds()
	var tallies []*tally
	for _, name := range allChecks() {
		if len(options.Only) == 0 && name != Upgrade || slices.Contains(options.Only, name) {
			tallies = append(tallies, &tally{Result: Result{Check: name, Draws: len(seeds)}})
		}
	}
	start := haste.SharedStart().(starter)
	for _, seed := range seeds {
		c, err := a.draw(start, options, seed)
		if err != nil {
			return nil, err
		}
		for _, t := range tallies {
			if err := c.run(ctx, t); err != nil {
				return nil, err
			}
		}
	}
	results := make([]Result, len(tallies))
	for i, t := range tallies {
		results[i] = t.result()
	}
	results[0].Findings = inOrder(append(results[0].Findings, a.mistakes(options, results[0])...))
	return results, nil
}

// seeds returns those of the draws to try.
func (o CheckOptions) seeds() []int {
	seeds := []int{o.Seed}
	for seed := 1; o.Seed == 0 && seed < cmp.Or(o.Draws, defaultDraws); seed++ {
		seeds = append(seeds, seed)
	}
	return seeds
}

func (o CheckOptions) validate() error {
	for _, name := range o.Only {
		if !slices.Contains(allChecks(), name) {
			return fmt.Errorf("there is no check %q: the checks are %v", name, allChecks())
		}
	}
	if o.Surge != nil && *o.Surge < 0 {
		return fmt.Errorf("the surge is %d, and cannot be negative", *o.Surge)
	}
	if (o.Surge != nil || o.Pool != "") && !slices.Contains(o.Only, Upgrade) {
		return errors.New("a pool and a surge are for the upgrade check, which runs only if it is named")
	}
	if o.Draws < 0 || o.Draws > mostDraws {
		return fmt.Errorf("cannot try %d draws: from 1 to %d can be", o.Draws, mostDraws)
	}
	if least := o.MinAvailable; least != nil {
		if n, err := intstr.GetScaledValueFromIntOrPercent(least, 100, true); err != nil || n < 0 || least.Type == intstr.String && n > 100 {
			return fmt.Errorf("the least available is a count, or a percentage up to 100%%, and not %q", least.String())
		}
	}
	return nil
}

// covers reports whether pods with this namespace and these labels can fail a check.
func (o CheckOptions) covers(namespace string, podLabels labels.Set) bool {
	return (o.Namespace == "" || o.Namespace == namespace) && (o.Selector == nil || o.Selector.Matches(podLabels))
}
