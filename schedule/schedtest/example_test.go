package schedtest_test

import (
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/prop"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/schedtest"
	"github.com/podfit/podfit/taints"
)

// headline stands in for a *testing.T. It prints the first line of each failure.
type headline struct{}

func (headline) Helper() {}

func (headline) Errorf(format string, args ...any) {
	line, _, _ := strings.Cut(fmt.Sprintf(format, args...), "\n")
	fmt.Println(line)
}

func (h headline) Fatalf(format string, args ...any) { h.Errorf(format, args...) }

func ExampleCluster() {
	var t headline
	c := schedtest.Cluster(t,
		schedtest.Node(t, "n1").Build(),
		schedtest.Node(t, "n2").Taint("gpu:NoSchedule").Build(),
		schedtest.Pod(t, "cache").Request("cpu", "3").On("n1").Build(),
	)
	var scheduler schedule.Scheduler
	d, _ := scheduler.Schedule(c, schedtest.Pod(t, "train").Request("cpu", "2").Tolerate("gpu:NoSchedule").Build())
	fmt.Println(d.Outcome, d.Node)
	// Output: Scheduled n2
}

func ExampleWorkload_OnlyOn() {
	var t headline
	ours := schedtest.Node(t, "db-1").Label("pool", "db").Taint("dedicated=db:NoSchedule").Build()
	db := schedtest.Workload{
		Objects:  schedtest.Pod(t, "db").Tolerate("dedicated=db:NoSchedule").Replicas(1),
		Clusters: schedtest.Space{Features: schedtest.Plain, MaxNodes: 1}.Around(ours),
	}
	db.OnlyOn(t, "pool=db")
	// Output: default/db-0 can go to node n0, which does not match "pool=db"
}

func ExampleCheckScorer() {
	var t headline
	emptiest := schedule.ScorerFunc("Emptiest", func(_ *corev1.Pod, node schedule.Node) int64 {
		return schedule.MaxScore - 40*int64(len(node.Pods()))
	})
	schedtest.CheckScorer(t, emptiest, schedtest.Space{MinNodes: 2, MaxNodes: 2, MaxPending: 1, Features: schedtest.Plain}.Scenarios())
	// Output: Emptiest breaks the law "scores are in range" for default/pending-0: node n1 scores -20, outside 0 to 100
}

func ExampleForAll() {
	var t headline
	schedtest.ForAll(t, schedtest.Space{}.Nodes(), func(node *corev1.Node) error {
		if !taints.Allow(nil, node.Spec.Taints) {
			return fmt.Errorf("%s keeps pods away", node.Spec.Taints[0].ToString())
		}
		return nil
	})
	// Output: dedicated=db:NoSchedule keeps pods away
}

func ExampleGenerator_Gen() {
	everything := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	property := prop.ForAll(func(taint corev1.Taint) bool {
		return taints.Tolerates(everything, taint)
	}, schedtest.Space{}.Taints().Gen())
	fmt.Println(property.Check(gopter.DefaultTestParametersWithSeed(1)).Status)
	// Output: PASSED
}

// In a fuzz target the bytes are the fuzzer's.
func ExampleGenerator_FromBytes() {
	scenario := schedtest.Space{}.Scenarios().FromBytes(nil)
	c, _ := schedule.NewCluster(scenario.Objects...)
	fmt.Println(len(c.Nodes()), "node,", len(scenario.Pending), "pod")
	// Output: 1 node, 1 pod
}

func ExampleDecisionOptions() {
	var t headline
	c := schedtest.Cluster(t, schedtest.Node(t, "n1").Build(), schedtest.Node(t, "n2").Taint("gpu:NoSchedule").Build())
	var scheduler schedule.Scheduler
	got, _ := scheduler.Explain(c, schedtest.Pod(t, "web").Request("cpu", "1").Build())
	again, _ := scheduler.Explain(c.Fork(), got.Pod)
	want := &schedule.Decision{Pod: schedtest.Pod(t, "web").Build(), Outcome: schedule.Scheduled, Node: "n1"}

	fmt.Println(cmp.Equal(again, got, schedtest.DecisionOptions()))
	fmt.Println(cmp.Equal(want, got, schedtest.DecisionOptions()))
	fmt.Println(cmp.Equal(want, got, schedtest.DecisionOptions(), schedtest.IgnoreExplanations()))
	// Output:
	// true
	// false
	// true
}
