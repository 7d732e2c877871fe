package advise_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/sim"
)

var tightClusters = flag.Int("tight", 80, "how many generated clusters have their fixes applied")

// tight draws a few small nodes, and workloads named w0, w1 and so on that barely fit them or do not.
func tight(seed int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 3))
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	documents := []string{class("low", -1), class("high", 100), zonalClass}
	for i := range 2 + r.IntN(3) {
		labels := fmt.Sprintf("%s: z%d, pool: %s, %s", zone, i%2, one("data", "general"), one("", "", "karpenter.sh/capacity-type: spot"))
		documents = append(documents, node(fmt.Sprint("n", i), labels, one("", "", "", "", dedicated, "unschedulable: true")))
	}
	if r.IntN(4) == 0 {
		documents = append(documents, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: "+one("{hard: {pods: 7}}", "{hard: {requests.cpu: 12}}",
			"{hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}")+"}")
	}
	if r.IntN(6) == 0 {
		documents = append(documents, "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, min: {cpu: 500m}}]}}")
	}
	for i := range 1 + r.IntN(3) {
		name, cpu, replicas := fmt.Sprint("w", i), one("500m", "1", "1500m", "2500m", "3"), fmt.Sprintf("replicas: %d, ", 1+r.IntN(4))
		spec := one("", "", "priorityClassName: low, ") + one("", "", "nodeSelector: {pool: data}", "nodeSelector: {pool: dtaa}", "nodeSelector: {karpenter.sh/capacity-type: spot}",
			podRule("podAntiAffinity", name, hostname, ""), podRule("podAntiAffinity", name, zone, ""), strings.Replace(spread(zone, ""), "web", name, 1))
		switch kind := one("Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod"); kind {
		case "Deployment":
			documents = append(documents, owner(kind, name, replicas+one("", "", "minReadySeconds: 90", "strategy: {type: Recreate}",
				"strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"), cpu, spec))
		case "StatefulSet":
			documents = append(documents, owner(kind, name, replicas+one("", "podManagementPolicy: Parallel, ")+
				one("", "", "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], ")+
				one("", "", "updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate}", "updateStrategy: {rollingUpdate: {partition: 2}}"), cpu, spec))
		case "DaemonSet":
			documents = append(documents, owner(kind, name, one("", "", "updateStrategy: {type: OnDelete}", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), cpu, ""),
				pod("squatter"+name, one("1", "2", "3"), "nodeName: n"+one("0", "1")))
		case "ReplicaSet":
			documents = append(documents, owner(kind, name, replicas, cpu, spec))
		case "Job":
			documents = append(documents, fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {parallelism: 2, template: {metadata: {labels: {app: %[1]s}}, spec: %s}}}",
				name, podSpec(cpu, "restartPolicy: Never, "+spec)))
		default:
			documents = append(documents, pod(name, cpu, spec))
		}
		if r.IntN(3) == 0 {
			documents = append(documents, budget(name, one("minAvailable: 100%", "maxUnavailable: 0", "maxUnavailable: 1")))
		}
	}
	return strings.Join(documents, "\n---\n")
}

// runningOf returns the running pods with the label app.
func runningOf(s *sim.Simulator, app string) map[types.UID]*corev1.Pod {
	pods := map[types.UID]*corev1.Pod{}
	for _, pod := range s.Pods() {
		if pod.Labels["app"] == app && kube.Active(pod) && pod.Status.Phase == corev1.PodRunning {
			pods[pod.UID] = pod
		}
	}
	return pods
}

