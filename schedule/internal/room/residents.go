package room

import (
	"cmp"
	"math"
	"slices"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule/internal/cow"
	"github.com/podfit/podfit/schedule/internal/index"
	"github.com/podfit/podfit/schedule/internal/store"
)

// A residentPage has the pods of a page's nodes, those of each in the documented order of reprieve.
type residentPage struct {
	stamp index.Stamp
	// least is the rank of the least deserving pod.
	least priority.Rank
	// guarded has the nodes with a pod under a budget, and tangled those whose budgets only a ledger can follow.
	guarded, tangled uint64
	// A lane's pods end at its entry, and start at that of the lane before. The three lists run side by side.
	ends    [cow.PageSize + 1]int32
	pods    []resident
	guards  []guard
	sources []*store.Pod // in the store's order
	// tokens has those of each pod's namespace and name, once the table has been asked to draw lots.
	tokens [][2]kube.Token
}

type resident struct {
	cpu, memory int64
	started     int64
	priority    int32
}

func (r *resident) rank() priority.Rank {
	return priority.Rank{Priority: r.priority, Started: r.started}
}

// A guard is the slot of a pod's budget, and how many of the node's pods have been charged to it with this one.
type guard struct{ slot, charged int32 }

// What stands for a slot if a pod does not have one budget.
const (
	unguarded = -1
	several   = -2
)

// mostGuards bounds the cohorts whose budgets are remembered.
const mostGuards = 1 << 16

func (t *Table) forgetResidents() {
	clear(t.residents)
	clear(t.guards)
}

func (t *Table) residentsOf(page int) *residentPage {
	old, stamp := &t.residents[page], t.store.Nodes.History.Stamp(page)
	if old.stamp == stamp {
		return old
	}
	p := &t.spare
	n := 0
	for lane := range int32(cow.PageSize) {
		n += len(t.store.Nodes.Residents(int32(page<<6) + lane))
	}
	*p = residentPage{
		stamp: stamp, least: priority.Rank{Priority: math.MaxInt32, Started: math.MinInt64},
		pods: slices.Grow(p.pods[:0], n), guards: slices.Grow(p.guards[:0], n), sources: slices.Grow(p.sources[:0], n), tokens: p.tokens[:0],
	}
	for lane := range int32(cow.PageSize) {
		pods, from, to := t.store.Nodes.Residents(int32(page<<6)+lane), old.ends[lane], old.ends[lane+1]
		if slices.Equal(pods, old.sources[from:to]) { // a stored pod never changes
			p.pods, p.guards = append(p.pods, old.pods[from:to]...), append(p.guards, old.guards[from:to]...)
			if t.draws {
				p.tokens = append(p.tokens, old.tokens[from:to]...)
			}
			p.guarded, p.tangled = p.guarded|old.guarded&(1<<lane), p.tangled|old.tangled&(1<<lane)
		} else {
			t.read(p, lane, pods)
		}
		p.sources = append(p.sources, pods...)
		if p.ends[lane+1] = int32(len(p.pods)); len(pods) > 0 && p.least.Compare(p.pods[len(p.pods)-1].rank()) < 0 {
			p.least = p.pods[len(p.pods)-1].rank()
		}
	}
	*old, *p = *p, *old
	clear(p.sources)
	return old
}

// read appends one node's pods.
func (t *Table) read(p *residentPage, lane int32, pods []*store.Pod) {
	if t.rules.VictimsTieByUID {
		pods = slices.Clone(pods)
		slices.SortStableFunc(pods, func(a, b *store.Pod) int {
			return cmp.Or(a.Rank.Compare(b.Rank), cmp.Compare(a.Object.UID, b.Object.UID))
		})
	}
	first := len(p.pods)
	for _, pod := range pods {
		g := guard{t.slotOf(pod), 1}
		p.guarded, p.tangled = p.guarded|index.Bit(g.slot != unguarded)<<lane, p.tangled|index.Bit(g.slot == several)<<lane
		for i := first; g.slot >= 0 && i < len(p.pods); i++ {
			if p.guards[i].slot == g.slot {
				g.charged++
				p.tangled |= index.Bit(p.pods[i].priority != pod.Rank.Priority) << lane // then the count depends on who asks
			}
		}
		p.pods, p.guards = append(p.pods, resident{pod.CPU, pod.Memory, pod.Rank.Started, pod.Rank.Priority}), append(p.guards, g)
		if t.draws {
			p.tokens = append(p.tokens, [2]kube.Token{kube.TokenOf(pod.Object.Namespace), kube.TokenOf(pod.Object.Name)})
		}
	}
}

func (t *Table) slotOf(pod *store.Pod) int32 {
	if t.store.Objects.Budgets.Empty() {
		return unguarded
	}
	slot, known := t.guards[pod.Cohort]
	if known {
		return slot
	}
	switch budgets := t.store.BudgetsOver(pod); len(budgets) {
	case 0:
		slot = unguarded
	case 1:
		slot = budgets[0].Slot
	default:
		slot = several
	}
	if len(t.guards) >= mostGuards {
		clear(t.guards)
	}
	t.guards[pod.Cohort] = slot
	return slot
}
