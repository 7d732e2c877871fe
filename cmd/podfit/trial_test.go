package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const traps = "../../examples/traps/"

func TestTestingGuide(t *testing.T) { walk(t, "docs/testing.md", traps) }

type testAnswer struct {
	Passed       bool
	Status       string
	Expectations []struct {
		Workload, Expectation, Status string
		Judged                        int
		Counterexample                *struct {
			Seed, Draw int
			Objects    []struct{ Kind string }
			Fix        *struct{ Objects []json.RawMessage }
		}
	}
}

func search(t *testing.T, stdin string, status int, args ...string) (answer testAnswer) {
	t.Helper()
	got := podfit(t, stdin, append([]string{"test", "-o", "json"}, args...)...)
	if err := json.Unmarshal([]byte(got.stdout), &answer); err != nil || got.status != status || answer.Passed != (status == 0) {
		t.Fatalf("want status %d, got %v: %s", status, err, got)
	}
	return answer
}

func TestTheTrapsAreFoundAndTheirTwinsPass(t *testing.T) {
	report := filepath.Join(t.TempDir(), "junit.xml")
	wrong := search(t, "", 1, "-f", traps+"nodes.yaml", "-f", traps+"wrong", "--expect", traps+"expect.yaml", "--write", "junit="+report)
	var broken []string
	for _, e := range wrong.Expectations {
		x := e.Counterexample
		if x == nil {
			continue
		}
		nodes := 0
		for _, obj := range x.Objects {
			nodes += strings.Count(obj.Kind, "Node")
		}
		broken = append(broken, fmt.Sprintf("%s %s: %d nodes", e.Workload, e.Expectation, nodes))
		if x.Fix == nil {
			t.Fatalf("%s %s has no fix", e.Workload, e.Expectation)
		}
		name, value, _ := strings.Cut(strings.ReplaceAll(e.Expectation, "'", ""), " ")
		search(t, string(x.Fix.Objects[0]), 0, "-f", traps+"nodes.yaml", "-f", "-", strings.Replace(e.Workload, " default/", "/", 1), name, value)
	}
	for _, want := range []string{"db --only-on pool=db: 2 nodes", "api --only-on 'pool notin (spot, batch)': 2 nodes", "web --survives zone-loss"} {
		if !strings.Contains(strings.Join(broken, "\n"), want) {
			t.Errorf("%q is not among %q", want, broken)
		}
	}
	var junit struct {
		Failures []struct{} `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal(must(os.ReadFile(report)), &junit); err != nil || len(junit.Failures) != len(broken) {
		t.Errorf("JUnit has %d failures of %d: %v", len(junit.Failures), len(broken), err)
	}
	for _, e := range search(t, "", 0, "-f", traps+"nodes.yaml", "-f", traps+"right", "--expect", traps+"expect.yaml").Expectations {
		if e.Status != "passed" || e.Judged < 30 {
			t.Errorf("the corrected %s %s is %s, in %d clusters", e.Workload, e.Expectation, e.Status, e.Judged)
		}
	}
}

func webOf(outer, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 100m}}}], %s}}, %s}}
`, spec, outer)
}

func TestStoriesReplayUnderRun(t *testing.T) {
	const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}"
	for _, c := range []struct{ manifest, expectation, shown string }{
		{webOf("strategy: {type: Recreate}", apart), "--min-ready=2", `(?m)\A(?:.*\n)*NAME.*\n(?:web.* (?:0/1|Terminating) .*\n)+\z`},
		{webOf("", "nodeSelector: {kubernetes.io/hostname: pool1-1}"), "--min-ready=1", `(?m)^NAME.*\n(?:web.* (?:0/1|Terminating|Running) .*\n)+\z`},
		{webOf("", "tolerations: [{operator: Exists}]"), "--leaves-tainted=spot:NoExecute@30s", `(?s)(web[^\n]* Running .*){3}`},
		{webOf("", ""), "--leaves-tainted=node.kubernetes.io/not-ready:NoExecute@1m", `(?s)(web[^\n]* Running .*){3}`},
		{webOf("", ""), "--leaves-tainted=node.kubernetes.io/unreachable:NoExecute@1m", `(?s)(web[^\n]* Running .*){3}`},
	} {
		objects, script := filepath.Join(t.TempDir(), "objects.yaml"), filepath.Join(t.TempDir(), "story.sh")
		x := search(t, c.manifest, 1, "-f", "-", "--nodes=count=7,cpu=2,memory=4Gi", "deploy/web", c.expectation, "--runs=10", "--write=yaml="+objects, "--write=script="+script).Expectations[0].Counterexample
		if events := strings.Count(string(must(os.ReadFile(script))), "\n"); events > 5 {
			t.Errorf("%s: the story has not shrunk:\n%s", c.expectation, must(os.ReadFile(script)))
		}
		if got := podfit(t, "", "run", "-f", objects, script, fmt.Sprint("--seed=", x.Draw)); got.status != 0 || !regexp.MustCompile(c.shown).MatchString(got.stdout) {
			t.Errorf("%s: %s", c.expectation, got)
		}
	}
}

func TestTestSaysWhatIsWrong(t *testing.T) {
	file := filepath.Join(t.TempDir(), "expect.yaml")
	for _, c := range []struct {
		spec, args, expect string
		status             int
		want               string
	}{
		{"", "deploy/wbe --schedules", "", 2, "did you mean web?"},
		{"", "deploy/web --only-in a=b", "", 2, "did you mean --only-on?"},
		{"", "deploy/web --survives zone-los", "", 2, "did you mean zone-loss?"},
		{"", "deploy/web --min-ready 0", "", 2, "not a whole number above 0"},
		{"", "deploy/web", "", 2, "what you expect of it"},
		{"", "", "deploy/web:\n  survive: drain\n", 2, `expect.yaml:2: "survive" is no expectation; did you mean survives?`},
		{"", "", "\ndeploy/wb: {schedules: true}\n", 2, "expect.yaml:2: "},
		{"", "", "deploy/web: {}\n", 2, "expect.yaml:1: write one mapping"},
		{"nodeSelector: {pool: absent}", "deploy/web --only-on pool=absent", "", 1, "Nothing was shown"},
		{"", "deploy/web --never-beside app=web@rack", "", 1, "that have the label rack"},
		{"", "deploy/web --survives zone-loss", "", 1, "Nothing was shown"},
		{"schedulerName: default-schedular", "deploy/web --schedules", "", 1, "no profile has that name"},
		{"nodeName: absent", "deploy/web --schedules", "", 1, "there is no such node"},
		{"volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: unknown, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]", "deploy/web --schedules --strict", "", 1, "Caveat: "},
	} {
		args := append([]string{"test", "-f", "-", "--nodes=count=3,cpu=2,memory=4Gi", "--runs=10"}, strings.Fields(c.args)...)
		if c.expect != "" {
			if args = append(args, "--expect", file); os.WriteFile(file, []byte(c.expect), 0o644) != nil {
				t.Fatal("cannot write the file")
			}
		}
		if got := podfit(t, webOf("", c.spec), args...); got.status != c.status || !strings.Contains(strings.Join(strings.Fields(got.stdout+got.stderr), " "), c.want) {
			t.Errorf("%s%s: want status %d and %q, got %s", c.args, c.expect, c.status, c.want, got)
		}
	}
}
