package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/podfit/podfit/internal/harness/story"
	"github.com/podfit/podfit/schedule/advise"
)

// A tally counts how podfit's verdicts compare with what happened.
type tally struct {
	byEvent map[string]*row
	row
	// certainAlarms are the false alarms that podfit gives in every draw.
	certainAlarms, warned, misplaced int
	// spoilt counts the plays that proved nothing, and abandoned the stories that had only such.
	spoilt, abandoned int
}

type row struct {
	// failed and firstAlarms go by a story's first play, and the other two by all its plays.
	total, failed, incomplete, falseGreens, firstAlarms, falseAlarms int
}

func newTally() tally { return tally{byEvent: map[string]*row{}} }

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func (t *tally) add(s story.Story, v story.Verdict, certain bool) {
	if t.byEvent[s.Event.Check] == nil {
		t.byEvent[s.Event.Check] = new(row)
	}
	first := s.Plays[0]
	for _, r := range []*row{&t.row, t.byEvent[s.Event.Check]} {
		r.total++
		r.failed += one(first.Failed())
		r.incomplete += one(v.Status == advise.StatusIncomplete)
		r.falseGreens += one(v.Against(s.EverFailed()) == story.FalseGreen)
		r.firstAlarms += one(v.Against(first.Failed()) == story.FalseAlarm)
		r.falseAlarms += one(v.Against(s.EverFailed()) == story.FalseAlarm)
	}
	t.certainAlarms += one(certain)
	t.warned += one(first.Failed() && v.WarnsOnly())
	t.misplaced += one(v.Status == advise.StatusFailed && len(v.Misses(first)) > 0)
}

// met reports whether podfit is as good as it promises. In a short round 2% is less than
// one story, so there an alarm is let go that only some draws give.
func (t *tally) met() bool {
	allowed := t.total * 2 / 100
	return t.falseGreens == 0 && t.certainAlarms <= allowed && t.falseAlarms <= max(1, allowed)
}

func (t *tally) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "event\tstories\treally fail\tincomplete\twrongly passed\twrongly failed at first\tafter more plays\t")
	line := func(name string, r *row) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t\n", name, r.total, r.failed, r.incomplete, r.falseGreens, r.firstAlarms, r.falseAlarms)
	}
	for _, event := range slices.Sorted(maps.Keys(t.byEvent)) {
		line(event, t.byEvent[event])
	}
	line("all", &t.row)
	_ = table.Flush() // a Builder takes everything
	fmt.Fprintf(&b, "wrongly failed in every draw: %d; foretold by a warning alone: %d; failed for another fault than the first: %d\n", t.certainAlarms, t.warned, t.misplaced)
	fmt.Fprintf(&b, "plays spoilt: %d; stories abandoned: %d\n", t.spoilt, t.abandoned)
	return b.String()
}

// remarks tells both sides of a story, unless podfit was right about its first play.
func remarks(s story.Story, v story.Verdict) string {
	first := s.Plays[0]
	if v.Against(first.Failed()) == story.Agreed && v.Status != advise.StatusIncomplete && len(v.Misses(first)) == 0 {
		return ""
	}
	text := fmt.Sprintf("%s, %s: podfit: %s\n", s.Name, s.Event, v)
	for i, play := range s.Plays {
		text += fmt.Sprintf("  play %d: %d faults\n", i+1, len(play.Faults))
		for _, fault := range play.Faults {
			text += fmt.Sprintf("    %s: %s\n", fault.Check, fault.What)
		}
	}
	return text
}
