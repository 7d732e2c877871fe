package playground

import (
	"strings"

	"github.com/podfit/podfit/schedule/advise"
)

// Advice is what to change about a pod.
type Advice struct {
	Fixes    []fix    `json:"fixes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

type fix struct {
	Summary string `json:"summary"`
	// Effect says how many replicas it places, and whom it evicts.
	Effect  string `json:"effect"`
	Command string `json:"command"`
}

func fixesOf(fixes []advise.Fix, say Voice) (all []fix) {
	for _, f := range fixes {
		summary := say.Of(f.Summary)
		all = append(all, fix{summary, strings.TrimSpace(strings.TrimPrefix(say.Of(f.String()), summary+".")), strings.Join(f.Commands, "\n")})
	}
	return all
}

// Advice returns a pod's warnings and, if it is Pending, its fixes.
func (p *Playground) Advice(q DecisionQuery) (advice Advice, _ error) {
	s, pod := p.session.Sim(), p.find(q.Pod)
	if pod == nil {
		return advice, nil
	}
	advisor := advise.New(s.Scheduler(), s.Cluster(), p.session.Objects()...)
	for _, w := range advisor.Warnings(pod) {
		advice.Warnings = append(advice.Warnings, p.Voice(q.Language).Of(w.Message))
	}
	if pod.Spec.NodeName != "" {
		return advice, nil
	}
	fixes, _ := advisor.Fixes(pod) // it fails only for a pod that the scheduler refuses, as Decision says
	advice.Fixes = fixesOf(fixes, p.Voice(q.Language))
	return advice, nil
}
