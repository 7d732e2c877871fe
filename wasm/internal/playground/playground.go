// Package playground is the engine's side of the playground page. It builds a cluster from
// a workspace, and describes that cluster and its decisions in the shapes of playground/model.ts.
//
// The cluster is a function of the workspace alone. So undo, an edit to the manifest, a
// reload and a shared link are all one thing: [Playground.Open].
package playground

import (
	"cmp"
	"context"
	"io"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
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
	Seed              int    `json:"seed"`
	Rules             Rules  `json:"rules"`
	Steps             []Step `json:"steps"`
	Language          string `json:"language"`
}

// A Playground holds the cluster of the last workspace that opened. The zero value holds none.
type Playground struct {
	origin  *origin
	session *console.Session
	start   time.Time
	journal journal
	// job is the step under way, or else the last. steps counts those begun.
	job   *job
	steps int
	files map[string]*file
	// plain is the same workspace without its rules, if it has any.
	plain    *Playground
	glossary *words.Glossary
}

// An origin is a manifest, and the cluster that it settles into before any step.
type origin struct {
	recipe
	input   *load.Result
	cluster *sim.Simulator
	journal journal
	// placed names the exported pods that had no node, and have got one.
	placed []string
}

type recipe struct {
	text    string
	version schedule.Version
	seed    int
	rules   Rules
}

// limits keep a runaway manifest within a tab's memory, and spare each edit the events of every pod's start.
var limits = sim.Limits{Pods: 100_000, Events: 500}

const home = "/home/learner"

// IsOpen reports whether a workspace has opened. Until one has, there is no cluster to step or describe.
func (p *Playground) IsOpen() bool { return p.session != nil }

// Open builds a workspace's cluster, and returns what each step printed. After an error the last cluster stays.
func (p *Playground) Open(w Workspace) ([]Output, error) {
	if p.glossary == nil {
		p.glossary = words.Listen(spanish())
	}
	p.job.stop()
	kept := p.journal
	session, from, err := p.begin(w)
	if err != nil {
		p.journal = kept
		return nil, err
	}
	if p.session != nil {
		p.retire()
	}
	p.origin, p.session, p.start, p.steps = from, session, session.Sim().Now(), 0
	outputs := make([]Output, len(w.Steps))
	for i, step := range w.Steps {
		outputs[i] = p.replay(step)
	}
	if from.rules.none() {
		p.plain = nil
		return outputs, nil
	}
	p.plain, w.Manifest, w.Rules = cmp.Or(p.plain, &Playground{glossary: p.glossary}), &from.text, Rules{}
	if _, err := p.plain.Open(w); err != nil { // without the rules it runs away, so there is nothing to compare with
		p.plain = nil
	}
	return outputs, nil
}

// retire ends the old session's background jobs. What its exit trap does is no part of the new history.
func (p *Playground) retire() {
	kept := p.journal
	p.journal, p.job = journal{}, nil
	p.session.Close(io.Discard, io.Discard)
	p.journal = kept
}

// begin returns a session at the workspace's first instant.
func (p *Playground) begin(w Workspace) (session *console.Session, from *origin, err error) {
	options := console.Options{Dir: home, Edit: host{p}.edit, Pacer: host{p}, Language: w.Language, OnDecision: p.record}
	if w.KubernetesVersion != "" {
		if options.Version, err = schedule.ParseVersion(w.KubernetesVersion); err != nil {
			return nil, nil, err
		}
	}
	p.journal = journal{}
	from = &origin{recipe: recipe{version: options.Version, seed: w.Seed, rules: w.Rules}, input: &load.Result{}}
	if w.Manifest != nil {
		from.text = *w.Manifest
	} else if p.origin != nil {
		from.text = p.origin.text
	}
	switch last := p.origin; {
	case w.Lesson != "":
		from.rules = Rules{}
		session, err = console.NewLesson(context.Background(), w.Lesson, options)
		return session, from, err
	case last != nil && last.cluster != nil && reflect.DeepEqual(last.recipe, from.recipe):
		from = last
	default:
		if err := from.settle(sim.Options{Seed: w.Seed, Limits: limits, OnDecision: p.record}); err != nil {
			return nil, nil, err
		}
		from.journal = p.journal
	}
	p.journal = from.journal.clone()
	session, err = console.New(from.cluster.Fork(), options)
	return session, from, err
}

func (o *origin) settle(options sim.Options) (err error) {
	sources := []load.Source{load.Text("", o.text)}
	if o.rules.none() {
		o.cluster, o.input, err = load.Simulate(sources, load.Options{Version: o.version}, options)
	} else if o.input, err = load.Load(sources, load.Options{Version: o.version}); err == nil {
		if options.Scheduler, err = o.rules.addTo(o.input.Scheduler); err == nil {
			o.input.Warnings = append(o.input.Warnings, o.input.Refused...)
			o.cluster, err = sim.Start(options, o.input.Admitted)
		}
	}
	if err != nil {
		return err
	}
	o.input.Warnings = append(o.input.Warnings, roomless(o.input.Documents)...)
	for _, written := range o.input.Documents {
		if was, ok := written.Value.(*corev1.Pod); ok && kube.Exported(was) && was.Spec.NodeName == "" {
			if now := o.cluster.Pod(was.Namespace, was.Name); now != nil && now.Spec.NodeName != "" {
				o.placed = append(o.placed, podName(now))
			}
		}
	}
	return nil
}

// roomless warns of the typed nodes that can take no pod.
func roomless(documents []manifest.Object) (warnings []manifest.Problem) {
	for _, written := range documents {
		node, ok := written.Value.(*corev1.Node)
		if !ok || kube.Exported(node) {
			continue
		}
		offers := node.Status.Allocatable
		if offers == nil { // the API server then takes the capacity
			offers = node.Status.Capacity
		}
		if _, ok := offers[corev1.ResourcePods]; !ok {
			const field = "status.allocatable"
			message := "it has no pods, so the node takes none: add pods: 110"
			if len(offers) == 0 {
				message = "it is missing, so the node takes no pod: add one such as {cpu: 4, memory: 16Gi, pods: 110}"
			}
			warnings = append(warnings, manifest.Problem{Position: written.Locate(field), Object: kube.KeyOf(node).String(), Field: field, Message: message})
		}
	}
	return warnings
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
