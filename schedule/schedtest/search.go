package schedtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/load"
)

// A Search is podfit test. It looks among clusters like the input's for one that breaks an expectation: busier, with more or
// fewer nodes, with other people's pods, and under other draws. docs/testing.md says which count as like it.
type Search struct {
	// Input has the workloads and their cluster. A workload that already runs there is tried as if it were created anew.
	Input        *load.Result
	Expectations []Expectation
	// Runs is how many clusters each expectation is tried on. Zero means 200, or 60 for one that is simulated.
	Runs int
	// Seed is that of the first run. Zero means 1. The seeds from 1 to Draws are the input as it is.
	Seed int64
	// Draws is in how many ways Kubernetes' lots are drawn. Zero means 5, and 1 is the documented draw alone.
	Draws int
	// Full also counts the failures that more room would mend.
	Full bool
	// Progress, if set, is called before each run.
	Progress func(e Expectation, done, total int)
}

// A Result is how one expectation has fared.
type Result struct {
	// Workload is as in "Deployment shop/web", and Expectation as its flag is written. Claim says both in a sentence.
	Workload    string `json:"workload"`
	Expectation string `json:"expectation"`
	Claim       string `json:"claim"`
	// Status is failed if there is a Counterexample or no run Judged it, and otherwise incomplete if there are Caveats.
	Status advise.Status `json:"status"`
	Runs   int           `json:"runs"`
	Judged int           `json:"judged"`
	// Widen says what would have put it to the test, if nothing did.
	Widen          string          `json:"widen,omitempty"`
	Caveats        []string        `json:"caveats,omitempty"`
	Counterexample *Counterexample `json:"counterexample,omitempty"`
}

// A Counterexample is the smallest cluster that was found to break an expectation.
type Counterexample struct {
	// Seed is that of the run which found it, and Draw the seed that podfit run needs to replay Script.
	Seed    int64    `json:"seed"`
	Draw    int      `json:"draw"`
	Summary string   `json:"summary"`
	Why     []string `json:"why,omitempty"`
	// Pod is one that shows it, as namespace/name.
	Pod string `json:"pod,omitempty"`
	// Objects are the whole input. Brief is YAML of the nodes and the other pods among them, less Omitted for which it has no room.
	Objects []runtime.Object `json:"objects"`
	Brief   string           `json:"brief"`
	Omitted int              `json:"omitted,omitempty"`
	Script  string           `json:"script,omitempty"`
	// Fix is nil if none that was tried holds.
	Fix *Fix `json:"fix,omitempty"`
}

// A Fix is a change with which the same search finds nothing, for this expectation and for those that the workload had passed.
type Fix struct {
	Summary string `json:"summary"`
	// Objects are new, or replace their namesakes. Patch is YAML of what differs in them.
	Objects []runtime.Object `json:"objects"`
	Patch   string           `json:"patch"`
}

const (
	simulatedRuns = 60
	mostRuns      = 1_000_000
)

// Run returns a Result for each expectation. It finds all that is wrong with them before it tries any.
func (s Search) Run(ctx context.Context) ([]Result, error) {
	switch {
	case s.Input == nil || len(s.Expectations) == 0:
		return nil, errors.New("there is nothing to test: a search needs an input and an expectation")
	case s.Runs < 0 || s.Runs > mostRuns || s.Draws < 0 || s.Seed < 0:
		return nil, fmt.Errorf("the runs are from 1 to %d, and the draws and the seed at least 1", mostRuns)
	}
	s.Seed, s.Draws = cmp.Or(s.Seed, 1), cmp.Or(s.Draws, acts.DefaultDraws)
	hunts := make([]*hunt, len(s.Expectations))
	for i, e := range s.Expectations {
		compiled, err := e.compile()
		if err != nil {
			return nil, err
		}
		hunts[i] = &hunt{Search: s, ctx: ctx, given: e, expectation: compiled}
	}
	results := make([]Result, len(hunts))
	for i, h := range hunts {
		var err error
		if results[i], err = h.run(s.Input.Objects(), true); err != nil {
			return nil, fmt.Errorf("%s of %s: %w", h.given, kube.Known(h.given.Workload), err)
		}
	}
	for i, h := range hunts {
		if results[i].Counterexample == nil {
			continue
		}
		held := []*hunt{h}
		for j, other := range hunts {
			if results[j].Status != advise.StatusFailed && other.given.Workload == h.given.Workload {
				held = append(held, other)
			}
		}
		results[i].Counterexample.Fix = h.fix(held)
	}
	return results, ctx.Err()
}

// A hunt is the search for one expectation's counterexample.
type hunt struct {
	Search
	expectation
	ctx   context.Context
	given Expectation
	// These are set once one has been found and shrunk.
	landscape *landscape
	found     *breach
}

