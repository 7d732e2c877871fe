package advise_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

func summaries(fixes []advise.Fix) (all []string) {
	for _, fix := range fixes {
		all = append(all, fix.Summary)
	}
	return all
}

var fixCases = map[string]struct {
	cluster   []string
	cpu, spec string
	want      []string
}{
	"a mistyped value": {
		[]string{node("cp", "disk: ssd", controlPlane), node("n1", "disk: hdd", ""), node("n2", "disk: ssd", "")}, "1", "nodeSelector: {disk: sdd}",
		[]string{"Correct nodeSelector disk=sdd to disk=ssd", "Change nodeSelector disk=sdd to disk=hdd", "Drop disk=sdd from the nodeSelector"},
	},
	"a mistyped key": {
		[]string{node("n1", "disktype: ssd", "")}, "1", required("{matchExpressions: [{key: disktpye, operator: In, values: [ssd]}]}"),
		[]string{"Correct node affinity disktpye=ssd to disktype=ssd"},
	},
	"a missing label": {
		[]string{node("n1", "", "")}, "1", required("{matchExpressions: [{key: cores, operator: Gt, values: ['8']}]}"),
		[]string{"Label node n1 cores=9", "Drop cores>8 from the node affinity"},
	},
	"a cordon": {
		[]string{node("cp", "", controlPlane), node("n1", "", "unschedulable: true")}, "1", "",
		[]string{"Uncordon node n1", "Add a node like n1"},
	},
	"a taint": {
		[]string{node("n1", "", dedicated)}, "1", "",
		[]string{"Tolerate team=search:NoSchedule", "Remove taint team=search:NoSchedule from node n1"},
	},
	"a pool that it selects, and does not tolerate": {
		[]string{node("n1", "", ""), node("n2", "pool: search", dedicated)}, "1", "nodeSelector: {pool: search}",
		[]string{"Tolerate team=search:NoSchedule", "Label node n1 pool=search", "Drop pool=search from the nodeSelector"},
	},
	"a mistyped toleration": {
		[]string{node("n1", "", dedicated)}, "1", "tolerations: [{key: team, value: serach, effect: NoSchedule}]",
		[]string{"Correct the toleration of team=serach:NoSchedule to team=search:NoSchedule"},
	},
	"a little too large": {
		[]string{node("n1", "", ""), pod("other", "1", "nodeName: n1")}, "3500m", "",
		[]string{"Lower the cpu request from 3500m to 3", "Add a node like n1"},
	},
	"far too large": {
		[]string{node("n1", "", "")}, "32", "",
		[]string{"Add a node like n1, and give it 32 allocatable cpu", "Lower the cpu request from 32 to 4"},
	},
	"a full node": {
		[]string{node("n1", "", ""), pod("batch", "4", "nodeName: n1, priorityClassName: low"), class("low", 10), class("high", 100), class("top", 1000)}, "2", "",
		[]string{"Use PriorityClass high (100)", "Add a node like n1"},
	},
	"three things at once": {
		[]string{node("n1", "disk: ssd", dedicated+", unschedulable: true")}, "1", "nodeSelector: {disk: SSD}",
		[]string{
			"Uncordon node n1, tolerate team=search:NoSchedule, and correct nodeSelector disk=SSD to disk=ssd",
			"Uncordon node n1, remove taint team=search:NoSchedule from node n1, and correct nodeSelector disk=SSD to disk=ssd",
			"Add a node like n1, tolerate team=search:NoSchedule, and correct nodeSelector disk=SSD to disk=ssd",
		},
	},
	"a host port": {
		[]string{node("n1", "", ""), strings.Replace(pod("proxy", "1", "nodeName: n1"), "image: i", "image: i, ports: [{containerPort: 80, hostPort: 80}]", 1)},
		"1}}, ports: [{containerPort: 80, hostPort: 80}]}, {name: d, image: i, resources: {requests: {cpu: 0", "",
		[]string{"Drop hostPort 80", "Add a node like n1"},
	},
	"a mistyped topology key": {
		[]string{zoned("a", "b")}, "1", spread("zone", ""),
		[]string{"Correct topologyKey zone to topology.kubernetes.io/zone", "Make the spread over zone ScheduleAnyway"},
	},
	"a mistyped companion": {
		[]string{node("n1", "", ""), pod("cache", "1", "nodeName: n1")}, "1", podRule("podAffinity", "cahce", hostname, ""),
		[]string{"Correct the affinity to app=cahce to app=cache", "Make the affinity to app=cahce by kubernetes.io/hostname a preference"},
	},
	"a companion elsewhere": {
		[]string{node("n1", "", ""), pod("cache, namespace: infra", "1", "nodeName: n1")}, "1", podRule("podAffinity", "cache", hostname, ""),
		[]string{"Have the affinity to app=cache look in namespace infra too", "Make the affinity to app=cache by kubernetes.io/hostname a preference"},
	},
	"a missing claim": {
		[]string{node("n1", "", ""), zonalClass}, "1", claimsData,
		[]string{"Create claim data with class zonal"},
	},
	"a claim that nothing binds": {
		[]string{node("n1", "", ""), zonalClass,
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"},
		"1", claimsData,
		[]string{"Create the unbound claim data again with class zonal"},
	},
	"a volume in an empty zone": {
		[]string{zoned("a"), volume(zone, "b")}, "1", claimsData,
		[]string{"Add a node like n1, and choose one with topology.kubernetes.io/zone=b"},
	},
	"a mistyped claim": {
		[]string{zoned("a"), volume(zone, "a")}, "1", strings.Replace(claimsData, "claimName: data", "claimName: dtaa", 1),
		[]string{"Correct claimName dtaa to data", "Create claim dtaa"},
	},
	"label keys and a slip": {
		[]string{node("n1", "disk: ssd", "")}, "1", "nodeSelector: {disk: sdd}, " + podRule("podAntiAffinity", "db", hostname, "mismatchLabelKeys: [tier]"),
		[]string{"Correct nodeSelector disk=sdd to disk=ssd"},
	},
	"a minimum for the request": {
		[]string{node("n1", "", ""), pod("other", "3500m", "nodeName: n1"), "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, min: {cpu: 1}}]}}"}, "1", "",
		[]string{"Add a node like n1"},
	},
}

// TestFixes has each case's pod come from every kind of owner, written and exported.
// Each must get the same fixes, whose objects and whose commands must both work.
func TestFixes(t *testing.T) {
	for name, c := range fixCases {
		for kind, subject := range map[string]string{
			"Pod":         pod("web", c.cpu, c.spec),
			"Deployment":  deployment("web", 1, c.cpu, c.spec),
			"StatefulSet": owner("StatefulSet", "web", "", c.cpu, c.spec),
			"ReplicaSet":  owner("ReplicaSet", "web", "", c.cpu, c.spec),
			"Job":         "{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}}, spec: " + podSpec(c.cpu, "restartPolicy: Never, "+c.spec) + "}}}",
		} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				subject = strings.ReplaceAll(subject, "labels: {app: web}", "labels: {app: web, tier: front}")
				written := read(t, append(slices.Clip(c.cluster), subject)...)
				for form, in := range map[string]input{"written": written, "exported": written.dumped(t), "without its owner": written.dumped(t, kube.Deployment, kube.ReplicaSet)} {
					if form == "without its owner" && kind != "Deployment" {
						continue
					}
					fixes := provedFixes(t, form, in, in.first())
					if diff := cmp.Diff(c.want, summaries(fixes)); diff != "" {
						t.Errorf("%s: %s", form, diff)
					}
					for _, fix := range fixes {
						script := "set -eo pipefail\n" + strings.Join(fix.Commands, "\n") + "\nsleep 60"
						if cluster, output, status := written.run(t, script); status != 0 || len(cluster.Pending()) > 0 {
							t.Errorf("%s: exit status %d and %d Pending after\n%s\n%s", form, status, len(cluster.Pending()), script, output)
						}
					}
				}
			})
		}
	}
}

