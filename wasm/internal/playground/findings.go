package playground

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

// A FindingsQuery asks for podfit check of the cluster as it is now or, with Start, for podfit diff against that manifest.
type FindingsQuery struct {
	Start    *string `json:"start"`
	Language string  `json:"language"`
}

// Findings are the gate's answer.
type Findings struct {
	Status   advise.Status `json:"status"`
	Checks   []checked     `json:"checks"`
	Findings []finding     `json:"findings,omitempty"`
	Mended   []finding     `json:"mended,omitempty"`
	// Omissions say what the checks did not see of the cluster.
	Omissions []string `json:"omissions,omitempty"`
}

type checked struct {
	Name   advise.Check  `json:"name"`
	Status advise.Status `json:"status"`
	Cases  int           `json:"cases"`
}

type finding struct {
	ID       string          `json:"id"`
	Severity advise.Severity `json:"severity"`
	Cause    string          `json:"cause"`
	Workload string          `json:"workload,omitempty"`
	Summary  string          `json:"summary"`
	Old      bool            `json:"old,omitempty"`
	// Lucky is set if it does not happen in every draw. Seed is that of one in which it does.
	Lucky bool  `json:"lucky,omitempty"`
	Seed  int   `json:"seed,omitempty"`
	Place Place `json:"place,omitzero"`
	Fixes []fix `json:"fixes,omitempty"`
	// Story has the commands that play it, on [Playground.Checked].
	Story []string `json:"story,omitempty"`
}

// Checked returns the input that stands for the cluster as it is now: until a step is taken, its manifest.
func (p *Playground) Checked(struct{}) (string, error) {
	if p.steps == 0 {
		return p.origin.text, nil
	}
	export, err := p.Export(ExportQuery{})
	return export.Text, err
}

// load reads a text with the workspace's version and rules.
func (p *Playground) load(text string) (*load.Result, error) {
	in, err := load.Load([]load.Source{load.Text("the cluster", text)}, load.Options{Version: p.session.Sim().Cluster().Version()})
	if err == nil {
		in.Scheduler, err = p.origin.rules.addTo(in.Scheduler)
	}
	return in, err
}

// loadStart reads a manifest in the form that Checked has now, and without the rules: they are part of the change.
func (p *Playground) loadStart(text string) (*load.Result, error) {
	start := &Playground{glossary: p.glossary}
	if _, err := start.Open(Workspace{Manifest: &text, KubernetesVersion: p.session.Sim().Cluster().Version().String(), Seed: p.origin.seed}); err != nil {
		return nil, err
	}
	start.steps = p.steps
	text, err := start.Checked(struct{}{})
	if err != nil {
		return nil, err
	}
	return start.load(text)
}

func (p *Playground) judge(q FindingsQuery) (*advise.Report, error) {
	text, err := p.Checked(struct{}{})
	if err != nil {
		return nil, err
	}
	now, err := p.load(text)
	if err != nil {
		return nil, err
	}
	if q.Start == nil {
		return advise.Gate{}.Check(context.Background(), now)
	}
	start, err := p.loadStart(*q.Start)
	if err != nil {
		return nil, err
	}
	return advise.Gate{}.Diff(context.Background(), start, now)
}

// Findings runs the gate.
func (p *Playground) Findings(q FindingsQuery) (*Findings, error) {
	report, err := p.judge(q)
	if err != nil {
		return nil, err
	}
	say, all, draws := p.Voice(q.Language), &Findings{Status: report.Status()}, 0
	for _, r := range report.Results {
		all.Checks, draws = append(all.Checks, checked{r.Check, r.Status(), r.Cases}), max(draws, r.Draws)
	}
	if p.steps > 0 {
		if all.Omissions = say.Each(p.omissions()); all.Omissions != nil && all.Status == advise.StatusPassed {
			all.Status = advise.StatusIncomplete
		}
	}
	draw := func(f advise.Finding) finding {
		drawn := finding{ID: f.ID, Severity: f.Severity, Cause: f.Cause, Workload: f.Workload, Summary: words.Sentence(say.Of(f.Summary)), Old: f.Old, Seed: f.Seed, Place: placeNamed(f.Workload)}
		if x := f.Counterexample; x != nil {
			drawn.Lucky, drawn.Fixes = f.Draws < draws, fixesOf(x.Fixes, say)
			drawn.Story = slices.DeleteFunc(strings.Split(x.Script, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
		}
		return drawn
	}
	for _, f := range report.Findings {
		all.Findings = append(all.Findings, draw(f))
	}
	for _, f := range report.Mended {
		all.Mended = append(all.Mended, draw(f))
	}
	return all, nil
}

// placeNamed returns the place of an object such as "Deployment shop/web".
func placeNamed(object string) Place {
	kind, name, _ := strings.Cut(object, " ")
	namespace, name := path.Split(name)
	return Place{Kind: kind, Namespace: strings.TrimSuffix(namespace, "/"), Name: name}
}
