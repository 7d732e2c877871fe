package advise_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule/advise"
)

func TestChecksFollowCharts(t *testing.T) {
	const (
		node     = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4, pods: 9}}}"
		template = "{metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}"
		quota    = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 2}}}"
	)
	workload := func(kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, metadata: {name: web}, spec: {%s, selector: {matchLabels: {app: web}}, template: %s}}", kind, spec, template)
	}
	web := func(spec string) string { return workload("apps/v1, kind: Deployment", spec) }
	rollout := func(spec string) string { return workload("argoproj.io/v1alpha1, kind: Rollout", spec) }
	scaler := func(kind string, most int) string {
		return fmt.Sprintf("{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {scaleTargetRef: {kind: %s, name: web}, maxReplicas: %d}}", kind, most)
	}
	hook := func(phase string) string {
		return strings.Replace(batchJob("migrate", "backoffLimit: 1", "2"), "name: migrate", "name: migrate, annotations: {helm.sh/hook: "+phase+"}", 1)
	}
	const asleep = "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: a}, spec: {scaleTargetRef: {name: web}}}"
	for name, c := range map[string]struct {
		input, change []string
		want          string
	}{
		"a maximum that fits":  {input: []string{web("replicas: 1"), scaler("Deployment", 4)}},
		"one that does not":    {input: []string{web("replicas: 1"), scaler("Deployment", 2000000000)}, want: "warning fits/autoscaler-maximum/deployment/default/web"},
		"one over a quota":     {input: []string{quota, rollout("replicas: 1"), scaler("Rollout", 3)}, want: "warning fits/autoscaler-maximum/rollout/default/web"},
		"one that is off":      {input: []string{hook("pre-upgrade"), web("replicas: 0"), scaler("Deployment", 9)}, want: "unjudged nothing-checked"},
		"one that will wake":   {input: []string{web("replicas: 0"), asleep}, want: "unjudged nothing-checked, warning fits/autoscaler-maximum/deployment/default/web"},
		"a hook for installs":  {input: []string{web("replicas: 3"), hook("pre-install")}},
		"a hook for upgrades":  {input: []string{web("replicas: 3"), hook("pre-upgrade")}, want: "warning fits/next-upgrade/job/default/migrate"},
		"a hook in a change":   {input: []string{web("replicas: 3")}, change: []string{hook("pre-upgrade")}, want: "error fits/refused/job/default/migrate"},
		"a canary":             {input: []string{rollout("replicas: 3, strategy: {canary: {}}")}},
		"blue beside green":    {input: []string{rollout("replicas: 3, strategy: {blueGreen: {}}")}, want: "error rollout/pending/rollout/default/web"},
		"a resource, enlarged": {input: []string{rollout("replicas: 3")}, change: []string{rollout("replicas: 5")}, want: "error fits/pending/rollout/default/web, error rollout/pending/rollout/default/web"},
	} {
		t.Run(name, func(t *testing.T) {
			in, options := read(t, append(c.input, node)...), advise.CheckOptions{Only: []advise.Check{advise.Fits, advise.Rollout}, Draws: 1}
			results, err := in.Check(t.Context(), options)
			if c.change != nil {
				results, _, err = advise.Diff(t.Context(), in.Result, in.changed(t, c.change...).Result, options)
			}
			fixture.Equal(t, "findings", strings.Join(findings(must(results, err)...), ", "), c.want)
			for _, r := range results {
				for _, f := range r.Findings {
					if f.Counterexample == nil || !strings.HasPrefix(f.Workload, "Rollout") {
						continue
					}
					for _, fix := range f.Counterexample.Fixes {
						if commands := strings.Join(fix.Commands, "\n"); strings.Contains(commands, "deployment") {
							t.Errorf("a fix names the stand-in: %s", commands)
						}
					}
				}
			}
		})
	}
}