// faultsOf applies a fix's commands in the console, and returns in what the outcome is harmful, or is not what the fix said.
func faultsOf(t *testing.T, in input, pod *corev1.Pod, fix advise.Fix) (faults []string) {
	t.Helper()
	fault := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	const start = "set -eo pipefail\nsleep 1000\n"
	app := pod.Labels["app"]
	was, _, _ := in.run(t, start)
	now, output, status := in.run(t, start+strings.Join(fix.Commands, "\n")+"\nsleep 2000")
	if status != 0 {
		fault("the commands fail: %s", output)
	}
	before, after := runningOf(was, app), runningOf(now, app)
	// A fix leaves room on a new node for its DaemonSet pods, which may lose a race or meet a quota. And who evicts whom is a race too.
	lucky := len(fix.Effect.Evicted) > 0 || fix.Changes[0].Kind == advise.AddNode && (slices.ContainsFunc(now.Pending(), kube.OfNode) || len(now.Refusals()) > 0)
	if placed := len(after) - len(before); placed < fix.Effect.Placed || placed > fix.Effect.Placed && !lucky || placed < 1 || placed > fix.Effect.Waiting {
		fault("it places %d", placed)
	}
	replaced := 0
	for uid, old := range before {
		if after[uid] == nil {
			replaced++
		}
		if again := now.Pod(old.Namespace, old.Name); kube.Controller(old).Kind == "StatefulSet" && (again == nil || after[again.UID] == nil) {
			fault("it strands %s", old.Name)
		}
	}
	if replaced != fix.Effect.Restarted {
		fault("it replaces %d", replaced)
	}
	if kube.Controller(pod).Kind == "ReplicaSet" && replaced != 0 && replaced != len(before) {
		fault("its rollout hangs")
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(after)), func(pod *corev1.Pod) bool { return before[pod.UID] == nil && pod.Spec.NodeName == fix.Node }) {
		fault("no replica comes to %s", fix.Node)
	}
	evicted := map[string]int{}
	for _, event := range now.Events() {
		if victim, _, _ := strings.Cut(event.InvolvedObject.Name, "-"); event.Reason == "Preempted" && !event.LastTimestamp.Time.Before(was.Now()) {
			evicted[victim]++
		}
	}
	said := map[string]int{}
	for _, victim := range fix.Effect.Evicted {
		said[victim.Labels["app"]]++
	}
	// A fix names the most victims that any draw has.
	unnamed := slices.ContainsFunc(slices.Collect(maps.Keys(evicted)), func(app string) bool { return evicted[app] > said[app] })
	if evicted[app] > 0 || unnamed || !fix.Effect.Varies && !maps.Equal(evicted, said) {
		fault("it evicts %v, not %v", evicted, said)
	}
	for _, obj := range was.List("Node", "") {
		node := obj.(*corev1.Node)
		for _, key := range []string{zone, "karpenter.sh/capacity-type"} {
			if now.Node(node.Name).Labels[key] != node.Labels[key] {
				fault("it changes %s of %s", key, node.Name)
			}
		}
	}
	return faults
}

func TestFixesDoWhatTheySayAndNoHarm(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range *tightClusters {
		text := tight(seed)
		// The dump is taken once every workload has had its time.
		rested, _, _ := read(t, text).run(t, "sleep 1000")
		in, asked := dumpOf(t, rested), map[string]bool{}
		for _, pod := range in.Cluster.Queue() {
			if asked[pod.Labels["app"]] {
				continue
			}
			asked[pod.Labels["app"]] = true
			fixes := must(in.Fixes(pod))
			if seen["workloads"]++; len(fixes) > 0 {
				seen["fixed"]++
			}
			for _, fix := range fixes {
				if faults := faultsOf(t, in, pod, fix); len(faults) > 0 {
					t.Errorf("seed %d, %s: %q places %d of %d and replaces %d, but %s", seed, pod.Name, fix.Summary, fix.Effect.Placed, fix.Effect.Waiting, fix.Effect.Restarted, strings.Join(faults, ", and "))
					t.Log(text)
				}
				seen["fixes"]++
				seen[kube.Controller(pod).Kind]++
				seen["rollouts"] += min(fix.Effect.Restarted, 1)
				seen["evictions"] += min(len(fix.Effect.Evicted), 1)
				seen[string(fix.Changes[len(fix.Changes)-1].Kind)]++
			}
		}
	}
	t.Log(seen)
	for _, what := range []string{"ReplicaSet", "StatefulSet", "DaemonSet", "Job", "rollouts", "evictions", "strategy"} {
		if seen[what] == 0 {
			t.Errorf("no fix for or with %s was put to the test", what)
		}
	}
	if seen["fixed"]*10 < seen["workloads"]*9 {
		t.Errorf("%d of %d workloads get a fix, want nine in ten", seen["fixed"], seen["workloads"])
	}
}

