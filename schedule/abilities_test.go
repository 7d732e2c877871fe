package schedule_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
)

// An ableFilter is nothing but a verdict and some abilities: it is neither bulk nor updatable.
type ableFilter struct {
	checker
	abilities func() schedule.Abilities
}

func (f ableFilter) Abilities() schedule.Abilities { return f.abilities() }

// able passes the nodes that the abilities allow.
func able(name string, a schedule.Abilities) schedule.Predicate {
	return prepared(name, func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) {
		return ableFilter{func(n schedule.Node) []schedule.Reason {
			if a.Refusal != nil || a.Pinned != nil && !slices.Contains(a.Pinned, n.Name()) {
				return []schedule.Reason{{Message: "not here", Unresolvable: true}}
			}
			return nil
		}, func() schedule.Abilities { return a }}, nil
	})
}

func only(predicates ...schedule.Predicate) *schedule.Scheduler {
	return fixture.Must(schedule.New(schedule.Profile{Predicates: predicates, NoPreemption: true}))
}

func TestTwoPodsNeverGetOneVolume(t *testing.T) {
	binding := schedule.VolumeBinding{}
	for name, predicates := range map[string][]schedule.Predicate{
		"in All":       {schedule.All("x", binding)},
		"in Any":       {schedule.Any("x", hasLabel("absent"), schedule.All("y", binding))},
		"listed twice": {binding, schedule.All("x", binding, binding)},
	} {
		c := cluster(node("a"), diskClass(noProvisioner), volume("v"), claim("one"), claim("two"),
			pod("p", mounts("one")), pod("q", mounts("two")))
		decisions := fixture.Must(only(predicates...).ScheduleAll(c))
		fixture.Equal(t, name, bindings(decisions[0])+" "+bindings(decisions[1]), "Scheduled a[one=v] Pending[]")
	}
}

func TestOnlyAPartThatPassesReserves(t *testing.T) {
	c := cluster(node("a", labelled("ssd: x")), diskClass(noProvisioner), volume("v"), claim("data"),
		pod("low", on("a"), asks("cpu: 4")))
	binding, ssd := schedule.VolumeBinding{}, hasLabel("ssd")
	roomy := schedule.All("Roomy", binding, schedule.NodeResourcesFit{})
	for want, predicate := range map[string]schedule.Predicate{
		"Scheduled a[]":          schedule.Any("Any", roomy, ssd),
		"Scheduled a[data=v]":    schedule.Any("Any", schedule.All("Ssd", ssd), binding),
		"Preempts a low[data=v]": schedule.Any("Any", roomy, hasLabel("absent")),
	} {
		// The opaque part makes the scheduler prepare the whole again for each state that it tries.
		for _, p := range []schedule.Predicate{predicate, schedule.All("Again", predicate, opaque{ssd, true})} {
			s := fixture.Must(schedule.New(schedule.Profile{Predicates: []schedule.Predicate{p}}))
			d := fixture.Must(s.Schedule(c, pod("p", mounts("data"), asks("cpu: 1"), rank(1))))
			fixture.Equal(t, p.Name(), bindings(d), want)
		}
	}
}

func TestRefusalsAndPinsPassThroughCombinators(t *testing.T) {
	c, never := cluster(node("a"), node("b"), node("c")), giving("Never", schedule.Reason{Message: "never"})
	refuses := able("Refuses", schedule.Abilities{Refusal: &schedule.Reason{Message: "no licence"}})
	ab, bc := able("AB", schedule.Abilities{Pinned: []string{"a", "b"}}), able("BC", schedule.Abilities{Pinned: []string{"b", "c"}})
	const pinnedBy = "node(s) didn't satisfy plugin(s) "
	for _, tc := range []struct {
		predicates []schedule.Predicate
		want       string
	}{
		{[]schedule.Predicate{refuses}, "no licence"},
		{[]schedule.Predicate{able("Mute", schedule.Abilities{Refusal: &schedule.Reason{}})}, pinnedBy + "[Mute]"},
		{[]schedule.Predicate{schedule.All("x", ab, refuses)}, "no licence"},
		{[]schedule.Predicate{schedule.Any("x", refuses, refuses)}, "no licence"},
		{[]schedule.Predicate{schedule.Not("x", refuses)}, "3 never"},
		{[]schedule.Predicate{bc, ab}, "1 never, 2 " + pinnedBy + "[AB BC]"},
		{[]schedule.Predicate{schedule.All("x", ab, bc)}, "1 never, 2 " + pinnedBy + "[x]"},
		{[]schedule.Predicate{schedule.Any("x", ab, bc)}, "3 never"},
		{[]schedule.Predicate{schedule.Any("x", refuses, ab)}, "1 " + pinnedBy + "[x], 2 never"},
		{[]schedule.Predicate{schedule.Any("x", ab, schedule.NodePorts{})}, "3 never"},
		{[]schedule.Predicate{schedule.Not("x", ab)}, "1 never, 2 " + pinnedBy + "[x]"},
	} {
		d := fixture.Must(only(append(tc.predicates, never)...).Schedule(c, pod("p")))
		fixture.Equal(t, "the message", d.Message, "0/3 nodes are available: "+tc.want+".")
	}
}

