package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func deploymentOf(name string, replicas int, cpu, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %[3]s}}}], %[4]s}}}}
`, name, replicas, cpu, spec)
}

const (
	growing = " --nodes name=small,count=0,max=3,cpu=4,memory=8Gi,price=0.2,zones=a/b"
	agent   = `---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}}
`
	inZoneB = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: d.example, volumeHandle: d},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`
	claimsData = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	oneGPU     = `---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu}}]}}}}
`
	claimsGPU = "resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]"
	nodePool  = `---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {limits: {cpu: 12}, template: {metadata: {labels: {team: a}}, spec: {
  taints: [{key: team, effect: NoSchedule}], requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}}}}
`
	inTeam = "nodeSelector: {team: a}, tolerations: [{key: team, operator: Exists}]"
	prices = " --instance-types ../../examples/plan/prices.csv"
)

// TestCommandsAgreeOnGrowth asks every command whether pools can take a workload.
func TestCommandsAgreeOnGrowth(t *testing.T) {
	gpus := " --nodes name=gpu,count=0,max=2,cpu=8,memory=8Gi,price=3,devices=gpu.example.com:2"
	for name, c := range map[string]struct{ input, pools, pool, refusal string }{
		"from no nodes":             {deploymentOf("web", 6, "2", ""), growing, "small", ""},
		"past the maximum":          {deploymentOf("web", 7, "2", ""), growing, "", "at its maximum of 3 nodes"},
		"too large":                 {deploymentOf("web", 1, "5", ""), growing, "", "needs 5 cpu"},
		"DaemonSets come first":     {deploymentOf("web", 1, "3500m", "") + agent, growing, "", "3 of 4 is free"},
		"beside DaemonSets":         {deploymentOf("web", 3, "3", "") + agent, growing, "small", ""},
		"a volume's zone":           {deploymentOf("web", 1, "1", claimsData) + inZoneB, growing, "small", ""},
		"not in a volume's zone":    {deploymentOf("web", 1, "1", claimsData) + inZoneB, strings.TrimSuffix(growing, "/b"), "", "volume"},
		"devices":                   {deploymentOf("web", 4, "1", claimsGPU) + oneGPU, growing + gpus, "gpu", ""},
		"too few devices":           {deploymentOf("web", 5, "1", claimsGPU) + oneGPU, growing + gpus, "", "at its maximum of 2 nodes"},
		"a NodePool":                {deploymentOf("web", 1, "3", inTeam) + nodePool, prices, "default/gp.2xlarge", ""},
		"a NodePool's limit":        {deploymentOf("web", 3, "3", inTeam) + nodePool, prices, "", "limit of 12 cpu"},
		"a NodePool's taint":        {deploymentOf("web", 1, "1", "") + nodePool, prices, "", "taint team"},
		"a NodePool's requirements": {deploymentOf("web", 1, "1", inTeam+", "+claimsData) + nodePool + inZoneB, prices, "", "volume"},
	} {
		t.Run(name, func(t *testing.T) {
			want, status := "of pool "+c.pool, 0
			if c.refusal != "" {
				want, status = c.refusal, 1
			}
			ask := func(command string, more ...string) outcome {
				return podfit(t, c.input, append(strings.Fields(command+" -f -"+c.pools), more...)...)
			}
			for _, command := range []string{"schedule", "check --only fits", "plan"} {
				got := ask(command)
				text := strings.Join(strings.Fields(got.stdout), " ")
				if got.status != status || !strings.Contains(text, want) && (command != "plan" || status == 1) {
					t.Errorf("%s: want status %d and %q, got %s", command, status, want, got)
				}
				if status == 0 && !strings.Contains(text, " that the cloud has") {
					t.Errorf("%s does not say what it assumes: %s", command, got)
				}
			}
			if got := ask("run", "-c", "sleep 600; kubectl get pods"); strings.Contains(got.stdout, "Pending") != (status == 1) {
				t.Errorf("run: %s", got)
			}
		})
	}
}

