package advise_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

// changed returns the input with more manifests after it.
func (in input) changed(t testing.TB, documents ...string) input {
	t.Helper()
	if len(documents) == 0 {
		return in
	}
	return loaded(t, schedule.Version{}, load.Objects(in.Objects()...), load.Text("change.yaml", strings.Join(documents, "\n---\n")))
}

// crashing returns a dump in which the named pods are not ready.
func (in input) crashing(t testing.TB, names ...string) input {
	t.Helper()
	objects := in.Objects()
	for i, obj := range objects {
		if pod, ok := obj.(*corev1.Pod); ok && slices.Contains(names, pod.Name) {
			pod = pod.DeepCopy()
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
			objects[i] = pod
		}
	}
	return loaded(t, schedule.Version{}, load.Objects(objects...))
}

func findings(results ...advise.Result) (all []string) {
	for _, r := range results {
		for _, f := range r.Findings {
			all = append(all, strings.TrimPrefix(fmt.Sprint(map[bool]string{true: "old"}[f.Old], " ", f.Severity, " ", f.ID), " "))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func batchJob(name, outer, cpu string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {template: {spec: %s}, %s}}", name, podSpec(cpu, "restartPolicy: Never"), outer)
}

func TestEachCauseIsAFinding(t *testing.T) {
	const (
		retire     = "replicas: 1, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"
		onDelete   = "updateStrategy: {type: OnDelete}"
		hostPort   = "hostNetwork: true, initContainers: [{name: p, image: i, restartPolicy: Always, ports: [{containerPort: 443}]}]"
		disk       = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		unattached = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example}, spec: {attachRequired: false}}"
		limits     = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {limits.memory: 1Gi}}}"
	)
	one, two := zoned("a"), zoned("a", "a")
	for name, c := range map[string]struct {
		check           advise.Check
		running, change []string
		without         []*kube.Kind
		crashing        []string
		least           string
		want            []string
	}{
		"a smaller pod has no room beside the old one": {
			check: advise.Rollout, running: []string{one, deployment("web", 1, "3", "")}, change: []string{deployment("web", 1, "1500m", "")},
			want: []string{"error rollout/pending/deployment/default/web"},
		},
		"nor in a dump of pods alone": {
			check: advise.Rollout, running: []string{one, deployment("web", 1, "3", "")}, change: []string{deployment("web", 1, "1500m", "")},
			without: []*kube.Kind{kube.Deployment, kube.ReplicaSet}, want: []string{"error rollout/pending/deployment/default/web"},
		},
		"unless the old one goes first": {
			check: advise.Rollout, running: []string{one, deployment("web", 1, "3", "")}, change: []string{owner("Deployment", "web", retire, "1500m", "")},
		},
		"a larger pod fits beside the old one, and not beside its like": {
			check: advise.Rollout, running: []string{one, deployment("web", 1, "1", "")}, change: []string{deployment("web", 1, "3", "")},
			want: []string{"warning rollout/next-rollout/deployment/default/web"},
		},
		"a slow rollout ends": {
			check: advise.Rollout, running: []string{one, owner("Deployment", "web", "replicas: 4, progressDeadlineSeconds: 5, strategy: {type: Recreate}", "1", "terminationGracePeriodSeconds: 900")},
		},
		"a StatefulSet outgrows its node": {
			check: advise.Rollout, running: []string{one, owner("StatefulSet", "db", "replicas: 2", "1", "")}, change: []string{owner("StatefulSet", "db", "replicas: 2", "2500m", "")},
			want: []string{"error rollout/pending/statefulset/default/db"},
		},
		"but not above its partition": {
			check: advise.Rollout, running: []string{one, owner("StatefulSet", "db", "replicas: 2", "1", "")},
			change: []string{owner("StatefulSet", "db", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", "2500m", "")},
		},
		"a DaemonSet outgrows its nodes": {
			check: advise.Rollout, running: []string{two, owner("DaemonSet", "logs", "", "1", "")}, change: []string{owner("DaemonSet", "logs", "", "5", "")},
			without: []*kube.Kind{kube.DaemonSet}, want: []string{"error rollout/pending/daemonset/default/logs"},
		},
		"a DaemonSet surges onto its own port": {
			check: advise.Rollout, running: []string{two, owner("DaemonSet", "edge", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", "1", hostPort)},
			want: []string{"error rollout/pending/daemonset/default/edge"},
		},
		"the next pod under OnDelete does not come back": {
			check: advise.Rollout, running: []string{two, owner("DaemonSet", "logs", onDelete, "1", "")}, change: []string{owner("DaemonSet", "logs", onDelete, "5", "")},
			want: []string{"warning rollout/on-delete/daemonset/default/logs"},
		},
		"or does": {
			check: advise.Rollout, running: []string{two, owner("StatefulSet", "db", onDelete, "1", "")}, change: []string{owner("StatefulSet", "db", onDelete, "2", "")},
		},
		"a rollout waits for a crashing pod": {
			check: advise.Rollout, running: []string{two, owner("StatefulSet", "db", "replicas: 2", "1", "")}, crashing: []string{"db-0"},
			want: []string{"error rollout/held/statefulset/default/db"},
		},
		"a paused one is not tried": {
			check: advise.Rollout, running: []string{two, deployment("web", 1, "1", "")}, change: []string{owner("Deployment", "web", "paused: true", "9", "")},
			want: []string{"unjudged paused/deployment/default/web"},
		},
		"a surge pod waits for the disk": {
			check: advise.Rollout, running: []string{two, zonalClass, disk, deployment("wiki", 1, "1", claimsData)},
			want: []string{"error rollout/volume/deployment/default/wiki"},
		},
		"which comes free if the old pod goes first": {
			check: advise.Rollout, running: []string{two, zonalClass, disk, owner("Deployment", "wiki", retire, "1", claimsData)},
		},
		"a second replica waits for the disk": {
			check: advise.Fits, running: []string{two, zonalClass, disk, deployment("wiki", 1, "1", claimsData)}, change: []string{deployment("wiki", 2, "1", claimsData)},
			want: []string{"error fits/volume/deployment/default/wiki", "warning shared-disk/deployment/default/wiki"},
		},
		"but not for a volume that is never attached": {
			check: advise.Rollout, running: []string{two, zonalClass, unattached, disk, deployment("wiki", 2, "1", claimsData)},
		},
		"a disk follows its pod off a lost node": {
			check: advise.NodeLoss, running: []string{two, zonalClass, disk, deployment("wiki", 1, "1", claimsData)},
		},
		"a later quota refuses replacements": {
			check: advise.NodeLoss, running: []string{zoned("a", "a", "a"), deployment("web", 1, "1", ""), owner("StatefulSet", "db", "", "1", "")}, change: []string{limits},
			want: []string{"error node-loss/refused/deployment/default/web", "error node-loss/refused/statefulset/default/db"},
		},
		"a pod stays away behind a crashing one": {
			check: advise.NodeLoss, running: []string{two, owner("StatefulSet", "db", "replicas: 2", "1", "")}, crashing: []string{"db-0"},
			want: []string{"error node-loss/held/statefulset/default/db"},
		},
		"but not in parallel": {
			check: advise.NodeLoss, running: []string{two, owner("StatefulSet", "db", "replicas: 2, podManagementPolicy: Parallel", "1", "")}, crashing: []string{"db-0"},
		},
		"a Job has no retries left": {
			check: advise.NodeLoss, running: []string{two, batchJob("once", "backoffLimit: 0", "1"), batchJob("again", "", "1")},
			want: []string{"error node-loss/no-retries/job/default/once"},
		},
		"its retries by index are not modelled": {
			check: advise.NodeLoss, running: []string{two, batchJob("shards", "completionMode: Indexed, completions: 1, backoffLimitPerIndex: 0, backoffLimit: 99", "1")},
			want: []string{"unjudged no-retries/job/default/shards"},
		},
		"a Job's retry finds no room": {
			check: advise.NodeLoss, running: []string{two, batchJob("pair", "parallelism: 2", "3")},
			want: []string{"error node-loss/pending/job/default/pair"},
		},
		"each budget is told": {
			check: advise.Drain, crashing: []string{"db-0"}, change: []string{budget("db", "minAvailable: 1")},
			running: []string{one, deployment("web", 1, "1", ""), deployment("api", 1, "1", ""), owner("StatefulSet", "db", "", "1", ""), budget("web", "minAvailable: 1"),
				budget("api", "minAvailable: 0"), strings.Replace(budget("api", "minAvailable: 0"), "name: api", "name: second", 1)},
			want: []string{"error drain/budget/deployment/default/web", "error drain/two-budgets/deployment/default/api", "error drain/unready/statefulset/default/db"},
		},
		"a drain ends, and leaves a pod Pending": {
			check: advise.Drain, running: []string{two, deployment("web", 2, "3", "")}, want: []string{"warning drain/pending/deployment/default/web"},
		},
		"all replicas sit on one node": {
			check: advise.NodeLoss, least: "1", running: []string{zoned("a", "a", "a"), deployment("web", 2, "1", podRule("podAffinity", "web", hostname, "")), deployment("api", 2, "1", podRule("podAntiAffinity", "api", hostname, ""))},
			want: []string{"error node-loss/availability/deployment/default/web"},
		},
		"a drain takes half at once, unless a budget paces it": {
			check: advise.Drain, least: "75%", running: []string{two, deployment("web", 4, "100m", ""), deployment("api", 4, "100m", ""), budget("api", "maxUnavailable: 1")},
			want: []string{"error drain/availability/deployment/default/web"},
		},
		"a volume of no known class is a guess": {
			check: advise.ZoneLoss, running: []string{zoned("a", "b")}, change: []string{disk, deployment("wiki", 1, "1", claimsData)},
			want: []string{"unjudged assumed/deployment/default/wiki"},
		},
		"on which no drain rests": {
			check: advise.Drain, running: []string{zoned("a", "b")}, change: []string{disk, deployment("wiki", 1, "1", claimsData)},
		},
		"a gate, and another scheduler": {
			check: advise.Fits, running: []string{two}, change: []string{pod("gated", "1", "schedulingGates: [{name: g}]"), pod("batch", "1", "schedulerName: volcano")},
			want: []string{"unjudged assumed/pod/default/batch", "unjudged gated/pod/default/gated"},
		},
		"a dump leaves out the pods": {
			check: advise.Fits, running: []string{two, deployment("web", 2, "1", "")}, without: []*kube.Kind{kube.Pod},
			want: []string{"unjudged missing-pods/deployment/default/web"},
		},
		"a new node has room for its daemon, or for a replica": {
			check: advise.Fits, running: []string{one, owner("DaemonSet", "logs", "", "2", "")}, change: []string{node("n2", "", ""), deployment("web", 1, "3", "")},
			want: []string{"error fits/pending/daemonset/default/logs", "error fits/pending/deployment/default/web"},
		},
		"a victim's Job has no retries left": {
			check: advise.Fits, running: []string{one, batchJob("once", "backoffLimit: 0", "3")}, change: []string{class("high", 1), deployment("web", 1, "3", "priorityClassName: high")},
			want: []string{"error fits/no-retries/job/default/once", "warning no-priority/job/default/once"},
		},
		"a daemon on a new node rolls like the others": {
			check: advise.Rollout, running: []string{one, owner("DaemonSet", "logs", "", "2", "")}, change: []string{node("n2", "", "")},
		},
		"a toleration runs out": {
			check: advise.Fits, running: []string{one, deployment("web", 1, "1", "tolerations: [{key: old, operator: Exists, effect: NoExecute, tolerationSeconds: 600}]")},
			change: []string{node("n1", "", "taints: [{key: old, effect: NoExecute}, {key: old, effect: NoSchedule}]")}, want: []string{"error fits/pending/deployment/default/web"},
		},
		"a change that is refused never rolls out": {
			check: advise.Rollout, running: []string{two, owner("StatefulSet", "db", "", "1", "")}, change: []string{owner("StatefulSet", "db", "podManagementPolicy: Parallel", "2", "")},
			want: []string{"error rollout/refused/statefulset/default/db"},
		},
		"a class that only pods show may be gone": {
			check: advise.Fits, running: []string{two, class("high", 1), deployment("web", 1, "1", "priorityClassName: high")}, without: []*kube.Kind{kube.PriorityClass},
			change: []string{deployment("api", 1, "1", "priorityClassName: high")}, want: []string{"unjudged assumed/deployment/default/api"},
		},
		"a resource of unknown kind has a size": {
			check: advise.Fits, running: []string{two, deployment("web", 1, "1", "")}, change: []string{"{apiVersion: etcd.example/v1, kind: Etcd, metadata: {name: kv}, spec: {size: 3}}"},
			want: []string{"unjudged unknown-kind/etcd/default/kv"},
		},
		"there is nothing to check": {check: advise.NodeLoss, running: []string{two}, want: []string{"unjudged nothing-checked"}},
		"a field is misspelt": {
			check: advise.Drain, running: []string{two}, change: []string{deployment("web", 1, "1", "nodeSelectr: {a: b}")},
			want: []string{"warning input/deployment/default/web/spec.template.spec.nodeSelectr"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := read(t, c.running...).dumped(t, c.without...).crashing(t, c.crashing...).changed(t, c.change...)
			options := advise.CheckOptions{Only: []advise.Check{c.check}}
			if c.least != "" {
				options.MinAvailable = new(intstr.Parse(c.least))
			}
			r := must(in.Check(t.Context(), options))[0]
			if diff := cmp.Diff(c.want, findings(r)); diff != "" {
				t.Fatalf("%s%+v", diff, r.Findings)
			}
			want := advise.StatusPassed
			if len(c.want) > 0 {
				want = map[byte]advise.Status{'e': advise.StatusFailed, 'u': advise.StatusIncomplete, 'w': advise.StatusPassed}[c.want[0][0]]
			}
			if r.Status() != want {
				t.Errorf("the check is %s", r.Status())
			}
			for _, f := range r.Findings {
				if f.Summary == "" || (f.Counterexample != nil) != (f.Severity == advise.SeverityError) || f.Draws == 0 {
					t.Errorf("%+v", f)
				}
			}
		})
	}
}

func TestAnUnluckyDrawIsFoundAndReplayed(t *testing.T) {
	// The nodes tie for web, and db can use only the second.
	in := read(t, node("n1", "", ""), node("n2", "disk: ssd", ""), deployment("web", 1, "3", ""), deployment("db", 1, "3", "nodeSelector: {disk: ssd}"))
	check := func(options advise.CheckOptions) advise.Result {
		options.Only = []advise.Check{advise.Fits}
		return must(in.Check(t.Context(), options))[0]
	}
	if r := check(advise.CheckOptions{Draws: 1}); !r.Passed() {
		t.Fatalf("the documented draw fails: %+v", r.Findings)
	}
	r := check(advise.CheckOptions{})
	if r.Passed() || r.Findings[0].Draws >= r.Draws || r.Findings[0].Source.Line == 0 {
		t.Fatalf("got %+v", r)
	}
	f := r.Findings[0]
	if again := check(advise.CheckOptions{Seed: f.Seed}); again.Draws != 1 || !slices.Equal(findings(again), findings(r)) {
		t.Errorf("seed %d gives %+v", f.Seed, again)
	}
	session := must(console.New(must(sim.Start(sim.Options{Seed: f.Seed}, in.Admitted)), console.Options{}))
	var out strings.Builder
	if session.Run(t.Context(), f.Counterexample.Script, &out, &out); !strings.Contains(out.String(), f.Counterexample.Stuck[0].Pod.Name) {
		t.Errorf("the replay prints %s", &out)
	}
}

func TestDiffTellsNewFromOld(t *testing.T) {
	blocked := []string{zoned("a", "a"), class("high", 1), deployment("ledger", 1, "100m", "priorityClassName: high"), budget("ledger", "minAvailable: 1")}
	const old = "old error drain/budget/deployment/default/ledger"
	hog := deployment("hog", 1, "3", "priorityClassName: high, nodeSelector: {"+hostname+": n1}")
	onFirst := "nodeSelector: {" + hostname + ": n1}"
	likesFirst := "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: " + hostname + ", operator: In, values: [n1]}]}}]}}"
	for name, c := range map[string]struct {
		before, change []string
		want, mended   []string
	}{
		"an old fault is no failure": {change: []string{deployment("ledger", 1, "200m", "priorityClassName: high")}, want: []string{old}},
		"a change mends it":          {change: []string{budget("ledger", "maxUnavailable: 1")}, mended: []string{"drain/budget/deployment/default/ledger"}},
		"a victim finds no room": {
			before: []string{deployment("shop", 1, "3", onFirst)}, change: []string{hog},
			want: []string{"error fits/pending/deployment/default/shop", old, "warning fits/evicted/deployment/default/shop"},
		},
		"a victim moves":     {before: []string{deployment("shop", 1, "3", likesFirst)}, change: []string{hog}, want: []string{old, "warning fits/evicted/deployment/default/shop"}},
		"a bare one is lost": {before: []string{pod("shop", "3", onFirst)}, change: []string{hog}, want: []string{"error fits/lost/pod/default/shop", old}},
		"more replicas wait": {before: []string{deployment("shop", 2, "3", onFirst)}, change: []string{deployment("shop", 3, "3", onFirst)}, want: []string{"error fits/pending/deployment/default/shop", old}},
		"fewer replicas run": {
			before: []string{deployment("shop", 3, "1500m", onFirst)}, change: []string{deployment("hog", 1, "1500m", "priorityClassName: high, "+onFirst)},
			want: []string{"error fits/pending/deployment/default/shop", old, "warning fits/evicted/deployment/default/shop"},
		},
		"fewer replicas wait": {before: []string{deployment("shop", 3, "3", onFirst)}, change: []string{deployment("shop", 2, "3", onFirst)}, want: []string{old, "old error fits/pending/deployment/default/shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			written := read(t, slices.Concat(blocked, c.before)...)
			for _, before := range []input{written, written.dumped(t)} {
				results, mended, err := advise.Diff(t.Context(), before.Result, before.changed(t, c.change...).Result,
					advise.CheckOptions{Only: []advise.Check{advise.Fits, advise.Drain}, Namespace: "elsewhere"})
				if err != nil {
					t.Fatal(err)
				}
				got := slices.DeleteFunc(findings(results...), func(f string) bool {
					return strings.Contains(f, "warning") && !strings.Contains(f, "warning fits/")
				})
				var ended []string
				for _, f := range mended {
					if f.Severity == advise.SeverityError {
						ended = append(ended, f.ID)
					}
				}
				fails := len(c.want) > 0 && strings.HasPrefix(c.want[0], "error")
				if !slices.Equal(got, c.want) || !slices.Equal(ended, c.mended) || results[0].Passed() == fails || !results[1].Passed() {
					t.Errorf("got %q, mended %q, failing %q and %q", got, ended, results[0].Failing, results[1].Failing)
				}
			}
		})
	}
}

func TestAChangeThatStartsAHangingRolloutIsNoOldFault(t *testing.T) {
	web := deployment("web", 1, "3", "")
	for change, fails := range map[string]bool{
		web: false,
		strings.Replace(web, "image: i", "image: i, env: [{name: LEVEL, value: debug}]", 1): true,
	} {
		before := read(t, zoned("a"), web).dumped(t)
		results, _, err := advise.Diff(t.Context(), before.Result, before.changed(t, change).Result, advise.CheckOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range []advise.Result{results[0], results[4]} {
			if r.Passed() == fails || fails && !strings.HasPrefix(r.Counterexample.Fixes[0].Summary, "Set maxSurge: 0") {
				t.Errorf("%s\n%s: %q, %+v", change, r.Check, findings(r), r.Counterexample)
			}
		}
	}
}

func TestAChangeThatLeavesOutReplicasResetsThem(t *testing.T) {
	before := read(t, zoned("a", "a"), deployment("web", 2, "1", ""), budget("web", "minAvailable: 1"))
	after := before.changed(t, owner("Deployment", "web", "", "1", ""))
	if results, _, err := advise.Diff(t.Context(), before.Result, after.Result, advise.CheckOptions{Only: []advise.Check{advise.Drain}}); err != nil || results[0].Passed() {
		t.Errorf("got %+v, %v", results, err)
	}
}

func TestPodsThatNameNoRevisionAreNotRolled(t *testing.T) {
	objects := read(t, zoned("a", "a", "a"), owner("StatefulSet", "db", "replicas: 2", "1", "")).dumped(t, kube.ControllerRevision).Objects()
	for i := range objects {
		switch objects[i] = objects[i].DeepCopyObject(); o := objects[i].(type) {
		case *corev1.Pod:
			delete(o.Labels, appsv1.ControllerRevisionHashLabelKey)
		case *appsv1.StatefulSet:
			o.Status = appsv1.StatefulSetStatus{}
		}
	}
	s := must(sim.New(sim.Options{}, objects...))
	first := s.Pod("default", "db-0").UID
	if err := errors.Join(s.Delete(kube.Pod.Name, "default", "db-1", metav1.DeleteOptions{}), s.Settle()); err != nil || s.Pod("default", "db-0").UID != first {
		t.Errorf("db-0 was replaced along with db-1: %v", err)
	}
}

func TestATrimmedDumpGetsTheSameFindings(t *testing.T) {
	const disk = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	const partition = "replicas: 2, updateStrategy: {rollingUpdate: {partition: 2}}"
	whole := read(t, zoned("a", "a"), zonalClass, disk, owner("StatefulSet", "wiki", "", "100m", claimsData), batchJob("once", "backoffLimit: 0", "100m"),
		owner("StatefulSet", "db", partition, "100m", "")).dumped(t)
	objects := whole.Objects()
	for i := range objects {
		switch objects[i] = objects[i].DeepCopyObject(); o := objects[i].(type) {
		case *corev1.Pod:
			o.Finalizers = nil
		case *corev1.PersistentVolumeClaim:
			o.Annotations = nil
		case *appsv1.StatefulSet:
			o.Status = appsv1.StatefulSetStatus{}
		}
	}
	for _, in := range []input{whole, loaded(t, schedule.Version{}, load.Objects(objects...))} {
		got := findings(must(in.changed(t, owner("StatefulSet", "db", partition, "9", "")).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.NodeLoss}}))...)
		if want := []string{"error node-loss/no-retries/job/default/once"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALateHookTakesNoRoomFromItsRelease(t *testing.T) {
	hook := strings.Replace(batchJob("smoke", "", "2"), "name: smoke", "name: smoke, annotations: {helm.sh/hook: post-install}", 1)
	got := findings(must(read(t, zoned("a"), hook, deployment("web", 1, "3", "")).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.Fits}}))...)
	if want := []string{"error fits/pending/job/default/smoke"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
