package schedtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	st "github.com/podfit/podfit/schedule/schedtest"
)

// A twin is one realistic mistake. run tests the rule with it, or the same rule without.
type twin struct {
	name string
	run  func(t st.TB, faulty bool)
}

func either[T any](faulty bool, wrong, right T) T {
	if faulty {
		return wrong
	}
	return right
}

// A transcript takes down a test's failures and its log.
type transcript struct{ failures, log string }

func (*transcript) Helper() {}
func (r *transcript) Errorf(format string, args ...any) {
	r.failures += fmt.Sprintf(format, args...) + "\n"
}
func (r *transcript) Fatalf(format string, args ...any) { r.Errorf("FATAL: "+format, args...) }
func (r *transcript) Logf(format string, args ...any)   { r.log += fmt.Sprintf(format, args...) + "\n" }

func TestTheSuiteOfFaults(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	all := slices.Concat(predicateTwins(), scorerTwins(), workloadTwins(t))
	var lengths []int
	for _, twin := range all {
		var wrong, right transcript
		if twin.run(&wrong, true); wrong.failures == "" || strings.Contains(wrong.failures, "FATAL") {
			t.Errorf("%s is not caught: %s", twin.name, wrong.failures)
		} else {
			lengths = append(lengths, strings.Count(wrong.failures, "\n"))
			t.Logf("%s:\n%s", twin.name, wrong.failures)
		}
		if twin.run(&right, false); right.failures != "" || !strings.Contains(right.log, "was put to the test in") {
			t.Errorf("the correct twin of %s fails:\n%s", twin.name, right.failures)
		}
	}
	slices.Sort(lengths)
	median, longest := lengths[len(lengths)/2], lengths[len(lengths)-1]
	if t.Logf("%d of %d are caught; the median report has %d lines, and the longest %d", len(lengths), len(all), median, longest); len(all) < 40 || median >= 40 || longest > 150 {
		t.Error("the suite is too small, or its reports too long")
	}
}
