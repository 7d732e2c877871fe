package schedule_test

// What the engine keeps from one decision to the next shows only on many nodes, and over many changes.

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
)

// fleet has a few sizes of node, among them ones on which round requests come to whole percentages.
func (d dice) fleet(nodes int) (all objects) {
	for i := range nodes {
		size := oneOf(d, "cpu: 4, memory: 16Gi", "cpu: 4, memory: 16Gi", "cpu: 10, memory: 10000Mi", "cpu: 3920m, memory: 15234567Ki", "cpu: 64, memory: 192Gi")
		if d.chance(3) {
			size = oneOf(d, "cpu: 0, memory: 1Gi", "cpu: 100m, memory: 100Mi", fmt.Sprintf("cpu: 4, memory: %dKi", 16_000_000+i))
		}
		all = append(all, node(fmt.Sprint("n", d.IntN(1000), "-", i), offers(size+", pods: "+oneOf(d, "110", "110", "4")), inZone(oneOf(d, "a", "b", "c"))))
	}
	return all
}

// apps returns the pieces of a few sorts of pod.
func (d dice) apps(n int, cpus ...string) (all [][]string) {
	for i := range n {
		app := fmt.Sprint("app", i)
		requests := oneOf(d, "cpu: "+oneOf(d, cpus...)+", memory: "+oneOf(d, "100Mi", "1Gi", "333Mi", "4000Mi"), "cpu: "+oneOf(d, cpus...))
		soft := spec("topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + oneOf(d, corev1.LabelHostname, "zone") +
			", whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {tier: all}}}]")
		rule := oneOf(d, "{}", "{}", "{}", soft, awayFrom(term(app, corev1.LabelHostname)), spec("nodeSelector: {zone: a}"))
		all = append(all, []string{labelled("tier: all, app: " + app), asks(requests), rule, rank(oneOf(d, 0, 0, 5, 9))})
	}
	return all
}

// wander changes a family of forks in turn, and holds the decision for a pod to the reference scheduler's after each change.
func (d dice) wander(t *testing.T, first *schedule.Cluster, steps int, next func(name string) *corev1.Pod, disturb func(*schedule.Cluster)) map[schedule.Outcome]int {
	t.Helper()
	version, v, family, outcomes := d.version(), variant{}, []*schedule.Cluster{first}, map[schedule.Outcome]int{}
	if d.chance(25) {
		v.Fit.Strategy = schedule.MostAllocated
	}
	setVersion(first, version)
	s := fixture.Must(schedule.New(v.profile()))
	for step := range steps {
		c := family[oneOf(d, 0, 0, 0, d.IntN(len(family)))]
		if d.chance(5) {
			family = append(family, c.Fork())
		}
		if pods := c.Pods(); d.chance(15) {
			c.Remove(oneOf(d, pods...))
		}
		disturb(c)
		p := next(fmt.Sprint("new", step))
		want, got := reference.Schedule(reference.NewCluster(version, c.Objects()...), v.args(), p), fixture.Must(s.Schedule(c, p))
		want.Feasible, want.Scores, want.Candidates = nil, nil, nil
		if found := difference("Schedule", want, answerOf(got)); found != "" {
			t.Fatalf("step %d, version %q, pod %+v: %s", step, version, p.Spec, found)
		}
		// The reference draws no lots. Explain does, and tries every node plainly.
		if seeded := s.Seeded(1 + step); got.Outcome == schedule.Preempts {
			quick, plain := fixture.Must(seeded.Schedule(c, p)), fixture.Must(seeded.Explain(c, p))
			fixture.Equal(t, "a seeded draw", quick.Node == plain.Node && slices.Equal(quick.Tied(), plain.Tied()) && slices.Equal(quick.Victims, plain.Victims), true)
		}
		fixture.Equal(t, "FeasibleSet", fixture.Must(s.FeasibleSet(c, p)).Len(), len(fixture.Must(s.Feasible(c, p))))
		if outcomes[got.Outcome]++; got.Outcome == schedule.Preempts && d.chance(50) {
			p.Status.NominatedNodeName = got.Node
			must(t, c.Add(p))
		} else {
			must(t, c.Commit(got))
		}
	}
	return outcomes
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestClassesOfNodesAnswerAsTheReferenceDoes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		d := newDice(seed)
		all, apps := d.fleet(oneOf(d, 40, 140)), d.apps(6, "100m", "40m", "250m", "1", "137m", "0")
		for i, nodes := 0, len(all); i < nodes*d.IntN(4)+1; i++ {
			all = append(all, pod(fmt.Sprint("old", i), append(oneOf(d, apps...), on(all[d.IntN(nodes)].(*corev1.Node).Name))...))
		}
		outcomes := d.wander(t, cluster(all...), 60, func(name string) *corev1.Pod { return pod(name, oneOf(d, apps...)...) }, func(c *schedule.Cluster) {
			if d.chance(5) {
				must(t, c.Add(node(oneOf(d, c.Nodes()...).Name(), inZone("a"))))
			}
		})
		if outcomes[schedule.Scheduled] < 30 {
			t.Errorf("seed %d placed too few pods to show anything: %v", seed, outcomes)
		}
	}
}