func TestUncountedReasons(t *testing.T) {
	p := giving("Two", schedule.Reason{Message: "first", Uncounted: true},
		schedule.Reason{Message: "second", Unresolvable: true, Uncounted: true})
	d := fixture.Must(withPredicates(schedule.Any("x", p, p)).Explain(cluster(node("a")), pod("p")))
	fixture.Equal(t, "the reasons", len(d.Nodes[0].Reasons), 4)
	fixture.Equal(t, "the message", d.Message, "0/1 nodes are available: 1 first. "+
		"preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod.")
}

// A ranker is a scorer whose ranking is given.
type ranker func(*schedule.Cluster) (schedule.Ranking, error)

func (ranker) Name() string { return "Ranker" }

func (r ranker) Prepare(c *schedule.Cluster, _ *corev1.Pod, _ schedule.NodeSet) (schedule.Ranking, error) {
	return r(c)
}

func rankedBy(r ranker) *schedule.Scheduler {
	return fixture.Must(schedule.New(schedule.Profile{Scorers: []schedule.Weighted{weigh(r, 1)}}))
}

type doubtfulRanking struct{}

func (doubtfulRanking) Score(schedule.Node) int64 { return 0 }

func (doubtfulRanking) Abilities() schedule.Abilities {
	return schedule.Abilities{Caveats: []string{"prices are old"}}
}

func TestOwnCaveats(t *testing.T) {
	late := prepared("Late", func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) {
		var a schedule.Abilities
		return ableFilter{func(schedule.Node) []schedule.Reason {
			a.Caveats = []string{"the search was cut short"}
			return nil
		}, func() schedule.Abilities { return a }}, nil
	})
	doubtful := ranker(func(*schedule.Cluster) (schedule.Ranking, error) { return doubtfulRanking{}, nil })
	s := fixture.Must(schedule.New(schedule.Profile{
		Predicates: []schedule.Predicate{schedule.Not("x", schedule.Not("y", schedule.VolumeBinding{})), schedule.Any("z", late)},
		Scorers:    []schedule.Weighted{weigh(schedule.Blend("Mix", weigh(doubtful, 1)), 1)},
	}))
	d := fixture.Must(s.Schedule(cluster(node("a"), node("b"), claim("data", assumed)), pod("p", mounts("data"))))
	fixture.Equal(t, "the caveats", d.Caveats, []string{"its class is unknown", "prices are old", "the search was cut short"})
}

func TestAFilterThatIgnoresPodsIsPreparedOnce(t *testing.T) {
	c := cluster(node("a"), pod("low", on("a"), asks("cpu: 4")))
	for _, ignores := range []bool{true, false} {
		times := 0
		counted := prepared("Counted", func(c *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
			times++
			return able("", schedule.Abilities{IgnoresPods: ignores}).Prepare(c, p)
		})
		s := withPredicates(schedule.All("x", counted, hasLabel(corev1.LabelHostname)))
		fixture.Equal(t, "the decision", gist(fixture.Must(s.Schedule(c, pod("p", rank(1), asks("cpu: 1"))))), "Preempts a low")
		fixture.Equal(t, "prepared once", times == 1, ignores)
	}
}

func TestOwnSchedulerErrors(t *testing.T) {
	c, failure := cluster(node("a"), node("b")), fmt.Errorf("asking: %w", schedule.SchedulerError{Message: "no inventory"})
	failing := schedule.All("x", prepared("Failing", func(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) { return nil, failure }))
	for _, s := range []*schedule.Scheduler{only(failing), rankedBy(func(*schedule.Cluster) (schedule.Ranking, error) { return nil, failure })} {
		d := fixture.Must(s.Explain(c, pod("p")))
		fixture.Equal(t, "the decision", fmt.Sprint(gist(d), " ", d.Message, " ", d.Failed), "Pending no inventory true")
		fixture.Equal(t, "with gates", gist(fixture.Must(s.Schedule(c, pod("p", gated)))), "Gated")
	}
	_, err := only(failing).Feasible(c, pod("p"))
	fixture.Equal(t, "a quick question fails", errors.Is(err, failure), true)
}

type unlicensed struct{ schedule.Predicate }

func (unlicensed) Validate() error { return errors.New("no licence") }

func TestNewValidatesInsideCombinators(t *testing.T) {
	_, err := schedule.New(schedule.Profile{
		Predicates: []schedule.Predicate{schedule.Not("x", unlicensed{hasLabel("ssd")})},
		Scorers:    []schedule.Weighted{weigh(schedule.Blend("y", weigh(schedule.NodeResourcesFit{Strategy: "Random"}.Scorer(), 1)), 1)},
	})
	fixture.Fails(t, err, "predicate x: ssd: no licence")
	fixture.Fails(t, err, "scorer y: NodeResourcesFit: strategy")
}