func TestFixesAimAtTheOwner(t *testing.T) {
	const cron = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: %s}}}}}"
	const slip = "nodeSelector: {disk: sdd}"
	ssd := node("n1", "disk: ssd", "")
	web := read(t, ssd, deployment("web", 1, "1", slip))
	patchWeb := `kubectl patch deployment web -n default -p '{"spec":{"template":{"spec":{"nodeSelector":{"disk":"ssd"}}}}}'`
	operated := strings.Replace(pod("web", "1", slip), "labels:", "ownerReferences: [{apiVersion: db.example/v1, kind: Database, name: \"it's; mine\", uid: u, controller: true}], labels:", 1)
	for name, c := range map[string]struct {
		in      input
		objects []string
		command string
	}{
		"written":            {web, []string{"Deployment"}, patchWeb},
		"exported":           {web.dumped(t), []string{"Deployment", "Pod"}, patchWeb},
		"a dump of its pods": {web.dumped(t, kube.Deployment, kube.ReplicaSet), []string{"Pod"}, patchWeb},
		"a CronJob": {read(t, ssd, fmt.Sprintf(cron, podSpec("1", "restartPolicy: Never, "+slip))), []string{"CronJob"},
			`kubectl patch cronjob web -n default -p '{"spec":{"jobTemplate":{"spec":{"template":{"spec":{"nodeSelector":{"disk":"ssd"}}}}}}}'`},
		"a DaemonSet": {read(t, ssd, pod("other", "1", "nodeName: n1"), owner("DaemonSet", "web", "", "3100m", "")), []string{"DaemonSet"},
			`kubectl patch daemonset web -n default -p '{"spec":{"template":{"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"3"}}}]}}}}'`},
		"an operator's": {read(t, ssd, operated), []string{"Pod"}, `kubectl edit database 'it'\''s; mine' -n default`},
	} {
		fix := provedFixes(t, name, c.in, c.in.first())[0]
		var objects []string
		for _, obj := range fix.Objects {
			objects = append(objects, obj.GetObjectKind().GroupVersionKind().Kind)
		}
		if !slices.Equal(objects, c.objects) || !slices.Equal(fix.Commands, []string{c.command}) {
			t.Errorf("%s: got objects %v and commands %q", name, objects, fix.Commands)
		}
	}
}

