package schedule_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/schedtest"
)

type preparer struct {
	name    string
	prepare func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error)
}

func prepared(name string, prepare func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error)) schedule.Predicate {
	return preparer{name, prepare}
}

func (p preparer) Name() string { return p.name }

func (p preparer) Prepare(c *schedule.Cluster, pod *corev1.Pod) (schedule.Filter, error) {
	return p.prepare(c, pod)
}

type checker func(schedule.Node) []schedule.Reason

func (f checker) Check(n schedule.Node) []schedule.Reason { return f(n) }

// giving refuses every node for these reasons.
func giving(name string, reasons ...schedule.Reason) schedule.Predicate {
	return prepared(name, func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) {
		return checker(func(schedule.Node) []schedule.Reason { return reasons }), nil
	})
}

func hasLabel(key string) schedule.Predicate {
	return schedule.PredicateFunc(key, func(_ *corev1.Pod, n schedule.Node) bool { return n.Object().Labels[key] != "" })
}

func withPredicates(more ...schedule.Predicate) *schedule.Scheduler {
	return scheduler(func(p *schedule.Profile) { p.Predicates = append(p.Predicates, more...) })
}

// blame words each node's reasons as "node: predicate predicate".
func blame(d *schedule.Decision) (all []string) {
	for _, verdict := range d.Nodes {
		words := verdict.Node + ":"
		for _, reason := range verdict.Reasons {
			words += " " + reason.Predicate
		}
		all = append(all, words)
	}
	return all
}

func TestCombinators(t *testing.T) {
	c := cluster(node("both", labelled("ssd: x, gpu: x")), node("gpu", labelled("gpu: x")), node("neither"))
	ssd, gpu, idle := hasLabel("ssd"), hasLabel("gpu"), schedule.NodePorts{}
	for want, predicate := range map[string]schedule.Predicate{
		"[both: gpu: ssd neither: ssd gpu]":    schedule.All("All", ssd, idle, gpu),
		"[both: gpu: neither: ssd gpu]":        schedule.Any("Any", ssd, gpu),
		"[both: Not gpu: neither:]":            schedule.Not("Not", ssd),
		"[both: gpu: neither:]":                schedule.All("Vacuous", schedule.All("Empty"), schedule.Any("Idle", ssd, idle)),
		"[both: None gpu: None neither: None]": schedule.Any("None"),
		"[both: Not gpu: Not neither: Not]":    schedule.Not("Not", idle),
		"[both: NoSSD gpu: neither: gpu]":      schedule.All("Nested", gpu, schedule.Not("NoSSD", ssd)),
	} {
		s := withPredicates(predicate)
		d := fixture.Must(s.Explain(c, pod("p")))
		fixture.Equal(t, predicate.Name(), fmt.Sprint(blame(d)), want)
		fixture.Equal(t, predicate.Name(), fixture.Must(s.Schedule(c, pod("p"))).Tied(), fixture.Must(s.Feasible(c, pod("p"))))
	}
}

func TestOwnReasonsInTheMessage(t *testing.T) {
	const (
		futile = " preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling."
		tried  = " preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod."
	)
	final, curable := giving("Final", schedule.Reason{Message: "never", Unresolvable: true}), giving("Curable", schedule.Reason{Message: "not now"})
	for want, predicate := range map[string]schedule.Predicate{
		"1 node(s) didn't satisfy plugin(s) [ssd]." + tried:  hasLabel("ssd"),
		"1 node(s) didn't satisfy plugin(s) [Mute]." + tried: giving("Mute", schedule.Reason{}),
		"1 never." + futile:            schedule.Any("Any", final, final),
		"1 never, 1 not now." + futile: schedule.All("All", curable, final),
		"1 never, 1 not now." + tried:  schedule.Any("Any", curable, final),
	} {
		d := fixture.Must(withPredicates(predicate).Explain(cluster(node("a")), pod("p")))
		fixture.Equal(t, predicate.Name(), d.Message, "0/1 nodes are available: "+want)
		fixture.Equal(t, "a reason without a cause", d.Nodes[0].Reasons[0].Detail(), d.Nodes[0].Reasons[0].Message)
	}
}

// seats allows so many pods in the whole cluster. Its filter can follow changes, or must be prepared again.
type seats struct{ free int }

func (s *seats) PodAdded(*corev1.Pod, schedule.Node)   { s.free-- }
func (s *seats) PodRemoved(*corev1.Pod, schedule.Node) { s.free++ }

func (s *seats) Check(schedule.Node) []schedule.Reason {
	if s.free > 0 {
		return nil
	}
	return []schedule.Reason{{Message: "no seat"}}
}

func seated(limit int) schedule.Predicate {
	return prepared("Seats", func(c *schedule.Cluster, _ *corev1.Pod) (schedule.Filter, error) {
		return &seats{limit - len(c.Pods()) + len(c.Queue())}, nil
	})
}

