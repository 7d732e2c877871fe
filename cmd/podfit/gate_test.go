package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/podfit/podfit/internal/fixture"
)

// inGuide moves to a copy of the guide's files, and adds these, each a name and its text.
func inGuide(t *testing.T, files ...string) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/gate")); err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

func entries(ids ...string) (text string) {
	for _, id := range ids {
		text += fmt.Sprintf("- {id: %s, reason: known}\n", id)
	}
	return text
}

func TestGateFlags(t *testing.T) {
	inGuide(t, "known.yaml", entries("drain/budget/deployment/shop/web", "drain/budget/deployment/finance/ledger"), "empty.yaml", "", "bad.yaml", "- id: a\n")
	web, nodes := string(must(os.ReadFile("manifests/web.yaml"))), string(must(os.ReadFile("manifests/nodes.yaml")))
	for _, c := range []struct {
		stdin, command string
		status         int
		want           string
	}{
		{"", "check -f manifests --only fits -n shpo", 0, "Result: incomplete"},
		{"", "check -f manifests --only fits -n shpo --strict", 1, "Result: FAILED, with 1 unjudged, and the gate is strict"},
		{podOf("a", ""), "check -f - --only rollout " + oneNode, 0, "rollout   nothing to check"},
		{podOf("a", ""), "check -f - --only drain --strict " + oneNode, 1, "id drain/lost/pod/default/a"},
		{"", "check -f manifests --accept known.yaml --strict", 0, "passed, with 2 accepted"},
		{"", "check -f manifests --accept known.yaml --min-available 1", 1, "id node-loss/availability/deployment/finance/ledger"},
		{"", "check -f manifests --only drain --draws 2", 1, "in all 2 draws"},
		{"", "check -f manifests --only drain --seed 7", 1, "podfit run --seed 7"},
		{"", "check -f manifests --only drain --seed 0 -o json", 1, `"draws": 1,`},
		{"", "check -f manifests --draws 0", 2, "--draws must be at least 1"},
		{"", "check -f manifests --seed 2 --draws 3", 2, "leave out --draws"},
		{"", "check -f manifests --min-available 101%", 2, "--min-available"},
		{"", "check -f manifests --accept bad.yaml", 2, "bad.yaml:1:3: a has no reason"},
		{"", "check -f manifests --accept absent.yaml", 2, "--accept: open absent.yaml"},
		{"", "check -f manifests --write sarif", 2, "is not FORMAT=FILE"},
		{"", "check -f manifests --only fits --write sarif=absent/a", 2, "--write: open"},
		{"", "check -f manifests --accept known.yaml --write accept=./known.yaml", 2, "would replace"},
		{"", "schedule -f manifests -o sarif", 2, "the formats are text and json"},

		{web, "diff -f manifests --to - --strict", 0, "passed, with no new findings, 2 old"},
		{strings.Replace(web, "maxUnavailable: 0", "maxUnavailable: 1", 1), "diff -f manifests --to -", 0, "Mended by this change\n  drain/budget/deployment/shop/web\n"},
		{nodes + "---\n" + web, "diff -f - --to reports.yaml -n batch --only fits", 1, "<stdin>:26: Deployment shop/web does not fit"},
		{podOf("a", "") + podOf("b", ""), "diff --to - -n shop --only fits " + oneNode, 1, "id fits/pending/pod/shop/b"},
		{"", "diff -f manifests", 2, "no change"},
		{"", "diff --to reports.yaml", 2, "nothing to apply the change to"},
		{web, "diff -f - --to -", 2, "only once"},
		{"", "diff -f manifests --to empty.yaml", 2, "empty"},
		{"", "diff -f manifests --to -", 2, "empty"},
		{"kind: [", "diff -f - --to reports.yaml", 2, "<stdin>:1"},
	} {
		got := podfit(t, c.stdin, strings.Fields(c.command)...)
		if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.want) || c.status == 2 && got.stdout != "" {
			t.Errorf("podfit %s: want status %d and %q, got %s", c.command, c.status, c.want, got)
		}
	}
}

type gateJSON struct {
	Status   string
	Checks   []struct{ Status string }
	Findings []map[string]any
}

