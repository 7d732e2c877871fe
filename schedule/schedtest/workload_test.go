package schedtest_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/manifest"
	st "github.com/podfit/podfit/schedule/schedtest"
)

const (
	host = corev1.LabelHostname
	zone = corev1.LabelTopologyZone
)

func threeNodes(t st.TB) []runtime.Object {
	return []runtime.Object{
		st.Node(t, "a1").Zone("a").Build(),
		st.Node(t, "a2").Zone("a").Build(),
		st.Node(t, "b1").Zone("b").Label("disk", "ssd").Build(),
	}
}

func class(name string, value int32) runtime.Object {
	return &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value}
}

// Each assertion must pass a sound workload and fail its faulty twin.
func TestAssertions(t *testing.T) {
	web := func() *st.PodBuilder { return st.Pod(t, "web").Label("app", "shop").Request("cpu", "1") }
	space := st.SpaceOf(threeNodes(t)...)
	space.Features, space.MaxNodes, space.MaxPending = st.Plain, -1, 1
	rival := []runtime.Object{class("batch", 50), st.Pod(t, "job").Priority("batch", 50).Request("cpu", "1").Build()}

	tests := map[string]struct {
		assert        func(st.Workload, st.TB)
		sound, faulty []runtime.Object
		want          string
	}{
		"AlwaysSchedules": {
			st.Workload.AlwaysSchedules,
			web().AwayFrom("app=shop", host).Replicas(3), web().AwayFrom("app=shop", host).Replicas(4),
			"default/web-3 is Pending: 0/3 nodes are available",
		},
		"OnlyOn": {
			func(w st.Workload, t st.TB) { w.OnlyOn(t, "disk=ssd") },
			web().NodeSelector("disk", "ssd").Replicas(1), web().Replicas(1),
			`which does not match "disk=ssd"`,
		},
		"OnlyOn sees a tie": {
			func(w st.Workload, t st.TB) { w.OnlyOn(t, "!disk") },
			web().NodeSelector(zone, "a").Replicas(1), web().Replicas(1),
			"can go to node b1",
		},
		"NeverBeside": {
			func(w st.Workload, t st.TB) { w.NeverBeside(t, "app=shop", zone) },
			web().AwayFrom("app=shop", zone).Replicas(2), web().AwayFrom("app=shop", host).Replicas(2),
			"default/web-0 is beside default/web-1 in topology.kubernetes.io/zone=a",
		},
		"SpreadOver": {
			func(w st.Workload, t st.TB) { w.SpreadOver(t, 2, zone) },
			web().Spread("app=shop", zone, 1).Replicas(2), web().Near("app=shop", zone).Replicas(2),
			"not in 2: [a]",
		},
		"NeverPreemptedBy": {
			func(w st.Workload, t st.TB) { w.NeverPreemptedBy(t, rival...) },
			append(web().Priority("shop", 50).Replicas(1), class("shop", 50)), web().Replicas(1),
			"evicts default/web-0",
		},
		"SurvivesAnySingleFailure: a node": {
			st.Workload.SurvivesAnySingleFailure,
			web().Replicas(2), web().NodeSelector("disk", "ssd").Replicas(1),
			"after [LoseNode b1], default/web-0 is Pending",
		},
		"SurvivesAnySingleFailure: a zone": {
			st.Workload.SurvivesAnySingleFailure,
			web().Replicas(2), web().AwayFrom("app=shop", host).Replicas(2),
			"after [LoseZone a1]",
		},
		"SurvivesAnySingleFailure: a lost zone is still a domain": {
			st.Workload.SurvivesAnySingleFailure,
			web().Spread("app=shop", zone, 2).Replicas(2), web().Spread("app=shop", zone, 1).Replicas(2),
			"didn't match pod topology spread constraints",
		},
		"Survives": {
			func(w st.Workload, t st.TB) { w.Survives(t, space.Disruptions(2, st.Drain, st.LoseNode)) },
			web().Replicas(2), web().AwayFrom("app=shop", host).Replicas(2),
			"after [Drain a",
		},
		"Check": {
			func(w st.Workload, t st.TB) {
				w.Check(t, func(_ *schedule.Cluster, decisions []*schedule.Decision) error {
					if len(decisions) != 2 {
						return errors.New("not a pair")
					}
					return nil
				})
			},
			web().Replicas(2), web().Replicas(3),
			"not a pair",
		},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			w := st.Workload{Objects: tc.sound, Clusters: space.Around(threeNodes(t)...), Options: []st.Option{st.Runs(40)}}
			tc.assert(w, t)
			w.Objects = tc.faulty
			report := expect(t, tc.want, func(t st.TB) { tc.assert(w, t) })

			_, text, _ := strings.Cut(report, "Smallest counterexample:\n")
			objects, err := manifest.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			if len(st.Cluster(t, objects...).Queue()) == 0 {
				t.Errorf("the counterexample has no pod to explain:\n%s", text)
			}
		})
	}
}