func TestOwnPredicatesTakePartInPreemption(t *testing.T) {
	byCount := schedule.PredicateFunc("Count", func(_ *corev1.Pod, n schedule.Node) bool { return len(n.Pods()) < 3 })
	byRequests := schedule.PredicateFunc("Requests", func(_ *corev1.Pod, n schedule.Node) bool { return n.Requested("example.com/seat") < 3 })
	crowded := schedule.PredicateFunc("Crowded", func(_ *corev1.Pod, n schedule.Node) bool { return n.Requested("pods") >= 3 })
	lazy := prepared("Lazy", func(c *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
		if len(c.Pods())-len(c.Queue()) < 3 {
			return nil, nil
		}
		return giving("", schedule.Reason{}).Prepare(c, p)
	})
	seat := asks("example.com/seat: 1")
	for name, predicate := range map[string]schedule.Predicate{
		"a function of the pods":     byCount,
		"a function of the requests": byRequests,
		"updated":                    seated(3),
		"prepared again":             opaque{seated(3), true},
		"with nothing left to check": lazy,
		"updated in All":             schedule.All("All", schedule.NodePorts{}, seated(3)),
		"prepared again in Any":      schedule.Any("Any", hasLabel("absent"), opaque{seated(3), true}),
		"in Not":                     schedule.Not("Not", crowded),
	} {
		s := withPredicates(predicate)
		c := cluster(node("a"), pod("high", on("a"), rank(9), seat), pod("mid", on("a"), rank(2), seat), pod("low", on("a"), rank(1), seat))
		decide := func() string { return gist(fixture.Must(s.Explain(c, pod("p", rank(5))))) }
		fixture.Equal(t, name, decide(), "Preempts a low")
		for i, want := range []string{"Preempts a mid low", "Pending"} {
			if err := c.Add(pod(fmt.Sprint("nominee", i), rank(5), nominated("a"), seat)); err != nil {
				t.Fatal(err)
			}
			fixture.Equal(t, name+", beside nominated pods", decide(), want)
		}
	}
}

func TestARuleSeesTheNodeAsItWouldBe(t *testing.T) {
	var seen []string
	spy := schedule.PredicateFunc("Spy", func(_ *corev1.Pod, n schedule.Node) bool {
		seen = append(seen, fmt.Sprint(names(n.Pods()), n.Requested("cpu"), n.Requested("memory")))
		return n.Requested("cpu") < 3000
	})
	c := cluster(node("a"), pod("high", on("a"), rank(9)), pod("low", on("a"), asks("cpu: 2, memory: 5")), pod("tiny", on("a")),
		pod("nominee", rank(5), nominated("a"), asks("cpu: 1")))
	for _, predicate := range []schedule.Predicate{spy, opaque{spy, true}} {
		seen = nil
		fixture.Must(withPredicates(predicate).Schedule(c, pod("p", rank(5))))
		slices.Sort(seen)
		fixture.Equal(t, "the states", slices.Compact(seen), []string{
			"[high nominee low tiny] 3000 5", "[high nominee low] 3000 5", "[high nominee tiny] 1000 0", "[high nominee] 1000 0", "[high tiny] 0 0", "[high] 0 0",
		})
	}
}

// A built-in filter that is told of changes must end up as one prepared after them, however it is asked.
func TestBuiltinFiltersFollowUpdates(t *testing.T) {
	t.Parallel()
	space := schedtest.Space{Features: schedtest.PodAffinity | schedtest.Spread | schedtest.Ports | schedtest.Taints, MinPending: 4}
	forAll(t, 100, space.Scenarios(), func(s schedtest.Scenario, _ uint64) string {
		c, p := cluster(s.Objects...), s.Pending[0]
		if miscountsSpread(&schedule.Decision{Pod: p}) {
			return ""
		}
		for _, predicate := range schedule.DefaultProfile().Predicates {
			filter, _ := fixture.Must(predicate.Prepare(c, p)).(schedule.UpdatableFilter)
			if filter == nil {
				continue
			}
			changed := c.Fork()
			for i, other := range s.Pending[1:] {
				n := changed.Nodes()[i%len(c.Nodes())]
				if pods := n.Pods(); len(pods) > 0 {
					changed.Remove(pods[0])
					filter.PodRemoved(pods[0], n)
				}
				other = other.DeepCopy()
				if other.Spec.NodeName = n.Name(); changed.Add(other) != nil {
					return "a pod was refused"
				}
				filter.PodAdded(other, n)
			}
			fresh, narrowed := fixture.Must(predicate.Prepare(changed, p)), changed.NodeSet()
			filter.(schedule.BulkFilter).Narrow(narrowed)
			for _, n := range changed.Nodes() {
				if want := fresh == nil || len(fresh.Check(n)) == 0; want != (len(filter.Check(n)) == 0) || want != narrowed.Has(n) {
					return predicate.Name() + " is stale on " + n.Name()
				}
			}
		}
		return ""
	})
}

// stricter embeds a built-in, which must not make the scheduler overlook its own Prepare.
type stricter struct{ schedule.NodePorts }

func (stricter) Prepare(c *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
	return hasLabel("ssd").Prepare(c, p)
}

func TestEmbeddingABuiltin(t *testing.T) {
	s := fixture.Must(schedule.New(schedule.Profile{Predicates: []schedule.Predicate{stricter{}}}))
	fixture.Equal(t, "Feasible", fixture.Must(s.Feasible(cluster(node("a"), node("b", labelled("ssd: x"))), pod("p"))), []string{"b"})
}

