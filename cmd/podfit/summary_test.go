package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestALongAnswerIsSummedUpWithItsProblemsFirst(t *testing.T) {
	const workload = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}}, " +
		"template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %[3]s}}}]}}}}\n---\n"
	input := fmt.Sprintf(workload, "small", 60, "10m") + fmt.Sprintf(workload, "large", 7, "3")
	ask := func(flags ...string) outcome {
		return podfit(t, input, append([]string{"schedule", "-f", "-", "--nodes", "count=2,cpu=4,memory=16Gi"}, flags...)...)
	}
	short := ask()
	rest := strings.Join(strings.Fields(short.stdout), " ")
	for _, want := range []string{
		"PENDING WORKLOAD CAUSE 5 Deployment default/large Insufficient cpu", "Fixes that were tried",
		"SCHEDULED WORKLOAD NODES 60 Deployment default/small", "2 Deployment default/large", "67 pods: 62 Scheduled, 5 Pending", "--all lists every pod",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order: %s", want, short)
		}
	}
	for _, whole := range []outcome{ask("--all"), ask("-o", "json")} {
		if strings.Count(whole.stdout, "small-") < 60 || whole.status != short.status || short.status != int(statusFailed) {
			t.Errorf("the whole answer is %s", whole)
		}
	}
}
