package advise

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/sim"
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
	// Rollout passes if every Deployment can replace all its pods.
	Rollout Check = "rollout"
)

// Checks lists the checks, in the order in which they run.
func Checks() []Check { return []Check{Fits, NodeLoss, ZoneLoss, Drain, Rollout} }

// CheckOptions narrow [Advisor.Check]. The zero value checks everything.
type CheckOptions struct {
	// Only names the checks to run. Empty means all.
	Only []Check
	// Namespace and Selector, if set, choose the pods that can fail a check. All others still take their room.
	Namespace string
	Selector  labels.Selector
	// Progress, if set, is called after each case, by one goroutine at a time.
	Progress func(check Check, done, total int)
}

// A Result is the outcome of one check.
type Result struct {
	Check Check
	// Cases counts the workloads, nodes, zones or Deployments that were tried.
	Cases int
	// Failing names the cases that fail, those that strand the fewest pods first.
	Failing []string
	// Counterexample tells the first of them. It is nil if the check passed.
	Counterexample *Counterexample
	// Notes list what is worth knowing, but does not fail the check.
	Notes []Note
	// Findings has each cause on its own, the errors first.
	Findings []Finding
	// Draws is in how many ways Kubernetes' lots were drawn.
	Draws int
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
	// Script replays the case under "podfit run", given the same input.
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
}

// Check runs checks on a simulation of the objects given to [New], using every processor.
// Each case starts afresh from the state in which those objects settle.
// The error is that of a bad option or input, of a simulation that runs away, or of ctx.
func (a *Advisor) Check(ctx context.Context, options CheckOptions) ([]Result, error) {
	for _, name := range options.Only {
		if !slices.Contains(Checks(), name) {
			return nil, fmt.Errorf("there is no check %q: the checks are %v", name, Checks())
		}
	}
	c, err := a.newChecker(options)
	if err != nil {
		return nil, err
	}
	suites := map[Check]func() suite{Fits: c.fits, NodeLoss: c.nodeLoss, ZoneLoss: c.zoneLoss, Drain: c.drain, Rollout: c.rollout}
	var results []Result
	for _, name := range Checks() {
		if len(options.Only) > 0 && !slices.Contains(options.Only, name) {
			continue
		}
		result, err := c.run(ctx, name, suites[name]())
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// A checker holds the settled state, which no case changes.
type checker struct {
	*Advisor
	CheckOptions
	settled *sim.Simulator
	// settling is how long that took.
	settling time.Duration
	// waited holds the pods that had no node even then.
	waited map[types.UID]bool
	// paced are the StatefulSets that wait between one pod and the next.
	paced []kube.Key
}

func (a *Advisor) newChecker(options CheckOptions) (*checker, error) {
	input, err := a.admitted()
	if err != nil {
		return nil, err
	}
	settled, err := sim.Start(sim.Options{Scheduler: a.scheduler, NoEvents: true}, input)
	if err != nil {
		return nil, err
	}
	c := &checker{Advisor: a, CheckOptions: options, settled: settled, waited: map[types.UID]bool{}}
	for _, obj := range settled.List(kube.StatefulSet.Name, "") {
		if obj.(*appsv1.StatefulSet).Spec.MinReadySeconds > 0 {
			c.paced = append(c.paced, kube.KeyOf(obj))
		}
	}
	if c.settling, err = c.calm(settled); err != nil {
		return nil, err
	}
	for _, pod := range settled.Pending() {
		c.waited[pod.UID] = true
	}
	return c, nil
}

// A suite is the cases of one check.
type suite struct {
	cases []string
	// try plays one case on its own fork of the settled state.
	try func(s *sim.Simulator, name string) (*outcome, error)
	// remark is a note on the check as a whole.
	remark string
}

// An outcome is how one case ended.
type outcome struct {
	// summary is empty if the case passed.
	summary string
	stuck   []Stuck
	notes   []Note
	script  []string

	// pending is the pod to explain, in cluster, where lost nodes are beyond repair.
	pending *corev1.Pod
	cluster *schedule.Cluster
	lost    []string
	// cure returns the fixes that were tried on the whole case. It may be nil.
	cure func() []Fix
}

func passes(o *outcome, err error) bool { return err == nil && o.summary == "" }

func (o *outcome) note(message string, pod *corev1.Pod) {
	o.notes = append(o.notes, Note{message, []*corev1.Pod{pod}})
}

func (c *checker) run(ctx context.Context, name Check, tests suite) (Result, error) {
	// Only the size of a failure is kept, since its state may be large. The smallest is played again.
	type trace struct {
		failed bool
		size   int
		notes  []Note
		err    error
	}
	traces := make([]trace, len(tests.cases))
	var (
		mu         sync.Mutex
		next, done int
		broken     bool
		workers    sync.WaitGroup
	)
	for range min(runtime.GOMAXPROCS(0), len(traces)) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for next < len(traces) && !broken && ctx.Err() == nil {
				i := next
				next++
				mu.Unlock()
				o, err := tests.try(c.settled.Fork(), tests.cases[i])
				mu.Lock()
				if traces[i].err = err; err != nil {
					broken = true
					continue
				}
				traces[i] = trace{failed: o.summary != "", size: len(o.stuck), notes: o.notes}
				if done++; c.Progress != nil {
					c.Progress(name, done, len(traces))
				}
			}
		})
	}
	workers.Wait()
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}

	result := Result{Check: name, Cases: len(traces)}
	var notes []Note
	size := map[string]int{}
	for i, t := range traces {
		if t.err != nil {
			return Result{}, fmt.Errorf("%s of %s: %w", name, tests.cases[i], t.err)
		}
		if notes = append(notes, t.notes...); t.failed {
			result.Failing, size[tests.cases[i]] = append(result.Failing, tests.cases[i]), t.size
		}
	}
	if result.Notes = merged(notes); tests.remark != "" {
		result.Notes = append(result.Notes, Note{Message: tests.remark})
	}
	if result.Passed() {
		return result, nil
	}
	slices.SortStableFunc(result.Failing, func(a, b string) int { return cmp.Compare(size[a], size[b]) })
	o, err := tests.try(c.settled.Fork(), result.Failing[0])
	if err == nil {
		result.Counterexample, err = c.counterexample(result.Failing[0], o)
	}
	return result, err
}

