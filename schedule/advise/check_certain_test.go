package advise_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

var clusters = flag.Int("clusters", 40, "clusters on which to hold the shortcuts to the plain simulation")

// unknownRule passes every node. A check cannot know that, and so simulates everything plainly.
type unknownRule struct{}

func (unknownRule) Name() string { return "Unknown" }

func (unknownRule) Prepare(*schedule.Cluster, *corev1.Pod) (schedule.Filter, error) { return nil, nil }

// counter is a scorer without an opinion.
type counter struct{ calls *atomic.Int64 }

func (counter) Name() string { return "Counter" }

func (c counter) Prepare(*schedule.Cluster, *corev1.Pod, schedule.NodeSet) (schedule.Ranking, error) {
	c.calls.Add(1)
	return nil, nil
}

// both returns an advisor that may take shortcuts and one that cannot, and has each count the choices that it makes among nodes.
func (in input) both(choices *[2]atomic.Int64) (advisors [2]*advise.Advisor) {
	for i := range advisors {
		profile := in.Scheduler.Profiles()[0]
		profile.Scorers = append(profile.Scorers, schedule.Weighted{Scorer: counter{&choices[i]}, Weight: 1})
		if i == 1 {
			profile.Predicates = append(profile.Predicates, unknownRule{})
		}
		was := in.Scheduler
		in.Scheduler = must(schedule.New(profile))
		advisors[i] = advise.For(in.Result, in.Cluster)
		in.Scheduler = was
	}
	return advisors
}

// nearTheEdge returns a cluster with just about the room that its cases need. Most of it is plain, so that one oddity at a time decides.
func nearTheEdge(r *rand.Rand) []string {
	one := func(options ...string) string { return options[r.IntN(len(options))] }
	rarely := func(options ...string) string {
		if r.IntN(7) > 0 {
			return ""
		}
		return one(options...)
	}
	documents := []string{class("high", 10), class("low", -1), zonalClass}
	nodes := 5 + r.IntN(6)
	for i := range nodes {
		taint := rarely(dedicated, "unschedulable: true", "taints: [{key: team, effect: NoExecute}]")
		documents = append(documents, node(fmt.Sprint("n", i), zone+": "+one("a", "b", "c"), taint))
	}
	for i := range 2 + r.IntN(nodes) {
		name, kind, outer := fmt.Sprint("app", i), one("Deployment", "Deployment", "StatefulSet"), fmt.Sprint("replicas: ", 1+r.IntN(3), ", ")
		other := fmt.Sprint("app", r.IntN(i+1))
		spec := one("", "", "", podRule("podAntiAffinity", other, hostname, "")+", ", rarely(
			podRule("podAntiAffinity", other, zone, "")+", ", podRule("podAffinity", other, one(zone, hostname), "")+", ",
			podRule("podAntiAffinity", name, hostname, "mismatchLabelKeys: [pod-template-hash]")+", ",
			fmt.Sprintf("topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: %s}}, %s}], ",
				one(zone, hostname), other, one("", "nodeTaintsPolicy: Honor")),
		))
		spec += rarely("priorityClassName: high, ", "priorityClassName: low, ") + rarely("terminationGracePeriodSeconds: 0, ", "terminationGracePeriodSeconds: 90000, ") +
			rarely("nodeSelector: {"+zone+": a}, ", "nodeSelector: {"+hostname+": n1}, ") +
			rarely("tolerations: [{operator: Exists}], ", "tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 5}], ")
		if outer += rarely("minReadySeconds: 30, "); kind == "StatefulSet" {
			outer += rarely("podManagementPolicy: Parallel, ", "updateStrategy: {type: OnDelete}, ") +
				one("", "volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: zonal, accessModes: ["+one("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod")+"], resources: {requests: {storage: 1Gi}}}}], ")
		} else {
			outer += rarely("strategy: {type: Recreate}, ", "strategy: {rollingUpdate: {maxSurge: 0}}, ", "strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}, ")
		}
		documents = append(documents, owner(kind, name, outer, one("200m", "500m", "900m", "1500m", "2100m"), spec))
		if r.IntN(3) == 0 {
			documents = append(documents, fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}",
				name, one(name, name, other), one("maxUnavailable: 1", "maxUnavailable: 1", "minAvailable: 1", "maxUnavailable: 0", "minAvailable: 50%")))
		}
	}
	for i := range r.IntN(3) {
		documents = append(documents, pod(fmt.Sprint("bare", i), one("100m", "3500m", "3900m", "5"), rarely("priorityClassName: high")))
	}
	if r.IntN(6) == 0 {
		documents = append(documents, owner("DaemonSet", "agent", "", "100m", ""))
	}
	return documents
}

