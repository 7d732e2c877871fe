package advise_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

func withRule(p schedule.Predicate) *schedule.Scheduler {
	profile := schedule.DefaultProfile()
	profile.Predicates = append(profile.Predicates, p)
	return must(schedule.New(profile))
}

func TestACheckGoesByTheClusterThatItWasGiven(t *testing.T) {
	written := read(t, zoned("a", "a", "a"), deployment("web", 2, "3", ""))
	failing := func(a *advise.Advisor) []string {
		return must(a.Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.NodeLoss}, Draws: 1}))[0].Failing
	}
	for _, in := range []input{written, written.dumped(t)} {
		c := in.Cluster.Fork()
		must(in.Scheduler.ScheduleAll(c))
		fixture.Equal(t, "once the pods are placed", failing(advise.For(in.Result, c)), []string(nil))

		must(in.Scheduler.Place(c, c.Nodes()[0].Pods()[0], "n3"))
		c.Remove(c.Nodes()[0].Object())
		fixture.Equal(t, "without the spare node", failing(advise.For(in.Result, c)), []string{"n2", "n3"})
		fixture.Equal(t, "with no objects", failing(advise.New(nil, c)), []string{"n2", "n3"})

		if err := c.AddNode("n4", c.Nodes()[0].Object()); err != nil {
			t.Fatal(err)
		}
		fixture.Equal(t, "with another", failing(advise.New(nil, c, in.Objects()...)), []string(nil))
	}
	_, err := advise.New(nil, nil).Check(t.Context(), advise.CheckOptions{})
	fixture.Fails(t, err, "nothing to check")
}

func TestAPanicInARuleIsTheErrorOfACheck(t *testing.T) {
	written := read(t, zoned("a", "a"), deployment("web", 2, "1", ""))
	s := withRule(schedule.PredicateFunc("Faulty", func(pod *corev1.Pod, _ schedule.Node) bool { return pod.Spec.Affinity.NodeAffinity == nil }))
	// It is met while the input settles, and in the cases of a dump.
	for _, in := range []input{written, written.dumped(t)} {
		_, err := advise.New(s, in.Cluster, in.Objects()...).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.Drain}})
		fixture.Fails(t, err, "panic in", "library_test.go", "nil pointer")
	}
}

func TestAllThatRunsLongEndsWithItsContext(t *testing.T) {
	text := strings.Join([]string{zoned("a", "a"), deployment("web", 50, "100m", ""), pod("big", "9", "")}, "\n---\n")
	in := read(t, text)
	for name, question := range map[string]func(context.Context, *schedule.Scheduler, *advise.Advisor) error{
		"Fixes": func(ctx context.Context, _ *schedule.Scheduler, a *advise.Advisor) error {
			_, err := a.FixesContext(ctx, in.Cluster.Pod("", "big"))
			return err
		},
		"Capacity": func(ctx context.Context, _ *schedule.Scheduler, a *advise.Advisor) error {
			_, err := a.CapacityContext(ctx, in.first(), 0)
			return err
		},
		"Check": func(ctx context.Context, _ *schedule.Scheduler, a *advise.Advisor) error {
			_, err := a.Check(ctx, advise.CheckOptions{})
			return err
		},
		"sim.Start": func(ctx context.Context, s *schedule.Scheduler, _ *advise.Advisor) error {
			_, err := sim.Start(sim.Options{Scheduler: s, Context: ctx}, in.Admitted)
			return err
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		var asked atomic.Int32
		s := withRule(schedule.PredicateFunc("Stop", func(*corev1.Pod, schedule.Node) bool { asked.Add(1); cancel(); return true }))
		a := advise.New(s, in.Cluster, in.Objects()...)
		if err := question(ctx, s, a); !errors.Is(err, context.Canceled) || asked.Load() > 10 {
			t.Errorf("%s: %v, after %d verdicts", name, err, asked.Load())
		}
		if fixes := must(a.Fixes(in.Cluster.Pod("", "big"))); len(fixes) == 0 {
			t.Errorf("after %s, the Advisor has no fix", name)
		}
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := load.Load([]load.Source{load.Text("all.yaml", text)}, load.Options{Context: ended})
	fixture.Equal(t, "Load", errors.Is(err, context.Canceled), true)
	s := must(sim.Start(sim.Options{}, in.Admitted))
	start := s.Now()
	if err := s.FailNode("n1"); err != nil {
		t.Fatal(err)
	}
	s.SetContext(ended)
	fixture.Equal(t, "Advance", errors.Is(s.Advance(time.Hour), context.Canceled) && s.Now().Equal(start), true)
}

// needsRack is a rule, its filter and its cause.
type needsRack struct{ rack string }

func (needsRack) Name() string     { return "NeedsRack" }
func (r needsRack) String() string { return "the node is not wired to " + r.rack }

func (needsRack) Prepare(_ *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	return needsRack{pod.Spec.Subdomain}, nil
}

func (r needsRack) Check(node schedule.Node) []schedule.Reason {
	if node.Object().Annotations["rack"] == r.rack {
		return nil
	}
	return []schedule.Reason{{Unresolvable: true, Cause: r}}
}

func (r needsRack) Remedies() []schedule.Remedy {
	return []schedule.Remedy{
		{Summary: "do something useless", Node: func(node *corev1.Node) { node.Labels["useless"] = "yes" }},
		{Summary: "ask for no rack", Pod: func(spec *corev1.PodSpec) { spec.Subdomain = "" }},
		{Summary: "wire the node", Node: func(node *corev1.Node) { node.Annotations = map[string]string{"rack": r.rack} }},
	}
}

func TestARulesOwnRemediesAreTried(t *testing.T) {
	in := read(t, node("n1", "", "unschedulable: true"), deployment("web", 2, "1", "subdomain: east"))
	in.Scheduler = withRule(needsRack{})
	var summaries []string
	for _, fix := range must(advise.For(in.Result, in.Cluster).Fixes(in.first())) {
		summaries = append(summaries, fix.Summary)
		if fixed, output, _ := in.run(t, strings.Join(fix.Commands, "\n")+"\nsleep 100"); len(fixed.Pending()) > 0 {
			t.Errorf("%s leaves a pod Pending\n%s", fix, output)
		}
	}
	if want := []string{"Uncordon node n1, and ask for no rack", "Uncordon node n1, and wire the node"}; len(summaries) < 2 || !slices.Equal(summaries[:2], want) {
		t.Errorf("got %q", summaries)
	}
}