// run tries the expectation around the objects. Unless it is to tell, it says no more than whether that fails.
func (h *hunt) run(objects []runtime.Object, tell bool) (Result, error) {
	name := kube.Known(h.given.Workload).String()
	r := Result{Workload: name, Expectation: h.given.String(), Claim: name + " " + h.says, Status: advise.StatusFailed}
	l, err := h.survey(objects)
	if err != nil {
		return r, err
	}
	runs := cmp.Or(h.Runs, defaultRuns)
	if h.overTime {
		runs = cmp.Or(h.Runs, simulatedRuns)
	}
	for r.Runs < runs && r.Counterexample == nil {
		if h.Progress != nil {
			h.Progress(h.given, r.Runs, runs)
		}
		seed := h.Seed + int64(r.Runs)
		v := l.vary(seed)
		tested, b, err := l.try(v)
		if r.Runs++; err != nil {
			return r, fmt.Errorf("with seed %d: %w", seed, err)
		} else if tested {
			r.Judged++
		}
		if b != nil && !tell {
			return r, nil
		} else if b != nil {
			v, h.found = l.shrink(v, b)
			h.landscape, r.Counterexample = l, l.counterexample(seed, v, h.found)
		}
	}
	switch r.Caveats = l.caveats; {
	case r.Counterexample != nil:
	case r.Judged == 0:
		r.Widen = h.widen
	case len(r.Caveats) > 0:
		r.Status = advise.StatusIncomplete
	default:
		r.Status = advise.StatusPassed
	}
	return r, nil
}

// try returns the breach, if there is one and it is the workload's fault: if more room would mend it, it is the load's.
func (l *landscape) try(v variation) (tested bool, _ *breach, _ error) {
	judge := func(st story) (tested bool, b *breach, err error) {
		err = recovered(func() (err error) {
			tested, err = l.subject.try(l.expectation, st)
			return err
		})
		if b, broken := errors.AsType[*breach](err); broken && b.rule == l.says {
			return true, b, nil
		}
		return tested, nil, err
	}
	st := l.story(v)
	tested, b, err := judge(st)
	if b == nil || l.Full || l.isNoTighter(v) {
		return tested, b, err
	}
	if l.needsRoom {
		_, roomy, err := judge(enlarged(st))
		if b.forLackOfRoom = roomy == nil; err != nil {
			return false, nil, err
		}
	}
	if b.forLackOfRoom {
		return false, nil, nil
	}
	return true, b, nil
}

// enlarged returns the story on nodes that lack nothing.
func enlarged(st story) story {
	st.Objects = slices.Clone(st.Objects)
	for i, obj := range st.Objects {
		if node, ok := obj.(*corev1.Node); ok {
			node = node.DeepCopy()
			for _, room := range []corev1.ResourceList{node.Status.Allocatable, node.Status.Capacity} {
				for name, amount := range room {
					amount.Mul(100)
					room[name] = amount
				}
			}
			st.Objects[i] = node
		}
	}
	return st
}

// shrinkingWork bounds how many objects are loaded in all to shrink one counterexample.
const shrinkingWork = 200_000

// shrink takes away ever smaller runs of parts, for as long as the same thing breaks.
func (l *landscape) shrink(v variation, b *breach) (variation, *breach) {
	work := 0
	accept := func(smaller variation) bool {
		if work > shrinkingWork || !l.isFair(smaller) {
			return false
		}
		work += len(l.story(smaller).Objects)
		_, again, _ := l.try(smaller) // what does not load is no counterexample
		if again == nil || again.cause != b.cause {
			return false
		}
		v, b = smaller, again
		return true
	}
	for before := -1; before != len(v.parts); {
		before = len(v.parts)
		for size := len(v.parts); size > 0; size /= 2 {
			for end := len(v.parts); end > 0; end -= size {
				accept(variation{slices.Delete(slices.Clone(v.parts), max(0, end-size), end), v.draw})
			}
		}
		if v.draw != 0 && accept(variation{v.parts, 0}) {
			before = -1
		}
	}
	return v, b
}

func (l *landscape) counterexample(seed int64, v variation, b *breach) *Counterexample {
	x := &Counterexample{Seed: seed, Draw: v.draw, Summary: b.message, Script: b.script}
	if b.why != nil {
		x.Why = b.why()
	}
	if b.pod != nil {
		x.Pod = nameOf(b.pod)
	}
	objects := l.story(v).Objects
	x.Brief, x.Omitted = brief(slices.DeleteFunc(slices.Clone(objects), func(obj runtime.Object) bool {
		return kube.KindOf(obj) != kube.Node && kube.Spec(obj) == nil || isAmong(obj, l.objects)
	}), b)
	if b.witness != nil {
		objects = b.witness().all()
	}
	for _, obj := range objects {
		if _, declares := obj.(*pools.Set); !declares { // it is no manifest
			x.Objects = append(x.Objects, typed(obj))
		}
	}
	return x
}
