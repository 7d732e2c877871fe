package advise_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/podfit/podfit/schedule/advise"
)

// fleet is nodes of 4 CPUs in three zones, a fifth of them tainted.
func fleet(size int) string {
	nodes := make([]string, size)
	for i := range nodes {
		spec := ""
		if i%5 == 4 {
			spec = dedicated
		}
		nodes[i] = node(fmt.Sprintf("node-%04d", i), fmt.Sprintf("%s: zone-%d, disk: %s", zone, i%3, []string{"ssd", "hdd"}[i%2]), spec)
	}
	return strings.Join(nodes, "\n---\n")
}

// BenchmarkCheck runs on a dump of 1,000 nodes and 30,000 pods, of 1,000 Deployments with budgets.
// A third of them keep their pods on different hosts. Settling the simulator is part of the time.
func BenchmarkCheck(b *testing.B) {
	documents := []string{fleet(1000)}
	for i := range 1000 {
		name, spec := fmt.Sprint("app-", i), "tolerations: [{key: team, operator: Exists}], "
		if i%3 == 0 {
			spec += podRule("podAntiAffinity", name, hostname, "")
		}
		documents = append(documents, deployment(name, 30, fmt.Sprint(40+i%80, "m"), spec), budget(name, "maxUnavailable: 1"))
	}
	in := read(b, documents...).dumped(b)
	for _, name := range advise.Checks() {
		b.Run(string(name), func(b *testing.B) {
			for b.Loop() {
				if r := in.check(b, name); !r.Passed() {
					b.Fatal(r.Counterexample.Summary)
				}
			}
		})
	}
}

// BenchmarkFixes has 1,000 Pending replicas on 5,000 full nodes, each needing a correction and a priority.
func BenchmarkFixes(b *testing.B) {
	in := read(b, fleet(5000), class("high", 100), owner("DaemonSet", "filler", "", "3500m", "tolerations: [{operator: Exists}]"),
		deployment("web", 1000, "2", "nodeSelector: {disk: sdd}, "+spread(zone, "")))
	must(in.Scheduler.ScheduleAll(in.Cluster))
	for name, pods := range map[string]int{"first-replica": 1, "all-replicas": 1000} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				advisor := advise.New(in.Scheduler, in.Cluster, in.Objects()...)
				for _, pod := range in.Cluster.Queue()[:pods] {
					if len(must(advisor.Fixes(pod))) == 0 {
						b.Fatal("no fix")
					}
				}
			}
		})
	}
}
