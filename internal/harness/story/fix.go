package story

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
)

// An Offer is a fix that podfit gives for something that really went wrong in a story.
type Offer struct {
	advise.Fix
	// Check is the one that it is to mend, or "" for a fix that explain gives a Pending pod.
	Check    string
	Workload kube.Key
	// Case is that of the check in which it was tried.
	Case string
}

// Kind names the kinds of change that it makes.
func (o Offer) Kind() string {
	var kinds []string
	for _, change := range o.Changes {
		kinds = append(kinds, string(change.Kind))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), "+")
}

// Offers returns the fixes of the findings that came true in the story's first play.
func (v Verdict) Offers(s Story) (offers []Offer) {
	for _, f := range v.Findings {
		cameTrue := slices.ContainsFunc(s.Plays[0].Faults, func(fault Fault) bool {
			return fault.Workload == f.Workload && (fault.Check == string(f.Check) || f.Check == advise.Fits && fault.Check == rollout)
		})
		if !cameTrue || f.Counterexample == nil {
			continue
		}
		for _, fix := range f.Counterexample.Fixes {
			offers = append(offers, Offer{fix, string(f.Check), parseKey(f.Workload), f.Counterexample.Case})
		}
	}
	return offers
}

// LeavesPending reports whether the change left a pod without a node in the story's first play.
func (s Story) LeavesPending() bool {
	seen := s.Plays[0].Seen
	return seen != nil && slices.ContainsFunc(seen.Changed.Pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

// A Trial is a fix that was applied, and the ways in which it did not do what it said.
type Trial struct {
	Offer
	Broken []string
	// Spared is set if it names more victims than it had.
	Spared bool
}

// TryFix applies the story's change and then a check's fix, and plays the case that the fix is for.
func TryFix(ctx context.Context, c *harness.Cluster, s Story, offer Offer) (*Trial, error) {
	seen, err := s.stage(ctx, c)
	if err != nil {
		return nil, err
	}
	t, changed := &Trial{Offer: offer}, seen.Changed
	fixed, err := t.apply(ctx, c, seen.Changed)
	if err != nil || fixed == nil {
		return t, err
	}
	if event := (Event{offer.Check, offer.Case}); offer.Check != fits {
		if offer.Check == rollout {
			event.Target = offer.Workload.String()
		}
		seen = &Seen{Before: fixed, Changed: fixed}
		if err := event.happen(ctx, c, seen); err != nil {
			return t, err
		}
		for _, fault := range event.faults(seen) {
			if fault.Workload == offer.Workload.String() {
				t.fail("the case still fails: %s", fault.What)
			}
		}
	}
	t.compareVictims(c.Preempted(), slices.Concat(changed.Pods, fixed.Pods))
	return t, nil
}

// TryExplained applies the story's change, asks podfit about the pods that a new dump
// shows to be Pending, and applies the fix that choose picks. The trial is nil if there is none.
func TryExplained(ctx context.Context, c *harness.Cluster, s Story, choose func([]Offer) Offer) (*Trial, error) {
	seen, err := s.stage(ctx, c)
	if err != nil {
		return nil, err
	}
	dump, err := c.Dump(ctx)
	if err != nil {
		return nil, err
	}
	loaded, err := input(dump, nil)
	if err != nil {
		return nil, err
	}
	advisor := advise.For(loaded, loaded.Cluster)
	var offers []Offer
	for _, w := range seen.Changed.Workloads() {
		if waiting := w.Waiting(); len(waiting) > 0 {
			fixes, err := advisor.Fixes(loaded.Cluster.Pod(waiting[0].Namespace, waiting[0].Name))
			if err != nil {
				return nil, err
			}
			for _, fix := range fixes {
				offers = append(offers, Offer{Fix: fix, Workload: w.Key})
			}
		}
	}
	if len(offers) == 0 {
		return nil, nil
	}
	t := &Trial{Offer: choose(offers)}
	fixed, err := t.apply(ctx, c, seen.Changed)
	if err != nil || fixed == nil {
		return t, err
	}
	// In a rollout a pod may wait although the workload has all that it wants.
	was, now := seen.Changed.Workload(t.Workload), fixed.Workload(t.Workload)
	placed := now.Placed() - was.Placed()
	if was.Placed() >= was.Wants {
		placed = len(was.Waiting()) - len(now.Waiting())
	}
	if placed < t.Effect.Placed {
		t.fail("it places %d replicas, and said %d", placed, t.Effect.Placed)
	}
	t.compareVictims(c.Preempted(), seen.Changed.Pods)
	return t, nil
}

// stage brings the cluster to where the story's change has settled.
func (s Story) stage(ctx context.Context, c *harness.Cluster) (*Seen, error) {
	before, err := s.restore(ctx, c)
	if err != nil {
		return nil, err
	}
	seen := &Seen{Before: before}
	return seen, s.apply(ctx, c, seen)
}

func (t *Trial) fail(format string, args ...any) {
	t.Broken = append(t.Broken, fmt.Sprintf(format, args...))
}

// apply runs the commands, and holds the state in which they settle to what every fix promises. That is nil if one fails.
func (t *Trial) apply(ctx context.Context, c *harness.Cluster, before *harness.State) (*harness.State, error) {
	c.Preempted()
	for _, line := range t.Commands {
		_, err := c.Shell(ctx, line, nil)
		if refusal, refused := errors.AsType[*harness.CommandError](err); refused {
			t.fail("a command fails: %s", refusal.Stderr)
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	after, err := c.Settle(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range after.Workloads() {
		was := before.Workload(w.Key)
		named := slices.ContainsFunc(t.Effect.Evicted, func(pod *corev1.Pod) bool { return appOf(pod) == w.Key.Namespace+"/"+w.Key.Name })
		switch own := w.Key == t.Workload; {
		case w.Placed() < min(was.Placed(), w.Wants) && (own || !named):
			t.fail("%s ran %d pods and runs %d%s", w.Key, was.Placed(), w.Placed(), lack(w))
		case own && t.Check == fits && lack(w) != "":
			t.fail("%s is still short%s", w.Key, lack(w))
		case own && t.Check == rollout && !w.Rolled:
			t.fail("%s does not roll out%s", w.Key, lack(w))
		}
	}
	return after, nil
}

// compareVictims counts them by workload, since which of two like replicas goes is left to chance. Only those
// count that had a node while the cluster was at rest: a pod that waited may get one for an instant, and lose it again.
func (t *Trial) compareVictims(preempted []*corev1.Pod, atRest []corev1.Pod) {
	evicted, said := map[string]int{}, map[string]int{}
	for _, victim := range preempted {
		if slices.ContainsFunc(atRest, func(pod corev1.Pod) bool { return pod.UID == victim.UID && pod.Spec.NodeName != "" }) {
			evicted[appOf(victim)]++
		}
	}
	for _, victim := range t.Effect.Evicted {
		said[appOf(victim)]++
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(evicted)), func(app string) bool { return evicted[app] > said[app] }) {
		t.fail("it evicts %v, and said %v", evicted, said)
	}
	t.Spared = len(preempted) < len(t.Effect.Evicted)
}

// appOf names a pod's workload, by the label that the author gives it.
func appOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Labels["app"] }
