package advise

import (
	"slices"

	"github.com/podfit/podfit/schedule/manifest"
)

// A Finding is one cause for which one workload fails a check, is at risk, or could not be judged.
type Finding struct {
	// ID is made of Check, Cause and Workload, so it stays the same from run to run and under unrelated changes.
	// What could not be judged has no check in its ID, and is among the findings of every check that it bears on.
	ID       string
	Check    Check
	Severity Severity
	// Cause is a word such as "pending" or "budget". docs/gate.md lists them.
	Cause string
	// Workload is as in "Deployment shop/web". It is empty for a finding about the whole input.
	Workload string
	Summary  string
	// Source is where the workload was written. Only an Advisor made by [For] knows it.
	Source manifest.Position
	// Cases names those of the check in which it happens, the smallest first.
	Cases []string
	// Counterexample tells the first of them, with its fixes. It is nil unless the finding is an error.
	Counterexample *Counterexample
	// Draws is in how many of [Result.Draws] it happens, and Seed is the first of those.
	Draws, Seed int

	// Old is set by a diff for a finding that was there before the change, and is no worse.
	Old bool
	// Accepted is the reason for which a team lives with it, or "".
	Accepted string
}

// counts reports whether the finding bears on a verdict.
func (f Finding) counts() bool { return !f.Old && f.Accepted == "" }

// A Severity says what a [Finding] does to its check.
type Severity string

const (
	// SeverityError fails the check.
	SeverityError Severity = "error"
	// SeverityWarning fails only a strict gate.
	SeverityWarning Severity = "warning"
	// SeverityUnjudged makes the check incomplete.
	SeverityUnjudged Severity = "unjudged"
)

// A Status is the verdict of a check.
type Status string

const (
	// StatusPassed means that every case was judged, and none fails.
	StatusPassed Status = "passed"
	// StatusFailed means that some case fails.
	StatusFailed Status = "failed"
	// StatusIncomplete means that no case is known to fail, but the answer rests on something guessed, skipped or unread.
	StatusIncomplete Status = "incomplete"
)

// Status returns the check's verdict. Old and accepted findings do not count.
func (r Result) Status() Status {
	switch {
	case !r.Passed():
		return StatusFailed
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.counts() && f.Severity == SeverityUnjudged }):
		return StatusIncomplete
	}
	return StatusPassed
}
