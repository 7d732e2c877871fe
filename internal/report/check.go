package report

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// A CheckDocument is the answer of check.
type CheckDocument struct {
	Checks            []CheckResult `json:"checks"`
	Warnings          `json:"warnings,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion"`
}

// A CheckResult is an [advise.Result].
type CheckResult struct {
	Name           advise.Check    `json:"name"`
	Passed         bool            `json:"passed"`
	Cases          int             `json:"cases"`
	Failing        []string        `json:"failing,omitempty"`
	Counterexample *Counterexample `json:"counterexample,omitempty"`
	Notes          []Note          `json:"notes,omitempty"`
}

// A Counterexample is an [advise.Counterexample].
type Counterexample struct {
	Case    string  `json:"case"`
	Summary string  `json:"summary"`
	Pods    []Stuck `json:"pods,omitempty"`
	// Explained names the pod that Why is about.
	Explained string `json:"explained,omitempty"`
	Why       *Why   `json:"why,omitempty"`
	Fixes     []Fix  `json:"fixes,omitempty"`
	Script    string `json:"script"`
}

// Stuck is an [advise.Stuck].
type Stuck struct {
	Pod     string `json:"pod"`
	Message string `json:"message"`
}

// A Note is an [advise.Note].
type Note struct {
	Message string   `json:"message"`
	Pods    []string `json:"pods,omitempty"`
}

// Check runs the checks, and warns about the pods that they cover.
func Check(ctx context.Context, in *load.Result, options advise.CheckOptions) (*CheckDocument, error) {
	advisor := advise.For(in, in.Cluster)
	results, err := advisor.Check(ctx, options)
	if _, inObject := errors.AsType[*kube.ObjectError](err); inObject {
		return nil, in.Located(err)
	} else if err != nil {
		return nil, err
	}
	covered := slices.DeleteFunc(in.Cluster.Pods(), func(pod *corev1.Pod) bool {
		return !(Options{Namespace: options.Namespace}).covers(pod) || options.Selector != nil && !options.Selector.Matches(labels.Set(pod.Labels))
	})
	doc := &CheckDocument{Warnings: warningsOf(in, advisor.Warnings(covered...)), KubernetesVersion: in.Cluster.Version().Nearest().String()}
	if len(covered) == 0 {
		doc.Warnings = append(doc.Warnings, Warning{Problem: manifest.Problem{Message: "the input has no pod that the checks cover"}})
	}
	for _, r := range results {
		notes := each(r.Notes, func(note advise.Note) Note { return Note{note.Message, each(note.Pods, podName)} })
		result := CheckResult{Name: r.Check, Passed: r.Passed(), Cases: r.Cases, Failing: r.Failing, Notes: notes}
		if x := r.Counterexample; x != nil {
			shown := &Counterexample{Case: x.Case, Summary: x.Summary, Fixes: each(x.Fixes, fixOf), Script: x.Script}
			shown.Pods = each(x.Stuck, func(s advise.Stuck) Stuck { return Stuck{podName(s.Pod), s.Message} })
			if x.Decision != nil {
				shown.Explained, shown.Why = podName(x.Decision.Pod), whyOf(advisor.Why(x.Decision))
			}
			result.Counterexample = shown
		}
		doc.Checks = append(doc.Checks, result)
	}
	return doc, nil
}

// Failed reports whether any check failed.
func (d *CheckDocument) Failed() bool {
	return slices.ContainsFunc(d.Checks, func(r CheckResult) bool { return !r.Passed })
}

var caseNouns = map[advise.Check]string{
	advise.Fits: "workload", advise.NodeLoss: "node", advise.ZoneLoss: "zone", advise.Drain: "node", advise.Rollout: "workload",
}

// Text writes each failure's counterexample, the notes, and last a table of the checks, where a log shows it.
func (d *CheckDocument) Text(w io.Writer, style Style) error {
	p := newPrinter(w, style)
	rows := [][]span{header("CHECK", "RESULT", "CASES")}
	var notes []span
	for _, r := range d.Checks {
		for _, note := range r.Notes {
			if len(note.Pods) > 0 {
				note.Message = words.Some(note.Pods, 3) + ": " + note.Message
			}
			notes = append(notes, plain.f("%s: %s", r.Name, note.Message))
		}
		cases := words.Count(r.Cases, caseNouns[r.Name])
		if r.Passed {
			rows = append(rows, []span{plain.of(string(r.Name)), green.of("passed"), plain.of(cases)})
			continue
		}
		rows = append(rows, []span{plain.of(string(r.Name)), red.of("FAILED"), plain.f("%d of %s: %s", len(r.Failing), cases, words.Some(r.Failing, 3))})
		r.Counterexample.write(p, r.Name)
		p.line(0)
	}
	if len(notes) > 0 {
		p.line(0, yellow.of("Notes"))
		for _, note := range notes {
			p.prose(2, note)
		}
		p.line(0)
	}
	p.table(0, rows)
	return p.flush()
}

func (x *Counterexample) write(p *printer, name advise.Check) {
	const mostMessages = 3
	p.line(0, red.of(string(name)), plain.of(": "), bold.of(x.Summary))
	groups := groupBy(x.Pods, func(s Stuck) string { return s.Message })
	for _, group := range groups[:min(len(groups), mostMessages)] {
		p.prose(2, plain.of(words.Some(each(group, func(s Stuck) string { return s.Pod }), 2)))
		p.prose(4, faint.of(group[0].Message))
	}
	if len(groups) > mostMessages {
		p.line(2, faint.of("and others, which -o json lists"))
	}
	if x.Why != nil {
		p.line(0)
		p.line(2, plain.f("What keeps %s Pending:", x.Explained))
		writeGroups(p, 4, x.Why.Groups)
	}
	writeFixes(p, 2, x.Fixes)
	p.line(0)
	p.line(2, plain.of("To replay it, give podfit run the same input and this script:"))
	for line := range strings.Lines(x.Script) {
		p.line(4, faint.of(strings.TrimSpace(line)))
	}
}