// TestFixesOfChecksEndTheirCase applies each fix in the console, and checks a dump of what it leaves.
func TestFixesOfChecksEndTheirCase(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range *tightClusters / 2 {
		rested, _, _ := read(t, tight(seed)).run(t, "sleep 1000")
		in := dumpOf(t, rested)
		for _, r := range must(in.Check(t.Context(), advise.CheckOptions{Draws: 1})) {
			for _, f := range r.Findings {
				if f.Counterexample == nil {
					continue
				}
				seen["errors"]++
				seen["fixed"] += min(len(f.Counterexample.Fixes), 1)
				for _, fix := range f.Counterexample.Fixes {
					seen[string(r.Check)]++
					if left := afterFix(t, in, f, fix); left != "" {
						t.Errorf("seed %d, %s: after %q: %s", seed, f.ID, fix.Summary, left)
					}
				}
			}
		}
	}
	t.Log(seen)
	for _, check := range advise.Checks() {
		if seen[string(check)] == 0 {
			t.Errorf("no fix for %s was put to the test", check)
		}
	}
}

// afterFix returns what is still wrong with a finding's workload, in its first case, once the commands of a fix have run.
func afterFix(t *testing.T, in input, f advise.Finding, fix advise.Fix) string {
	t.Helper()
	now, output, status := in.run(t, "set -eo pipefail\n"+strings.Join(fix.Commands, "\n")+"\nsleep 2000")
	if status != 0 {
		return output
	}
	for _, left := range must(dumpOf(t, now).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{f.Check}, Draws: 1}))[0].Findings {
		if left.Workload == f.Workload && left.Severity == advise.SeverityError && slices.Contains(left.Cases, f.Cases[0]) {
			return left.Summary
		}
	}
	return ""
}

