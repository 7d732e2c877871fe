package advise

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

// A junitTest is a check or a finding. Its texts are printable, so escaping their markup makes them valid XML.
// That spares the WebAssembly package encoding/xml.
type junitTest struct {
	suite, name, file string
	line              int
	// outcome is the element that holds message and text, or "" for a success.
	outcome, message, text string
}

const junitFailure, junitSkipped = "failure", "skipped"

// WriteJUnit writes JUnit XML, with a test for each check and for each finding. What fails the gate is a failure.
// Only a check that passed on some case is a success, and all else is skipped.
func (r *Report) WriteJUnit(w io.Writer) error {
	tests := r.junitTests()
	var out strings.Builder
	fmt.Fprintf(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"podfit\" %s>\n", junitCounts(tests))
	for len(tests) > 0 {
		name := tests[0].suite
		suite := slices.DeleteFunc(slices.Clone(tests), func(t junitTest) bool { return t.suite != name })
		tests = slices.DeleteFunc(tests, func(t junitTest) bool { return t.suite == name })
		fmt.Fprintf(&out, "  <testsuite name=\"%s\" %s>\n", name, junitCounts(suite))
		for _, t := range suite {
			t.write(&out)
		}
		out.WriteString("  </testsuite>\n")
	}
	_, err := io.WriteString(w, out.String()+"</testsuites>\n")
	return err
}

func (r *Report) junitTests() (tests []junitTest) {
	for _, result := range r.Results {
		message := words.Printable(result.verdict() + ": " + result.Summary())
		t := junitTest{suite: string(result.Check), name: string(result.Check), message: message, text: message}
		if status := result.Status(); status == StatusFailed || status == StatusIncomplete && r.strict {
			t.outcome = junitFailure
		} else if status == StatusIncomplete || result.Cases == 0 {
			t.outcome = junitSkipped
		}
		tests = append(tests, t)
	}
	for _, f := range r.Findings {
		t := junitTest{suite: cmp.Or(string(f.Check), accepted), name: words.Printable(f.ID), outcome: junitSkipped, message: f.standing() + ": " + f.headline()}
		if inFile(f.Source) {
			t.file, t.line = words.Printable(relative(f.Source.File)), f.Source.Line
		}
		lines := []string{f.String()}
		if f.Accepted != "" {
			lines = append(lines, "Accepted: "+words.Printable(f.Accepted))
		}
		if t.text = strings.Join(append(lines, r.details(f)...), "\n"); r.fails(f) {
			t.outcome = junitFailure
		}
		tests = append(tests, t)
	}
	return tests
}

func (t junitTest) write(out *strings.Builder) {
	fmt.Fprintf(out, `    <testcase name="%s" classname="podfit.%s"`, html.EscapeString(t.name), t.suite)
	if t.file != "" {
		fmt.Fprintf(out, ` file="%s" line="%d"`, html.EscapeString(t.file), t.line)
	}
	if t.outcome == "" {
		out.WriteString("/>\n")
		return
	}
	fmt.Fprintf(out, ">\n      <%s message=\"%s\">%s</%[1]s>\n    </testcase>\n", t.outcome, html.EscapeString(t.message), html.EscapeString(t.text))
}

func junitCounts(tests []junitTest) string {
	outcomes := map[string]int{}
	for _, t := range tests {
		outcomes[t.outcome]++
	}
	return fmt.Sprintf(`tests="%d" failures="%d" errors="0" skipped="%d"`, len(tests), outcomes[junitFailure], outcomes[junitSkipped])
}

// verdict is the status, but for a check that passed for want of cases.
func (r Result) verdict() string {
	if status := r.Status(); status != StatusPassed || r.Cases > 0 {
		return string(status)
	}
	return "nothing to check"
}
