package advise_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
)

func budget(app, spec string) string {
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}}, %s}}", app, spec)
}

func (in input) check(t testing.TB, name advise.Check) advise.Result {
	t.Helper()
	return must(in.Check(t.Context(), advise.CheckOptions{Only: []advise.Check{name}}))[0]
}

// TestCheckCatchesAFaultAndPassesItsTwin tries each pair as written and as a dump, and replays each failure.
func TestCheckCatchesAFaultAndPassesItsTwin(t *testing.T) {
	three, apart := zoned("a", "b", "c"), podRule("podAntiAffinity", "web", hostname, "")
	const likesAThenC = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [" +
		"{weight: 100, preference: {matchExpressions: [{key: " + zone + ", operator: In, values: [a]}]}}, " +
		"{weight: 50, preference: {matchExpressions: [{key: " + zone + ", operator: In, values: [c]}]}}]}}"
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: %d}}}"
	for name, c := range map[string]struct {
		check                  advise.Check
		common                 []string
		faulty, corrected      string
		summary, fix, replayed string
	}{
		"a rollout deadlocks on hostname anti-affinity": {
			advise.Rollout, []string{three},
			deployment("web", 3, "1", apart), owner("Deployment", "web", "replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 1}}", "1", apart),
			"The rollout of Deployment default/web never finishes: 1 pod stays Pending", "Set maxSurge: 0", "exceeded its progress deadline",
		},
		"a quota leaves no room to surge": {
			advise.Rollout, []string{three, deployment("web", 2, "1", "")}, fmt.Sprintf(quota, 2), fmt.Sprintf(quota, 4),
			"The rollout of Deployment default/web never finishes: Deployment default/web cannot create its pods: ", "Set maxSurge: 0", "exceeded its progress deadline",
		},
		"a budget blocks every drain": {
			advise.Drain, []string{three, deployment("web", 3, "1", "")}, budget("web", "minAvailable: 3"), budget("web", "minAvailable: 2"),
			"Node n1 cannot be drained: 1 pod cannot be evicted", "Set maxUnavailable: 1", "violate the pod's disruption budget",
		},
		"a budget waits for a replacement that has no room": {
			advise.Drain, []string{zoned("a", "b"), budget("web", "maxUnavailable: 1")}, deployment("web", 4, "2", ""), deployment("web", 4, "1", ""),
			"Node n1 cannot be drained: 1 pod cannot be evicted while default/web-", "Add a node like n2", "violate the pod's disruption budget",
		},
		"replicas no longer fit without a zone": {
			advise.ZoneLoss, []string{zoned("a", "a", "b", "b")}, deployment("web", 6, "2", ""), deployment("web", 4, "2", ""),
			"Without zone ", "Add a node like n", "Pending",
		},
		"a volume ties a pod to its zone": {
			advise.ZoneLoss, []string{zoned("a", "a", "b"), owner("StatefulSet", "db", "", "1", claimsData)}, volume(zone, "a"), volume(zone, "a, b"),
			"Without zone a, 1 pod stays Pending", "", "db-0   0/1     Pending",
		},
		"a dead zone still counts for spreading": {
			advise.ZoneLoss, []string{three}, deployment("web", 3, "1", spread(zone, "")), deployment("web", 3, "1", spread(zone, "nodeTaintsPolicy: Honor")),
			"Without zone a, 1 pod stays Pending", "Set nodeTaintsPolicy: Honor", "Pending",
		},
		"only one node has the label": {
			advise.NodeLoss, []string{node("n1", "disk: ssd", ""), deployment("web", 1, "1", "nodeSelector: {disk: ssd}")}, node("n2", "", ""), node("n2", "disk: ssd", ""),
			"Without node n1, 1 pod stays Pending", "Label node n2 disk=ssd", "Pending",
		},
		"a pod cannot follow its companion, though it fits many nodes": {
			advise.NodeLoss, []string{
				node("n1", zone+": a, disk: ssd", ""), node("n2", zone+": b, disk: ssd", ""), node("n3", zone+": b, disk: ssd", ""), node("n4", zone+": c", ""),
				deployment("db", 1, "1", "nodeSelector: {disk: ssd}, "+podRule("podAffinity", "api", zone, "")),
			},
			deployment("api", 1, "1", likesAThenC), deployment("api", 1, "1", "nodeSelector: {disk: ssd}, "+likesAThenC),
			"Without node n1, 1 pod stays Pending", "Label node n4 disk=ssd", "Pending",
		},
		"a victim finds no room": {
			advise.NodeLoss, []string{zoned("a", "b"), class("high", 1), deployment("web", 1, "3", "priorityClassName: high")}, deployment("batch", 1, "3", ""), deployment("batch", 1, "1", ""),
			"Without node n1, 1 pod stays Pending", "Lower the cpu request", "Pending",
		},
		"too many replicas": {
			advise.Fits, []string{three}, deployment("web", 4, "1", apart), deployment("web", 3, "1", apart),
			"Deployment default/web does not fit: 1 pod stays Pending", "Add a node like n1", "Pending",
		},
		"a quota refuses replicas": {
			advise.Fits, []string{three, deployment("web", 3, "1", "")}, fmt.Sprintf(quota, 2), fmt.Sprintf(quota, 3),
			"Deployment default/web cannot create its pods: ", "", "FailedCreate",
		},
	} {
		t.Run(name, func(t *testing.T) {
			faulty, corrected := read(t, append(slices.Clip(c.common), c.faulty)...), read(t, append(slices.Clip(c.common), c.corrected)...)
			for _, in := range []input{corrected, corrected.dumped(t)} {
				if r := in.check(t, c.check); !r.Passed() || r.Cases == 0 {
					t.Errorf("the twin fails, or was not tried: %+v", r.Counterexample)
				}
			}
			for _, in := range []input{faulty, faulty.dumped(t)} {
				x := in.check(t, c.check).Counterexample
				if x == nil {
					t.Fatal("the fault passes")
				}
				if fix := strings.Join(summaries(x.Fixes), "; "); !strings.HasPrefix(x.Summary, c.summary) || !strings.Contains(fix, c.fix) {
					t.Errorf("got %q, with the fixes %q", x.Summary, fix)
				}
				cluster, output, _ := in.run(t, x.Script)
				if !strings.Contains(output, c.replayed) || x.Decision != nil && cluster.Pod("default", x.Decision.Pod.Name) == nil {
					t.Errorf("want %q, and the pod of %q, from\n%s\n%s", c.replayed, x.Summary, x.Script, output)
				}
				if strings.HasPrefix(c.fix, "Set max") && !in.with(t, x.Fixes[0].Objects).check(t, c.check).Passed() {
					t.Errorf("the check still fails after %q", x.Fixes[0].Summary)
				}
			}
		})
	}
}