func TestFixesOfBudgetsAndStrategies(t *testing.T) {
	web := deployment("web", 2, "1", "")
	named := func(name, selector, spec string) string {
		return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: %s, %s}}", name, selector, spec)
	}
	const crashing = "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {nodeName: n1, containers: [{name: c, image: i}]}," +
		" status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}}"
	for name, c := range map[string]struct {
		check advise.Check
		input []string
		want  string
	}{
		"a crashing pod": {advise.Drain, []string{zoned("a", "a"), crashing, budget("web", "minAvailable: 1")},
			"Set unhealthyPodEvictionPolicy: AlwaysAllow in PodDisruptionBudget web"},
		"twin budgets": {advise.Drain, []string{zoned("a", "a"), web, budget("web", "maxUnavailable: 1"), named("zeal", "{matchLabels: {app: web}}", "maxUnavailable: 0")},
			"Delete PodDisruptionBudget zeal, all of whose pods web guards"},
		"a budget over the namespace": {advise.Drain, []string{zoned("a", "a"), web, deployment("db", 2, "1", ""), budget("web", "maxUnavailable: 1"), named("all", "{}", "maxUnavailable: 1")},
			"Stop selecting app=web in PodDisruptionBudget all"},
		"a strict budget and no room": {advise.Drain, []string{zoned("a"), deployment("web", 1, "3", ""), budget("web", "maxUnavailable: 0")},
			"Add a node like n1, and set maxUnavailable: 1 in PodDisruptionBudget web"},
		"a DaemonSet that surges": {advise.Rollout, []string{zoned("a", "a"), owner("DaemonSet", "web", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", "3", "")},
			"Set maxSurge: 0 and maxUnavailable: 1, so that an old pod makes way for each new one"},
		"a volume that attaches once": {advise.Rollout, []string{zoned("a", "a"), volume(zone, "a"), deployment("web", 1, "3", claimsData)},
			"Set maxSurge: 0 and maxUnavailable: 1, so that an old pod makes way for each new one"},
	} {
		in := read(t, c.input...)
		r := must(in.Check(t.Context(), advise.CheckOptions{Only: []advise.Check{c.check}, Draws: 1}))[0]
		if r.Passed() || len(r.Findings[0].Counterexample.Fixes) == 0 {
			t.Errorf("%s: no fix among %+v", name, r.Findings)
			continue
		}
		fix := r.Findings[0].Counterexample.Fixes[0]
		if left := afterFix(t, in, r.Findings[0], fix); fix.Summary != c.want || left != "" {
			t.Errorf("%s: got %q, which leaves %q", name, fix.Summary, left)
		}
	}
}

func TestAStandInIsNotPatched(t *testing.T) {
	workers := strings.Replace(deployment("web", 1, "5", ""), "name: web}", "name: web, annotations: {podfit/stands-for: RayCluster default/ray}}", 1)
	in := read(t, zoned("a"), workers)
	if got := must(in.Fixes(in.first()))[0].Commands; !slices.Equal(got, []string{"kubectl edit raycluster ray -n default"}) {
		t.Errorf("got %q", got)
	}
}

func TestNoFixRelabelsAFact(t *testing.T) {
	for label, isFact := range map[string]bool{
		"karpenter.sh/capacity-type: spot": true, "eks.amazonaws.com/capacityType: SPOT": true, "cloud.google.com/gke-nodepool: batch": true,
		"kubernetes.azure.com/scalesetpriority: low": true, "agentpool: batch": true, "nvidia.com/mig.capable: 'true'": true, "lifecycle: Ec2Spot": true,
		"example.com/instance-type: large": true, "pool: on-demand": true, "accelerator: a100": true,
		"card: h100": true, "size: m5.2xlarge": true, "size: n2-standard-8": true, "size: Standard_D4s_v5": true, "size: large": false, zone + ": a": true,
		"team: search": false, "node-role.kubernetes.io/ingress: 'true'": false, "example.com/hotspot: 'true'": false,
	} {
		in := read(t, node("n1", "", ""), pod("web", "1", "nodeSelector: {"+label+"}"))
		labels := slices.ContainsFunc(must(in.Fixes(in.first())), func(fix advise.Fix) bool { return strings.HasPrefix(fix.Commands[0], "kubectl label") })
		if labels == isFact {
			t.Errorf("%s: a fix labels the node: %v", label, labels)
		}
	}
}

func TestFixesThatRealClustersProvedWrong(t *testing.T) {
	const claim = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	const local = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}"
	for wrong, in := range map[string]input{
		// The API server refuses a change to the claim templates.
		"Run without volume": read(t, zoned("a"), local, owner("StatefulSet", "web", claim, "1", "")),
		// The new pods may as well evict the old ones.
		"Use PriorityClass": read(t, zoned("a", "a", "a"), class("high", 1), owner("Deployment", "web", "replicas: 1", "3", ""), pod("x", "3", ""), pod("z", "3", "")).
			dumped(t).changed(t, deployment("web", 2, "3", "")),
	} {
		for _, fix := range must(in.Fixes(in.first())) {
			if strings.HasPrefix(fix.Summary, wrong) {
				t.Errorf("got %s", fix)
			}
		}
	}
}

func TestAFixTakesAHangingRolloutToItsEnd(t *testing.T) {
	// Each new pod needs a node to itself, and no old one frees such a node.
	running := read(t, zoned("a", "a"), pod("x", "2", "nodeName: n1"), pod("z", "2", "nodeName: n2"), deployment("web", 2, "1", "")).dumped(t)
	hanging, _, _ := running.run(t, "kubectl set resources deployment web --requests=cpu=3; sleep 100")
	in := dumpOf(t, hanging)
	fixes := must(in.Fixes(in.first()))
	i := slices.IndexFunc(fixes, func(fix advise.Fix) bool { return fix.Changes[0].Kind == advise.AddNode })
	if i < 0 {
		t.Fatalf("no fix adds nodes: %v", fixes)
	}
	if fixed, output, _ := in.run(t, strings.Join(fixes[i].Commands, "\n")+"\nsleep 200"); len(fixed.Pending()) > 0 {
		t.Errorf("%s leaves a pod Pending\n%s", fixes[i], output)
	}
}
