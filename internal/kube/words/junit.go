package words

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strings"
)

// A JUnitTest is one test case. Its texts must be [Printable], so that escaping their markup makes them valid XML.
// That spares the WebAssembly package encoding/xml.
type JUnitTest struct {
	Suite, Class, Name, File string
	Line                     int
	// Outcome is the element that holds Message and Text, or "" for a success.
	Outcome, Message, Text string
}

// The outcomes other than success.
const (
	JUnitFailure = "failure"
	JUnitSkipped = "skipped"
)

// WriteJUnit writes the tests by suite.
func WriteJUnit(w io.Writer, tests []JUnitTest) error {
	var out strings.Builder
	fmt.Fprintf(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"podfit\" %s>\n", junitCounts(tests))
	for len(tests) > 0 {
		name := tests[0].Suite
		suite := slices.DeleteFunc(slices.Clone(tests), func(t JUnitTest) bool { return t.Suite != name })
		tests = slices.DeleteFunc(slices.Clone(tests), func(t JUnitTest) bool { return t.Suite == name })
		fmt.Fprintf(&out, "  <testsuite name=\"%s\" %s>\n", name, junitCounts(suite))
		for _, t := range suite {
			t.write(&out)
		}
		out.WriteString("  </testsuite>\n")
	}
	_, err := io.WriteString(w, out.String()+"</testsuites>\n")
	return err
}

func (t JUnitTest) write(out *strings.Builder) {
	fmt.Fprintf(out, `    <testcase name="%s" classname="%s"`, html.EscapeString(t.Name), html.EscapeString(t.Class))
	if t.File != "" {
		fmt.Fprintf(out, ` file="%s" line="%d"`, html.EscapeString(t.File), t.Line)
	}
	if t.Outcome == "" {
		out.WriteString("/>\n")
		return
	}
	fmt.Fprintf(out, ">\n      <%s message=\"%s\">%s</%[1]s>\n    </testcase>\n", t.Outcome, html.EscapeString(t.Message), html.EscapeString(t.Text))
}

func junitCounts(tests []JUnitTest) string {
	outcomes := map[string]int{}
	for _, t := range tests {
		outcomes[t.Outcome]++
	}
	return fmt.Sprintf(`tests="%d" failures="%d" errors="0" skipped="%d"`, len(tests), outcomes[JUnitFailure], outcomes[JUnitSkipped])
}
