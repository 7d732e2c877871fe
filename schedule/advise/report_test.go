package advise

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/manifest"
)

func made(check Check, severity Severity, cause, workload string, cases ...string) Finding {
	f := Finding{ID: idOf(check, cause, workload), Check: check, Severity: severity, Cause: cause, Workload: workload, Summary: workload + " is at fault", Cases: cases}
	if severity == SeverityError {
		f.Counterexample = &Counterexample{Case: cases[0], Script: "kubectl drain " + cases[0] + "\n"}
	}
	return f
}

// judged returns the gate's report on results that no check gave.
func judged(g Gate, results ...Result) *Report {
	return g.judge(&Report{Results: results}, New(nil, nil))
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// mixed has two errors that share a node, a warning, and a gap that bears on two checks.
func mixed() []Result {
	gap := made("", SeverityUnjudged, "unknown-kind", "Cache shop/redis")
	inDrain, inFits := gap, gap
	inDrain.Check, inFits.Check = Drain, Fits
	a, b := made(Drain, SeverityError, "budget", "Deployment shop/a", "n1", "n2"), made(Drain, SeverityError, "budget", "Deployment shop/b", "n3", "n2")
	return []Result{
		{Check: Fits, Cases: 2, Findings: []Finding{inFits, made(Fits, SeverityWarning, "maximum", "Deployment shop/a")}},
		{Check: ZoneLoss},
		{Check: Drain, Cases: 4, Failing: []string{"n1", "n2", "n3"}, Counterexample: a.Counterexample, Findings: []Finding{a, b, inDrain}},
	}
}

func TestAcceptedFindingsFailNothing(t *testing.T) {
	found := judged(Gate{}, mixed()...).Findings
	fixture.Equal(t, "the findings, each once", len(found), 4)
	for accepted, want := range []string{
		"failed failed [n1 n2 n3] n1; 2 errors, 1 unjudged, 1 warning",
		"failed failed [n3 n2] n3; 1 error, 1 unjudged, 1 warning, 1 accepted",
		"incomplete failed [] ; 1 unjudged, 1 warning, 2 accepted",
		"passed failed [] ; 1 warning, 3 accepted",
		"passed passed [] ; 4 accepted",
	} {
		var g Gate
		for _, f := range found[:accepted] {
			g.Accepted = append(g.Accepted, Acceptance{ID: f.ID, Reason: "known"})
		}
		r := judged(g, mixed()...)
		g.Strict = true
		drain, told := r.Results[2], ""
		if drain.Counterexample != nil {
			told = drain.Counterexample.Case
		}
		fixture.Equal(t, "the verdicts", fmt.Sprintf("%s %s %v %s; %s", r.Status(), judged(g, mixed()...).Status(), drain.Failing, told, r.Summary()), want)
	}
	unreasoned := judged(Gate{Accepted: []Acceptance{{ID: found[0].ID}, {ID: found[1].ID}}}, mixed()...)
	fixture.Equal(t, "the status without reasons", unreasoned.Status(), StatusFailed)
}

func TestBadAcceptances(t *testing.T) {
	for text, want := range map[string]string{
		"- id: a\n": "ok.yaml:1:3: a has no reason",
		"- {id: a, reason: b}\n- id: c\n  reason: ' '": "ok.yaml:2:3: c has no reason",
		"- id: a\n  reason: ~":                         "ok.yaml:1:3: a has no reason",
		"- reason: a":                                  "ok.yaml:1:3: the entry has no id",
		"- id: a\n  reson: b":                          `ok.yaml:2:3: unknown field "reson"`,
		"- id: a\n  reason: b\n  id: c\n  reason: d":   "ok.yaml:3:3: the entry has a second id",
		"- id: [a, b]\n  reason: c":                    "ok.yaml:1:3: the id must be text",
		"- {id: a, reason: b}\n- {id: a, reason: c}":   "ok.yaml:2:3: a is already accepted at line 1",
		"\n- a":                         "ok.yaml:2:3: an entry needs",
		"apiVersion: v1\nkind: Pod":     "ok.yaml:1:1: accepted findings are a list",
		"- id: a\n  reason: see: this":  "ok.yaml:2: not valid YAML",
		"- {id: a, reason: b}\n---\nno": "ok.yaml:3:1: accepted findings are a list",
		"\x00":                          "ok.yaml: not valid YAML",
	} {
		_, err := ReadAcceptances("ok.yaml", []byte(text))
		fixture.Fails(t, err, want)
	}
	for text, want := range map[string]int{"": 0, "# none\n": 0, "---\n": 0, "[]": 0, "- {id: a, reason: &why b}\n- {id: c, reason: *why}": 2} {
		fixture.Equal(t, "the entries of "+text, len(fixture.Must(ReadAcceptances("", []byte(text)))), want)
	}
}

const hostile = "a\x1b[2J\u202e\x00\n- id: x\n</failure>]]> `` @team [b](c) <img src=x> {0} | \"'\\"

func hostileReport() *Report {
	f := made(Drain, SeverityError, "budget", "Thing shop/"+hostile, hostile)
	f.Source = manifest.Position{File: hostile + "\xff", Line: 3}
	f.Counterexample.Fixes = []Fix{{Summary: hostile, Commands: []string{"```", hostile}}}
	known := made(Drain, SeverityWarning, "typo", hostile)
	gate := Gate{Accepted: []Acceptance{{ID: known.ID, Reason: hostile}}}
	return judged(gate, Result{Check: Drain, Cases: 1, Failing: f.Cases, Findings: []Finding{f, known}})
}

func TestWrittenAcceptancesLackOnlyReasons(t *testing.T) {
	for _, r := range []*Report{judged(Gate{Strict: true}, mixed()...), hostileReport()} {
		text := written(t, r.WriteAcceptances)
		_, err := ReadAcceptances("", []byte(text))
		fixture.Fails(t, err, "has no reason")
		var got, want []string
		for _, entry := range fixture.Must(ReadAcceptances("", []byte(strings.ReplaceAll(text, `reason: ""`, "reason: known")))) {
			got = append(got, entry.ID)
		}
		for _, f := range r.Findings {
			if f.Accepted == "" {
				want = append(want, f.ID)
			}
		}
		fixture.Equal(t, "the ids", got, want)
	}
}

func TestNoFormatHasHiddenCharacters(t *testing.T) {
	r := hostileReport()
	for _, write := range []func(io.Writer) error{r.WriteSARIF, r.WriteJUnit, r.WriteMarkdown, r.WriteAcceptances} {
		if text := written(t, write); strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
			t.Errorf("there is one in %q", text)
		}
	}
}

