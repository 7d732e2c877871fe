//go:build !podfit_noallocator

package bridge

import (
	"cmp"
	"context"
	"fmt"

	"github.com/podfit/podfit/internal/report"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/wasm/internal/playground"
)

// search returns the handler of a search that only the second engine has room for.
func search(name string) handler {
	return map[string]handler{"plan": method((*Bridge).plan), "order": pageMethod((*playground.Playground).Order)}[name]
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
