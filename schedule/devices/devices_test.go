package devices_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/devices"
	"github.com/podfit/podfit/schedule/internal/claims"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/schedtest"
	"github.com/podfit/podfit/schedule/sim"
)

const anyGPU = "requests: [{name: r, exactly: {deviceClassName: gpu}}]"

func object(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: resource.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

var class = object("DeviceClass", "gpu", "")

func claim(name, wish string) string { return object("ResourceClaim", name, "devices: {"+wish+"}") }

func template(name, wish string) string {
	return object("ResourceClaimTemplate", name, "spec: {devices: {"+wish+"}}")
}

// node has one device for each of the models.
func node(name string, models ...string) string {
	text := fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {capacity: {cpu: 8, pods: 99}}}\n", name)
	var list []string
	for i, model := range models {
		list = append(list, fmt.Sprintf("{name: d%d, attributes: {model: {string: %s}}}", i, model))
	}
	if list == nil {
		return text
	}
	return text + object("ResourceSlice", name, fmt.Sprintf("driver: gpu.io, nodeName: %s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [%s]", name, strings.Join(list, ", ")))
}

func pod(name, source string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {resourceClaims: [{name: own, %s}], containers: [{name: c, image: i}]}}\n", name, source)
}

func ofModel(model string) string {
	return fmt.Sprintf(`deviceClassName: gpu, selectors: [{cel: {expression: 'device.attributes["gpu.io"].model == %q'}}]`, model)
}

func sources(texts ...string) []load.Source {
	return []load.Source{load.Text("in.yaml", strings.Join(texts, ""))}
}

func loaded(version string, texts ...string) *load.Result {
	return fixture.Must(load.Load(sources(texts...), load.Options{Version: fixture.Must(schedule.ParseVersion(version))}))
}

// taken lists the devices that are allocated, once for each claim that has one.
func taken(c *schedule.Cluster) (all []string) {
	for _, obj := range c.List("ResourceClaim", "") {
		for _, d := range claims.Results(obj.(*resourcev1.ResourceClaim)) {
			if d.AdminAccess == nil && d.ShareID == nil {
				all = append(all, d.Driver+"/"+d.Pool+"/"+d.Device)
			}
		}
	}
	return slices.Sorted(slices.Values(all))
}

func TestExplainSaysWhatFailsOnEachNode(t *testing.T) {
	in := loaded("1.34", class, node("bare"), node("few", "a"), node("mixed", "a", "b"), node("used", "c", "c"),
		claim("first", "requests: [{name: r, exactly: {"+ofModel("c")+"}}]"), pod("holder", "resourceClaimName: first"),
		claim("pair", "requests: [{name: r, exactly: {deviceClassName: gpu, count: 2}}], constraints: [{matchAttribute: gpu.io/model}]"), pod("late", "resourceClaimName: pair"))
	fixture.Must(in.Scheduler.ScheduleAll(in.Cluster))
	var got []string
	for _, v := range fixture.Must(in.Scheduler.Explain(in.Cluster, in.Cluster.Pod("default", "late"))).Nodes {
		got = append(got, v.Node+": "+v.Reasons[0].Detail())
	}
	fixture.Equal(t, "the reasons", got, []string{
		"bare: claim own: request r needs 2 devices of class gpu, and the node has no such device",
		"few: claim own: request r needs 2 devices of class gpu, and the node has only 1",
		"mixed: claim own needs devices that each have the same gpu.io/model, and the free ones do not",
		"used: claim own: request r needs 2 devices of class gpu, and the node has 2, with 1 taken by default/holder",
	})
}

func TestASharedClaimIsReleasedWithItsLastPod(t *testing.T) {
	in := loaded("1.34", class, node("a", "x"), node("b", "x"), claim("shared", anyGPU), pod("p", "resourceClaimName: shared"), pod("q", "resourceClaimName: shared"))
	before := in.Cluster.Fork()
	placed := fixture.Must(in.Scheduler.ScheduleAll(in.Cluster))
	fixture.Equal(t, "the second pod's node", placed[1].Node, placed[0].Node)
	fixture.Equal(t, "taken in an earlier fork", len(taken(before)), 0)
	for _, name := range []string{"p", "q"} {
		fixture.Equal(t, "taken with "+name, len(taken(in.Cluster)), 1)
		in.Cluster.Remove(in.Cluster.Pod("default", name))
	}
	fixture.Equal(t, "taken at the end", len(taken(in.Cluster)), 0)
}

