package schedtest_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
	st "github.com/podfit/podfit/schedule/schedtest"
)

var crowded = st.Space{Features: st.Priorities, MinNodes: 2, MaxNodes: 3, MaxPodsPerNode: 5}.Scenarios()

var lawRuns = flag.Int("law-runs", 40, "how many scenarios each built-in rule is held to the laws in")

func TestBuiltInRulesKeepTheLaws(t *testing.T) {
	t.Parallel()
	features := map[string]st.Features{
		"NodeUnschedulable": st.Taints, "TaintToleration": st.Taints, "NodeAffinity": st.NodeAffinity, "NodePorts": st.Ports,
		"NodeResourcesFit": st.Resources, "PodTopologySpread": st.Spread, "InterPodAffinity": st.PodAffinity, "ImageLocality": st.Images,
		"VolumeRestrictions": st.Volumes, "NodeVolumeLimits": st.Volumes, "VolumeBinding": st.Volumes, "VolumeZone": st.Volumes,
		"NodeResourcesBalancedAllocation": st.Resources,
	}
	scenarios := func(name string) st.Generator[st.Scenario] {
		return st.Space{Features: features[name] | st.Priorities | st.Lifecycle, MinNodes: 2, MaxNodes: 4, MaxPodsPerNode: 3, MaxPending: 2}.Scenarios()
	}
	profile := schedule.DefaultProfile()
	for _, p := range profile.Predicates {
		if features[p.Name()] != 0 { // the generators give the others nothing to refuse
			st.CheckPredicate(t, p, scenarios(p.Name()), st.Runs(*lawRuns))
		}
	}
	for _, s := range profile.Scorers {
		if name := s.Scorer.Name(); features[name]&^st.Volumes != 0 {
			st.CheckScorer(t, s.Scorer, scenarios(name), st.Runs(*lawRuns))
		}
	}
}

// A rule is a predicate whose filter is given.
type rule struct{ filter schedule.Filter }

func (rule) Name() string { return "Rule" }

func (r rule) Prepare(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) { return r.filter, nil }

// occupied calls a node that holds a pod hopeless, though eviction would empty it.
type occupied struct{}

func (occupied) Check(node schedule.Node) []schedule.Reason {
	if len(node.Pods()) == 0 {
		return nil
	}
	return []schedule.Reason{{Message: "occupied", Unresolvable: true}}
}

// lazyBulk fails every node one by one, and none in bulk.
type lazyBulk struct{}

func (lazyBulk) Check(schedule.Node) []schedule.Reason { return []schedule.Reason{{Message: "no"}} }
func (lazyBulk) Narrow(schedule.NodeSet)               {}

func TestFaultyPredicatesBreakTheirLaw(t *testing.T) {
	calls := 0
	tests := map[string]schedule.Predicate{
		"is deterministic": schedule.PredicateFunc("Alternate", func(*corev1.Pod, schedule.Node) bool {
			calls++
			return calls%2 == 0
		}),
		"leaves its input alone": schedule.PredicateFunc("Stamp", func(_ *corev1.Pod, node schedule.Node) bool {
			node.Object().Labels["seen"] = "true"
			return true
		}),
		"Narrow agrees with Check":                 rule{lazyBulk{}},
		"no eviction cures an unresolvable reason": rule{occupied{}},
		// A database needs another pod beside it, so one that is tried first is evicted though it could stay.
		"keeps the preemption invariants": schedule.PredicateFunc("Chaperone", func(_ *corev1.Pod, node schedule.Node) bool {
			lonely := 0
			for _, pod := range node.Pods() {
				if pod.Labels["app"] == "db" {
					lonely++
				} else {
					lonely--
				}
			}
			return lonely <= 0 && len(node.Pods()) < 3
		}),
	}
	for law, p := range tests {
		expect(t, `breaks the law "`+law+`"`, func(t st.TB) { st.CheckPredicate(t, p, crowded, st.Runs(2000)) })
	}
}

func TestFaultyScorersBreakTheirLaw(t *testing.T) {
	var calls int64
	tests := map[string]func(*corev1.Pod, schedule.Node) int64{
		"scores are in range": func(_ *corev1.Pod, node schedule.Node) int64 { return 100 - 30*int64(len(node.Pods())) },
		"is deterministic": func(*corev1.Pod, schedule.Node) int64 {
			calls++
			return calls % 100
		},
		"leaves its input alone": func(pod *corev1.Pod, _ schedule.Node) int64 {
			pod.Spec.Hostname = "scored"
			return 0
		},
	}
	for law, score := range tests {
		expect(t, `breaks the law "`+law+`"`, func(t st.TB) { st.CheckScorer(t, schedule.ScorerFunc("Faulty", score), crowded) })
	}
}

