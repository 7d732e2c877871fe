package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
)

func TestANodesTotalNeverWraps(t *testing.T) {
	for _, name := range []string{"memory", "example.com/bytes"} {
		vast := asks(name + ": 5E")
		c := cluster(node("a"), node("b"), pod("first", vast, on("a")))
		for _, batch := range []objects{
			{pod("second", vast, on("a"))},
			{pod("second", vast, nominated("a"))},
			{pod("other", vast, on("absent")), pod("second", vast, on("absent"))},
		} {
			if err := c.Add(batch...); err == nil || !strings.Contains(err.Error(), "Pod default/second: spec.containers: Forbidden: the requests for "+name) {
				t.Errorf("%s: %v", name, err)
			}
		}
		for _, batch := range []objects{
			{pod("first", vast, on("a")), pod("first", vast, on("a"))},
			{pod("done", vast, on("a"), status("phase: Succeeded"))},
			{pod("second", vast, on("a")), pod("first", vast, on("b"))},
		} {
			if err := c.Add(batch...); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestVastRequestsArePlacedExactly(t *testing.T) {
	low, high := rank(1), rank(2)
	for name, c := range map[string]struct {
		cluster objects
		pod     *corev1.Pod
		want    string
	}{
		"the largest request": {objects{node("a")}, pod("p", asks(`memory: "9223372036854775807"`)), "Pending"},
		"a lack past 64 bits": {
			objects{node("a"), pod("kept", asks("memory: 9E"), on("a"), high), pod("small", on("a"), low)},
			pod("p", asks("memory: 9E"), high), "Pending",
		},
		"a victim's vast share of another resource": {
			objects{node("a"), pod("victim", asks("cpu: 4, memory: 9E"), on("a"), low)},
			pod("p", asks("cpu: 1"), high), "Preempts a victim",
		},
	} {
		got := gist(fixture.Must(standard.Schedule(clusterAt("1.33", c.cluster...), c.pod)))
		fixture.Equal(t, name, got, c.want)
	}
}

func TestScoresOfVastAmounts(t *testing.T) {
	scores := func(s *schedule.Scheduler, c *schedule.Cluster, p *corev1.Pod) string {
		d := fixture.Must(s.Explain(c, p))
		fixture.Equal(t, "the choice", fixture.Must(s.Schedule(c, p)).Node, d.Node)
		return fmt.Sprint(d.Node, " ", d.Nodes[0].Scores["NodeResourcesFit"], " ", d.Nodes[0].Scores["NodeResourcesBalancedAllocation"])
	}
	vast := cluster(node("a", offers("memory: 8E")), node("b", offers("memory: 4E")))
	fixture.Equal(t, "a quarter of a vast node", scores(&standard, vast, pod("p", asks("cpu: 1, memory: 2E"))), "a 75 100")

	unfiltered := scheduler(func(p *schedule.Profile) {
		p.Predicates = slices.DeleteFunc(p.Predicates, func(p schedule.Predicate) bool { return p.Name() == "NodeResourcesFit" })
	})
	full := cluster(node("a"), node("b"), pod("held", asks("cpu: 1, memory: 9E"), on("a")))
	fixture.Equal(t, "an overfull node", scores(unfiltered, full, pod("p", asks("cpu: 1, memory: 9E"))), "a 25 75")
}
