package advise_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

const priced = "name=n,max=9,price=1"

func TestWhatHoldsANode(t *testing.T) {
	nodes := node("n-1", "", "") + "\n---\n" + node("n-2", "", "")
	onBoth := deployment("web", 2, "1", "")
	annotated := func(annotation string) string {
		return strings.Replace(onBoth, "template: {metadata: {", "template: {metadata: {annotations: {"+annotation+"}, ", 1)
	}
	for want, c := range map[string]struct {
		input string
		kept  int
	}{
		"no nodes available":  {onBoth, 1},
		"safe-to-evict=false": {annotated(`cluster-autoscaler.kubernetes.io/safe-to-evict: "false"`), 2},
		"do-not-disrupt=true": {annotated(`karpenter.sh/do-not-disrupt: "true"`), 2},
		"bare pod":            {pod("a", "1", "") + "\n---\n" + pod("b", "1", ""), 2},
		"cannot be evicted":   {onBoth + "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}", 2},
		"is tied to it":       {deployment("db", 1, "1", claimsData) + "\n---\n" + volume(hostname, "n-2"), 1},
	} {
		in := withPools(t, []string{priced}, load.Objects(read(t, nodes, c.input).dumped(t).Objects()...))
		plan := must(in.Plan(t.Context(), advise.PlanOptions{}))
		if len(plan.Kept) != c.kept || plan.Cost != float64(c.kept) || !strings.Contains(plan.Kept[0].Reason, want) {
			t.Errorf("want %d nodes held by %q, got %+v", c.kept, want, plan)
		}
	}
}

func TestAnInterruptLeavesTheBestPlanSoFar(t *testing.T) {
	p := randomProblem(13)
	in := withPools(t, p.growing(), yamlOf(p.workloads...))
	ctx, cancel := context.WithCancel(t.Context())
	plan := must(in.Plan(ctx, advise.PlanOptions{Progress: func(_, cost float64) {
		if cost >= 0 {
			cancel()
		}
	}}))
	if !plan.Interrupted || !withPools(t, nil, yamlOf(p.workloads...), load.Objects(plan.Objects...)).passes(t) {
		t.Errorf("%+v", plan)
	}
	if _, err := in.Plan(ctx, advise.PlanOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("before any plan: %v", err)
	}
}

// Each drain ends if it is the first. But a pod that the first has left Pending spends the budget of the next.
func TestAnUpgradeMeetsWhatBuildsUp(t *testing.T) {
	old := func(name string) string { return node(name, "", "") }
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}"
	in := read(t, old("n-1"), old("n-2"), budget, deployment("web", 2, "3", required("{matchExpressions: [{key: "+hostname+", operator: In, values: [n-1, n-2]}]}")))
	results := must(in.Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.Drain, advise.Upgrade}}))
	if drain, upgrade := results[0], results[1]; !drain.Passed() || upgrade.Passed() || !strings.Contains(upgrade.Findings[0].Summary, "sticks at node n-2, 2 of 2") {
		t.Fatalf("%+v", results)
	}
	if _, out, _ := in.run(t, results[1].Counterexample.Script); !strings.Contains(out, "disruption budget") {
		t.Errorf("the script does not show it:\n%s", out)
	}
}

func TestUsage(t *testing.T) {
	in := withPools(t, []string{"name=cpu,count=2,cpu=4,memory=4Gi,price=0.1,zones=a/b", "name=gpu,cpu=2,memory=8Gi,a.example/gpu=4,zones=a,taint=gpu:NoSchedule"}, yamlOf(
		pod("hog", "1, memory: 4Gi", "nodeName: cpu-1"), pod("small", "1, memory: 1Gi", "nodeName: cpu-2"), pod("huge", "64", ""),
		strings.Replace(pod("train", "2", "nodeName: gpu-1"), "requests:", "limits: {a.example/gpu: 1}, requests:", 1),
	))
	u := must(in.Usage())
	fixture.Equal(t, "the CPU", []int64{u.Total.Requested["cpu"], u.Total.Allocatable["cpu"], u.Pools[0].Requested["cpu"], u.Zones[0].Requested["cpu"]}, []int64{4000, 10000, 2000, 3000})
	fixture.Equal(t, "the cost and the pods that wait", []float64{u.Total.Cost, float64(u.Pending)}, []float64{0.2, 1})
	fixture.Equal(t, "what is stranded", u.Stranded, []advise.Stranded{
		{Resource: "cpu", Amount: 3000, Lacking: "memory", Nodes: []string{"cpu-1"}},
		{Resource: "memory", Amount: 8 << 30, Lacking: "cpu", Nodes: []string{"gpu-1"}},
		{Resource: "a.example/gpu", Amount: 3, Lacking: "cpu", Nodes: []string{"gpu-1"}},
	})
	fixture.Equal(t, "the largest pod", u.Largest, []advise.Room{{Pool: "cpu", Node: "cpu-2", CPU: 3000, Memory: 3 << 30}})
}

// On real controllers the first node to join took two of the waiting pods, and the pod with a volume in its zone then found no room.
func TestAPlanHoldsWhicheverNodeJoinsFirst(t *testing.T) {
	old := func(name, z string) string {
		return strings.Replace(node(name, zone+": "+z, ""), "metadata: {", `metadata: {annotations: {podfit/price: "9"}, `, 1)
	}
	dump := read(t, old("old-1", "a"), old("old-2", "b"), volume(zone, "a"), deployment("db", 1, "3", claimsData), deployment("web", 3, "3", "")).dumped(t)
	pools := []string{"name=a,count=0,max=3,cpu=6,memory=16Gi,zones=a,price=2", "name=b,count=0,max=3,cpu=6,memory=16Gi,zones=b,price=1"}
	plan := must(withPools(t, pools, load.Objects(dump.Objects()...)).Plan(t.Context(), advise.PlanOptions{}))
	for _, order := range [][]runtime.Object{plan.Objects, append(slices.Clone(plan.Objects[1:]), plan.Objects[0])} {
		cluster := must(sim.New(sim.Options{}, dump.Objects()...))
		for _, node := range order {
			if err := cluster.Apply(node); err != nil {
				t.Fatal(err)
			}
		}
		if after, out, _ := dumpOf(t, cluster).run(t, "kubectl drain old-1 old-2; sleep 600"); len(after.Pending()) > 0 || plan.Cost >= 9 {
			t.Errorf("%+v leaves %s Pending\n%s", plan.Pools, after.Pending()[0].Name, out)
		}
	}
}

func TestAPlanSaysWhatCheckCannotJudge(t *testing.T) {
	objects := slices.DeleteFunc(read(t, node("n-1", "", ""), owner("StatefulSet", "db", "replicas: 2", "1", "")).dumped(t).Objects(), func(obj runtime.Object) bool {
		return kube.KeyOf(obj) == kube.Pod.Key("default", "db-1")
	})
	plan := must(withPools(t, []string{priced}, load.Objects(objects...)).Plan(t.Context(), advise.PlanOptions{}))
	if plan.Status != advise.StatusIncomplete || !strings.Contains(plan.Caveats[0], "wants 2 pods") {
		t.Errorf("%+v", plan)
	}
}