func notes(r advise.Result) (all []string) {
	for _, note := range r.Notes {
		var apps []string
		for _, pod := range note.Pods {
			apps = append(apps, pod.Labels["app"])
		}
		slices.Sort(apps)
		all = append(all, fmt.Sprint(apps, " ", note.Message))
	}
	slices.Sort(all)
	return all
}

func TestWhatDoesNotCountAgainstALoss(t *testing.T) {
	mirror := strings.Replace(pod("etcd", "100m", "nodeName: n1"), "labels:", "annotations: {kubernetes.io/config.mirror: x}, labels:", 1)
	in := read(t, zoned("a", "b"), mirror, volume(hostname, "n1"), class("spare", -1),
		owner("DaemonSet", "logs", "", "100m", ""),
		deployment("huge", 1, "100", ""),
		deployment("pinned", 1, "100m", "nodeSelector: {"+hostname+": n2}"),
		deployment("stubborn", 1, "100m", "tolerations: [{operator: Exists}]"),
		deployment("balloon", 2, "1900m", "priorityClassName: spare"),
		owner("StatefulSet", "local", "", "100m", claimsData),
		pod("bare", "100m", ""))
	want := []string{
		"[balloon] left Pending, but of negative priority, as placeholders for spare room are",
		"[bare] lost with the node, since nothing creates a bare pod again",
		"[local pinned] tied to the lost node by its name or a local volume, and so waiting for it to return",
		"[stubborn] left on the dead node and not replaced, for tolerating all its taints",
	}
	for _, name := range []advise.Check{advise.NodeLoss, advise.ZoneLoss} {
		r := in.dumped(t).check(t, name)
		got := notes(r)
		for i := range got {
			got[i] = strings.ReplaceAll(got[i], "balloon balloon", "balloon")
		}
		if diff := cmp.Diff(want, got); diff != "" || !r.Passed() {
			t.Errorf("%s: %+v %s", name, r.Counterexample, diff)
		}
	}
}

