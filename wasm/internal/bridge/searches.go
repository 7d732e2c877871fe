//go:build !podfit_noallocator

package bridge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/schedtest"
	"github.com/podfit/podfit/wasm/internal/playground"
)

// search returns the handler of a search that only the second engine has room for.
func search(name string) handler {
	return map[string]handler{
		"plan": method((*Bridge).plan), "order": pageMethod((*playground.Playground).Order),
		"test": method((*Bridge).test), "break": pageMethod(tryToBreak),
	}[name]
}

type planParams struct {
	inputParams
	Survives []advise.Check `json:"survives"`
	Headroom string         `json:"headroom"`
	AddOnly  bool           `json:"addOnly"`
	Draws    int            `json:"draws"`
	Effort   float64        `json:"effort"`
}

func (b *Bridge) plan(p planParams) (*report.PlanDocument, error) {
	headroom, err := report.ParseHeadroom(cmp.Or(p.Headroom, "0%"))
	if err != nil {
		return nil, fmt.Errorf("headroom: %w", err)
	}
	return answer(b, p.inputParams, func(in *load.Result) (*report.PlanDocument, error) {
		return report.Plan(context.Background(), in, advise.PlanOptions{Survives: p.Survives, Headroom: headroom, AddOnly: p.AddOnly, Draws: p.Draws, Effort: p.Effort})
	})
}

type testParams struct {
	inputParams
	Expect inputFile `json:"expect"`
	Runs   int       `json:"runs"`
	Seed   int64     `json:"seed"`
	Draws  int       `json:"draws"`
	Full   bool      `json:"full"`
}

func (b *Bridge) test(p testParams) (*report.TestDocument, error) {
	wishes, err := report.ReadWishes(p.Expect.Name, []byte(p.Expect.Text))
	if err != nil {
		return nil, err
	}
	p.whole = true
	return answer(b, p.inputParams, func(in *load.Result) (*report.TestDocument, error) {
		return report.Test(context.Background(), schedtest.Search{Input: in, Runs: p.Runs, Seed: p.Seed, Draws: p.Draws, Full: p.Full}, p.Namespace, wishes)
	})
}

// An attempt is how an expectation has fared in the page, with its counterexample as a workspace.
type attempt struct {
	schedtest.Result
	Workspace *report.Workspace `json:"workspace,omitempty"`
}

// pageRuns keeps a search to a few seconds.
const pageRuns = 40

// tryToBreak tests a pod's workload on the page's cluster as it is now. The page plays the documented draw alone.
func tryToBreak(page *playground.Playground, p struct {
	Pod      string      `json:"pod"`
	Wishes   [][2]string `json:"wishes"`
	Language string      `json:"language"`
}) (attempts []attempt, _ error) {
	in, workload, err := page.Snapshot(p.Pod)
	if err != nil {
		return nil, err
	}
	var wishes []report.Wish
	for _, wish := range p.Wishes {
		wishes = append(wishes, report.Wish{Workload: workload, Name: wish[0], Value: wish[1]})
	}
	doc, err := report.Test(context.Background(), schedtest.Search{Input: in, Runs: pageRuns, Draws: 1}, "", wishes)
	if err != nil {
		return nil, err
	}
	say := page.Voice(p.Language)
	for _, r := range doc.Expectations {
		r.Caveats = say.Each(r.Caveats)
		attempts = append(attempts, attempt{Result: r})
		if x := r.Counterexample; x != nil {
			if x.Summary, x.Why = say.Of(x.Summary), say.Each(x.Why); x.Fix != nil {
				x.Fix.Summary = say.Of(x.Fix.Summary)
			}
			if !strings.HasPrefix(workload, "pod/") && x.Pod != "" { // the page's simulator names a replica otherwise
				x.Summary = strings.Replace(x.Summary, x.Pod, say.Of(words.Say("A pod of %s", r.Workload)), 1)
			}
			attempts[len(attempts)-1].Workspace, x.Objects = new(report.WorkspaceOf(x, doc.KubernetesVersion)), nil
		}
	}
	return attempts, nil
}