func scoring(name string, scores map[string]int64) schedule.Scorer {
	return schedule.ScorerFunc(name, func(_ *corev1.Pod, n schedule.Node) int64 { return scores[n.Name()] })
}

func TestOwnScorers(t *testing.T) {
	c := cluster(node("a"), node("b"), node("c"), node("off", spec("unschedulable: true")))
	cheap, fast := scoring("Cheap", map[string]int64{"a": 100, "b": 50, "off": -1}), scoring("Fast", map[string]int64{"b": 33, "c": 50})
	silent := schedule.NodeAffinity{}.Scorer()
	for _, tc := range []struct {
		scorers []schedule.Weighted
		want    string
	}{
		{nil, "[a b c] map[]"},
		{[]schedule.Weighted{weigh(cheap, 1), weigh(fast, 1), weigh(silent, 1)}, "[a] map[Cheap:50 Fast:33]"},
		{[]schedule.Weighted{weigh(cheap, 1), weigh(fast, 2)}, "[b] map[Cheap:50 Fast:66]"},
		{[]schedule.Weighted{weigh(schedule.Blend("Mix", weigh(cheap, 1), weigh(fast, 4), weigh(silent, 1)), 2)}, "[c] map[Mix:60]"},
		{[]schedule.Weighted{weigh(schedule.Blend("Silent", weigh(silent, 1)), 1), weigh(schedule.Blend("Empty"), 1)}, "[a b c] map[]"},
	} {
		d := fixture.Must(scheduler(func(p *schedule.Profile) { p.Scorers = tc.scorers }).Explain(c, pod("p")))
		fixture.Equal(t, "the best, and b's scores", fmt.Sprint(d.Tied(), d.Nodes[1].Scores), tc.want)
	}
}

func TestFaultyRulesGiveErrors(t *testing.T) {
	c := cluster(node("a"), node("b"), pod("low", on("a"), rank(-1)))
	broken := prepared("Broken", func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) { return nil, errors.New("unreadable") })
	brittle := prepared("Brittle", func(state *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
		if state.Pod("", "low") == nil {
			return broken.Prepare(state, p)
		}
		return giving("", schedule.Reason{}).Prepare(state, p)
	})
	for want, predicate := range map[string]schedule.Predicate{
		"Pod default/p: Broken: unreadable":  broken,
		"Any: Broken: unreadable":            schedule.Any("Any", hasLabel("ssd"), broken),
		"Not: part 0 is nil":                 schedule.Not("Not", nil),
		"Pod default/p: Brittle: unreadable": brittle,
		"Inner: NodeAffinity: preferred":     schedule.All("Inner", opaque{schedule.NodeAffinity{Added: negativeWeight}, false}),
	} {
		_, err := withPredicates(predicate).Schedule(c, pod("p"))
		fixture.Fails(t, err, want)
	}
	blend := func(s schedule.Scorer, weight int64) schedule.Scorer {
		return schedule.Blend("Mix", schedule.Weighted{Scorer: s, Weight: weight})
	}
	for want, scorer := range map[string]schedule.Scorer{
		"High: node b scores 101: it must be from 0 to 100": scoring("High", map[string]int64{"b": 101}),
		"Mix: Low: node a scores -1":                        blend(scoring("Low", map[string]int64{"a": -1}), 1),
		"Mix: scorer Idle has weight 0":                     blend(scoring("Idle", nil), 0),
		"Mix: NodeResourcesFit: strategy":                   blend(struct{ schedule.Scorer }{schedule.NodeResourcesFit{Strategy: "Random"}.Scorer()}, 1),
	} {
		_, err := scheduler(func(p *schedule.Profile) { p.Scorers = []schedule.Weighted{{Scorer: scorer, Weight: 1}} }).Explain(c, pod("p"))
		fixture.Fails(t, err, want)
	}
}

func TestBuiltinsAloneRefuseBadInput(t *testing.T) {
	c, bad, profile := cluster(node("a")), pod("p", asks("cpu: -1")), schedule.DefaultProfile()
	for _, predicate := range profile.Predicates {
		_, err := predicate.Prepare(c, bad)
		fixture.Fails(t, err, "requests[cpu]")
	}
	for _, w := range append(profile.Scorers, schedule.Weighted{Scorer: schedule.Blend("Mix")}) {
		_, err := w.Scorer.Prepare(c, bad, c.NodeSet())
		fixture.Fails(t, err, "requests[cpu]")
		fixture.Equal(t, w.Scorer.Name()+" has no opinion of no nodes", fixture.Must(w.Scorer.Prepare(cluster(), pod("p"), cluster().NodeSet())), nil)
	}
}

// opaque hides all of a predicate but its public interface, and with plain all of its filter but Check.
type opaque struct {
	schedule.Predicate
	plain bool
}

func (o opaque) Prepare(c *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
	f, err := o.Predicate.Prepare(c, p)
	if f != nil && o.plain {
		f = struct{ schedule.Filter }{f}
	}
	return f, err
}