func TestVictimsOnManyNodesAreThoseOfTheReference(t *testing.T) {
	t.Parallel()
	preemptions := 0
	for seed := range uint64(8) {
		d := newDice(seed)
		var all objects
		apps, nodes := d.apps(8, "700m", "900m", "1100m"), oneOf(d, 20, 135)
		for i := range nodes {
			all = append(all, node(fmt.Sprint("n", i), inZone(oneOf(d, "a", "b"))))
			for j := range 4 {
				started := status(fmt.Sprintf("startTime: '2025-01-0%dT00:00:00Z'", oneOf(d, 1, 1, 1+int(seed%2))))
				p := pod(fmt.Sprint("old", i, "-", j), append(oneOf(d, apps...), on(fmt.Sprint("n", i)), started)...)
				all = append(all, p)
			}
		}
		budget := func() *policyv1.PodDisruptionBudget {
			name := fmt.Sprint("app", d.IntN(4))
			selector := cmp.Or(oneOf(d, "", "", "", "", "app: app0"), "app: "+name)
			return object[policyv1.PodDisruptionBudget](name, spec("selector: {matchLabels: {"+selector+"}}"),
				status(fmt.Sprintf("disruptionsAllowed: %d, disruptedPods: {%s}", d.IntN(3), oneOf(d, "", "", "", "old0-0: '2025-01-01T00:00:00Z'"))))
		}
		outcomes := d.wander(t, cluster(all...), 40, func(name string) *corev1.Pod {
			return pod(name, asks("cpu: "+oneOf(d, "1500m", "2", "3", "5", "900m")), rank(oneOf(d, 0, 3, 7, 10)))
		}, func(c *schedule.Cluster) {
			if d.chance(40) {
				must(t, c.Add(budget()))
			} else if d.chance(10) {
				c.Remove(budget())
			}
		})
		preemptions += outcomes[schedule.Preempts]
	}
	if preemptions < 100 {
		t.Errorf("only %d pods preempted", preemptions)
	}
}

func TestALargeBatchIsIndexedAsItsPodsWouldBeOneByOne(t *testing.T) {
	t.Parallel()
	d := newDice(18)
	nodes, apps := d.fleet(140), d.apps(6, "1m", "2m", "0")
	var pods objects
	for i := range 2500 {
		name, home := fmt.Sprint("old", i), on(oneOf(d, nodes...).(*corev1.Node).Name)
		switch {
		case d.chance(2):
			pods = append(pods, pod(fmt.Sprint("old", d.IntN(i+1)), home, status("phase: "+oneOf(d, "Running", "Succeeded"))))
		case d.chance(2):
			pods = append(pods, pod(name, oneOf(d, apps...)...))
		default:
			pods = append(pods, pod(name, append(oneOf(d, apps...), home)...))
		}
	}
	together, singly := cluster(append(nodes, pods...)...), cluster(nodes...)
	for _, p := range pods {
		must(t, singly.Add(p))
	}
	fixture.Equal(t, "the pods", slices.Equal(together.Pods(), singly.Pods()) && slices.Equal(together.Queue(), singly.Queue()), true)
	for i, n := range together.Nodes() {
		fixture.Equal(t, "the pods of "+n.Name(), slices.Equal(n.Pods(), singly.Nodes()[i].Pods()), true)
	}
	d.wander(t, together, 6, func(name string) *corev1.Pod { return pod(name, oneOf(d, apps...)...) }, func(*schedule.Cluster) {})
}