func TestAStaleDecisionTakesNoDeviceTwice(t *testing.T) {
	const own = "resourceClaimTemplateName: t"
	in := loaded("1.34", class, node("a", "x", "x"), template("t", anyGPU), pod("p", own), pod("q", own), pod("r", own))
	var decisions []*schedule.Decision
	for _, p := range in.Cluster.Queue() {
		decisions = append(decisions, fixture.Must(in.Scheduler.Schedule(in.Cluster, p)))
	}
	for _, d := range decisions[:2] {
		fixture.Equal(t, "committing "+d.Pod.Name, in.Cluster.Commit(d), nil)
	}
	fixture.Fails(t, in.Cluster.Commit(decisions[2]), "stale")
	fixture.Equal(t, "taken", taken(in.Cluster), []string{"gpu.io/a/d0", "gpu.io/a/d1"})
}

func TestTheSimulatorHandsAFreedDeviceOn(t *testing.T) {
	const own = "resourceClaimTemplateName: t"
	s, _, err := load.Simulate(sources(class, node("a", "x"), template("t", anyGPU), pod("p", own), pod("q", own)), load.Options{}, sim.Options{})
	fixture.Equal(t, "starting", err, nil)
	fixture.Equal(t, "settling", s.Settle(), nil)
	fixture.Equal(t, "the second pod's node", s.Cluster().Pod("default", "q").Spec.NodeName, "")
	fixture.Equal(t, "deleting", s.Delete("Pod", "default", "p", metav1.DeleteOptions{}), nil)
	fixture.Equal(t, "settling", s.Settle(), nil)
	fixture.Equal(t, "the second pod's node", s.Cluster().Pod("default", "q").Spec.NodeName, "a")
	fixture.Equal(t, "claims", s.Cluster().Count("ResourceClaim"), 1)
}

func TestALossCountsDevices(t *testing.T) {
	const set = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}," +
		" spec: {resourceClaims: [{name: own, resourceClaimTemplateName: t}], containers: [{name: c, image: i}]}}}}\n"
	for spare, safe := range map[string]bool{node("c"): false, node("c", "x"): true} {
		in := loaded("1.34", class, node("a", "x"), node("b", "x"), spare, template("t", anyGPU), set)
		results := fixture.Must(advise.For(in, in.Cluster).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.NodeLoss}}))
		fixture.Equal(t, "surviving", results[0].Passed(), safe)
	}
}

func TestEarlierAlternativesScoreFrom135(t *testing.T) {
	wish := "requests: [{name: r, firstAvailable: [{name: best, " + ofModel("large") + "}, {name: other, deviceClassName: gpu}]}]"
	for version, want := range map[string][]string{"1.34": {"a", "b"}, "1.35": {"b"}} {
		in := loaded(version, class, node("a", "small"), node("b", "large"), claim("c", wish), pod("p", "resourceClaimName: c"))
		fixture.Equal(t, version, fixture.Must(in.Scheduler.Explain(in.Cluster, in.Cluster.Queue()[0])).Tied(), want)
	}
}

func TestAClassBacksAnExtendedResourceFrom136(t *testing.T) {
	asker := func(name string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: c, image: i, resources: {limits: {gpu.io/gpu: 2}}}]}}\n"
	}
	for version, want := range map[string]int{"1.35": 0, "1.36": 1} {
		in := loaded(version, object("DeviceClass", "gpu", "extendedResourceName: gpu.io/gpu"), node("a", "x", "x", "x"), asker("p"), asker("q"))
		fixture.Must(in.Scheduler.ScheduleAll(in.Cluster))
		fixture.Equal(t, version, []int{2 - len(in.Cluster.Queue()), len(taken(in.Cluster))}, []int{want, 2 * want})
	}
}

func TestWhatIsUnknownIsSaid(t *testing.T) {
	// Any 16 of the 20 meet the first request, and each choice fails on the second.
	hard := "requests: [{name: many, exactly: {deviceClassName: gpu, count: 16}}, {name: two, exactly: {deviceClassName: gpu, count: 2}}]," +
		" constraints: [{requests: [two], matchAttribute: gpu.io/model}]"
	var models []string
	for i := range 20 {
		models = append(models, fmt.Sprint("m", i))
	}
	for want, input := range map[string]string{
		"the search was given up":          node("a", models...) + claim("c", hard),
		"add the cluster's resourceslices": node("a") + claim("c", anyGPU),
	} {
		in := loaded("1.34", class, input, pod("p", "resourceClaimName: c"))
		if d := fixture.Must(in.Scheduler.Schedule(in.Cluster, in.Cluster.Queue()[0])); d.Outcome == schedule.Pending || !strings.Contains(fmt.Sprint(d.Caveats), want) {
			t.Errorf("%s with %q, want a caveat with %q", d.Outcome, d.Caveats, want)
		}
	}
}

