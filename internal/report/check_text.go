package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
)

// Text writes the findings, the gravest nearest to the end, and last a table of the checks, where a log shows it.
func (d *CheckDocument) Text(w io.Writer, style Style) error {
	p := newPrinter(w, style)
	those := func(keep func(Finding) bool) []Finding {
		return slices.DeleteFunc(slices.Clone(d.Findings), func(f Finding) bool { return !keep(f) })
	}
	counting := func(severity advise.Severity) []Finding {
		return those(func(f Finding) bool { return f.Severity == severity && !f.Old && f.Accepted == "" })
	}
	d.writeNotes(p)
	for _, r := range d.Checks {
		writeLows(p, r.Lows)
	}
	writeList(p, plain.of("Accepted"), those(func(f Finding) bool { return f.Accepted != "" }))
	writeList(p, plain.of("There before this change"), those(func(f Finding) bool { return f.Old && f.Accepted == "" }))
	writeList(p, green.of("Mended by this change"), d.Mended)
	d.writeFindings(p, yellow.of("warning: "), counting(advise.SeverityWarning))
	d.writeFindings(p, yellow.of("not judged: "), counting(advise.SeverityUnjudged))
	d.writeFindings(p, red.of("error: "), counting(advise.SeverityError))

	rows := [][]span{header("CHECK", "RESULT", "CASES")}
	for _, r := range d.report.Results {
		verdict := verdictOf(r.Status())
		if r.Status() == advise.StatusPassed && r.Cases == 0 {
			verdict = faint.of("nothing to check")
		}
		rows = append(rows, []span{plain.of(string(r.Check)), verdict, plain.of(r.Summary())})
	}
	p.table(0, rows)
	p.line(0)
	p.line(0, plain.of("Result: "), verdictOf(d.Status), plain.f(", with %s.", d.report.Summary()))
	var entries strings.Builder
	if _ = d.report.WriteAcceptances(&entries); entries.Len() > 0 { // a Builder never fails
		p.prose(0, faint.of("To live with a finding, -o accept prints its entry for the file of --accept."))
	}
	return p.flush()
}

func verdictOf(status advise.Status) span {
	switch status {
	case advise.StatusPassed:
		return green.of("passed")
	case advise.StatusFailed:
		return red.of("FAILED")
	}
	return yellow.of(string(status))
}

func (d *CheckDocument) writeNotes(p *printer) {
	var notes []span
	for _, r := range d.report.Results {
		warned := slices.ContainsFunc(r.Findings, func(f advise.Finding) bool { return f.Severity != advise.SeverityError && len(f.Cases) > 0 })
		for _, note := range r.Notes {
			if len(note.Pods) > 0 && warned && !note.Assumes {
				continue // the findings tell of those pods
			} else if len(note.Pods) > 0 {
				note.Message = words.Some(each(note.Pods, podName), 3) + ": " + note.Message
			}
			notes = append(notes, plain.f("%s: %s", r.Check, note.Message))
		}
	}
	if len(notes) == 0 {
		return
	}
	p.line(0, plain.of("Notes"))
	for _, note := range notes {
		p.prose(2, note)
	}
	p.line(0)
}

func writeLows(p *printer, lows []advise.Low) {
	if len(lows) == 0 {
		return
	}
	rows := [][]span{header("DURING THE UPGRADE", "READY BEFORE", "FEWEST")}
	for _, low := range lows[:min(len(lows), mostTold)] {
		fewest := plain.f("%d", low.Fewest)
		if low.Fewest == 0 {
			fewest = yellow.of("0")
		}
		rows = append(rows, []span{plain.of(low.Workload), plain.f("%d", low.Ready), fewest})
	}
	p.table(0, rows)
	writeRest(p, len(lows))
	p.line(0)
}

// writeList gives a line to each of the findings that do not count.
func writeList(p *printer, title span, findings []Finding) {
	if len(findings) == 0 {
		return
	}
	p.line(0, title)
	for _, f := range findings {
		if f.Accepted != "" {
			p.line(2, plain.of(f.ID), faint.of(": "+strings.Join(strings.Fields(f.Accepted), " ")))
		} else {
			p.line(2, plain.of(f.ID))
		}
	}
	p.line(0)
}

// writeFindings gives each finding two lines, and some their whole story: all of a few, or else the first of each check and cause.
func (d *CheckDocument) writeFindings(p *printer, label span, findings []Finding) {
	const few = 5
	var told []Finding
	untold := 0
	for _, group := range groupBy(findings, func(f Finding) [2]string { return [2]string{string(f.Check), f.Cause} }) {
		for i, f := range group {
			if hasStory := f.Script != "" || len(f.Pods) > 0 || len(f.Fixes) > 0; hasStory && (i == 0 || len(findings) <= few) {
				told = append(told, f)
				continue
			} else if hasStory {
				untold++
			}
			d.writeFinding(p, label, plain, f)
		}
	}
	if untold > 0 {
		p.prose(0, faint.f("Those are %s like the ones below. -o json has why, fixes and script for each.", words.Count(untold, "error")))
	}
	if len(told) < len(findings) {
		p.line(0)
	}
	for _, f := range told {
		d.writeFinding(p, label, bold, f)
		f.writeStory(p)
		p.line(0)
	}
}

func (d *CheckDocument) writeFinding(p *printer, label span, i ink, f Finding) {
	p.labelled(0, label, i.of(f.line))
	facts := []string{"id " + f.ID}
	if len(f.Checks) > 0 {
		facts = append(facts, "bears on "+strings.Join(each(f.Checks, func(c advise.Check) string { return string(c) }), ", "))
	}
	if len(f.Cases) > 1 {
		facts = append(facts, "in "+words.Count(len(f.Cases), "case"))
	}
	for _, r := range d.Checks {
		switch {
		case r.Name != f.Check || f.Draws == 0 || r.Draws < 2:
		case f.Draws < r.Draws:
			facts = append(facts, fmt.Sprintf("in %d of %d draws, first with --seed %d", f.Draws, r.Draws, f.Seed))
		case f.Severity == advise.SeverityError:
			facts = append(facts, fmt.Sprintf("in all %d draws", r.Draws))
		}
	}
	p.prose(2, faint.of(strings.Join(facts, "; ")))
}

func (f Finding) writeStory(p *printer) {
	const mostMessages = 3
	groups := groupBy(f.Pods, func(s Stuck) string { return s.Message })
	for _, group := range groups[:min(len(groups), mostMessages)] {
		p.prose(2, plain.of(words.Some(each(group, func(s Stuck) string { return s.Pod }), 2)))
		p.prose(4, faint.of(group[0].Message))
	}
	if len(groups) > mostMessages {
		p.line(2, faint.of("and others, which -o json lists"))
	}
	if f.Why != nil && len(f.Why.Groups) > 0 {
		p.line(0)
		p.line(2, plain.f("What keeps %s Pending:", f.Explained))
		writeGroups(p, 4, f.Why.Groups)
	}
	writeFixes(p, 2, f.Fixes)
	if f.Script == "" {
		return
	}
	p.line(0)
	p.prose(2, plain.of("To replay it, give podfit run the same input and this script:"))
	for line := range strings.Lines(f.Script) {
		p.line(4, faint.of(strings.TrimSpace(line)))
	}
}