func TestPodsOfAnAbsentControllerAreMovedToo(t *testing.T) {
	for cpu, passes := range map[string]bool{"1": true, "2": false} {
		in := read(t, zoned("a", "b"), owner("StatefulSet", "db", "replicas: 4", cpu, ""), budget("db", "minAvailable: 3")).dumped(t, kube.StatefulSet, kube.ControllerRevision)
		for _, name := range []advise.Check{advise.NodeLoss, advise.Drain} {
			if r := in.check(t, name); r.Passed() != passes {
				t.Errorf("%s with %s cpu: %+v", name, cpu, r)
			}
		}
	}
}

// Most nodes of this fleet are settled without a simulation. The one that matters must not be.
func TestALossIsFoundAmongManyHarmlessOnes(t *testing.T) {
	in := read(t, fleet(30), node("special", "disk: nvme, "+zone+": zone-0", ""), deployment("web", 40, "1", ""), deployment("db", 1, "1", "nodeSelector: {disk: nvme}"), pod("bare", "1", ""))
	if !in.check(t, advise.Fits).Passed() {
		t.Fatal("a pod is Pending from the start")
	}
	if r := in.check(t, advise.NodeLoss); !slices.Equal(r.Failing, []string{"special"}) || len(r.Notes) != 1 {
		t.Errorf("got %v and the notes %q", r.Failing, notes(r))
	}
}

func TestTheSmallestFailureIsTold(t *testing.T) {
	in := read(t, node("n1", "pool: a", ""), node("n2", "pool: b", ""), deployment("a", 3, "1", "nodeSelector: {pool: a}"), deployment("b", 1, "1", "nodeSelector: {pool: b}"))
	if r := in.check(t, advise.NodeLoss); !slices.Equal(r.Failing, []string{"n2", "n1"}) || r.Counterexample.Case != "n2" {
		t.Errorf("got %v and %+v", r.Failing, r.Counterexample)
	}
}

func TestCheckIsNarrowedToOwnPods(t *testing.T) {
	theirs := strings.NewReplacer("metadata: {name: theirs", "metadata: {namespace: other, name: theirs")
	in := read(t, zoned("a", "b"), deployment("web", 2, "100m", ""),
		theirs.Replace(deployment("theirs", 3, "3", "")), theirs.Replace(budget("theirs", "maxUnavailable: 0")))
	for name, c := range map[string]struct {
		options advise.CheckOptions
		passes  bool
	}{
		"all":             {advise.CheckOptions{}, false},
		"their namespace": {advise.CheckOptions{Namespace: "other"}, false},
		"own namespace":   {advise.CheckOptions{Namespace: "default"}, true},
		"own label":       {advise.CheckOptions{Selector: labels.SelectorFromSet(labels.Set{"app": "web"})}, true},
	} {
		for _, r := range must(in.Check(t.Context(), c.options)) {
			if r.Passed() != c.passes {
				t.Errorf("%s: %s: %+v", name, r.Check, r)
			}
		}
	}
}

func TestCheckRefusesAndStops(t *testing.T) {
	in := read(t, zoned("a", "b"), deployment("web", 2, "1", ""))
	if _, err := in.Check(t.Context(), advise.CheckOptions{Only: []advise.Check{"drian"}}); err == nil || !strings.Contains(err.Error(), "drain") {
		t.Errorf("an unknown check: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := in.Check(ctx, advise.CheckOptions{Progress: func(advise.Check, int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled check: %v", err)
	}
}
