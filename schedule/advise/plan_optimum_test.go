package advise_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

// A problem is workloads, and pools that are small enough to try every mix of.
type problem struct {
	workloads []string
	pools     []offer
}

type offer struct {
	name, like string
	zones      []string
	most       int
	cents      int
}

func randomProblem(seed int) (p problem) {
	r := rand.New(rand.NewPCG(uint64(seed), 15))
	zones := []string{"a", "b", "c"}[:1+r.IntN(3)]
	for i, cpu := range []int{2, 4, 8, 16}[r.IntN(2):][:3] {
		memory := cpu << (1 + r.IntN(3))
		o := offer{name: fmt.Sprint("p", i), like: fmt.Sprintf("cpu=%d,memory=%dGi", cpu, memory), most: 3 + r.IntN(4), cents: (30*cpu + 4*memory) * (80 + r.IntN(40)) / 100}
		if o.zones = zones; r.IntN(3) == 0 {
			o.zones = zones[r.IntN(len(zones)):][:1]
		}
		o.most = min(o.most, 6-len(o.zones))
		if i == 1 && r.IntN(2) == 0 {
			o.like, o.cents = o.like+",label=spot=yes,taint=spot:NoSchedule", o.cents/2
		}
		p.pools = append(p.pools, o)
	}
	const tolerates = "tolerations: [{operator: Exists}], "
	if r.IntN(3) > 0 {
		p.workloads = append(p.workloads, owner("DaemonSet", "agent", "", fmt.Sprintf("%dm, memory: 256Mi", 100+100*r.IntN(5)), tolerates))
	}
	for i := range 2 + r.IntN(4) {
		name := fmt.Sprint("app", i)
		rules := []string{
			"", "", podRule("podAntiAffinity", name, hostname, ""), strings.ReplaceAll(spread(zone, ""), "web", name),
			strings.ReplaceAll(spread(hostname, "nodeTaintsPolicy: Honor"), "web", name), "nodeSelector: {" + zone + ": " + zones[r.IntN(len(zones))] + "}",
		}
		rule := rules[r.IntN(len(rules))]
		if r.IntN(3) == 0 {
			rule = tolerates + rule
		}
		p.workloads = append(p.workloads, deployment(name, 1+r.IntN(4), fmt.Sprintf("%dm, memory: %dMi", 250*(1+r.IntN(10)), 512*(1+r.IntN(10))), rule))
	}
	return p
}

func (p problem) growing() (lines []string) {
	for _, o := range p.pools {
		lines = append(lines, fmt.Sprintf("name=%s,count=0,max=%d,price=%d,zones=%s,%s", o.name, o.most, o.cents, strings.Join(o.zones, "/"), o.like))
	}
	return lines
}

func withPools(t testing.TB, lines []string, sources ...load.Source) input {
	t.Helper()
	in, err := load.Load(sources, load.Options{NodePools: lines})
	if err != nil {
		t.Fatal(err)
	}
	return input{in, advise.For(in, in.Cluster)}
}

func yamlOf(documents ...string) load.Source {
	return load.Text("test.yaml", strings.Join(documents, "\n---\n"))
}

// passes reports whether schedule places every pod, and then whether the checks pass too.
func (in input) passes(t testing.TB, checks ...advise.Check) bool {
	t.Helper()
	cluster := in.Cluster.Fork()
	must(in.Scheduler.ScheduleAll(cluster))
	return len(cluster.Queue()) == 0 && !slices.ContainsFunc(must(in.Check(t.Context(), advise.CheckOptions{Only: append(checks, advise.Fits)})), func(r advise.Result) bool { return !r.Passed() })
}

// optimum tries every number of nodes in every zone of every pool, the cheapest first, without the planner. It is -1 if none will do.
func (p problem) optimum(t *testing.T) float64 {
	type mix struct {
		cents, inPool int
		nodes         []runtime.Object
	}
	mixes := []mix{{}}
	for _, o := range p.pools {
		for i := range mixes {
			mixes[i].inPool = 0
		}
		for _, z := range o.zones {
			nodes := withPools(t, []string{fmt.Sprintf("name=%s-%s,count=%d,zones=%[2]s,%[4]s", o.name, z, o.most, o.like)}).Objects()
			for _, m := range mixes {
				for n := 1; m.inPool+n <= o.most; n++ {
					mixes = append(mixes, mix{m.cents + n*o.cents, m.inPool + n, slices.Concat(m.nodes, nodes[:n])})
				}
			}
		}
	}
	slices.SortStableFunc(mixes, func(a, b mix) int { return a.cents - b.cents })
	alone := withPools(t, nil, yamlOf(p.workloads...))
	for _, m := range mixes {
		if holds(m.nodes, alone.Cluster) && runsInEveryDraw(slices.Concat(alone.Objects(), m.nodes)) {
			return float64(m.cents)
		}
	}
	return -1
}