func TestJUnitFailsAsTheGateDoes(t *testing.T) {
	for _, c := range []struct {
		report *Report
		want   string
	}{
		{judged(Gate{}, mixed()...), "7 tests, 3 failures, 4 skipped"},
		{judged(Gate{Strict: true}, mixed()...), "7 tests, 6 failures, 1 skipped"},
		{judged(Gate{}, Result{Check: Fits, Cases: 1}), "1 tests, 0 failures, 0 skipped"},
		{hostileReport(), "3 tests, 2 failures, 1 skipped"},
	} {
		text := written(t, c.report.WriteJUnit)
		var all struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Skipped  int `xml:"skipped,attr"`
			Cases    []struct {
				Name string `xml:"name,attr"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal([]byte(text), &all); err != nil {
			t.Fatal(err)
		}
		for _, f := range c.report.Findings {
			if !strings.Contains(fmt.Sprint(all.Cases), "{"+words.Printable(f.ID)+"}") {
				t.Errorf("no test is named %q in %s", f.ID, text)
			}
		}
		const counts = "%d tests, %d failures, %d skipped"
		fixture.Equal(t, "the counts", fmt.Sprintf(counts, all.Tests, all.Failures, all.Skipped), c.want)
		fixture.Equal(t, "the elements", fmt.Sprintf(counts, strings.Count(text, "<testcase "), strings.Count(text, "<failure "), strings.Count(text, "<skipped ")), c.want)
	}
}

// The npm package's tests hold SARIF to its schema, and render the Markdown.
func TestSARIF(t *testing.T) {
	results := mixed()
	results[2].Findings[0].Source = manifest.Position{File: filepath.Join(fixture.Must(os.Getwd()), "my app", "a#1.yaml"), Line: 7}
	results[2].Findings[0].Summary += " [here](there) {0}"
	results[2].Findings[1].Source, results[2].Findings[1].Old = manifest.Position{File: "./a:b.yaml", Line: 2}, true
	r := judged(Gate{Accepted: []Acceptance{{ID: results[0].Findings[1].ID, Reason: "known"}}}, results...)
	r.diff, r.anchor = true, manifest.Position{File: "app.yaml", Line: 1}
	var log struct {
		Runs []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleIndex            int
				Level, BaselineState string
				Message              struct{ Text string }
				Suppressions         []struct{ Justification string }
				Locations            []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(written(t, r.WriteSARIF)), &log); err != nil {
		t.Fatal(err)
	}
	var got []string
	run := log.Runs[0]
	for _, x := range run.Results {
		got = append(got, fmt.Sprint(run.Tool.Driver.Rules[x.RuleIndex].ID, " ", x.Level, " ", x.BaselineState, " ", x.Locations[0].PhysicalLocation, x.Suppressions))
	}
	fixture.Equal(t, "the results", got, []string{
		"budget error new {{my%20app/a%231.yaml} {7}} []",
		"unknown-kind warning new {{app.yaml} {1}} []",
		"budget error unchanged {{./a:b.yaml} {2}} []",
		"maximum note new {{app.yaml} {1}} [{known}]",
	})
	if text := run.Results[0].Message.Text; !strings.Contains(text, `\[here\](there) {{0}}`) {
		t.Errorf("a link or a placeholder stands in %q", text)
	}
}

func TestProse(t *testing.T) {
	for text, want := range map[string]string{
		"Deployment shop/web doesn't fit: 2 pods (50%) need 1.5Gi.": "Deployment `shop/web` doesn't fit: 2 pods (50%) need 1.5Gi.",
		"ask @team, or see #12 and GH-3 www.example.com.":           "ask `@team`, or see `#12` and `GH-3 www.example.com`.",
		"a `b` <img src=x> :smile: *c*\nd":                          "a `` `b` <img src=x> :smile: *c*\\nd ``",
	} {
		fixture.Equal(t, text, prose(text), want)
	}
}

func TestMarkdownIsBounded(t *testing.T) {
	result := Result{Check: Drain, Cases: 1, Failing: []string{"n1"}}
	for i := range 2000 {
		f := made(Drain, []Severity{SeverityError, SeverityWarning, SeverityUnjudged, SeverityError}[i%4], "budget", fmt.Sprint("Pod shop/p", i), "n1")
		if f.Old = i%4 == 3; i == 0 {
			f.Summary, f.Counterexample.Script = strings.Repeat("é", 1e5), strings.Repeat("sleep 1\n", 1e5)
		}
		result.Findings = append(result.Findings, f)
	}
	text := written(t, judged(Gate{}, result).WriteMarkdown)
	shown := strings.Count(text, "\n- `")
	for line := range strings.Lines(text) {
		var more int
		if _, err := fmt.Sscanf(line, "- … and %d more", &more); err == nil {
			shown += more
		}
	}
	if len(text) > markdownBytes || shown != 2000 || !strings.Contains(text, "shop/p400`") || strings.Count(text, "<details>") != strings.Count(text, "</details>") {
		t.Errorf("%d bytes tell of %d findings:\n%s", len(text), shown, text)
	}
}

func TestTheGuideHasEachMeaning(t *testing.T) {
	guide := string(fixture.Must(os.ReadFile("../../docs/gate.md")))
	for cause, meaning := range meanings {
		if _, row, _ := strings.Cut(guide, "\n| `"+cause+"` | "); !strings.HasSuffix(strings.SplitN(row, "\n", 2)[0], "| "+meaning+" |") {
			t.Errorf("docs/gate.md does not say of %s: %s", cause, meaning)
		}
	}
}