func TestARuleThatPanicsOrNeverEndsIsReportedWithItsSeed(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for want, onThree := range map[string]func(){"panic: oops\nFound on run ": func() { panic("oops") }, "endless loop? schedtest.Patience allows longer\nFound on run ": func() { <-release }} {
		p := schedule.PredicateFunc("Brittle", func(_ *corev1.Pod, node schedule.Node) bool {
			if len(node.Pods()) == 3 {
				onThree()
			}
			return true
		})
		if report := expect(t, want, func(t st.TB) { st.CheckPredicate(t, p, crowded, st.Patience(2*time.Second)) }); strings.Count(report, "\n  in ") > 4 {
			t.Errorf("the stack is not short:\n%s", report)
		}
	}
}

// doubtful passes the nodes with fewer than three pods, and has a caveat.
type doubtful struct{}

func (doubtful) Check(node schedule.Node) []schedule.Reason {
	return slices.Repeat([]schedule.Reason{{Message: "full"}}, min(len(node.Pods())/3, 1))
}

func (doubtful) Abilities() schedule.Abilities {
	return schedule.Abilities{Caveats: []string{"a guess"}}
}

func TestACaveatIsNeverDropped(t *testing.T) {
	scheduler := fixture.Must(schedule.New(schedule.Profile{Predicates: []schedule.Predicate{rule{doubtful{}}}}))
	w := st.Workload{Objects: st.Pod(t, "p").Replicas(1), Scheduler: scheduler, Clusters: crowded, Options: []st.Option{st.Runs(20)}}
	for name, test := range map[string]func(st.TB){
		"laws":                  func(t st.TB) { st.CheckPredicate(t, rule{doubtful{}}, crowded, st.Runs(20)) },
		"an assertion":          func(t st.TB) { w.Check(t, func(*schedule.Cluster, []*schedule.Decision) error { return nil }) },
		"one that has failed":   func(t st.TB) { w.OnlyOn(t, "disk=ssd") },
		"one that shows little": func(t st.TB) { w.NeverBeside(t, "app=none", "rack") },
	} {
		var logged transcript
		if test(&logged); !strings.Contains(logged.log, "caveat: a guess") {
			t.Errorf("%s logs no caveat: %+v", name, logged)
		}
		expect(t, "caveat: a guess", test) // without a log, it is a failure
	}
}

func TestProfileLaws(t *testing.T) {
	tier := func(pod *corev1.Pod) string { return pod.Labels["tier"] }
	calls := 0
	for law, twins := range map[string][2]schedule.Profile{
		"Order is an order": {
			{Order: func(_ *schedule.Cluster, a, b *corev1.Pod) int { return strings.Compare(tier(a), tier(b)) }},
			{Order: func(_ *schedule.Cluster, a, b *corev1.Pod) int { return either(tier(a) < tier(b), -1, 1) }},
		},
		"CompareCandidates is an order": {
			{CompareCandidates: func(_ *schedule.Cluster, a, b priority.Candidate) int { return len(a.Victims) - len(b.Victims) }},
			{CompareCandidates: func(_ *schedule.Cluster, a, b priority.Candidate) int { return (len(a.Victims) - len(b.Victims)) / 2 }},
		},
		"MayEvict is deterministic": {
			{MayEvict: func(_ *schedule.Cluster, _, victim *corev1.Pod) bool { return tier(victim) != "front" }},
			{MayEvict: func(*schedule.Cluster, *corev1.Pod, *corev1.Pod) bool { calls++; return calls%3 != 0 }},
		},
		"a gang's members agree on it": {
			{Gang: func(_ *schedule.Cluster, pod *corev1.Pod) (map[string]string, int) {
				return either(tier(pod) == "", nil, map[string]string{"tier": tier(pod)}), 2
			}},
			{Gang: func(_ *schedule.Cluster, pod *corev1.Pod) (map[string]string, int) { return pod.Labels, 2 }},
		},
	} {
		scenarios := st.Space{Features: st.Plain, MinNodes: 3}.Scenarios()
		expect(t, "", func(t st.TB) { st.CheckProfile(t, twins[0], scenarios, st.Runs(30)) })
		expect(t, `breaks the law "`+law+`"`, func(t st.TB) { st.CheckProfile(t, twins[1], scenarios) })
	}
	expect(t, "nothing to try", func(t st.TB) { st.CheckProfile(t, schedule.DefaultProfile(), crowded) })
}