// byZone scores a node with the number in its zone label, and counts how often it is asked.
type byZone struct{ asked *int }

func (r byZone) Score(n schedule.Node) int64 {
	*r.asked++
	return int64(strings.Count(n.Object().Labels["zone"], "i")) * 30
}

type groupedByZone struct {
	byZone
	c *schedule.Cluster
}

func (r groupedByZone) Groups() (groups []schedule.NodeSet) {
	for _, zone := range []string{"i", "iii", "iii", "absent"} {
		set := r.c.NodeSet()
		set.Keep(affinity.NodeRules{Selector: affinity.SelectorOf(map[string]string{"zone": zone})})
		groups = append(groups, set)
	}
	return append(groups, schedule.NodeSet{})
}

type boundedByZone struct{ byZone }

func (boundedByZone) Bound(n schedule.Node) int64 { return int64(len(n.Object().Labels["zone"])) * 30 }

func TestOwnRankingsSpareNodes(t *testing.T) {
	var all objects
	for i := range 300 {
		all = append(all, node(fmt.Sprint("n", i), inZone([]string{"i", "ii", "iii"}[i%3])))
	}
	c, asked := cluster(all...), 0
	plain := byZone{&asked}
	want := fixture.Must(rankedBy(func(*schedule.Cluster) (schedule.Ranking, error) { return plain, nil }).Schedule(c, pod("p")))
	fixture.Equal(t, "nodes asked about, and tied", fmt.Sprint(asked, len(want.Tied())), "300 100")
	for ranking, most := range map[schedule.Ranking]int{groupedByZone{plain, c}: 102, boundedByZone{plain}: 150} {
		asked = 0
		d := fixture.Must(rankedBy(func(*schedule.Cluster) (schedule.Ranking, error) { return ranking, nil }).Schedule(c, pod("p")))
		fixture.Equal(t, "the best nodes", d.Tied(), want.Tied())
		if asked > most {
			t.Errorf("%T was asked about %d nodes, want at most %d", ranking, asked, most)
		}
	}
}

func TestRetryOnIsThatOfTheFiltersThatRefuse(t *testing.T) {
	const always = schedule.NodeAdded
	c := cluster(node("a", inZone("z")), pod("low", on("a"), asks("cpu: 3")))
	storage := able("Storage", schedule.Abilities{Pinned: []string{}, RetryOn: schedule.ObjectChanged})
	for name, tc := range map[string]struct {
		pod  *corev1.Pod
		more []schedule.Predicate
		want schedule.Change
	}{
		"placed":              {pod("p"), nil, 0},
		"gated":               {pod("p", gated), nil, 0},
		"no such node":        {pod("p", spec("nodeSelector: {zone: y1}")), nil, always},
		"no room":             {pod("p", asks("cpu: 2"), near(term("db", "zone"))), nil, always | schedule.PodRemoved},
		"preempting":          {pod("p", asks("cpu: 2"), rank(1)), nil, always | schedule.PodRemoved},
		"room, but not alone": {pod("p", asks("cpu: 2"), near(term("db", "zone")), rank(1)), nil, schedule.AnyChange},
		"no claim":            {pod("p", mounts("data")), nil, always | schedule.ObjectChanged},
		"a silent rule":       {pod("p"), []schedule.Predicate{hasLabel("ssd")}, schedule.AnyChange},
		"in All":              {pod("p"), []schedule.Predicate{schedule.All("x", storage, schedule.NodeResourcesFit{})}, always | schedule.ObjectChanged | schedule.PodRemoved},
		"in Not":              {pod("p"), []schedule.Predicate{schedule.Not("x", schedule.NodeResourcesFit{})}, schedule.AnyChange},
	} {
		fixture.Equal(t, name, fixture.Must(withPredicates(tc.more...).Schedule(c, tc.pod)).RetryOn, tc.want)
	}
}

func TestABuiltinFilterOutlivesTheDecision(t *testing.T) {
	c := cluster(node("a", inZone("z")), node("b", inZone("w")), pod("db", on("a"), labelled("app: db")))
	var kept schedule.Filter
	keeper := prepared("Keeper", func(c *schedule.Cluster, p *corev1.Pod) (_ schedule.Filter, err error) {
		kept, err = schedule.InterPodAffinity{}.Prepare(c, p)
		return nil, err
	})
	fixture.Must(only(keeper).Schedule(c, pod("p", near(term("db", "zone")))))
	explain(cluster(node("c")), pod("q", awayFrom(term("db", "zone"))))
	nodes := c.Nodes()
	fixture.Equal(t, "the reasons of a and b", fmt.Sprint(len(kept.Check(nodes[0])), len(kept.Check(nodes[1]))), "0 1")
}
