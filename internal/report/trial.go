//go:build !podfit_noallocator

package report

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/schedtest"
)

// This file is left out of the first WebAssembly engine, which has no room for package schedtest.

// A TestDocument is the answer of test.
type TestDocument struct {
	// Passed is also set if the Status is incomplete.
	Passed       bool               `json:"passed"`
	Status       advise.Status      `json:"status"`
	Expectations []schedtest.Result `json:"expectations"`
	// Counterexample is the first of theirs.
	Counterexample    *schedtest.Counterexample `json:"counterexample,omitempty"`
	KubernetesVersion string                    `json:"kubernetesVersion"`
	Platform          string                    `json:"platform"`
}

// TestFormats are those of [TestDocument.Write]. The last three hold the first counterexample.
var TestFormats = []string{"text", "json", "junit", "yaml", "script", "workspace"}

// A Wish is an expectation as it was written. Place says where, if in a file.
type Wish struct{ Workload, Name, Value, Place string }

// ReadWishes reads a mapping from each workload to its expectations, each with a value, a list of them, or true.
func ReadWishes(file string, text []byte) (all []Wish, _ error) {
	var root, next yaml.Node
	in := yaml.NewDecoder(bytes.NewReader(text))
	if err := in.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		_, explained := manifest.Reader{}.Read(file, bytes.NewReader(text)) // it knows the usual causes
		return nil, cmp.Or(explained, err)
	}
	at := func(n *yaml.Node) string { return fmt.Sprintf("%s:%d", file, max(n.Line, 1)) }
	form := func(n *yaml.Node) error {
		found := ""
		if n.Value != "" {
			found = fmt.Sprintf("at %+q, ", n.Value) // which shows what only looks like a space or a quote
		}
		return fmt.Errorf("%s: %swrite one mapping of workloads to their expectations, as in deployment/web: {only-on: pool=web, survives: [node-loss, rollout]}", at(n), found)
	}
	if err := in.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		return nil, form(&next)
	} else if len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode || len(root.Content[0].Content) == 0 {
		return nil, form(&root)
	}
	resolved := func(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }
	for workload := range slices.Chunk(root.Content[0].Content, 2) {
		wishes := resolved(workload[1])
		if wishes.Kind != yaml.MappingNode || len(wishes.Content) == 0 {
			return nil, form(wishes)
		}
		for wish := range slices.Chunk(wishes.Content, 2) {
			values := []*yaml.Node{resolved(wish[1])}
			if values[0].Kind == yaml.SequenceNode && len(values[0].Content) > 0 {
				values = values[0].Content
			}
			for _, value := range each(values, resolved) {
				if value.Kind != yaml.ScalarNode {
					return nil, form(value)
				}
				w := Wish{workload[0].Value, wish[0].Value, value.Value, at(wish[0])}
				if value.Tag == "!!bool" && strings.EqualFold(w.Value, "true") {
					w.Value = ""
				}
				all = append(all, w)
			}
		}
	}
	return all, nil
}

func (w Wish) in(in *load.Result, namespace string) (e schedtest.Expectation, err error) {
	e.Name, e.Value = w.Name, w.Value
	if e.Workload, err = FindObject(in, w.Workload, namespace); err == nil && w.Name == "never-preempted-by" {
		if kind, _, _ := strings.Cut(w.Value, "/"); kube.FindKind(kind) == kube.PriorityClass {
			namespace = ""
		}
		e.Rival, err = FindObject(in, w.Value, namespace)
	}
	if err == nil {
		err = e.Validate()
	}
	if err != nil && w.Place != "" {
		err = fmt.Errorf("%s: %w", w.Place, err)
	}
	return e, err
}

// Test holds the search's input to the wishes.
func Test(ctx context.Context, search schedtest.Search, namespace string, wishes []Wish) (*TestDocument, error) {
	in := search.Input
	for _, w := range wishes {
		e, err := w.in(in, namespace)
		if err != nil {
			return nil, err
		}
		search.Expectations = append(search.Expectations, e)
	}
	results, err := search.Run(ctx)
	if err != nil {
		return nil, err
	}
	doc := &TestDocument{Status: advise.StatusPassed, Expectations: results, KubernetesVersion: in.Cluster.Version().Nearest().String(), Platform: in.Admitted.Platform}
	for _, r := range results {
		if doc.Counterexample = cmp.Or(doc.Counterexample, r.Counterexample); r.Status != advise.StatusPassed && doc.Status != advise.StatusFailed {
			doc.Status = r.Status
		}
	}
	doc.Passed = doc.Status != advise.StatusFailed
	return doc, nil
}

// Failed reports whether an expectation is broken, or was never judged.
func (d *TestDocument) Failed() bool { return !d.Passed }