func runsInEveryDraw(objects []runtime.Object) bool {
	for seed := range 5 {
		if len(must(sim.New(sim.Options{Seed: seed, NoEvents: true}, objects...)).Pending()) > 0 {
			return false
		}
	}
	return true
}

// holds spares the trial of nodes that offer less than the pods ask for.
func holds(nodes []runtime.Object, pods *schedule.Cluster) bool {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		var left resource.Quantity
		for _, node := range nodes {
			left.Add(node.(*corev1.Node).Status.Allocatable[name])
		}
		for _, pod := range pods.Queue() {
			left.Sub(pods.Requests(pod)[name])
		}
		if left.Sign() < 0 {
			return false
		}
	}
	return true
}

func TestPlansAreNearTheOptimum(t *testing.T) {
	t.Parallel()
	var solved, exact int
	var over, worst, bound float64
	for seed := 0; solved < 200; seed++ {
		p := randomProblem(seed)
		plan, best := must(withPools(t, p.growing(), yamlOf(p.workloads...)).Plan(t.Context(), advise.PlanOptions{})), p.optimum(t)
		switch {
		case best < 0:
			continue
		case plan.Status != advise.StatusPassed:
			t.Fatalf("seed %d: %s, although %v will do: %s %v", seed, plan.Status, best, plan.Obstacle, plan.Caveats)
		case plan.LowerBound > min(best, plan.Cost):
			t.Errorf("seed %d: the lower bound is %v, the cost %v and the optimum %v", seed, plan.LowerBound, plan.Cost, best)
		case plan.Cost <= best:
			exact++
		}
		// Names break ties, so a plan can beat the optimum of nodes that are named otherwise. That earns it nothing here.
		solved, over, worst, bound = solved+1, over+max(0, plan.Cost/best-1), max(worst, plan.Cost/best-1), bound+plan.LowerBound/best
	}
	t.Logf("%d of %d plans are optimal; on average they cost %.2f%% more, and at worst %.1f%%; the bound is %.1f%% of the optimum", exact, solved, over/2, 100*worst, bound/2)
	if over/200 > 0.03 {
		t.Errorf("plans cost %.1f%% more than the optimum", over/2)
	}
}

// TestPlansHold plans from nothing and from a dump with too many nodes, and asks schedule and check about the result.
func TestPlansHold(t *testing.T) {
	t.Parallel()
	wishes := [][]advise.Check{nil, {advise.NodeLoss}, {advise.Rollout}, {advise.ZoneLoss}, {advise.Drain, advise.Rollout}}
	plans, removals := make([]int, len(wishes)), 0
	for seed := range 30 {
		p, options := randomProblem(seed), advise.PlanOptions{Survives: wishes[seed%len(wishes)], Headroom: float64(seed%3) / 10, Effort: 0.05}
		in := withPools(t, p.growing(), yamlOf(p.workloads...))
		if seed%2 == 1 {
			full := strings.Split(strings.ReplaceAll(strings.Join(p.growing(), " "), "count=0", "count=2"), " ")
			in = withPools(t, p.growing(), load.Objects(withPools(t, full, yamlOf(p.workloads...)).dumped(t).Objects()...))
		}
		plan := must(in.Plan(t.Context(), options))
		if again := must(in.Plan(t.Context(), options)); !reflect.DeepEqual(plan, again) {
			t.Errorf("seed %d: a second plan differs", seed)
		}
		if plan.Status == advise.StatusFailed {
			continue
		}
		plans[seed%len(wishes)]++
		// Without the pools, nothing grows to make up for a plan that is too small.
		objects := slices.DeleteFunc(in.Objects(), func(obj runtime.Object) bool { return kube.KindOf(obj) == nil })
		after, script := withPools(t, nil, load.Objects(objects...)).with(t, plan.Objects), "set -e\n"
		for _, step := range plan.Steps {
			script += step.Command + "\nsleep 120\n"
		}
		if strings.Contains(script, "kubectl") {
			cluster, out, status := after.run(t, script)
			if removals++; status != 0 {
				t.Fatalf("seed %d: the steps fail:\n%s\n%s", seed, script, out)
			}
			after = dumpOf(t, cluster)
		}
		if !after.passes(t, options.Survives...) {
			t.Errorf("seed %d: the plan for %v does not hold", seed, options.Survives)
		}
		total := must(after.Usage()).Total
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if free := 1 - float64(total.Requested[name])/float64(total.Allocatable[name]); free < options.Headroom-1e-9 {
				t.Errorf("seed %d: %.2f of the %s is free, and %v was asked for", seed, free, name, options.Headroom)
			}
		}
	}
	if slices.Min(plans) == 0 || removals < 5 {
		t.Errorf("too few plans to judge by: %v, %d with removals", plans, removals)
	}
}