func TestPoolsInEachCommand(t *testing.T) {
	const dump = " -f ../../examples/plan/dump.yaml"
	web, change := deploymentOf("web", 2, "3", ""), filepath.Join(t.TempDir(), "more.yaml")
	if err := os.WriteFile(change, []byte(deploymentOf("api", 2, "3", "")), 0o600); err != nil {
		t.Fatal(err)
	}
	const budget = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}\n"
	const fixed = " --nodes name=old,count=2,cpu=4,memory=8Gi"
	for _, c := range []struct {
		stdin, command string
		status         int
		want           string
	}{
		{web, "explain" + growing, 0, "It waits for a new node of pool small"},
		{web, "capacity deploy/web" + growing, 0, "1 more in pool small"},
		{web, "diff --only fits --to " + change + growing, 1, "at its maximum of 3 nodes"},
		{web, "diff --only fits --to " + change + strings.Replace(growing, "max=3", "max=4", 1), 0, "waits for a new node of pool small"},
		{web, "check --only node-loss" + growing, 0, "waits for a new node"},
		{deploymentOf("web", 1, "1", claimsData) + inZoneB, "check --only zone-loss" + growing, 1, "no pool has a node for it"},
		{deploymentOf("big", 9, "5", ""), "schedule --nodes name=general,max=20" + dump, 0, "waits for a new node of pool general"},
		{deploymentOf("big", 9, "5", ""), "schedule" + dump + prices, 1, "Pending"},
		{web + budget, "check --only upgrade" + fixed, 0, "Deployment default/web 2 1"},
		{web + budget, "check --only upgrade --surge 0" + fixed, 0, "Deployment default/web 2 1"},
		{web + strings.Replace(budget, "maxUnavailable: 1", "minAvailable: 2", 1), "check --only upgrade" + fixed, 1, "The upgrade of pool old sticks at node old-1, 1 of 2"},
		{web, "check --only upgrade --pool new" + fixed, 2, "the pools are old"},
		{web, "check --surge 2" + fixed, 2, "for the upgrade check"},
		{web, "plan --survives node-loss" + growing, 0, "node-loss adds 0.20"},
		{web, "plan --survives rollout --headroom 40%" + growing, 0, "rollout adds 0.20 40% headroom adds 0.00"},
		{web, "plan --headroom 60%" + growing, 1, "less headroom"},
		{web, "plan" + growing, 0, "Without half of the CPU request of Deployment default/web it would cost 0.20 less"},
		{web + podOf("other", "schedulerName: other"), "plan" + growing, 0, "Incomplete"},
		{"# none", "plan --add-only" + dump + prices, 0, "Nothing to add or remove"},
		{web, "plan" + fixed, 2, "no pool has a price"},
		{web, "plan" + fixed + ",max=3", 2, "pool old has a maximum and no price"},
		{web, "plan" + fixed + ",price=-1", 2, "price=-1: price: a price cannot be negative"},
		{web, "plan" + fixed + ",price=", 2, "price: the price is missing"},
		{web, "plan" + fixed + ",max=1,price=1", 2, "max: 1 is below the count of 2"},
		{web, "plan --nodes name=genral,max=9" + dump, 2, "node groups: general, small"},
		{web, "plan --survives quake" + growing, 2, `cannot be held to "quake"`},
		{web, "plan --headroom 0.2" + growing, 2, "not a percentage"},
	} {
		got := podfit(t, c.stdin, append(strings.Fields(c.command), "-f", "-")...)
		if got.status != c.status || !strings.Contains(strings.Join(strings.Fields(got.stdout+got.stderr), " "), c.want) {
			t.Errorf("%s: want status %d and %q, got %s", c.command, c.status, c.want, got)
		}
	}
}

func TestANodeJoinsAfterItsDelay(t *testing.T) {
	const script = "sleep 89; kubectl get nodes -o name; echo then; sleep 1; kubectl get nodes -o name; kubectl get events -o name >/dev/null"
	got := podfit(t, deploymentOf("web", 1, "1", ""), append(strings.Fields("run -f -"+growing+",delay=90s"), "-c", script)...)
	if got.stdout != "then\nnode/small-1\n" {
		t.Error(got)
	}
}
