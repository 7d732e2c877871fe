package advise

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes JUnit XML, with a test for each check and for each finding. What fails the gate is a failure.
// Only a check that passed on some case is a success, and all else is skipped.
func (r *Report) WriteJUnit(w io.Writer) error {
	all := junitSuites{Name: "podfit"}
	for _, result := range r.Results {
		test, status := junitCase{Name: string(result.Check)}, result.Status()
		message := &junitMessage{Message: words.Printable(result.verdict() + ": " + result.Summary())}
		if message.Text = message.Message; status == StatusFailed || status == StatusIncomplete && r.strict {
			test.Failure = message
		} else if status == StatusIncomplete || result.Cases == 0 {
			test.Skipped = message
		}
		all.add(string(result.Check), test)
	}
	for _, f := range r.Findings {
		test := junitCase{Name: words.Printable(f.ID)}
		if inFile(f.Source) {
			test.File, test.Line = words.Printable(relative(f.Source.File)), f.Source.Line
		}
		message := &junitMessage{Message: f.standing() + ": " + f.headline()}
		lines := []string{f.String()}
		if f.Accepted != "" {
			lines = append(lines, "Accepted: "+words.Printable(f.Accepted))
		}
		if message.Text = strings.Join(append(lines, r.details(f)...), "\n"); r.fails(f) {
			test.Failure = message
		} else {
			test.Skipped = message
		}
		all.add(cmp.Or(string(f.Check), "accepted"), test)
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	}
	return err
}

func (all *junitSuites) add(name string, test junitCase) {
	i := slices.IndexFunc(all.Suites, func(s junitSuite) bool { return s.Name == name })
	if i < 0 {
		i, all.Suites = len(all.Suites), append(all.Suites, junitSuite{Name: name})
	}
	test.Class = "podfit." + name
	all.Suites[i].Cases = append(all.Suites[i].Cases, test)
	for _, counts := range []*junitCounts{&all.junitCounts, &all.Suites[i].junitCounts} {
		if counts.Tests++; test.Failure != nil {
			counts.Failures++
		} else if test.Skipped != nil {
			counts.Skipped++
		}
	}
}

// verdict is the status, but for a check that passed for want of cases.
func (r Result) verdict() string {
	if status := r.Status(); status != StatusPassed || r.Cases > 0 {
		return string(status)
	}
	return "nothing to check"
}
