package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// A CheckDocument is the answer of check and diff: an [advise.Report].
type CheckDocument struct {
	Status            advise.Status `json:"status"`
	Checks            []CheckResult `json:"checks"`
	Findings          []Finding     `json:"findings"`
	Mended            []Finding     `json:"mended,omitempty"`
	Warnings          `json:"warnings,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion"`
	Platform          string `json:"platform"`

	report *advise.Report
}

// A CheckResult is an [advise.Result].
type CheckResult struct {
	Name           advise.Check    `json:"name"`
	Passed         bool            `json:"passed"`
	Status         advise.Status   `json:"status"`
	Cases          int             `json:"cases"`
	Draws          int             `json:"draws,omitempty"`
	Failing        []string        `json:"failing,omitempty"`
	Counterexample *Counterexample `json:"counterexample,omitempty"`
	Notes          []Note          `json:"notes,omitempty"`
	Lows           []advise.Low    `json:"lows,omitempty"`
}

// A Finding is an [advise.Finding], with its counterexample.
type Finding struct {
	ID    string       `json:"id"`
	Check advise.Check `json:"check"`
	// Checks names all that have the finding, if there are several.
	Checks    []advise.Check    `json:"checks,omitempty"`
	Severity  advise.Severity   `json:"severity"`
	Cause     string            `json:"cause"`
	Workload  string            `json:"workload"`
	Summary   string            `json:"summary"`
	Source    manifest.Position `json:"source"`
	Old       bool              `json:"old,omitempty"`
	Accepted  string            `json:"accepted,omitempty"`
	Cases     []string          `json:"cases,omitempty"`
	Draws     int               `json:"draws,omitempty"`
	Seed      int               `json:"seed,omitempty"`
	Pods      []Stuck           `json:"pods,omitempty"`
	Explained string            `json:"explained,omitempty"`
	Why       *Why              `json:"why,omitempty"`
	Fixes     []Fix             `json:"fixes"`
	Script    string            `json:"script,omitempty"`

	line string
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

// Check holds the input to a gate, and warns about the pods that it covers.
func Check(ctx context.Context, in *load.Result, gate advise.Gate) (*CheckDocument, error) {
	r, err := gate.Check(ctx, in)
	if err != nil {
		return nil, located(in, err)
	}
	covered := slices.DeleteFunc(in.Cluster.Pods(), func(pod *corev1.Pod) bool {
		return !(Options{Namespace: gate.Namespace}).covers(pod) || gate.Selector != nil && !gate.Selector.Matches(labels.Set(pod.Labels))
	})
	doc := checkDocument(in, r)
	if doc.Warnings = warningsOf(in, advise.For(in, in.Cluster).Warnings(covered...)); len(covered) == 0 {
		doc.Warnings = append(doc.Warnings, Warning{Problem: manifest.Problem{Message: "the input has no pod that the checks cover"}})
	}
	return doc, nil
}

// Diff holds a change to a gate.
func Diff(ctx context.Context, before, after *load.Result, gate advise.Gate) (*CheckDocument, error) {
	r, err := gate.Diff(ctx, before, after)
	if err != nil {
		return nil, located(after, err)
	}
	return checkDocument(after, r), nil
}

func located(in *load.Result, err error) error {
	if _, inObject := errors.AsType[*kube.ObjectError](err); inObject {
		return in.Located(err)
	}
	return err
}

func checkDocument(in *load.Result, r *advise.Report) *CheckDocument {
	advisor := advise.For(in, in.Cluster)
	counterexampleOf := func(x *advise.Counterexample) *Counterexample {
		if x == nil {
			return nil
		}
		shown := &Counterexample{Case: x.Case, Summary: x.Summary, Fixes: each(x.Fixes, fixOf), Script: x.Script}
		shown.Pods = each(x.Stuck, func(s advise.Stuck) Stuck { return Stuck{podName(s.Pod), s.Message} })
		if x.Decision != nil {
			shown.Explained, shown.Why = podName(x.Decision.Pod), whyOf(advisor.Why(x.Decision))
		}
		return shown
	}
	doc := &CheckDocument{Status: r.Status(), KubernetesVersion: in.Cluster.Version().Nearest().String(), Platform: in.Admitted.Platform, report: r}
	checksOf := map[string][]advise.Check{}
	for _, result := range r.Results {
		doc.Checks = append(doc.Checks, CheckResult{
			Name: result.Check, Passed: result.Passed(), Status: result.Status(), Cases: result.Cases, Draws: result.Draws,
			Failing: result.Failing, Lows: result.Lows, Counterexample: counterexampleOf(result.Counterexample),
			Notes: each(result.Notes, func(note advise.Note) Note { return Note{note.Message, each(note.Pods, podName)} }),
		})
		for _, f := range result.Findings {
			checksOf[f.ID] = append(checksOf[f.ID], result.Check)
		}
	}
	findingOf := func(f advise.Finding) Finding {
		shown := Finding{
			ID: f.ID, Check: f.Check, Severity: f.Severity, Cause: f.Cause, Workload: f.Workload, Summary: f.Summary, Source: f.Source,
			Old: f.Old, Accepted: f.Accepted, Cases: f.Cases, Draws: f.Draws, Seed: f.Seed, Fixes: []Fix{}, line: f.String(),
		}
		if len(checksOf[f.ID]) > 1 {
			shown.Checks = checksOf[f.ID]
		}
		if x := counterexampleOf(f.Counterexample); x != nil {
			shown.Pods, shown.Explained, shown.Why, shown.Fixes, shown.Script = x.Pods, x.Explained, x.Why, append(shown.Fixes, x.Fixes...), x.Script
		}
		return shown
	}
	doc.Findings = append([]Finding{}, each(r.Findings, findingOf)...)
	doc.Mended = each(r.Mended, func(f advise.Finding) Finding {
		f.Counterexample = nil // it tells of a cluster that is gone
		return findingOf(f)
	})
	return doc
}

// Failed reports whether the gate fails.
func (d *CheckDocument) Failed() bool { return d.Status == advise.StatusFailed }

// GateFormats are those that a [CheckDocument] can be written in.
var GateFormats = []string{"text", "json", "sarif", "junit", "markdown", "accept"}

// Write writes the document in one of [GateFormats], and text without colour.
func (d *CheckDocument) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		return WriteJSON(w, d)
	case "sarif":
		return d.report.WriteSARIF(w)
	case "junit":
		return d.report.WriteJUnit(w)
	case "markdown":
		return d.report.WriteMarkdown(w)
	case "accept":
		return d.report.WriteAcceptances(w)
	}
	return d.Text(w, Style{})
}

// ParseMinAvailable reads a count, or a percentage such as "50%".
func ParseMinAvailable(s string) (*intstr.IntOrString, error) {
	digits, percent := strings.CutSuffix(s, "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	switch {
	case err != nil || n == 0 || percent && n > 100:
		return nil, fmt.Errorf("%q is neither a count of at least 1 nor a percentage from 1%% to 100%%", s)
	case percent:
		return new(intstr.FromString(s)), nil
	}
	return new(intstr.FromInt(int(n))), nil
}
