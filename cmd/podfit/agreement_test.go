package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func setOf(kind, name string, replicas int, cpu, spec string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %[1]s
metadata: {name: %[2]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %[4]q}}}], %[5]s}
`, kind, name, replicas, cpu, spec)
}

func quotaOf(hard string) string {
	return "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {" + hard + "}}}\n"
}

// eachCommand runs schedule, the check fits and a listing of the settled pods, on two nodes of 2 CPUs.
func eachCommand(t *testing.T, input string) (scheduled, checked, ran outcome) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("in.yaml", []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	on := func(args ...string) outcome {
		return podfit(t, "", append(args, "-f", "in.yaml", "--nodes=count=2,cpu=2,memory=4Gi")...)
	}
	return on("schedule"), on("check", "--only", "fits"), on("run", "-c", "sleep 600; kubectl get pods --no-headers")
}

func TestEveryCommandGivesOneVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		input   string
		running int
		says    string // in schedule and check, if they fail
	}{
		"pods arrive in the order of the file": {
			setOf("Deployment", "web", 2, "1", "") + podOf("large", ""), 2, "Insufficient cpu",
		},
		"and so fit in the other order": {
			podOf("large", "") + setOf("Deployment", "web", 2, "1", ""), 3, "",
		},
		"a quota holds a Deployment": {
			quotaOf("pods: 1") + setOf("Deployment", "web", 3, "1", ""), 1, "exceeded quota: q",
		},
		"a quota holds a StatefulSet": {
			quotaOf("pods: 1") + setOf("StatefulSet", "db", 3, "1", ""), 1, "exceeded quota: q",
		},
		"a quota refuses a bare pod": {
			quotaOf("requests.cpu: 2") + podOf("a", "") + podOf("b", ""), 1, "exceeded quota: q",
		},
		"an ordered StatefulSet stops at its Pending pod": {
			setOf("StatefulSet", "db", 4, "2", ""), 2, "Insufficient cpu",
		},
		"a kubelet rejects what its node has no room for": {
			setOf("Deployment", "web", 2, "1500m", "nodeName: pool1-1"), 1, "(OutOfcpu)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			scheduled, checked, ran := eachCommand(t, c.input)
			for _, o := range []outcome{scheduled, checked} {
				if o.status != min(len(c.says), 1) || !strings.Contains(o.stdout, c.says) {
					t.Errorf("want a verdict of %q, got %v", c.says, o)
				}
			}
			if ran.status != 0 || strings.Count(ran.stdout, "Running") != c.running {
				t.Errorf("want %d running pods, got %v", c.running, ran)
			}
		})
	}
}

func TestARefusalKeepsItsPlace(t *testing.T) {
	o := podfit(t, setOf("Deployment", "web", 1, "9", "nodeName: pool1-1"), "schedule", "-f", "-", oneNode, "-o", "json")
	for _, want := range []string{`"refused"`, `"line": 10`, `"field": "spec.template.spec.nodeName"`} {
		if o.status != 1 || !strings.Contains(o.stdout, want) {
			t.Errorf("want %s, got %v", want, o)
		}
	}
}

func TestTwoPreemptorsShareABudget(t *testing.T) {
	running := func(name, app, node string, priority int) string {
		return fmt.Sprintf(`---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %[1]s}, value: %[4]d}
---
{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[2]s}}, spec: {nodeName: %[3]s, priorityClassName: %[1]s,
 terminationGracePeriodSeconds: 0, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}
`, name, app, node, priority)
	}
	input := running("guarded-a", "guarded", "pool1-1", 1) + running("guarded-b", "guarded", "pool1-2", 1) +
		running("spare-a", "spare", "pool1-1", 5) + running("spare-b", "spare", "pool1-2", 5) +
		"---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b},\n" +
		" spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}\n" +
		setOf("Deployment", "vip", 2, "1", "priorityClassName: system-node-critical")
	scheduled, _, ran := eachCommand(t, input)
	evicted := map[string]bool{}
	for _, name := range regexp.MustCompile(`(guarded|spare)-.`).FindAllString(scheduled.stdout, -1) {
		evicted[name] = true
	}
	for _, name := range []string{"guarded-a", "guarded-b", "spare-a", "spare-b"} {
		if evicted[name] == strings.Contains(ran.stdout, name) {
			t.Errorf("schedule and run disagree on %s:\n%v\n%v", name, scheduled, ran)
		}
	}
	if evicted["guarded-a"] == evicted["guarded-b"] {
		t.Errorf("want just one of the budget's pods evicted, got %v", scheduled)
	}
}

// Scripts and stored workspaces hold these names.
func TestGeneratedNamesAreThoseOfTheFirstRelease(t *testing.T) {
	scheduled, _, ran := eachCommand(t, setOf("Deployment", "web", 1, "1", "")+setOf("ReplicaSet", "api", 1, "1", ""))
	for o, names := range map[outcome][]string{scheduled: {"web-5f8df47cf9-ckvcz", "api-29j55"}, ran: {"api-nw58s", "web-7448c4df44-gqgx2"}} {
		for _, name := range names {
			if !strings.Contains(o.stdout, name) {
				t.Errorf("want a pod %s, got %v", name, o)
			}
		}
	}
}
