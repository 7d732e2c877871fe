package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/benchload"
	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

func TestRespectsBudgetsAndZonalVolumes(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, "cluster.yaml"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`a1 stays for db-0: .*PersistentVolume's node affinity`, `b1 stays for ledger-\S+: .*disruption budget`, `b2 can go\n  web-\S+ moves to`, "b3 can go", "b4 can go"} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("nothing matches %s in:\n%s", want, &out)
		}
	}
}

func TestTheCoreIsShort(t *testing.T) {
	if lines := strings.Count(string(fixture.Must(os.ReadFile("consolidate.go"))), "\n"); lines >= 100 {
		t.Errorf("it has %d lines", lines)
	}
}

// estate draws a few nodes in two zones, and workloads with budgets, volumes and rules.
func estate(seed uint64) string {
	r := rand.New(rand.NewPCG(seed, 1))
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	documents := []string{"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zonal}, provisioner: disk.example, volumeBindingMode: WaitForFirstConsumer}"}
	for i := range 3 + r.IntN(5) {
		documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, topology.kubernetes.io/zone: %s}},
  status: {allocatable: {cpu: %s, memory: 8Gi, pods: 110}}}`, i, one("a", "a", "b"), one("2", "4")))
	}
	for i := range 2 + r.IntN(4) {
		kind, selector := one("Deployment", "Deployment", "StatefulSet", "DaemonSet"), fmt.Sprintf("{matchLabels: {app: w%d}}", i)
		spec, cpu := fmt.Sprintf("replicas: %d, ", 1+r.IntN(3)), one("300m", "700m", "1200m")
		rule := one("", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: "+selector+"}]}}",
			"topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: "+selector+"}]")
		switch kind {
		case "DaemonSet":
			spec, cpu, rule = "", "100m", ""
		case "StatefulSet":
			spec += "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], "
		}
		documents = append(documents, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: w%d}, spec: {%sselector: %s, template: {metadata: {labels: {app: w%[2]d}},
  spec: {terminationGracePeriodSeconds: 0, containers: [{name: c, image: i, resources: {requests: {cpu: %[5]s}}}], %s}}}}`, kind, i, spec, selector, cpu, rule))
		if budget := one("", "minAvailable: 1", "maxUnavailable: 1", "maxUnavailable: 0"); budget != "" {
			documents = append(documents, fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: w%d}, spec: {selector: %s, %s}}", i, selector, budget))
		}
	}
	return strings.Join(documents, "\n---\n")
}

// The plan is carried out in the simulator, where controllers make the replacements and count the budgets.
func TestWhatItRemovesLeavesNoPodPending(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(150) {
		s, _, err := load.Simulate([]load.Source{load.Text("estate", estate(seed))}, load.Options{}, sim.Options{NoEvents: true})
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, estate(seed))
			}
		}
		if must(err); len(s.Pending()) > 0 {
			continue
		}
		for _, v := range fixture.Must(consolidate(t.Context(), nil, s.Cluster())) {
			if seen[regexp.MustCompile(`budget|PersistentVolume|Insufficient|$`).FindString(v.held)]++; v.held != "" {
				continue
			}
			node := s.Node(v.node).DeepCopy()
			node.Spec.Unschedulable = true
			must(s.Apply(node))
			for _, d := range v.moves {
				pods := s.PodsOn(v.node)
				// A Deployment's pod has had another name since it last moved.
				at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
					return pod.Name == d.Pod.Name || metav1.GetControllerOf(pod).Kind == "ReplicaSet" && pod.Labels["app"] == d.Pod.Labels["app"]
				})
				must(s.Evict("", pods[at].Name, metav1.DeleteOptions{}))
				must(s.Settle())
				seen["moves"]++
			}
			must(s.Delete("Node", "", v.node, metav1.DeleteOptions{}))
			must(s.Settle())
			if seen["removed"]++; len(s.Pending()) > 0 {
				must(fmt.Errorf("without %s, %s is Pending", v.node, s.Pending()[0].Name))
			}
		}
	}
	for _, what := range []string{"removed", "moves", "budget", "PersistentVolume", "Insufficient"} {
		if seen[what] < 10 {
			t.Errorf("the clusters hardly try %q: %v", what, seen)
		}
	}
}

// BenchmarkEmptyEachNode tries to empty each of 1,000 nodes with 30,000 pods, on one goroutine. Every app has a budget, and four in five a rule.
func BenchmarkEmptyEachNode(b *testing.B) {
	w := benchload.All()[slices.IndexFunc(benchload.All(), func(w benchload.Workload) bool { return w.Name == "mixed" })]
	w.Nodes, w.Running, w.Apps = 1000, 30_000, 1500
	objects, _ := w.Build()
	for _, obj := range objects {
		if pod, ok := obj.(*corev1.Pod); ok {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: pod.Labels["app"], Controller: new(true)}}
		}
	}
	for app := range w.Apps {
		objects = append(objects, new(fixture.Of[policyv1.PodDisruptionBudget](fmt.Sprintf(`{metadata: {name: app-%d}, spec: {selector: {matchLabels: {app: app-%[1]d}}},
  status: {expectedPods: 20, currentHealthy: 20, desiredHealthy: 19, disruptionsAllowed: 1}}`, app))))
	}
	c, moves := fixture.Must(schedule.NewCluster(objects...)), 0
	for b.Loop() {
		for _, node := range c.Nodes() {
			moves += len(fixture.Must(remove(nil, c.Fork(), node.Name())).moves)
		}
	}
	b.ReportMetric(float64(moves)/float64(b.N), "moves")
}
