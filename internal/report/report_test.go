package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/podfit/podfit/schedule/load"
)

func loaded(t *testing.T, pool, text string) *load.Result {
	t.Helper()
	in, err := load.Load([]load.Source{load.Text("f", text)}, load.Options{NodePools: []string{pool}})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func barePod(namespace, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {containers: [{name: c, image: i}]}, %s}\n", namespace, name, rest)
}

func replicas(n int, cpu string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}]}}}}
`, n, cpu)
}

func TestFindPods(t *testing.T) {
	in := loaded(t, "cpu=1,memory=1Gi", barePod("default", "p", "")+barePod("a", "p", "")+barePod("a", "q", "")+
		barePod("a", "r", "")+barePod("b", "r", "")+barePod("job", "s", "")+replicas(2, "1"))
	for _, c := range []struct{ argument, namespace, want string }{
		{"p", "", "^default/p$"},
		{"p", "a", "^a/p$"},
		{"a/p", "b", "^a/p$"},
		{"po/a/p", "", "^a/p$"},
		{"q", "", "^a/q$"},
		{"job/s", "", "^job/s$"},
		{"deploy/web", "", `^default/web-\S+ default/web-\S+$`},
		{"r", "", "choose one with --namespace"},
		{"q", "b", `no pod named "q" in namespace "b"; did you mean pod/a/q\?`},
		{"web", "", `did you mean deployment/default/web\?`},
		{"node/pool1-1", "", "has no pods"},
	} {
		pods, err := FindPods(in, c.argument, c.namespace)
		var names []string
		for _, pod := range pods {
			names = append(names, podName(pod))
		}
		got := strings.Join(names, " ")
		if err != nil {
			got = err.Error()
		}
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s in %q: got %s, want %s", c.argument, c.namespace, got, c.want)
		}
	}
}

func TestStreamedJSONIsTheDocument(t *testing.T) {
	// More verdicts than a document keeps, so that the last pod's are worked out again.
	const nodes = 2000
	pods := keptVerdicts/nodes + 1
	doc, err := Explain(loaded(t, fmt.Sprint("cpu=1,memory=1Gi,count=", nodes), replicas(pods, "1")), Options{Timings: true})
	if err != nil {
		t.Fatal(err)
	}
	doc.Decisions = []*Decision{doc.Decisions[0], doc.Decisions[pods-1]}
	var got bytes.Buffer
	if err := WriteJSON(&got, doc); err != nil {
		t.Fatal(err)
	}
	want, _ := json.MarshalIndent(doc, "", "  ")
	if got.String() != string(want)+"\n" || strings.Count(got.String(), `"feasible": true`) != 2*nodes {
		t.Errorf("got %.2000s", got.String())
	}
}

func text(t *testing.T, doc *Document, style Style) string {
	t.Helper()
	var b strings.Builder
	if err := doc.Text(&b, style); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestTextOfALargeClusterFitsAScreen(t *testing.T) {
	for _, cpu := range []string{"1", "2"} {
		doc, err := Explain(loaded(t, "cpu=1,memory=1Gi,zones=a/b/c,count=5000", replicas(3, cpu)), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := text(t, doc, Style{}); strings.Count(got, "\n") > 40 || len(got) > 4000 || !strings.Contains(got, "and 2 more like it") {
			t.Error(got)
		}
	}
}

func TestStyleChangesNoWord(t *testing.T) {
	in := loaded(t, "cpu=1,memory=1Gi", replicas(2, "1"))
	doc, err := Schedule(in, Options{})
	if err != nil {
		t.Fatal(err)
	}
	bare, styled := text(t, doc, Style{}), text(t, doc, Style{Colour: true, Width: 60})
	uncoloured := regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(styled, "")
	if uncoloured == styled || uncoloured == bare || fmt.Sprint(strings.Fields(uncoloured)) != fmt.Sprint(strings.Fields(bare)) {
		t.Errorf("%s\n%s", bare, styled)
	}
	if len(in.Cluster.Queue()) != 2 {
		t.Error("scheduling changed the loaded cluster")
	}
}