func TestATaintRuleIsAGap(t *testing.T) {
	gaps := loaded("1.36", node("a", "x"), object("DeviceTaintRule", "broken", "taint: {key: k, effect: NoSchedule}")).Admitted.Gaps
	if len(gaps) != 1 || !strings.Contains(gaps[0].Message, "DeviceTaintRules are not modelled") {
		t.Errorf("got %v", gaps)
	}
}

func TestABadExpressionHasItsLine(t *testing.T) {
	const list = "[1,2,3,4,5,6,7,8,9,10]"
	costly := strings.Repeat(list+".all(x, ", 7) + "true" + strings.Repeat(")", 7)
	for expression, want := range map[string]string{"device.drivr == 1": "undefined field 'drivr'", costly: "exceeds cost limit"} {
		_, err := load.Load(sources(node("a"), object("DeviceClass", "gpu", "selectors: [{cel: {\n  expression: \""+expression+"\"}}]")), load.Options{})
		fixture.Fails(t, err, "in.yaml:5:", want)
	}
}

func TestOlderVersionsOfTheKindsMeanTheSame(t *testing.T) {
	const wish = `deviceClassName: gpu, count: 2, selectors: [{cel: {expression: 'device.capacity["gpu.io"].memory.isGreaterThan(quantity("1Gi"))'}}]`
	for version, shape := range map[string]struct{ request, device string }{
		"v1alpha3": {wish, "basic: {capacity: {memory: 2Gi}}"},
		"v1beta1":  {wish, "basic: {capacity: {memory: {value: 2Gi}}}"},
		"v1beta2":  {"exactly: {" + wish + "}", "capacity: {memory: {value: 2Gi}}"},
	} {
		slice := object("ResourceSlice", "a", fmt.Sprintf("driver: gpu.io, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: d0, %s}, {name: d1, %[1]s}]", shape.device))
		older := strings.ReplaceAll(class+slice+claim("c", "requests: [{name: r, "+shape.request+"}]"), "k8s.io/v1", "k8s.io/"+version)
		in := loaded("1.33", node("a"), older, pod("p", "resourceClaimName: c"))
		fixture.Must(in.Scheduler.ScheduleAll(in.Cluster))
		fixture.Equal(t, version, taken(in.Cluster), []string{"gpu.io/a/d0", "gpu.io/a/d1"})
	}
}

func TestAPoolHasDevices(t *testing.T) {
	options := load.Options{NodePools: []string{"name=g,count=2,cpu=4,memory=8Gi,devices=gpu.io:2:model=x"}}
	in := fixture.Must(load.Load(sources(class, claim("c", "requests: [{name: r, exactly: {allocationMode: All, "+ofModel("x")+"}}]"), pod("p", "resourceClaimName: c")), options))
	fixture.Must(in.Scheduler.ScheduleAll(in.Cluster))
	fixture.Equal(t, "taken", len(taken(in.Cluster)), 2)
}

var scenarios = schedtest.Space{MaxNodes: 4, MinPending: 4, Features: schedtest.Devices | schedtest.Priorities}.Scenarios()

func TestTheLawsHold(t *testing.T) {
	schedtest.CheckPredicate(t, devices.Enable(schedule.Profile{}).Predicates[0], scenarios, schedtest.Runs(30))
}

// One scheduler remembers its verdicts through all of the scenarios, and must answer as a new one does.
func TestNoDeviceGoesTwiceAndMemoryChangesNothing(t *testing.T) {
	fresh := func() *schedule.Scheduler {
		return fixture.Must(schedule.New(devices.Enable(schedule.DefaultProfile())))
	}
	answer := func(s *schedule.Scheduler, c *schedule.Cluster, p *corev1.Pod) (*schedule.Decision, string) {
		d, err := s.Explain(c, p)
		if err != nil {
			return nil, err.Error()
		}
		return d, fmt.Sprint(d.Outcome, d.Tied(), d.Message)
	}
	kept, allocated := fresh(), 0
	for seed := range int64(150) {
		s := scenarios.FromSeed(seed)
		c := fixture.Must(schedule.NewCluster(s.Objects...))
		for _, p := range s.Pending {
			d, got := answer(kept, c, p)
			_, want := answer(fresh(), c, p)
			if fixture.Equal(t, fmt.Sprint("seed ", seed), got, want); d != nil {
				fixture.Equal(t, "committing", c.Commit(d), nil)
				allocated += len(d.Devices)
			}
		}
		all := taken(c)
		fixture.Equal(t, fmt.Sprint("the devices of seed ", seed), all, slices.Compact(slices.Clone(all)))
	}
	if allocated < 100 {
		t.Errorf("only %d claims were allocated", allocated)
	}
}
