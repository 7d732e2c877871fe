package room

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/internal/kube"
)

// A drawing holds one node's pods in the order of a draw.
type drawing struct {
	order  []ticket
	pods   []resident
	guards []guard
}

type ticket struct {
	lot kube.Lot
	at  int32
}

// of returns some pods of a page and their guards, with those that rank alike in the order of their lots.
func (d *drawing) of(p *residentPage, from, to int32, lot kube.Lot) ([]resident, []guard) {
	d.order, d.pods, d.guards = d.order[:0], d.pods[:0], d.guards[:0]
	alike := 0
	for i := from; i < to; i++ {
		d.order = append(d.order, ticket{lot.With(p.tokens[i][0]).With(p.tokens[i][1]), i})
		if i+1 == to || p.pods[i+1].rank() != p.pods[i].rank() {
			slices.SortFunc(d.order[alike:], func(a, b ticket) int { return cmp.Compare(a.lot, b.lot) })
			alike = len(d.order)
		}
	}
	for _, t := range d.order {
		g := guard{p.guards[t.at].slot, 1}
		for i := 0; g.slot >= 0 && i < len(d.guards); i++ {
			if d.guards[i].slot == g.slot {
				g.charged++
			}
		}
		d.pods, d.guards = append(d.pods, p.pods[t.at]), append(d.guards, g)
	}
	return d.pods, d.guards
}