func TestAnAssertionThatShowsNothingFails(t *testing.T) {
	w := st.Workload{Objects: st.Pod(t, "huge").Request("cpu", "1000").Replicas(1), Options: []st.Option{st.Runs(5)}}
	expect(t, "nothing was shown", func(t st.TB) { w.OnlyOn(t, "disk=ssd") })
	expect(t, "no pod to place", func(t st.TB) { w.NeverPreemptedBy(t, class("batch", 1)) })
}

func TestBadText(t *testing.T) {
	expect(t, `taint "gpu:Never"`, func(t st.TB) { st.Node(t, "n").Taint("gpu:Never") })
	expect(t, `cpu "lots"`, func(t st.TB) { st.Pod(t, "p").Request("cpu", "lots") })
	expect(t, `selector "a in"`, func(t st.TB) { st.Pod(t, "p").Near("a in", host) })
	expect(t, "no-such-file.yaml", func(t st.TB) { st.Load(t, "no-such-file.yaml") })
	expect(t, "no PriorityClass with name vip", func(t st.TB) { st.Cluster(t, st.Pod(t, "p").Priority("vip", 1).Build()) })
}

func TestDisruptions(t *testing.T) {
	daemon := st.Pod(t, "daemon").On("a1").Build()
	daemon.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "d", UID: "d", Controller: new(true)}}
	spot := corev1.Taint{Key: "spot", Effect: corev1.TaintEffectNoExecute}
	start := st.Cluster(t, append(threeNodes(t), daemon,
		st.Pod(t, "plain").On("a1").Build(),
		st.Pod(t, "tough").On("a1").Tolerate("spot:NoExecute").Request("example.com/gpu", "1").Build(),
		st.Pod(t, "neighbour").On("a2").Build())...)

	tests := []struct {
		event          st.Disruption
		open, unplaced string // nodes that take a pod of zone a or b, and pods back in the queue
		pods           int
	}{
		{st.Disruption{Kind: st.LoseNode, Node: "a1"}, "a2 b1", "plain tough", 3},
		{st.Disruption{Kind: st.LoseZone, Node: "a1"}, "b1", "neighbour plain tough", 3},
		{st.Disruption{Kind: st.Cordon, Node: "a1"}, "a2 b1", "", 4},
		{st.Disruption{Kind: st.Drain, Node: "a1"}, "a2 b1", "plain tough", 4},
		{st.Disruption{Kind: st.AddTaint, Node: "a1", Taint: spot}, "a2 b1", "plain", 3},
		{st.Disruption{Kind: st.RemoveLabel, Node: "a1", Label: zone}, "a2 b1", "", 4},
		{st.Disruption{Kind: st.LoseNode, Node: "absent"}, "a1 a2 b1", "", 4},
	}
	probe := st.Pod(t, "probe").Spread("app=none", zone, 1).Build()
	var scheduler schedule.Scheduler
	for _, tc := range tests {
		c := start.Fork()
		if err := tc.event.Apply(c); err != nil {
			t.Fatal(err)
		}
		open, err := scheduler.Feasible(c, probe)
		if err != nil {
			t.Fatal(err)
		}
		var queue []string
		for _, pod := range c.Queue() {
			queue = append(queue, pod.Name)
		}
		slices.Sort(queue)
		if strings.Join(open, " ") != tc.open || strings.Join(queue, " ") != tc.unplaced || len(c.Pods()) != tc.pods {
			t.Errorf("%v: open nodes %v, queue %v and %d pods; want [%s], [%s] and %d", tc.event, open, queue, len(c.Pods()), tc.open, tc.unplaced, tc.pods)
		}
	}
	if err := (st.Disruption{Kind: "Flood", Node: "a1"}).Apply(start); err == nil {
		t.Error("an unknown kind of disruption was applied")
	}
}
