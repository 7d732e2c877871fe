package schedtest_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/schedtest"
	"github.com/podfit/podfit/schedule/sim"
)

var agreements = flag.Int("agreements", 300, "how many inputs the commands must agree on")

// A writer draws a tight cluster and what is applied to it, in any order.
type writer struct {
	*rand.Rand
	nodes     int
	documents []string
}

func (w *writer) one(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) maybe(percent int, text string) string {
	if w.IntN(100) < percent {
		return text
	}
	return ""
}

func (w *writer) add(version, kind, name, rest string) {
	w.documents = append(w.documents, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {app: %.2[3]s}}, %s}", version, kind, name, rest))
}

func (w *writer) node() string { return fmt.Sprint("n", w.IntN(w.nodes)) }

func (w *writer) claim() string {
	return "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: " + w.one("zonal", "zonal", "static", "eager", "unknown") + "}"
}

func (w *writer) podSpec(app, more string) string {
	term := func(app, key string) string {
		return "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", labelSelector: {matchLabels: {app: " + app + "}}}]}"
	}
	rule := w.one("", "", "", "",
		"affinity: {podAntiAffinity: "+term(app, "kubernetes.io/hostname")+"},",
		"affinity: {podAffinity: "+term(fmt.Sprint("w", w.IntN(4)), "topology.kubernetes.io/zone")+"},",
		"topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: "+app+"}}}],",
		"nodeSelector: {topology.kubernetes.io/zone: z1},")
	volume := w.one("", "", "", "", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: shared}}],",
		"volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: "+w.claim()+"}}}],")
	volume += w.maybe(25, "resourceClaims: [{name: gpu, "+w.one("resourceClaimTemplateName: gpu", "resourceClaimTemplateName: gpu", "resourceClaimName: gpu")+"}],")
	return fmt.Sprintf("{%s %s %s %s %s containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}]}", more, rule, volume,
		w.maybe(40, "priorityClassName: "+w.one("high", "low")+","), w.maybe(20, "tolerations: [{operator: Exists}],"), w.one("250m", "500m", "1", "1", "2"))
}

func (w *writer) workload(name string) {
	template := func(more string) string {
		return "template: {metadata: {labels: {app: " + name + "}}, spec: " + w.podSpec(name, more) + "}"
	}
	n, selector, pin := 1+w.IntN(3), "selector: {matchLabels: {app: "+name+"}}, ", w.maybe(8, "nodeName: "+w.node()+",")
	job := fmt.Sprintf("{parallelism: %d, completions: 3, %s %s}", n, w.maybe(50, "completionMode: Indexed,"), template("restartPolicy: Never,"))
	switch kind := w.one("Pod", "Deployment", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "StatefulSet", "DaemonSet", "Job", "CronJob"); kind {
	case "Pod":
		w.add("v1", kind, name, "spec: "+w.podSpec(name, ""))
	case "ReplicationController":
		w.add("v1", kind, name, fmt.Sprintf("spec: {replicas: %d, %s}", n, template(pin)))
	case "DaemonSet":
		w.add("apps/v1", kind, name, "spec: {"+selector+template("")+"}")
	case "Job":
		w.add("batch/v1", kind, name, "spec: "+job)
	case "CronJob":
		w.add("batch/v1", kind, name, "spec: {schedule: '@daily', jobTemplate: {spec: "+job+"}}")
	case "StatefulSet":
		selector += w.maybe(30, "podManagementPolicy: Parallel, ") + w.maybe(50, "volumeClaimTemplates: [{metadata: {name: data}, spec: "+w.claim()+"}], ")
		fallthrough
	default:
		w.add("apps/v1", kind, name, fmt.Sprintf("spec: {replicas: %d, %s%s}", n, selector, template(pin)))
	}
}

