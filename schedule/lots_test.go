package schedule_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
)

func TestSeedsDrawAmongTiesAndSamples(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "liked", Operator: corev1.NodeSelectorOpExists}},
		}}},
	}}}}
	pod.Name = "web"
	// chosen counts by node the choices of 400 seeds, in a cluster whose first nodes the pod prefers.
	chosen := func(nodes, liked int) map[string]int {
		cluster := fixture.Must(schedule.NewCluster())
		for i := range nodes {
			node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("9")}}}
			if node.Name = fmt.Sprint("n", i); i < liked {
				node.Labels = map[string]string{"liked": ""}
			}
			if err := cluster.Add(node); err != nil {
				t.Fatal(err)
			}
		}
		counts := map[string]int{}
		for seed := range 400 {
			scheduler := new(schedule.Scheduler).Seeded(seed)
			d := fixture.Must(scheduler.Schedule(cluster, pod))
			if explained := fixture.Must(scheduler.Explain(cluster, pod)); explained.Node != d.Node || !slices.Contains(d.Tied(), d.Node) || seed == 0 && d.Node != "n0" {
				t.Fatalf("seed %d chooses %s, and explains %s", seed, d.Node, explained.Node)
			}
			counts[d.Node]++
		}
		return counts
	}
	if counts := chosen(100, 4); len(counts) != 4 || counts["n0"] < 70 || counts["n3"] < 70 {
		t.Errorf("four nodes that tie are chosen %v times", counts)
	}
	// kube-scheduler scores 48% of 300 nodes.
	if n := chosen(300, 1)["n0"]; n < 160 || n > 225 {
		t.Errorf("the one best node of 300 is chosen %d times", n)
	}
}