func verdictsOf(results []advise.Result) (all []string) {
	for _, r := range results {
		all = append(all, fmt.Sprint(r.Check, " of ", r.Cases, " fails ", r.Failing))
		for _, f := range r.Findings {
			all = append(all, fmt.Sprint(f.ID, " ", f.Severity, " ", f.Summary, " in ", f.Cases, " and draws ", f.Draws, " from ", f.Seed))
		}
		for _, note := range r.Notes {
			all = append(all, fmt.Sprint(note.Message, len(note.Pods)))
		}
	}
	return all
}

func TestShortcutsEndAsThePlainSimulationDoes(t *testing.T) {
	t.Parallel()
	spared := map[advise.Check]int{}
	for seed := range uint64(*clusters) {
		in := read(t, nearTheEdge(rand.New(rand.NewPCG(seed, 18)))...)
		if seed%2 == 0 {
			in = in.dumped(t)
		}
		for _, check := range []advise.Check{advise.NodeLoss, advise.ZoneLoss, advise.Drain, advise.Rollout} {
			var choices [2]atomic.Int64
			advisors, options := in.both(&choices), advise.CheckOptions{Only: []advise.Check{check}, SkipFixes: true, Seed: int(seed % 5), Draws: 1}
			short, plain := must(advisors[0].Check(t.Context(), options)), must(advisors[1].Check(t.Context(), options))
			if diff := cmp.Diff(verdictsOf(plain), verdictsOf(short)); diff != "" {
				t.Errorf("cluster %d (-plain +with shortcuts):\n%s", seed, diff)
			}
			if choices[0].Load() < choices[1].Load() {
				spared[check]++
			}
		}
	}
	for _, check := range []advise.Check{advise.NodeLoss, advise.Drain, advise.Rollout} {
		if spared[check] < *clusters/5 {
			t.Errorf("%s took a shortcut on only %d of %d clusters", check, spared[check], *clusters)
		}
	}
}

func TestFillingNodeByNodeCountsAsSchedulingDoes(t *testing.T) {
	t.Parallel()
	spared := 0
	for seed := range uint64(*clusters) {
		in := read(t, nearTheEdge(rand.New(rand.NewPCG(seed, 19)))...)
		subject := in.Objects()[slices.IndexFunc(in.Objects(), func(obj runtime.Object) bool { return kube.KeyOf(obj).Name == "app1" })]
		var choices [2]atomic.Int64
		var counts [2]string
		for i, a := range in.both(&choices) {
			c := must(a.Capacity(subject, []int{0, 0, 7}[seed%3]))
			if counts[i] = fmt.Sprint(c.Fits, c.Existing, c.Nodes, c.Caveats); c.Next != nil {
				counts[i] += c.Next.Pod.Name + c.Next.Message
			}
		}
		if counts[0] != counts[1] {
			t.Errorf("cluster %d: node by node %s, and by scheduling %s", seed, counts[0], counts[1])
		}
		if choices[0].Load() < choices[1].Load() {
			spared++
		}
	}
	if spared < *clusters/5 {
		t.Errorf("only %d of %d clusters were filled node by node", spared, *clusters)
	}
}

func TestFewFixesChangesNoVerdictAndMendsTheFirstOfEachCause(t *testing.T) {
	t.Parallel()
	documents := []string{zoned("a", "b")}
	for i := range 7 {
		documents = append(documents, deployment(fmt.Sprint("app", i), 1, "5", ""))
	}
	in := read(t, documents...)
	var verdicts [2][]string
	for i, want := range []int{7, 1} {
		results := must(advise.For(in.Result, in.Cluster).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.Fits}, FewFixes: i == 1}))
		mended := slices.DeleteFunc(slices.Clone(results[0].Findings), func(f advise.Finding) bool { return len(f.Counterexample.Fixes) == 0 })
		if verdicts[i] = verdictsOf(results); len(mended) != want {
			t.Errorf("with FewFixes %t, %d errors have fixes", i == 1, len(mended))
		}
	}
	if diff := cmp.Diff(verdicts[0], verdicts[1]); diff != "" {
		t.Error(diff)
	}
}

func TestALossTooLargeToTryFixesOnSaysSo(t *testing.T) {
	t.Parallel()
	nodes := make([]string, 50)
	for i := range nodes {
		nodes[i] = node(fmt.Sprint("n", i), zone+": a", "")
	}
	in := read(t, append(nodes, deployment("web", 5001, "1m", ""))...)
	r := must(advise.For(in.Result, in.Cluster).Check(t.Context(), advise.CheckOptions{Only: []advise.Check{advise.ZoneLoss}, Draws: 1}))[0]
	if r.Passed() || r.Counterexample.Decision == nil || !slices.ContainsFunc(r.Notes, func(n advise.Note) bool { return n.Message == "no fix is tried for a, which displaces over 5000 pods" }) {
		t.Errorf("it failed in %q, with the notes %q", r.Failing, notes(r))
	}
}
