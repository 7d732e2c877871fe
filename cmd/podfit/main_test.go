package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// An outcome is all that one run of the command shows.
type outcome struct {
	stdout, stderr string
	status         int
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d\n--- stdout\n%s--- stderr\n%s", o.status, o.stdout, o.stderr)
}

func podfit(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	return runAs(t, "podfit", stdin, args...)
}

func runAs(t *testing.T, program, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), append([]string{program}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), status}
}

// TestGolden runs from the root of the repository, as the README's commands do.
func TestGolden(t *testing.T) {
	t.Chdir("../..")
	for name, command := range map[string]string{
		"schedule":         "schedule -f examples/shop",
		"schedule-json":    "schedule -f examples/shop -o json",
		"explain":          "explain -f examples/shop deploy/checkout job/train batch/reports",
		"explain-json":     "explain -f examples/shop -o json job/train deploy/recommend",
		"capacity":         "capacity -f examples/shop deploy/web",
		"check":            "check -f examples/shop --only node-loss,drain,rollout",
		"bad-input":        "schedule -f cmd/podfit/testdata/bad.yaml -f examples/shop/cluster.yaml",
		"schedule-by-pool": "schedule -f examples/shop/shop.yaml -f examples/shop/cluster.yaml -n shop --nodes name=big,cpu=16,memory=64Gi,label=pool=gpu,nvidia.com/gpu=2",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("cmd", "podfit", "testdata", name+".golden")
			got := "$ podfit " + command + "\n" + podfit(t, "", strings.Fields(command)...).String()
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(must(os.ReadFile(path))), got); diff != "" {
				t.Errorf("run with -update if this is meant:\n%s", diff)
			}
		})
	}
}

const oneNode = "--nodes=cpu=2,memory=4Gi"

func podOf(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1500m}}}], %s}}\n", name, spec)
}

func TestExitStatus(t *testing.T) {
	two := podOf("a", "") + podOf("b", "")
	for _, c := range []struct {
		name, stdin, command string
		status               int
		want                 string
	}{
		{"placed", podOf("a", ""), "schedule", 0, "1 pod: 1 Scheduled"},
		{"pods see those before them", two, "schedule", 1, "1 Scheduled, 1 Pending"},
		{"explained pods do not", two, "explain", 0, "2 Scheduled"},
		{"gated is not pending", podOf("a", "schedulingGates: [{name: g}]"), "schedule", 0, "1 Gated"},
		{"preemption counts", podOf("a", "nodeName: pool1-1") + podOf("b", "priorityClassName: system-node-critical"), "schedule", 0, "1 Preempts"},
		{"another namespace", two, "schedule -n shop", 1, "shop/b: Pending"},
		{"only one namespace", podOf("a, namespace: x", "nodeSelector: {k: v}"), "schedule -n shop", 0, "Not shown: 1 unbound pod"},
		{"nothing to place", "# none", "schedule -o json", 0, `"decisions": []`},
		{"version", "# none", "schedule --kubernetes-version v1.35.2-eks-1", 0, "Kubernetes 1.35.2"},
		{"clamped version", "# none", "schedule --kubernetes-version 1.20", 0, "answers for 1.20 as for 1.31"},
		{"timings", two, "explain --timings -o json", 0, `"scheduleSeconds": `},
		{"failed pipeline", "", "schedule", 2, "<stdin>: empty; did the command"},
		{"bad version", "", "schedule --kubernetes-version new", 2, "not a Kubernetes version"},
		{"bad format", "", "schedule -o yaml", 2, "the formats are text and json"},
		{"bad pool", "", "schedule --nodes cpu=1,memroy=1Gi", 2, "did you mean memory?"},
		{"missing file", "", "schedule -f nothing.yaml", 2, "error: nothing.yaml: "},
		{"URL", "", "schedule -f https://example.invalid/a.yaml", 2, "podfit downloads nothing"},
		{"stdin twice", "", "schedule -f -", 2, "only once"},
		{"stray argument", "", "schedule b.yaml", 2, "each file needs its own -f"},
		{"context without live", "", "schedule --context x", 2, "need --live"},
		{"impossible namespace", podOf("a", ""), "check -n default,shop", 2, `no namespace can be called "default,shop"`},
		{"impossible namespace to run in", podOf("a", ""), "run -c true -n Shop", 2, `no namespace can be called "Shop"`},
		{"an empty file among others", podOf("a", ""), "schedule -f " + os.DevNull, 0, "warning: " + os.DevNull + ": empty"},
		{"blank pipeline", "\n", "schedule", 0, "warning: <stdin>: empty; did the command"},
		{"unknown pod", podOf("web", ""), "explain wbe", 2, `no pod named "wbe"; did you mean web?`},
		{"unknown command", "", "shedule", 2, "did you mean schedule?"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := podfit(t, c.stdin, append(strings.Fields(c.command), "-f", "-", oneNode)...)
			if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.want) || c.status == 2 && got.stdout != "" {
				t.Errorf("want status %d and %q, got %s", c.status, c.want, got)
			}
		})
	}
}

func TestWarningsStayOutOfJSON(t *testing.T) {
	got := podfit(t, podOf("a", "toleration: []"), "explain", "-f", "-", oneNode, "-o", "json")
	if !json.Valid([]byte(got.stdout)) || strings.Contains(got.stdout, "timings") || !strings.HasPrefix(got.stderr, "warning: <stdin>:2:") {
		t.Error(got)
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const evil = `\u001b[2J\u009b\u202e\r`
	exported := `"uid":"u","creationTimestamp":"2025-01-01T00:00:00Z"`
	dump := `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n` + evil + `",` + exported + `},"spec":{"taints":[{"key":"` + evil + `","effect":"NoSchedule"}]}}
		{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p` + evil + `",` + exported + `},"spec":{"schedulerName":"` + evil + `","containers":[{"name":"c"}]}}
		{"apiVersion":"a.b/v1","kind":"K` + evil + `"}`
	written := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p` + evil + `"},"spec":{"` + evil + `":1}}`
	for _, input := range []string{dump, written} {
		for _, command := range []string{"schedule", "explain", "explain -o json"} {
			got := podfit(t, input, append(strings.Fields(command), "-f", "-")...).String()
			if strings.ContainsAny(got, "\x1b\u009b\u202e\r") || !strings.Contains(got, "[2J") {
				t.Errorf("%s: %q", command, got)
			}
		}
	}
}

func TestPlugin(t *testing.T) {
	if got := runAs(t, "/usr/bin/kubectl-podfit", "", "explain", "--help"); !strings.Contains(got.stdout, "kubectl podfit explain -f") {
		t.Error(got)
	}
	if got := runAs(t, "kubectl_complete-podfit", "", "sch"); !strings.HasPrefix(got.stdout, "schedule\t") {
		t.Error(got)
	}
}

func TestCompletion(t *testing.T) {
	got := podfit(t, "", "__complete", "explain", "-f", "../../examples/shop", "job/train", "")
	if want := "daemonset/logs\ndeployment/checkout\ndeployment/recommend\ndeployment/web\n:4\n"; got.stdout != want {
		t.Error(got)
	}
	if got := podfit(t, "", "completion", "bash"); got.status != 0 || !strings.Contains(got.stdout, "__start_podfit") {
		t.Error(got)
	}
}

func TestVersion(t *testing.T) {
	if got := podfit(t, "", "version"); got.status != 0 || !strings.Contains(got.stdout, "Kubernetes 1.31, 1.32, 1.33, 1.34, 1.35, 1.36, 1.37, 1.38") {
		t.Error(got)
	}
}
