package advise

import (
	"cmp"
	"io"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

// WriteJUnit writes JUnit XML, with a test for each check and for each finding. What fails the gate is a failure.
// Only a check that passed on some case is a success, and all else is skipped.
func (r *Report) WriteJUnit(w io.Writer) error { return words.WriteJUnit(w, r.junitTests()) }

func (r *Report) junitTests() (tests []words.JUnitTest) {
	for _, result := range r.Results {
		message := words.Printable(result.verdict() + ": " + result.Summary())
		t := words.JUnitTest{Suite: string(result.Check), Name: string(result.Check), Message: message, Text: message}
		if status := result.Status(); status == StatusFailed || status == StatusIncomplete && r.strict {
			t.Outcome = words.JUnitFailure
		} else if status == StatusIncomplete || result.Cases == 0 {
			t.Outcome = words.JUnitSkipped
		}
		tests = append(tests, t)
	}
	for _, f := range r.Findings {
		t := words.JUnitTest{Suite: cmp.Or(string(f.Check), accepted), Name: words.Printable(f.ID), Outcome: words.JUnitSkipped, Message: f.standing() + ": " + f.headline()}
		if inFile(f.Source) {
			t.File, t.Line = words.Printable(relative(f.Source.File)), f.Source.Line
		}
		lines := []string{f.String()}
		if f.Accepted != "" {
			lines = append(lines, "Accepted: "+words.Printable(f.Accepted))
		}
		if t.Text = strings.Join(append(lines, r.details(f)...), "\n"); r.fails(f) {
			t.Outcome = words.JUnitFailure
		}
		tests = append(tests, t)
	}
	for i := range tests {
		tests[i].Class = "podfit." + tests[i].Suite
	}
	return tests
}

// verdict is the status, but for a check that passed for want of cases.
func (r Result) verdict() string {
	if status := r.Status(); status != StatusPassed || r.Cases > 0 {
		return string(status)
	}
	return "nothing to check"
}
