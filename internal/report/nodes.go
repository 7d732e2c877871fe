package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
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
