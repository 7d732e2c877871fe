package advise

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Finding is one cause for which one workload fails a check, is at risk, or could not be judged.
type Finding struct {
	// ID is made of Check, Cause and Workload, so it stays the same from run to run and under unrelated changes.
	// What could not be judged has no check in its ID, and is among the findings of every check that it bears on.
	// Nor has a warning about a manifest, which is among those of the first check that ran.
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

	// wants and runs count the workload's replicas, by which a diff tells a worse lack of room from an old one.
	wants int32
	runs  int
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

func (s Severity) rank() int {
	return slices.Index([]Severity{SeverityError, SeverityUnjudged, SeverityWarning}, s)
}

// inOrder puts the gravest findings first.
func inOrder(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(f, g Finding) int { return f.Severity.rank() - g.Severity.rank() })
	return findings
}

func (a *Advisor) finding(check Check, severity Severity, cause string, owner kube.Key, summary string) Finding {
	name := a.nameOf(owner)
	f := Finding{ID: idOf(check, cause, name), Check: check, Severity: severity, Cause: cause, Workload: name, Summary: summary, Source: a.sourceOf(owner)}
	if severity == SeverityUnjudged {
		f.ID = idOf("", cause, name)
	}
	return f
}

// idOf returns an ID such as "drain/budget/deployment/shop/web". The check and the workload may be empty.
func idOf(check Check, cause, workload string) string {
	kind, name, _ := strings.Cut(workload, " ")
	return strings.Join(slices.DeleteFunc([]string{string(check), cause, strings.ToLower(kind), name}, func(part string) bool { return part == "" }), "/")
}

// nameOf returns what a person knows a workload as.
func (a *Advisor) nameOf(owner kube.Key) string {
	if resource, standsIn := kube.StandsFor(a.input().byKey[owner]); standsIn {
		return resource.String()
	}
	return owner.String()
}

// sourceOf returns where a workload is written or, if the input lacks it, one of its pods.
func (a *Advisor) sourceOf(owner kube.Key) manifest.Position {
	if a.loaded == nil {
		return manifest.Position{}
	}
	return a.sources()[owner]
}

func (a *Advisor) findSources() map[kube.Key]manifest.Position {
	sources := map[kube.Key]manifest.Position{}
	for _, document := range a.loaded.Documents {
		key := kube.KeyOf(document.Value)
		if pod, ok := document.Value.(*corev1.Pod); ok && !isBare(pod) {
			if key = a.ownerOf(pod); sources[key] != (manifest.Position{}) {
				continue
			}
		}
		sources[key] = document.Position
	}
	return sources
}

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
