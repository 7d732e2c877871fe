package sim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

// fleet returns nodes in three zones, and Deployments of 20 replicas, each with a budget.
// A third spread over the zones, and a third keep to one replica a node.
func fleet(nodes, pods int) []runtime.Object {
	var texts []string
	for i := range nodes {
		texts = append(texts, strings.Replace(node(fmt.Sprint("n", i), string(rune('a'+i%3))), "cpu: 2", "cpu: 16", 1))
	}
	for i := range pods / 20 {
		app := fmt.Sprint("app-", i)
		rules := []string{"", apart(app), "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone," +
			" whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: " + app + "}}}],"}
		texts = append(texts, set("Deployment", app, "replicas: 20,", podSpec(fmt.Sprint(100+i%7*50, "m"), rules[i%3])), budget(app, app, "maxUnavailable: 1"))
	}
	return parse(texts...)
}

func lose(b *testing.B, s *sim.Simulator, fail func(*sim.Simulator) error) *sim.Simulator {
	s = s.Fork()
	if err := errors.Join(fail(s), s.Settle()); err != nil || len(s.Pending()) > 0 {
		b.Fatalf("%d pods are Pending, error %v", len(s.Pending()), err)
	}
	return s
}

// BenchmarkZoneLoss loses one of three zones of 1,000 nodes and 20,000 pods, and settles, with events on.
func BenchmarkZoneLoss(b *testing.B) {
	base := startFrom(b, fleet(1000, 20_000)...).Simulator
	var after *sim.Simulator
	for b.Loop() {
		after = lose(b, base, func(s *sim.Simulator) error { return s.FailZone("a") })
	}
	running := 0
	for _, p := range after.Pods() {
		if kube.Active(p) && kube.Ready(p) {
			running++
		}
	}
	if running != 20_000 {
		b.Fatalf("%d pods run", running)
	}
	b.ReportMetric(float64(len(after.Pods())-running), "replaced")
}

// BenchmarkNodeLoss forks a cluster of 1,000 nodes and 30,000 pods, loses one node and settles, with events off.
func BenchmarkNodeLoss(b *testing.B) {
	base, err := sim.New(sim.Options{NoEvents: true}, fleet(1000, 30_000)...)
	if err != nil {
		b.Fatal(err)
	}
	for i := 0; b.Loop(); i++ {
		lose(b, base, func(s *sim.Simulator) error { return s.FailNode(fmt.Sprint("n", i%1000)) })
	}
}

// BenchmarkNew starts 100 nodes and 1,000 pods from manifests.
func BenchmarkNew(b *testing.B) {
	objects := fleet(100, 1000)
	for b.Loop() {
		startFrom(b, objects...)
	}
}

func BenchmarkFork(b *testing.B) {
	base := startFrom(b, fleet(1000, 20_000)...)
	for b.Loop() {
		base.Fork()
	}
}
