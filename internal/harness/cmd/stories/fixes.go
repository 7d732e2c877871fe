package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/harness/story"
)

// A fixTally counts fixes by their kinds of change.
type fixTally struct {
	chosen, applied, broken map[string]int
	// begun counts the trials that have been made or are being made.
	begun int
	// spared counts the fixes that name more victims than they had.
	spared int
}

func newFixTally() fixTally {
	return fixTally{chosen: map[string]int{}, applied: map[string]int{}, broken: map[string]int{}}
}

// tryFixes applies up to two of a story's fixes: one of a check, and one for a Pending pod.
func (r *round) tryFixes(ctx context.Context, st *stage, s story.Story, verdict story.Verdict) (err error) {
	if offers := verdict.Offers(s); len(offers) > 0 {
		err = r.tryFix(ctx, st, s, func(c *harness.Cluster) (*story.Trial, error) { return story.TryFix(ctx, c, s, r.rarest(offers)) })
	}
	if s.LeavesPending() {
		err = errors.Join(err, r.tryFix(ctx, st, s, func(c *harness.Cluster) (*story.Trial, error) { return story.TryExplained(ctx, c, s, r.rarest) }))
	}
	return err
}

func (r *round) tryFix(ctx context.Context, st *stage, s story.Story, try func(*harness.Cluster) (*story.Trial, error)) error {
	var wanted bool
	r.say(func() { wanted = r.begun < r.fixes; r.begun += one(wanted) }, "")
	if !wanted {
		return nil
	}
	var t *story.Trial
	err := r.on(ctx, st, func(c *harness.Cluster) (err error) {
		t, err = try(c)
		return err
	})
	if err != nil || t == nil {
		r.say(func() { r.begun-- }, "")
		return err
	}
	outcome := "holds"
	if len(t.Broken) > 0 {
		outcome = "DOES NOT HOLD\n    " + strings.Join(slices.Concat(t.Commands, t.Broken), "\n    ")
	}
	r.say(func() {
		r.applied[t.Kind()]++
		r.spared += one(t.Spared)
		r.broken[t.Kind()] += one(len(t.Broken) > 0)
	}, "%s: fix for %s [%s]: %s: %s\n", s.Name, t.Workload, strings.TrimSpace(t.Check+" "+t.Case), t.Summary, outcome)
	return nil
}

// rarest returns the offer of the kind that has been tried least.
func (r *round) rarest(offers []story.Offer) story.Offer {
	r.mu.Lock()
	defer r.mu.Unlock()
	offer := slices.MinFunc(offers, func(a, b story.Offer) int { return r.chosen[a.Kind()] - r.chosen[b.Kind()] })
	r.chosen[offer.Kind()]++
	return offer
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (t *fixTally) summary() (text string) {
	for _, kind := range slices.Sorted(maps.Keys(t.applied)) {
		text += fmt.Sprintf("%-32s %3d applied, %d did not hold\n", kind, t.applied[kind], t.broken[kind])
	}
	return text + fmt.Sprintf("%d fixes applied, %d did not hold, %d evicted fewer than they named\n", sum(t.applied), sum(t.broken), t.spared)
}
