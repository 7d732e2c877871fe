// Package sim runs a Kubernetes cluster over time, on a virtual clock.
//
// A [Simulator] stores API objects as an API server does, and plays the
// scheduler, the workload controllers and the kubelets. Every write settles all
// that is due at the present instant; only [Simulator.Advance] and
// [Simulator.Settle] move the clock, and time in which nothing is due costs
// nothing. The same calls always give the same objects and events.
//
// Objects passed in are copied, except the exported ones given to [New]. Objects
// handed out are shared and must not be modified.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/haste"
)

// Options configure a [Simulator]. The zero value is ready to use.
type Options struct {
	// Version is the Kubernetes version to follow. Zero means the nodes' newest, else 1.34.
	Version schedule.Version
	// Platform is that of [admit.Admitter], for [New]. Empty means the one that the nodes show.
	Platform string
	// Scheduler places the pods. Nil means the default profile.
	Scheduler *schedule.Scheduler
	// Start is the clock's first reading. Zero means just after the newest
	// timestamp among the exported objects, or else the start of 2025.
	Start time.Time
	// Seed, unless it is 0, draws lots where a cluster does: the scheduler's (see [schedule.Scheduler.Seeded]), the order of
	// the pods of one instant, which replica goes, and how soon a pod stops. An odd seed leans to the unlucky.
	Seed int
	// Context, if set, fails every call with its error once it is done, and such a call changes nothing. See also [Simulator.SetContext].
	Context context.Context
	// Limits stop a simulation that runs away.
	Limits Limits
	// NoEvents turns off the recording of events, which saves time.
	NoEvents bool
	// OnDecision, if set, sees each scheduling decision before it is carried out, also in
	// forks and in calls that later fail. It must not change the cluster, and must fork it to keep it.
	OnDecision func(before *schedule.Cluster, d *schedule.Decision)
}

// Limits bound the memory and the time that a simulation can take. A zero field means its default.
type Limits struct {
	// Pods is the most pods that the cluster holds. The default is 200,000.
	Pods int
	// Steps is the work that one call may do, on top of 20 steps for each pod in
	// the cluster. A step is a scheduling attempt or a controller's pass over up to
	// 100 pods. The default is 200,000.
	Steps int
	// Events is how many events one call records at one instant, before it drops
	// all but warnings. The default, and the most, is 10,000.
	Events int
}

const (
	defaultPods  = 200_000
	defaultSteps = 200_000
	stepsPerPod  = 20
	podsPerStep  = 100
	// horizon is how far the clock can run. It keeps all arithmetic on times in range.
	horizon = 100 * 365 * 24 * time.Hour
)

// ErrLimit is wrapped by the error of a call that met a limit. Such a call changes nothing.
var ErrLimit = errors.New("simulation limit reached")

// A Simulator is a cluster and its clock. One goroutine at a time may change it;
// while none does, any number may read it and fork it.
type Simulator struct {
	state
	opts Options

	forking  sync.Mutex // a fork marks the shared trees, which is a write
	call     call
	watchers []*watcher
}

// call is the bookkeeping of the outermost write under way.
type call struct {
	depth   int
	steps   int
	events  int   // recorded at this instant
	err     error // the first reason to give up; controllers have no caller to tell
	changes []Change
	churn   map[task]int // objects made at this instant, by controller
	spent   []kube.Key   // the budgets under which the call has evicted pods

	// written says in which order the call's own objects came, which their pods keep in the queue.
	written map[kube.Key]uint64
	// reserved holds what admission made of the input's workloads, until their controllers have made its like.
	reserved map[reservation][]kube.Object
}

func init() {
	haste.SharedStart = func() any { return sharedStart() }
	haste.Make = func(simulator any) {
		s := simulator.(*Simulator)
		s.hasty, s.molds = true, new(sync.Map)
		for _, d := range list[kube.Object](s, kube.Deployment, "") {
			s.cancel(on(reconcile, d)) // its progress deadline, which would otherwise pass again in every fork
		}
	}
}

// Fork returns an independent copy, in constant time. Watchers stay with s.
func (s *Simulator) Fork() *Simulator {
	s.forking.Lock()
	defer s.forking.Unlock()
	return &Simulator{state: s.fork(), opts: s.opts}
}

// Cluster returns a snapshot of what the scheduler sees.
func (s *Simulator) Cluster() *schedule.Cluster {
	s.forking.Lock()
	defer s.forking.Unlock()
	return s.cluster.Fork()
}

// Scheduler returns the scheduler that places the pods.
func (s *Simulator) Scheduler() *schedule.Scheduler { return s.opts.Scheduler }

// SetContext replaces [Options.Context], for the calls that follow and for later forks. It counts as a change.
func (s *Simulator) SetContext(ctx context.Context) { s.opts.Context = ctx }

// Batch runs f, and lets the cluster react to the writes inside it only when it
// returns, as if they had arrived together. If it fails, they are all undone.
// The clock cannot move inside f.
func (s *Simulator) Batch(f func() error) error {
	var saved *state
	if !s.hasty { // after a fork, each write copies what it touches
		saved = new(s.fork())
	}
	seen := len(s.call.changes)
	s.call.depth++
	succeeded := false
	defer func() { // a user's rule may panic
		if !succeeded {
			s.state, s.call.changes, s.call.err = *cmp.Or(saved, &s.state), s.call.changes[:seen], nil
		}
		if s.call.depth--; s.call.depth == 0 {
			changes := s.call.changes
			s.call = call{}
			s.deliver(changes)
		}
	}()
	err := f()
	if err == nil && s.call.depth == 1 {
		s.settle()
	}
	err = cmp.Or(s.call.err, err)
	succeeded = err == nil
	return err
}

// abort makes the call under way fail.
func (s *Simulator) abort(err error) {
	if s.call.err == nil {
		s.call.err = err
	}
}

func limitf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLimit, fmt.Sprintf(format, args...))
}

// step accounts for one piece of work, and reports whether the call may go on.
func (s *Simulator) step() bool {
	s.call.steps++
	if most := s.opts.Limits.Steps + stepsPerPod*s.pods; s.call.steps > most {
		s.abort(limitf("the cluster is still busy after %d steps; look for pods that are removed and replaced for ever", most))
	}
	if ctx := s.opts.Context; ctx != nil && ctx.Err() != nil {
		s.abort(ctx.Err())
	}
	return s.call.err == nil
}

// A Change is one write to the cluster, by a caller or by a controller.
type Change struct {
	Type   watch.EventType // Added, Modified or Deleted
	Object runtime.Object  // its new state, or its last
	Time   time.Time
}

type watcher struct{ notify func(Change) }

// Watch has f called with every change, events included, until stop is called.
// The changes of a call are delivered in order once it has succeeded.
func (s *Simulator) Watch(f func(Change)) (stop func()) {
	w := &watcher{f}
	s.watchers = append(s.watchers, w)
	return func() {
		w.notify = func(Change) {}
		// A delivery may be ranging over the list.
		s.watchers = slices.DeleteFunc(slices.Clone(s.watchers), func(x *watcher) bool { return x == w })
	}
}

func (s *Simulator) announce(kind watch.EventType, obj runtime.Object) {
	if len(s.watchers) > 0 {
		s.call.changes = append(s.call.changes, Change{kind, obj, s.now})
	}
}

func (s *Simulator) deliver(changes []Change) {
	for _, c := range changes {
		for _, w := range s.watchers {
			w.notify(c)
		}
	}
}
