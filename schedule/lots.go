package schedule

import (
	"cmp"
	"slices"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// Seeded returns a scheduler with the same profiles that draws lots where kube-scheduler does: among nodes and
// victims that tie, and for its sample of a large cluster. A lot depends on the seed and on the names of the pod and the node.
// Seed 0 is the documented draw, which looks at every node and takes the first by name of those that tie.
func (s *Scheduler) Seeded(seed int) *Scheduler {
	seeded := &Scheduler{seed: seed}
	if s != nil {
		seeded.profiles = s.profiles
	}
	return seeded
}

func (cy *cycle) lot(purpose string) kube.Lot {
	return kube.Lot(cy.seed).For(purpose, cy.pod.Namespace, cy.pod.Name)
}

// drawOne returns one of the nodes.
func (cy *cycle) drawOne(nodes index.Bits) (drawn int32) {
	names := &cy.store.Nodes.Names
	if cy.seed == 0 {
		return names.First(nodes)
	}
	lot, highest := cy.lot("tie"), kube.Lot(0)
	for id := range nodes.All() {
		if own := lot.With(names.Token(id)); own >= highest {
			drawn, highest = id, own
		}
	}
	return drawn
}

// drawTies returns a node's pods, with those from a position on that rank alike in the order of their lots or,
// in the documented draw of a version that goes by them, of their UIDs.
func (cy *cycle) drawTies(pods []*store.Pod, from int) []*store.Pod {
	if !cy.reordersTies() || len(pods)-from < 2 {
		return pods
	}
	pods = slices.Clone(pods)
	tie := func(a, b *store.Pod) int { return cmp.Compare(a.Object.UID, b.Object.UID) }
	if lot := cy.reprieveLot(); lot != nil {
		lots := make(map[*store.Pod]kube.Lot, len(pods)-from)
		for _, p := range pods[from:] {
			lots[p] = lot.For(p.Object.Namespace, p.Object.Name)
		}
		tie = func(a, b *store.Pod) int { return cmp.Compare(lots[a], lots[b]) }
	}
	slices.SortStableFunc(pods[from:], func(a, b *store.Pod) int { return cmp.Or(a.Rank.Compare(b.Rank), tie(a, b)) })
	return pods
}

// reprieveLot is nil in the documented draw.
func (cy *cycle) reprieveLot() *kube.Lot {
	if cy.seed == 0 {
		return nil
	}
	return new(cy.lot("reprieve"))
}

func (cy *cycle) reordersTies() bool { return cy.seed != 0 || cy.store.Rules.VictimsTieByUID }

// drawSample leaves about so many of the nodes, which is at least sampleSize.
func (cy *cycle) drawSample(nodes index.Bits, size int) {
	if cy.seed == 0 {
		return
	}
	lot, all := cy.lot("sample"), nodes.Len()
	for id := range cy.CopyOf(nodes).All() {
		if lot.With(cy.store.Nodes.Names.Token(id)).Below(all) >= size {
			nodes.Remove(id)
		}
	}
}

// nodesToScore returns how many feasible nodes a default kube-scheduler stops at.
func nodesToScore(nodes int) int { return max(sampleSize, nodes*max(5, 50-nodes/125)/100) }

// candidatesToFind returns how many nodes with victims it stops at, among those where eviction could help.
func candidatesToFind(curable int) int { return max(sampleSize, curable/10) }
