package story

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/manifest"
)

// A Verdict is what podfit foretells of a story.
type Verdict struct {
	Status advise.Status
	// Findings are those that decide it, with Cases cut down to what the story plays.
	Findings []advise.Finding
	// Draws is how many podfit tried.
	Draws int
}

func (v Verdict) String() string {
	text := string(v.Status)
	for _, f := range v.Findings {
		text += fmt.Sprintf("\n    %s %s, in %d of %d draws from seed %d: %s", f.ID, f.Cases, f.Draws, v.Draws, f.Seed, f.Summary)
	}
	return text
}

// input loads a dump, of the kinds that the documented command takes, and a change.
func input(dump, change []json.RawMessage, pools ...string) (*load.Result, error) {
	dump = slices.DeleteFunc(slices.Clone(dump), func(raw json.RawMessage) bool {
		key, _ := head(raw)
		return !slices.Contains(kube.InputKinds(), kube.KindNamed(key.Kind))
	})
	sources := []load.Source{load.Text("dump.json", string(listOf(dump)))}
	if len(change) > 0 {
		sources = append(sources, load.Text("change.json", string(listOf(change))))
	}
	return load.Load(sources, load.Options{NodePools: pools})
}

// Ask gives podfit the dump and the change, with default options. Its checks try every
// case, and those count that the story plays: all of fits, the rollouts that the change starts, and the event.
func Ask(ctx context.Context, s Story) (Verdict, error) { return s.ask(ctx, advise.CheckOptions{}) }

// FailsEveryDraw reports whether podfit's failure of a story owes nothing to luck.
func FailsEveryDraw(ctx context.Context, s Story, draws int) (bool, error) {
	for seed := range draws {
		if v, err := s.ask(ctx, advise.CheckOptions{Draws: 1, Seed: seed}); err != nil || v.Status != advise.StatusFailed {
			return false, err
		}
	}
	return true, nil
}

func (s Story) ask(ctx context.Context, options advise.CheckOptions) (Verdict, error) {
	loaded, err := input(s.Cluster, s.Change)
	if problems, refused := errors.AsType[manifest.Problems](err); refused { // exit status 2 stops a merge too
		return Verdict{Status: advise.StatusFailed, Findings: []advise.Finding{{ID: "bad-input", Check: advise.Fits, Summary: problems.Error()}}}, nil
	} else if err != nil {
		return Verdict{}, err
	}
	options.Only = []advise.Check{advise.Fits, advise.Rollout, advise.Check(s.Event.Check)}
	results, err := advise.For(loaded, loaded.Cluster).Check(ctx, options)
	var failures, unjudged []advise.Finding
	v := Verdict{Status: advise.StatusPassed}
	for _, result := range results {
		v.Draws = result.Draws
		for _, f := range result.Findings {
			f.Cases = slices.DeleteFunc(slices.Clone(f.Cases), func(name string) bool { return !s.plays(f, name) })
			if f.Severity == advise.SeverityUnjudged {
				unjudged = append(unjudged, f)
			} else if len(f.Cases) > 0 {
				failures = append(failures, f)
			}
		}
	}
	if len(failures) > 0 {
		v.Status, v.Findings = advise.StatusFailed, failures
	} else if len(unjudged) > 0 {
		v.Status, v.Findings = advise.StatusIncomplete, unjudged
	}
	return v, err
}

// plays reports whether a finding says that the story goes wrong in the case with this name.
func (s Story) plays(f advise.Finding, name string) bool {
	if f.Check == advise.Rollout && !strings.Contains(name, " ") {
		name = kube.Deployment.Name + " " + name
	}
	isEvent := Event{string(f.Check), name} == s.Event
	if f.Severity != advise.SeverityError {
		// The restart of what a change has just rolled out is no part of that change, so podfit promises only a warning.
		return isEvent && f.Cause == "next-rollout"
	}
	return isEvent || f.Check == advise.Fits || f.Check == advise.Rollout && slices.Contains(s.Rolls, name)
}

// WarnsOnly reports whether the failure is one that stops only a strict gate.
func (v Verdict) WarnsOnly() bool {
	return v.Status == advise.StatusFailed && !slices.ContainsFunc(v.Findings, func(f advise.Finding) bool { return f.Severity != advise.SeverityWarning })
}

// Misses returns the faults of a play that podfit fails the story without foretelling: those of the
// change if it blames only the event, or those of the event, after a change that went well, if it blames only the change.
func (v Verdict) Misses(p Play) []Fault {
	ofChange := func(check string) bool { return check == fits || check == rollout }
	if len(p.Faults) == 0 || slices.ContainsFunc(v.Findings, func(f advise.Finding) bool { return ofChange(string(f.Check)) == ofChange(p.Faults[0].Check) }) {
		return nil
	}
	return p.Faults
}

// A Disagreement is a way for podfit to be wrong about a story.
type Disagreement string

// The disagreements. An incomplete answer is neither.
const (
	Agreed     Disagreement = ""
	FalseGreen Disagreement = "passed, and it fails"
	FalseAlarm Disagreement = "failed, and it does not"
)

// Against compares the verdict with whether the story failed.
func (v Verdict) Against(failed bool) Disagreement {
	switch {
	case failed && v.Status == advise.StatusPassed:
		return FalseGreen
	case !failed && v.Status == advise.StatusFailed:
		return FalseAlarm
	}
	return Agreed
}
