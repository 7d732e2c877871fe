// Package playground is the engine's side of the playground page. It builds a cluster from
// a workspace, and describes that cluster and its decisions in the shapes of playground/model.ts.
//
// The cluster is a function of the workspace alone. So undo, an edit to the manifest, a
// reload and a shared link are all one thing: [Playground.Open].
package playground

import (
	"context"
	"io"
	"time"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/schedule/sim"
)

// A Workspace is what a cluster is built from.
type Workspace struct {
	// Manifest is nil to reuse the last one that opened, which saves sending and reading a dump again.
	Manifest *string `json:"manifest"`
	// Lesson, if set, takes the place of the manifest.
	Lesson            string `json:"lesson"`
	KubernetesVersion string `json:"kubernetesVersion"`
	Steps             []Step `json:"steps"`
	Language          string `json:"language"`
}

// A Playground holds the cluster of the last workspace that opened. The zero value holds none.
type Playground struct {
	workspace Workspace
	origin    *origin
	session   *console.Session
	start     time.Time
	journal   journal
	editor    editor
	files     map[string]*file
}

// An origin is a manifest, and the cluster that it settles into before any step.
type origin struct {
	text, version string
	input         *load.Result
	cluster       *sim.Simulator
	journal       journal
}

// limits keep a runaway manifest within a tab's memory, and spare each edit the events of every pod's start.
var limits = sim.Limits{Pods: 100_000, Events: 500}

const home = "/home/learner"

// IsOpen reports whether a workspace has opened. Until one has, there is no cluster to step or describe.
func (p *Playground) IsOpen() bool { return p.session != nil }

// Open builds a workspace's cluster, and returns what each step printed. After an error the last cluster stays.
func (p *Playground) Open(w Workspace) ([]Output, error) {
	kept := p.journal
	session, from, err := p.begin(w)
	if err != nil {
		p.journal = kept
		return nil, err
	}
	if p.session != nil {
		p.retire()
	}
	p.workspace, p.origin, p.session, p.start = w, from, session, session.Sim().Now()
	outputs := make([]Output, len(w.Steps))
	for i, step := range w.Steps {
		outputs[i] = p.perform(step)
	}
	return outputs, nil
}

// retire ends the old session's background jobs. What its exit trap does is no part of the new history.
func (p *Playground) retire() {
	kept := p.journal
	p.journal = journal{}
	p.session.Close(io.Discard, io.Discard)
	p.journal = kept
}

// begin returns a session at the workspace's first instant.
func (p *Playground) begin(w Workspace) (session *console.Session, from *origin, err error) {
	options := console.Options{Dir: home, Edit: p.editor.edit, Language: w.Language, OnDecision: p.record}
	if w.KubernetesVersion != "" {
		if options.Version, err = schedule.ParseVersion(w.KubernetesVersion); err != nil {
			return nil, nil, err
		}
	}
	p.journal = journal{}
	from = &origin{version: w.KubernetesVersion, input: &load.Result{}}
	if w.Manifest != nil {
		from.text = *w.Manifest
	} else if p.origin != nil {
		from.text = p.origin.text
	}
	switch last := p.origin; {
	case w.Lesson != "":
		session, err = console.NewLesson(context.Background(), w.Lesson, options)
		return session, from, err
	case last != nil && last.cluster != nil && last.version == from.version && last.text == from.text:
		from = last
	default:
		sources := []load.Source{load.Text("", from.text)}
		from.cluster, from.input, err = load.Simulate(sources, load.Options{Version: options.Version}, sim.Options{Limits: limits, OnDecision: p.record})
		if err != nil {
			return nil, nil, err
		}
		from.journal = p.journal
	}
	p.journal = from.journal.clone()
	session, err = console.New(from.cluster.Fork(), options)
	return session, from, err
}

// Warnings returns those about the open manifest.
func (p *Playground) Warnings() []manifest.Problem {
	if p.origin == nil {
		return nil
	}
	return p.origin.input.Warnings
}

// seconds places an instant on the page's clock. What came before the start, such as a lesson's setup, is at 0.
func (p *Playground) seconds(t time.Time) float64 { return max(0, t.Sub(p.start).Seconds()) }

// A Catalog is what the page can offer.
type Catalog struct {
	Lessons  []lesson `json:"lessons"`
	Versions []string `json:"versions"`
}

type lesson struct {
	Name string `json:"name"`
	lessons.Text
	Solution  string  `json:"solution"`
	TimeLimit float64 `json:"timeLimit,omitempty"`
}

// A CatalogQuery chooses the language of the lessons.
type CatalogQuery struct {
	Language lessons.Language `json:"language"`
}

// NewCatalog returns the lessons and the Kubernetes versions.
func NewCatalog(q CatalogQuery) (c Catalog) {
	for _, l := range lessons.All() {
		c.Lessons = append(c.Lessons, lesson{l.Name, l.Text(q.Language), l.Solution, l.TimeLimit.Seconds()})
	}
	for _, v := range schedule.Versions() {
		c.Versions = append(c.Versions, v.String())
	}
	return c
}
