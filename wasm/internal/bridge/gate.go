package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
)

type checkParams struct {
	inputParams
	Only         []advise.Check  `json:"only"`
	Selector     string          `json:"selector"`
	Strict       bool            `json:"strict"`
	Draws        int             `json:"draws"`
	Seed         int             `json:"seed"`
	MinAvailable json.RawMessage `json:"minAvailable"`
	Pool         string          `json:"pool"`
	Surge        *int            `json:"surge"`
	Accept       []inputFile     `json:"accept"`
	Formats      []string        `json:"formats"`
}

// A gateAnswer is the command's JSON, and the other formats that were asked for.
type gateAnswer struct {
	*report.CheckDocument
	Reports map[string]string `json:"reports,omitempty"`
}

func (p checkParams) gate() (gate advise.Gate, err error) {
	gate = advise.Gate{Strict: p.Strict, CheckOptions: advise.CheckOptions{Only: p.Only, Namespace: p.Namespace, Draws: p.Draws, Seed: p.Seed, Pool: p.Pool, Surge: p.Surge}}
	if gate.Selector, err = labels.Parse(p.Selector); err != nil {
		return gate, fmt.Errorf("selector: %w", err)
	}
	if p.MinAvailable != nil {
		if gate.MinAvailable, err = report.ParseMinAvailable(strings.Trim(string(p.MinAvailable), `"`)); err != nil {
			return gate, fmt.Errorf("minAvailable: %w", err)
		}
	}
	for _, format := range p.Formats {
		if !slices.Contains(report.GateFormats, format) {
			return gate, fmt.Errorf("formats: there is no %q; the formats are %s", format, strings.Join(report.GateFormats, ", "))
		}
	}
	for _, file := range p.Accept {
		entries, err := advise.ReadAcceptances(file.Name, []byte(file.Text))
		if err != nil {
			return gate, err
		}
		gate.Accepted = append(gate.Accepted, entries...)
	}
	return gate, nil
}

// judge loads the input, holds it to the gate with ask, and writes the formats.
func (b *Bridge) judge(p checkParams, ask func(*load.Result, advise.Gate) (*report.CheckDocument, error)) (*gateAnswer, error) {
	gate, err := p.gate()
	if err != nil {
		return nil, err
	}
	doc, err := answer(b, p.inputParams, func(in *load.Result) (*report.CheckDocument, error) { return ask(in, gate) })
	if err != nil {
		return nil, err
	}
	reports := map[string]string{}
	for _, format := range p.Formats {
		var text strings.Builder
		if err := doc.Write(&text, format); err != nil {
			return nil, err
		}
		reports[format] = text.String()
	}
	return &gateAnswer{doc, reports}, nil
}

func (b *Bridge) check(p checkParams) (*gateAnswer, error) {
	return b.judge(p, func(in *load.Result, gate advise.Gate) (*report.CheckDocument, error) {
		return report.Check(context.Background(), in, gate)
	})
}

type diffParams struct {
	checkParams
	Change []inputFile `json:"change"`
}

func (b *Bridge) diff(p diffParams) (*gateAnswer, error) {
	// A step that failed to render the change must not pass for success.
	if !slices.ContainsFunc(p.Change, func(file inputFile) bool { return strings.TrimSpace(file.Text) != "" }) {
		return nil, errors.New("the change is empty")
	}
	changed := p.inputParams
	changed.Input = slices.Concat(p.Input, p.Change)
	return b.judge(p.checkParams, func(before *load.Result, gate advise.Gate) (*report.CheckDocument, error) {
		return answer(b, changed, func(after *load.Result) (*report.CheckDocument, error) {
			return report.Diff(context.Background(), before, after, gate)
		})
	})
}