func TestFixesCountTheReplicasThatTheyPlace(t *testing.T) {
	in := read(t, zoned("a", "b"), deployment("web", 5, "1", podRule("podAntiAffinity", "web", hostname, "")))
	must(in.Scheduler.ScheduleAll(in.Cluster))
	advisor := advise.New(nil, in.Cluster, in.Objects()...)
	for _, pod := range in.Cluster.Queue() {
		var got []string
		for _, fix := range must(advisor.Fixes(pod)) {
			got = append(got, fmt.Sprintf("%s: %d of %d", fix.Summary, fix.Placed, fix.Waiting))
		}
		want := []string{"Make the anti-affinity to app=web by kubernetes.io/hostname a preference, " +
			"and set maxSurge: 0 and maxUnavailable: 4, so that an old pod makes way for each new one: 3 of 3", "Add a node like n1: 1 of 3"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", pod.Name, diff)
		}
	}
}

func TestANewNodeMakesRoomForItsDaemons(t *testing.T) {
	in := read(t, node("n1", "", ""), owner("DaemonSet", "logs", "", "1", ""), pod("web", "5", "")).dumped(t)
	want := "Add a node like n1, and give it 6 allocatable cpu"
	if got := summaries(must(in.Fixes(in.first()))); !slices.Contains(got, want) {
		t.Errorf("got %q, want %q among them", got, want)
	}
}

func TestAPreferenceThatDoesNotParseIsDropped(t *testing.T) {
	in := read(t, zoned("a", "b"), pod("web", "1", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: v, operator: Gt, values: ['7.5']}]}}]}}"))
	if got := summaries(provedFixes(t, "", in, in.first())); !slices.Equal(got, []string{"Drop the preferred node affinity that does not parse"}) {
		t.Errorf("got %q", got)
	}
}

func TestAdviceChangesNothing(t *testing.T) {
	for name, c := range fixCases {
		in := read(t, append(slices.Clip(c.cluster), deployment("web", 2, c.cpu, c.spec))...)
		snapshot := func() (copies []runtime.Object) {
			for _, obj := range append(in.Objects(), in.Cluster.Objects()...) {
				copies = append(copies, obj.DeepCopyObject())
			}
			return copies
		}
		before := snapshot()
		fixes := must(in.Fixes(in.first()))
		in.Advisor.Warnings(in.Cluster.Pods()...)
		must(in.Capacity(in.first(), 0))
		must(in.Check(t.Context(), advise.CheckOptions{}))
		if diff := cmp.Diff(before, snapshot()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(fixes, must(advise.New(nil, in.Cluster, in.Objects()...).Fixes(in.first()))); diff != "" {
			t.Errorf("%s: a second advisor differs: %s", name, diff)
		}
	}
}

func TestNothingToAdviseOn(t *testing.T) {
	empty := advise.New(nil, nil, nil)
	in := read(t, node("n1", "", ""), pod("web", "1", ""))
	if _, err := empty.Fixes(nil); err == nil {
		t.Error("a nil pod got no error")
	}
	if _, err := empty.Capacity(nil, 0); err == nil {
		t.Error("a nil subject got no error")
	}
	if n := len(must(empty.Fixes(in.first()))) + len(must(in.Fixes(in.first()))) + len(empty.Warnings(nil)) + len(empty.Why(nil).Groups) + len(empty.Why(&schedule.Decision{}).Groups); n > 0 {
		t.Errorf("got %d pieces of advice", n)
	}
}
