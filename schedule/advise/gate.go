package advise

import (
	"cmp"
	"context"
	"slices"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Gate is the checks, and what a team lets pass. The zero value runs them all, and fails on an error.
type Gate struct {
	CheckOptions
	// Strict also fails on a warning, and on what could not be judged.
	Strict bool
	// Accepted are the findings that never fail it, as [ReadAcceptances] gives them.
	Accepted []Acceptance
}

// Check judges the input as it stands.
func (g Gate) Check(ctx context.Context, input *load.Result) (*Report, error) {
	a := For(input, input.Cluster)
	results, err := a.Check(ctx, g.options())
	if err != nil {
		return nil, err
	}
	return g.judge(&Report{Results: results, anchor: anchorOf(input.Documents)}, a), nil
}

// Diff judges a change in all namespaces, as the function [Diff] does: what was at fault before it, and is no worse, does not count.
func (g Gate) Diff(ctx context.Context, before, after *load.Result) (*Report, error) {
	g.Namespace = ""
	results, mended, err := Diff(ctx, before, after, g.options())
	if err != nil {
		return nil, err
	}
	return g.judge(&Report{Results: results, Mended: mended, diff: true, anchor: anchorOf(after.Documents)}, For(after, after.Cluster)), nil
}

func (g Gate) options() CheckOptions {
	accepted := map[string]bool{}
	for _, entry := range g.Accepted {
		accepted[entry.ID] = true
	}
	g.isExcused = func(f Finding) bool { return accepted[f.ID] }
	return g.CheckOptions
}

// judge completes a report that has its results.
func (g Gate) judge(r *Report, a *Advisor) *Report {
	reasons := map[string]string{}
	for _, entry := range g.Accepted {
		reasons[entry.ID] = entry.Reason
	}
	var all []Finding
	for i := range r.Results {
		r.Results[i].accept(reasons)
		all = append(all, r.Results[i].Findings...)
	}
	r.Findings, r.strict = distinct(append(all, g.unmatched(all, a)...)), g.Strict
	slices.SortStableFunc(r.Findings, weightier)
	return r
}

// anchorOf returns a place for the findings that have none: the top of the last file that was written by hand, or else of the last.
func anchorOf(documents []manifest.Object) (anchor manifest.Position) {
	for _, document := range slices.Backward(documents) {
		if !inFile(document.Position) {
			continue
		}
		top := manifest.Position{File: document.Position.File, Line: 1}
		if obj, ok := document.Value.(kube.Object); ok && !kube.Exported(obj) {
			return top
		}
		anchor = cmp.Or(anchor, top)
	}
	return anchor
}

func inFile(p manifest.Position) bool { return p.File != "" && p.Line > 0 }

// distinct keeps one finding for each ID: the first of those that weigh most.
func distinct(findings []Finding) (kept []Finding) {
	index := map[string]int{}
	for _, f := range findings {
		if i, seen := index[f.ID]; !seen {
			index[f.ID], kept = len(kept), append(kept, f)
		} else if weightier(f, kept[i]) < 0 {
			kept[i] = f
		}
	}
	return kept
}

// weightier puts the findings that count before the others, and within each the gravest first.
func weightier(f, g Finding) int {
	switch {
	case f.counts() == g.counts():
		return f.Severity.rank() - g.Severity.rank()
	case f.counts():
		return -1
	}
	return 1
}