// merged joins the notes that have the same message, and names each pod once.
func merged(notes []Note) (all []Note) {
	type mention struct{ message, pod string }
	seen := map[mention]bool{}
	for _, note := range notes {
		i := slices.IndexFunc(all, func(n Note) bool { return n.Message == note.Message })
		if i < 0 {
			i, all = len(all), append(all, Note{Message: note.Message})
		}
		for _, pod := range note.Pods {
			if m := (mention{note.Message, podName(pod)}); !seen[m] {
				seen[m], all[i].Pods = true, append(all[i].Pods, pod)
			}
		}
	}
	return all
}

func (c *checker) counterexample(name string, o *outcome) (_ *Counterexample, err error) {
	x := &Counterexample{Case: name, Summary: o.summary, Stuck: o.stuck}
	if c.settling > 0 {
		o.script = slices.Insert(o.script, 0, sleep(c.settling))
	}
	x.Script = strings.Join(o.script, "\n") + "\n"
	if o.cure != nil {
		x.Fixes = o.cure()
	}
	if o.pending == nil {
		return x, nil
	}
	after := New(c.scheduler, o.cluster, c.objects...)
	after.input, after.lost = c.input, sets.New(o.lost...)
	if x.Decision, err = after.explain(o.pending); err != nil || len(x.Fixes) > 0 {
		return x, err
	}
	x.Fixes, err = after.Fixes(o.pending)
	return x, err
}

// covers reports whether pods with this namespace and these labels can fail a check.
func (c *checker) covers(namespace string, podLabels labels.Set) bool {
	return (c.Namespace == "" || c.Namespace == namespace) && (c.Selector == nil || c.Selector.Matches(podLabels))
}
