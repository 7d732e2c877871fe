package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/advise"
)

// writeScores sets the best few nodes side by side, scorer by scorer.
func writeScores(p *printer, d *schedule.Decision) {
	feasible := slices.DeleteFunc(slices.Clone(d.Nodes), func(v schedule.Verdict) bool { return !v.Feasible })
	if len(feasible) < 2 {
		return
	}
	p.line(0)
	slices.SortStableFunc(feasible, func(a, b schedule.Verdict) int { return cmp.Compare(b.Total, a.Total) })
	const columns, shortName = 4, 16
	best := feasible[:min(len(feasible), columns)]
	if slices.ContainsFunc(best, func(v schedule.Verdict) bool { return len(v.Node) > shortName }) {
		best = best[:2]
	}
	row := func(title span, cell func(schedule.Verdict) span) []span {
		return append([]span{title}, each(best, cell)...)
	}
	rows := [][]span{row(bold.of("SCORER"), func(v schedule.Verdict) span { return bold.of(v.Node) })}
	for _, scorer := range slices.Sorted(maps.Keys(best[0].Scores)) {
		if slices.ContainsFunc(best, func(v schedule.Verdict) bool { return v.Scores[scorer] != 0 }) {
			rows = append(rows, row(plain.of(scorer), func(v schedule.Verdict) span { return plain.f("%d", v.Scores[scorer]) }))
		}
	}
	p.table(2, append(rows, row(bold.of("total"), func(v schedule.Verdict) span { return bold.f("%d", v.Total) })))
	if rest := feasible[len(best):]; len(rest) > 0 {
		names := each(rest, func(v schedule.Verdict) string { return v.Node })
		p.prose(2, plain.f("It also fits %s.", words.Some(names, 4)))
	}
}

// writeGroups tells what keeps a pod off which nodes, nearest miss first, in at most a screenful.
func writeGroups(p *printer, indent int, groups []Group) {
	const mostLines, mostReasons = 18, 6
	lines := 0
	for i, g := range groups {
		if lines += 1 + min(len(g.Reasons), mostReasons); lines > mostLines {
			nodes := 0
			for _, rest := range groups[i:] {
				nodes += rest.Count
			}
			p.line(indent, faint.f("Not on %s, for other mixes of reasons, which -o json lists.", words.Count(nodes, "more node")))
			return
		}
		similar := ""
		if g.Count > 3 {
			similar = fmt.Sprintf(" (similarly %d more nodes)", g.Count-1)
		} else if g.Count > 1 {
			similar = fmt.Sprintf(" (similarly %s)", strings.Join(g.Nodes[1:], " and "))
		}
		p.line(indent, plain.of("Not on "), bold.of(g.Nodes[0]), plain.of(similar+":"))
		for _, r := range g.Reasons[:min(len(g.Reasons), mostReasons)] {
			p.prose(indent+2, plain.f("%s: %s", r.Predicate, r.Detail))
		}
		if more := len(g.Reasons) - mostReasons; more > 0 {
			p.line(indent+2, faint.f("and %d more", more))
		}
	}
}

// writeFixes lists the fixes. Commands are never wrapped or cut, so that they can be pasted.
func writeFixes(p *printer, indent int, fixes []Fix) {
	if len(fixes) == 0 {
		return
	}
	p.line(0)
	if len(fixes) == 1 {
		p.line(indent, green.of("A fix that was tried:"))
	} else {
		p.line(indent, green.of("Fixes that were tried, the least invasive first:"))
	}
	for i, fix := range fixes {
		p.prose(indent+2, plain.f("%d. %s", i+1, fix.told))
		commands := fix.Commands
		if fix.Changes[0].Kind == advise.AddNode {
			commands = commands[1:] // a real node comes from its pool; the long command for a simulated one is in the JSON
		}
		for _, command := range commands {
			p.line(indent+5, faint.of(command))
		}
	}
}