func manifests(seed uint64) (nodes, rest string) {
	w := &writer{Rand: rand.New(rand.NewPCG(seed, 1))}
	w.nodes = 2 + w.IntN(3)
	for i := range w.nodes {
		nodes += fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, topology.kubernetes.io/zone: z%d}},"+
			" status: {%s allocatable: {cpu: %s, memory: 8Gi, pods: 20}}}\n", w.nodes-1-i, i%2,
			w.maybe(8, "conditions: [{type: DiskPressure, status: 'True'}],"), w.one("2", "2", "3", "4"))
	}
	w.add("scheduling.k8s.io/v1", "PriorityClass", "high", "value: 100")
	w.add("scheduling.k8s.io/v1", "PriorityClass", "low", "value: -1")
	w.add("storage.k8s.io/v1", "StorageClass", "zonal", "provisioner: disk.csi, volumeBindingMode: WaitForFirstConsumer")
	w.add("storage.k8s.io/v1", "StorageClass", "static", "provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer")
	w.add("storage.k8s.io/v1", "StorageClass", "eager", "provisioner: disk.csi"+
		w.maybe(50, ", allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [z0]}]}]"))
	w.add("v1", "PersistentVolumeClaim", "shared", "spec: "+w.claim())
	for i := range w.IntN(3) {
		w.add("v1", "PersistentVolume", fmt.Sprint("pv", i), "spec: {storageClassName: static, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /v},"+
			" nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: ["+w.node()+"]}]}]}}}")
	}
	const oneGPU = "{devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}"
	w.add("resource.k8s.io/v1", "DeviceClass", "gpu", "spec: {}")
	w.add("resource.k8s.io/v1", "ResourceClaim", "gpu", "spec: "+oneGPU)
	w.add("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", "spec: {spec: "+oneGPU+"}")
	for i := range 2 {
		w.add("resource.k8s.io/v1", "ResourceSlice", fmt.Sprint("gpus", i), fmt.Sprintf(
			"spec: {driver: gpu.example.com, nodeName: n%d, pool: {name: n%[1]d, generation: 1, resourceSliceCount: 1}, devices: [{name: a} %s]}", i, w.maybe(60, ", {name: b}")))
	}
	if w.IntN(3) == 0 {
		limit := w.one("pods: '%d'", "requests.cpu: '%d'", "persistentvolumeclaims: '%d'", "count/pods: '%d'")
		w.add("v1", "ResourceQuota", "quota", "spec: {hard: {"+fmt.Sprintf(limit, 2+w.IntN(6))+"}}")
	}
	for i := range w.IntN(2) * w.nodes { // what is running, for others to evict
		app := w.one("ra", "rb")
		w.add("v1", "Pod", fmt.Sprint(app, i), fmt.Sprintf("spec: {nodeName: n%d, priorityClassName: low, %s containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}]}",
			i, w.maybe(90, "terminationGracePeriodSeconds: 0,"), w.one("1", "2")))
	}
	for _, app := range []string{"ra", "w0"} {
		w.add("policy/v1", "PodDisruptionBudget", app, "spec: {selector: {matchLabels: {app: "+app+"}}, "+w.one("minAvailable: 1", "maxUnavailable: 1", "minAvailable: 50%")+"}")
	}
	for i := range 2 + w.IntN(4) {
		w.workload(fmt.Sprint("w", i))
	}
	w.Shuffle(len(w.documents), func(i, j int) { w.documents[i], w.documents[j] = w.documents[j], w.documents[i] })
	return nodes, "---\n" + strings.Join(w.documents, "\n---\n") + "\n"
}

// A count is a workload's pods, and the nodes of those that have one.
type count struct {
	Pods  int
	Nodes []string
}

// byWorkload counts the pods by the workload that they come from, which their names begin with.
func byWorkload(pods []*corev1.Pod) map[string]count {
	counts := map[string]count{}
	for _, pod := range pods {
		if !kube.Active(pod) {
			continue
		}
		name, _, _ := strings.Cut(pod.Name, "-")
		c := counts[name]
		if c.Pods++; pod.Spec.NodeName != "" {
			c.Nodes = slices.Sorted(slices.Values(append(c.Nodes, pod.Spec.NodeName)))
		}
		counts[name] = c
	}
	return counts
}

// behindPending reports whether a pod of an ordered StatefulSet comes after one that has no node.
func behindPending(in *load.Result, c *schedule.Cluster, pod *corev1.Pod) bool {
	set, ok := in.Owner(pod).(*appsv1.StatefulSet)
	if !ok || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		return false
	}
	return slices.ContainsFunc(c.Queue(), func(other *corev1.Pod) bool { return in.Owner(other) == set && other.Name < pod.Name })
}

// onlyTimeShows names what schedule cannot know of this input, as docs/command.md lists it, or returns "".
func onlyTimeShows(in *load.Result, after *schedule.Cluster, decisions []*schedule.Decision) string {
	for _, d := range decisions {
		for _, victim := range d.Victims {
			if kube.Controller(victim) != (kube.Key{}) || in.Cluster.Pod(victim.Namespace, victim.Name).Spec.NodeName == "" {
				return "what becomes of a victim"
			}
			if *victim.Spec.TerminationGracePeriodSeconds > 0 && len(decisions) > 1 {
				return "the queue during a grace period"
			}
		}
		if len(in.Refused) > 0 && (len(d.Victims) > 0 || behindPending(in, after, d.Pod)) {
			return "quota that comes free"
		}
		for _, v := range d.Pod.Spec.Volumes {
			if v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "shared" &&
				slices.ContainsFunc(in.Warnings, func(p manifest.Problem) bool { return p.Object == "PersistentVolumeClaim default/shared" }) {
				return "a written claim that is yet to be bound"
			}
		}
	}
	return ""
}

