package admit_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func TestOutdatedBudgetsAreCounted(t *testing.T) {
	budget := func(spec string) string {
		// The dump shows two of its five pods, so that a count from the input is plain to see.
		return `kind: PodDisruptionBudget, metadata: {name: b, EXPORTED, generation: 1}, spec: {` + spec + `},
			status: {observedGeneration: 1, expectedPods: 5, currentHealthy: 5, desiredHealthy: 1, disruptionsAllowed: 4}`
	}
	const usual = "minAvailable: 1, selector: {matchLabels: {app: web}}"
	for _, c := range []struct {
		name   string
		change []string
		want   int32
	}{
		{"no change", nil, 4},
		{"another workload", []string{job("")}, 4},
		{"fewer replicas", []string{web("Deployment", "replicas: 1,", "APP")}, 0},
		{"the same workload", []string{web("Deployment", "replicas: 2,", "APP")}, 1},
		{"a manifest of the budget", []string{`kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 0, selector: {}}`}, 2},
		{"an edited copy", []string{budget("minAvailable: 1, selector: {matchLabels: {app: other}}")}, 0},
		{"one edited in place", []string{strings.Replace(budget("minAvailable: 2, selector: {}"), "name: b", "name: c", 1)}, 0},
		{"one that the controller has yet to see", []string{strings.Replace(budget(usual), "generation: 1}", "generation: 2}", 1)}, 1},
	} {
		r := admitted(t, append([]string{running("a", "ReplicaSet/web-abc", "n1"), running("b", "ReplicaSet/web-abc", "n1"), budget(usual)}, c.change...)...)
		budgets := objectsOf[*policyv1.PodDisruptionBudget](r)
		equal(t, c.name, budgets[len(budgets)-1].Status.DisruptionsAllowed, c.want)
	}
}

func TestChangedQuota(t *testing.T) {
	const dumped = `kind: ResourceQuota, metadata: {name: q, EXPORTED}, spec: {hard: {pods: 9}}, status: {hard: {pods: 9}, used: {pods: 7}}`
	for manifest, want := range map[string]string{
		`spec: {hard: {pods: 8}}`:                "7 0",
		`spec: {hard: {pods: 8, count/pods: 8}}`: "7 1",
		`spec: {hard: {pods: 8}, scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}]}}`: "1 0",
	} {
		q := objectsOf[*corev1.ResourceQuota](admitted(t, dumped, running("a", "ReplicaSet/web-abc", "n1"), `kind: ResourceQuota, metadata: {name: q}, `+manifest))[0]
		equal(t, manifest, fmt.Sprint(q.Status.Used.Pods(), q.Status.Used.Name("count/pods", "")), want)
		equal(t, "hard", q.Status.Hard.Pods().String(), "8")
	}
}

func TestClaimGrowsWithinItsQuota(t *testing.T) {
	claim := func(size string) string {
		return `kind: PersistentVolumeClaim, metadata: {name: c}, spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}`
	}
	for size, want := range map[string]string{"2Gi": "2Gi 0", "3Gi": "1Gi 1"} {
		r := admitted(t, `kind: ResourceQuota, metadata: {name: q, EXPORTED}, spec: {hard: {requests.storage: 2Gi}}, status: {used: {requests.storage: 1Gi}}`,
			exported(claim("1Gi"))+", status: {phase: Bound}", claim(size))
		equal(t, size, fmt.Sprint(objectsOf[*corev1.ResourceQuota](r)[0].Status.Used.Name("requests.storage", ""), len(r.Refusals)), want)
	}
}

func TestReplicaFailureIsReviewed(t *testing.T) {
	const full = `kind: ResourceQuota, metadata: {name: q, EXPORTED}, spec: {hard: {pods: 1}}, status: {used: {pods: 1}}`
	quota := func(hard string) string {
		return `kind: ResourceQuota, metadata: {name: q}, spec: {hard: {` + hard + `}}`
	}
	for _, c := range []struct {
		name, refusal, gap string
		added              int
		rest               []string
	}{
		{"no change", "as exported", "", 0, []string{full}},
		{"the quota is raised", "", "", 1, []string{full, quota("pods: 2")}},
		{"another limit takes its place", "must specify cpu", "", 0, []string{full, quota("cpu: 1")}},
		{"a manifest meets the same quota", "exceeded quota", "", 0, []string{full, web("Deployment", "replicas: 2,", "APP")}},
		{"the cause is not in the dump", "as exported", "", 0, nil},
		{"nor is the quota that is written", "", "unexplained-refusal", 1, []string{quota("pods: 2")}},
		{"and a manifest may lift it", "", "unexplained-refusal", 1, []string{web("Deployment", "replicas: 2,", "APP")}},
	} {
		r := admitted(t, append([]string{
			revisionOf("APP") + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: as exported}]}`, podOfWeb("ReplicaSet/web-abc", "", "APP"),
		}, c.rest...)...)
		_, added := census(r)
		var refusal, gap string
		for _, r := range r.Refusals {
			refusal += r.Message
		}
		for _, g := range r.Gaps {
			gap += g.Cause
		}
		if len(added) != c.added || gap != c.gap || !strings.Contains(refusal, c.refusal) || (refusal == "") != (c.refusal == "") {
			t.Errorf("%s: %d pods added, refusal %q, gap %q", c.name, len(added), refusal, gap)
		}
	}
}

func TestAssumptionsAreGaps(t *testing.T) {
	r := admitted(t, node("n2", ""), podOfWeb("ReplicaSet/web-abc", "", `APP, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		[{topologyKey: zone, labelSelector: {}, namespaceSelector: {matchLabels: {team: a}}}]}}`))
	equal(t, "gaps", []string{r.Gaps[0].Cause, r.Gaps[1].Cause, r.Gaps[1].Message},
		[]string{"missing-namespaces", "missing-nodes", "not counting 1 pod on nodes that are not in the input: n1"})
	equal(t, "warning", r.Warnings[0], r.Gaps[0].Problem)
}
