package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
)

// An answer is summed up if it has more pods than screenful, or more Pending ones to tell of than fewStories.
const (
	screenful  = 50
	fewStories = 10
	// A summary has so many rows in a table, and tells so many pods in full.
	mostRows, mostStories = 10, 3
)

func (d *Document) isLong() bool {
	stories := slices.DeleteFunc(d.alike(), func(group []*Decision) bool { return !group[0].isStuck() })
	return !d.explained && !d.whole && (len(d.Decisions) > screenful || len(stories) > fewStories)
}

func (d *Decision) isStuck() bool { return d.Outcome == schedule.Pending && d.awaits() == "" }

// group names the workload of a pod, or else the bare pods of its namespace.
func (d *Decision) group() string {
	if owner := kube.Controller(d.pod); d.Workload == "" && owner != (kube.Key{}) {
		return owner.String()
	} else if d.Workload == "" || strings.HasPrefix(d.Workload, kube.Pod.Name+" ") {
		return "Pods in " + d.pod.Namespace
	}
	return d.Workload
}

var countOfNodes = regexp.MustCompile(`(?:^0/\d+ nodes are available:|,) \d+ `)

// cause is the scheduler's message without its counts, which differ between pods that lack the same thing.
func (d *Decision) cause() string {
	if pool := d.awaits(); pool != "" {
		return "waits for a new node of pool " + pool
	}
	message, _, _ := strings.Cut(d.Message, " preemption: ")
	reasons := countOfNodes.Split(strings.TrimSuffix(message, "."), -1)
	slices.Sort(reasons)
	return strings.Join(slices.DeleteFunc(reasons, func(r string) bool { return r == "" }), "; ")
}

// tally groups the decisions that are wanted by workload and by a further key, the largest group first.
func (d *Document) tally(wanted func(*Decision) bool, key func(*Decision) string) [][]*Decision {
	chosen := slices.DeleteFunc(slices.Clone(d.Decisions), func(decision *Decision) bool { return !wanted(decision) })
	groups := groupBy(chosen, func(decision *Decision) [2]string { return [2]string{decision.group(), key(decision)} })
	slices.SortStableFunc(groups, func(a, b []*Decision) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// writeSums tells a long answer by workload and cause, the problems first.
func (d *Document) writeSums(p *printer) {
	table := func(title span, last string, groups [][]*Decision, cell func([]*Decision) string) {
		if len(groups) == 0 {
			return
		}
		rows, rest := [][]span{append([]span{title}, header("WORKLOAD", last)...)}, 0
		for i, group := range groups {
			if i < mostRows {
				rows = append(rows, []span{plain.f("%d", len(group)), plain.of(group[0].group()), plain.of(cell(group))})
			} else {
				rest += len(group)
			}
		}
		if p.table(0, rows); rest > 0 {
			p.line(0, faint.f("and %s in %d more rows", words.Count(rest, "pod"), len(groups)-mostRows))
		}
		p.line(0)
	}
	having := func(outcome schedule.Outcome) [][]*Decision {
		return d.tally(func(decision *Decision) bool { return decision.Outcome == outcome }, func(*Decision) string { return "" })
	}
	cause := func(group []*Decision) string { return group[0].cause() }

	stuck := d.tally((*Decision).isStuck, (*Decision).cause)
	table(red.of("PENDING"), "CAUSE", stuck, cause)
	var told [][]*Decision
	for _, group := range groupBy(stuck, cause) {
		if len(told) < mostStories {
			told = append(told, group[0][:1])
		}
	}
	d.adviseOn(told, false)
	for _, first := range told {
		writeDecision(p, first)
		p.line(0)
	}
	d.writeRefused(p, mostRows)
	table(yellow.of("WAITING"), "CAUSE", d.tally(func(decision *Decision) bool { return decision.awaits() != "" }, (*Decision).cause), cause)
	table(yellow.of("PREEMPT"), "EVICTS", having(schedule.Preempts), func(group []*Decision) string {
		return words.Some(slices.Concat(each(group, func(d *Decision) []string { return d.Victims })...), 2)
	})
	table(faint.of("GATED"), "CAUSE", having(schedule.Gated), cause)
	table(green.of("SCHEDULED"), "NODES", having(schedule.Scheduled), func(group []*Decision) string {
		return words.Some(each(groupBy(group, func(d *Decision) string { return d.Node }), func(on []*Decision) string { return on[0].Node }), 2)
	})
}
