package advise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Report is the answer of a [Gate]. In each format that it writes, text from the input stays text.
type Report struct {
	// Results are those of the checks. An accepted finding fails none.
	Results []Result
	// Findings has each ID once, those that count first: the errors, what could not be judged, and the warnings.
	// Beside those of the checks, it has a warning without a Check for each entry that accepts nothing.
	Findings []Finding
	// Mended are the findings that a change does away with.
	Mended []Finding

	strict, diff bool
	// anchor is the place of the findings that have none, for a format that needs one.
	anchor manifest.Position
}

// Status returns the gate's verdict. A strict gate is never incomplete, since that fails it.
func (r *Report) Status() Status {
	some := func(status Status) bool {
		return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Status() == status })
	}
	switch {
	case some(StatusFailed) || slices.ContainsFunc(r.Findings, r.fails):
		return StatusFailed
	case some(StatusIncomplete):
		return StatusIncomplete
	}
	return StatusPassed
}

// fails reports whether a finding fails the gate.
func (r *Report) fails(f Finding) bool {
	return f.counts() && (r.strict || f.Severity == SeverityError)
}

// Summary counts the findings, as in "2 errors, 1 warning, 3 accepted".
func (r *Report) Summary() string {
	qualifier := ""
	if r.diff {
		qualifier = "new "
	}
	parts := counted(r.Findings, qualifier)
	if len(r.Mended) > 0 {
		parts = append(parts, fmt.Sprintf("%d mended", len(r.Mended)))
	}
	if !slices.ContainsFunc(r.Findings, Finding.counts) && (r.diff || len(parts) == 0) {
		parts = slices.Insert(parts, 0, "no "+qualifier+"findings")
	}
	summary := strings.Join(parts, ", ")
	if r.strict && r.Status() == StatusFailed && !slices.ContainsFunc(r.Results, func(result Result) bool { return !result.Passed() }) {
		summary += ", and the gate is strict"
	}
	return summary
}

var caseNouns = map[Check]string{Fits: "workload", NodeLoss: "node", ZoneLoss: "zone", Drain: "node", Rollout: "workload", Upgrade: "pool"}

// Summary counts the cases and the findings that are not errors, as in "2 of 5 nodes: a, b; 1 accepted".
func (r Result) Summary() string {
	summary := words.Count(r.Cases, cmp.Or(caseNouns[r.Check], "case"))
	if !r.Passed() {
		summary = fmt.Sprintf("%d of %s: %s", len(r.Failing), summary, words.Some(r.Failing, 2))
	}
	lesser := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.counts() && f.Severity == SeverityError })
	if len(lesser) > 0 {
		summary += "; " + strings.Join(counted(lesser, ""), ", ")
	}
	return summary
}

// counted says how many findings there are, by what they do to the verdict. qualifier goes before the names of those that count.
func counted(findings []Finding, qualifier string) (parts []string) {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.standing()]++
	}
	for _, standing := range []string{string(SeverityError), string(SeverityUnjudged), string(SeverityWarning), accepted, old} {
		switch n := counts[standing]; {
		case n == 0:
		case standing == accepted || standing == old:
			parts = append(parts, fmt.Sprintf("%d %s", n, standing))
		case standing == string(SeverityUnjudged):
			parts = append(parts, fmt.Sprintf("%d %s%s", n, qualifier, standing))
		default:
			parts = append(parts, words.Count(n, qualifier+standing))
		}
	}
	return parts
}

const accepted, old = "accepted", "old"

// standing is the finding's severity, or why it does not count.
func (f Finding) standing() string {
	switch {
	case f.Accepted != "":
		return accepted
	case f.Old:
		return old
	}
	return string(f.Severity)
}

// String returns the finding's file and line, workload and summary, on one line that is safe to print.
func (f Finding) String() string {
	if f.Source.Line == 0 {
		return f.headline()
	}
	return words.Printable(manifest.Position{File: f.Source.File, Line: f.Source.Line}.String()) + ": " + f.headline()
}

// headline is the summary as one printable line that names the workload.
func (f Finding) headline() string {
	if strings.Contains(f.Summary, f.Workload) {
		return words.Printable(f.Summary)
	}
	return words.Printable(f.Workload + ": " + f.Summary)
}

// luck says how often a finding happens, unless it always does.
func (r *Report) luck(f Finding) string {
	for _, result := range r.Results {
		if result.Check == f.Check && 0 < f.Draws && f.Draws < result.Draws {
			return fmt.Sprintf("It happens in %d of %d draws, first with seed %d.", f.Draws, result.Draws, f.Seed)
		}
	}
	return ""
}

// details tells the rest of a finding in printable lines: where, how often, why, the fixes and the script.
func (r *Report) details(f Finding) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, words.Printable(fmt.Sprintf(format, args...))) }
	if len(f.Cases) > 1 {
		add("It happens in %s: %s.", words.Count(len(f.Cases), "case"), words.Some(f.Cases, 5))
	}
	if luck := r.luck(f); luck != "" {
		add("%s", luck)
	}
	x := f.Counterexample
	if x == nil {
		return lines
	}
	if len(x.Stuck) > 0 {
		add("%s: %s", podName(x.Stuck[0].Pod), x.Stuck[0].Message)
	}
	for i, fix := range x.Fixes {
		add("Fix %d: %s", i+1, fix)
		for _, command := range fix.Commands {
			if len(fix.Changes) == 0 || fix.Changes[0].Kind != AddNode || command != fix.Commands[0] { // a real node comes from its pool
				add("  %s", command)
			}
		}
	}
	if x.Script != "" {
		add("To replay it, give podfit run the same input and this script:")
		for line := range strings.Lines(x.Script) {
			add("  %s", strings.TrimSpace(line))
		}
	}
	return lines
}

// clip cuts s to about so many bytes.
func clip(s string, most int) string {
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}

// String returns the summary, and how many replicas the fix places and whom it evicts.
func (f Fix) String() string {
	var parts []string
	e := f.Effect
	switch {
	case e.Waiting == 1 && e.Placed == 1 && f.Node != "":
		parts = append(parts, words.Say("it then runs on %s", f.Node))
	case e.Placed == 0:
	case e.Placed < e.Waiting:
		parts = append(parts, words.Say("that places %d of %d waiting replicas", e.Placed, e.Waiting))
	case e.Waiting == 1:
		parts = append(parts, "the waiting replica then runs")
	default:
		parts = append(parts, words.Say("all %d waiting replicas then run", e.Waiting))
	}
	if e.Waiting > 1 && len(parts) > 0 && f.Node != "" {
		parts[0] = words.Say("%s, this one on %s", parts[0], f.Node)
	}
	if e.Restarted > 0 {
		parts = append(parts, words.Say("the rollout replaces %s", words.Count(e.Restarted, "running replica")))
	}
	if len(e.Evicted) > 0 {
		names := make([]string, len(e.Evicted))
		for i, pod := range e.Evicted {
			names[i] = podName(pod)
		}
		if e.Varies {
			parts = append(parts, words.Say("as luck has it, it may evict %s", words.Some(names, 5)))
		} else {
			parts = append(parts, words.Say("it evicts %s", words.Some(names, 5)))
		}
	}
	if len(parts) == 0 {
		return words.Say("%s.", f.Summary)
	}
	return words.Say("%s. %s.", f.Summary, words.Sentence(words.Join(parts, "; ")))
}
