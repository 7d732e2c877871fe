package schedule_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/reference"
	"github.com/podfit/podfit/schedule/schedtest"
)

// placements words each pod as "name@node", with "?node" for a nomination.
func placements(c *schedule.Cluster) (all []string) {
	for _, p := range c.Pods() {
		words := p.Name + "@" + p.Spec.NodeName
		if p.Status.NominatedNodeName != "" {
			words += "?" + p.Status.NominatedNodeName
		}
		all = append(all, words)
	}
	return all
}

func commit(t *testing.T, c *schedule.Cluster, p *corev1.Pod) *schedule.Decision {
	t.Helper()
	d := fixture.Must(standard.Schedule(c, p))
	if err := c.Commit(d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestCommit(t *testing.T) {
	base := cluster(node("a"), pod("old", on("a"), asks("cpu: 3")), pod("low", rank(4), nominated("a")), pod("peer", rank(5), nominated("a")))
	for _, tc := range []struct {
		pod  *corev1.Pod
		want string
	}{
		{pod("fits", rank(5), nominated("a")), "[fits@a low@?a old@a peer@?a]"},
		{pod("evicts", rank(5), asks("cpu: 2")), "[evicts@a low@ peer@?a]"},
		{pod("fails", asks("cpu: 2"), nominated("a")), "[fails@ low@?a old@a peer@?a]"},
		{pod("ineligible", asks("cpu: 2"), nominated("a"), spec("preemptionPolicy: Never")), "[ineligible@?a low@?a old@a peer@?a]"},
		{pod("gated", gated, nominated("a")), "[gated@?a low@?a old@a peer@?a]"},
	} {
		c, given := base.Fork(), tc.pod.DeepCopy()
		if err := c.Add(tc.pod); err != nil {
			t.Fatal(err)
		}
		commit(t, c, tc.pod)
		fixture.Equal(t, tc.pod.Name, fmt.Sprint(placements(c)), tc.want)
		fixture.Equal(t, "the caller's pod", tc.pod, given)
	}
	commit(t, base, pod("outsider", asks("cpu: 9"), nominated("a")))
	fixture.Equal(t, "a Pending pod is not added", fmt.Sprint(placements(base)), "[low@?a old@a peer@?a]")
}

func TestAFailedCommitChangesNothing(t *testing.T) {
	victim := pod("victim", on("a"))
	c := cluster(node("a"), victim, pod("nominee", rank(-1), nominated("a")))
	evicting := func(p *corev1.Pod, node string, bindings ...schedule.Binding) *schedule.Decision {
		return &schedule.Decision{Pod: p, Outcome: schedule.Preempts, Node: node, Victims: []*corev1.Pod{victim}, Bindings: bindings}
	}
	fixture.Fails(t, c.Commit(nil), "no pod")
	fixture.Fails(t, c.Commit(evicting(nil, "a")), "no pod")
	fixture.Fails(t, c.Commit(evicting(pod("p"), "gone")), `Pod default/p: the cluster has no node "gone"`)
	fixture.Fails(t, c.Commit(evicting(pod("p", asks("cpu: -1")), "a")), "requests[cpu]")
	fixture.Fails(t, c.Commit(evicting(pod("p"), "a", schedule.Binding{})), "claim")
	fixture.Equal(t, "the pods", placements(c), []string{"nominee@?a", "victim@a"})
}

func TestBindingCopiesTopologyLabelsFrom135(t *testing.T) {
	for version, want := range map[string]string{"1.34": "map[app:web]", "1.35": "map[app:web topology.kubernetes.io/zone:z1]"} {
		c, p := clusterAt(version, node("a", labelled("topology.kubernetes.io/zone: z1"))), pod("p", labelled("app: web"))
		commit(t, c, p)
		fixture.Equal(t, version, fmt.Sprint(c.Pod("", "p").Labels), want)
		fixture.Equal(t, "the caller's labels", len(p.Labels), 1)
	}
}

func TestCommitKeepsBudgetsCounted(t *testing.T) {
	web, full := labelled("app: web"), asks("cpu: 4")
	c := cluster(node("a"), node("b"), node("c"), pod("web-a", web, full, on("a")), pod("web-b", web, full, on("b")), pod("other", full, rank(1), on("c")),
		object[policyv1.PodDisruptionBudget]("web", spec("minAvailable: 1, selector: {matchLabels: {app: web}}"),
			status("expectedPods: 2, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1")))
	evicts := func(name string) string { return gist(commit(t, c, pod(name, full, rank(9)))) }
	fixture.Equal(t, "the first preemptor", evicts("one"), "Preempts a web-a")
	fixture.Equal(t, "the second spares the budget", gist(explain(c, pod("two", full, rank(9)))), "Preempts c other")
	if err := c.Add(node("d", offers("cpu: 1"))); err != nil {
		t.Fatal(err)
	}
	commit(t, c, pod("web-d", web, asks("cpu: 1")))
	fixture.Equal(t, "until a replacement has a node", evicts("two"), "Preempts b web-b")
}

func TestADecisionOutlivesItsCluster(t *testing.T) {
	c := cluster(node("b"), node("c"), node("a"))
	d := commit(t, c, pod("p"))
	c.Remove(node("b"), node("c"))
	if err := c.Add(node("x"), node("z")); err != nil {
		t.Fatal(err)
	}
	explain(c, pod("q"))
	fixture.Equal(t, "Tied", d.Tied(), []string{"a", "b", "c"})
}

func TestScheduleAll(t *testing.T) {
	for _, tc := range []struct {
		name    string
		objects objects
		want    []string
	}{
		{
			"each pod sees those before it",
			objects{node("a"), node("b"), pod("one", asks("cpu: 3")), pod("two", asks("cpu: 3")), pod("first", asks("cpu: 3"), rank(1)), pod("held", gated)},
			[]string{"first: Scheduled a", "one: Scheduled b", "two: Pending", "held: Gated"},
		},
		{
			"a pod waits for one later in the queue",
			objects{
				node("a", inZone("z1")), pod("web", near(term("cache", "zone"))),
				pod("cache", labelled("app: cache"), near(term("db", "zone"))), pod("db", labelled("app: db")),
			},
			[]string{"web: Scheduled a", "cache: Scheduled a", "db: Scheduled a"},
		},
		{
			"a victim from the queue is tried again, and one that was running is not",
			objects{
				node("a", inZone("z1"), offers("cpu: 8")), node("b", offers("cpu: 3")), pod("db", labelled("app: db"), rank(8), spec("nodeSelector: {zone: z1}")),
				pod("web", rank(9), asks("cpu: 8"), near(term("cache", "zone"))), pod("cache", rank(9), labelled("app: cache"), near(term("db", "zone"))),
				pod("batch", asks("cpu: 3")), pod("running", on("a"), asks("cpu: 1")),
			},
			[]string{"web: Preempts a batch running", "cache: Scheduled a", "db: Scheduled a", "batch: Scheduled b"},
		},
	} {
		c := cluster(tc.objects...)
		var got []string
		for _, d := range fixture.Must(standard.ScheduleAll(c)) {
			got = append(got, d.Pod.Name+": "+gist(d))
			fixture.Equal(t, "where "+d.Pod.Name+" is", c.Pod("", d.Pod.Name).Spec.NodeName, d.Node)
		}
		fixture.Equal(t, tc.name, got, tc.want)
		fixture.Equal(t, "the running victim", c.Pod("", "running"), nil)
	}
}

func TestScheduleAllLeavesNoPodThatCouldBePlaced(t *testing.T) {
	t.Parallel()
	forAll(t, 100, schedtest.Space{MaxNodes: 4, MinPending: 6}.Scenarios(), func(s schedtest.Scenario, _ uint64) string {
		for _, p := range s.Pending {
			s.Objects = append(slices.Clip(s.Objects), p)
		}
		c := cluster(s.Objects...)
		for _, d := range fixture.Must(standard.ScheduleAll(c)) {
			if p := c.Pod(d.Pod.Namespace, d.Pod.Name); p.Spec.NodeName != d.Node || !d.Placed() && explain(c, p).Placed() {
				return fmt.Sprintf("%s is reported as %s, but is on %q and would now be %s", p.Name, gist(d), p.Spec.NodeName, gist(explain(c, p)))
			}
		}
		return disagreement(c, reference.NewCluster("", c.Objects()...), variant{}, c.Queue())
	})
}

// A nomination that lapses frees room as a placement cannot, so it too calls for another try.
func TestScheduleAllRetriesOnceANominationLapses(t *testing.T) {
	c := cluster(node("a"), pod("small", asks("cpu: 1")), pod("huge", asks("cpu: 9"), nominated("a")))
	fixture.Must(standard.ScheduleAll(c))
	fixture.Equal(t, "the pods", placements(c), []string{"huge@", "small@a"})
}

func TestScheduleAllIsAllOrNothing(t *testing.T) {
	s := withPredicates(prepared("Picky", func(_ *schedule.Cluster, p *corev1.Pod) (schedule.Filter, error) {
		if p.Name == "second" {
			return nil, errors.New("unreadable")
		}
		return nil, nil
	}))
	c := cluster(node("a"), pod("first"), pod("second"))
	_, err := s.ScheduleAll(c)
	fixture.Fails(t, err, "Pod default/second: Picky: unreadable")
	fixture.Equal(t, "the pods", placements(c), []string{"first@", "second@"})
	_, err = s.ScheduleAll(nil)
	fixture.Fails(t, err, "cluster")
}
