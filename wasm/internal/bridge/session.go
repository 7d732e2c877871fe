package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
	"github.com/podfit/podfit/wasm/internal/playground"
)

type createParams struct {
	inputParams
	Files map[string]string `json:"files"`
	Seed  int               `json:"seed"`
}

func (b *Bridge) createSession(p createParams) (int, error) {
	sources, options, err := p.sources()
	if err != nil {
		return 0, err
	}
	if len(sources)+len(p.Nodes) == 0 {
		sources = append(sources, load.Objects(sim.DefaultNodes()...))
	}
	cluster, in, err := load.Simulate(sources, options, sim.Options{Seed: p.Seed})
	if err != nil {
		return 0, err
	}
	session, err := console.New(cluster, console.Options{Files: p.Files, Namespace: p.Namespace})
	if err != nil {
		return 0, err
	}
	if b.sessions == nil {
		b.sessions = map[int]*console.Session{}
	}
	b.lastID++
	b.sessions[b.lastID], b.warnings = session, in.Warnings
	return b.lastID, nil
}

type sessionID struct {
	Session int `json:"session"`
}

func (s sessionID) id() int { return s.Session }

func (b *Bridge) closeSession(p sessionID) (any, error) {
	if session := b.sessions[p.Session]; session != nil {
		delete(b.sessions, p.Session)
		session.Close(io.Discard, io.Discard)
	}
	return nil, nil
}

func sessionMethod[P interface{ id() int }, R any](f func(*console.Session, P) (R, error)) handler {
	return method(func(b *Bridge, params P) (any, error) {
		session := b.sessions[params.id()]
		if session == nil {
			return nil, errors.New("the session is closed")
		}
		return f(session, params)
	})
}

type runParams struct {
	sessionID
	Script *string `json:"script"`
}

type output struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

type runResult struct {
	output
	Status int `json:"status"`
}

func run(s *console.Session, p runParams) (runResult, error) {
	if p.Script == nil {
		return runResult{}, errors.New("script: expected a string")
	}
	var stdout, stderr strings.Builder
	status := s.Run(context.Background(), *p.Script, &stdout, &stderr)
	return runResult{output{stdout.String(), stderr.String()}, status}, nil
}

type advanceParams struct {
	sessionID
	// Seconds is nil for NaN and Infinity too, which JSON writes as null.
	Seconds *float64 `json:"seconds"`
}

func advance(s *console.Session, p advanceParams) (output, error) {
	if p.Seconds == nil {
		return output{}, errors.New("seconds: expected a finite number")
	}
	var stdout, stderr strings.Builder
	err := playground.Advance(s, *p.Seconds, &stdout, &stderr)
	return output{stdout.String(), stderr.String()}, err
}

func now(s *console.Session, _ sessionID) (time.Time, error) { return s.Sim().Now(), nil }

type listParams struct {
	sessionID
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
}

func list(s *console.Session, p listParams) ([]runtime.Object, error) {
	kind := kube.FindKind(p.Kind)
	if kind == nil {
		return nil, fmt.Errorf("unknown kind %q; kubectl api-resources lists those of a session", p.Kind)
	}
	return append([]runtime.Object{}, s.Sim().List(kind.Name, p.Namespace)...), nil
}

func events(s *console.Session, _ sessionID) ([]*corev1.Event, error) {
	return append([]*corev1.Event{}, s.Sim().Events()...), nil
}