// silent is a TB that only notes whether an assertion failed.
type silent struct {
	testing.TB
	failed bool
}

func (*silent) Logf(string, ...any)     {}
func (s *silent) Errorf(string, ...any) { s.failed = true }
func (s *silent) Fatalf(string, ...any) { s.failed = true }

func TestScheduleCheckRunAndSchedtestAgree(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(*agreements) {
		nodes, rest := manifests(seed)
		agree := func(what string, got, want any) {
			if diff := gocmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d: %s (-schedule +it):\n%s\n%s%s", seed, what, diff, nodes, rest)
			}
		}
		sources := []load.Source{load.Text("nodes", nodes), load.Text("rest", rest)}
		in, err := load.Load(sources, load.Options{})
		agree("loading", err, nil)
		after := in.Cluster.Fork()
		decisions := fixture.Must(in.Scheduler.ScheduleAll(after))
		failed := fixture.Must(report.Schedule(in, report.Options{})).Failed()

		objects := in.Objects()
		n := strings.Count(nodes, "---")
		own := schedtest.Workload{Objects: objects[n:], Clusters: schedtest.Map(schedtest.Space{MaxNodes: 1}.Scenarios(), func(schedtest.Scenario) schedtest.Scenario { return schedtest.Scenario{Objects: objects[:n]} }), Options: []schedtest.Option{schedtest.Runs(1)}}
		var tested map[string]count
		own.Check(&silent{TB: t}, func(c *schedule.Cluster, _ []*schedule.Decision) error { tested = byWorkload(c.Pods()); return nil })
		agree("schedtest", tested, byWorkload(after.Pods()))
		always := &silent{TB: t}
		own.AlwaysSchedules(always)
		agree("AlwaysSchedules fails", always.failed, failed || len(after.Pods()) == 0 || slices.ContainsFunc(decisions, func(d *schedule.Decision) bool { return len(d.Victims) > 0 }))

		if unknown := onlyTimeShows(in, after, decisions); unknown != "" {
			seen["left out: "+unknown]++
			continue
		}
		s, _, err := load.Simulate(sources, load.Options{}, sim.Options{})
		agree("starting", err, nil)
		agree("settling", s.Settle(), nil)
		if slices.ContainsFunc(s.Pods(), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending }) {
			warnings := advise.For(in, in.Cluster).Warnings(in.Cluster.Queue()...)
			agree("a warning of the pod that never starts", slices.ContainsFunc(warnings, func(w advise.Warning) bool { return w.Kind == "shared-disk" }), true)
			seen["left out: a volume on another node"]++
			continue
		}
		created := slices.DeleteFunc(after.Pods(), func(pod *corev1.Pod) bool { return behindPending(in, after, pod) })
		agree("run", byWorkload(s.Pods()), byWorkload(created))

		failing := map[string]bool{}
		for _, pod := range after.Queue() {
			failing[kube.KeyOf(cmp.Or(in.Owner(pod), runtime.Object(pod))).String()] = true
		}
		for _, refused := range in.Refused {
			failing[refused.Object] = true
		}
		fits := fixture.Must(advise.For(in, in.Cluster).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.Fits}, Draws: 1}))[0]
		agree("check", slices.Sorted(slices.Values(fits.Failing)), slices.Sorted(maps.Keys(failing)))
		agree("the verdict", !fits.Passed(), failed)

		for what, met := range map[string]bool{
			"all fits": !failed, "Pending": len(after.Queue()) > 0, "refused": len(in.Refused) > 0, "a held StatefulSet": len(created) < len(after.Pods()),
			"preemption": slices.ContainsFunc(decisions, func(d *schedule.Decision) bool { return len(d.Victims) > 0 }),
			"a device":   slices.ContainsFunc(decisions, func(d *schedule.Decision) bool { return len(d.Devices) > 0 }),
			"a binding":  slices.ContainsFunc(decisions, func(d *schedule.Decision) bool { return len(d.Bindings) > 0 }),
		} {
			n := seen[what]
			if met {
				n++
			}
			seen[what] = n
		}
		seen["compared"]++
	}
	t.Log(seen)
	if len(seen) == 0 || slices.Contains(slices.Collect(maps.Values(seen)), 0) || seen["compared"] < *agreements*2/3 {
		t.Errorf("too little was put to the test: %v", seen)
	}
}