// Text writes each failure, and then a line for each expectation.
func (d *TestDocument) Text(w io.Writer, style Style) error {
	p := newPrinter(w, style)
	rows := [][]span{header("WORKLOAD", "EXPECTATION", "RESULT", "JUDGED")}
	var caveats []string
	for _, r := range d.Expectations {
		result := map[advise.Status]span{advise.StatusPassed: green.of("passed"), advise.StatusIncomplete: yellow.of("incomplete"), advise.StatusFailed: red.of("FAILED")}[r.Status]
		rows = append(rows, []span{plain.of(r.Workload), plain.of(r.Expectation), result, plain.f("%d of %s", r.Judged, words.Count(r.Runs, "cluster"))})
		if caveats = append(caveats, r.Caveats...); r.Status == advise.StatusFailed {
			writeFailure(p, r)
			p.line(0)
		}
	}
	for _, caveat := range slices.Compact(slices.Sorted(slices.Values(caveats))) {
		p.labelled(0, yellow.of("Caveat: "), plain.of(caveat))
	}
	if p.table(0, rows); d.Counterexample != nil {
		p.line(0)
		p.prose(0, faint.of("For the whole input of the first failure, add --write yaml=FILE; for the playground, --write workspace=FILE."))
	}
	return p.flush()
}

func writeFailure(p *printer, r schedtest.Result) {
	x := r.Counterexample
	if x == nil {
		p.labelled(0, red.of("Nothing was shown: "), plain.f("no cluster put to the test that %s. To change that, %s.", r.Claim, r.Widen))
		return
	}
	block := func(title, text string) {
		if text != "" {
			p.line(0)
			p.prose(2, bold.of(title))
		}
		for line := range strings.Lines(text) {
			p.line(4, plain.of(strings.TrimSuffix(line, "\n")))
		}
	}
	p.labelled(0, red.of("Not so: "), bold.of(r.Claim+"."))
	p.line(2, faint.f("Found with --seed %d.", x.Seed))
	p.prose(2, plain.of(x.Summary+"."))
	for _, why := range x.Why {
		p.prose(2, plain.of(why))
	}
	if block("The smallest cluster that breaks it", x.Brief); x.Omitted > 0 {
		p.line(4, faint.f("# and %s more", words.Count(x.Omitted, "object")))
	}
	if block("What happens there, as a script for podfit run", x.Script); x.Script == "" && x.Draw != 0 {
		p.line(4, faint.f("# It takes podfit run --seed %d.", x.Draw))
	}
	if x.Fix != nil {
		block("A fix with which the same search finds nothing: "+x.Fix.Summary, x.Fix.Patch)
	} else {
		p.line(0)
		p.line(2, plain.of("No fix that was tried holds."))
	}
}

// Write writes the document in one of [TestFormats].
func (d *TestDocument) Write(w io.Writer, format string) (err error) {
	x := cmp.Or(d.Counterexample, new(schedtest.Counterexample))
	switch format {
	case "json":
		return WriteJSON(w, d)
	case "junit":
		return d.writeJUnit(w)
	case "yaml":
		_, err = io.WriteString(w, schedtest.Scenario{Objects: x.Objects}.String())
	case "script":
		_, err = io.WriteString(w, x.Script)
	case "workspace":
		return WriteJSON(w, WorkspaceOf(x, d.KubernetesVersion))
	default:
		return d.Text(w, Style{})
	}
	return err
}

// A Workspace is what the playground opens.
type Workspace struct {
	Podfit            int       `json:"podfit"`
	Manifest          string    `json:"manifest"`
	KubernetesVersion string    `json:"kubernetesVersion"`
	Steps             []runStep `json:"steps"`
}

type runStep struct {
	Run string `json:"run"`
}

// WorkspaceOf returns a counterexample with a step for each line of its script.
func WorkspaceOf(x *schedtest.Counterexample, version string) Workspace {
	w := Workspace{1, schedtest.Scenario{Objects: x.Objects}.String(), version, []runStep{}}
	for line := range strings.Lines(x.Script) {
		w.Steps = append(w.Steps, runStep{strings.TrimSpace(line)})
	}
	return w
}

// writeJUnit has a test for each expectation. An incomplete one is skipped, as in a check.
func (d *TestDocument) writeJUnit(w io.Writer) error {
	var tests []words.JUnitTest
	for _, r := range d.Expectations {
		t := words.JUnitTest{Suite: "podfit test", Class: words.Printable(r.Workload), Name: words.Printable(r.Expectation)}
		switch r.Status {
		case advise.StatusFailed:
			var text strings.Builder
			p := newPrinter(&text, Style{})
			writeFailure(p, r)
			_ = p.flush() // a Builder takes all
			t.Outcome, t.Text = words.JUnitFailure, text.String()
			t.Message, _, _ = strings.Cut(t.Text, "\n")
		case advise.StatusIncomplete:
			t.Outcome, t.Message, t.Text = words.JUnitSkipped, "incomplete", strings.Join(each(r.Caveats, words.Printable), "\n")
		}
		tests = append(tests, t)
	}
	return words.WriteJUnit(w, tests)
}
