package schedtest

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

// An Option changes how a property is tried.
type Option func(*settings)

type settings struct {
	seed     int64
	runs     int
	patience time.Duration
	// beside is a pointer, so that settings stay comparable as they were released.
	beside *[]schedule.Predicate
}

// Seed sets the seed of the first value tried; the rest take the seeds after it. The default is 1.
func Seed(seed int64) Option { return func(s *settings) { s.seed = seed } }

// Runs sets how many values are tried. The default is 200.
func Runs(n int) Option { return func(s *settings) { s.runs = n } }

// Patience sets how long one value may take before it is reported as an endless loop. The default is a minute.
func Patience(d time.Duration) Option { return func(s *settings) { s.patience = d } }

// Beside names the predicates of your own that a scorer relies on. [CheckScorer] asks it only about nodes that pass them.
func Beside(predicates ...schedule.Predicate) Option {
	return func(s *settings) { s.beside = &predicates }
}

const defaultRuns = 200

func settingsOf(options []Option) settings {
	s := settings{seed: 1, runs: defaultRuns, patience: time.Minute}
	for _, option := range options {
		option(&s)
	}
	return s
}

// ForAll fails the test if property returns an error, panics or does not end, for any value that it
// tries from g. The report gives the error, the seed, and the value after shrinking, as YAML.
func ForAll[T any](t TB, g Generator[T], property func(T) error, options ...Option) {
	t.Helper()
	forAll(t, g, property, settingsOf(options))
}

// forAll reports whether the property held.
func forAll[T any](t TB, g Generator[T], property func(T) error, s settings) bool {
	t.Helper()
	if g.draw == nil || s.runs < 1 {
		t.Fatalf("nothing to try: ForAll needs a generator from a Space, and at least one run")
		return false
	}
	// The runs make much garbage and keep none, so on a test's small heap a quarter of the time would go to collecting.
	// Ballast spaces the collections out, and unlike a setting it leaves other tests alone.
	defer runtime.KeepAlive(make([]byte, 12<<20))
	w := newWatchdog(s.patience)
	defer w.close()
	for run := range s.runs {
		seed := s.seed + int64(run)
		err := w.try(func() error { return property(g.FromSeed(seed)) })
		if err == nil {
			continue
		}
		// The last failure seen is kept, since a property that is not deterministic may not fail again.
		smallest := g.Shrink(seed, func(value T) bool {
			if w.stuck {
				return false
			}
			failure := w.try(func() error { return property(value) })
			if failure == nil || ruleOf(failure) != ruleOf(err) {
				return false
			}
			err = failure
			return true
		})
		t.Errorf("%s", report(err, run+1, seed, smallest))
		return false
	}
	return true
}

// A breach is an expectation or a law that was broken.
type breach struct {
	// rule tells it from other failures, into which it must not shrink.
	rule, message string
	// cause tells apart the ways in which the rule can break, if there are several.
	cause string
	// forLackOfRoom is set if it may come of pods that find no node.
	forLackOfRoom bool
	// pod is the one that it is about, and nodes are those. Either may be nil.
	pod   *corev1.Pod
	nodes []string
	// why and fixes are worked out only for the failure that is shown. Either may be nil.
	why   func() []string
	fixes func() []advise.Fix
	// script replays it under podfit run.
	script string
	// witness returns a state that shows it to podfit explain better than the input does. It may be nil.
	witness func() Scenario
	// detail follows the seed.
	detail []string
}

func (b *breach) Error() string { return b.message }

func ruleOf(err error) string {
	if b, ok := errors.AsType[*breach](err); ok {
		return b.rule
	}
	return ""
}

// A watchdog runs other people's code on a goroutine of its own, which it can give up on.
type watchdog struct {
	patience time.Duration
	timer    *time.Timer
	jobs     chan func() error
	// results is closed if a job ends the goroutine, as t.Fatal does.
	results chan error
	stuck   bool
}

func newWatchdog(patience time.Duration) *watchdog {
	w := &watchdog{patience: patience, timer: time.NewTimer(patience), jobs: make(chan func() error), results: make(chan error, 1)}
	go func() {
		defer close(w.results)
		for job := range w.jobs {
			w.results <- recovered(job)
		}
	}()
	return w
}

func (w *watchdog) close() {
	w.timer.Stop()
	close(w.jobs)
}

func (w *watchdog) try(job func() error) error {
	w.timer.Reset(w.patience)
	w.jobs <- job
	select {
	case err, alive := <-w.results:
		if !alive {
			runtime.Goexit()
		}
		return err
	case <-w.timer.C:
		w.stuck = true
		return &breach{rule: "ends", message: fmt.Sprintf("no answer came in %v: is there an endless loop? schedtest.Patience allows longer", w.patience)}
	}
}

// mostFrames is how much of a panic's stack is shown.
const mostFrames = 4

func recovered(job func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		b, callers := &breach{rule: "panic", message: fmt.Sprintf("panic: %v", cause)}, make([]uintptr, 32)
		frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
		for more := true; more && len(b.detail) < mostFrames; {
			var frame runtime.Frame
			if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
				b.detail = append(b.detail, fmt.Sprintf("  in %s, %s:%d", path.Base(frame.Function), frame.File, frame.Line))
			}
		}
		err = b
	}()
	return job()
}