func gateOf(t *testing.T, stdin, command string) (doc gateJSON) {
	t.Helper()
	got := podfit(t, stdin, append(strings.Fields(command), "-o", "json")...)
	if err := json.Unmarshal([]byte(got.stdout), &doc); err != nil || doc.Findings == nil || (doc.Status == "failed") != (got.status == 1) {
		t.Fatalf("podfit %s: %v, %s", command, err, got)
	}
	return doc
}

func TestFindingsKeepTheirJSONContract(t *testing.T) {
	inGuide(t)
	fixture.Equal(t, "the findings of a sound input", len(gateOf(t, "", "check -f manifests --only fits").Findings), 0)
	for command, want := range map[string]string{"check -f manifests --only drain": "failed", "check -f manifests -n shpo": "incomplete"} {
		doc := gateOf(t, "", command)
		fixture.Equal(t, command, doc.Checks[0].Status, want)
		for _, field := range []string{"id", "check", "severity", "workload", "summary", "source", "fixes"} {
			if doc.Findings[0][field] == nil {
				t.Errorf("podfit %s: %v has no %s", command, doc.Findings[0], field)
			}
		}
	}
}

func TestOnlyEntriesThatWereLookedForAreUnmatched(t *testing.T) {
	const web, ledger, gap, scarce = "fits/pending/deployment/shop/web", "rollout/pending/deployment/finance/ledger", "assumed", "drain/availability/deployment/shop/web"
	inGuide(t, "gone.yaml", entries(web, ledger, gap, scarce))
	for flags, want := range map[string][]string{
		"":                                 {web, ledger, gap},
		"--only fits":                      {web},
		"-n finance":                       {ledger},
		"-l app=web":                       {web},
		"--seed 2":                         nil,
		"--only drain --min-available 10%": {scarce},
	} {
		var got []string
		for _, f := range gateOf(t, "", "check -f manifests --draws 1 --accept gone.yaml "+flags).Findings {
			if id, unmatched := strings.CutPrefix(f["id"].(string), "unmatched-entry/"); unmatched {
				got = append(got, id)
			}
		}
		fixture.Equal(t, "the entries with "+flags, got, want)
	}
}

func TestManyFindingsStayShort(t *testing.T) {
	const pods = 200
	var input strings.Builder
	for i := range pods + 1 {
		input.WriteString(podOf(fmt.Sprint("p", i), ""))
	}
	got := podfit(t, input.String(), "check", "-f", "-", oneNode, "--only=fits", "--draws=1")
	if ids, lines := strings.Count(got.stdout, "\n  id fits/pending/"), strings.Count(got.stdout, "\n"); ids != pods || lines > 2*pods+40 || !strings.Contains(got.stdout, "To replay it") {
		t.Errorf("%d ids in %d lines: %s", ids, lines, got)
	}
}

func TestAnEvictedWorkloadIsNotMended(t *testing.T) {
	inGuide(t, "hog.yaml", podOf("hog", "priorityClassName: system-node-critical"))
	before := strings.NewReplacer("replicas: 3", "replicas: 1", "cpu: 1500m", "cpu: 1").Replace(string(must(os.ReadFile("manifests/web.yaml"))))
	got := podfit(t, before, "diff", "-f", "-", oneNode, "--to", "hog.yaml")
	if !strings.Contains(got.stdout, "id fits/pending/deployment/shop/web") || strings.Contains(got.stdout, "mended") {
		t.Error(got)
	}
}

func TestDiffReadsALiveClusterOnce(t *testing.T) {
	var lists atomic.Int32
	serve(t, signedIn, replies{"/api/v1/pods": func(w http.ResponseWriter, r *http.Request) {
		lists.Add(1)
		page("Pod", "p2", "web", `"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"3"}}}]}`)(w, r)
	}})
	got := podfit(t, podOf("a", "")+podOf("b", ""), "diff", "--live", "--to", "-", "--only=fits", "--draws=1")
	if got.status != 1 || lists.Load() != 1 || !strings.Contains(got.stdout, "There before this change\n  fits/pending/pod/shop/web\n") || !strings.Contains(got.stdout, "1 new error") {
		t.Errorf("after %d lists of pods: %s", lists.Load(), got)
	}
}
